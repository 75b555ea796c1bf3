"""An exposure's effects in subgroups, as a table and a forest plot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.display import Header, Result, Row, Table, numbers
from modelsel.errors import checks_options
from modelsel.estimands.groups import in_words
from modelsel.estimands.results import (
    SLOPE,
    AverageEffects,
    Key,
    Labels,
    Line,
    forest_plot,
    outline,
    variable_name,
)
from modelsel.interpretation.amounts import spelt_step
from modelsel.interpretation.heading import outcome_name, tallied
from modelsel.interpretation.rows import Wording
from modelsel.interpretation.table import check_digits

OVERALL = "Overall"


class Section(NamedTuple):
    """The effects in one variable's groups, or overall.

    Each group's `counts` have a row for everyone and then for each level of the exposure, and
    columns for the size and for the events of each equation.
    """

    effects: AverageEffects
    counts: dict[tuple[str, ...], Floats]
    p_interaction: float

    @property
    def variable(self) -> str:
        return next(iter(self.effects.question.splits), OVERALL)


class _Entry(NamedTuple):
    """One estimate. `counts` are everyone's, the exposed's and the reference's: size and events."""

    section: Section
    position: int
    key: Key
    counts: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Subgroups(Result):
    """An exposure's effect in all rows, and in each subgroup.

    Attributes
    ----------
    exposure
        The name of its column.
    """

    exposure: str
    levels: tuple[str, ...]
    sections: tuple[Section, ...]  # the first is of all rows
    _internal = "levels sections"

    @property
    def _overall(self) -> AverageEffects:
        return self.sections[0].effects

    def _entries(self) -> Iterator[_Entry]:
        """By class and contrast, and then by variable and group."""
        overall = self._overall.keys
        contrasts = list(dict.fromkeys(key.detail for key in overall))
        for at, (outcome_class, _, contrast, _) in enumerate(overall):
            equation, compared = divmod(at, len(contrasts))
            arms = [0, compared + 2, 1] if self.levels else [0]
            for section in self.sections:
                for position, key in enumerate(section.effects.keys):
                    if (key.outcome_class, key.detail) == (outcome_class, contrast):
                        counts = section.counts[key.levels][arms]
                        own = [0, 1 + equation][: counts.shape[1]]
                        yield _Entry(section, position, key, counts[:, own])

    def tidy(self) -> pd.DataFrame:
        """The unrounded numbers, with the overall effect first. Ratios are never logs."""
        records = []
        for section, position, key, counts in self._entries():
            record = {} if key.outcome_class is None else {"class": key.outcome_class}
            record |= {"variable": section.variable, "level": (*key.levels, OVERALL)[0]}
            record["contrast"] = key.detail
            for suffix, own in zip(("", "_exposed", "_reference"), counts.round(), strict=False):
                record |= {n + suffix: int(x) for n, x in zip(("n", "events"), own, strict=False)}
            record |= {name: x[position] for name, x in section.effects.numbers._asdict().items()}
            records.append(record | {"p_interaction": section.p_interaction})
        return pd.DataFrame(records)

    @property
    def notes(self) -> tuple[str, ...]:
        found, nobs = list(self._overall.notes), self._overall.question.fit.nobs
        for section in self.sections[1:]:
            name, fit = section.variable, section.effects.question.fit
            found += section.effects.blanks()
            if fit.nobs < nobs:
                rows = numbers.plural(nobs - fit.nobs, self._overall.question.noun)
                found.append(f"{name} is missing in {rows}, which its model leaves out.")
            elif fit.cohort.missing != self._overall.question.fit.cohort.missing:
                found += (
                    f"For {name}: {note}"
                    for step in fit.model.pipeline.column_maps
                    for note in step.notes
                )
            if np.isnan(section.p_interaction):
                found.append(f"The interaction with {name} has no test in this model.")
        return tuple(dict.fromkeys(found))

    def _lines(self, wording: Wording) -> Iterator[tuple[Line, _Entry, float]]:
        """Each line, the entry at or below it, and a variable's p-value beside its heading."""
        entries, paths = list(self._entries()), []
        has_several = len(self.levels) > 2
        for section, _, key, _ in entries:
            own = [wording.column(section.variable), *map(in_words, key.levels)]
            paths.append(
                [*self._overall.class_name(key, wording), *[key.detail] * has_several, *own]
            )
        below = 0
        for line in outline(paths):
            entry = entries[below]
            is_variable = entry.key.levels and line.indent == len(paths[below]) - 2
            p_value = entry.section.p_interaction if is_variable else np.nan
            below += line.position is not None
            position = None if line.position is None else entry.position
            yield line._replace(position=position), entry, p_value

    def _title(self, wording: Wording, step: float) -> str:
        name, contrast = variable_name(wording, self.exposure), self._overall.keys[0].detail
        if len(self.levels) <= 2:
            per = spelt_step(wording.fit, self.exposure, step)
            name += f" (per {per})" if contrast == SLOPE else f" ({contrast})"
        return f"{name} and {outcome_name(wording.fit, wording.labels)}, by subgroup"

    def _counts(self, entry: _Entry) -> list[str]:
        """Such as 27/295, for each arm."""
        shown = entry.counts[1:] if self.levels else entry.counts
        return ["/".join(map(numbers.count, each[::-1])) for each in shown]

    def _count_headers(self) -> list[Header]:
        what = "/".join(tallied(self._overall.question.named({}))[::-1]).capitalize()
        arms = self.levels[::-1] if len(self.levels) == 2 else ("Exposed", "Reference")
        return [Header(arm, spanner=what) for arm in arms] if self.levels else [Header(what)]

    @checks_options("The table")
    def table(self, *, labels: Labels = None, per: Any = None, digits: int | None = None) -> Table:
        """The effects, rounded. The options are those of a fit's `table`."""
        overall, digits = self._overall, check_digits(digits)
        wording = overall.question.wording(labels)
        step, rows = overall.steps(per).get(self.exposure, 1.0), []
        headers = [Header("Subgroup", "left"), *self._count_headers(), Header(overall.scale.name)]
        headers += [Header(overall.interval_name), Header("p for interaction")]
        for line, entry, p_value in self._lines(wording):
            cells = [""] * (len(headers) - 2)
            if line.position is not None:
                effect = entry.section.effects.cells(line.position, digits, step)[:2]
                cells = [*self._counts(entry), *effect]
            cells.append("" if np.isnan(p_value) else numbers.p_value(p_value))
            rows.append(Row((line.label, *cells), line.indent, line.position is None))
        title, above = self._title(wording, step), overall.subtitle(wording)
        return Table(title, tuple(headers), tuple(rows), above, self._footer(), self.notes)

    def _footer(self) -> tuple[str, ...]:
        question = self.sections[-1].effects.question
        statistics = question.fit.statistics
        test = statistics.test_name if statistics.is_maximum else "Wald"
        return (
            "Each variable's effects come from the model with that variable and its interaction "
            "with the exposure, averaged on the link's scale within each group.",
            *question.groups_said(on_link=True),
            f"Intervals: delta method{statistics.errors_phrase}. Interactions: {test} tests, with "
            "no allowance for their number.",
        )

    @checks_options("The plot")
    def plot(self, ax: Any = None, *, labels: Labels = None, per: Any = None) -> Any:
        """Draw the forest plot, and return its matplotlib Axes."""
        overall = self._overall
        wording = overall.question.wording(labels)
        step, marks = overall.steps(per).get(self.exposure, 1.0), []
        for line, entry, p_value in self._lines(wording):
            if line.position is not None:
                line = line._replace(label=f"{line.label} ({' vs '.join(self._counts(entry))})")
            mark = entry.section.effects.mark(line, step)
            if np.isfinite(p_value):
                mark = mark._replace(text=f"Interaction: {numbers.p_equals(p_value)}")
            marks.append(mark)
        chart = forest_plot(marks, overall, self._title(wording, step), ax)
        if np.isfinite(centre := overall.limits(0, step)[0]) and len(overall.keys) == 1:
            chart.axvline(centre, color="grey", linewidth=0.8, linestyle=":", zorder=0)
        return chart

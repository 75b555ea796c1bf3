"""Average effects and adjusted means, set out for a reader."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit
from modelsel.display import Header, Result, Row, Table, numbers
from modelsel.errors import ModelselError, checks_options, hint, listing
from modelsel.estimands.groups import in_words
from modelsel.estimands.question import Question
from modelsel.estimands.variables import only_part
from modelsel.inference.wald import Inference
from modelsel.interpretation.amounts import spelt_step
from modelsel.interpretation.heading import heading, outcome_name
from modelsel.interpretation.rows import Wording
from modelsel.interpretation.steps import checked_step, power_of_ten_within
from modelsel.interpretation.table import check_digits
from modelsel.models.glm.intervals import search_remark
from modelsel.notes import Note
from modelsel.outcomes.kind import EffectScale

if TYPE_CHECKING:
    from modelsel.display.charts.forest import Mark

SLOPE = "slope"
Labels = Mapping[str, str] | None


class Key(NamedTuple):
    """What an estimate is of. `detail` is a contrast or a level, and `levels` are its group's."""

    outcome_class: Any
    term: str
    detail: str
    levels: tuple[str, ...]


class Line(NamedTuple):
    """A row of a table or forest plot. A heading has no `position` among the estimates."""

    label: str
    indent: int
    position: int | None = None


def outline(paths: Sequence[Sequence[str]]) -> Iterator[Line]:
    """A line for the end of each path, under headings for whatever of the rest is new."""
    before: Sequence[str] = ()
    for position, path in enumerate(paths):
        for depth, text in enumerate(path[:-1]):
            if path[: depth + 1] != before[:-1][: depth + 1]:
                yield Line(text, depth)
        yield Line(path[-1], len(path) - 1, position)
        before = path


def quantity(fit: Fit) -> str:
    """What the model predicts: a risk or a mean."""
    is_chance = fit.outcome.classes and not fit.procedure.formula.offsets
    return "risk" if fit.kind.gives_risks or is_chance or fit.outcome.follow_up else "mean"


def predicted_classes(fit: Fit, *, on_link: bool) -> tuple[Any, ...]:
    """Those that have an average each, or None alone."""
    classes = fit.kind.compared if on_link else fit.outcome.classes
    return classes if classes and fit.kind.has_many_classes else (None,)


def variable_name(wording: Wording, name: str) -> str:
    part = only_part(wording.fit, name)
    return wording.name(part) if part and part.levels else wording.column(name)


def forest_plot(marks: "list[Mark]", averages: "Averages", title: str, ax: Any) -> Any:
    from modelsel.display.charts.forest import forest_chart

    scale, remark = averages.scale, averages.remark
    axis = f"{scale.name} ({averages.interval_name})" + f". {remark}" * bool(remark)
    return forest_chart(marks, is_ratio=scale.is_ratio, axis=axis, title=title, ax=ax)


@dataclass(frozen=True, repr=False, eq=False)
class Averages(Result):
    """The answers to a `question`, one for each key. `said` tells what was averaged over what."""

    question: Question
    keys: tuple[Key, ...]
    numbers: Inference
    scale: EffectScale
    said: tuple[str, ...]
    cautions: tuple[str, ...]

    detail: ClassVar[str]
    _internal = (
        "blanks cautions cells class_name detail interval_name keys limits mark numbers question "
        "remark said scale subtitle"
    )

    def tidy(self) -> pd.DataFrame:
        """The unrounded numbers. Slopes are for one unit, and ratios are never logs."""
        classes, terms, details, levels = zip(*self.keys, strict=True)
        columns: dict[str, Any] = {} if classes[0] is None else {"class": classes}
        columns |= {"term": terms, self.detail: details}
        for name, own in zip(self.question.splits, zip(*levels, strict=True), strict=True):
            is_taken = name in columns or name in Inference._fields
            columns[f"{name}_group" if is_taken else name] = own
        return pd.DataFrame(columns | self.numbers._asdict())

    @property
    def notes(self) -> tuple[str, ...]:
        fit = self.question.fit
        # Steps on the design say what they did to the coefficients, which are not shown here.
        unseen = {note for step in fit.model.pipeline.matrix_maps for note in step.notes}
        own = (*self.cautions, *self.question.notes(), *self.blanks())
        return tuple(dict.fromkeys((*own, *(note for note in fit.notes if note not in unseen))))

    def blanks(self) -> Iterator[str]:
        """Why some estimates, or their intervals, are missing."""
        is_lost = np.isnan(self.numbers.estimate)
        if is_lost.any() and self.question.fit.statistics.solution.is_separated:
            yield Note(
                "Not estimable: some rows all have the same outcome, so that a coefficient is "
                "infinite, or some combination of predictors has no rows.",
                "merge levels, or fit a logistic model with firth=True.",
                joint=". To get a number, ",
            )
        elif is_lost.any():
            yield "Not estimable: it needs a combination of predictors that the rows do not have."
        if (np.isnan(self.numbers.std_error) & ~is_lost).any():
            yield "An estimate has no interval where it rests on a coefficient that has none."

    @property
    def interval_name(self) -> str:
        return f"{100 * self.question.level:.10g}% CI"

    @property
    def remark(self) -> str:
        return search_remark(self.question.fit.statistics, self.question.ci)

    def limits(self, position: int, step: float = 1.0) -> tuple[float, float, float]:
        """An estimate and its limits, for so many units."""
        found = np.array([self.numbers.estimate, *self.numbers[-2:]])[:, position]
        with np.errstate(over="ignore"):
            return tuple((found**step if self.scale.is_ratio else found * step).tolist())

    def cells(self, position: int, digits: int | None, step: float = 1.0) -> tuple[str, str, str]:
        """An estimate, its interval and its p-value."""
        estimate, low, high = self.limits(position, step)
        if np.isnan(estimate):
            return "Not estimable", "", ""
        p_value, null = self.numbers.p_value[position], self.scale.null
        is_chance = self.scale.quantity == "risk" and not self.scale.is_ratio
        if digits is None and is_chance and high - low > 0.01:
            digits = 3  # Risks are read to a tenth of a per cent.
        texts = numbers.estimate_and_interval(estimate, low, high, null=null, digits=digits)
        return *texts, "" if np.isnan(p_value) else numbers.p_value(p_value)

    def mark(self, line: Line, step: float = 1.0) -> "Mark":
        """A line as a forest plot takes it."""
        from modelsel.display.charts.forest import Mark

        if line.position is None:
            return Mark(line.label, line.indent, True, "", np.nan, np.nan, np.nan, False)
        estimate, interval, _ = self.cells(line.position, None, step)
        text = f"{estimate} ({interval})" if interval else estimate
        return Mark(line.label, line.indent, False, text, *self.limits(line.position, step), False)

    def subtitle(self, wording: Wording) -> tuple[str, ...]:
        fit, shown = self.question.named(wording.labels), {key.term for key in self.keys}
        others = [wording.column(name) for name in fit.model.pipeline.predictors if {name} != shown]
        joint = "on" if len(shown) > 1 else "adjusted for"
        terms = f", {joint} {listing(others, most=12)}" * bool(others)
        source = f"Model: {fit.method.model}{terms}"
        return tuple(filter(None, (f"{source}.", *heading(fit, family=False), self.remark)))

    def class_name(self, key: Key, wording: Wording) -> list[str]:
        if key.outcome_class is None:
            return []
        fit = self.question.fit
        if len({each.outcome_class for each in self.keys}) < len(fit.outcome.classes):
            return [f"{key.outcome_class} versus {fit.outcome.classes[0]}"]
        return [f"{outcome_name(fit, wording.labels)}: {key.outcome_class}"]

    def _group_name(self, key: Key, wording: Wording) -> list[str]:
        pairs = zip(self.question.splits, key.levels, strict=True)
        names = [f"{wording.column(name)}: {in_words(level)}" for name, level in pairs]
        return [", ".join(names)] if names else []

    @abstractmethod
    def _title(self, wording: Wording) -> str: ...

    def _table(self, wording: Wording, rows: Sequence[Row], *more: Header) -> Table:
        headers = (Header("Variable", "left"), Header(self.scale.name), Header(self.interval_name))
        above = self._title(wording), (*headers, *more), tuple(rows), self.subtitle(wording)
        return Table(*above, self.said, self.notes)


class AverageEffects(Averages):
    """Effects averaged over the rows: differences, ratios or slopes."""

    _internal = "steps"

    detail = "contrast"

    @checks_options("The table")
    def table(self, *, labels: Labels = None, per: Any = None, digits: int | None = None) -> Table:
        """The effects, rounded. The options are those of a fit's `table`."""
        wording, digits = self.question.wording(labels), check_digits(digits)
        rows = [
            Row((line.label,), line.indent, True)
            if line.position is None
            else Row((line.label, *self.cells(line.position, digits, step)), line.indent)
            for line, step in self._lines(wording, per)
        ]
        return self._table(wording, rows, Header("p"))

    @checks_options("The plot")
    def plot(self, ax: Any = None, *, labels: Labels = None, per: Any = None) -> Any:
        """Draw a forest plot, and return its matplotlib Axes."""
        wording = self.question.wording(labels)
        marks = [self.mark(*each) for each in self._lines(wording, per)]
        return forest_plot(marks, self, self._title(wording), ax)

    def _title(self, wording: Wording) -> str:
        outcome = outcome_name(self.question.fit, wording.labels)
        return f"Average effects on {outcome}, as {self.scale.name.lower()}s"

    def steps(self, per: Any) -> dict[str, float]:
        """The increase for which each slope is shown."""
        names, rows = {key.term for key in self.keys if key.detail == SLOPE}, self.question.rows
        widths = {name: float(np.ptp(rows.quantiles(name, [0.25, 0.75]))) or 1.0 for name in names}
        if isinstance(per, str) and per.lower() == "iqr":
            return widths
        if per is not None and not isinstance(per, Mapping):
            per = dict.fromkeys(names, per)
        steps = {name: power_of_ten_within(width) for name, width in widths.items()}
        for name, step in (per or {}).items():
            if name not in names:
                advice = hint(name, sorted(names)) if names else "There is none."
                raise ModelselError(f"per has {name!r}, which has no slope here. {advice}")
            steps[name] = checked_step(name, step)
        return steps

    def _lines(self, wording: Wording, per: Any) -> Iterator[tuple[Line, float]]:
        steps, paths = self.steps(per), []
        for key in self.keys:
            if key.detail == SLOPE:
                step = spelt_step(wording.fit, key.term, steps[key.term])
                own = [f"{wording.column(key.term)}, per {step}"]
            else:
                own = [variable_name(wording, key.term), key.detail]
            paths.append([*self.class_name(key, wording), *own, *self._group_name(key, wording)])
        for line in outline(paths):
            yield line, steps.get(self.keys[line.position or 0].term, 1.0)


class AdjustedMeans(Averages):
    """Adjusted means or risks, one for each level of a predictor."""

    detail = "level"

    @checks_options("The table")
    def table(self, *, labels: Labels = None, digits: int | None = None) -> Table:
        """The means, rounded. The options are those of a fit's `table`."""
        wording, digits = self.question.wording(labels), check_digits(digits)
        name = variable_name(wording, self.keys[0].term)
        paths = [
            [*self.class_name(key, wording), name, key.detail, *self._group_name(key, wording)]
            for key in self.keys
        ]
        rows = [
            Row((label,), indent, True)
            if position is None
            else Row((label, *self.cells(position, digits)[:2]), indent)
            for label, indent, position in outline(paths)
        ]
        return self._table(wording, rows)

    @checks_options("The plot")
    def plot(self, ax: Any = None, *, labels: Labels = None) -> Any:
        """Draw each mean with its interval, and return the matplotlib Axes."""
        from modelsel.display.charts.effect import Curve, effect_chart

        fit = self.question.fit
        wording, series = self.question.wording(labels), dict[str, list[tuple[float, ...]]]()
        for position, key in enumerate(self.keys):
            names = [*self.class_name(key, wording), *self._group_name(key, wording)]
            series.setdefault(", ".join(names), []).append(self.limits(position))
        ticks, nothing = list(dict.fromkeys(key.detail for key in self.keys)), np.empty(0)
        along = np.arange(len(ticks), dtype=float)
        curves = [
            Curve(name, along, x[0], x[1], x[2], nothing, nothing)
            for name, x in zip(series, map(np.transpose, series.values()), strict=True)
        ]
        return effect_chart(
            curves,
            ticks=ticks,
            x_label=variable_name(wording, self.keys[0].term),
            y_label=f"{self.scale.name} of {outcome_name(fit, wording.labels)}",
            legend_title="",
            caption=f"{self._title(wording)}, with {self.interval_name}. {self.said[0]}",
            is_share=False,
            ax=ax,
        )

    def _title(self, wording: Wording) -> str:
        fit = self.question.fit
        what = "adjusted " * bool(fit.model.pipeline.predictors[1:]) + self.scale.quantity
        return f"{what.capitalize()} of {outcome_name(fit, wording.labels)}"

"""A table of any model's coefficients, with or without intervals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit, remembered
from modelsel.display import numbers
from modelsel.display.table import Header, Row, Table
from modelsel.errors import ModelselError, listing, whole_number
from modelsel.models.heading import Measure, heading, measure, title
from modelsel.models.tallies import level_counts
from modelsel.models.term_rows import Block, Line, Per, Wording

MOST_DIGITS = 15
INTERCEPT = Line("Intercept", 0)


class Effect(NamedTuple):
    """One coefficient as it is shown: rescaled, and a ratio if the link makes it one."""

    estimate: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fit's coefficients, in the order of `Fit.coefficient_keys`, and what is known of them.

    `values` has the rows estimate, lower limit, upper limit and p-value. `level` is None for a
    penalised model, which has only the first. `term_p` tests whole terms, and `methods` says how.
    """

    fit: Fit
    values: Floats
    level: float | None = None
    term_p: Mapping[str, float] = field(default_factory=dict)
    methods: str = ""

    @classmethod
    def bare(cls, fit: Fit, coefficients: Any) -> "Estimates":
        values = np.full((4, len(coefficients)), np.nan)
        values[0] = coefficients
        return cls(fit, values)

    @property
    def interval_name(self) -> str:
        return f"{100 * (self.level or 0):.10g}% CI"

    def effect(self, line: Line, equation: int, scale: Measure) -> Effect:
        width = self.values.shape[1] // self.fit.outcome.family.n_equations
        *sizes, p_value = self.values[:, equation * width + (line.position or 0)].tolist()
        return scaled(sizes, line.step, scale, p_value)

    def cells(
        self, line: Line, equation: int, scale: Measure, digits: int | None
    ) -> tuple[str, str, str]:
        """A line's estimate, interval and p-value, as text."""
        if line.position is None:
            return "Reference", "", ""
        estimate, low, high, p_value = self.effect(line, equation, scale)
        if np.isnan(estimate):
            return "No estimate", "", ""
        if self.level is None and estimate == scale.null:
            return "Left out", "", ""
        shown = numbers.estimate_and_interval(estimate, low, high, null=scale.null, digits=digits)
        if scale.is_ratio and estimate == 0:
            shown = "0", shown[1]
        return *shown, p_text(p_value)


def scaled(sizes: Sequence[float], step: float, scale: Measure, p_value: float) -> Effect:
    """An estimate and its limits on the link's scale, as an effect of `step` units."""
    values = np.multiply(sizes, step)
    with np.errstate(over="ignore"):
        estimate, low, high = (np.exp(values) if scale.is_ratio else values).tolist()
    return Effect(estimate, low, high, p_value)


def p_text(p_value: float) -> str:
    return "" if np.isnan(p_value) else numbers.p_value(p_value)


def check_digits(digits: Any) -> int | None:
    if digits is not None and whole_number("digits", digits) > MOST_DIGITS:
        raise ModelselError(f"digits must be at most {MOST_DIGITS}, not {digits}.")
    return digits


def sections(fit: Fit) -> list[str]:
    """A name for each set of coefficients: blank, unless the model is multinomial."""
    classes = fit.outcome.classes
    if not fit.outcome.family.is_multinomial:
        return [""]
    return [f"{each} versus {classes[0]}" for each in classes[1:]]


def estimates_table(
    fit: Fit,
    coefficients: Any,
    *,
    method: str | None = None,
    footer: Sequence[str] = (),
    labels: Any = None,
    per: Per = None,
    digits: int | None = None,
) -> Table:
    """The table of a penalised model, in which a coefficient of zero reads "Left out".

    `coefficients` run as `fit.coefficient_keys()` do. `method` opens the title.
    """
    wording = Wording.of(fit, labels, per)
    return tabulate(wording, Estimates.bare(fit, coefficients), digits, method, footer)


def tabulate(
    wording: Wording,
    estimates: Estimates,
    digits: int | None,
    method: str | None,
    footer: Sequence[str],
) -> Table:
    fit, digits = wording.fit, check_digits(digits)
    scale, counted = measure(fit), count_headers(wording)
    headers = [Header("Term", "left"), *counted, Header(scale.name)]
    if estimates.level is not None:
        headers += [Header(estimates.interval_name), Header("p")]
    rows = []
    for equation, section in enumerate(sections(fit)):
        if section:
            rows.append(Row((section,), heading=True))
        for row in _rows(wording, estimates, equation, digits, len(counted)):
            rows.append(Row(row.cells[: len(headers)], row.indent + bool(section), row.heading))
    if fit.outcome.family.is_multinomial and estimates.term_p:
        rows.append(Row(("All classes together",), heading=True))
        blanks = [""] * (len(headers) - 2)
        rows += [
            Row((wording.term_name(term), *blanks, p_text(estimates.term_p[term.label])), 1)
            for term in fit.model.pipeline.layout.terms
            if term.label in estimates.term_p
        ]
    below = (*footer, _baseline(wording, estimates), *guidance(wording), estimates.methods)
    return Table(
        title(fit, wording.labels, method=method),
        tuple(headers),
        tuple(rows),
        heading(fit),
        tuple(filter(None, below)),
        fit.notes,
    )


def count_headers(wording: Wording) -> list[Header]:
    """The columns of counts by level, which only a model with a factor has."""
    if not any(map(_is_factor, wording.blocks)):
        return []
    outcome = wording.fit.outcome
    size = "Trials" if outcome.family.is_binomial and not outcome.classes else "Rows"
    has_events = outcome.classes or outcome.kind in ("binary", "count")
    return [Header(size), Header("Events")] if has_events else [Header(size)]


def count_cells(fit: Fit, block: Block, equation: int) -> dict[str, list[str]]:
    """The size and any events of each level of a factor's block."""
    if not _is_factor(block):
        return {}
    part = block.term.parts[0]
    counts = remembered(level_counts).__get__(fit, type(fit))[part.label]
    shown = counts[:, [0, 1 + equation][: counts.shape[1]]].tolist()
    return {at: list(map(numbers.count, row)) for at, row in zip(part.levels, shown, strict=True)}


def _is_factor(block: Block) -> bool:
    return len(block.term.parts) == 1 and block.term.parts[0].kind == "factor"


def _rows(
    wording: Wording, estimates: Estimates, equation: int, digits: int | None, n_counts: int
) -> Iterator[Row]:
    fit, blanks = wording.fit, [""] * n_counts
    scale = measure(fit)
    term_p = {} if fit.outcome.family.is_multinomial else estimates.term_p
    if fit.model.pipeline.layout.intercept and not scale.is_ratio:
        yield Row((INTERCEPT.label, *blanks, *estimates.cells(INTERCEPT, equation, scale, digits)))
    for block in wording.blocks:
        whole = p_text(term_p.get(block.term.label, np.nan))
        if block.is_curve:
            yield Row((block.label, *blanks, "Curve", "", whole))
            continue
        if not block.is_one_row:
            yield Row((block.label, *blanks, "", "", whole), heading=True)
        counts = count_cells(fit, block, equation)
        for line in block.lines:
            sizes = counts[line.cell[0]] if counts else blanks
            cells = estimates.cells(line, equation, scale, digits)
            yield Row((line.label or block.label, *sizes, *cells), int(not block.is_one_row))


def _baseline(wording: Wording, estimates: Estimates) -> str:
    """The intercept of a table of ratios, in which it would be the one number that is none."""
    fit = wording.fit
    scale = measure(fit)
    if not (scale.is_ratio and fit.model.pipeline.layout.intercept):
        return ""
    link = scale._replace(is_ratio=False)
    values = [
        numbers.number(estimates.effect(INTERCEPT, equation, link).estimate)
        + (f" for {fit.outcome.classes[equation + 1]}" if section else "")
        for equation, section in enumerate(sections(fit))
    ]
    return f"Intercept (log {scale.quantity}): {listing(values, most=50)}."


def guidance(wording: Wording) -> Iterator[str]:
    """How to read the rows that are not plain comparisons."""
    scale, blocks = measure(wording.fit), wording.blocks
    noun = scale.name.lower()
    if any(block.order > 1 and not block.is_curve for block in blocks):
        kind = f"ratio of {noun}s" if scale.is_ratio else "difference between effects"
        yield f"An interaction (\N{MULTIPLICATION SIGN}) is a {kind}."
    if any(block.is_curve for block in blocks):
        yield f'A curve has no single {noun}: see it with plot("effect").'
    if levels := [wording.term_name(block.term) for block in blocks if block.order == 0]:
        if wording.fit.model.pipeline.layout.intercept:
            yield f"The rows of {listing(levels)} are compared with those that have no estimate."
        else:
            yield f"The rows of {listing(levels)} are baselines ({scale.quantity}), not comparisons."
    if wording.entangled:
        names = listing(map(wording.column, wording.entangled))
        yield f"The terms that share {names} change together, so none can be read alone."

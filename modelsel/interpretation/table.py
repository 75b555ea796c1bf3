"""A table of any model's coefficients, with or without intervals."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.predictor_shapes import Shape
from modelsel.display import Header, Row, Table, numbers
from modelsel.errors import ModelselError, listing, whole_number
from modelsel.interpretation.curves import CurveEffect, curve_effect, curve_weights
from modelsel.interpretation.estimable import Aliasing
from modelsel.interpretation.heading import heading, tallied, title
from modelsel.interpretation.random_effects import variation_sentences
from modelsel.interpretation.rows import Block, Entry, Line, Wording
from modelsel.outcomes.kind import EffectScale
from modelsel.solvers.slots import Slots

MOST_DIGITS = 15
INTERVAL_OPTIONS = ("ci", "level", "robust", "cluster")


class Effect(NamedTuple):
    """One coefficient as it is shown: rescaled, and a ratio if the link makes it one."""

    estimate: float
    conf_low: float
    conf_high: float
    p_value: float

    @classmethod
    def of(cls, values: Floats, step: float, scale: EffectScale) -> "Effect":
        """From an estimate, limits and p-value on the link's scale, for `step` units."""
        with np.errstate(over="ignore"):
            sizes = np.exp(values[:3] * step) if scale.is_ratio else values[:3] * step
        return cls._make([*sizes.tolist(), float(values[3])])

    def text(self, scale: EffectScale, digits: int | None = None) -> tuple[str, str]:
        """The estimate and its interval."""
        estimate, interval = numbers.estimate_and_interval(
            *self[:3], null=scale.null, digits=digits
        )
        return "0" if scale.is_ratio and self.estimate == 0 else estimate, interval


@dataclass(frozen=True, eq=False)
class Effects:
    """A fit's coefficients, in the order of its slots, and what is known of them.

    `values` has the columns estimate, lower limit, upper limit and p-value. `level` is None for a
    penalised model, which has only the first. `term_p` tests whole terms, and `methods` says how.
    `sum_of` gives the sum of two coefficients with its 95% limits. `remark` says whether the
    intervals allow for a search, if there was one. `curves` has each one's rise and bend.
    """

    fit: Fit
    values: Floats
    level: float | None = None
    term_p: Mapping[str, float] = field(default_factory=dict)
    methods: tuple[str, ...] = ()
    sum_of: Callable[[int, int], Floats] | None = None
    remark: str = ""
    curves: Mapping[str, CurveEffect] = field(default_factory=dict)
    is_shrunk: bool = False

    @classmethod
    def bare(cls, fit: Fit, shapes: Mapping[str, Shape], *, is_shrunk: bool = False) -> "Effects":
        coefficients = fit.model.coefficients()
        values = np.full((len(coefficients.values), 4), np.nan)
        values[:, 0] = coefficients.values
        weights = curve_weights(fit.model, shapes)
        curves = {label: curve_effect(coefficients, rows, np.nan) for label, rows in weights}
        return cls(fit, values, curves=curves, is_shrunk=is_shrunk)

    @cached_property
    def scale(self) -> EffectScale:
        return self.fit.effect_scale

    @cached_property
    def _slots(self) -> Slots:
        return self.fit.model.slots

    @cached_property
    def aliasing(self) -> Aliasing | None:
        return Aliasing.of(self.fit.model)

    def is_estimable(self, *lines: Line) -> bool:
        """Whether the rows used determine the sum of these lines' coefficients."""
        return self.aliasing is None or not self.aliasing.spoils(*lines)

    @property
    def estimate_name(self) -> str:
        return self.scale.name + " (shrunk)" * self.is_shrunk

    @property
    def interval_name(self) -> str:
        return f"{100 * (self.level or 0):.10g}% CI"

    def is_left_out(self, effect: Effect) -> bool:
        """Whether a penalty has removed it."""
        is_null = self.level is None and effect.estimate == self.scale.null
        return is_null and self.fit.method.penalty is not None

    def index(self, line: Line, equation: int | None) -> int:
        """The row of `values` for a line that has a coefficient."""
        return self._slots.at(line.column or 0, equation or 0)

    def effect(self, entry: Entry) -> Effect | None:
        if entry.block is None or entry.line is None or entry.line.column is None:
            return None
        if not self.is_estimable(entry.line):
            return Effect(np.nan, np.nan, np.nan, np.nan)
        values = self.values_of(entry.block, entry.line, entry.equation)
        return Effect.of(values, entry.line.step, self.scale)

    def values_of(self, block: Block, line: Line, equation: int | None) -> Floats:
        """A line's estimate, limits and p-value, on the link's scale."""
        if block.is_curve:
            rises = self.curves[block.term.label].rises
            return rises.reshape(self._slots.equations, -1, 4)[equation or 0, line.rise]
        return self.values[self.index(line, equation)]

    def bend_p(self, block: Block) -> float:
        """The test of non-linearity. A term that is not tested as a whole has none."""
        label = block.term.label
        is_tested = label in self.curves and label in self.term_p
        return self.curves[label].bend_p if is_tested else np.nan

    def entries(self, wording: Wording) -> Iterator[Entry]:
        """A table's rows. The intercept is no ratio, so a table of ratios leaves it out."""
        compared = self.fit.kind.compared
        for entry in wording.outline(intercept=not self.scale.is_ratio):
            yield entry
            if entry.block and not compared and not entry.is_heading:
                yield from self._bend(entry.block, 1, entry.equation)
        tested = [block for block in wording.shown_blocks if block.term.label in self.term_p]
        if compared and tested:
            yield Entry("All classes together", 0, None)
            for block in tested:
                yield Entry(wording.term_name(block.term), 1, None, block)
                yield from self._bend(block, 2, None)

    def _bend(self, block: Block, indent: int, equation: int | None) -> Iterator[Entry]:
        if not np.isnan(self.bend_p(block)):
            yield Entry("Non-linearity", indent, equation, block, tests_bend=True)

    def cells(self, entry: Entry, digits: int | None) -> tuple[str, str, str]:
        """A row's estimate, interval and p-value, as text."""
        if entry.block is None:
            return "", "", ""
        if entry.tests_bend:
            return "", "", _p_text(self.bend_p(entry.block))
        if entry.line is None:
            is_in_class = self.fit.kind.compared and entry.equation is not None
            whole = np.nan if is_in_class else self.term_p.get(entry.block.term.label, np.nan)
            is_curve = not entry.block.lines and entry.equation is not None
            return "Curve" * is_curve, "", _p_text(whole)
        effect = self.effect(entry)
        if effect is None:
            return "Reference", "", ""
        if np.isnan(effect.estimate):
            return "No estimate" if self.is_estimable(entry.line) else "Not estimable", "", ""
        if self.is_left_out(effect):
            return "Left out", "", ""
        return *effect.text(self.scale, digits), _p_text(effect.p_value)


def _p_text(p_value: float) -> str:
    return "" if np.isnan(p_value) else numbers.p_value(p_value)


def check_digits(digits: Any) -> int | None:
    if digits is not None and whole_number("digits", digits) > MOST_DIGITS:
        raise ModelselError(f"digits must be at most {MOST_DIGITS}, not {digits}.")
    return digits


def tabulate(
    wording: Wording,
    effects: Effects,
    digits: int | None,
    method: str | None,
    footer: Sequence[str],
) -> Table:
    fit, digits = wording.fit, check_digits(digits)
    entries = list(effects.entries(wording))
    counted = tallied(fit) * any(count_cells(fit, each) for each in entries)
    headers = [Header("Term", "left"), *map(Header, counted), Header(effects.estimate_name)]
    if effects.level is not None:
        headers += [Header(effects.interval_name), Header("p")]
    rows = []
    for entry in entries:
        counts = count_cells(fit, entry) or ("",) * len(counted)
        cells = (entry.label, *counts, *effects.cells(entry, digits))
        rows.append(Row(cells[: len(headers)], entry.indent, entry.is_heading))
    if counted and fit.cohort.imputations > 1:
        footer = ["Counts are means over the imputations.", *footer]
    rest = (*(adjustment(wording) or _intercept(effects)), *variation_sentences(fit))
    below = (*guidance(wording, effects), *rest, *footer, " ".join(effects.methods))
    return Table(
        title(fit, wording.labels, method=method),
        tuple(headers),
        tuple(rows or [Row(("No predictors",))]),
        heading(fit),
        tuple(filter(None, below)),
        fit.notes,
    )


def count_cells(fit: Fit, entry: Entry) -> tuple[str, ...]:
    """The size and any events of a factor's level; nothing for any other row."""
    if entry.block is None or entry.line is None or not (entry.block.is_factor and fit.nobs):
        return ()
    part = entry.block.term.parts[0]
    counts = fit.level_counts[part.label][part.levels.index(entry.line.cell[0])]
    return tuple(map(numbers.count, counts[[0, 1 + (entry.equation or 0)][: len(counts)]]))


def adjustment(wording: Wording) -> list[str]:
    """A sentence on what a table of some terms leaves out; none for a table of all."""
    return [] if wording.shown is None else [f"{numbers.capitalised(wording.adjustment)}."]


def _intercept(effects: Effects) -> Iterator[str]:
    fit, scale = effects.fit, effects.scale
    if cuts := fit.kind.cuts:
        found = zip(cuts, effects.values[:, 0], strict=False)
        yield f"Cut-points: {listing((f'{a} {numbers.number(x)}' for a, x in found), most=12)}."
    elif scale.is_ratio and fit.model.slots.intercept:
        values = list(map(numbers.number, fit.model.slots.by_equation(effects.values)[:, 0, 0]))
        if compared := fit.kind.compared:
            values = [f"{x} for {name}" for x, name in zip(values, compared, strict=True)]
        yield f"Intercept (log {scale.quantity}): {listing(values, most=len(values))}."


def _compared_lines(blocks: Sequence[Block]) -> Iterator[Line]:
    return (line for block in blocks for line in block.lines if line.column is not None)


def guidance(wording: Wording, effects: Effects) -> Iterator[str]:
    """How to read the rows that are not plain comparisons."""
    scale, blocks = effects.scale, wording.shown_blocks
    noun = scale.name.lower()
    if any(block.order > 1 and block.lines for block in blocks):
        kind = f"ratio of {noun}s" if scale.is_ratio else "difference between effects"
        yield f"An interaction (\N{MULTIPLICATION SIGN}) is a {kind}."
    if any(block.has_span and block.lines for block in blocks):
        yield "A curve's row compares its quartiles. Its effect plot shows the whole of it."
    elif not all(block.lines for block in blocks):
        yield f"A curve has no single {noun}: read it from its effect plot."
    if levels := listing(wording.term_name(block.term) for block in blocks if block.order == 0):
        if wording.fit.model.pipeline.layout.intercept:
            yield f"The rows of {levels} are compared with those that have no estimate."
        else:
            yield f"The rows of {levels} give each level's {scale.quantity}, not a comparison."
    if effects.aliasing and not all(map(effects.is_estimable, _compared_lines(blocks))):
        yield f"Not estimable: in the rows used, {effects.aliasing.reason(wording)}."
    sources = {name for block in blocks for part in block.term.parts for name in part.sources}
    if names := listing(wording.column(name) for name in wording.entangled if name in sources):
        yield f"The terms that share {names} change together, so none can be read alone."

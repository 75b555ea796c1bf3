"""What the form asks for, and how its answers are prepared as the model's own rows were."""

import re
from collections.abc import Iterator
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from modelsel.core.fit import Fit
from modelsel.data.new_rows import needs_text
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Factor
from modelsel.formula.expressions import Call, calls, walk
from modelsel.formula.factors import LOGICAL, level_text, spelt_number
from modelsel.models.learners.chow_liu import ChowLiuLearner
from modelsel.prep.discretizing import Cutting
from modelsel.prep.filling import Filling
from modelsel.prep.multiple.coding import Coding
from modelsel.prep.multiple.conditional_means import ConditionalMeans
from modelsel.reporting.calculator.program import Node, joined, node, unless
from modelsel.reporting.calculator.variables import Category

_OTHER = "Any other"
_UNIT = re.compile(r"(.+?)\s+[(\[]([^()\[\]]{1,20})[)\]]")


class Field(NamedTuple):
    """A number within a `usual` range or, if it has `options`, the position of one of them."""

    name: str
    label: str
    unit: str
    options: tuple[Any, ...]
    typical: float
    usual: tuple[float, float]
    is_date: bool

    @property
    def is_numeric(self) -> bool:
        return not any(isinstance(option, str | bool) for option in self.options)

    def value(self, number: int) -> Any:
        typed = Node("field", value=number)
        if not self.is_numeric:
            return Category(typed, self.options)
        return node(self.options)[typed] if self.options else typed


def fields_of(fit: Fit) -> Iterator[Field]:
    for name in fit.model.pipeline.inputs:
        options, spread = _options(fit, name), fit.spreads.get(name)
        typical, usual = (spread.typical, spread[1:3]) if spread else (np.nan, (np.nan, np.nan))
        usual = _rounded(*usual) if usual[0] < usual[1] else usual
        if options:
            typical = max(_position(options, typical), 0) if spread else 0
        label, times = fit.cohort.labels.get(name, name), (fit.time_columns or {}).get(name)
        found = None if options else _UNIT.fullmatch(label)
        label, unit = found.groups() if found else (label, "days" * (times == "durations"))
        yield Field(name, label, unit, options, typical, usual, times == "dates" and not options)


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Outwards, to two digits of each end and of the width, and at most to whole numbers."""
    sizes = np.minimum(np.abs([low or high, high or low]), high - low)
    scales = 10.0 ** np.maximum(1 - np.floor(np.log10(sizes)), 0)
    low, high = (np.array([low, high]) * scales).round(6)
    return np.floor(low) / scales[0], np.ceil(high) / scales[1]


def _options(fit: Fit, name: str) -> tuple[Any, ...]:
    pipeline, spread, learner = fit.model.pipeline, fit.spreads.get(name), fit.procedure.learner
    if any(isinstance(each, Cutting) and name in each.bins for each in pipeline.column_maps):
        return ()
    if spread and spread.levels:
        return spread.levels
    formula, levels = pipeline.encoding.formula, fit.input_levels[name]
    if isinstance(learner, ChowLiuLearner) and formula.bare.get(name) in learner.levels:
        return learner.levels[formula.bare[name]]
    if not levels or (spread and not (formula.stratifier and name in formula.stratifier.args)):
        return ()
    if set(levels) <= set(LOGICAL):
        return False, True
    if not needs_text(levels) and not np.isnan(numbers := list(map(spelt_number, levels))).any():
        return tuple(numbers)
    nodes = (each for root in (*formula.derived, *formula.offsets) for each in walk(root))
    uses = [each for each in nodes if isinstance(each, Call) and name in each.args]
    is_compared = name not in formula.bare and all(calls(x, "==", "!=", "%in%") for x in uses)
    return (*levels, *[_OTHER] * bool(uses and is_compared))


def _position(options: tuple[Any, ...], value: Any) -> int:
    """Among the options, or else that of any other."""
    levels = tuple(map(level_text, options))
    at = int(Factor.of(np.zeros(1, np.intp), [value]).codes_in(levels)[0])
    return levels.index(_OTHER) if at < 0 and _OTHER in levels else at


@singledispatch
def prepared(step: Any, columns: dict[str, Any]) -> dict[str, Any]:
    """The columns that a learned step changes."""
    raise ModelselError(
        "This model fills gaps from its training rows or by scikit-learn, and a calculator holds "
        "neither: fit it with prepare=[ms.prep.impute()]."
    )


@prepared.register
def _cut(step: Cutting, columns: dict[str, Any]) -> dict[str, Any]:
    return {name: Category.of_bins(bins, columns[name]) for name, bins in step.bins.items()}


@prepared.register
def _filled_alike(step: Filling, columns: dict[str, Any]) -> dict[str, Any]:
    return {x: _filled(columns[x], [value], 0) for x, value in (step.numbers | step.levels).items()}


@prepared.register
def _filled_by_regression(step: ConditionalMeans, columns: dict[str, Any]) -> dict[str, Any]:
    z = joined(_coded(coding, columns[coding.name]) for coding in step.codings)
    known = np.isfinite(z) * (step.spread > 0)
    standard = np.where(known, (z - step.centre) / step.spread, 0)
    # An unknown column's equation is cut loose from the rest, and so solves to 0.
    shared = step.loadings @ step.loadings.T
    np.fill_diagonal(shared, 0)
    weights = np.linalg.solve(shared * np.outer(known, known) + np.eye(len(shared)), standard)
    means, start, filled = step.centre + step.spread * (shared @ weights), 0, {}
    for coding in step.codings:
        own, column = joined(means[start + at] for at in range(coding.width)), columns[coding.name]
        if coding.levels:
            likeliest = np.argmax(joined([1 - np.sum(own), own]))
            filled[coding.name] = _filled(column, coding.levels, likeliest)
        else:
            number = coding.plain(own[0].clip(*step.bounds[:, start]))
            filled[coding.name] = np.where(np.isnan(column), number, column)
        start += coding.width
    return filled


def _coded(coding: Coding, column: Any) -> Any:
    if isinstance(column, Category):
        each = Columns.from_arrays({coding.name: column.factor}, len(column.values) + 1)
        return node(coding.numbers(each))[column.row]
    if coding.levels:
        return unless(np.isnan(column), column == np.array(coding.levels[1:], dtype=float))
    return coding.coded(column)


def _filled(column: Any, values: Any, chosen: Any) -> Any:
    """With the `chosen` one of the `values` in place of a gap."""
    if not isinstance(column, Category):
        return np.where(np.isnan(column), node(values)[chosen], column)
    positions = node([_position(column.values, value) for value in values])
    return column._replace(position=_filled(column.position, positions, chosen))

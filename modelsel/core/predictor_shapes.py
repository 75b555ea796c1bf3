"""Where each predictor's values lie, and what a curve's columns do there. No row is kept."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.core.model import Pipeline
from modelsel.core.predictor_summaries import evaluator_of, is_zero_or_one
from modelsel.core.task import Task
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.contrasts import contrast_matrix
from modelsel.formula.expressions import Call
from modelsel.formula.factors import as_factor, gaps
from modelsel.formula.layout import Part, TermLayout
from modelsel.solvers.observations import Response

_FENCE = 3  # interquartile ranges beyond a quartile: Tukey's "far out"
_FEWEST_AT_A_LEVEL = 5
_MOST_POINTS = 1000
_ROUNDING = 1e-7


class Spread(NamedTuple):
    """A column's median and usual range, or its commonest level and all its `levels`."""

    typical: Any
    low: float = np.nan
    high: float = np.nan
    levels: tuple[Any, ...] = ()


class Shape(NamedTuple):
    """A spline or polynomial of one column, in terms of its own coefficients.

    `rise` weights them to give the change from `low` to `high`. The curve is a straight line
    exactly where every row of `bends` gives 0; there are none if it cannot be one.
    """

    low: float
    high: float
    rise: Floats
    bends: Floats


def predictor(task: Task, name: str) -> Column:
    """A column in the rows used: a factor of the levels that occur, if it reads as one."""
    column = task.columns[name].take(task.rows)
    is_number = not isinstance(column, Factor) and not is_zero_or_one(column[~gaps(column)])
    if is_number and name not in task.encoding.formula.categorical:
        return column
    factor = as_factor(column)
    occurs = factor.counts() > 0
    codes = np.where(factor.codes < 0, -1, (np.cumsum(occurs) - 1)[factor.codes])
    return Factor.of(codes, [value for value, n in zip(factor.values, occurs, strict=True) if n])


def is_usual(values: Floats, seen: Response) -> Mask:
    """All values but the far outliers, which are at most a twentieth on either side."""
    known = ~np.isnan(values)
    least, q1, q3, most = seen.take(known).quantiles(values[known], [0.05, 0.25, 0.75, 0.95])
    reach = _FENCE * (q3 - q1)
    usual = (min(q1 - reach, least) <= values) & (values <= max(q3 + reach, most))
    return usual if np.ptp(values[usual]) > 0 else known


def spread_of(column: Column, seen: Response) -> Spread:
    """The range leaves out a hundredth of the usual values at each end, and so the extremes."""
    known = ~gaps(column)
    if isinstance(column, Factor):
        values = tuple(
            value if isinstance(value, int | float) else level
            for value, level in zip(column.values, column.levels, strict=True)
        )
        commonest = np.bincount(column.codes[known], seen.counts[known]).argmax()
        return Spread(values[commonest], levels=values)
    median = np.quantile(column[known], 0.5, weights=seen.counts[known], method="inverted_cdf")
    usual = is_usual(column, seen)
    ends = seen.take(usual).quantiles(column[usual], [0.01, 0.99])
    # Rounded, so that a saved model has no one's exact measurement.
    digits = 3 - int(np.floor(np.log10(np.ptp(ends) or 1)))
    typical, low, high = (round(float(value), digits) for value in (median, *ends))
    return Spread(typical, low, high)


def spreads(pipeline: Pipeline, task: Task) -> dict[str, Spread]:
    """For each input, unless that would give away rare levels which the model does not name."""
    named = {level for part in pipeline.parts for level in part.levels}
    found = {}
    for name in pipeline.inputs:
        column = predictor(task, name)
        if isinstance(column, Factor) and not named.issuperset(column.levels):
            is_text = any(isinstance(value, str) for value in column.values)
            if is_text and column.counts().min() < _FEWEST_AT_A_LEVEL:
                continue
        found[name] = spread_of(column, task.observed)
    return found


def shapes(
    pipeline: Pipeline, task: Task, spans: Mapping[str, tuple[float, float]]
) -> dict[str, Shape]:
    """For each term that is a curve in one number: between its quartiles, or across its span."""
    curved = [
        (term.label, part.sources[0])
        for term in pipeline.layout.terms
        for part in term.parts
        if len(term.parts) == len(part.sources) == 1 and part.kind == "basis" and not part.levels
    ]
    if not curved:
        return {}
    (columns, seen), found = task.completed(), {}
    columns = pipeline.prepared(columns)
    for label, source in curved:
        if not isinstance(values := columns[source], Factor):
            quartiles = seen.quantiles(values, [0.25, 0.75])
            if task.columns.times.get(source) == "dates" and not (values % 1).any():
                quartiles = quartiles.round()  # Whole days have no noon.
            low, high = spans.get(label) or quartiles.tolist()
            found[label] = _shape(pipeline.select([label]), source, values, low, high)
    return found


def rises_of(pipeline: Pipeline, term: TermLayout, shapes: Mapping[str, Shape]) -> Floats:
    """The comparisons that stand for a curved term, as weights over its own coefficients.

    A curve goes across its span, and an ordered factor from its first level to each other. An
    interaction has every product of its parts' comparisons, with the first varying fastest.
    """
    if term.label in shapes:
        return shapes[term.label].rise[None]
    # A step that rescales the design's columns leaves them no products of their parts.
    if pipeline.matrix_maps or not any(part.is_curve for part in term.parts):
        return np.empty((0, term.stop - term.start))
    each = (_compared(part, shapes) for part in term.parts)
    return reduce(lambda fast, slow: np.kron(slow, fast).astype(float), each)


def _compared(part: Part, shapes: Mapping[str, Shape]) -> Floats:
    if not part.is_curve:
        return np.eye(len(part.suffixes))
    if part.levels:
        codes = contrast_matrix(part).T
        return codes[1:] - codes[0]
    shape = shapes.get(part.label)
    return shape.rise[None] if shape else np.empty((0, len(part.suffixes)))


def _shape(alone: Pipeline, source: str, values: Floats, low: float, high: float) -> Shape:
    points = np.unique(values)
    points = points[np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).astype(int)]
    columns = Columns.from_arrays({source: np.append([low, high], points)}, len(points) + 2)
    basis = alone.encoding.matrix(columns)
    for matrix_map in alone.matrix_maps:
        basis = matrix_map.apply(basis)
    (variable,) = alone.encoding.formula.variables.values()
    assert isinstance(variable, Call)
    # For ns(log(x), 3), straight means straight in log(x).
    line = evaluator_of(alone.encoding, columns).numeric(variable.arguments["x"])
    return Shape(low, high, basis[1] - basis[0], _bends(basis[2:], line[2:]))


def _bends(basis: Floats, line: Floats) -> Floats:
    """The combinations of coefficients that a straight line through the columns leaves over."""
    basis, line = basis - basis.mean(axis=0), line - line.mean()
    sizes = np.linalg.norm(basis, axis=0)
    basis = basis / np.where(sizes > 0, sizes, 1)
    left_over = basis - np.outer(line, line @ basis / (line @ line or 1))
    _, lengths, directions = np.linalg.svd(left_over, full_matrices=False)
    bends = directions[lengths > _ROUNDING] * sizes
    has_line = len(bends) < np.linalg.matrix_rank(basis, _ROUNDING)
    return bends if has_line else bends[:0]

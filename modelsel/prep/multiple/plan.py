"""The numbers that chained equations work on, and the regression for each incomplete column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.model import Pipeline
from modelsel.errors import ModelselError
from modelsel.formula import Column, Columns
from modelsel.formula.factors import gaps
from modelsel.outcomes.kind import Kind
from modelsel.prep.multiple.coding import Coding
from modelsel.solvers.observations import Response

MARKED_SKEW = 1.0
_MOST_PREDICTORS = 100
_BEYOND = np.arange(1, 31) / 10  # standard deviations
_SHARED_EXTREME, _LUMP = 0.005, 0.15  # shares of the rows
_FEWEST_DONORS, _MOST_DONORS = 5, 50
_FEWEST_REPEATS = 5  # clusters with two equal values, to show that a column describes its cluster


@dataclass(frozen=True, eq=False)
class Target:
    """An incomplete column. Its values are known by their `codes`: -1 for a gap.

    `values` are those that it may take, in order, or the positions of its levels, and `support` has
    what each puts in the `span` of the matrix. A column that describes whole clusters is imputed
    once for each, and then `units` has the rows' clusters.
    """

    coding: Coding
    values: Floats | Ints
    codes: Ints
    support: Floats
    span: slice
    predictors: Ints
    units: Ints | None

    @property
    def is_category(self) -> bool:
        return bool(self.coding.levels) or len(self.values) <= 2

    @cached_property
    def missing(self) -> Ints:
        return np.flatnonzero(self.codes < 0)

    @cached_property
    def known(self) -> Ints:
        return np.flatnonzero(self.codes >= 0)

    @cached_property
    def is_lumpy(self) -> bool:
        """Whether many rows share a value, as with scores and zeros."""
        return bool(np.bincount(self.codes[self.known]).max() > _LUMP * len(self.known))

    @property
    def pool(self) -> int:
        """How many donors a gap has. The quirks of a few would be in every imputation alike."""
        return max(0 if self.is_lumpy else min(len(self.known) // 8, _MOST_DONORS), _FEWEST_DONORS)

    @cached_property
    def skewness(self) -> float:
        return 0.0 if self.is_category else _skewness(self.support[self.codes[self.known]])

    @property
    def straightened(self) -> Coding:
        """Its coding, or else the logarithm if that takes a marked skew away."""
        if self.skewness <= MARKED_SKEW or self.coding.shift is not None:
            return self.coding
        seen = self.values[self.codes[self.known], None]
        is_better = seen.min() > 0 and abs(_skewness(np.log(seen))) < self.skewness
        return replace(self.coding, shift=0.0) if is_better else self.coding

    def nearest(self, numbers: Floats) -> Ints:
        """The codes of values that the column can take, for numbers on the matrix's scale."""
        return self._midpoints.searchsorted(numbers)

    @cached_property
    def _midpoints(self) -> Floats:
        return (self.support[1:, 0] + self.support[:-1, 0]) / 2

    def completed(self, columns: Columns, rows: Ints, codes: Ints) -> Column:
        return self.coding.filled(columns, rows, self.values[codes])


@dataclass(frozen=True, eq=False)
class Plan:
    """The `matrix` has an intercept, the outcome, each column of the data, and then their context.

    That is the formula's other terms, as far as they are complete, the weights, and the means of
    the row's cluster. Gaps are 0. `of_outcome` marks what tells of the outcome, and `beyond` what
    may predict the outcome and is not in the analysis.
    """

    matrix: Floats
    targets: tuple[Target, ...]
    of_outcome: Mask
    beyond: Mask

    @classmethod
    def of(
        cls,
        columns: Columns,
        codings: Sequence[Coding],
        analysis: Pipeline,
        kind: Kind,
        seen: Response,
        clusters: Ints | None,
    ) -> "Plan":
        outcome = np.column_stack(kind.imputation_predictors(seen))
        blocks = [np.ones((columns.n_rows, 1)), _standard(outcome)]
        for coding in codings:
            numbers = coding.numbers(columns)
            blocks.append(numbers if coding.levels else _standard(numbers))
        ends = np.cumsum([block.shape[1] for block in blocks]).tolist()
        data = np.hstack(blocks)
        gappy = {coding.name for coding in codings if gaps(columns[coding.name]).any()}
        terms = _standard(_complete_terms(analysis, columns, gappy))
        terms = np.hstack([terms, _standard(_strata(seen))])
        weights = _standard(np.log(seen.weights)[:, None])[:, : int(np.ptp(seen.weights) > 0)]
        varies = np.zeros(ends[-1], bool) if clusters is None else ~_describes(data, clusters)
        context = data[:, varies] if clusters is None else _mates(data[:, varies], clusters)
        matrix = np.nan_to_num(np.hstack([data, terms, weights, context]))
        width, first = matrix.shape[1], matrix.shape[1] - context.shape[1]
        of_outcome, beyond = np.zeros((2, width), dtype=bool)
        of_outcome[1 : ends[1]] = True
        of_outcome[first:] = of_outcome[: ends[-1]][varies]
        beyond[ends[-1] + terms.shape[1] :] = True
        targets, inputs = [], set(analysis.inputs)
        for coding, start, stop in zip(codings, ends[1:], ends[2:], strict=False):
            span = slice(start, stop)
            beyond[span] = coding.name not in inputs
            if coding.name in gappy:
                units = None if varies[span].any() else clusters
                targets.append(_target(coding, columns, matrix, span, of_outcome, units))
        return cls(matrix, tuple(targets), of_outcome, beyond)


def _target(
    coding: Coding, columns: Columns, matrix: Floats, span: slice, always: Mask, units: Ints | None
) -> Target:
    column = columns[coding.name]
    known = np.flatnonzero(~gaps(column))
    if not len(known):
        raise ModelselError(f"{coding.name} has no value in the training rows to impute from.")
    seen: Any = coding.positions(column) if coding.levels else columns.numeric(coding.name)
    values, first, inverse = np.unique(seen[known], return_index=True, return_inverse=True)
    codes, support = np.full(len(matrix), -1), matrix[known[first], span]
    if not coding.levels and len(values) > 2:
        values, support, below = _extended(coding, values, support, np.bincount(inverse))
        inverse = inverse + below
    codes[known] = inverse
    n_known = len(known)
    if units is not None:  # A value that a cluster's other rows have is no longer missing.
        by_unit = np.full(units.max() + 1, -1)
        by_unit[units[known]] = inverse
        codes, n_known = by_unit[units], int(np.count_nonzero(by_unit >= 0))
        matrix[codes >= 0, span] = support[codes[codes >= 0]]
    others = np.r_[: span.start, span.stop : matrix.shape[1]]
    most = max(min(n_known // 2, _MOST_PREDICTORS), 1 + int(always.sum()))
    if len(others) > most:
        closeness = np.abs(_standard(matrix[known][:, others]).T @ _standard(matrix[known, span]))
        closeness = np.where(
            always[others] | (others == 0), np.inf, closeness.max(axis=1, initial=0)
        )
        others = np.sort(others[np.argsort(-closeness, kind="stable")[:most]])
    return Target(coding, values, codes, support, span, others, units)


def _extended(
    coding: Coding, values: Floats, support: Floats, sizes: Ints
) -> tuple[Floats, Floats, int]:
    """With values beyond the observed ones, and how many of those come first.

    Gaps often lie in a tail, and imputing inside the observed range then bends the model. But an
    extreme that many rows share is a floor or a ceiling, and so is 0.
    """
    coded = coding.coded(values)
    unit = np.ptp(coded) / np.ptp(support)
    low, high = map(coding.plain, (coded[0] - unit * _BEYOND, coded[-1] + unit * _BEYOND))
    if (values == values.round()).all():
        low, high = low.round(), high.round()
    is_open = sizes[[0, -1]] <= max(1, _SHARED_EXTREME * sizes.sum())
    low = np.unique(low[is_open[0] & (low < values[0]) & ((low > 0) | (values[0] < 0))])
    high = np.unique(high[is_open[1] & (high > values[-1]) & ((high < 0) | (values[-1] > 0))])
    values = np.concatenate([low, values, high])
    return values, support[0] + (coding.coded(values)[:, None] - coded[0]) / unit, len(low)


def _skewness(column: Floats) -> float:
    return float((_standard(column) ** 3).mean())


def _strata(seen: Response) -> Floats:
    """An indicator for each of the formula's strata but the first, if they are large enough."""
    codes = np.zeros(len(seen.y)) if seen.stratum is None else seen.stratum
    others = np.unique(codes)[1:]
    return (codes[:, None] == (others if 20 * len(others) <= len(codes) else others[:0])) * 1.0


def _standard(x: Floats) -> Floats:
    """Gaps stay, and a constant column becomes zeros."""
    known = ~np.isnan(x)
    size = np.maximum(known.sum(axis=0), 1)
    centred = x - np.nansum(x, axis=0) / size
    is_flat = ~(np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0))
    return centred / np.where(is_flat, np.inf, np.sqrt(np.nansum(centred**2, axis=0) / size))


def _complete_terms(analysis: Pipeline, columns: Columns, gappy: set[str]) -> Floats:
    """The curves, interactions and offset of columns that have no gap."""
    labels = [label for label, read in bent_terms(analysis, columns) if gappy.isdisjoint(read)]
    x, offset = analysis.select(labels).design(columns)
    return x if offset is None or np.isnan(offset).any() else np.column_stack([x, offset])


def bent_terms(analysis: Pipeline, columns: Columns) -> Iterator[tuple[str, set[str]]]:
    """The terms that are not a column as it stands, each with the columns that it reads."""
    formula = analysis.encoding.formula
    for term in analysis.encoding.layout.terms:
        read = {name for part in term.parts for name in part.sources}
        (part, *others), name = term.parts, next(iter(read), "")
        is_bare = formula.bare.get(name) == term.label
        is_cut = (
            bool(part.levels)
            and isinstance(columns[name], np.ndarray)
            and name not in formula.categorical
        )
        if others or len(read) > 1 or is_cut or not (is_bare or part.levels):
            yield term.label, read


def membership(clusters: Ints) -> sparse.csr_array:
    """A row for each cluster, with ones for its members."""
    return sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))


def _describes(data: Floats, clusters: Ints) -> Mask:
    """The columns that never vary within a cluster."""
    members, known = membership(clusters), ~np.isnan(data)
    sizes = members @ known
    means = members @ np.nan_to_num(data) / np.maximum(sizes, 1)
    is_constant = np.nan_to_num(np.abs(data - means[clusters])).max(axis=0) < 1e-9
    return is_constant & ((sizes > 1).sum(axis=0) >= min(_FEWEST_REPEATS, len(sizes)))


def _mates(data: Floats, clusters: Ints) -> Floats:
    """The mean of what is known of the other rows in each row's cluster, drawn a little to 0."""
    members, known, values = membership(clusters), ~np.isnan(data), np.nan_to_num(_standard(data))
    totals, sizes = (members @ values)[clusters] - values, (members @ known)[clusters] - known
    return totals / (sizes + 1)

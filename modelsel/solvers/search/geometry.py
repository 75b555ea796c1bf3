"""The candidates' columns, centred and reduced to no more rows than their geometry needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import independent_columns, largest_inflation, triangle_of
from modelsel.solvers.blocks import over_blocks
from modelsel.solvers.observations import Observations
from modelsel.solvers.search.space import Terms

# Limits on the largest variance inflation factor, by which cross-products magnify rounding.
_HARMLESS_INFLATION = 1e4
TOLERABLE_INFLATION = 1e8


@dataclass(frozen=True, eq=False)
class Geometry:
    """`vectors` and `target` have the weighted, centred cross-products of x and y - offset.

    There is a vector for each of x's `live` columns: those not aliased in every model that
    holds their term. `widths` counts them by term, and `centre` ends with the target's mean.
    A vector is aliased in a model that leaves no more of its length than `shortest`.
    """

    vectors: Floats
    target: Floats
    centre: Floats
    shortest: Floats
    live: Ints
    widths: Ints
    inflation: float

    @classmethod
    def of(
        cls, data: Observations, widths: Ints, margins: tuple[Terms, ...], tolerance: float
    ) -> "Geometry":
        vectors, centre, inflation = _compress(data)
        squares = np.einsum("ij,ij->i", vectors, vectors)
        shortest = tolerance * np.sqrt(squares + data.weights.sum() * centre**2)[:-1]
        live = np.arange(len(shortest))
        geometry = cls(vectors[:-1], vectors[-1], centre, shortest, live, widths, inflation)
        if (squares[:-1] > inflation * shortest**2).all():
            return geometry
        return geometry._pruned(margins)

    def _pruned(self, margins: tuple[Terms, ...]) -> "Geometry":
        """Without the columns, such as absent levels, that their own term and its margins span."""
        alive = np.einsum("ij,ij->i", self.vectors, self.vectors) > self.shortest**2
        for term, inside in enumerate(margins):
            if inside or self.widths[term] > 1:
                columns = self.columns((*inside, term))
                found = independent_columns(self.vectors[columns].T, self.shortest[columns])
                own = self.columns((term,))
                alive[own] = np.isin(own, columns[found])
        live = alive.nonzero()[0]
        owners = np.repeat(np.arange(len(margins)), self.widths)
        vectors = self.vectors if alive.all() else self.vectors[live]
        return replace(
            self,
            vectors=vectors,
            shortest=self.shortest[live],
            live=live,
            widths=np.bincount(owners[live], minlength=len(margins)),
            inflation=_inflation_of(vectors, self.shortest[live]),
        )

    @property
    def is_regular(self) -> bool:
        """Whether every subset has full rank, and cross-products that can be trusted."""
        return self.inflation < TOLERABLE_INFLATION

    def is_regular_in(self, terms: Terms) -> bool:
        """Whether that holds for the subsets of these terms."""
        if self.is_regular:
            return True
        own = self.columns(terms)
        return _inflation_of(self.vectors[own], self.shortest[own]) < TOLERABLE_INFLATION

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def is_plain(self) -> bool:
        """Whether each term is one column."""
        return bool((self.widths == 1).all())

    def columns(self, terms: Terms | Ints) -> Ints:
        """The positions among `vectors` of these terms, in the order given."""
        chosen = np.asarray(terms, dtype=np.intp)
        if self.is_plain:
            return chosen
        widths = self.widths[chosen]
        ends = widths.cumsum()
        return (self._starts[chosen] - ends + widths).repeat(widths) + np.arange(widths.sum())

    def has_empty(self, terms: Terms) -> bool:
        return not (self.is_plain or self.widths[list(terms)].all())

    def least_widths(self, terms: Ints) -> Ints:
        """The fewest coefficients that each term brings to a model, if it brings any."""
        return self.widths[terms] if self.is_regular else np.ones(len(terms), dtype=np.intp)


def _compress(data: Observations) -> tuple[Floats, Floats, float]:
    """A vector for each column and for the target; their means; the inflation if it is harmless."""
    x, target, weights = data.x, data.y - data.offset, data.weights
    n, width = len(x), x.shape[1] + 1
    if width < n:
        gram, centre = _centred_gram(data, target)
        factor, failed = lapack.dpotrf(gram, lower=True)
        inflation = np.inf if failed else largest_inflation(factor.T, gram.diagonal())
        if inflation < _HARMLESS_INFLATION:
            return np.ascontiguousarray(factor), centre, inflation
    vectors = np.empty((width, n))
    vectors[:-1], vectors[-1] = x.T, target
    centre = np.zeros(width)
    for _ in range(2 * data.intercept):  # the second pass removes the rounding error of the first
        shift = vectors @ weights / weights.sum()
        vectors -= shift[:, None]
        centre += shift
    vectors *= np.sqrt(weights)
    if width < n:
        vectors = triangle_of(vectors.T).T.copy()
    return vectors, centre, np.finfo(float).max ** 0.25


def _centred_gram(data: Observations, target: Floats) -> tuple[Floats, Floats]:
    """One pass: each block of rows about its own mean, plus the scatter of those means."""
    width = data.x.shape[1] + 1

    def summary(rows: slice) -> tuple[float, Floats, Floats]:
        weights = data.weights[rows]
        block, total = np.vstack([data.x[rows].T, target[rows]]), weights.sum()
        mean = np.dot(block, weights) / total * data.intercept
        block -= mean[:, None]
        if (weights != 1).any():
            block *= np.sqrt(weights)
        return total, mean, np.dot(block, block.T)

    gram, totals, means = np.zeros((width, width)), [], []
    for total, mean, products in over_blocks(summary, len(data), width):
        gram += products
        totals.append(total)
        means.append(mean)
    centre = np.average(means, axis=0, weights=totals)
    scatter = np.array(means) - centre
    return gram + (scatter.T * totals) @ scatter, centre


def _inflation_of(vectors: Floats, shortest: Floats) -> float:
    """The largest variance inflation factor among `vectors`; infinite if one is aliased."""
    if not 0 < len(vectors) < vectors.shape[1]:
        return np.inf if len(vectors) else 1.0
    gram = vectors @ vectors.T
    factor, failed = lapack.dpotrf(gram, lower=True)
    if failed or (factor.diagonal() <= shortest).any():
        return np.inf
    return largest_inflation(factor.T, gram.diagonal())


def solve_by_term(vectors: Floats, right: Floats, widths: Ints) -> Floats:
    """Solve (V V') u = right separately for each term's run of rows of V.

    A term whose rows are nearly dependent gets NaN.
    """
    solution = right / np.einsum("ij,ij->i", vectors, vectors)
    if len(widths) < len(right):
        ends = widths.cumsum()
        for end, width in zip(ends[widths > 1].tolist(), widths[widths > 1].tolist(), strict=True):
            own = slice(end - width, end)
            gram = vectors[own] @ vectors[own].T
            factor, solution[own], failed = lapack.dposv(gram, right[own])
            if failed or (factor.diagonal() ** 2 * TOLERABLE_INFLATION < gram.diagonal()).any():
                solution[own] = np.nan
    return solution


def sum_by_term(values: Floats, widths: Ints) -> Floats:
    """Add up each term's run of rows. No term may be empty."""
    if len(widths) == len(values):
        return values
    return np.add.reduceat(values, widths.cumsum() - widths)


def positions(among: Ints, wanted: Ints) -> Ints:
    """Where each of `wanted` stands in `among`."""
    order = among.argsort()
    return order[among.searchsorted(wanted, sorter=order)]

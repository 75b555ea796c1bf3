"""Fits and exact prices for linear models, by orthogonal projection."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import independent_columns, unexplained
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.search.geometry import Geometry, positions, solve_by_term, sum_by_term
from modelsel.solvers.search.space import Prices, Submodel, Terms

_CANCELLED = 1e-4  # a sum of squares reduced to this share by subtraction is summed afresh
_SLACK = 1e-10


@dataclass(eq=False)
class _Projection:
    """Orthonormal rows that span a model's columns, and what they leave of the target.

    `unexplained` is the sum of squares that the first `counted` rows leave of each candidate.
    """

    basis: Floats
    residual: Floats
    unexplained: Floats
    counted: int


class LeastSquares:
    def __init__(self, geometry: Geometry, data: Observations) -> None:
        self.geometry, self.intercept = geometry, data.intercept
        self.total_weight = data.weights.sum()
        self.squares = np.einsum("ij,ij->i", geometry.vectors, geometry.vectors)
        # Sums of squares below this are rounding error, and must not decide between exact fits.
        self.floor = 1e-24 * float(geometry.target @ geometry.target)
        self.floor += 1e-29 * self.total_weight * geometry.centre[-1] ** 2

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        columns = self.geometry.columns(terms)
        if near is not None and terms and terms[:-1] == near.terms:
            state = self._extended(near.state, self.geometry.columns(terms[-1:]))
        else:
            basis = self._basis(columns)
            residual = self.geometry.target - (basis @ self.geometry.target) @ basis
            state = _Projection(basis, residual, self.squares, 0)
        rss = max(float(state.residual @ state.residual), self.floor)
        aliases = len(state.basis) < len(columns) or self.geometry.has_empty(terms)
        return Submodel(terms, rss, rss, len(state.basis) + self.intercept, aliases, state)

    def _basis(self, columns: Ints) -> Floats:
        vectors = self.geometry.vectors[columns]
        if not len(vectors):
            return vectors
        work, shortest = 32 * len(vectors), self.geometry.shortest[columns]
        reflectors, scales = lapack.dgeqrf(vectors.T, work)[:2]
        if len(scales) < len(vectors) or (np.abs(reflectors.diagonal()) <= shortest).any():
            independent = independent_columns(vectors.T, shortest)
            if len(independent) < len(columns):
                return self._basis(columns[independent])
        return lapack.dorgqr(reflectors, scales, work, overwrite_a=True)[0].T

    def _extended(self, state: _Projection, columns: Ints) -> _Projection:
        basis, residual = state.basis, state.residual
        for column in columns.tolist():
            vector = unexplained(self.geometry.vectors[column], basis)
            length = (vector @ vector) ** 0.5
            if length > self.geometry.shortest[column]:
                vector /= length
                basis = np.concatenate([basis, vector[None]])
                residual = residual - (vector @ residual) * vector
        return _Projection(basis, residual, state.unexplained, state.counted)

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        geometry, state = self.geometry, model.state
        loadings = state.basis[state.counted :] @ geometry.vectors.T
        state.unexplained = state.unexplained - np.einsum("ij,ij->j", loadings, loadings)
        state.counted = len(state.basis)
        columns, widths = geometry.columns(terms), geometry.widths[terms]
        left, inner = state.unexplained[columns], (geometry.vectors @ state.residual)[columns]
        with np.errstate(all="ignore"):
            gains = sum_by_term(inner**2 / left, widths)
            cancelled = sum_by_term(left < _CANCELLED * self.squares[columns], widths) > 0
            closer = (widths > 1) | cancelled
            if closer.any():
                gains[closer] = self._gains(state, terms[closer])
        bounds = np.fmax(model.misfit * (1 - _SLACK) - gains, self.floor)
        return Prices(bounds, model.rank + geometry.least_widths(terms))

    def _gains(self, state: _Projection, terms: Ints) -> Floats:
        """The fall in the sum of squares, from what the model leaves of each term's columns."""
        widths, vectors = (
            self.geometry.widths[terms],
            self.geometry.vectors[self.geometry.columns(terms)],
        )
        vectors -= (vectors @ state.basis.T) @ state.basis
        inner = vectors @ state.residual
        return sum_by_term(inner * solve_by_term(vectors, inner, widths), widths) * (1 + 1e-6)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        geometry, basis, widths = self.geometry, model.state.basis, self.geometry.widths[terms]
        columns = geometry.columns(model.terms)
        if len(basis) < len(columns):
            return Prices(np.full(len(terms), model.misfit), model.rank - widths)
        root = lapack.dtrtri(np.triu(basis @ geometry.vectors[columns].T))[0]
        own = root[positions(columns, geometry.columns(terms))]
        coef = own @ (basis @ geometry.target)
        costs = sum_by_term(coef * solve_by_term(own, coef, widths), widths)
        rss = model.state.residual @ model.state.residual
        return Prices(np.fmax(rss + costs * (1 - 1e-6), model.misfit), model.rank - widths)

    def solution(self, family: Family, terms: Terms) -> Solution:
        """The full fit of a model without aliased columns, with no further pass over the rows."""
        geometry, columns = self.geometry, self.geometry.columns(np.sort(terms))
        target = Response(geometry.target, np.ones(len(geometry.target)))
        x = geometry.vectors[columns].T
        solution = regress(family, Observations(x, target, np.zeros(len(x)), intercept=False))
        if not self.intercept:
            return solution
        centre = geometry.centre[geometry.live[columns]]
        root = np.pad(solution.root, (1, 0))
        root[0] = np.append(self.total_weight**-0.5, -centre @ solution.root)
        return replace(
            solution,
            coef=np.append(geometry.centre[-1] - centre @ solution.coef, solution.coef),
            root=root,
            aliased=np.append(False, solution.aliased),
            limits=np.append(0.0, solution.limits),
        )

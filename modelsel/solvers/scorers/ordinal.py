"""Fits and rigorous prices for ordinal logistic models.

With u and l the distances to a row's upper and lower cut, its loss is

    log(1 + exp(-u)) + log(1 + exp(l)) - log(1 - exp(l - u)).

Each part is convex in one linear function of the coefficients, so the dual bound of
`search/convex.py` holds. Along a Newton step, the parts' slopes move in line and come to satisfy
the new model's equations. The bound is then the entropy of two chances in each row, and a like term
for each level.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import entr

from modelsel.arrays import Floats, Ints
from modelsel.solvers.likelihoods.ordinal import OrdinalLikelihood
from modelsel.solvers.newton import inverse_root, solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import minimise
from modelsel.solvers.search.geometry import (
    TOLERABLE_INFLATION,
    Geometry,
    positions,
    solve_by_term,
    sum_by_term,
)
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Prices, Submodel, Terms

_SLACK = 1e-8  # of the deviance, taken off each bound for rounding
_BATCH = 32  # columns


class _Fitted(NamedTuple):
    """`places` number the cut-points, and then the columns among all candidates."""

    places: Ints
    coef: Floats
    information: Floats


class OrdinalScorer:
    """Models that are aliased or hard to fit go to the `careful` scorer."""

    def __init__(self, geometry: Geometry, data: Observations, careful: Refitter) -> None:
        self.geometry, self.data, self.careful = geometry, data, careful
        self.cuts, x = careful.family.n_classes - 1, data.x.T[geometry.live]
        self.z = np.vstack([np.ones(len(data)), x - np.average(x, 1, data.weights, keepdims=True)])

    def _places(self, terms: Terms | Ints) -> Ints:
        return self.geometry.columns(terms) + self.cuts

    def _model(self, places: Ints) -> OrdinalLikelihood:
        z = self.z[np.append(0, places[self.cuts :] - self.cuts + 1)]
        return OrdinalLikelihood(self.careful.family, self.data, z.T)

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        if self.geometry.is_regular_in(terms):
            model = self._model(places := np.append(np.arange(self.cuts), self._places(terms)))
            warm = [_start(near.state, places)] if near and near.state else []
            best = minimise(model, *warm, *model.starts(), tolerance=1e-12)
            if best.status == "converged":
                state, deviance = _Fitted(places, best.coef, best.information), best.deviance
                has_empty = self.geometry.has_empty(terms)
                return Submodel(terms, deviance, deviance, len(places), has_empty, state)
        return self.careful.fit(terms).bare()

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        if model.state is None:
            return self.careful.price_additions(model, terms)
        batch = (self.geometry.widths[terms].cumsum() - 1) // _BATCH
        with np.errstate(all="ignore"):
            bounds = [self._with_each(model.state, terms[batch == at]) for at in np.unique(batch)]
        least = np.fmax(np.concatenate(bounds) - _SLACK * model.misfit, 0)
        return Prices(least, model.rank + self.geometry.least_widths(terms))

    def _with_each(self, state: _Fitted, terms: Ints) -> Floats:
        widths, old = self.geometry.widths[terms], len(state.coef)
        wider = self._model(np.append(state.places, self._places(terms)))
        _, score, information = wider(coef := np.pad(state.coef, (0, widths.sum())))
        cross, own = information[:old, old:], information[old:, old:]
        remaining = solve(information[:old, :old], score[:old])
        explained = solve(information[:old, :old], cross)
        owners = np.repeat(np.arange(len(terms)), widths)
        left = (own - cross.T @ explained) * (owners == owners[:, None])
        factor, slopes, failed = lapack.dposv(left, score[old:] - remaining @ cross)
        if failed or (factor.diagonal() ** 2 * TOLERABLE_INFLATION < own.diagonal()).any():
            return np.zeros(len(terms))
        steps = sum_by_term(np.hstack([-explained.T, np.eye(len(own))]) * slopes[:, None], widths)
        steps[:, :old] += remaining
        return _bounds(wider, coef, steps)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        state, widths = model.state, self.geometry.widths[terms]
        if state is None or not widths.all():
            return self.careful.price_drops(model, terms)
        whole, own = self._model(state.places), positions(state.places, self._places(terms))
        with np.errstate(all="ignore"):
            _, score, information = whole(state.coef)
            root = inverse_root(information)
            pull = solve_by_term(root[own], state.coef[own], widths)
            steps = sum_by_term(root[own] * pull[:, None], widths) @ -root.T
            # Any share of a step satisfies the smaller model's equations: take one in range.
            reach = np.abs(steps[:, self.cuts :] @ whole.z[:, 1:].T).max(axis=1)
            steps /= np.maximum(reach + np.abs(steps[:, : self.cuts]).max(axis=1), 1)[:, None]
            bounds = _bounds(whole, state.coef, steps + score @ root @ root.T)
        return Prices(np.fmax(bounds - _SLACK * model.misfit, model.misfit), model.rank - widths)


def _bounds(model: OrdinalLikelihood, coef: Floats, steps: Floats) -> Floats:
    """The least deviance of the model that each step aims at: -inf if it goes out of range."""
    cuts, data, (below, above) = model.slots.cuts, model.data, model.edges
    lower, upper, _ = model.at_edges(coef)
    shifts, moves = np.pad(steps[:, :cuts], ((0, 0), (1, 1))), steps[:, cuts:] @ model.z[:, 1:].T
    under = lower.below + lower.density * (shifts[:, below] - moves)
    over = upper.above - upper.density * (shifts[:, above] - moves)
    by_row = entr(under) + entr(1 - under) + entr(over) + entr(1 - over)
    by_row += (over - under) * data.offset
    # The levels between two others, each known by its first row.
    inner = np.flatnonzero((below > 0) & (above <= cuts))
    _, first, level = np.unique(above[inner], return_index=True, return_inverse=True)
    low, high = below[inner[first]] - 1, above[inner[first]] - 1
    pull = 1 / np.expm1(coef[high] - coef[low])
    pull = pull - pull * (1 + pull) * (steps[:, high] - steps[:, low])
    by_level = np.where(pull < 0, -np.inf, entr(pull) - entr(1 + pull))
    return 2 * (by_row @ data.weights + by_level @ np.bincount(level, data.weights[inner]))


def _start(near: _Fitted, places: Ints) -> Floats:
    """The coefficients that best reproduce a larger or smaller model's predictor."""
    if (more := len(places) - len(near.places)) >= 0:
        return np.pad(near.coef, (0, more))
    kept = positions(near.places, places)
    return solve(near.information[np.ix_(kept, kept)], near.information[kept] @ near.coef)

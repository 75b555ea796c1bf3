"""Fits and rigorous prices for Cox's model, and for matched sets.

Each event, or each set's choice of cases, is a multinomial draw, so the dual bound of `convex.py`
holds with those chances as the means. A change d in the linear predictor moves each chance
by the share d less its risk set's mean, and so by no more than the range of d.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution
from modelsel.solvers.search.geometry import (
    TOLERABLE_INFLATION,
    Geometry,
    positions,
    solve_by_term,
    sum_by_term,
)
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Prices, Submodel, Terms

_MOST_ITERATIONS = 25
_PRECISION = 1e-8  # of a deviance, in units of one row's weight
_SLACK = 1e3
_BATCH = 64  # columns


class _Iterate(NamedTuple):
    """The last iterate of a fit, and the tiny step that remained. `z` has a row per column."""

    columns: Ints
    z: Floats
    coef: Floats
    at: Any  # a Partial, or the Conditional of matched sets
    information: Floats
    factor: Floats
    step: Floats


class PartialScorer:
    """`data` is centred. Models that are aliased or hard to fit go to the `careful` scorer."""

    def __init__(self, geometry: Geometry, data: Observations, careful: Refitter) -> None:
        self.geometry, self.careful, self.offset = geometry, careful, data.offset
        self.z = np.ascontiguousarray(data.x.T[geometry.live])
        self.likelihood: Any = likelihood(careful.family, data, self.z.T)
        self.precision = _PRECISION * data.weights.mean()
        self.recent: deque[tuple[set[int], float, _Iterate]] = deque(maxlen=8)

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        columns, state = self.geometry.columns(terms), None
        if self.geometry.is_regular_in(terms):
            with np.errstate(all="ignore"):
                if near is not None and near.state is not None:
                    state = self._newton(columns, *_start(near.state, columns))
                state = state or self._newton(columns, np.zeros(len(columns)))
        if state is None:
            return self.careful.fit(terms).bare()
        gain = state.step @ state.information @ state.step
        least = max(2 * (self.likelihood.best - state.at.loglik) - gain, 0.0)
        self.recent.append((set(terms), least, state._replace(z=self.z[:0], at=None)))
        return Submodel(terms, least, least, len(columns), self.geometry.has_empty(terms), state)

    def solution(self, terms: Terms) -> Solution | None:
        """A model that was fitted lately, to the search's own precision. Its terms are regular."""
        for own, deviance, state in self.recent:
            if own == set(terms) and len(order := state.columns.argsort()):
                coef, root = state.coef + state.step, np.triu(lapack.dtrtri(state.factor)[0])
                none = np.zeros(len(order))
                fit = coef[order], root[order], none > 0, none, deviance
                return Solution(self.careful.family, *fit, iterations=0, converged=True)
        return None

    def _newton(self, columns: Ints, coef: Floats, guide: Floats | None = None) -> _Iterate | None:
        """Iterate until the step's own error, its gain times its reach, is negligible.

        A larger model's information, as a `guide`, saves working it out for the first step.
        """
        z = self.z[columns]
        eta = coef @ z + self.offset
        at = self.likelihood.partial(eta)
        if not len(columns):
            return _Iterate(columns, z, coef, at, np.empty((0, 0)), np.empty((0, 0)), coef)
        for _ in range(_MOST_ITERATIONS):
            information = at.information(z.T) if guide is None else guide
            score, is_exact, guide = z @ at.residuals, guide is None, None
            factor, step, failed = lapack.dposv(information, score)
            if failed:
                break
            change, gain = step @ z, step @ score
            if (
                is_exact
                and gain < 1e5 * self.precision
                and gain * np.abs(change).max() < self.precision
            ):
                return _Iterate(columns, z, coef, at, information, factor, step)
            for _ in range(20):
                trial = self.likelihood.partial(moved := eta + change)
                if trial.loglik >= at.loglik - self.precision:
                    break
                step, change = step / 2, change / 2
            else:
                break
            coef, eta, at = coef + step, moved, trial
        return None

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        if model.state is None:
            return self.careful.price_additions(model, terms)
        batch = (self.geometry.widths[terms].cumsum() - 1) // _BATCH
        with np.errstate(all="ignore"):
            gains = [self._most_gained(model.state, terms[batch == at]) for at in np.unique(batch)]
        bounds = model.misfit - np.concatenate(gains) - _SLACK * self.precision
        return Prices(np.fmax(bounds, 0), model.rank + self.geometry.least_widths(terms))

    def _most_gained(self, state: _Iterate, terms: Ints) -> Floats:
        """By adding each term, from its Newton step. NaN if that goes too far to give a bound."""
        widths, old = self.geometry.widths[terms], len(state.coef)
        fresh = self.z[self.geometry.columns(terms)]
        information = state.at.information(np.vstack([state.z, fresh]).T)
        cross, own = information[:old, old:], information[old:, old:]
        explained = lapack.dpotrs(state.factor, cross)[0] if old else cross
        left, score = own - cross.T @ explained, fresh @ state.at.residuals - state.step @ cross
        owners = np.repeat(np.arange(len(terms)), widths)
        left *= owners == owners[:, None]
        factor, slopes, failed = lapack.dposv(left, score)
        if failed:
            return np.full(len(terms), np.nan)
        slopes[factor.diagonal() ** 2 * TOLERABLE_INFLATION < own.diagonal()] = np.nan
        change = sum_by_term((fresh - explained.T @ state.z) * slopes[:, None], widths)
        change += state.step @ state.z
        gain, fall = sum_by_term(slopes * score, widths), state.at.largest_falls(change)
        remaining = state.step @ state.information @ state.step
        return np.where(fall <= 1, (gain + remaining) * _excess(fall) - remaining, np.nan)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        state, widths = model.state, self.geometry.widths[terms]
        if state is None or not widths.all():
            return self.careful.price_drops(model, terms)
        own = positions(state.columns, self.geometry.columns(terms))
        root, coef = np.triu(lapack.dtrtri(state.factor)[0]), (state.coef + state.step)[own]
        with np.errstate(all="ignore"):
            pull = solve_by_term(root[own], coef, widths)
            wald = sum_by_term(pull * coef, widths)
            change = sum_by_term(root[own] * pull[:, None], widths) @ -root.T @ state.z
            # Any share of the step satisfies the smaller model's equations: take one in range.
            fall = state.at.largest_falls(change)
            share = 0.7 / np.maximum(fall, 0.7)
            excess = _excess(share * fall + np.ptp(state.step @ state.z))
            remaining = state.step @ state.information @ state.step
            blur = 2 * share * np.sqrt(wald * remaining) + remaining
            rise = wald * share * (2 - share * excess) - (excess - 1) * blur
        return Prices(
            model.misfit + np.fmax(rise - _SLACK * self.precision, 0), model.rank - widths
        )


def _excess(fall: Floats) -> Floats:
    """At least 2 ((1 + t) log(1 + t) - t) / t² for every t from -`fall` up."""
    return 1 + fall * (2 * fall + 1) / 3


def _start(near: _Iterate, columns: Ints) -> tuple[Floats, Floats | None]:
    """The coefficients that best reproduce a larger or smaller model's predictor, and a guide."""
    coef = near.coef + near.step
    if (more := len(columns) - len(near.columns)) >= 0 or not len(columns):
        return np.concatenate([coef, np.zeros(max(more, 0))])[: len(columns)], None
    kept = positions(near.columns, columns)
    information = near.information[kept]
    return lapack.dposv(guide := information[:, kept], information @ coef)[1], guide

"""Fits and rigorous prices for Cox's model, and for matched sets.

Each event, or each set's choice of cases, is a multinomial draw, so the dual bound of `convex.py`
holds with those chances as the means. A change d in the linear predictor moves each chance
by the share d less its risk set's mean, and so by no more than the range of d.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.observations import Observations
from modelsel.solvers.search.geometry import (
    TOLERABLE_INFLATION,
    Geometry,
    solve_by_term,
    sum_by_term,
)
from modelsel.solvers.search.iterating import PRECISION, Iterate, Start, converge
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Prices, Submodel, Terms

_MOST_ITERATIONS = 25
_SLACK = 1e3
_BATCH = 64  # columns


class _Moments(NamedTuple):
    deviance: float
    residual: Floats
    precision: float
    whole: Any  # a Partial, or the Conditional of matched sets


class _Loss(NamedTuple):
    """An `iterating.Loss`."""

    likelihood: Any
    precision: float

    def at(self, eta: Floats) -> _Moments:
        whole = self.likelihood.partial(eta)
        deviance = 2 * (self.likelihood.best - whole.loglik)
        return _Moments(deviance, whole.residuals, self.precision, whole)

    def gram(self, at: _Moments, z: Floats) -> Floats:
        return at.whole.information(z.T)

    def reach(self, at: _Moments, change: Floats) -> float:
        return float(np.abs(change).max())


class PartialScorer:
    """`data` is centred. Models that are aliased or hard to fit go to the `careful` scorer."""

    def __init__(self, geometry: Geometry, data: Observations, careful: Refitter) -> None:
        self.geometry, self.careful, self.offset = geometry, careful, data.offset
        self.z = np.ascontiguousarray(data.x.T[geometry.live])
        self.precision = PRECISION * data.weights.mean()
        self.loss = _Loss(likelihood(careful.family, data, self.z.T), self.precision)

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        columns, state = self.geometry.columns(terms), None
        if self.geometry.is_regular_in(terms):
            fit = partial(converge, self.loss, self.z, columns, self.offset, most=_MOST_ITERATIONS)
            with np.errstate(all="ignore"):
                if near is not None and near.state is not None:
                    state = fit(near.state.start_for(columns))
                state = state or fit(Start(np.zeros(len(columns))))
        if state is None:
            return self.careful.fit(terms).bare()
        least = state.deviance
        return Submodel(terms, least, least, len(columns), self.geometry.has_empty(terms), state)

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        if model.state is None:
            return self.careful.price_additions(model, terms)
        batch = (self.geometry.widths[terms].cumsum() - 1) // _BATCH
        with np.errstate(all="ignore"):
            gains = [self._most_gained(model.state, terms[batch == at]) for at in np.unique(batch)]
        bounds = model.misfit - np.concatenate(gains) - _SLACK * self.precision
        return Prices(np.fmax(bounds, 0), model.rank + self.geometry.least_widths(terms))

    def _most_gained(self, state: Iterate, terms: Ints) -> Floats:
        """By adding each term, from its Newton step. NaN if that goes too far to give a bound."""
        widths, old = self.geometry.widths[terms], len(state.coef)
        fresh = self.z[self.geometry.columns(terms)]
        information = self.loss.gram(state.at, np.vstack([state.z, fresh]))
        cross, own = information[:old, old:], information[old:, old:]
        explained = lapack.dpotrs(state.factor, cross)[0] if old else cross
        left, score = own - cross.T @ explained, fresh @ state.at.residual - state.step @ cross
        owners = np.repeat(np.arange(len(terms)), widths)
        left *= owners == owners[:, None]
        factor, slopes, failed = lapack.dposv(left, score)
        if failed:
            return np.full(len(terms), np.nan)
        slopes[factor.diagonal() ** 2 * TOLERABLE_INFLATION < own.diagonal()] = np.nan
        change = sum_by_term((fresh - explained.T @ state.z) * slopes[:, None], widths)
        change += state.change
        gain, fall = sum_by_term(slopes * score, widths), state.at.whole.largest_falls(change)
        remaining = state.step @ state.information @ state.step
        return np.where(fall <= 1, (gain + remaining) * _excess(fall) - remaining, np.nan)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        state, widths = model.state, self.geometry.widths[terms]
        if state is None or not widths.all():
            return self.careful.price_drops(model, terms)
        own = state.places(self.geometry.columns(terms))
        root, coef = lapack.dtrtri(state.factor)[0], (state.coef + state.step)[own]
        with np.errstate(all="ignore"):
            pull = solve_by_term(root[own], coef, widths)
            wald = sum_by_term(pull * coef, widths)
            change = sum_by_term(root[own] * pull[:, None], widths) @ -root.T @ state.z
            # Any share of the step satisfies the smaller model's equations: take one in range.
            fall = state.at.whole.largest_falls(change)
            share = 0.7 / np.maximum(fall, 0.7)
            excess = _excess(share * fall + np.ptp(state.change))
            remaining = state.step @ state.information @ state.step
            blur = 2 * share * np.sqrt(wald * remaining) + remaining
            rise = wald * share * (2 - share * excess) - (excess - 1) * blur
        return Prices(
            model.misfit + np.fmax(rise - _SLACK * self.precision, 0), model.rank - widths
        )


def _excess(fall: Floats) -> Floats:
    """At least 2 ((1 + t) log(1 + t) - t) / t² for every t from -`fall` up."""
    return 1 + fall * (2 * fall + 1) / 3

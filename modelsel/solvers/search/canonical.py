"""Fits and rigorous prices for logistic and Poisson models, from one Newton step.

With a canonical link, any means m that satisfy a model's score equations X'w(y - m) = 0 bound
its deviance. For any means mu with linear predictor eta,

    least deviance >= D(y, mu) - D(m, mu) + 2 (y - m)'w(eta - offset),

and the last part vanishes if mu belongs to the model. A Newton step that changes eta by d gives
such means, m = mu + variance d, provided that they stay in the family's range.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import xlogy

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Observations
from modelsel.solvers.search.design import (
    TOLERABLE_INFLATION,
    Design,
    positions,
    solve_by_term,
    sum_by_term,
)
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Fitted, Prices, Terms

_MOST_ITERATIONS = 60
_PRECISION = 1e-8  # of a deviance, in units of one row's weight
_SLACK = 1e-5  # taken off each bound, for rounding and for the rows that are too light to check
_BATCH_CELLS = 1 << 15
_FEW = 2  # so many candidates are fitted faster than they are priced again


class Moments(NamedTuple):
    """The fit at one linear predictor, or at each row of a matrix of them."""

    deviance: Floats
    mean: Floats
    residual: Floats  # w (y - mean)
    information: Floats  # w variance


class Outcomes:
    """The binomial or Poisson deviance in terms of eta, which costs one exponential per row."""

    def __init__(self, data: Observations, *, binomial: bool) -> None:
        self.y, self.weights, self.binomial = data.y, data.weights, binomial
        self.weighted = data.weights * data.y
        self.precision = _PRECISION * data.weights.mean()
        self.log_y = np.log(np.where(data.y > 0, data.y, 1))
        if binomial:
            self.saturated = self.weighted @ self.log_y + self.weights @ xlogy(
                1 - data.y, 1 - data.y
            )

    def at(self, eta: Floats) -> Moments:
        eta = np.minimum(eta, 300.0)
        mean = np.exp(eta)
        if not self.binomial:
            half = (self.y * (self.log_y - eta - 1) + mean) @ self.weights
            expected = self.weights * mean
            return Moments(2 * half, mean, self.weighted - expected, expected)
        total = mean + 1
        mean /= total
        half = self.saturated + np.log(total) @ self.weights - eta @ self.weighted
        expected = self.weights * mean
        return Moments(2 * half, mean, self.weighted - expected, expected / total)

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        """At least D(m, mu) for each row d of `change`; infinite where m leaves the range.

        It rests on (1 + t) log(1 + t) - t <= t^2/2 - t^3/6 + t^4/3 for t >= -1.
        """
        checked = at.information > self.precision
        skew = kurtosis = at.information
        if self.binomial:
            rest = 1 - at.mean
            skew, kurtosis = skew * (rest - at.mean), kurtosis * (1 - 3 * at.mean * rest)
            inside = (change * (at.mean * checked)).max(axis=-1) <= 1
            inside &= (change * (rest * checked)).min(axis=-1) >= -1
        else:
            inside = (change * checked).min(axis=-1) >= -1
        squares = change * change
        gain = np.vecdot(squares, at.information) - np.vecdot(squares * change, skew) / 3
        gain += np.vecdot(squares * squares, kurtosis) * (2 / 3)
        return np.where(inside, gain + _SLACK * self.precision / _PRECISION, np.inf)


@dataclass(frozen=True, eq=False)
class _Iterate:
    """The last iterate of a fit, and the tiny step that remained. `z` has a row per column."""

    columns: Ints
    z: Floats
    coef: Floats
    moments: Moments
    information: Floats
    factor: Floats
    step: Floats
    change: Floats


class Canonical:
    """Models that are aliased, ill-conditioned or hard to fit go to the `careful` scorer."""

    def __init__(self, design: Design, data: Observations, careful: Refitter) -> None:
        self.design, self.careful, self.offset = design, careful, data.offset
        self.outcomes = Outcomes(data, binomial=careful.family.is_binomial)
        self.first = first = int(data.intercept)
        self.z = np.ones((first + len(design.live), len(data)))
        whole = len(design.live) == data.x.shape[1]
        x = data.x if whole else data.x[:, design.live]
        np.subtract(x.T, design.centre[design.live, None], out=self.z[first:])
        mean = np.average(data.y, weights=data.weights)
        level = np.log(mean / (1 - mean) if self.outcomes.binomial else mean)
        self.level = level - data.offset.mean()

    def fit(self, terms: Terms, near: Fitted | None = None) -> Fitted:
        design, own = self.design, self.design.columns(terms)
        columns = np.concatenate([np.arange(self.first), own + self.first])
        if len(columns) and design.is_regular_in(terms):
            with np.errstate(all="ignore"):
                state = None
                if near is not None and near.state is not None:
                    state = self._newton(columns, _start(near.state, columns))
                if state is None:
                    flat = np.zeros(len(columns))
                    flat[: self.first] = self.level
                    state = self._newton(columns, flat)
            if state is not None:
                deviance = max(
                    float(state.moments.deviance - state.change @ state.moments.residual), 0.0
                )
                aliases = design.has_empty(terms)
                return Fitted(terms, deviance, deviance, len(columns), aliases, state)
        return self.careful.fit(terms).bare()

    def _newton(self, columns: Ints, coef: Floats) -> _Iterate | None:
        """Iterate until the step's own error, its gain times its reach, is negligible."""
        z, outcomes = self.z[columns], self.outcomes
        eta = coef @ z + self.offset
        at = outcomes.at(eta)
        for _ in range(_MOST_ITERATIONS):
            information = (z * at.information) @ z.T
            score = z @ at.residual
            factor, failed = lapack.dpotrf(information)
            if failed:
                break
            step = lapack.dpotrs(factor, score)[0]
            change = step @ z
            gain = step @ score
            if gain < 1e5 * outcomes.precision and gain * np.abs(change).max() < outcomes.precision:
                return _Iterate(columns, z, coef, at, information, factor, step, change)
            for _ in range(20):
                trial = outcomes.at(moved := eta + change)
                if trial.deviance <= at.deviance + outcomes.precision:
                    break
                step, change = step / 2, change / 2
            else:
                break
            coef, eta, at = coef + step, moved, trial
        return None

    def price_additions(self, model: Fitted, terms: Ints) -> Prices:
        if model.state is None:
            return self.careful.price_additions(model, terms)
        state, information = model.state, model.state.moments.information
        with np.errstate(all="ignore"):
            bounds = self._bounds_with(state, terms, 1.0)
            # Steps mostly leave the range at rows whose means are extreme: try sparing those.
            if (unknown := ~np.isfinite(bounds)).sum() > _FEW:
                damping = np.sqrt(information / information.max())
                bounds[unknown] = self._bounds_with(state, terms[unknown], damping)
        return Prices(np.fmax(bounds, 0), model.rank + self.design.least_widths(terms))

    def _bounds_with(self, state: _Iterate, terms: Ints, damping: Floats | float) -> Floats:
        """A step solved with the information times `damping` meets the score equations too."""
        at, z = state.moments, state.z
        weights = at.information * damping
        factor, failed = lapack.dpotrf((z * weights) @ z.T)
        if failed:
            return np.full(len(terms), -np.inf)
        basis = lapack.dtrtri(factor)[0].T @ z
        weighted_basis, roots = basis * weights, np.sqrt(weights)
        leftover = (basis @ at.residual) @ basis
        bounds, size = [], max(_BATCH_CELLS // len(weights), 4)
        for batch in np.split(terms, range(size, len(terms), size)):
            widths = self.design.widths[batch]
            fresh = self.z[self.design.columns(batch) + self.first]
            loadings = fresh @ weighted_basis.T
            fresh -= loadings @ basis
            rooted = fresh * roots
            slopes = solve_by_term(rooted, fresh @ at.residual, widths)
            explained = np.vecdot(loadings, loadings)
            slopes[np.vecdot(rooted, rooted) * TOLERABLE_INFLATION < explained] = np.nan
            fresh *= slopes[:, None]
            change = sum_by_term(fresh, widths)
            change += leftover
            change *= damping
            bounds.append(at.deviance - self.outcomes.most_gained(at, change))
        return np.concatenate(bounds)

    def price_drops(self, model: Fitted, terms: Ints) -> Prices:
        state, widths = model.state, self.design.widths[terms]
        if state is None:
            return self.careful.price_drops(model, terms)
        at, own = state.moments, positions(state.columns, self.design.columns(terms) + self.first)
        root = lapack.dtrtri(state.factor)[0]
        with np.errstate(all="ignore"):
            pull = solve_by_term(root[own], (state.coef + state.step)[own], widths)
            change = (sum_by_term(root[own] * pull[:, None], widths) @ root.T) @ state.z
            # Any share of the step satisfies the smaller model's equations: take one in range.
            reach = np.abs(change * (at.information > self.outcomes.precision)).max(axis=1)
            share = np.minimum(0.9 / reach, 1)
            change *= -share[:, None]
            change += state.change
            bounds = at.deviance + 2 * share * sum_by_term(pull * state.coef[own], widths)
            bounds -= self.outcomes.most_gained(at, change)
        return Prices(np.fmax(bounds, model.misfit), model.rank - widths)


def _start(near: _Iterate, columns: Ints) -> Floats:
    """The coefficients on `columns` that best reproduce a larger or smaller model's predictor."""
    coef = near.coef + near.step
    if len(columns) >= len(coef):
        return np.concatenate([coef, np.zeros(len(columns) - len(coef))])
    kept = positions(near.columns, columns)
    information = near.information[kept]
    return lapack.dposv(information[:, kept], information @ coef)[1]

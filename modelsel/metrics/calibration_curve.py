"""What happened against a restricted cubic spline of what was predicted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.errors import ModelselError
from modelsel.metrics.intervals import CORRECTION_ERROR, Z
from modelsel.metrics.recalibration import (
    LEAST_SPREAD,
    Regression,
    least_squares,
    log_odds,
    maximise,
)
from modelsel.metrics.scorecard import Scorecard
from modelsel.metrics.within_centres import baselines

_KNOTS = ((0.05, 0.35, 0.65, 0.95), (0.1, 0.5, 0.9), ())
_POINTS = 100
# A normal prior with a standard deviation of 10 log odds on each standardised term. It keeps the
# curve finite where every row at one end has the event, and is too weak to matter elsewhere.
_PENALTY = 0.01
_MOST_STEPS = 500


class SmoothCurve(NamedTuple):
    predicted: Floats
    observed: Floats
    conf_low: Floats
    conf_high: Floats


def smooth_curve(card: Scorecard) -> SmoothCurve:
    """The curve with a pointwise band; of several centres, that of the average one.

    It spans the middle 98% of predictions, and is empty where they do not vary.
    """
    low, high = _quantiles(card, _predicted(card), (0.01, 0.99))
    grid = np.linspace(low, high, _POINTS)
    ends = _scaled(card, grid[[0, -1]], grid)
    if not np.ptp(ends) > LEAST_SPREAD * np.abs(ends).max():
        return SmoothCurve(*np.empty((4, 0)))
    return _along(card, grid, _knot_shares(card))


def corrected_curve(
    apparent: Scorecard, samples: Iterable[tuple[Scorecard, Scorecard]]
) -> SmoothCurve:
    """The apparent curve less its optimism, as in ``rms::calibrate``.

    Each of `samples` is one model's scorecard on its own bootstrap sample, and on all rows.
    """
    grid, observed, low, high = curve = smooth_curve(apparent)
    if not len(grid):
        return curve
    shares = _knot_shares(apparent)
    gaps = [np.subtract(*(_along(each, grid, shares).observed for each in two)) for two in samples]
    optimism = np.mean(gaps, axis=0)
    below, above = np.hypot([observed - low, high - observed], CORRECTION_ERROR * optimism)
    lines = observed - optimism + np.array([np.zeros(len(grid)), -below, above])
    return SmoothCurve(grid, *(lines if apparent.probability is None else lines.clip(0, 1)))


def _predicted(card: Scorecard) -> Floats:
    predicted = card.value if card.probability is None else card.probability
    assert predicted is not None
    return predicted


def _quantiles(card: Scorecard, values: Floats, shares: tuple[float, ...]) -> Floats:
    # The nudge keeps rounding in the weights from choosing between two neighbours.
    nudged = np.array(shares) - 1e-10
    return np.quantile(values, nudged, weights=card.weights, method="inverted_cdf")


def _knot_shares(card: Scorecard) -> tuple[float, ...]:
    is_risk = card.probability is not None
    scarce = min(card.size(card.y == 0), card.size(card.y == 1)) if is_risk else card.size()
    return _KNOTS[int(round(scarce) < 50) + int(round(scarce) < 15)]


def _scaled(card: Scorecard, values: Floats, grid: Floats) -> Floats:
    if card.probability is None:
        return values
    # Beyond one in a thousand, log odds would let a few certain rows steer the whole curve.
    return log_odds(np.clip(values, 1e-3 * min(grid[-1], 1), 1 - 1e-3))


def _along(card: Scorecard, grid: Floats, shares: tuple[float, ...]) -> SmoothCurve:
    x, at = _scaled(card, _predicted(card), grid), _scaled(card, grid, grid)
    x, at = ((each - at.mean()) / np.ptp(at) for each in (x, at))
    knots = np.unique(_quantiles(card, x, shares)) if shares else np.empty(0)
    basis, drawn = _standardised(_spline(x, knots), _spline(at, knots), card.weights)
    if card.probability is None:
        found = least_squares(basis, card.y - baselines(card), card.weights)
    else:
        found = _logistic(basis, card)
    covariance = (found.influence * (card.weights * card.grain)) @ found.influence.T
    reach = Z * np.sqrt(np.maximum((covariance @ drawn * drawn).sum(axis=0), 0))
    lines = found.coef @ drawn + np.outer([0, -1, 1], reach)
    return SmoothCurve(grid, *(lines if card.probability is None else special.expit(lines)))


def _spline(x: Floats, knots: Floats) -> Floats:
    """Rows for x, and the cubics that are linear beyond the outer knots."""
    if len(knots) < 3:
        return x[None]
    cubes = np.maximum(x - knots[:, None], 0) ** 3
    ramps = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.vstack([x, (ramps[:-1] - ramps[-1]) / np.ptp(knots)])


def _standardised(terms: Floats, drawn: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Both with a constant, and mixed so that `terms` are uncorrelated, with variances of 1."""
    shares = weights / weights.sum()
    mean = (terms @ shares)[:, None]
    variances, axes = np.linalg.eigh((terms - mean) * shares @ (terms - mean).T)
    varies = variances > max(1e-12 * variances[-1], LEAST_SPREAD**2)
    mixing = (axes[:, varies] / np.sqrt(variances[varies])).T
    one, two = (np.vstack([np.ones(t.shape[1]), mixing @ (t - mean)]) for t in (terms, drawn))
    return one, two


def _logistic(basis: Floats, card: Scorecard) -> Regression:
    y, weights, offset = card.y, card.weights, baselines(card)
    penalty = np.full(len(basis), _PENALTY / card.size())
    ridge = np.diag(penalty * weights.sum())

    def derivatives(coef: Floats) -> tuple[Floats, Floats]:
        fitted = special.expit(coef @ basis + offset)
        information = (basis * (weights * fitted * (1 - fitted))) @ basis.T
        return basis * (y - fitted) - (penalty * coef)[:, None], information + ridge

    found = maximise(derivatives, weights, np.zeros(len(basis)), _MOST_STEPS)
    if found is None:
        raise ModelselError("The calibration curve did not converge: read the slope instead.")
    return found

"""Poisson and negative binomial formulas, arranged so that huge counts and thetas cancel nothing.

Each log-likelihood is its saturated value less half the deviance.
"""

from functools import cache

import numpy as np
from scipy import special

from modelsel.arrays import Floats

_SERIES_FROM = 200.0


def _log1p(share: Floats) -> Floats:
    """Finite at -1, where a count of 0 puts it."""
    return np.log1p(np.maximum(share, 1e-16 - 1))


def half_deviances(y: Floats, mu: Floats, theta: float | None) -> Floats:
    """Each row's, for a weight of 1. Without a theta, the Poisson's."""
    excess = y - mu
    if theta is None:
        return y * _log1p(excess / mu) - excess
    return y * _log1p(excess / mu * (theta / (y + theta))) - theta * _log1p(excess / (mu + theta))


def saturated(y: Floats, theta: float | None) -> Floats:
    """Each count's log-likelihood when it is its own mean."""
    if theta is None:
        return -stirling(y)
    return stirling(y + theta) - stirling(np.array(theta)) - stirling(y) - np.log1p(y / theta)


class Counts:
    """The negative binomial log-likelihood as a function of theta, for any means."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        self.y, self.weights = y, weights
        self.distinct, position = np.unique(y, return_inverse=True)
        self.totals = np.bincount(position, weights)
        # Beyond this the variance, mu + mu^2 / theta, is the Poisson's to six digits.
        self.largest_theta = 1e6 * max(float(y.max()), 1)

    def saturated(self, theta: float | None) -> float:
        return float(self.totals @ saturated(self.distinct, theta))

    def score(self, theta: float, mu: Floats) -> float:
        x, share = np.append(self.distinct + theta, theta), (self.y - mu) / (mu + theta)
        series = -(1 + (1 - 0.1 / x**2) / (6 * x)) / (2 * x)
        gap = np.where(x < _SERIES_FROM, special.digamma(x) - np.log(x), series)
        return float(self.totals @ (gap[:-1] - gap[-1]) + self.weights @ (_log1p(share) - share))

    def information(self, theta: float, mu: Floats) -> float:
        x, share = np.append(self.distinct + theta, theta), (self.y - mu) / (mu + theta)
        gap, small = (1 + (1 - 0.2 / x**2) / (3 * x)) / (2 * x**2), x < _SERIES_FROM
        gap[small] = special.zeta(2, x[small]) - 1 / x[small]
        fitted = self.weights @ (share**2 / (self.y + theta))
        return float(self.totals @ (gap[-1] - gap[:-1]) - fitted)

    def best_theta(self, mu: Floats) -> float:
        from scipy.optimize import brentq

        @cache
        def score(log_theta: float) -> float:
            return self.score(np.exp(log_theta), mu) * np.exp(log_theta)

        # Twice theta squared times the score tends to minus this, the excess over Poisson variance.
        excess = self.weights @ ((self.y - mu) ** 2 - self.y)
        low, high = np.log(1e-8), np.log(self.largest_theta)
        if excess <= 0 or score(high) >= 0 or score(low) <= 0:
            return self.largest_theta
        return float(np.exp(brentq(score, low, high, xtol=1e-12)))


def stirling(x: Floats) -> Floats:
    """log(x!) - x log(x) + x."""
    large = np.maximum(x, _SERIES_FROM)
    series = np.log(2 * np.pi * large) / 2 + (1 - 1 / (30 * large**2)) / (12 * large)
    return np.where(x < large, special.gammaln(x + 1) - special.xlogy(x, x) + x, series)

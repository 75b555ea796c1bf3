"""Deviances that are convex in the linear predictor, with the terms of their dual bounds.

A predictor, a residual or a change holds a value for each row, equation after equation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri, xlogy

from modelsel.arrays import Floats
from modelsel.solvers.counts import half_deviances
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.solvers.search.iterating import PRECISION


class Moments(NamedTuple):
    """The fit at one linear predictor."""

    deviance: float
    residual: Floats  # minus half the deviance's slope
    information: Floats  # half its curvature; for several equations, a matrix for each row
    rate: Floats  # a change d moves a mean by the share rate * d; under a logit, the means
    precision: float  # a deviance that does not matter


class Deviance:
    """An `iterating.Loss`, here of a family in which a change d moves one positive mean a row."""

    def __init__(self, data: Observations) -> None:
        self.y, self.weights, self.weighted = data.y, data.weights, data.weights * data.y
        self.precision = PRECISION * data.weights.mean()
        self.mean = self.weighted.sum() / data.weights.sum()

    @cached_property
    def saturated(self) -> float:
        """The part of half the deviance that no model changes."""
        return float(self.weights @ (xlogy(self.y, self.y) - self.y))

    def level(self) -> Floats:
        """The intercepts of the model with no slopes."""
        return np.log(self.mean)

    def at(self, eta: Floats) -> Moments:
        mean = np.exp(np.minimum(eta, 300.0))
        deviance = 2 * float(half_deviances(self.y, mean, None) @ self.weights)
        expected = self.weights * mean
        return Moments(deviance, self.weighted - expected, expected, np.ones(1), self.precision)

    def gram(self, at: Moments, z: Floats) -> Floats:
        return cross_information(z, at.information, z)

    def reach(self, at: Moments, change: Floats) -> float:
        return float(np.abs(change).max())

    def falls(self, at: Moments, change: Floats) -> Floats:
        """The largest share that each change takes from a mean of each row. 1 is the limit."""
        return change * (-at.rate * (at.information > at.precision))

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        """At least D(m, mu) for each row of `change` that leaves the means in range."""
        return (change**2 * _excess(np.minimum(change * at.rate, 0.25))) @ at.information


def cross_information(left: Floats, information: Floats, right: Floats) -> Floats:
    """The information between two sets of columns, or between stacks of such sets."""
    if information.ndim == 1:
        return (left * information) @ right.mT
    count = len(information)
    gram = np.empty((*left.shape[:-2], left.shape[-2] * count, right.shape[-2] * count))
    for j in range(count):
        for k in range(j + 1):
            block = cross_information(left, information[j, k], right)
            gram[..., j::count, k::count] = gram[..., k::count, j::count] = block
    return gram


def _excess(t: Floats) -> Floats:
    """At least 2 ((1 + t) log(1 + t) - t) / t^2 for t >= -1. It falls, so t may be capped."""
    return 1 + t * (2 * t - 1) / 3


class _Logistic(Deviance):
    @cached_property
    def saturated(self) -> float:
        return float(self.weights @ (xlogy(self.y, self.y) + xlogy(1 - self.y, 1 - self.y)))

    def level(self) -> Floats:
        return np.log(self.mean / (1 - self.mean))

    def at(self, eta: Floats) -> Moments:
        eta = np.minimum(eta, 300.0)
        mean = np.exp(eta)
        total = mean + 1
        mean /= total
        half = self.saturated + np.log(total) @ self.weights - eta @ self.weighted
        expected = self.weights * mean
        return Moments(2 * half, self.weighted - expected, expected / total, mean, self.precision)

    def falls(self, at: Moments, change: Floats) -> Floats:
        checked = at.information > at.precision
        return np.maximum(change * ((at.rate - 1) * checked), change * (at.rate * checked))

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        mean, rest = at.rate, 1 - at.rate
        squares = change * change  # `_excess` for events and for the others, added up
        skew = (squares * change) @ (at.information * (rest - mean))
        kurtosis = (squares * squares) @ (at.information * (1 - 3 * mean * rest))
        return squares @ at.information + (2 * kurtosis - skew) / 3


class _Probit(Deviance):
    """For single trials. The positive quantity is the residual's size, the normal hazard."""

    def level(self) -> Floats:
        return ndtri(self.mean)

    def at(self, eta: Floats) -> Moments:
        sign = 2 * self.y - 1
        log_chance = log_ndtr(sign * eta)
        slope = sign * np.exp(-eta * eta / 2 - log_chance) / np.sqrt(2 * np.pi)
        residual, rate = self.weights * slope, -slope - eta
        deviance = -2 * log_chance @ self.weights
        return Moments(deviance, residual, -residual * rate, rate, self.precision)

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        """Being convex and log-concave, it rises faster than a line and falls faster than exp."""
        return (change**2 * _excess(np.minimum(change * at.rate, 0))) @ at.information


class _LogGamma(Deviance):
    """The Poisson deviance of a count of 1 with mean y / mu."""

    def at(self, eta: Floats) -> Moments:
        ratio = self.y * np.exp(-eta)
        deviance = 2 * float((ratio - 1 - np.log(ratio)) @ self.weights)
        residual, precision = self.weights * (ratio - 1), PRECISION * deviance / len(eta)
        return Moments(deviance, residual, self.weights * ratio, -np.ones(1), precision)


class _InverseGamma(Deviance):
    def level(self) -> Floats:
        return 1 / self.mean

    def at(self, eta: Floats) -> Moments:
        ratio, mean = self.y * eta, 1 / eta
        deviance = 2 * float((ratio - 1 - np.log(ratio)) @ self.weights)
        residual, precision = self.weights * mean - self.weighted, PRECISION * deviance / len(eta)
        return Moments(deviance, residual, self.weights * mean**2, -mean, precision)

    def reach(self, at: Moments, change: Floats) -> float:
        return super().reach(at, change * at.rate)

    def falls(self, at: Moments, change: Floats) -> Floats:
        return change * -at.rate

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        share = change * at.rate
        return 2 * (share - np.log1p(share)) @ self.weights


class _Multinomial(Deviance):
    def __init__(self, data: Observations, n_classes: int) -> None:
        super().__init__(data)
        self.weighted = data.weights * (data.y == np.arange(n_classes)[:, None])

    def level(self) -> Floats:
        totals = self.weighted.sum(axis=1)
        return np.log(totals[1:] / totals[0])

    def at(self, eta: Floats) -> Moments:
        mean = np.ones(self.weighted.shape)
        np.exp(eta.reshape(len(mean) - 1, -1), out=mean[1:])
        total = mean.sum(axis=0)
        mean /= total
        half = np.log(total) @ self.weights - eta @ self.weighted[1:].ravel()
        weighted, own = self.weights * mean[1:], np.arange(len(mean) - 1)
        information = weighted[:, None] * -mean[1:]
        information[own, own] = weighted * ((1 - np.eye(len(mean))[1:]) @ mean)
        residual = (self.weighted[1:] - weighted).ravel()
        return Moments(2 * half, residual, information, mean, self.precision)

    def _shares(self, mean: Floats, change: Floats) -> Floats:
        """The share by which each class's mean moves: its change, less the row's average."""
        change = change.reshape(len(change), len(mean) - 1, -1)
        first = np.einsum("tki,ki->ti", change, -mean[1:])[:, None]
        return np.concatenate([first, change + first], axis=1)

    def falls(self, at: Moments, change: Floats) -> Floats:
        checked = self.weights * at.rate > at.precision
        return -(self._shares(at.rate, change) * checked).min(axis=1)

    def most_gained(self, at: Moments, change: Floats) -> Floats:
        shares = self._shares(at.rate, change).reshape(len(change), -1)
        return (shares**2 * _excess(np.minimum(shares, 0.25))) @ (self.weights * at.rate).ravel()


def convex_deviance(family: Family, data: Observations) -> Deviance | None:
    """None for a family and link with no dual bound here."""
    if family.random:
        return None
    if family.is_multinomial:
        return _Multinomial(data, family.n_classes)
    if family.name == "gamma" and family.link != "identity":
        return _LogGamma(data) if family.link == "log" else _InverseGamma(data)
    if family.link == "probit" and not (data.y * (1 - data.y)).any():
        return _Probit(data)
    if family.is_canonical and (family.is_binomial or family.is_count):
        return _Logistic(data) if family.is_binomial else Deviance(data)
    return None

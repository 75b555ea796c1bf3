"""The calibration slope when each centre has a baseline risk of its own.

Across centres, a slope would mostly say how their baselines happen to fall. Leaving out the
riskiest centre lowers its predictions, so that slope is also biased towards zero.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.metrics.recalibration import (
    LEAST_SPREAD,
    SUREST,
    Regression,
    centred_within,
    linear_slope,
)
from modelsel.metrics.scorecard import Scorecard

_RIDGE = 1e-9  # keeps finite the intercept of a class that a centre lacks
_LONGEST_STEP = 5.0


class _Problem(NamedTuple):
    """`x` and `happened` have a row for each class. The weights add up to 1."""

    x: Floats
    happened: Floats
    weights: Floats
    centres: Ints

    def summed(self, values: Floats) -> Floats:
        """Weighted totals with the centre first, from values with the entry last."""
        flat = values.reshape(-1, len(self.weights))
        totals = np.array([np.bincount(self.centres, self.weights * each) for each in flat], float)
        return totals.T.reshape(-1, *values.shape[:-1])

    def log_risks(self, slope: float, intercepts: Floats) -> Floats:
        return special.log_softmax(slope * self.x + intercepts[self.centres].T, axis=0)

    def loglik(self, slope: float, intercepts: Floats) -> float:
        own = (self.log_risks(slope, intercepts) * self.happened).sum(axis=0)
        return float(own @ self.weights - _RIDGE * (intercepts**2).sum() / 2)

    def newton(self, slope: float, intercepts: Floats) -> tuple[float, Floats, Floats]:
        """Steps for the slope and the intercepts, and each entry's influence on the slope."""
        fitted, identity = np.exp(self.log_risks(slope, intercepts)), np.eye(len(self.x))
        errors, x = self.happened - fitted, self.x - (fitted * self.x).sum(axis=0)
        blocks = np.stack(
            [self.summed(fitted * (identity[:, [at]] - own)) for at, own in enumerate(fitted)], 1
        )
        cross, gradient = self.summed(fitted * x), self.summed(errors) - _RIDGE * intercepts
        solved = np.linalg.solve(blocks + _RIDGE * identity, np.stack([cross, gradient], axis=2))
        means, alone = solved[..., 0], solved[..., 1]
        information = (fitted * x**2).sum(axis=0) @ self.weights - (means * cross).sum()
        if not information > _RIDGE:
            return np.nan, gradient, np.empty(0)
        step = ((errors * x).sum(axis=0) @ self.weights - (cross * alone).sum()) / information
        influence = (errors * (x - means[self.centres].T)).sum(axis=0) / information
        return step, alone - step * means, influence


def _fitted(card: Scorecard, probability: Floats) -> tuple[Regression, Floats] | None:
    """The slope, and each centre's intercepts on the log probabilities as they were given."""
    assert card.centres is not None
    risks = np.array([1 - probability, probability]) if probability.ndim == 1 else probability.T
    logs, total = np.log(np.maximum(risks, SUREST)), card.weights.sum()
    logs -= logs.mean(axis=0)
    x = np.array([centred_within(card, each) for each in logs])
    spread = np.sqrt((x**2).mean(axis=0) @ card.weights / total)
    if spread < LEAST_SPREAD:
        return None
    happened = (card.y == np.arange(len(x))[:, None]).astype(float)
    problem = _Problem(x / spread, happened, card.weights / total, card.centres)
    slope, intercepts = 0.0, np.zeros((card.centres.max() + 1, len(x)))
    reached = problem.loglik(slope, intercepts)
    for _ in range(100):
        step, steps, influence = problem.newton(slope, intercepts)
        if np.isnan(step):
            return None
        if abs(step) < 1e-7 and np.abs(steps).max() < 1e-3:
            slope = (slope + step) / spread
            found = Regression(np.array([slope]), influence[None] / (spread * total))
            return found, intercepts[card.centres].T - slope * (logs - x)
        share = min(1.0, _LONGEST_STEP / max(abs(step), np.abs(steps).max()))
        while (tried := problem.loglik(slope + share * step, intercepts + share * steps)) < (
            reached - 1e-12
        ):
            share /= 2
        slope, intercepts, reached = slope + share * step, intercepts + share * steps, tried
    return None


def common_slope(card: Scorecard, probability: Floats) -> Regression | None:
    """One slope on the log probabilities, with a free intercept for each class in each centre."""
    found = _fitted(card, probability)
    return found[0] if found else None


def baselines(card: Scorecard) -> Floats:
    """How far each entry's centre lies from the average one: in log odds, or the outcome's unit."""
    if card.centres is None:
        return np.zeros(len(card.y))
    if card.probability is None:
        assert card.value is not None
        slope = linear_slope(card, card.value)
        errors = card.y - (slope.coef[0] if slope else 0.0) * card.value
        shifts = errors - centred_within(card, errors)
    elif found := _fitted(card, card.probability):
        shifts = found[1][1] - found[1][0]
    else:
        return np.zeros(len(card.y))
    return shifts - np.average(shifts, weights=card.weights)

"""Regressions of what happened on what was predicted: the calibration slope and intercept."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.metrics.scorecard import Scorecard

SUREST = 1e-15  # probabilities are held this far from 0 and 1, to have a logarithm
LEAST_SPREAD = 1e-7
_RIDGE = 1e-9  # keeps the intercept of a class that is never mistaken from drifting


class Regression(NamedTuple):
    """Coefficients, and a row for each with every entry's influence per unit of weight."""

    coef: Floats
    influence: Floats


def log_odds(probability: Floats) -> Floats:
    held = np.minimum(np.maximum(probability, SUREST), 1 - SUREST)
    return np.log(held / (1 - held))


def maximise(
    derivatives: Callable[[Floats], tuple[Floats, Floats]],
    weights: Floats,
    start: Floats,
    most_steps: int = 60,
) -> Regression | None:
    """The top of a concave likelihood, given its entries' scores and its information, or None.

    Validation runs several of these in every resample, so it is bare Newton with step halving.
    """
    coef, step, length = start, np.zeros(len(start)), 0.0
    for _ in range(most_steps):
        scores, information = derivatives(coef)
        gradient = scores @ weights
        # A steep slope back along the step means that it overshot.
        if length and gradient @ step < -0.5 * length:
            step, length = step / 2, length / 2
            coef = coef - step
            continue
        try:
            inverse = np.linalg.inv(information)
        except np.linalg.LinAlgError:
            return None
        step = inverse @ gradient
        largest = np.abs(step).max()
        if largest < 1e-6:
            return Regression(coef + step, inverse @ scores)
        step *= min(1.0, 5 / largest)
        coef, length = coef + step, float(gradient @ step)
    return None


def logistic(
    x: Floats, y: Floats, weights: Floats, start: Floats, offset: Floats | float = 0.0
) -> Regression | None:
    """Logistic regression on the few rows of `x`, or None if it has no finite answer."""

    def derivatives(coef: Floats) -> tuple[Floats, Floats]:
        fitted = special.expit(coef @ x + offset)
        return x * (y - fitted), (x * (weights * fitted * (1 - fitted))) @ x.T

    return maximise(derivatives, weights, start)


def least_squares(x: Floats, y: Floats, weights: Floats) -> Regression:
    leverage = np.linalg.pinv((x * weights) @ x.T, hermitian=True) @ x
    coef = leverage @ (weights * y)
    return Regression(coef, leverage * (y - coef @ x))


def logistic_slope(card: Scorecard, odds: Floats) -> Regression | None:
    """The slope of the outcome on the predicted log odds, with a free intercept."""
    y, weights = card.y, card.weights
    centred = centred_within(card, odds)
    spread = np.sqrt(weights @ centred**2 / weights.sum())
    counted = weights > 0
    events, others = odds[counted & (y == 1)], odds[counted & (y == 0)]
    if spread < LEAST_SPREAD or not (len(events) and len(others)):
        return None
    if events.min() >= others.max() or events.max() <= others.min():
        return None
    centre = weights @ odds / weights.sum()
    x = np.ones((2, len(y)))
    x[1] = (odds - centre) / spread
    # Start from a slope of 1, unless predictions are so extreme that they leave no curvature.
    found = logistic(x, y, weights, np.array([centre, spread])) if spread < 5 else None
    found = found or logistic(x, y, weights, np.zeros(2))
    return found and Regression(found.coef[1:] / spread, found.influence[1:] / spread)


def multinomial_slope(card: Scorecard, probability: Floats) -> Regression | None:
    """One slope on the log probabilities, with a free intercept for each class that occurs.

    Of two classes this is the logistic slope.
    """
    weights, counted = card.weights, card.weights > 0
    present = np.unique(card.y[counted]).astype(int)
    happened = card.y == present[:, None]
    logs = np.log(np.maximum(probability.T[present], SUREST))
    logs -= logs.mean(axis=0)
    squares = [weights @ centred_within(card, each) ** 2 for each in logs]
    spread = np.sqrt(np.mean(squares) / weights.sum())
    if spread < LEAST_SPREAD:
        return None
    centres = logs @ weights / weights.sum()
    x = (logs - centres[:, None]) / spread
    ridge = np.append(0, np.full(len(present) - 1, _RIDGE))

    def risks(coef: Floats) -> Floats:
        return special.softmax(coef[0] * x + np.append(0, coef[1:])[:, None], axis=0)

    def derivatives(coef: Floats) -> tuple[Floats, Floats]:
        fitted = risks(coef)
        centred, weighted = x - (fitted * x).sum(axis=0), fitted * weights
        information = np.diag(weighted.sum(axis=1)) - weighted @ fitted.T
        # The slope takes the place of the first class, which needs no intercept.
        information[0] = information[:, 0] = (weighted * centred).sum(axis=1)
        information[0, 0] = (weighted * centred**2).sum()
        scores = happened - fitted
        scores[0] = (happened * centred).sum(axis=0)
        return scores - (ridge * coef)[:, None], information + np.diag(ridge * weights.sum())

    as_given = np.append(spread, centres[1:] - centres[0])
    found = maximise(derivatives, weights, as_given) if spread < 5 else None
    found = found or maximise(derivatives, weights, np.zeros(len(present)))
    if not found or ((risks(found.coef) * happened).sum(axis=0)[counted] > 0.5).all():
        return None  # Every row is classed correctly, so a steeper slope always fits better.
    return Regression(found.coef[:1] / spread, found.influence[:1] / spread)


def logistic_intercept(card: Scorecard, odds: Floats) -> Regression | None:
    """Calibration in the large: the intercept when the slope is held at 1."""
    return logistic(np.ones((1, len(odds))), card.y, card.weights, np.zeros(1), odds)


def linear_slope(card: Scorecard, value: Floats) -> Regression | None:
    """The slope within folds. Between them, a training mean falls as the held-out mean rises."""
    x, weights = centred_within(card, value), card.weights
    y = centred_within(card, card.y)
    squares = weights @ x**2
    if not squares > LEAST_SPREAD**2 * (weights @ y**2):
        return None
    slope = weights @ (x * y) / squares
    return Regression(np.array([slope]), (x * (y - slope * x) / squares)[None])


def centred_within(card: Scorecard, values: Floats) -> Floats:
    """The values less the mean of their centre, or else of their fold."""
    folds, weights = card.folds if card.centres is None else card.centres, card.weights
    if folds is None:
        return values - weights @ values / weights.sum()
    totals, sizes = np.bincount(folds, weights * values), np.bincount(folds, weights)
    return values - (totals / np.where(sizes > 0, sizes, 1))[folds]

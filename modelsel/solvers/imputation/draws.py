"""Regressions whose coefficients are drawn from their posterior, and the values that they give.

Columns are standardised, so a slight ridge keeps collinear or sparse ones from breaking a fit.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints

_LOGIT_PRIOR = 2.5**-2  # the precision of a slope; that of the intercept is a hundredth of it
_MOST_ITERATIONS = 25
_SETTLED = 0.05  # of the deviance. The step that gains no more is taken, so what is left is tiny.
_REACH, _LATTICE_POINTS = 4.0, 20  # standard deviations each way, and the points across them
_NORMAL_SHARE = 0.3
_GRID = np.linspace(-8, 8, 241)

Random = np.random.Generator


def ridge_rows(rows: int, columns: int, least: float) -> float:
    """How many rows a prior is worth: next to none, until the columns approach the rows."""
    return least + columns**3 / rows**2


class LinearDraw(NamedTuple):
    """Estimated and drawn coefficients, and the drawn residual SD as a multiple of its estimate."""

    estimate: Floats
    drawn: Floats
    stretch: Floats


def draw_linear(
    gram: Floats, target: int, predictors: Ints, rows: int, random: Random
) -> LinearDraw:
    """From the cross-products of `rows` rows. Other columns get coefficients of 0."""
    chains, size = len(gram), len(predictors)
    inner, right = gram[:, predictors[:, None], predictors], gram[:, predictors, target]
    inner[:, np.arange(size), np.arange(size)] += ridge_rows(rows, size, 0.1)
    noise = np.linalg.cholesky(inner) @ random.standard_normal((chains, size, 1))
    solved = np.linalg.solve(inner, np.concatenate([right[..., None], noise], axis=2))
    spare = max(rows - size, 1)
    squares = np.maximum(gram[:, target, target] - np.vecdot(solved[..., 0], right), 0)
    stretch = np.sqrt(spare / random.chisquare(spare, chains))[:, None]
    estimate, drawn = np.zeros((2, *gram.shape[:2]))
    estimate[:, predictors] = solved[..., 0]
    drawn[:, predictors] = (
        solved[..., 0] + stretch * np.sqrt(squares / spare)[:, None] * solved[..., 1]
    )
    return LinearDraw(estimate, drawn, stretch)


def matched(donors: Floats, wanted: Floats, pool: int, random: Random) -> Ints:
    """For each of `wanted`, one of the `pool` of `donors` that predict most alike.

    Each chain weights the donors afresh, by Rubin's Bayesian bootstrap. Otherwise the few in a tail
    would lend the same luck to every imputation, and no variance between those would show it.
    """
    order, size = donors.argsort(axis=1), min(pool, donors.shape[1])
    ranked = np.take_along_axis(donors, order, axis=1)
    # The nearest are neighbours, and the run moves on where its ends are equally far.
    turns = (ranked[:, size:] + ranked[:, :-size]) / 2
    has_ties = (ranked[:, size:] == ranked[:, :-size]).any(axis=1)
    picks = np.empty(wanted.shape, dtype=np.intp)
    for chain, own in enumerate(ranked):
        first = turns[chain].searchsorted(wanted[chain])
        last = first + size
        if has_ties[chain]:  # Then any donor with the same prediction will do.
            order[chain] = donors[chain].argsort(kind="stable")  # the same on every processor
            value = own[first + random.integers(size, size=len(first))]
            first, last = own.searchsorted(value), own.searchsorted(value, "right")
        edges = np.append(0, random.standard_exponential(len(own)).cumsum())
        found = edges.searchsorted(random.uniform(edges[first], edges[last]), "right") - 1
        picks[chain] = np.clip(found, first, last - 1)
    return np.take_along_axis(order, picks, axis=1)


def draw_logit(
    z: Floats, y: Floats, weights: Floats | float, start: Floats, random: Random
) -> tuple[Floats, Floats]:
    """The mode and a draw, for `z` whose first column is the intercept."""
    prior = np.full(z.shape[2], _LOGIT_PRIOR)
    prior[0] /= 100
    coef = start
    for _ in range(_MOST_ITERATIONS):
        risk = special.expit((z @ coef[..., None])[..., 0])
        score = ((weights * (y - risk))[:, None] @ z)[:, 0] - prior * coef
        information = z.mT @ (z * (weights * risk * (1 - risk))[..., None]) + np.diag(prior)
        step = np.linalg.solve(information, score[..., None])[..., 0]
        # A whole step from far away can overshoot to where the likelihood is flat.
        coef = coef + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 2, 1)
        if np.vecdot(step, score).max() < _SETTLED:
            break
    noise = np.linalg.cholesky(information) @ random.standard_normal((*coef.shape, 1))
    return coef, coef + np.linalg.solve(information, noise)[..., 0]


def picked(log_weights: Floats, random: Random) -> Ints:
    """A position along the last axis, with chances in proportion to the weights."""
    # Gumbel's noise, in a third of the time that `random.gumbel` takes.
    return (log_weights - np.log(-np.log(1 - random.random(log_weights.shape)))).argmax(axis=-1)


def lattice(
    residuals: Floats, stretch: Floats, means: Floats, now: Floats, random: Random
) -> tuple[Floats, Floats]:
    """For each row, evenly spaced numbers around its mean, one of which it has `now`.

    With them come their log densities, in the shape of the `residuals`. The spacing is random, so
    repeated choices among such numbers can reach any.
    """
    spread = np.maximum(residuals.std(axis=1, keepdims=True), 1e-8)
    unit = spread * stretch
    spacing = random.uniform(0.75, 1.25, now.shape) * 2 * _REACH / _LATTICE_POINTS
    own, half = (now - means) / unit, _LATTICE_POINTS // 2
    middle = own - np.clip((own / spacing).round(), 1 - half, half - 1) * spacing
    deviates = middle[..., None] + spacing[..., None] * np.arange(-half, half + 1)
    densities = _log_densities(residuals / spread)
    at = np.take_along_axis(densities, _cells(deviates).reshape(len(now), -1), axis=1)
    return means[..., None] + unit[..., None] * deviates, at.reshape(deviates.shape)


def _cells(deviates: Floats) -> Ints:
    """The nearest places on `_GRID`."""
    places = (deviates - _GRID[0]) / (_GRID[1] - _GRID[0]) + 0.5
    return np.clip(places, 0, len(_GRID) - 1).astype(np.intp)


def _log_densities(samples: Floats) -> Floats:
    """On `_GRID`, kernel estimates that keep the variance of 1, mixed with normal tails."""
    chains, size = samples.shape
    bandwidth = round(size**-0.2, 2)
    cells = _cells(samples * np.sqrt(1 - bandwidth**2)) + len(_GRID) * np.arange(chains)[:, None]
    shares = np.bincount(cells.ravel(), minlength=chains * len(_GRID)).reshape(chains, -1) / size
    smooth = shares @ _kernel(bandwidth)
    return np.log((1 - _NORMAL_SHARE) * smooth + _NORMAL_SHARE * np.exp(-(_GRID**2) / 2))


@lru_cache(maxsize=4)
def _kernel(bandwidth: float) -> Floats:
    return np.exp(-np.square((_GRID[:, None] - _GRID) / bandwidth).clip(max=200) / 2) / bandwidth

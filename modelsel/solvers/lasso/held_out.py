"""How well each solution on a path predicts held-out rows, as `cv.glmnet` measures it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.metrics.ranking import auc
from modelsel.solvers.families import Family
from modelsel.solvers.lasso.path import Path
from modelsel.solvers.likelihoods.cox import deviances
from modelsel.solvers.observations import Observations
from modelsel.solvers.survival.concordance import concordance
from modelsel.solvers.survival.risk_sets import RiskSets

_SUREST = 1e-5  # glmnet keeps probabilities this far from 0 and 1
_CELLS_AT_ONCE = 2**16
_BRESLOW = Family("cox", "log", ties="breslow")


def held_out_loss(
    path: Path,
    gammas: Sequence[float],
    family: str,
    measure: str,
    data: Observations,
    rows: Ints,
    by_row: bool,
) -> tuple[Floats, Floats]:
    """The weight of these rows and their mean loss at each gamma and penalty; or each row's."""
    weights, shape = data.weights[rows], (-1, len(gammas), len(path.penalties))
    total = weights.sum(keepdims=True)
    if path.held_out_mse is not None and measure != "mae" and not by_row and path.relaxed is None:
        return total, path.held_out_mse.reshape(shape)
    coef = np.concatenate([path.blend(gamma) for gamma in gammas])
    coef = np.ascontiguousarray(coef.transpose(2, 0, 1))

    def predictor(some: Ints, models: slice = slice(None)) -> Floats:
        x = data.x.T[np.ix_(path.columns, some)]
        return coef[:, models, 1:] @ x + (coef[:, models, :1] + data.offset[some])

    if measure == "auc":
        step = max(64 * _CELLS_AT_ONCE // len(rows), 1)
        batches = (predictor(rows, slice(at, at + step)) for at in range(0, coef.shape[1], step))
        areas = [auc(data.y[rows], score, weights) for batch in batches for score in batch[0]]
        return total, np.reshape(areas, shape)
    if by_row:
        return weights, _losses(family, measure, data.y[rows], predictor(rows)).T.reshape(shape)
    step = max(_CELLS_AT_ONCE // coef[..., 0].size, 64)
    parts = (rows[at : at + step] for at in range(0, len(rows), step))
    loss: Any = sum(
        _losses(family, measure, data.y[some], predictor(some)) @ data.weights[some]
        for some in parts
    )
    return total, np.reshape(loss / total, shape)


def _losses(family: str, measure: str, y: Floats, eta: Floats) -> Floats:
    """Each model's loss in each row, from linear predictors by class, model and row."""
    if family == "multinomial":
        observed = (y == np.arange(len(eta))[:, None]).astype(float)[:, None]
        mean = special.softmax(eta, axis=0)
    elif family == "binomial":
        observed = np.array([1 - y, y])[:, None]
        chance = 1 / (1 + np.exp(np.minimum(-eta[0], 100)))
        mean = np.array([1 - chance, chance])
    else:
        observed = y[None, None]
        mean = np.exp(np.minimum(eta, 100)) if family == "poisson" else eta
    if measure == "class":
        return 1 - observed[mean.argmax(axis=0), 0, np.arange(len(y))]
    if measure == "mae":
        return np.abs(observed - mean).sum(axis=0)
    if measure == "mse" or family == "gaussian":
        return np.square(observed - mean).sum(axis=0)
    best = special.xlogy(observed, observed).sum(axis=0)
    if family == "poisson":
        return 2 * (best - y * eta[0] - y + mean[0])
    return 2 * (best - (observed * np.log(mean.clip(_SUREST, 1 - _SUREST))).sum(axis=0))


def held_out_follow_up(
    path: Path,
    gammas: Sequence[float],
    measure: str,
    data: Observations,
    rows: Ints,
) -> tuple[Floats, Floats]:
    """The same for Cox's model, whose `data` has the training rows too.

    A small fold's own risk sets say too little, so its deviance is what it adds to theirs. As in
    `cv.glmnet`, that deviance is Breslow's, whichever the fit's.
    """
    coef = np.concatenate([path.blend(gamma) for gamma in gammas])[:, 1:, 0]
    seen, total, losses = data.response, data.weights[rows].sum(keepdims=True), []
    others = np.delete(np.arange(len(data)), rows)
    training, held = seen.take(others), seen.take(rows)
    x = data.x.T if len(path.columns) == data.x.shape[1] else data.x.T[path.columns]
    for some in np.array_split(
        coef, min(len(coef), len(coef) * len(data) // (8 * _CELLS_AT_ONCE) + 1)
    ):
        etas = some @ x + data.offset
        if measure == "c_index":
            losses.append([concordance(RiskSets.of(held), eta[rows])[0] for eta in etas])
        else:
            added = deviances(_BRESLOW, seen, etas) - deviances(_BRESLOW, training, etas[:, others])
            losses.append(added / total)
    # A fold without a pair to compare says nothing for any penalty.
    return total, np.nan_to_num(np.hstack(losses), nan=0.5).reshape(1, len(gammas), -1)

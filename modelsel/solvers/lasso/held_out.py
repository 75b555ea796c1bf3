"""How well each solution on a path predicts held-out rows, as `cv.glmnet` measures it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.metrics.ranking import auc
from modelsel.solvers.lasso.path import Path
from modelsel.solvers.observations import Observations

_SUREST = 1e-5  # glmnet keeps probabilities this far from 0 and 1
_CELLS_AT_ONCE = 2**16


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

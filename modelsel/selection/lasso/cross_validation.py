"""Held-out losses along a path, pooled over folds and minimised, as `cv.glmnet` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.metrics.ranking import auc
from modelsel.solvers.lasso.path import Path
from modelsel.solvers.observations import Observations

MEASURES = {
    "deviance": "deviance",
    "mse": "mean squared error",
    "mae": "mean absolute error",
    "class": "misclassification rate",
    "auc": "AUC",
}
_SUREST = 1e-5  # glmnet keeps probabilities this far from 0 and 1
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The cross-validated measure, with a row for each gamma and a column for each penalty."""

    measure: str
    n_folds: int
    loss: Floats
    std_error: Floats

    @classmethod
    def pooled(
        cls, measure: str, n_folds: int, parts: Sequence[tuple[Floats, Floats]]
    ) -> "CrossValidation":
        """From the weights and mean losses of folds, or of single rows."""
        weights, losses = map(np.concatenate, zip(*parts, strict=True))
        with np.errstate(invalid="ignore", over="ignore"):
            mean = np.average(losses, axis=0, weights=weights)
            variance = np.average((losses - mean) ** 2, axis=0, weights=weights)
        return cls(measure, n_folds, mean, np.sqrt(variance / (len(weights) - 1)))

    def choose(self, rule: str) -> tuple[int, int]:
        """The row and column of the largest penalty, then gamma, that passes "min" or "1se"."""
        loss = -self.loss if self.measure == "auc" else self.loss
        # A tie, as between error rates, must not be broken by rounding.
        limit = loss.min() + 1e-12 * abs(loss.min())
        if rule == "1se":
            limit += self.std_error[self.choose("min")]
        column = int((loss <= limit).any(axis=0).argmax())
        return int(np.flatnonzero(loss[:, column] <= limit)[-1]), column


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

"""Held-out losses along a path, pooled over folds and minimised, as `cv.glmnet` does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats

MEASURES = {
    "deviance": "deviance",
    "mse": "mean squared error",
    "mae": "mean absolute error",
    "class": "misclassification rate",
    "auc": "AUC",
    "c_index": "concordance",
}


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
        loss = -self.loss if self.measure in ("auc", "c_index") else self.loss
        # A tie, as between error rates, must not be broken by rounding.
        limit = loss.min() + 1e-12 * abs(loss.min())
        if rule == "1se":
            limit += self.std_error[self.choose("min")]
        column = int((loss <= limit).any(axis=0).argmax())
        return int(np.flatnonzero(loss[:, column] <= limit)[-1]), column

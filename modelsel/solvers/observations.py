"""The arrays of one regression problem."""

from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows of predictors with their outcome.

    `x` is n by p and has no column for the intercept; it may be a read-only view in either
    memory order. `y` holds numbers, shares of events, or class codes. `weights` are R's prior
    weights, all positive; for `cbind` outcomes they include `trials`.
    """

    x: Floats
    y: Floats
    weights: Floats
    offset: Floats
    intercept: bool = True
    trials: Floats | None = None

    @classmethod
    def plain(cls, x: Floats, y: Floats) -> "Observations":
        """Rows with equal weights and no offset."""
        return cls(x, y, np.ones(len(y)), np.zeros(len(y)))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | slice) -> "Observations":
        trials = None if self.trials is None else self.trials[rows]
        return Observations(
            self.x[rows],
            self.y[rows],
            self.weights[rows],
            self.offset[rows],
            self.intercept,
            trials,
        )

    def with_columns(self, columns: Ints | slice) -> "Observations":
        return replace(self, x=self.x[:, columns])

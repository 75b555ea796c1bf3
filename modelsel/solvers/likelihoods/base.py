"""What Newton's method minimises, and all that searches and inference ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.blocks import over_blocks
from modelsel.solvers.families import Family
from modelsel.solvers.newton import Point
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.slots import Slots

NEAR_LIMIT = 1e-4  # a chance that a drifting fit has driven to 0


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """A `newton.Objective` for `data`, whose design and any intercept the columns of `z` span."""

    family: Family
    data: Observations
    z: Floats

    # Whether R's sandwich for G clusters has the factor G / (G - 1).
    inflates_clusters: ClassVar[bool] = True

    @abstractmethod
    def __call__(self, coef: Floats) -> Point: ...

    @abstractmethod
    def row_scores(self, coef: Floats) -> Floats:
        """Each row's share of the score, with a column for each coefficient."""

    @property
    @abstractmethod
    def loglik(self) -> Callable[[Any], Any]:
        """The log-likelihood of any model of these rows, as a falling function of its deviance."""

    @property
    def slots(self) -> Slots:
        return self.family.slots(self.data.intercept, self.z.shape[1] - self.data.intercept)

    def starts(self) -> list[Floats]:
        """Coefficients to begin from, the most promising first."""
        return [np.zeros(self.slots.size)]

    def near(self, coef: Floats) -> "Likelihood":
        """The same deviance and score, with the information that steers best around `coef`."""
        return self

    def predictor(self, coef: Floats) -> Floats:
        return self.z @ coef + self.data.offset

    def residuals(self, coef: Floats) -> Floats:
        """The score of each row's offset. `solvers/lasso/newton.py` needs it, and nothing else."""
        raise NotImplementedError

    def reach(self, step: Floats) -> float:
        return max(over_blocks(lambda rows: np.abs(self.z[rows] @ step).max(), *self.z.shape))

    @property
    def drift_weight(self) -> float:
        """That of a typical row, if a coefficient could drift to infinity, and otherwise 0."""
        return float(self.data.weights.sum()) / self.data.response.size * self.family.can_diverge

    def is_on_edge(self, coef: Floats) -> bool:
        """Whether the fit has reached a bound that voids inference."""
        return False

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        """For `separation`: rows a such that a.d >= 0 if the likelihood never falls along d.

        `z` is the basis, rescaled. The marks are on those that `coef` has driven to their limit.
        """
        raise NotImplementedError

    @staticmethod
    def compared_within(seen: Response) -> Ints | None:
        """For a conditional likelihood, the sets of rows in each of which a constant cancels.

        They are numbered from 0, with -1 for a row that never counts.
        """
        return None

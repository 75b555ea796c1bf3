"""A model's coefficients with their covariance, as one value."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.solvers.mixed.uncertainty import Uncertainty
from modelsel.solvers.slots import Slots


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Estimates in the order of `slots`: NaN if `aliased`, and not finite under separation.

    `keys` are the columns that name them in a tidy frame. Their covariance is `dispersion` times
    ``unit_root @ unit_root.T``; penalised estimates have none. Tests are t and F on `df` degrees
    of freedom, which are infinite where the dispersion is known. Where each coefficient has its
    own, in `dfs`, a combination of them gets the least, unless the `uncertainty` of a mixed
    model can say.
    """

    keys: dict[str, list[Any]]
    slots: Slots
    values: Floats
    aliased: Mask
    unit_root: Floats | None = None
    dispersion: float = 1.0
    df: float = np.inf
    dfs: Floats | None = None
    uncertainty: Uncertainty | None = None

    @cached_property
    def root(self) -> Floats:
        """R, where R R' is the covariance."""
        assert self.unit_root is not None
        return self.unit_root * np.sqrt(self.dispersion)

    def with_root(self, root: Floats, dfs: Floats) -> "Coefficients":
        """The same estimates under another covariance, such as a robust one."""
        scale = np.sqrt(self.dispersion) or np.nan
        return replace(
            self, unit_root=root / scale, df=np.fmin.reduce(dfs, initial=np.inf), dfs=dfs
        )

    def widened(self, factor: float) -> "Coefficients":
        """With every standard error so many times as large."""
        assert self.unit_root is not None
        return replace(self, unit_root=self.unit_root * factor)

    def df_of(self, positions: Any) -> float:
        """For a test or an interval that involves these coefficients."""
        if self.uncertainty and len(positions):
            return self.uncertainty.joint_df(np.eye(len(self.values))[positions])
        return self.df if self.dfs is None else float(np.min(self.dfs[positions], initial=np.inf))

    def dfs_along(self, weights: Floats) -> Floats:
        """For the weighted sum of coefficients that each row gives."""
        if self.uncertainty:
            return self.uncertainty.dfs(weights)
        used = (weights != 0) & ~self.aliased
        return np.array([self.df_of(np.flatnonzero(row)) for row in used], dtype=float)

    @property
    def diverge(self) -> bool:
        return not np.isfinite(self.values[~self.aliased]).all()

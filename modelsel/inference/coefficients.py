"""A model's coefficients with their covariance, as one value."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.solvers.slots import Slots


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Estimates in the order of `slots`: NaN if `aliased`, and not finite under separation.

    `keys` are the columns that name them in a tidy frame. Their covariance is `dispersion` times
    ``unit_root @ unit_root.T``; penalised estimates have none. Tests are t and F on `df` degrees
    of freedom, which are infinite where the dispersion is known.
    """

    keys: dict[str, list[Any]]
    slots: Slots
    values: Floats
    aliased: Mask
    unit_root: Floats | None = None
    dispersion: float = 1.0
    df: float = np.inf

    @cached_property
    def root(self) -> Floats:
        """R, where R R' is the covariance."""
        assert self.unit_root is not None
        return self.unit_root * np.sqrt(self.dispersion)

    def with_root(self, root: Floats) -> "Coefficients":
        """The same estimates under another covariance, such as a robust one."""
        return replace(self, unit_root=root, dispersion=1.0)

    @property
    def diverge(self) -> bool:
        return not np.isfinite(self.values[~self.aliased]).all()

"""The reference distributions: t and F on `df`, or z and χ² where that is infinite."""

from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats


def critical_value(level: Any, df: Any) -> Any:
    """How many standard errors an interval reaches each way."""
    tail = (1 + level) / 2
    return np.where(np.isinf(df), special.ndtri(tail), special.stdtrit(df, tail))[()]


def two_sided(statistic: Floats, df: Any) -> Floats:
    size = -np.abs(statistic)
    return 2 * np.where(np.isinf(df), special.ndtr(size), special.stdtr(df, size))


def deviance_test(rise: float, rank: int, scale: float, df: float) -> tuple[float, float]:
    """The statistic and p-value for a `rise` in deviance when `rank` coefficients are dropped."""
    if rank <= 0:
        return np.nan, np.nan
    if np.isinf(df):
        return rise, float(special.chdtrc(rank, rise))
    statistic = rise / rank / scale if scale > 0 else np.nan
    return statistic, float(special.fdtrc(rank, max(df, 1), statistic))

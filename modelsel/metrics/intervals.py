"""Estimates that carry their own sampling error, and 95% intervals for them."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats

Z = float(special.ndtri(0.975))
# The standard error of the bootstrap's correction, as a share of it. Samples of one study do not
# show this error, so it comes from simulation: see docs/validation-intervals.md.
CORRECTION_ERROR, LINEAR_SLOPE_ERROR = 0.4, 0.7
IntervalScale = Literal["plain", "clipped", "logit", "share", "positive", "below_one"]


class Interval(NamedTuple):
    estimate: float
    conf_low: float = np.nan
    conf_high: float = np.nan


@dataclass(frozen=True, eq=False)
class MetricEstimate:
    """A value whose variance is the sum of its squared `deviations`.

    Estimates from the same rows have matching deviations, so their difference is paired.
    `size` counts the independent observations, and `df` is that of Student's t.
    """

    value: float
    deviations: Floats
    size: float
    df: float = np.inf

    def __sub__(self, other: "MetricEstimate") -> "MetricEstimate":
        gap = 0.0 if math.isclose(self.value, other.value) else self.value - other.value
        return MetricEstimate(gap, self.deviations - other.deviations, self.size, self.df)

    @property
    def std_error(self) -> float:
        return float(np.sqrt(self.deviations @ self.deviations))

    @property
    def p_value(self) -> float:
        """Two-sided, against a value of zero. Identical things get 1."""
        if self.std_error == 0:
            return float(self.value == 0)
        return float(2 * special.stdtr(self.df, -abs(self.value) / self.std_error))

    def interval(self, scale: IntervalScale = "plain") -> Interval:
        """Symmetric on a scale that keeps the limits within the metric's range."""
        value, error = self.value, self.std_error
        if np.isnan(value + error):
            return Interval(value)
        critical = float(special.stdtrit(self.df, 0.975))
        reach = np.array([-critical, critical]) * error
        spread = value * (1 - value)
        if scale == "share" or (scale in ("logit", "clipped") and spread <= 1e-12):
            size = spread / error**2 if spread > 1e-12 and error > 0 else self.size
            return wilson(min(max(value, 0), 1), size * (Z / critical) ** 2)
        if scale == "logit":
            limits = special.expit(special.logit(value) + reach / spread)
        elif scale == "clipped":
            limits = np.clip(value + reach, 0, 1)
        elif scale == "positive" and value > 0:
            limits = value * np.exp(np.minimum(reach / value, 700))
        elif scale == "below_one" and value < 1:
            limits = 1 - (1 - value) * np.exp(np.minimum(-reach / (1 - value), 700))
        else:
            limits = value + reach
        return Interval(value, *limits.tolist())


def wilson(share: float, size: float) -> Interval:
    """Wilson's (1927) score interval for a share of `size` observations."""
    if not size > 0:
        return Interval(np.nan)
    pull = Z**2 / size
    reach = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return Interval(share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1)))

"""What a search did to each estimate, as plain data that gives intervals at any level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.inference.after_selection import truncated
from modelsel.inference.distributions import critical_value, two_sided
from modelsel.inference.wald import Inference


class FullModel(NamedTuple):
    """A kept coefficient in the model of every candidate."""

    estimate: float
    std_error: float
    df: float


class Truncation(NamedTuple):
    """One estimate, with the `region` of estimate / `unit` in which the search chooses alike.

    Without a region it has the outer bound, and with a `unit` of NaN no interval.
    """

    estimate: float
    unit: float
    region: Floats | None = None
    full: FullModel | None = None

    def moved(self, shift: float) -> "Truncation":
        """For the estimate plus a constant."""
        region = None if self.region is None else self.region + shift / self.unit
        full = self.full and self.full._replace(estimate=self.full.estimate + shift)
        return Truncation(self.estimate + shift, self.unit, region, full)


class TermTruncation(NamedTuple):
    """A term's `df` coefficients, as their `length` in standard errors.

    `least_p_value` is that of a kept term in the model of every candidate.
    """

    label: str
    length: float
    df: int
    region: Floats | None = None
    least_p_value: float = 0.0


class Rival(NamedTuple):
    """A term that was left out, and for which the chosen `term` may stand in."""

    term: str
    left_out: str
    correlation: float


@dataclass(frozen=True, eq=False)
class AfterSelection:
    """`method` is "hybrid", "outer_bound" or "none", and for the last two `reason` says why.

    `coefficients` follow the model's slots. `rarity` sets the cap.
    """

    method: str
    reason: str
    rarity: float
    coefficients: tuple[Truncation, ...]
    terms: tuple[TermTruncation, ...]
    rivals: tuple[Rival, ...] = ()

    def inference(self, plain: Inference, level: float) -> Inference:
        """In place of `plain`, which is the fit's own at this level and ignores the search."""
        return selective(self.coefficients, self.rarity, plain, level)

    def term_p_values(self, plain: Mapping[str, float]) -> dict[str, float]:
        """In place of the fit's own tests of whole terms, and never below them."""
        found = {
            label: np.maximum(truncated.chi_p_value(length, df, region, self.rarity), least)
            for label, length, df, region, least in self.terms
        }
        return {label: float(np.maximum(found.get(label, np.nan), p)) for label, p in plain.items()}


def selective(
    estimates: Sequence[Truncation], rarity: float, plain: Inference, level: float
) -> Inference:
    """Each interval is widened to hold the `plain` one, and so no p-value falls."""
    alpha = 1 - level
    unit = np.array([each.unit for each in estimates])
    z = np.array([each.estimate for each in estimates]) / unit
    limits = z + truncated.cap(alpha, rarity) * np.array([[-1], [1]])
    p_value = truncated.capped_p_value(two_sided(z, np.inf), rarity)
    if regions := {at: each.region for at, each in enumerate(estimates) if each.region is not None}:
        known, pieces = list(regions), truncated.stacked(list(regions.values()))
        limits[:, known] = truncated.limits(z[known], pieces, alpha, rarity)
        p_value[known] = truncated.p_values(z[known], pieces, rarity)
    low, high = limits * unit
    low, high = np.minimum(low, plain.conf_low), np.maximum(high, plain.conf_high)
    p_value = np.maximum(p_value, plain.p_value)
    for at, (*_, full) in enumerate(estimates):
        if full is not None:
            reach = critical_value(level, full.df) * full.std_error
            low[at] = np.minimum(low[at], full.estimate - reach)
            high[at] = np.maximum(high[at], full.estimate + reach)
            own = two_sided(np.array(full.estimate / full.std_error), full.df)
            # Estimates of opposite signs span 0 between them, whatever the level.
            p_value[at] = np.maximum(p_value[at], 1.0 if full.estimate * z[at] < 0 else own)
    holds_zero = p_value >= alpha
    low[holds_zero], high[holds_zero] = np.minimum(low, 0)[holds_zero], high.clip(0)[holds_zero]
    return plain._replace(p_value=p_value, conf_low=low, conf_high=high)

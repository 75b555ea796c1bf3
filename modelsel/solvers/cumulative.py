"""The distributions behind an ordinal model, in which P(y <= k) = F(cut k - x b)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats


class Tails(NamedTuple):
    """F and 1 - F, each accurate where it is small; the density; and the slope of its logarithm."""

    below: Floats
    above: Floats
    density: Floats
    tilt: Floats

    def up_to(self, higher: "Tails") -> Floats:
        """The chance of lying between the two, in a form that cancels nothing in either tail."""
        return higher.below * self.above - self.below * higher.above


def tails(link: str, at: Floats) -> Tails:
    """Values are clipped where a tail would underflow, so they may be infinite."""
    if link == "logit":
        odds = np.exp(at.clip(-300, 300))
        above = 1 / (1 + odds)
        below = odds * above
        return Tails(below, above, below * above, above - below)
    if link == "probit":
        at = at.clip(-26, 26)
        density = np.exp(-(at**2) / 2) / np.sqrt(2 * np.pi)
        return Tails(special.ndtr(at), special.ndtr(-at), density, -at)
    hazard = np.exp(at.clip(-300, 5.8))
    above = np.exp(-hazard)
    return Tails(-np.expm1(-hazard), above, hazard * above, 1 - hazard)


def level_chances(link: str, eta: Floats) -> Floats:
    """A column for each level, from a column of linear predictors for each cut."""
    edges = np.pad(-eta.T, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))
    found = tails(link, edges)
    lower, upper = (Tails(*(part[side] for part in found)) for side in (np.s_[:-1], np.s_[1:]))
    return np.maximum(lower.up_to(upper), 0).T


def level_slopes(rates: Floats) -> Floats:
    """By level, cut and row: what flows over each cut leaves the level below for the one above."""
    cuts = len(rates)
    return (np.eye(cuts + 1, cuts, -1) - np.eye(cuts + 1, cuts))[:, :, None] * rates

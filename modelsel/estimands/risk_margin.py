"""Averages of a Cox model's risks by its horizon, in the form of a `Margin`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.inference.margins import Change, Estimates, Units, by_difference, settled
from modelsel.models.survival.risks import RiskErrors
from modelsel.solvers.regression import Solution

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class RiskMargin:
    """A gradient has the coefficients, any copies' pulls, the baseline's and the units'.

    The units' pulls are 0 unless the rows are taken `as_sample`.
    """

    errors: RiskErrors
    solution: Solution
    x: Floats
    offset: Floats | None
    strata: Ints
    weights: Floats
    copies: Units | None
    units: Units
    as_sample: bool

    on_link = False

    @cached_property
    def mean(self) -> Estimates:
        risks, found = self.errors.of_average(self.x, self.offset, self.strata, self.weights)
        value = self.weights @ risks
        pulls = (risks - value) * self.weights
        copies = self.copies
        by_copy = np.bincount(copies.codes, pulls, copies.total) if copies else np.empty(0)
        by_unit = np.bincount(self.units.codes, pulls * self.as_sample, self.units.total)
        parts = found.gradients[0], by_copy, found.deviations[0], by_unit
        average = Estimates(np.array([value]), np.hstack(parts)[None])
        # A risk that has run off to 1 has no gradient left to show it.
        return settled(self.solution, average, value * (1 - _ROUNDING - value) + 1e-300)

    def slope(self, change: Change) -> Estimates:
        return by_difference(
            change, self.x, self.offset, lambda x, offset, _: replace(self, x=x, offset=offset).mean
        )

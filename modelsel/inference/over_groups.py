"""A mixed model's means over all groups, whose errors allow for the estimated variances too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import critical_value
from modelsel.inference.margins import Change, Estimates, by_difference, settled
from modelsel.inference.wald import SIDES
from modelsel.solvers.mixed.effects import MeanOverGroups, mean_over_groups
from modelsel.solvers.regression import Solution
from modelsel.solvers.slots import Slots


def _gradients(found: MeanOverGroups, slots: Slots, x: Floats, varying: Floats) -> Floats:
    """Each row's, in the coefficients and then in the entries of the groups' covariance."""
    design = np.hstack([np.ones((len(x), int(slots.intercept))), x])
    squares = (varying[:, :, None] * varying[:, None]).reshape(len(x), varying.shape[1] ** 2)
    return np.hstack([found.by_predictor[:, None] * design, found.by_variance[:, None] * squares])


def in_coefficients(solution: Solution, gradients: Floats) -> Floats:
    """Gradients in the coefficients alone that give the errors of such longer ones.

    The covariance moves partly with the coefficients. The rest of its error stretches the result.
    """
    assert solution.uncertainty
    own, rest = np.hsplit(gradients, [len(solution.coef)])
    shared, apart = np.hsplit(rest @ solution.uncertainty.covariance_root, [solution.rank])
    live = ~solution.aliased
    own = own * live
    own[:, live] += shared @ np.linalg.inv(solution.root[live])
    with np.errstate(all="ignore"):
        ratio = np.square(apart).sum(axis=1) / np.square(own @ solution.root).sum(axis=1)
    return own * np.sqrt(1 + np.nan_to_num(ratio, posinf=0))[:, None]


def limits_over_groups(
    solution: Solution,
    coefficients: Coefficients,
    design: tuple[Floats, Floats | None],
    varying: Floats,
    level: float,
) -> Floats:
    """Each row's mean over groups and its limits, as three rows, by way of the link's scale."""
    family, (x, offset) = solution.family, design
    found = mean_over_groups(family, solution.predictor(x, offset), varying)
    gradients = in_coefficients(solution, _gradients(found, coefficients.slots, x, varying))
    with np.errstate(all="ignore"):
        linked = family.linked(found.value)
        error = np.linalg.norm(gradients @ coefficients.root, axis=1)
        error /= family.mean_slopes(linked)[0, 0]
    reach = critical_value(level, coefficients.dfs_along(gradients)) * error
    return np.vstack([found.value, family.mean(linked + SIDES[1:] * reach)])


@dataclass(frozen=True, eq=False)
class MarginOverGroups:
    """As a `Margin`, but for all groups together. Gradients end with the covariance's entries."""

    solution: Solution
    slots: Slots
    x: Floats
    offset: Floats | None
    varying: Floats
    weights: Floats

    on_link = False

    @cached_property
    def mean(self) -> Estimates:
        eta = self.solution.predictor(self.x, self.offset)
        found = mean_over_groups(self.solution.family, eta, self.varying)
        gradient = self.weights @ _gradients(found, self.slots, self.x, self.varying)
        average = Estimates(np.array([self.weights @ found.value]), gradient[None])
        return settled(self.solution, average, self.weights @ found.by_predictor + 1e-300)

    def slope(self, change: Change) -> Estimates:
        def mean_at(x: Floats, offset: Floats | None, size: float) -> Estimates:
            varying = self.varying + size * change.varying
            return replace(self, x=x, offset=offset, varying=varying).mean

        return by_difference(change, self.x, self.offset, mean_at)

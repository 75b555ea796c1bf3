"""Averages of a model's predictions and of their slopes, with gradients for the delta method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.solvers.families import Family
from modelsel.solvers.imputation.pooled import between_rows
from modelsel.solvers.null_space import outside_span
from modelsel.solvers.regression import Solution
from modelsel.solvers.slots import Slots

_STEP = 1e-4  # of a variable's standard deviation
_ADRIFT = 30  # a standard error, on the link's scale, that only an infinite coefficient gives


class Estimates(NamedTuple):
    """Functions of the coefficients, each with a row of `gradients`.

    A gradient has an entry for each coefficient. After those come the pulls on the average of any
    imputations and then, where the rows are a sample, of each unit. One chain rule serves all.
    """

    values: Floats
    gradients: Floats

    @classmethod
    def stacked(cls, parts: Sequence["Estimates"]) -> "Estimates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def weighted_sum(cls, parts: Sequence["Estimates"], weights: Floats) -> "Estimates":
        """A part with no weight does no harm by being missing."""
        used = np.flatnonzero(weights).tolist()
        values, gradients = zip(*(parts[at] for at in used), strict=True)
        return cls(weights[used] @ np.array(values), np.tensordot(weights[used], gradients, 1))

    def one(self, at: int) -> "Estimates":
        return Estimates(self.values[at : at + 1], self.gradients[at : at + 1])

    def on(self, scale: "Scale") -> "Estimates":
        with np.errstate(all="ignore"):
            slope = scale.slope(self.values)[:, None]
            return Estimates(scale.forward(self.values), slope * self.gradients)

    def outside(self, scale: "Scale") -> Floats:
        """The values that a scale cannot take."""
        with np.errstate(all="ignore"):
            return self.values[np.isfinite(self.values) & ~np.isfinite(scale.forward(self.values))]

    def as_slope_on(self, scale: "Scale", means: "Estimates") -> "Estimates":
        """From the slopes of `means`, to those of the same means on another scale."""
        with np.errstate(all="ignore"):
            slope, bend = scale.slope(means.values), scale.bend(means.values) * self.values
            gradients = slope[:, None] * self.gradients + bend[:, None] * means.gradients
            return Estimates(slope * self.values, gradients)


class Scale(NamedTuple):
    """A change of scale, its first two derivatives and its inverse."""

    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    bend: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


SAME = Scale(np.positive, np.ones_like, np.zeros_like, np.positive)
LOG = Scale(np.log, np.reciprocal, lambda m: -(m**-2.0), np.exp)
LOGIT = Scale(
    special.logit,
    lambda m: 1 / (m * (1 - m)),
    lambda m: (2 * m - 1) / (m * (1 - m)) ** 2,
    special.expit,
)


class Change(NamedTuple):
    """How fast some `columns` of the design, and the offset, move with one variable.

    `x` has a single row, and `offset` is 0, where that is the same in every row. `spread` is the
    variable's standard deviation. The columns of any random effects move by `varying`.
    """

    columns: Ints
    x: Floats
    offset: Floats | float
    spread: float
    varying: Floats | float = 0.0


class Units(NamedTuple):
    """Each row's independent unit, among `total` in the whole sample."""

    codes: Ints
    total: int


@dataclass(frozen=True)
class _Unlinked:
    """In place of a family, for averages of the linear predictors themselves."""

    slots: Slots

    def mean(self, eta: Floats) -> Floats:
        return eta[:, 0] if self.slots.cuts else eta  # Every cut has the same contrasts.

    def mean_slopes(self, eta: Floats) -> Floats:
        return np.eye(self.slots.equations, self.slots.predictors)[:, :, None] * np.ones(len(eta))

    def mean_bends(self, eta: Floats, change: Floats) -> Floats:
        return 0 * self.mean_slopes(eta)


@dataclass(frozen=True, eq=False)
class Margin:
    """What a model predicts in some rows, whose `weights` add up to 1.

    Each average has an entry for every column of the mean or, `on_link`, for every equation.
    """

    solution: Solution
    slots: Slots
    x: Floats
    offset: Floats | None
    weights: Floats
    pullers: tuple[Units | None, ...]
    on_link: bool

    @cached_property
    def mean(self) -> Estimates:
        """The average prediction."""
        means = self._link.mean(self._eta).reshape(len(self.x), -1).T
        found = self._averaged(means, self._over_design(self._slopes))
        # An infinite linear predictor may yet cancel in a contrast.
        return found if self.on_link else settled(self.solution, found, self._steepness)

    def slope(self, change: Change) -> Estimates:
        """The average rate at which the predictions follow a variable."""
        coef = self.slots.slopes(self.solution.coef)[:, change.columns]
        moves = coef @ change.x.T + change.offset
        moves = np.broadcast_to(moves, (self.slots.predictors, moves.shape[1]))
        if moves.shape[1] == 1:  # The same in every row, so all such variables share their sums.
            gradients = np.tensordot(moves[:, 0], self._bends, 1)
            direct = self._average_slopes[..., None] * change.x[0]
        else:
            gradients = self._over_design(self._link.mean_bends(self._eta, moves))
            direct = (self._slopes * self.weights) @ change.x
        gradients[..., change.columns + bool(self.slots.lead)] += direct
        found = self._averaged(np.einsum("ken,en->kn", self._slopes, moves), gradients)
        if not self._is_estimable(change):
            found.values[:] = np.nan
        return settled(self.solution, found, self._steepness / change.spread)

    @property
    def _link(self) -> Family | _Unlinked:
        return _Unlinked(self.slots) if self.on_link else self.solution.family

    @cached_property
    def _eta(self) -> Floats:
        return self.solution.predictor(self.x, self.offset)

    @cached_property
    def _slopes(self) -> Floats:
        return self._link.mean_slopes(self._eta)

    @cached_property
    def _average_slopes(self) -> Floats:
        return self._slopes @ self.weights

    @property
    def _steepness(self) -> Floats:
        return np.abs(self._average_slopes).max(axis=1)

    @cached_property
    def _bends(self) -> Floats:
        """For a unit change in each linear predictor."""
        changes = np.eye(self.slots.predictors)[:, :, None]
        return np.array([self._over_design(self._link.mean_bends(self._eta, c)) for c in changes])

    def _over_design(self, rates: Floats) -> Floats:
        """From derivatives in each row's linear predictors, to their average's in coefficients."""
        weighted = rates * self.weights
        intercept = [weighted.sum(axis=2, keepdims=True)] * bool(self.slots.lead)
        return np.concatenate([*intercept, weighted @ self.x], axis=2)

    def _averaged(self, by_row: Floats, gradients: Floats) -> Estimates:
        values, gradients = by_row @ self.weights, self.slots.gradients(gradients)
        for units in filter(None, self.pullers):
            pulls = (by_row - values[:, None]) * self.weights
            by_unit = [np.bincount(units.codes, each, units.total) for each in pulls]
            gradients = np.hstack([gradients, by_unit])
        return Estimates(values, gradients)

    def _is_estimable(self, change: Change) -> bool:
        if self.solution.null_space is None:
            return True
        moved = self.x.copy()
        moved[:, change.columns] += change.x * change.spread
        is_lost = outside_span(moved, self.solution.null_space).any()
        return not (is_lost or np.isnan(self._eta).any())


def by_difference(
    change: Change,
    x: Floats,
    offset: Floats | None,
    mean_at: Callable[[Floats, Floats | None, float], Estimates],
) -> Estimates:
    """The slope of a mean, by a central difference, which carries the gradient with it.

    `mean_at` takes the moved design and offset, and how far the variable has moved.
    """
    step, ends = _STEP * change.spread, []
    for size in (-step, step):
        moved = x.copy()
        moved[:, change.columns] += size * change.x
        ends.append(mean_at(moved, None if offset is None else offset + size * change.offset, size))
    return Estimates.weighted_sum(ends, np.array([-1, 1]) / (2 * step))


def settled(solution: Solution, found: Estimates, per_link: Floats | float) -> Estimates:
    """Without the estimates that run off with an infinite coefficient.

    `per_link` is how far each would move with a unit of the linear predictor.
    """
    if not solution.is_separated:
        return found
    errors = np.linalg.norm(found.gradients[:, : len(solution.coef)] @ solution.root, axis=1)
    return found._replace(values=np.where(errors < _ADRIFT * per_link, found.values, np.nan))


def rescaled_for_imputing(gradients: Floats, root: Floats, pulls: Floats) -> Floats:
    """Gradients stretched until their errors allow for the imputed predictors' own changes.

    Each imputation `pulls` an average through its rows, and moves it through the coefficients.
    Those moves are the last columns of the `root`, and often undo the pulls.
    """
    own, m = gradients @ root, pulls.shape[1]
    both = np.hstack([own[:, :-m], own[:, -m:] + between_rows(m * pulls.T).T])
    before, after = np.linalg.norm([own, both], axis=2)
    return gradients * np.divide(after, before, where=before > 0, out=np.ones(len(own)))[:, None]


def widened_for_sampling(
    gradients: Floats, root: Floats, pulls: Floats, moves: Floats, count: int
) -> Floats:
    """Gradients stretched until their errors allow for the drawing of the rows too.

    Each of `count` units `pulls` an average through its predictors, and `moves` it through the
    coefficients. The moves give only the correlation: their size is that of the fit's own `root`.
    """
    own = np.linalg.norm(gradients @ root, axis=1)
    pull, move = np.linalg.norm(pulls, axis=1), np.linalg.norm(moves, axis=1)
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(np.vecdot(pulls, moves) / (pull * move))
        ratio = np.nan_to_num(pull * np.sqrt(count / (count - 1)) / own)
    return gradients * np.sqrt(1 + ratio * (ratio + 2 * correlation))[:, None]

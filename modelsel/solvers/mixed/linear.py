"""The profiled likelihood of a linear mixed model, with its exact first and second derivatives.

The coefficients and the residual variance have closed forms, which leaves the factor of the
groups' covariance relative to that variance. See Bates, Mächler, Bolker and Walker (2015), Journal
of Statistical Software 67(1), for the criterion.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.mixed.factors import changes_at, downhill, entries_of, factor_of, units
from modelsel.solvers.mixed.sums import GroupSums, Whitened, flat
from modelsel.solvers.newton import Optimum, Point, newton

_STARTS = (0.5, 1.5, 4.5, 13.5, 40.5)  # the groups' spread, in errors of one group's mean
_TOLERANCE = 1e-14
_MANY_GROUPS = 200
FEW_GROUPS = 10  # With slopes, so few can have rival minima that no one start reveals.


@dataclass(frozen=True, eq=False)
class LinearCriterion:
    """Minus twice the log-likelihood of `n` rows, or the restricted one, up to a constant."""

    sums: GroupSums
    n: int
    is_restricted: bool

    @property
    def df(self) -> int:
        return self.n - self.is_restricted * (len(self.sums.within) - 1)

    @property
    def width(self) -> int:
        return self.sums.roots.shape[1]

    def at(self, entries: Floats) -> Whitened:
        return Whitened(self.sums, factor_of(entries, self.width))

    def value(self, found: Whitened) -> float:
        # The constant keeps it well above 0, so that it can be the scale of a tolerance.
        value = found.log_det + self.df * (np.log(found.rss / self._total) + 50)
        return value - 2 * self.is_restricted * np.log(found.root.diagonal()).sum()

    @cached_property
    def _total(self) -> float:
        return self.sums.within[-1, -1] + np.square(self.sums.between[..., -1]).sum()

    def rss_slopes(self, found: Whitened, changes: Floats) -> Floats:
        """The share by which each change lowers the residual sum of squares."""
        scores = found.scores[..., 0]
        return flat(changes) @ (scores.T @ scores).ravel() / found.rss

    def __call__(self, coef: Floats) -> Point:
        """`coef` has the factor's entries."""
        factor = factor_of(coef, self.width)
        found, changes = Whitened(self.sums, factor), changes_at(factor)
        scale, scores, overlaps = self.df / found.rss, found.scores, found.overlaps
        explained = scale * scores * scores.mT
        if self.is_restricted:
            explained = explained + overlaps @ overlaps.mT
        slope = (found.precisions - explained).sum(axis=0)
        bend = found.traces(changes, 2 * explained - found.precisions)
        crossed = (scores[..., 0].T @ flat(overlaps)).reshape(self.width**2, -1)
        moves, falls = flat(changes) @ crossed, self.rss_slopes(found, changes)
        bend -= 2 * scale * moves @ moves.T + self.df * np.outer(falls, falls)
        if self.is_restricted:
            gains = flat(found.gains(changes))
            bend -= gains @ gains.T
        bend += 2 * flat(slope @ units(self.width)) @ flat(units(self.width)).T
        return downhill(self.value(found), -entries_of(slope @ factor), bend / 2)

    def reach(self, step: Floats) -> float:
        return float(np.abs(step).max())

    def minimum(self, near: Floats | None = None) -> Optimum:
        """From the best of several spreads, since unequal groups can give several minima."""
        unit = entries_of(np.eye(self.width)) / np.sqrt(self.sums.typical_size)
        starts = [size * unit for size in _STARTS]
        # A start with a variance of 0 could never leave it.
        if near is not None and np.abs(near[unit > 0]).min() > 0.1 * unit[0]:
            starts = [near] if len(self.sums.roots) > _MANY_GROUPS else [*starts, near]
        with np.errstate(all="ignore"):
            at_zero, *values = (self.value(self.at(each)) for each in (0 * unit, *starts))
        best = int(np.nan_to_num(values, nan=np.inf).argmin())
        optimum = newton(self, starts[best], tolerance=_TOLERANCE)
        others = [1e-3 * unit] * bool(at_zero < optimum.deviance - 1e-6)
        if self.width > 1 and len(self.sums.roots) <= FEW_GROUPS:
            ones, identity = np.ones((self.width,) * 2), np.eye(self.width)
            # Strong correlations of either sign.
            others += [
                unit[0] * entries_of(identity + lean * (ones - identity)) for lean in (-4, 4)
            ]
        optima = [optimum, *(newton(self, each, tolerance=_TOLERANCE) for each in others)]
        return min(optima, key=lambda each: (each.status == "failed", each.deviance))

    def likeliest(self, near: Floats | None = None) -> Optimum:
        """The `minimum`, with the deviance that `Grouped` defines."""
        optimum = self.minimum(near)
        found = self.at(optimum.coef)
        return replace(optimum, deviance=found.rss * np.exp(found.log_det / self.n))

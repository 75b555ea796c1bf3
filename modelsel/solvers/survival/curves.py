"""Aalen and Johansen's cumulative incidence: for one cause, 1 less Kaplan and Meier's curve.

With hazards h at each time, F(t) is the sum of S(u-) h1(u). Every estimate here is a function of
those hazards, so its variance follows from theirs: Greenwood's, or else the sum of squares of
each unit's influence (the infinitesimal jackknife, as in `survfit(robust=TRUE)`).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.risk_sets import distinct_times


@dataclass(frozen=True, eq=False)
class Curve:
    """At each of the `times` at which a row ends. `units` are given for robust variances.

    `ended` has the weight that was censored, had the event, and had another cause.
    """

    seen: Response
    units: Ints | None
    times: Floats
    positions: Ints
    ended: Floats

    @classmethod
    def of(cls, seen: Response, units: Ints | None = None) -> "Curve":
        assert seen.status is not None
        times, positions = distinct_times(seen.y)
        cells = positions * 3
        cells += np.minimum(seen.status.astype(np.int8), 2)
        ended = np.bincount(cells, seen.weights, 3 * len(times)).reshape(-1, 3).T
        return cls(seen, units, times, positions, ended.astype(float, copy=False))

    @cached_property
    def _entries(self) -> Ints:
        """How many of the times had passed when each row came to be at risk."""
        start = self.seen.start
        return (
            np.zeros_like(self.positions)
            if start is None
            else self.times.searchsorted(start, "right")
        )

    @cached_property
    def at_risk(self) -> Floats:
        changes = self.ended.sum(axis=0)
        if self.seen.start is not None:
            changes[:-1] -= np.bincount(self._entries, self.seen.weights, len(changes))[1:]
        return changes[::-1].cumsum()[::-1]

    @cached_property
    def hazards(self) -> Floats:
        """Of the event, and of the other causes."""
        return self.ended[1:] / self.at_risk

    @cached_property
    def _staying(self) -> Floats:
        staying = 1 - self.hazards.sum(axis=0)
        return np.where(staying < 1e-12, 0.0, staying)

    @cached_property
    def free(self) -> Floats:
        """The chance of no event of any cause, just before each time and then after the last."""
        return np.append(1.0, self._staying.cumprod())

    @cached_property
    def incidence(self) -> Floats:
        if not self.ended[2].any():
            return 1 - self.free[1:]
        return (self.free[:-1] * self.hazards[0]).cumsum()

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats]:
        """a and b, where F(t) moves with a cause's hazard at an earlier time by a - F(t) b."""
        b = np.divide(1, self._staying, out=np.zeros(len(self.times)), where=self._staying > 0)
        return np.array([self.free[:-1], 0 * b]) + self.incidence * b, np.array([b, b])

    @cached_property
    def variance(self) -> Floats:
        """Of `incidence`."""
        (a, b), risk = self._slopes, self.incidence
        if self.units is not None:
            return self._robust_variance()
        aa, ab, bb = (self._covariances(*pair).cumsum() for pair in ((a, a), (a, b), (b, b)))
        return np.maximum(aa - 2 * risk * ab + risk**2 * bb, 0)

    def _covariances(self, one: Floats, other: Floats) -> Floats:
        """At each time, of two weighted sums of the causes' hazards."""
        first, second, both = ((x * self.hazards).sum(axis=0) for x in (one, other, one * other))
        return (both - first * second) / self.at_risk

    def _influences(self, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """The running total that is charged to those at risk; and each row's entry and exit."""
        assert self.seen.status is not None
        charged = np.append(0.0, ((slopes * self.hazards).sum(axis=0) / self.at_risk).cumsum())
        own = np.vstack([0 * self.times, slopes]) / self.at_risk
        ending = own[np.minimum(self.seen.status, 2).astype(np.intp), self.positions]
        weights = self.seen.weights
        return (
            charged[1:],
            weights * charged[self._entries],
            weights * (ending - charged[self.positions + 1]),
        )

    def _robust_variance(self) -> Floats:
        """A unit's influence is linear in three sums, which change only as its rows come and go."""
        assert self.units is not None
        (charged_a, *of_a), (charged_b, *of_b) = map(self._influences, self._slopes)
        weights, moments = self.seen.weights, np.append(self._entries, self.positions)
        units = np.tile(self.units, 2)
        order = np.lexsort((moments, units))
        changes = np.array([np.hstack(of_a), np.hstack(of_b), np.append(weights, -weights)])[
            :, order
        ]
        totals, firsts = changes.cumsum(axis=1) - changes, units[order].searchsorted(units[order])
        before = totals - totals[:, firsts]
        after, risk = before + changes, self.incidence
        factors = np.ones(len(risk)), -risk, risk * charged_b - charged_a
        variance = np.zeros(len(risk))
        for i, j in np.ndindex(3, 3):
            moved = after[i] * after[j] - before[i] * before[j]
            variance += (
                factors[i] * factors[j] * np.bincount(moments[order], moved, len(risk)).cumsum()
            )
        return np.maximum(variance, 0)

    def time_lost(self, horizon: float, n_units: int) -> tuple[float, Floats]:
        """The area under `incidence`, and each unit's influence or else its standard error."""
        widths = np.diff(np.minimum(self.times, horizon), append=horizon)
        areas, (a, b) = (widths * self.incidence)[::-1].cumsum()[::-1], self._slopes
        slopes = a * np.maximum(horizon - self.times, 0) - b * areas
        if self.units is None:
            return float(areas[0]), np.sqrt([max(self._covariances(slopes, slopes).sum(), 0)])
        moves = np.bincount(self.units, np.add(*self._influences(slopes)[1:]), n_units)
        return float(areas[0]), moves.astype(float, copy=False)

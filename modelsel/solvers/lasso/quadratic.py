"""The minimum of a quadratic plus an elastic net on blocks, for the steps of `newton.py`."""

import math
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.compiled import kernel
from modelsel.solvers.newton import solve

_MOST_ROUNDS, _SWEEPS = 200, 30
_SETTLED = 1e-10


class Penalty(NamedTuple):
    """The sum over blocks of l1 |b| + l2 |b|² / 2. Each coordinate has its block's label."""

    blocks: Ints
    l1: Floats
    l2: Floats

    def __call__(self, coef: Floats) -> float:
        shares = self.l1 / np.bincount(self.blocks)[self.blocks]
        return float(shares @ self._norms(coef) + self.l2 @ coef**2 / 2)

    def _norms(self, values: Floats) -> Floats:
        return np.sqrt(np.bincount(self.blocks, values**2))[self.blocks]

    @property
    def is_free(self) -> Mask:
        return (self.l1 == 0) & (self.l2 == 0)

    def exceeded(self, gradient: Floats, level: float) -> Mask:
        """Where a block at 0 would leave it."""
        return self._norms(gradient) > level * self.l1 * (1 + 1e-9)

    def largest_level(self, gradient: Floats) -> float:
        """That at which the first block would."""
        return float(np.max(self._norms(gradient)[self.l1 > 0] / self.l1[self.l1 > 0], initial=0))

    def faded(self, coef: Floats, bends: Floats) -> "Penalty":
        """The lasso that has MCP's slopes at `coef`. Each block's falls by its mean bend."""
        bends = np.bincount(self.blocks, bends)[self.blocks] / np.bincount(self.blocks)[self.blocks]
        return self._replace(l1=np.maximum(self.l1 - bends * self._norms(coef), 0))

    def of(self, columns: Ints, free: int, level: float) -> "Penalty":
        """At one level, for so many `free` coordinates and then these columns."""
        blocks, zeros = np.append(np.arange(free), self.blocks[columns] + free), np.zeros(free)
        return Penalty(blocks, *(np.append(zeros, level * each[columns]) for each in self[1:]))


def minimum(information: Floats, score: Floats, start: Floats, penalty: Penalty) -> Floats:
    """Descent finds which blocks are 0. Where it crawls, a solve for the rest finishes the job."""
    coef, left = start.copy(), score.copy()
    edges = np.flatnonzero(np.diff(penalty.blocks, prepend=-1, append=-1))
    for _ in range(_MOST_ROUNDS):
        if _sweep(information, left, coef, edges, penalty.l1, penalty.l2) < _SETTLED:
            break
        if len(edges) > len(coef):  # No block has several columns.
            on = np.flatnonzero((coef != 0) | (penalty.l1 == 0))
            now, l1, l2 = coef[on], penalty.l1[on], penalty.l2[on]
            pull = left[on] - l1 * np.sign(now) - l2 * now
            step = solve(information[np.ix_(on, on)] + np.diag(l2), pull)
            crosses = (l1 > 0) & ((now + step) * now < 0)
            step *= np.min(-now[crosses] / step[crosses], initial=1.0)
            coef[on] += step
            left -= step @ information[on]
    return coef


@kernel
def _sweep(
    information: Floats, left: Floats, coef: Floats, edges: Ints, l1: Floats, l2: Floats
) -> float:
    """Update each block in turn, and the score that is `left`. Return the last sweep's top move."""
    goal, largest = np.empty(len(coef)), 0.0
    for _ in range(_SWEEPS):
        largest = 0.0
        for block in range(len(edges) - 1):
            first, stop = edges[block], edges[block + 1]
            curvature, squares = 1e-12, 0.0  # Gershgorin's bound, which is exact for one column
            for j in range(first, stop):
                total = 0.0
                for k in range(first, stop):
                    total += abs(information[j, k])
                curvature = max(curvature, total)
            for j in range(first, stop):
                goal[j] = curvature * coef[j] + left[j]
                squares += goal[j] ** 2
            norm, limit = math.sqrt(squares), l1[first]
            share = 0.0
            if norm > limit * (1 + 1e-9):
                share = (1 - limit / norm) / (curvature + l2[first])
            for j in range(first, stop):
                move = share * goal[j] - coef[j]
                if move != 0:
                    coef[j], largest = share * goal[j], max(largest, abs(move))
                    for k in range(len(coef)):
                        left[k] -= move * information[j, k]
        if largest < _SETTLED:
            break
    return largest

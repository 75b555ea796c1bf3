"""Newton's method with step halving, ignorant of the family.

It minimises a deviance D. With score g = -grad(D)/2 and information H, the step is H^-1 g and
the decrement g' H^-1 g is the deviance that the step is expected to gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats

MOST_ITERATIONS = 200
_MOST_HALVINGS = 40
_FLAT = 1e-8  # a decrement, in units of one row's weight, that no longer changes any fit
_MOVING = 0.02  # a change in a linear predictor that a settled fit never makes
_LOST = 1e-3  # of the root of the information

Secant = tuple[Floats, Floats]  # a step, and the score's fall over it. Their product is positive


class Point(NamedTuple):
    """The objective at some coefficients. Outside the family's range its deviance is infinite."""

    deviance: float
    score: Floats
    information: Floats


class Objective(Protocol):
    def __call__(self, coef: Floats) -> Point: ...

    def reach(self, step: Floats) -> float:
        """The largest change that `step` makes to a linear predictor."""


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where the iterations ended.

    "drifting" means that the deviance has reached its limit while coefficients still move,
    which is how separation shows.
    """

    coef: Floats
    deviance: float
    information: Floats
    iterations: int
    status: Literal["converged", "drifting", "failed"]


def newton(
    objective: Objective,
    *starts: Floats,
    tolerance: float = 1e-15,
    drift_weight: float = 0.0,
    held: Floats | None = None,
    most: int = MOST_ITERATIONS,
) -> Optimum:
    """Minimise from the first of `starts` that lies in the family's range.

    A positive `drift_weight`, the weight of a typical row, turns on the watch for drifting.
    Each row of `held` is a combination of coefficients that keeps its starting value.
    """
    with np.errstate(all="ignore"):
        for coef in starts:
            point = objective(coef)
            if np.isfinite(point.deviance):
                break
        else:
            return Optimum(coef, np.inf, point.information, 0, "failed")
        # An exact fit has no deviance to measure progress against.
        floor = 1e-9 * point.deviance + 1e-10 * drift_weight
        for iteration in range(1, most + 1):
            step = _step(point, held)
            decrement = float(step @ point.score)
            scale = abs(point.deviance) + abs(floor)
            flat, settled = decrement < _FLAT * drift_weight, decrement <= tolerance * scale
            moving = drift_weight and (flat or settled) and objective.reach(step) > _MOVING
            # Far along a drift, rounding can take all of the information before the score.
            is_spent = drift_weight and (point.information.diagonal() <= 0).any()
            if (moving and flat) or is_spent:
                return Optimum(coef, point.deviance, point.information, iteration, "drifting")
            if settled and not moving:
                deviance = point.deviance - decrement
                return Optimum(coef + step, deviance, point.information, iteration, "converged")
            is_bold = decrement > drift_weight > 0
            for _ in range(_MOST_HALVINGS):
                trial = objective(coef + step)
                # Fisher scoring can swing across the minimum for ever, gaining next to nothing.
                swings = step @ trial.score < -0.7 * (step @ point.score) < 0
                slack = 1e-10 * scale + 1e-3 * abs(floor)
                is_better = trial.deviance <= point.deviance + slack and not swings
                if is_better and not (is_bold and overshoots(point.information, trial.information)):
                    break
                step = step / 2
            else:
                break
            coef, point = coef + step, trial
    status: Literal["converged", "failed"] = "converged" if decrement < 1e-10 * scale else "failed"
    return Optimum(coef, point.deviance, point.information, iteration, status)


def overshoots(before: Floats, after: Floats) -> bool:
    """Whether one step has left next to no information in some direction.

    Newton's step for a rare level that separates can be in the hundreds. The deviance is lower
    there, but the information is rounding error, which stalls the other coefficients.
    """
    (old, was_singular), (new, is_singular) = lapack.dpotrf(before), lapack.dpotrf(after)
    return not was_singular and bool(is_singular or (new.diagonal() < _LOST * old.diagonal()).any())


def _step(point: Point, held: Floats | None) -> Floats:
    if held is None:
        return solve(point.information, point.score)
    # Scaling to a unit diagonal makes "orthogonal to the held combinations" free of units.
    scale = 1 / np.sqrt(np.maximum(point.information.diagonal(), 1e-300))
    free = scale[:, None] * np.linalg.qr((held * scale).T, mode="complete")[0][:, len(held) :]
    return free @ solve(free.T @ point.information @ free, point.score @ free)


def cholesky(information: Floats) -> Floats:
    """The upper factor, with the least ridge that makes a singular matrix factorable."""
    factor, failed = lapack.dpotrf(information)
    ridge = 1e-14
    while failed and ridge < 1:
        lift = np.diag(ridge * np.abs(information.diagonal()) + 1e-150)
        factor, failed = lapack.dpotrf(information + lift)
        ridge *= 100
    return factor


def solve(information: Floats, score: Floats) -> Floats:
    return lapack.dpotrs(cholesky(information), score)[0] if len(score) else score


def secant_solve(information: Floats, secants: Sequence[Secant], scores: Floats) -> Floats:
    """`solve` for each row, with the information corrected by the steps so far, as in L-BFGS."""
    shares = []
    for step, fall in reversed(secants):
        shares.append(scores @ step / (step @ fall))
        scores = scores - shares[-1][:, None] * fall
    found = solve(information, scores.T).T
    for (step, fall), share in zip(secants, reversed(shares), strict=True):
        found += (share - found @ fall / (step @ fall))[:, None] * step
    return found


def inverse_root(information: Floats) -> Floats:
    """A matrix R with R R' the inverse of `information`."""
    return lapack.dtrtri(cholesky(information))[0] if len(information) else information

"""Likelihood-ratio tests and intervals, by refitting with coefficients held fixed."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq

from modelsel.arrays import Floats, Ints
from modelsel.solvers.newton import Optimum, newton, solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, minimise, pose

_MOST_DOUBLINGS = 40


class Profile:
    """The deviance of a fitted model as a function of some coefficients, the rest refitted.

    Coefficients are numbered as in `solution`; none of those asked about may be aliased.
    """

    def __init__(self, solution: Solution, data: Observations, *, firth: bool = False) -> None:
        self.solution = solution
        self.objective, basis = pose(solution.family, data, firth=firth)
        self.cold_starts = self.objective.starts(intercept=data.intercept)
        self.to_design = basis.spread(solution.family.n_equations, data.intercept + data.x.shape[1])
        fitted = ~solution.aliased
        start = solve_triangular(self.to_design[fitted], solution.coef[fitted])
        self.best = minimise(self.objective, start)
        self.cold = min(map(self._at, self.cold_starts), key=lambda start: start.deviance)

    def _at(self, coef: Floats) -> Optimum:
        with np.errstate(all="ignore"):
            deviance, _, information = self.objective(coef)
        return Optimum(
            coef, deviance if np.isfinite(deviance) else np.inf, information, 0, "failed"
        )

    def _refit(self, held: Floats, values: Floats, near: Optimum) -> Optimum:
        def moved(start: Optimum) -> Floats:
            """The point on the constraint that is best under the quadratic model at `start`."""
            pull = solve(start.information, held.T)
            return start.coef + pull @ solve(held @ pull, values - held @ start.coef)

        # A separated fit's quadratic model is no guide, and far from the fit no model's is.
        first = moved(self.cold if self.solution.is_separated else near)
        optimum = newton(self.objective, first, tolerance=1e-11, held=held)
        if optimum.status != "converged":
            again = newton(self.objective, moved(self.cold), tolerance=1e-11, held=held)
            return min(optimum, again, key=lambda result: result.deviance)
        return optimum

    def rise_at_zero(self, positions: Ints) -> float:
        """How much the deviance rises when these coefficients are 0."""
        optimum = self._refit(self.to_design[positions], np.zeros(len(positions)), self.best)
        rise = optimum.deviance - self.best.deviance
        return max(rise, 0.0) if np.isfinite(rise) else np.nan

    def interval(self, position: int, rise: float) -> tuple[float, float]:
        """The values on either side at which the deviance has risen by `rise`."""
        limit = self.solution.limits[position]
        low, high = (
            side * np.inf
            if limit * side > 0 or np.isnan(limit)
            else self._end(position, rise, side)
            for side in (-1.0, 1.0)
        )
        return low, high

    def _end(self, position: int, rise: float, side: float) -> float:
        held = self.to_design[[position]]
        near, known = self.best, {}

        def excess(value: float) -> float:
            """On the scale of the root deviance, which is nearly linear in the coefficient."""
            nonlocal near
            if value not in known:
                optimum = self._refit(held, np.array([value]), near)
                near = optimum if optimum.status == "converged" else near
                gap = np.clip(optimum.deviance - self.best.deviance, 0, 1e12 * rise)
                known[value] = float(np.sqrt(gap) - np.sqrt(rise))
            return known[value]

        diverges = self.solution.limits[position] != 0
        guide = self.cold if diverges else self.best
        stride = float(np.sqrt(rise * held[0] @ solve(guide.information, held[0])))
        here = 0.0 if diverges else float(self.solution.coef[position])
        if not diverges:
            known[here] = -float(np.sqrt(rise))
        inside = excess(here) < 0
        direction = side if inside else -side
        for doubling in range(_MOST_DOUBLINGS):
            there = here + direction * stride * 2.0 ** max(doubling - 1, 0)
            if (excess(there) < 0) != inside:
                end = brentq(excess, here, there, xtol=1e-8 * stride)
                # A jump, not a crossing, means that the link's range ended first.
                return float(end) if abs(excess(end)) < 1e-3 * np.sqrt(rise) else np.nan
            here = there
        return side * np.inf

"""Likelihood-ratio tests and intervals, by refitting with coefficients held fixed."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from modelsel.arrays import Floats, Ints
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.wald import Inference, wald
from modelsel.solvers.blocks import blas_suited_to
from modelsel.solvers.newton import Objective, Optimum, Point, Secant, newton, secant_solve, solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, minimise, pose

_MOST_DOUBLINGS = 40
_MOST_LEAPS = 12
_FURTHEST = 1.5  # times as far out as a known point, that a guess may be
# A last step's squared length over the rise. The relative error left is some hundredths of that.
_SETTLED = 2e-6

# How far to move a coefficient from the quadratic model's minimum, given its value there, the rise
# in deviance there, and its variance.
_Length = Callable[[float, float, float], float]


class _Landing(NamedTuple):
    """A point on one coefficient's profile, with its `shift` and the signed `root` of the rise."""

    coef: Floats
    shift: float
    root: float


class Profile:
    """The deviance of a fitted model as a function of some coefficients, the rest refitted.

    Coefficients are numbered as in `solution`; none of those asked about may be aliased.
    """

    def __init__(self, solution: Solution, data: Observations, *, firth: bool = False) -> None:
        self.solution = solution
        with blas_suited_to(data.x):
            self.objective, basis = pose(solution.family, data, firth=firth)
            self.cold_starts = self.objective.starts()
            self.to_design = basis.spread(solution.family.slots(data.intercept, data.x.shape[1]))
            fitted = ~solution.aliased
            start = solve_triangular(self.to_design[fitted], solution.coef[fitted])
            self.best = minimise(self.objective, start)
            self.cold = min(map(self._at, self.cold_starts), key=lambda start: start.deviance)
        self._landings: dict[int, list[_Landing]] = {}  # of the latest coefficient's leaps

    def _at(self, coef: Floats) -> Optimum:
        with np.errstate(all="ignore"):
            deviance, _, information = self.objective(coef)
        return Optimum(coef, np.fmin(deviance, np.inf), information, 0, "failed")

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
        rise = self._rise_at(positions, np.zeros(len(positions)))
        return rise if np.isfinite(rise) else np.nan

    def _rise_at(self, positions: Ints, values: Floats) -> float:
        if len(positions) == 1:
            at, goal = positions[0], values[0]
            start = self._guess(at, "shift", goal - self.solution.coef[at])
            if found := self._leap(at, lambda value, *_: goal - value, start):
                return max(found[1], 0.0)
        optimum = self._refit(self.to_design[positions], values, self.best)
        return max(optimum.deviance - self.best.deviance, 0.0)

    def signed_root(self, position: int, value: float) -> float:
        """The root of the rise in deviance at this value, negative below the estimate."""
        rise = self._rise_at(np.array([position]), np.array([value]))
        return float(np.sign(value - self.solution.coef[position]) * np.sqrt(rise))

    def inference(
        self, coefficients: Coefficients, level: float, tick: Callable[[], None]
    ) -> Inference:
        """Intervals for all. `statistic` is the signed root of the likelihood ratio."""
        rise = special.chdtri(1, 1 - level) * coefficients.dispersion
        ratio, low, high = np.full((3, len(coefficients.values)), np.nan)
        with blas_suited_to(self.objective.z):
            for at in np.flatnonzero(~coefficients.aliased).tolist():
                low[at], high[at] = self.interval(at, rise)
                ratio[at] = self.rise_at_zero(np.array([at])) / coefficients.dispersion
                tick()
        statistic = np.sign(coefficients.values) * np.sqrt(ratio)
        return wald(coefficients, level)._replace(
            statistic=statistic, p_value=special.chdtrc(1, ratio), conf_low=low, conf_high=high
        )

    def interval(self, position: int, rise: float) -> tuple[float, float]:
        """The values on either side at which the deviance has risen by `rise`."""
        limit = self.solution.limits[position]

        def end(side: float) -> float:
            if limit * side > 0 or np.isnan(limit):
                return side * np.inf
            start = self._guess(position, "root", side * np.sqrt(rise))
            found = self._leap(
                position, lambda _, low, unit: side * np.sqrt((rise - low) * unit), start
            )
            return self._bracket(position, rise, side) if found is None else found[0]

        return end(-1.0), end(1.0)

    @cached_property
    def _nearby(self) -> tuple[Objective, Point]:
        objective = self.objective.near(self.best.coef)
        return objective, objective(self.best.coef)

    def _guess(self, position: int, measure: str, goal: float) -> Floats | None:
        """Where a `_Landing` has this measure, on a cubic through the top and the last two."""
        known = self._landings.get(position, [])[-2:]
        places = np.array([getattr(each, measure) for each in known]).reshape(-1, 1)
        if not (known and places.all() and abs(goal) < _FURTHEST * np.abs(places).max()):
            return None
        pull = solve(self._nearby[1].information, held := self.to_design[position])
        tangent = pull / (held @ pull) ** (1 if measure == "shift" else 0.5)
        bends = ([each.coef for each in known] - self.best.coef - places * tangent) / places**2
        share = (goal - places[0, 0]) / (places[-1, 0] - places[0, 0] or np.inf)
        bend = bends[0] + share * (bends[-1] - bends[0])
        return self.best.coef + goal * tangent + goal**2 * bend

    def _leap(
        self, position: int, length: _Length, start: Floats | None
    ) -> tuple[float, float] | None:
        """Go to the quadratic model's own answer, again and again (Venzon and Moolgavkar 1988).

        Gives the coefficient and the rise in deviance there, or None if they do not settle.
        """
        if self.solution.is_separated:
            return None
        held, (objective, top) = self.to_design[position], self._nearby
        secants: list[Secant] = []
        with np.errstate(all="ignore"):
            coef, point = (self.best.coef, top) if start is None else (start, objective(start))
            for _ in range(_MOST_LEAPS):
                step, pull = secant_solve(point.information, secants, np.array([point.score, held]))
                rise = point.deviance - self.best.deviance - step @ point.score
                variance = held @ pull
                distance = length(held @ (coef + step), rise, variance)
                step, rise = step + distance / variance * pull, rise + distance**2 / variance
                if not np.isfinite(step).all():
                    break
                if step @ (point.score + distance / variance * held) <= _SETTLED * rise:
                    shift = float(held @ (coef + step - self.best.coef))
                    landing = _Landing(coef + step, shift, np.sign(shift) * np.sqrt(rise))
                    self._landings = {position: [*self._landings.get(position, []), landing]}
                    return float(held @ (coef + step)), float(rise)
                last, point = point, objective(coef := coef + step)
                secants.append((step, last.score - point.score))
                # Where it is not convex, it may have other dips.
                if not (np.isfinite(point.deviance) and step @ secants[-1][1] > 0):
                    break
        return None

    def _bracket(self, position: int, rise: float, side: float) -> float:
        """The slow, sure way, for a deviance that is far from quadratic."""
        from scipy.optimize import brentq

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

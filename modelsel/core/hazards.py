"""The baseline hazards, by which a Cox model's linear predictor becomes a risk."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.solvers.blocks import by_rows
from modelsel.solvers.families import Family
from modelsel.solvers.null_space import outside_span
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.survival.risk_sets import RiskSets

_LARGEST = 300.0  # of an exponent


@dataclass(frozen=True, eq=False)
class Hazards:
    """Each cause's hazard at the `times` of any cause's events, by stratum. The event is first.

    `steps` are those of a row whose linear predictor, by that cause's `coef`, is its `centre`.
    No risk is known beyond a stratum's `ends`, or for a row that moves along the `null_space`.
    """

    coef: Floats
    centre: Floats
    times: Floats
    strata: Ints
    steps: Floats
    ends: Floats
    null_space: Floats | None = None

    @classmethod
    def learned(cls, family: Family, data: Observations, coef: Floats, ends: Floats) -> "Hazards":
        """For each cause's `coef`: Breslow's estimate or, to match the fit, Efron's.

        Over imputations it is their mean.
        """
        etas = coef @ data.x.T + data.offset
        centre = etas @ data.weights / data.weights.sum()
        fitted = partials(family, data.response, etas - centre[:, None])
        times, strata, places = merged(fitted[0].sets, data.response)
        steps = np.array([np.bincount(places, hazard_steps(each)) for each in fitted])
        return cls(coef, centre, times, strata, steps / data.response.copies, ends)

    def relative(self, x: Floats, offset: Floats | None) -> Floats:
        """By cause and row, the hazard as a multiple of `steps`."""
        etas = by_rows(x, self.coef.T).T - self.centre[:, None] + (0 if offset is None else offset)
        if self.null_space is not None:
            etas[:, outside_span(x, self.null_space)] = np.nan
        return np.exp(etas.clip(-_LARGEST, _LARGEST))

    def until(self, stratum: int, horizon: float) -> slice:
        """The positions of a stratum's times, up to the horizon."""
        first, last = self.strata.searchsorted([stratum, stratum + 1])
        return slice(first, first + self.times[first:last].searchsorted(horizon, "right"))

    def known(self, strata: Ints, horizon: float) -> list[tuple[int, Any]]:
        """Each stratum that is followed up to the horizon, with its rows."""
        present = np.flatnonzero(np.bincount(strata + 1)[1:]).tolist()
        return [(at, np.flatnonzero(strata == at)) for at in present if horizon <= self.ends[at]]

    def totals(self, horizon: float) -> Floats:
        """By stratum, the event's steps up to the horizon. Stratum -1 gets a missing one."""
        reached = self.steps[0] * (self.times <= horizon)
        totals = np.bincount(self.strata, reached, len(self.ends))
        return np.append(np.where(horizon <= self.ends, totals, np.nan), np.nan)

    def risk_at(self, eta: Floats, stratum: int, horizon: float) -> Floats:
        """That of these linear predictors, where no other cause competes."""
        relative = np.exp((eta - self.centre).clip(-_LARGEST, _LARGEST))
        return self.risk(relative[None], np.full(len(eta), stratum), horizon)

    def risk(self, relative: Floats, strata: Ints, horizon: float) -> Floats:
        """The chance of the event by the horizon, allowing for any competing causes."""
        if len(relative) == 1:
            return -np.expm1(-relative[0] * self.totals(horizon)[strata])
        risks = np.full(len(strata), np.nan)
        for stratum, rows in self.known(strata, horizon):
            risks[rows] = _incidence(relative[:, rows], self.steps[:, self.until(stratum, horizon)])
        return np.where(np.isnan(relative[0]), np.nan, risks)


def partials(family: Family, seen: Response, etas: Floats) -> list[Any]:
    """Each cause's `Partial` at its linear predictor, on the times of every cause's events."""
    from modelsel.solvers.survival.partial import Partial

    assert seen.status is not None
    if len(etas) == 1:
        by_cause = [RiskSets.of(seen)]
    else:
        sets = RiskSets.where(seen, seen.status > 0)
        by_cause = [sets.only(seen.status == cause + 1) for cause in range(len(etas))]
    efron = family.ties == "efron"
    return [Partial.at(*each, efron=efron) for each in zip(by_cause, etas, strict=True)]


def merged(sets: RiskSets, seen: Response) -> tuple[Floats, Ints, Ints]:
    """The times and strata of all imputed copies together, and each set's place among them."""
    if seen.copies == 1:
        return sets.times, sets.strata, np.arange(len(sets))
    strata = sets.strata % (1 if seen.stratum is None else int(seen.stratum.max()) + 1)
    keys, places = np.unique(strata + 1j * sets.times, return_inverse=True)  # by real part first
    return keys.imag, keys.real.astype(np.intp), places


def hazard_scale(fitted: Any) -> Floats:
    """What takes a set's sums from its own scale to that of a linear predictor of 0."""
    return np.exp(np.minimum(-fitted.top, _LARGEST)) * np.ones(len(fitted.sets))


def hazard_steps(fitted: Any) -> Floats:
    return fitted.sums[0] * hazard_scale(fitted)


def competing_fit(family: Family, data: Observations) -> Solution:
    solution = regress(family, data)
    if not solution.converged:
        raise ModelselError(
            "The model of a competing cause did not converge: merge causes, or use fewer terms."
        )
    return solution


def _incidence(relative: Floats, steps: Floats) -> Floats:
    from modelsel.solvers.survival.kernels import incidence

    risks = np.zeros(relative.shape[1])
    for start in range(0, len(risks), 1024):
        own = np.ascontiguousarray(relative[:, start : start + 1024])
        incidence(
            own, np.ascontiguousarray(steps), np.ones(own.shape[1]), risks[start : start + 1024]
        )
    return risks

"""Whether groups differ in their times to an event."""

from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.risk_sets import RiskSets


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    p_value: float


def chi_square(score: Floats, variance: Floats) -> ChiSquare:
    """A score test, on as many degrees of freedom as its variance has rank."""
    scale = np.sqrt(np.maximum(variance.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(variance / scale / scale[:, None])
    if not (kept := values > 1e-9).any():
        return ChiSquare(np.nan, 0, np.nan)
    statistic = float(((score / scale @ vectors[:, kept]) ** 2 / values[kept]).sum())
    return ChiSquare(statistic, int(kept.sum()), float(special.chdtrc(kept.sum(), statistic)))


def log_rank(seen: Response, groups: Ints, units: Ints | None) -> ChiSquare:
    """As `survdiff`. With `units`, it is the robust score test of Lin and Wei (1989)."""
    sets, members = RiskSets.of(seen), groups == np.arange(groups.max() + 1)[:, None]
    at_risk = np.array([sets.of_rows(seen.weights * each) for each in members])
    total, events = at_risk.sum(axis=0), sets.failing
    shares = at_risk / total
    score = members @ sets.observed - shares @ events
    if units is None:
        spread = events * (total - events) / np.maximum(total - 1, 1e-300)
        return chi_square(score, np.diag(shares @ spread) - shares * spread @ shares.T)
    hazard, by_unit = events / total, []
    residuals = sets.observed - seen.weights * sets.over_time(hazard)
    for member, share in zip(members, shares, strict=True):
        own = member * residuals + seen.weights * sets.over_time(hazard * share)
        own[sets.events] -= seen.weights[sets.events] * share[sets.event_sets]
        by_unit.append(np.bincount(units, own))
    return chi_square(score, np.inner(by_unit, by_unit))


def gray(seen: Response, groups: Ints) -> ChiSquare:
    """Gray's (1988) test that the groups have one cumulative incidence, as `cmprsk::cuminc`."""
    count = groups.max() + 1
    strata = np.zeros(len(groups)) if seen.stratum is None else seen.stratum
    rows = (np.flatnonzero(strata == each) for each in np.unique(strata))
    parts = [_gray_within(seen.take(own), groups[own], count) for own in rows]
    return chi_square(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


def _gray_within(seen: Response, groups: Ints, count: int) -> tuple[Floats, Floats]:
    """The score and its variance in one stratum. Arrays run by group and time."""
    assert seen.status is not None
    sets, members = RiskSets.where(seen, seen.status > 0), groups == np.arange(count)[:, None]
    at_risk = np.array([sets.of_rows(seen.weights * each) for each in members]).round(6)
    events, others = (
        np.array([sets.of_events((seen.weights * each * marks)[sets.events]) for each in members])
        for marks in (seen.status == 1, seen.status > 1)
    )
    free = np.cumprod(1 - _ratio(events + others, at_risk), axis=1)
    earlier = np.hstack([np.ones((count, 1)), free])[:, :-1]
    sizes, gains = _ratio(at_risk, earlier), earlier * _ratio(events, at_risk)
    exposed, total = sizes * (1 - gains.cumsum(axis=1) + gains), events.sum(axis=0)
    score = (events - total * _ratio(exposed, exposed.sum(axis=0))).sum(axis=1)
    whole = sizes.sum(axis=0)
    pooled = total / whole
    spared, variance = 1 - pooled.cumsum(), np.zeros((count, count))
    for at in range(count):
        pull = sizes[at] * ((np.arange(count) == at)[:, None] - sizes / whole)
        steps = pull * _ratio(pooled, spared + pooled)
        later = steps.sum(axis=1, keepdims=True) - steps.cumsum(axis=1)
        odds = _ratio(spared, free[at])
        of_event = pull + (1 - odds) * later
        untied = 1 - _ratio(np.maximum(total - 1, 0), whole * earlier[at] - 1)
        variance += of_event * untied * _ratio(pooled, sizes[at]) @ of_event.T
        untied = 1 - _ratio(np.maximum(others[at] - 1, 0), at_risk[at] - 1)
        variance += later * odds**2 * untied * _ratio(others[at], sizes[at] ** 2) @ later.T
    return score, variance


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where nobody is left to divide by."""
    return np.divide(
        top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 1e-12
    )

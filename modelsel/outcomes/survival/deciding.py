"""Settling a survival outcome: its event, causes, strata and horizon."""

from dataclasses import replace
from itertools import compress
from typing import Any, cast

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, choice
from modelsel.formula import Column, Formula
from modelsel.formula.expressions import Call, follow_up_of, label, sources
from modelsel.outcomes.outcome import FollowUp, Outcome
from modelsel.outcomes.survival.status import read_status
from modelsel.outcomes.survival.times import round_horizon
from modelsel.solvers.families import Family

_SAMPLED = 20_000  # rows, enough to find a round horizon


def decide_follow_up(
    formula: Formula,
    left: tuple[Column, ...],
    family: Family,
    event: Any,
    *,
    censored: Any = None,
    ties: Any = None,
    first_is_censored: bool,
) -> Outcome:
    if not family.is_cox:
        raise ModelselError(
            f"{formula.response_label} is a time to an event, which the {family.name} family "
            "cannot model: use ms.cox, and leave out family=."
        )
    times, status = follow_up_of(cast(Call, formula.response))
    name = status.text if isinstance(status, Call) else str(status or "status")
    stop, column = cast(Floats, left[len(times) - 1]), left[len(times)]
    meaning = read_status(name, column, event, censored, first_is_censored=first_is_censored)
    follow_up = FollowUp(label(times[-1]), name, *meaning, len(times) > 1)
    follow_up = followed_as_in(left, follow_up)
    if not follow_up.has_start:
        some = np.arange(0, len(stop), len(stop) // _SAMPLED + 1)
        events = stop[some][follow_up.codes(column.take(some)) == 1]
        first = (events if len(events) else stop[follow_up.codes(column) == 1]).min()
        median = float(np.median(stop[some]))
        horizon = round_horizon(" ".join(sources(times[-1])), median, first, min(follow_up.ends))
        follow_up = replace(follow_up, horizon=horizon)
    family = replace(family, ties=choice("ties", ties or "efron", ("efron", "breslow")))
    return Outcome(formula.response_label, family, follow_up=follow_up)


def followed_as_in(left: tuple[Column, ...], follow_up: FollowUp) -> FollowUp:
    """With the strata of these rows, and the time at which each one's follow-up ends."""
    stop, _, *stratified = cast(Any, left[follow_up.has_start :])
    ends = np.array([stop.max()])
    for strata in stratified:
        follow_up = replace(follow_up, strata=tuple(compress(strata.levels, strata.counts())))
        np.maximum.at(ends := np.zeros(len(follow_up.strata)), follow_up.stratum(strata), stop)
    return replace(follow_up, ends=tuple(ends.tolist()))

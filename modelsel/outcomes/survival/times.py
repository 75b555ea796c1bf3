"""Times at risk: their checks, their ties, and the horizon by which risks are told."""

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import ModelselError

_ROUNDING = float(np.finfo(float).eps ** 0.5)
_ROUND_IN = {
    "day": (7, 14, 30, 60, 90, 180, 365, 730, 1095, 1825, 3650),
    "week": (4, 12, 26, 52, 104, 156, 260),
    "month": (3, 6, 12, 24, 36, 60, 120),
}


def checked_times(label: str, *times: Floats) -> list[Floats]:
    """Any starts, and the stops. As in R, times that differ only by rounding become one."""
    if (least := min(each.min() for each in times)) < 0:
        raise ModelselError(
            f"{label} holds the negative time {least:g}: correct it, or measure every time from "
            "an earlier origin."
        )
    tied = _tied(list(times))
    if len(tied) > 1 and len(wrong := np.flatnonzero(tied[1] <= tied[0])):
        start, stop = (each[wrong[0]] for each in times)
        raise ModelselError(
            f"{label} has a stop that is not after its start in {len(wrong):,} of its rows, such "
            f"as {start:g} to {stop:g}: write Surv(start, stop, status), and correct or drop them."
        )
    return tied


def _tied(times: list[Floats]) -> list[Floats]:
    if all(each.max() < 1e7 and (each == np.floor(each)).all() for each in times):
        return times
    distinct = np.unique(np.concatenate(times))
    mean = distinct.mean()
    # R's tolerance is never below 1.5e-8, which would tie every time that is itself tiny.
    is_new = np.diff(distinct, prepend=-np.inf) > _ROUNDING * (
        max(mean, 1) if mean > 1e-3 else mean
    )
    if is_new.all():
        return times
    cuts = distinct[is_new]
    return [cuts[cuts.searchsorted(each, "right") - 1] for each in times]


def round_horizon(name: str, median: float, first: float, end: float) -> float | None:
    """The round time nearest the `median`, from the `first` event until before the `end`."""
    target = min(max(median, first), end)
    if not target > 0:
        return None
    powers = 10.0 ** np.arange(-2, 2) * 10.0 ** np.floor(np.log10(target))
    usual = np.array([float(f"{x:.1g}") for x in np.outer(powers, (1, 2, 3, 5)).ravel()])
    units = [np.array(times, float) for unit, times in _ROUND_IN.items() if unit in name.casefold()]
    for times in (*units, usual):
        times = times[(first <= times) & (times < end)]
        gaps = np.abs(np.log(times / target))
        if len(times) and gaps.min() < np.log(2.5):
            return float(times[gaps.argmin()])
    return None

"""Intervals and tests for a normal estimate that was reported only because it fell in a region.

A region is an array of rows (from, to), in standard errors. Several are stacked, and padded with
empty pieces. The interval is McCloskey's (2024) hybrid: it conditions both on the region and on
the estimate lying within a cap of its mean, and spends a tenth of the error rate on that cap.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Mask

_FOR_THE_CAP = 0.1
_HALVINGS = 42
_RATES = np.log(np.concatenate([np.geomspace(1e-290, 1e-4, 12), np.geomspace(2e-4, 1, 48)]))


def rarity(candidates: int, penalty: float | None) -> float:
    """How seldom a column of noise may be chosen. A `penalty` is what a criterion charges."""
    by_criterion = 1.0 if penalty is None else 2 * special.ndtr(-np.sqrt(penalty))
    return float(min(1 / max(candidates, 1), by_criterion))


def cap(alpha: Any, rarity: float) -> Any:
    """K: how many standard errors a chosen estimate may lie from its target."""
    return -special.ndtri(alpha * _FOR_THE_CAP * rarity / 2)


def capped_p_value(plain: Any, rarity: float) -> Any:
    """The p-value that goes with the cap alone, from the one that ignores the search."""
    return np.minimum(plain / (_FOR_THE_CAP * rarity), 1.0)


def stacked(regions: Sequence[Floats]) -> Floats:
    padded = np.zeros((len(regions), max(map(len, regions), default=0), 2))
    for row, region in zip(padded, regions, strict=True):
        row[: len(region)] = region
    return padded


def _mass(low: Floats, high: Floats) -> Floats:
    """Each piece is mirrored to the left of 0, where small areas keep their digits."""
    side = np.where(low > 0, -1.0, 1.0)
    return np.abs(special.ndtr(side * high) - special.ndtr(side * low)).sum(axis=-1)


def upper_tail(z: Floats, regions: Floats, mean: Any, reach: Any) -> Floats:
    """P(Z > z), for Z ~ N(mean, 1) held to its region and to within `reach` of the mean."""
    mean, reach = np.asarray(mean)[..., None], np.asarray(reach)[..., None]
    low, high = (np.clip(regions[..., end] - mean, -reach, reach) for end in (0, 1))
    cut = np.clip(z[..., None] - mean, low, high)
    above, below = _mass(cut, high), _mass(low, cut)
    beyond = (z < mean[..., 0]) * np.ones(above.shape)
    return np.divide(above, above + below, out=beyond, where=above + below > 0)


def _each_tail(alpha: Any) -> Any:
    return (1 - _FOR_THE_CAP) * alpha / (1 - _FOR_THE_CAP * alpha) / 2


def _crossing(is_past: Callable[[Floats], Mask], low: Floats, high: Floats) -> Floats:
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        past = is_past(middle)
        low, high = np.where(past, low, middle), np.where(past, middle, high)
    return (low + high) / 2


def limits(z: Floats, regions: Floats, alpha: float, rarity: float) -> Floats:
    """The lower limits and the upper ones, as two rows."""
    reach, tail = cap(alpha, rarity), _each_tail(alpha)
    # An upper limit is the lower one of the mirror image.
    z, regions = np.array([z, -z]), np.array([regions, -regions[..., ::-1]])
    lower = _crossing(lambda mean: upper_tail(z, regions, mean, reach) > tail, z - reach, z + reach)
    return lower * [[1], [-1]]


def p_values(z: Floats, regions: Floats, rarity: float) -> Floats:
    """The error rate from which on every interval, once it holds z, leaves out 0."""
    regions = np.where(z[:, None, None] < 0, -regions[..., ::-1], regions)

    def rejects(log_alpha: Floats) -> Mask:
        alpha = np.exp(log_alpha)
        return upper_tail(np.abs(z), regions, 0.0, cap(alpha, rarity)) < _each_tail(alpha)

    # The cap moves with the rate, so there can be several crossings: a scan finds the last.
    holds_zero = ~rejects(_RATES[:, None])
    last = len(_RATES) - 1 - holds_zero[::-1].argmax(axis=0)
    found = _crossing(rejects, _RATES[last], _RATES[np.minimum(last + 1, len(_RATES) - 1)])
    return np.where(holds_zero.any(axis=0), np.exp(found), 0.0)


def chi_p_value(length: float, df: int, region: Floats | None, rarity: float) -> float:
    """For the `length` of `df` standard normals. As with intervals, the cap gets its tenth."""
    plain = special.chdtrc(df, length**2)
    capped = float(capped_p_value(plain, rarity))
    if region is None:
        return capped

    def mass_from(start: float) -> float:
        tails = special.chdtrc(df, np.maximum(region, start) ** 2)
        return float((tails[:, 0] - tails[:, 1]).sum())

    total = mass_from(0.0)
    truncated = mass_from(length) / total if total > 0 else 1.0
    return float(max(plain, min(truncated / (1 - _FOR_THE_CAP), capped)))

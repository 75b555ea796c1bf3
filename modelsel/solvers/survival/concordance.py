"""Harrell's concordance, as `survival::concordance` gives it, in n log n steps."""

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Response
from modelsel.solvers.survival.risk_sets import RiskSets

_ROUNDING = 1e-13


def concordance(sets: RiskSets, score: Floats) -> tuple[float, Floats]:
    """The share of pairs in which the event scores above a row still at risk, ties counting half.

    Each row's influence on it, per unit of weight, comes second.
    """
    from modelsel.solvers.survival.kernels import count_pairs

    last, before, _ = sets.spans
    rows = np.flatnonzero(last < len(sets))
    ends = last[rows].astype(np.intp)
    leaves = sets.run_starts[ends] - 1
    if len(before):
        leaves = np.where(before[rows] < len(sets), before[rows], leaves)
    # Within a set: the censored join, the events happen, and only then do those rows join.
    is_event = np.zeros(len(score), dtype=bool)
    is_event[sets.events] = True
    moments = np.concatenate(
        [4 * (ends + 1) + 2 * ~is_event[rows], 4 * sets.event_sets + 5, 4 * leaves + 7]
    )
    kinds = np.repeat([0, 1, 2], [len(rows), len(sets.events), len(rows)])
    order = moments.astype(np.min_scalar_type(4 * len(sets) + 7)).argsort(kind="stable")[::-1]
    levels, ranks = np.unique(score, return_inverse=True)
    # Scores that come straight from BLAS, as in the lasso's folds, can round equal rows apart.
    is_higher = np.diff(levels, prepend=levels[0]) > _ROUNDING * (1 + np.abs(levels))
    tallies, trees = np.zeros((3, len(score))), np.zeros((2, len(levels) + 1))
    who = np.concatenate([rows, sets.events, rows])[order]
    count_pairs(who, kinds[order], is_higher.cumsum()[ranks] + 1, sets.weights, trees, tallies)
    lead, pairs = tallies[0] - tallies[1], tallies[2]
    if not (total := sets.weights @ pairs) > 1e-9 * (sets.weights @ sets.weights):
        return np.nan, np.zeros(len(score))
    somers = sets.weights @ lead / total
    return float(1 + somers) / 2, (lead - somers * pairs) / total


def concordance_of(seen: Response, score: Floats, clusters: Ints | None) -> tuple[float, float]:
    """The concordance, and its standard error by the infinitesimal jackknife."""
    value, influence = concordance(RiskSets.of(seen), score)
    moves = seen.weights * influence
    by_unit = moves / np.sqrt(seen.counts) if clusters is None else np.bincount(clusters, moves)
    return value, float(np.linalg.norm(by_unit))

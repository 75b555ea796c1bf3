"""Resamples as row numbers."""

import numpy as np

from modelsel.arrays import Ints
from modelsel.errors import ModelselError


def fold_labels(
    n: int, folds: int, seed: int, *, strata: Ints | None = None, groups: Ints | None = None
) -> Ints:
    """Deal `n` rows into folds numbered from 0, at random.

    Each stratum is spread evenly over the folds, and the rows of a group stay together.
    """
    rng = np.random.default_rng(seed)
    if strata is None:
        strata = np.zeros(n, dtype=np.intp)
    if groups is None:
        return _deal(np.lexsort((rng.random(n), strata)), folds, "rows")
    _, group_of_row, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    # A group counts as its rarest class, since that is the one a fold must not lack.
    rarity = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    group_strata = np.zeros(len(sizes), dtype=np.intp)
    np.maximum.at(group_strata, group_of_row, rarity[strata])
    # Dealing by rough size evens out the folds, yet lets repeats differ.
    rough_sizes = sizes * rng.uniform(1, 2, len(sizes))
    return _deal(np.lexsort((rough_sizes, group_strata)), folds, "groups")[group_of_row]


def _deal(order: Ints, folds: int, units: str) -> Ints:
    if len(order) < folds:
        raise ModelselError(
            f"Cannot make {folds} folds from {len(order)} {units}: give a smaller folds=."
        )
    labels = np.empty(len(order), dtype=np.intp)
    labels[order] = np.arange(len(order)) % folds
    return labels


def spawn_seeds(seed: int, count: int) -> list[int]:
    """Independent seeds, so that no result depends on the order in which work is done."""
    return [int(word) for word in np.random.SeedSequence(seed).generate_state(count)]

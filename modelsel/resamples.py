"""Resamples as row numbers."""

from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError

MOST_RESAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Repeated cross-validation. `labels` has a row for each repeat, with each row's fold.

    For a learning curve, `admitted` has the same shape, and marks the rows that may train.
    """

    labels: Ints
    count: int
    admitted: Mask | None = None

    def __len__(self) -> int:
        return len(self.labels) * self.count

    def split(self, index: int) -> tuple[Ints, Ints]:
        """The training rows and the held-out rows."""
        repeat, fold = divmod(index, self.count)
        held_out = self.labels[repeat] == fold
        training = ~held_out if self.admitted is None else ~held_out & self.admitted[repeat]
        return np.flatnonzero(training), np.flatnonzero(held_out)


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Samples with replacement of whole `units`, which number each row's group from 0."""

    units: Ints
    seeds: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.seeds)

    def copies(self, index: int) -> Ints:
        """How often each row is drawn."""
        count = int(self.units.max()) + 1
        drawn = np.random.default_rng(self.seeds[index]).integers(count, size=count)
        return np.bincount(drawn, minlength=count)[self.units]


def arrival_times(units: Ints, strata: Ints | None, seed: int) -> Floats:
    """A random time between 0 and 1 for each row, to grow a sample by.

    The rows of a unit arrive together, and each stratum arrives at an even pace.
    """
    _, first_rows, unit_of_row = np.unique(units, return_index=True, return_inverse=True)
    unit_strata = np.zeros(len(first_rows), np.intp) if strata is None else strata[first_rows]
    rng, times = np.random.default_rng(seed), np.empty(len(first_rows))
    for stratum, size in enumerate(np.bincount(unit_strata)):
        times[unit_strata == stratum] = rng.permutation(size) / max(size, 1)
    return times[unit_of_row]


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
    if count > MOST_RESAMPLES:
        raise ModelselError(
            f"{count:,} resamples are past the limit of {MOST_RESAMPLES:,}: ask for fewer."
        )
    return [int(word) for word in np.random.SeedSequence(seed).generate_state(count)]


def deal_counts(counts: Floats, folds: int, seed: int, strata: Ints | None = None) -> Ints:
    """How many of each row's `counts` go to each fold, as if they were dealt one at a time.

    Each stratum is spread evenly over the folds.
    """
    rng, left = np.random.default_rng(seed), counts.astype(np.int64)
    if left.sum() < folds:
        raise ModelselError(f"Cannot make {folds} folds from {left.sum()} rows: give fewer.")
    dealt, before = np.zeros((len(left), folds), np.int64), 0
    strata = np.zeros(len(left), np.intp) if strata is None else strata
    for rows in (np.flatnonzero(strata == each) for each in np.unique(strata)):
        total = int(left[rows].sum())
        for fold in range(folds):
            size = len(range((fold - before) % folds, total, folds))
            dealt[rows, fold] = rng.multivariate_hypergeometric(left[rows], size)
            left[rows] -= dealt[rows, fold]
        before += total
    return dealt

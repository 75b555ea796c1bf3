"""Resamples as row numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError

MOST_RESAMPLES = 100_000
_MOST_DEALT = 10**9  # NumPy's limit
_BLOCKS = 10


class Part(NamedTuple):
    """Some rows. Of rows with frequencies, `counts` says how many of each.

    Those that share a number in `blocks` must share an inner fold.
    """

    positions: Ints
    counts: Floats | None = None
    blocks: Ints | None = None

    @classmethod
    def of(cls, counts: Floats | Ints) -> "Part":
        positions = np.flatnonzero(counts)
        return cls(positions, counts[positions].astype(float))

    @property
    def size(self) -> float:
        return len(self.positions) if self.counts is None else float(self.counts.sum())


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

    def split(self, index: int) -> tuple[Part, Part]:
        """The training rows and the held-out rows."""
        repeat, fold = divmod(index, self.count)
        held_out = self.labels[repeat] == fold
        training = ~held_out if self.admitted is None else ~held_out & self.admitted[repeat]
        return Part(np.flatnonzero(training)), Part(np.flatnonzero(held_out))

    def grown(
        self, shares: Sequence[float], units: Ints, strata: Ints | None, seed: int
    ) -> "Folds":
        """A further run of the repeats for each rising share of the training rows."""
        seeds = spawn_seeds(seed, len(self.labels))
        arrivals = np.array([arrival_times(units, strata, each) for each in seeds])
        admitted = np.concatenate([arrivals < share for share in shares])
        return Folds(np.tile(self.labels, (len(shares), 1)), self.count, admitted)


@dataclass(frozen=True, eq=False)
class CountedFolds:
    """Folds that split rows' frequencies. `dealt` and `admitted` are by repeat, row and fold."""

    dealt: Ints
    admitted: Ints | None = None

    @property
    def count(self) -> int:
        return self.dealt.shape[2]

    def __len__(self) -> int:
        return len(self.dealt) * self.count

    def split(self, index: int) -> tuple[Part, Part]:
        repeat, fold = divmod(index, self.count)
        usable = (self.dealt if self.admitted is None else self.admitted)[repeat]
        return Part.of(usable.sum(axis=1) - usable[:, fold]), Part.of(self.dealt[repeat, :, fold])

    def grown(
        self, shares: Sequence[float], units: Ints, strata: Ints | None, seed: int
    ) -> "CountedFolds":
        rng, admitted = np.random.default_rng(seed), np.zeros_like(self.dealt)
        strata = np.zeros(len(units), np.intp) if strata is None else strata
        runs = []
        for share in shares:
            for dealt, so_far in zip(self.dealt, admitted, strict=True):
                for rows in (strata == each for each in np.unique(strata)):
                    more = int(np.ceil(share * dealt[rows].sum()) - so_far[rows].sum())
                    drawn = rng.multivariate_hypergeometric((dealt - so_far)[rows].ravel(), more)
                    so_far[rows] += drawn.reshape(-1, self.count)
            runs.append(admitted.copy())
        return CountedFolds(np.tile(self.dealt, (len(shares), 1, 1)), np.concatenate(runs))


@dataclass(frozen=True, eq=False)
class CountedLeaveOneOut:
    """One model serves all that a row counts, since leaving out any of them is the same."""

    counts: Floats

    @property
    def count(self) -> int:
        return len(self.counts)

    def __len__(self) -> int:
        return self.count

    def split(self, index: int) -> tuple[Part, Part]:
        is_out = np.arange(self.count) == index
        return Part.of(self.counts - is_out), Part.of(self.counts * is_out)


class Draw(NamedTuple):
    """A bootstrap sample, the factor by which it multiplies each row's weight, and the rest."""

    training: Part
    factors: Floats | Ints
    left_out: Part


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

    def draw(self, index: int) -> Draw:
        copies = self.copies(index)
        training = Part(np.repeat(np.arange(len(copies)), copies))
        return Draw(training, copies, Part(np.flatnonzero(copies == 0)))


@dataclass(frozen=True, eq=False)
class CountedBootstrap:
    """Multinomial samples of rows with frequencies.

    They are `dealt` into blocks first, so that inner folds can keep a patient's copies together.
    """

    dealt: Ints
    seeds: tuple[int, ...]

    @classmethod
    def of(cls, counts: Floats, strata: Ints | None, seeds: tuple[int, ...]) -> "CountedBootstrap":
        return cls(deal_counts(counts, min(_BLOCKS, int(counts.sum())), seeds[0], strata), seeds)

    def __len__(self) -> int:
        return len(self.seeds)

    def draw(self, index: int) -> Draw:
        rows, blocks = self.dealt.nonzero()
        sizes, counts = self.dealt[rows, blocks], self.dealt.sum(axis=1)
        rng = np.random.default_rng(self.seeds[index])
        drawn = rng.multinomial(sizes.sum(), sizes / sizes.sum())
        training = Part(rows[drawn > 0], drawn[drawn > 0].astype(float), blocks[drawn > 0])
        expected_out = np.bincount(rows, sizes * (1 - 1 / sizes) ** drawn)
        return Draw(training, np.bincount(rows, drawn) / counts, Part.of(expected_out))


AnyFolds = Folds | CountedFolds | CountedLeaveOneOut
AnyBootstrap = Bootstrap | CountedBootstrap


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
    if left.sum() >= _MOST_DEALT:
        raise ModelselError(
            f"Frequencies that add up to {left.sum():,} are too many to deal into folds: "
            'if they are a survey\'s weights, give weight_type="sampling".'
        )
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

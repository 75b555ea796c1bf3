"""Predictions beside what happened, in the one form that every metric reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Scorecard:
    """Arrays with one entry for each prediction. What a model cannot give is None.

    `y` is a number or a class's position. `grain` is the weight of one independent observation:
    1 where weights count patients, and otherwise the row's own weight. Entries of one row of data
    share a number in `rows`; entries from one model share one in `folds`; entries that are not
    independent share one in `clusters`, and those of a large group with a baseline of its own share
    one in `centres`. Under frequency weights, `counts` has how many rows each entry stands for.

    `value` predicts a number and `classes` a class. `probability` and `score` rise with the
    event, or have a column for each of three or more classes.
    """

    y: Floats
    weights: Floats
    grain: Floats
    rows: Ints
    probability: Floats | None = None
    score: Floats | None = None
    classes: Floats | None = None
    value: Floats | None = None
    folds: Ints | None = None
    clusters: Ints | None = None
    centres: Ints | None = None
    counts: Floats | None = None

    @classmethod
    def stack(cls, parts: Sequence["Scorecard"], whole: "Scorecard") -> "Scorecard":
        """Several predictions for rows of `whole`, which share out each row's weight there."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._arrays()
        }
        card = replace(parts[0], **arrays)
        own, stacked = (np.bincount(each.rows, each.weights)[card.rows] for each in (whole, card))
        return card.reweighted(own / stacked)

    def reweighted(self, factors: Floats | Ints) -> "Scorecard":
        counts = None if self.counts is None else self.counts * factors
        return replace(self, weights=self.weights * factors, counts=counts)

    def take(self, entries: Ints | Mask) -> "Scorecard":
        return replace(self, **{name: array[entries] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def at_horizon(self) -> "Scorecard":
        """As events and non-events by a horizon, if it holds times to an event."""
        return self

    def by_trial(self) -> "Scorecard":
        """With each share of events as an entry for its events and one for its non-events."""
        with_events, with_others = np.flatnonzero(self.y > 0), np.flatnonzero(self.y < 1)
        both = self.take(np.concatenate([with_events, with_others]))
        is_event = np.arange(len(both.y)) < len(with_events)
        weights = both.weights * np.where(is_event, both.y, 1 - both.y)
        return replace(both, y=is_event.astype(float), weights=weights)

    def against_rest(self, position: int) -> "Scorecard":
        """One of several classes as the event."""
        return replace(
            self,
            y=(self.y == position).astype(float),
            probability=None if self.probability is None else self.probability[:, position],
            score=None if self.score is None else self.score[:, position],
            classes=None,
        )

    @property
    def n_rows(self) -> int:
        """How many rows of data it stands for, if none was predicted twice."""
        first = np.unique(self.rows, return_index=True)[1]
        return len(first) if self.counts is None else round(self.counts[first].sum())

    @property
    def rarest(self) -> float:
        """The effective size of the smallest class that occurs."""
        return min(self.size(self.y == each) for each in np.unique(self.y))

    def size(self, among: Any = slice(None)) -> float:
        """How many independent observations some entries are worth (Kish's effective size)."""
        weights = self.weights[among]
        return float(weights.sum() ** 2 / (weights @ self.grain[among])) if weights.any() else 0.0

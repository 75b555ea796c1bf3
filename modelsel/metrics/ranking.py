"""How well a score ranks events above non-events: the ROC curve, its area and DeLong's variance.

`y` is 0 or 1, or a share of events; a row of weight w counts as w * y events and w * (1 - y)
non-events. The variance is that of DeLong, DeLong and Clarke-Pearson (1988).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct scores, rising, and how many events and non-events have each."""

    scores: Floats
    events: Floats
    others: Floats

    @classmethod
    def of(cls, y: Floats, score: Floats, weights: Floats | None = None) -> "Ranking":
        is_event = y == 1
        if (weights is None or (weights == 1).all()) and (is_event | (y == 0)).all():
            return cls._merged(np.sort(score[~is_event]), np.sort(score[is_event]))
        weights = np.ones(len(y)) if weights is None else weights
        scores, position = np.unique(score, return_inverse=True)
        events, others = (
            np.bincount(position, weights * part).astype(float) for part in (y, 1 - y)
        )
        return cls(scores, events, others)

    @classmethod
    def _merged(cls, others: Floats, events: Floats) -> "Ranking":
        """Sorting values and merging two runs is several times faster than sorting positions."""
        both = np.concatenate([others, events])
        order = both.argsort(kind="stable")
        scores, is_event = both[order], (order >= len(others)).astype(float)
        rises = scores[1:] != scores[:-1]
        if rises.all():
            return cls(scores, is_event, 1 - is_event)
        starts = np.flatnonzero(np.concatenate([[True], rises]))
        tied_events = np.add.reduceat(is_event, starts)
        return cls(scores[starts], tied_events, np.diff(starts, append=len(scores)) - tied_events)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The numbers of events and of non-events."""
        return float(self.events.sum()), float(self.others.sum())

    @cached_property
    def placements(self) -> tuple[Floats, Floats]:
        """At each score, the shares of non-events and of events below it. Ties count half."""
        n_events, n_others = self.sizes
        return _share_below(self.others, n_others), _share_below(self.events, n_events)

    @cached_property
    def auc(self) -> float:
        """The chance that an event outscores a non-event. NaN unless there are both."""
        if not min(self.sizes) > 0:
            return np.nan
        return float(self.events @ self.placements[0]) / self.sizes[0]

    @property
    def variance(self) -> float:
        """DeLong's variance of the AUC."""
        of_events, of_others = self.placements
        return _variance_of_mean(of_events, self.events) + _variance_of_mean(of_others, self.others)

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Thresholds, rising, with the sensitivity and specificity of calling events from each up.

        As in pROC they are -inf, the midpoints between scores, and inf.
        """
        halves = self.scores / 2
        # Between neighbouring floats, or beside an infinite score, the midpoint is the lower one.
        with np.errstate(invalid="ignore"):
            middles = halves[:-1] + halves[1:]
        middles = np.where(middles > self.scores[:-1], middles, self.scores[1:])
        missed, cleared = (np.append(0, np.cumsum(each)) for each in (self.events, self.others))
        thresholds = np.concatenate([[-np.inf], middles, [np.inf]])
        return thresholds, 1 - missed / missed[-1], cleared / cleared[-1]


def auc(y: Floats, score: Floats, weights: Floats | None = None) -> float:
    """The area under the ROC curve, where a higher score means the event.

    NaN unless there are both events and non-events.

    Examples
    --------
    >>> auc(np.array([0.0, 0, 1, 1]), np.array([0.1, 0.5, 0.4, 0.9]))
    0.75
    """
    return Ranking.of(y, score, weights).auc


def _share_below(counts: Floats, total: float) -> Floats:
    below = np.cumsum(counts)
    below -= counts / 2
    below /= total
    return below


def _variance_of_mean(values: Floats, counts: Floats) -> float:
    n = float(counts.sum())
    if n <= 1:
        return np.nan
    deviations = values - counts @ values / n
    return float(counts @ np.square(deviations, out=deviations)) / (n * (n - 1))

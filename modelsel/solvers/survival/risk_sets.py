"""Who is at risk at each time at which an event happened. No row is sorted or copied."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import gammaln, xlogy

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.observations import Response

_KNOWN: "WeakKeyDictionary[Response, RiskSets]" = WeakKeyDictionary()


class Spans(NamedTuple):
    """Row i is at risk in the sets after `before[i]`, up to `last[i]`.

    The number of sets stands for none: in `last` for a row that is never at risk, and in `before`
    for one that is there from the first set of its run. A set is `joined` to the next if some row
    is in both. `before` is empty if no row enters late.
    """

    last: Any
    before: Any
    joined: Mask


@dataclass(frozen=True, eq=False)
class RiskSets:
    """A set for each stratum and time with an event, in that order.

    `events` lists the rows that end in one, which is at their last set. Each imputed copy of a
    stratum is a stratum of its own.
    """

    times: Floats
    strata: Ints
    spans: Spans
    events: Ints
    weights: Floats  # of every row
    counts: Floats  # how many events each of `events` stands for

    @classmethod
    def of(cls, seen: Response) -> "RiskSets":
        """For the event of interest. A search asks many times, so the answer is kept."""
        if seen not in _KNOWN:
            _KNOWN[seen] = cls.where(seen, seen.status == 1)
        return _KNOWN[seen]

    @classmethod
    def where(cls, seen: Response, ends: Any) -> "RiskSets":
        """For the rows that `ends` marks."""
        events, strata = np.flatnonzero(ends), stratum_codes(seen)
        times = np.unique(seen.y[events])
        stop = _passed(times, seen.y)
        start = np.zeros(1, np.intp) if seen.start is None else _passed(times, seen.start)
        own = np.zeros(len(times), dtype=np.intp)
        if strata is not None:
            base = strata * (len(times) + 1)
            keys = np.unique(base[events] + stop[events])
            own, at = np.divmod(keys, len(times) + 1)
            start, stop = (keys.searchsorted(base + each, "right") for each in (start, stop))
            times = times[at - 1]
        spans = _spans(start, stop, own) if seen.start is not None else _from_0(start, stop, own)
        counts = (
            seen.counts[events] if seen.is_counted and seen.copies == 1 else np.ones(len(events))
        )
        return cls(times, own, spans, events, seen.weights, counts)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def event_sets(self) -> Ints:
        return self.spans.last[self.events].astype(np.intp)

    @cached_property
    def ties(self) -> Floats:
        """The number of events in each set."""
        return self.of_events(self.counts)

    @cached_property
    def steps(self) -> tuple[Floats, Floats]:
        """How many draws each set's events are taken as: by Breslow, and by Efron."""
        return np.minimum(self.ties, 1), self.ties

    @cached_property
    def tied_events(self) -> Ints:
        return self.events[self.ties[self.event_sets] > 1]

    @cached_property
    def indices(self) -> tuple[Any, Any, Ints]:
        """As the kernels take them."""
        return self.spans.last, self.spans.before, self.events

    @cached_property
    def links(self) -> Floats:
        return self.spans.joined.astype(float)

    @cached_property
    def failing(self) -> Floats:
        """The weight of each set's events."""
        return self.of_events(self.weights[self.events])

    @cached_property
    def observed(self) -> Floats:
        """Each row's weight if it ends in an event, and otherwise 0."""
        observed = np.zeros(len(self.weights))
        observed[self.events] = self.weights[self.events]
        return observed

    def of_events(self, values: Floats) -> Floats:
        """Each set's total of a value for each of `events`."""
        return np.bincount(self.event_sets, values, len(self)).astype(float)

    def of_rows(self, values: Floats) -> Floats:
        """Each set's total of a value for each row."""
        last, before, _ = self.spans
        changes = np.bincount(last, values, len(self) + 1)
        if len(before):
            changes -= np.bincount(before, values, len(self) + 1)
        totals = np.append(changes[:-1][::-1].cumsum()[::-1], 0.0)
        return totals[:-1] - totals[self._run_ends]

    def over_time(self, values: Floats) -> Floats:
        """Each row's total of a value for each set that it is in."""
        totals = np.append(0.0, values.cumsum())
        own = np.append(totals[1:] - totals[self.run_starts], 0.0)
        last, before, _ = self.spans
        return own[last] - own[before] if len(before) else own[last]

    @cached_property
    def _runs(self) -> Ints:
        return np.cumsum(~self.spans.joined) - ~self.spans.joined

    @cached_property
    def run_starts(self) -> Ints:
        return self._runs.searchsorted(self._runs)

    @cached_property
    def _run_ends(self) -> Ints:
        return self._runs.searchsorted(self._runs, "right")

    @cached_property
    def linked(self) -> Ints:
        """Each row's run of joined sets, or -1 if it is never at risk."""
        return np.append(self._runs, -1)[self.spans.last]

    def only(self, ends: Any) -> "RiskSets":
        """The same sets, in which only the rows that `ends` marks count as events."""
        kept = ends[self.events]
        return replace(self, events=self.events[kept], counts=self.counts[kept])


def saturated(sets: RiskSets, *, efron: bool) -> float:
    """The highest log-likelihood that any linear predictor approaches."""
    weight, ties = sets.failing, np.maximum(sets.ties, 1)
    relief = weight @ (np.log(ties) - gammaln(ties + 1) / ties) if efron else 0.0
    return float(relief - xlogy(weight, weight).sum())


def stratum_codes(seen: Response) -> Ints | None:
    """Copy after copy, if the rows were imputed."""
    codes = None if seen.stratum is None else seen.stratum.astype(np.intp)
    if seen.copies == 1:
        return codes
    copy = np.arange(len(seen.y)) * seen.copies // len(seen.y)
    return copy if codes is None else copy * (codes.max() + 1) + codes


def _as_days(times: Floats) -> Ints | None:
    """Many times that are small whole numbers can be looked up, not sorted or searched for."""
    if len(times) < 4096 or times.max() >= len(times):
        return None
    days = times.astype(np.intp)
    return days if (days == times).all() else None


def _passed(times: Floats, moments: Floats) -> Ints:
    """How many of `times` have come by each moment."""
    if (days := _as_days(moments)) is None:
        return times.searchsorted(moments, "right")
    return times.searchsorted(np.arange(days.max() + 1), "right")[days]


def distinct_times(times: Floats) -> tuple[Floats, Ints]:
    """Those that occur, rising, and each one's position among them."""
    if (days := _as_days(times)) is None:
        return np.unique(times, return_inverse=True)
    occurs = np.bincount(days) > 0
    return np.flatnonzero(occurs).astype(float), (occurs.cumsum() - 1)[days]


def _from_0(start: Ints, stop: Ints, strata: Ints) -> Spans:
    last = np.where(start < stop, stop - 1, len(strata)).astype(np.uint32)
    return Spans(last, last[:0].copy(), np.diff(strata, append=-1) == 0)


def _spans(start: Ints, stop: Ints, strata: Ints) -> Spans:
    count, is_in = len(strata), start < stop
    bridges = np.bincount(start[is_in], None, count + 1)
    bridges -= np.bincount(stop[is_in] - 1, None, count + 1)
    joined = bridges.cumsum() > 0  # Its extra last entry is False, and serves a start of 0.
    before = np.where(is_in & joined[start - 1], start - 1, count)
    last = np.where(is_in, stop - 1, count)
    return Spans(last.astype(np.uint32), before.astype(np.uint32), joined[:-1].copy())

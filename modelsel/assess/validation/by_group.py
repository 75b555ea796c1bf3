"""Each centre's validated performance, pooled by random effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.assess.judging.groups import FEWEST_IN_CLASS, FEWEST_ROWS, Groups
from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.assess.judging.metric_names import METRICS, figure, in_prose, intervals, limits
from modelsel.assess.validation.replicates import mean_of
from modelsel.core.grouping import FEWEST_CLUSTERS
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, choice, listing
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.metrics.measures import estimate, measure
from modelsel.metrics.pooling import Pooled, poolable, pooled
from modelsel.metrics.scorecard import Scorecard

_SHOWN = ("rmse", "r2", "c_index", "auc", "slope", "intercept", "observed_expected")
_POOLED, _NEW = "Pooled", "A new group"
_FEW = 5
_UNEVEN = 0.2  # a standard deviation of intercepts, in log odds, that is worth a caution


class Centre(NamedTuple):
    label: Any
    nobs: int
    events: float
    estimates: dict[str, MetricEstimate]
    figures: dict[str, Interval]


@dataclass(frozen=True, eq=False)
class GroupPredictions:
    """Scorecards in which each centre was judged by one model that had not seen it.

    `inner` has each row's cluster, which may be a patient within a centre.
    """

    groups: Groups
    census: Scorecard
    cards: Sequence[Scorecard]
    inner: Ints | None

    @classmethod
    def of(
        cls, judged: JudgedRows, cards: Sequence[Scorecard], inner: Ints | None
    ) -> "GroupPredictions | None":
        groups = judged.groups
        if groups is None or groups.is_large is None:
            return None
        is_judged = any(groups.is_large[groups.codes[card.rows]].any() for card in cards)
        return cls(groups, judged.census or judged.scorecard, cards, inner) if is_judged else None

    @cached_property
    def centres(self) -> list[Centre]:
        assert self.groups.is_large is not None
        large = np.flatnonzero(self.groups.is_large[: len(self.groups.labels)])
        found = [centre for code in large.tolist() if (centre := self._centre(code))]
        try:
            return sorted(found, key=lambda centre: centre.label)
        except TypeError:  # labels of several types
            return found

    def _rows_of(self, card: Scorecard, code: int) -> Scorecard:
        own = card.take(self.groups.codes[card.rows] == code)
        clusters = None if self.inner is None else self.inner[own.rows]
        if clusters is not None and len(np.unique(clusters)) < FEWEST_CLUSTERS:
            clusters = None
        return replace(own, folds=None, centres=None, clusters=clusters)

    def _centre(self, code: int) -> Centre | None:
        cards = [own for card in self.cards if len((own := self._rows_of(card, code)).y)]
        if not cards:
            return None
        each = [{n: estimate(card, m) for n, m in measure(card).items()} for card in cards]
        names = [name for name in _SHOWN if name in each[0]] or ["accuracy"]
        estimates = {name: _averaged([own[name] for own in each]) for name in names}
        whole = self._rows_of(self.census, code)
        is_event = whole.y == 1
        events = float((whole.weights / whole.grain) @ is_event)
        figures = intervals(estimates, whole, resampled=True)
        return Centre(self.groups.labels[code], whole.n_rows, events, estimates, figures)


def _averaged(repeats: Sequence[MetricEstimate]) -> MetricEstimate:
    values, errors = np.array([(each.value, each.std_error) for each in repeats]).T
    variance = mean_of(np.where(np.isnan(values), np.nan, errors**2))
    return replace(repeats[0], value=mean_of(values), deviations=np.sqrt([variance]))


def refusal(judged: JudgedRows) -> ModelselError:
    """Why these rows have no performance by group."""
    if judged.groups is None or judged.groups.strays:
        return ModelselError('Performance by group needs groups, such as groups="hospital".')
    classes = f", with {FEWEST_IN_CLASS} in each of two classes" if judged.classes else ""
    return ModelselError(
        "These groups are people, or too small to judge one by one. Performance by group is for "
        f"centres of at least {FEWEST_ROWS} rows{classes}: read the overall figures instead."
    )


@dataclass(frozen=True, repr=False, eq=False)
class GroupPerformance(Result):
    """Performance in each centre, on average, and in a centre that is yet to be seen."""

    judged: JudgedRows
    predictions: GroupPredictions
    _internal = "baseline_notes judged predictions"

    @property
    def _centres(self) -> list[Centre]:
        return self.predictions.centres

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of the metrics by which each centre is judged."""
        return tuple(self._centres[0].estimates)

    def _inputs(self, metric: str) -> tuple[Any, ...]:
        found = (centre.estimates[metric] for centre in self._centres)
        return (*np.array([(e.value, e.std_error) for e in found]).T, METRICS[metric].scale)

    @cached_property
    def _pooled(self) -> dict[str, Pooled]:
        return {metric: pooled(*self._inputs(metric)) for metric in self.metrics}

    def tidy(self) -> pd.DataFrame:
        """A row for each group and metric. `pooled` has the summaries."""
        rows = [
            (each.label, each.nobs, metric, *each.figures[metric], each.estimates[metric].std_error)
            for metric in self.metrics
            for each in self._centres
        ]
        return pd.DataFrame(rows, columns=["group", "n", "metric", *Interval._fields, "std_error"])

    @property
    def pooled(self) -> pd.DataFrame:
        """Each metric's mean over groups, with the 95% prediction interval for a new group.

        `tau` is the standard deviation between groups, on the scale of pooling.
        """
        rows = [(name, *each.mean, *each.new[1:], each.tau) for name, each in self._pooled.items()]
        names = ["metric", *Interval._fields, "pred_low", "pred_high", "tau"]
        return pd.DataFrame(rows, columns=names)

    @property
    def reading(self) -> str:
        """A sentence on what to expect in a new centre."""
        ranges = [
            f"the {in_prose(metric)} within {between}"
            for metric, each in self._pooled.items()
            if (between := limits(metric, each.new))
        ]
        return f"In a new group like these, expect {listing(ranges)}." if ranges else ""

    @property
    def baseline_notes(self) -> tuple[str, ...]:
        """A caution if the groups' baselines differ, which nothing within groups can show."""
        if "intercept" not in self.metrics or not self._pooled["intercept"].tau > _UNEVEN:
            return ()
        values, low, high = np.array([each.figures["intercept"] for each in self._centres]).T
        if not np.nanmax(low) > np.nanmin(high):
            return ()
        ends = " to ".join(figure("intercept", end(values)) for end in (np.nanmin, np.nanmax))
        return (
            f"The groups' calibration intercepts run from {ends}, so risks will be too high or "
            "too low in a new group until the model is recalibrated there.",
        )

    @property
    def notes(self) -> tuple[str, ...]:
        notes, shown = list(self.baseline_notes), len(self._centres)
        if rest := self.predictions.groups.count(self.predictions.census) - shown:
            notes.append(f"Not shown or pooled, for being too small: {plural(rest, 'group')}.")
        for metric in self.metrics:
            if lost := shown - len(poolable(*self._inputs(metric))[0]):
                notes.append(
                    f"The pooled {in_prose(metric)} leaves out {plural(lost, 'group')} in which it "
                    "has no standard error, as when the classes do not overlap."
                )
        if shown < 3:
            notes.append("A prediction interval for a new group needs three groups or more.")
        elif shown < _FEW:
            notes.append(f"{count(shown)} groups say little of how much a new one may differ.")
        return tuple(notes)

    def describe(self) -> str:
        """The method, for a paper's methods section."""
        return (
            "Performance in each group was pooled by random effects, with Paule and Mandel's "
            "variance between groups and a 95% prediction interval for a new group."
        )

    def table(self) -> Table:
        has_events, rows = self.judged.event is not None, []
        blank = ("",) * (1 + has_events)
        for metric, (mean, new, _) in self._pooled.items():
            like = self._centres[0].figures[metric].estimate
            rows.append(Row((METRICS[metric].label, *blank, "", "")))
            for each in self._centres:
                sizes = (count(each.nobs), count(round(each.events)))[: 1 + has_events]
                cells = _cells(metric, each.figures[metric], like)
                rows.append(Row((str(each.label), *sizes, *cells), indent=1))
            rows.append(Row((_POOLED, *blank, *_cells(metric, mean, like)), indent=1))
            rows.append(Row((_NEW, *blank, "", limits(metric, new, like=like)), indent=1))
        columns = (
            self.judged.unit.capitalize(),
            *["Events"] * has_events,
            "Estimate",
            "95% interval",
        )
        return Table(
            self._title,
            (Header("", "left"), *map(Header, columns)),
            tuple(rows),
            (self.judged.describe_rows(),),
            (self.describe(), *filter(None, [self.reading])),
            self.notes,
        )

    @property
    def _title(self) -> str:
        return self.judged.title(f"Performance by {self.predictions.groups.name or 'group'}")

    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """A forest plot of each metric, or of the one that `kind` names. `ax` takes only one."""
        from modelsel.display.charts.groups import Panel, group_forest

        metrics = self.metrics[: None if ax is None else 1]
        metrics = metrics if kind is None else (choice("kind", kind, self.metrics),)
        panels = [
            Panel(
                METRICS[metric].label,
                np.array([centre.figures[metric] for centre in self._centres]),
                np.array(self._pooled[metric][:2]),
                None if METRICS[metric].direction else METRICS[metric].ideal,
            )
            for metric in metrics
        ]
        names = [*(str(centre.label) for centre in self._centres), _POOLED, _NEW]
        return group_forest(names, panels, title=self._title, ax=ax)


def _cells(metric: str, found: Interval, like: float) -> tuple[str, str]:
    return figure(metric, found.estimate, like=like) or "NA", limits(metric, found, like=like)

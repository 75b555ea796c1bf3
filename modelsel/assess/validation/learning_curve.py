"""`learning_curve`: whether more rows would help."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modelsel.assess import parallel
from modelsel.assess.judging.metric_names import METRICS, figure, intervals, leading_metric, limits
from modelsel.assess.validation.replicates import (
    Replicate,
    Resampler,
    Trainer,
    cross_validated,
    failure_notes,
    mean_of,
)
from modelsel.assess.validation.scheme import Request, Scheme
from modelsel.assess.validation.shared_rows import shared_tasks
from modelsel.core.fit import Fit, require_fit
from modelsel.core.task import Task
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, percent
from modelsel.errors import ModelselError, choice, fraction
from modelsel.interpretation.heading import outcome_name
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.resamples import CountedFolds, Folds, Part

_USUAL_SHARES = (0.2, 0.35, 0.5, 0.75, 1.0)
_LEVEL = 0.25  # a gain of fewer standard errors than this is no gain


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """Performance on training and held-out rows, as the training rows grow.

    Attributes
    ----------
    metric
        The metric that the table shows.
    reading
        What the curve suggests, in plain words.
    """

    points: pd.DataFrame
    metric: str
    label: str
    method: str
    reading: str
    notes: tuple[str, ...]
    _internal = "label method points"

    def tidy(self) -> pd.DataFrame:
        """A row for each mean number of training rows, `n_train`, and each metric."""
        return self.points.copy()

    def table(self) -> Table:
        metric, rows = self.metric, []
        for point in self.points[self.points["metric"] == metric].itertuples():
            found = Interval(point.estimate, point.conf_low, point.conf_high)
            values = (figure(metric, x, like=found.estimate) for x in (point.training, found[0]))
            rows.append(Row((count(point.n_train), *values, limits(metric, found))))
        columns = ("Training", "Held out", "95% CI")
        return Table(
            f"Learning curve for {self.label}",
            (Header("Training rows"), *(Header(c, spanner=METRICS[metric].label) for c in columns)),
            tuple(rows),
            (f"By {self.method}",),
            (self.reading,) if self.reading else (),
            self.notes,
        )

    def plot(self, kind: str | None = None, ax: Any = None) -> Any:
        """Draw one metric, named by `kind`. The default is the table's."""
        from modelsel.display.charts.curves import learning_chart

        metric = choice("kind", kind or self.metric, self.points["metric"].unique().tolist())
        points = self.points[self.points["metric"] == metric]
        return learning_chart(
            points["n_train"].to_numpy(),
            points["training"].to_numpy(),
            points[list(Interval._fields)].to_numpy().T,
            quantity=METRICS[metric].label,
            title=f"Learning curve for {self.label}",
            ax=ax,
        )


def learning_curve(
    fit: Fit,
    *,
    shares: Any = _USUAL_SHARES,
    folds: int = 10,
    repeats: int | None = None,
    groups: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> LearningCurve:
    """Cross-validate the whole procedure on growing parts of each fold's training rows.

    R counterpart: ``caret::learning_curve_dat``.

    Parameters
    ----------
    fit
        Any fitted model.
    shares : list of float
        The shares of the training rows to use. Each part holds the smaller ones.
    folds, repeats, groups, n_jobs, seed
        As for `validate`.

    Returns
    -------
    LearningCurve
        Each metric on training and held-out rows, at each size.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("disease ~ Age + Albumin", ms.datasets.liver())
    >>> curve = ms.learning_curve(fit, shares=[0.5, 1], repeats=1).tidy()
    >>> curve.query("metric == 'auc'")["n_train"].round(-1).tolist()
    [260.0, 520.0]
    """
    fits = [require_fit(fit, "ms.learning_curve")]
    (task,), grouping = shared_tasks(fits, groups, "A learning curve")
    wanted = np.ravel(shares).tolist() or [None]
    parts = sorted({1.0 if share == 1 else fraction("shares", share) for share in wanted})
    null = Trainer(task, None)
    census = null.scorecard(null.everyone, task.kind.baseline(task.observed, None))
    grouping = grouping and grouping.sized_by(census)
    scheme = Scheme.of(task, grouping, Request.checked("cv", seed, folds=folds, repeats=repeats))
    plan, trainer = scheme.plan, Trainer(task, fit.procedure, None, grouping)
    if not isinstance(plan, Folds | CountedFolds):
        raise ModelselError("A learning curve of counted rows needs fewer folds than rows.")
    # Each share is a further run of repeats, so that one loop covers them all.
    grown = plan.grown(parts, scheme.units, scheme.strata, seed)
    resampler = Resampler((trainer,), grown, scheme.seeds * len(parts), scores_training=True)
    results = parallel.run(resampler, len(grown), n_jobs, "Learning curve")

    rows, notes, curve = [], [], []
    for at, share in enumerate(parts):
        own = results[at * len(plan) : (at + 1) * len(plan)]
        where = f"With {percent(share, 0)} of the training rows, "
        try:
            notes += [where + note for note in failure_notes(own)]
        except ModelselError as error:
            if share == parts[-1]:
                raise
            notes.append(where + str(error))
            continue
        replicates = {n: each[0] for n, each in enumerate(own) if not isinstance(each, str)}
        curve.append(cross_validated(trainer, scheme, replicates)[0])
        size = np.mean([_size(task, grown.split(at * len(plan) + n)[0]) for n in replicates])
        found = intervals(curve[-1], census, resampled=True)
        rows += _points(float(size), found, list(replicates.values()))
    metric = leading_metric(curve[-1])
    assert metric is not None
    points = pd.DataFrame(rows, columns=["n_train", "metric", "training", *Interval._fields])
    reading = _reading(metric, curve)
    return LearningCurve(points, metric, outcome_name(fit), scheme.describe(), reading, (*notes,))


def _size(task: Task, part: Part) -> float:
    """A part without counts of its own has all that its rows count."""
    return task.response.take(task.rows[part.positions]).size if part.counts is None else part.size


def _points(size: float, found: dict[str, Interval], replicates: list[Replicate]) -> list[tuple]:
    training = {
        name: mean_of(np.array([each.training.get(name, np.nan) for each in replicates]))
        for name in METRICS
    }
    return [(size, name, training[name], *found[name]) for name in METRICS if name in found]


def _reading(metric: str, curve: list[dict[str, MetricEstimate]]) -> str:
    if len(curve) < 2:
        return ""
    before, last = (estimates[metric] for estimates in curve[-2:])
    gain = figure(metric, abs(last.value - before.value), like=last.value)
    if (last.value - before.value) * METRICS[metric].direction > _LEVEL * last.std_error:
        return f"The last step still gained {gain}, so more rows would probably help."
    return "The held-out score has levelled off, so more rows alone would add little."

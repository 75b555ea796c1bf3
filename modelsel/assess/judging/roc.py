"""`roc`: the ROC curve, its area, thresholds and DeLong's test."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelsel.assess.judging.confusion import Confusion
from modelsel.assess.judging.delong import RocTest, delong_test
from modelsel.assess.judging.from_arrays import fit_or_outcomes, rows_to_judge
from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.assess.judging.metric_names import figure, intervals, limits, with_limits
from modelsel.assess.judging.threshold import Aim, ChosenThreshold
from modelsel.display import Header, Result, Row, Table
from modelsel.errors import ModelselError, choice, flag, whole_number
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.metrics.measures import area, estimate, measure
from modelsel.metrics.ranking import Ranking
from modelsel.notes import Note


@dataclass(frozen=True, repr=False, eq=False)
class Roc(Result):
    """How well a score ranks events above non-events. Several classes each get a curve."""

    judged: JudgedRows
    _internal = "judged"

    @property
    def event(self) -> Any:
        """The class that high scores point to."""
        return self.judged.event

    @cached_property
    def by_class(self) -> "dict[Any, Roc]":
        """Each class against the rest."""
        return {name: Roc(each) for name, each in self.judged.by_class().items()}

    @cached_property
    def _ranking(self) -> Ranking:
        card = self._two_classes("This").scorecard
        assert card.score is not None
        return Ranking.of(card.y, card.score, card.weights)

    def _two_classes(self, what: str) -> JudgedRows:
        if self.event is None:
            raise ModelselError(
                f"{what} is for one class at a time: choose it with "
                f".by_class[{next(iter(self.by_class))!r}]."
            )
        return self.judged

    @cached_property
    def _area(self) -> Interval:
        card = self.judged.scorecard
        if "auc" in self.judged.reported:
            return self.judged.reported["auc"]
        if self.event is None:
            found = estimate(card, measure(card)["auc"])
        elif card.clusters is not None or (card.grain != 1).any():
            found = estimate(card, area(card))
        else:
            error = np.sqrt([self._ranking.variance])
            found = MetricEstimate(self._ranking.auc, error, sum(self._ranking.sizes))
        return intervals({"auc": found}, card, resampled=False)["auc"]

    @property
    def auc(self) -> float:
        """The area under the curve; for several classes, the mean of theirs."""
        return self._area.estimate

    @property
    def ci(self) -> tuple[float, float]:
        """The AUC's 95% limits: DeLong's, or else those of the validation."""
        return self._area.conf_low, self._area.conf_high

    @property
    def curve(self) -> pd.DataFrame:
        """The sensitivity and specificity of calling an event from each threshold up."""
        names = ("threshold", "sensitivity", "specificity")
        return pd.DataFrame(dict(zip(names, self._ranking.curve(), strict=True)))

    def best(
        self,
        *,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
        seed: int = 0,
    ) -> ChosenThreshold:
        """Choose a threshold, and give the confusion matrix there, with `.threshold`.

        By default it maximises Youden's index, sensitivity + specificity - 1. With the costs of
        a false positive and a false negative (each 1 unless given), it minimises the total cost
        in these rows. With `sensitivity` or `specificity`, it reaches at least that, with as much
        as possible of the other. Of equally good thresholds it takes the lowest.

        The rates are cross-validated, with folds from `seed`, since a threshold flatters the rows
        that chose it. `.apparent` has the rates of the counts, as ``pROC::coords`` gives them.
        """
        judged = self._two_classes("A threshold")
        aim = Aim.checked(cost_fn, cost_fp, sensitivity=sensitivity, specificity=specificity)
        at = Confusion.at(judged, aim.threshold(self._ranking))
        return ChosenThreshold(at.judged, at.threshold, aim=aim, seed=whole_number("seed", seed))

    def test(self, other: "Roc", *, paired: bool | None = None) -> RocTest:
        """DeLong's test that two curves have the same area, as ``pROC::roc.test``.

        Curves for the same rows are paired. Give `paired` where the index cannot tell.
        """
        if not isinstance(other, Roc):
            raise ModelselError(
                f"test needs another result of ms.roc, not {type(other).__name__}: "
                "write ms.roc(a).test(ms.roc(b))."
            )
        paired = None if paired is None else flag("paired", paired)
        return delong_test(self._two_classes("The test"), other._two_classes("The test"), paired)

    def tidy(self) -> pd.DataFrame:
        """The AUC of each class; of several, their mean comes last."""
        curves = {self.event: self} if self.event is not None else {**self.by_class, "mean": self}
        rows = [(name, *curve._area) for name, curve in curves.items()]
        return pd.DataFrame(rows, columns=["class", "auc", "conf_low", "conf_high"])

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(self.judged.notes)
        if self.auc < 0.5 and not self.judged.is_resampled:
            notes.append(
                "The AUC is below 0.5: higher scores go with fewer events. The score was not "
                "flipped; if lower scores should mean the event, negate it."
            )
        return tuple(notes)

    def table(self) -> Table:
        is_one = self.event is not None
        rows = []
        for name, *numbers in self.tidy().itertuples(index=False):
            found = Interval(*numbers)
            rows.append(Row((str(name), figure("auc", found.estimate), limits("auc", found))))
        meaning = (
            "The AUC is the chance that an event scores above a non-event: 0.5 is a coin toss."
            if is_one
            else "Each class is set against all of the others. An AUC of 0.5 is a coin toss."
        )
        is_delongs = not (self.judged.is_resampled or self.judged.follow_up) and 0 < self.auc < 1
        interval = "95% CI (DeLong)" if is_delongs else "95% CI"
        return Table(
            self.judged.title("ROC curve"),
            (Header("Event" if is_one else "Class", "left"), Header("AUC"), Header(interval)),
            tuple(rows),
            self.judged.heading(),
            (meaning,),
            self.notes,
        )

    def plot(self, kind: str = "roc", ax: Any = None, *, label: str | None = None) -> Any:
        """Draw the curve. Pass the returned axes as `ax` to add another, each with its `label`."""
        from modelsel.display.charts.curves import roc_chart

        choice("kind", kind, ("roc",))
        for name, each in ({None: self} if self.event is not None else self.by_class).items():
            _, caught, cleared = each._ranking.curve()
            heading = ", ".join(str(part) for part in (label, name) if part is not None)
            text = (heading and f"{heading}: ") + f"AUC {with_limits('auc', each._area)}"
            ax = roc_chart(1 - cleared, caught, text, title=self.judged.title("ROC curve"), ax=ax)
        return ax


def roc(
    fit: Any = None,
    score: Any = None,
    event: Any = None,
    *,
    y: Any = None,
    data: Any = None,
    horizon: float | None = None,
) -> Roc:
    """The ROC curve and its area, with DeLong's interval. R counterpart: ``pROC::roc``.

    Call it as ``roc(fit)``, ``roc(fit, data)``, ``roc(validation)`` or ``roc(y, score)``. A
    higher score always means the event: a curve is never flipped.

    Parameters
    ----------
    fit, y
        A fit or a result of `validate`, or else the outcomes.
    score
        Beside outcomes, a number for each row or a frame with a column for each class. Two
        Series are matched by index, and rows with a gap are left out.
    event : optional
        Beside outcomes, the class that high scores point to. The default is that of `glm`.
    data : data frame, optional
        Beside a fit, new rows. Without them the curve is apparent.
    horizon : float, optional
        Beside a Cox model, the time by which its risks are judged, weighted for censoring.

    Returns
    -------
    Roc
        The `curve`, its `auc` and that area's `ci`.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.roc(["no", "no", "yes", "yes"], [0.1, 0.5, 0.4, 0.9]).auc
    0.75
    """
    judged = rows_to_judge(
        fit_or_outcomes(fit, y), score, data, event, "ms.roc", horizon, is_risk=False
    )
    judged.require_classes("ms.roc")
    judged.require_pooling("ms.roc")
    judged.require_variety("ms.roc")
    if judged.scorecard.score is None:
        raise ModelselError(
            Note("This model gives classes but no score to rank.", "use ms.confusion.")
        )
    return Roc(judged)

"""`roc`: the ROC curve, its area, thresholds and DeLong's test."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.assess.judging.confusion import Confusion
from modelsel.assess.judging.delong import RocTest, delong_test
from modelsel.assess.judging.from_arrays import fit_or_outcomes, rows_to_judge
from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.assess.judging.metric_names import figure, limits, with_limits
from modelsel.display import Header, Result, Row, Table
from modelsel.errors import ModelselError, choice, flag, fraction
from modelsel.metrics.intervals import Interval, MetricEstimate
from modelsel.metrics.measures import area, estimate, measure
from modelsel.metrics.ranking import Ranking
from modelsel.notes import Note

_FLOAT_SLACK = 1e-12


@dataclass(frozen=True, repr=False, eq=False)
class Roc(Result):
    """How well a score ranks events above non-events. Several classes each get a curve."""

    judged: JudgedRows

    @property
    def event(self) -> Any:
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
            return estimate(card, measure(card)["auc"]).interval("clipped")
        if (card.grain != 1).any():
            return estimate(card, area(card)).interval("clipped")
        error = np.sqrt([self._ranking.variance])
        return MetricEstimate(self._ranking.auc, error, self.judged.nobs).interval("clipped")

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
    ) -> Confusion:
        """Choose a threshold, and give the confusion matrix there, with `.threshold`.

        By default it maximises Youden's index, sensitivity + specificity - 1. With the costs of
        a false positive and a false negative (each 1 unless given), it minimises the total cost
        in these rows. With `sensitivity` or `specificity`, it reaches at least that, with as much
        as possible of the other. Of equally good thresholds it takes the lowest.
        """
        judged = self._two_classes("A threshold")
        has_costs = cost_fp is not None or cost_fn is not None
        if has_costs + (sensitivity is not None) + (specificity is not None) > 1:
            raise ModelselError("Give costs, or sensitivity=, or specificity=, but only one.")
        thresholds, caught, cleared = self._ranking.curve()
        merit, aim = caught + cleared, "Youden's index"
        if has_costs:
            events, others = self._ranking.sizes
            missed, alarmed = _cost("cost_fn", cost_fn) * events, _cost("cost_fp", cost_fp) * others
            merit = (missed * caught + alarmed * cleared) / (missed + alarmed)
            aim = "the least cost"
        elif sensitivity is not None:
            merit = _merit_of_reaching(
                fraction("sensitivity", sensitivity, ends=True), caught, cleared
            )
            aim = f"a sensitivity of at least {sensitivity:g}"
        elif specificity is not None:
            merit = _merit_of_reaching(
                fraction("specificity", specificity, ends=True), cleared, caught
            )
            aim = f"a specificity of at least {specificity:g}"
        threshold = float(thresholds[np.argmax(merit >= merit.max() - _FLOAT_SLACK)])
        note = f"The threshold was chosen for {aim} on these same rows, which flatters it a little."
        return Confusion.at(replace(judged, own_notes=(*judged.own_notes, note)), threshold)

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
        if self.auc in (0, 1) and self.ci[0] == self.ci[1]:
            notes.append(
                "The classes do not overlap, so the interval is narrower than it should be."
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
        interval = "95% CI" if self.judged.is_resampled else "95% CI (DeLong)"
        return Table(
            self.judged.title("ROC curve"),
            (Header("Event" if is_one else "Class", "left"), Header("AUC"), Header(interval)),
            tuple(rows),
            (self.judged.describe_rows(),),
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


def _merit_of_reaching(wanted: float, own: Floats, other: Floats) -> Floats:
    """Of thresholds whose `own` rate is enough, the best `other` wins, then the most to spare."""
    merit = np.where(own >= wanted - _FLOAT_SLACK, other, -1.0)
    return np.where(merit == merit.max(), own, -1.0)


def _cost(name: str, value: Any) -> float:
    if value is None:
        return 1.0
    if isinstance(value, Real) and 0 < float(value) < np.inf:
        return float(value)
    raise ModelselError(f"{name} must be a positive number, not {value!r}.")


def roc(
    fit: Any = None, score: Any = None, event: Any = None, *, y: Any = None, data: Any = None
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

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.roc(["no", "no", "yes", "yes"], [0.1, 0.5, 0.4, 0.9]).auc
    0.75
    """
    judged = rows_to_judge(fit_or_outcomes(fit, y), score, data, event, "ms.roc", is_risk=False)
    judged.require_classes("ms.roc")
    judged.require_pooling("ms.roc")
    judged.require_variety("ms.roc")
    if judged.scorecard.score is None:
        raise ModelselError(
            Note("This model gives classes but no score to rank.", "use ms.confusion.")
        )
    return Roc(judged)

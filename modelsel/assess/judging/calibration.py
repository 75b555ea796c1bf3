"""`calibration`: whether predicted risks come true as often as they say."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from modelsel.assess.judging.from_arrays import fit_or_outcomes, rows_to_judge
from modelsel.assess.judging.judged_rows import JudgedRows, certainty_notes
from modelsel.assess.judging.metric_names import (
    METRICS,
    calibration_reading,
    figure,
    intervals,
    limits,
)
from modelsel.assess.judging.slope_notes import slope_notes
from modelsel.display import Header, Result, Row, Table
from modelsel.errors import ModelselError, choice
from modelsel.metrics.calibration_curve import SmoothCurve, corrected_curve, smooth_curve
from modelsel.metrics.intervals import Interval
from modelsel.metrics.measures import estimate, measure, widened
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note

_IDEALS = {"slope": "1", "intercept": "0", "observed_expected": "1", "brier": "0", "rmse": "0"}


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """Predictions against what was observed. Several classes share one slope."""

    judged: JudgedRows
    _internal = "judged"

    @cached_property
    def _figures(self) -> dict[str, Interval]:
        if self.judged.reported:
            return self.judged.reported
        card = self.judged.scorecard
        found = {name: estimate(card, each) for name, each in measure(card).items()}
        return intervals(found, card, resampled=False)

    def _value(self, name: str) -> float:
        return self._figures.get(name, Interval(np.nan)).estimate

    @property
    def slope(self) -> float:
        """Below 1, predictions are too extreme. Several classes have one in common."""
        return self._value("slope")

    @property
    def intercept(self) -> float:
        """For two classes, the shift in log odds that the risks need, with the slope held at 1.

        With more classes it is missing, and `tidy` has one for each.
        """
        return self._value("intercept")

    @property
    def observed_expected(self) -> float:
        """For a Cox model, the observed risk by the horizon over the mean predicted one."""
        return self._value("observed_expected")

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities, summed over three or more classes."""
        return self._value("brier")

    @property
    def _is_several(self) -> bool:
        return len(self.judged.classes) > 2

    @cached_property
    def _curves(self) -> dict[Any, SmoothCurve]:
        return {name: _curve_of(each) for name, each in self.judged.by_class().items()}

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The smooth curve: `predicted`, `observed` and its 95% band, by `class` if several."""
        curves = {name: pd.DataFrame(each._asdict()) for name, each in self._curves.items()}
        frame = pd.concat(curves.values(), ignore_index=True)
        if self._is_several:
            frame.insert(0, "class", [name for name, each in curves.items() for _ in each.index])
        return frame

    def _lines(self) -> list[tuple[Any, str, Interval]]:
        figures = self._figures
        by_class = [
            (name, "intercept", figures[f"intercept/{at}"])
            for at, name in enumerate(self.judged.classes)
            if self._is_several
        ]
        return [(None, name, figures[name]) for name in _IDEALS if name in figures] + by_class

    def tidy(self) -> pd.DataFrame:
        """`metric`, `estimate`, `conf_low` and `conf_high`, after `class` if there are several."""
        lines = self._lines()
        rows = [(metric, *interval) for _, metric, interval in lines]
        frame = pd.DataFrame(rows, columns=["metric", *Interval._fields])
        if self._is_several:
            frame.insert(0, "class", pd.Series([line[0] for line in lines], dtype=object))
        return frame

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [*self.judged.notes, *certainty_notes(self.judged.scorecard)]
        notes += slope_notes(self.judged, self._figures)
        if np.isnan(self.slope):
            notes.append(
                "There is no slope: predictions do not vary, or they separate the classes."
            )
        return tuple(notes)

    def table(self) -> Table:
        rows = []
        for name, metric, found in self._lines():
            label = METRICS[metric].label + ("" if name is None else f", {name}")
            cells = figure(metric, found.estimate) or "NA", limits(metric, found)
            rows.append(Row((label, *cells, _IDEALS[metric])))
        return Table(
            self.judged.title("Calibration"),
            (Header("", "left"), *map(Header, ("Estimate", "95% CI", "Ideal"))),
            tuple(rows),
            self.judged.heading(),
            (*calibration_reading(self._figures), *self.judged.on_centres),
            self.notes,
        )

    def plot(self, kind: str = "calibration", ax: Any = None) -> Any:
        """The smooth curve and its band, over the spread of the predictions."""
        from modelsel.display.charts.curves import calibration_chart

        choice("kind", kind, ("calibration",))
        card, curves = self.judged.scorecard, {}
        is_risk = card.probability is not None
        for name, curve in self._curves.items():
            slope = figure("slope", self.slope) or "undefined"
            label = str(name) if self._is_several else f"Slope {slope}"
            label += ", within groups" * (card.centres is not None)
            curves[label] = np.array(curve)
        spread = None
        if not self._is_several:
            predicted: Any = card.probability if is_risk else card.value
            span = (0, 1) if is_risk else None
            spread = np.histogram(predicted, 50, span, weights=card.weights)
        return calibration_chart(
            curves,
            spread,
            quantity="risk" if is_risk else self.judged.name,
            is_risk=is_risk,
            title=self.judged.title("Calibration"),
            ax=ax,
        )


def _curve_of(judged: JudgedRows) -> SmoothCurve:
    def banded(card: Scorecard) -> Scorecard:
        """Centres' baselines are taken out of the curve, so they do not widen its band."""
        return widened(card) if card.centres is None else card

    if judged.optimism is None:
        return smooth_curve(banded(judged.scorecard))
    apparent, samples = judged.optimism
    return corrected_curve(banded(apparent), samples())


def calibration(
    fit: Any = None,
    probability: Any = None,
    *,
    y: Any = None,
    data: Any = None,
    event: Any = None,
    horizon: float | None = None,
) -> Calibration:
    """The calibration slope, intercept, Brier score and curve: ``rms::val.prob``.

    Call it as ``calibration(fit, data)``, ``calibration(validation)`` or
    ``calibration(y, probability)``. On its own rows a maximum-likelihood fit is calibrated by
    construction. Unlike rms, the intercept holds the slope at 1.

    Parameters
    ----------
    fit, y
        A fit or a result of `validate`, or else the outcomes.
    probability
        Beside outcomes, the event's probability, or a frame with a column for each class.
    data : data frame, optional
        Beside a fit, new rows.
    event : optional
        Beside outcomes, the class whose probability is given. The default is that of `glm`.
    horizon : float, optional
        Beside a Cox model, the time by which its risks are judged, weighted for censoring.

    Returns
    -------
    Calibration
        The `slope`, `intercept`, `brier` score and `curve`.

    Examples
    --------
    >>> import modelsel as ms
    >>> round(ms.calibration([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]).brier, 3)
    0.2
    """
    judged = rows_to_judge(
        fit_or_outcomes(fit, y), probability, data, event, "ms.calibration", horizon
    )
    judged.require_pooling("ms.calibration")
    judged.require_variety("ms.calibration")
    if judged.scorecard.probability is None and judged.scorecard.value is None:
        raise ModelselError(
            Note("This model gives no probabilities to calibrate.", "use ms.confusion.")
        )
    return Calibration(judged)

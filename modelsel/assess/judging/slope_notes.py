"""Cautions on calibration: a clear fault, and a slope that hangs on one row."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from modelsel.assess.judging.judged_rows import JudgedRows
from modelsel.assess.judging.metric_names import METRICS, figure, in_prose, with_limits
from modelsel.metrics.intervals import Interval
from modelsel.metrics.measures import MeasuresItself, estimate, slope_of
from modelsel.notes import Note

# One row's pull is worth a caution past both of these: in slope, and in its standard errors.
_LEAST_PULL, _LEAST_ERRORS = 0.15, 0.6


def slope_notes(judged: JudgedRows, figures: Mapping[str, Interval]) -> tuple[str, ...]:
    notes: list[str] = []
    for name in ("slope", "intercept", "observed_expected"):
        found, ideal = figures.get(name, Interval(np.nan)), METRICS[name].ideal
        if found.conf_low > ideal + 1e-9 or found.conf_high < ideal - 1e-9:
            side = "above" if found.estimate > ideal else "below"
            notes.append(
                f"The {in_prose(name)}, {with_limits(name, found)}, is clearly {side} {ideal:g}, "
                "so predictions should not be taken at face value."
            )
    slope = figures.get("slope", Interval(np.nan)).estimate
    has_own_slope = judged.follow_up or isinstance(judged.scorecard, MeasuresItself)
    if judged.setting == "apparent" or has_own_slope or np.isnan(slope):
        return tuple(notes)
    return (*notes, *_one_row_notes(judged, slope))


def _one_row_notes(judged: JudgedRows, reported: float) -> tuple[str, ...]:
    card = replace(judged.scorecard, clusters=None)
    slope = slope_of(card)
    patients = np.maximum(np.bincount(card.rows, card.weights / card.grain), 1)
    row = np.abs(np.bincount(card.rows, card.weights * slope.influence) / patients).argmax()
    rest = card.reweighted(1 - (card.rows == row) / patients[row].round())
    rest = rest.take(rest.weights > 0)
    without = estimate(rest, slope_of(rest))
    pull = without.value - slope.value
    if not abs(pull) > max(_LEAST_PULL, _LEAST_ERRORS * without.std_error):
        return ()
    is_corrected = judged.optimism is not None
    start, what = (slope.value, "of left-out rows ") if is_corrected else (reported, "")
    fact = (
        f"The calibration slope {what}hangs on one row: it is {figure('slope', start)}, but "
        f"{figure('slope', start + pull)} without that row."
    )
    return (Note(fact, f"Check the row labelled {judged.index[row]}.", joint=". "),)

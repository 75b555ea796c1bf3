"""The metrics' names and ranges, and how their figures are written."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from modelsel.display.numbers import decimals_for, fixed, number, percent
from modelsel.metrics.intervals import Interval, IntervalScale, MetricEstimate
from modelsel.metrics.scorecard import Scorecard

_DOUBTFUL_SLOPE = 0.8


class Metric(NamedTuple):
    """`direction` is 1 if more is better, -1 if less is, and 0 if it has an `ideal` value."""

    label: str
    scale: IntervalScale
    direction: int
    decimals: int | None = 3
    ideal: float = 0.0


METRICS = {
    "c_index": Metric("Concordance", "logit", 1),
    "auc": Metric("AUC", "logit", 1),
    "brier": Metric("Brier score", "positive", -1),
    "log_loss": Metric("Log loss", "positive", -1),
    "accuracy": Metric("Accuracy", "share", 1),
    "rmse": Metric("RMSE", "positive", -1, None),
    "mae": Metric("Mean absolute error", "positive", -1, None),
    "r2": Metric("R²", "below_one", 1),
    "slope": Metric("Calibration slope", "plain", 0, 2, 1.0),
    "intercept": Metric("Calibration intercept", "plain", 0, 2),
    "observed_expected": Metric("Observed/expected ratio", "positive", 0, 2, 1.0),
}


def leading_metric(names: Collection[str]) -> str | None:
    """The one by which to rank models."""
    return next((name for name in ("rmse", "c_index", "auc", "accuracy") if name in names), None)


def in_prose(metric: str) -> str:
    """The label as it stands within a sentence."""
    label = METRICS[metric].label
    return label if metric in ("auc", "brier", "rmse", "r2") else label.lower()


def intervals(
    estimates: Mapping[str, MetricEstimate], card: Scorecard, *, resampled: bool
) -> dict[str, Interval]:
    """Each metric's interval. Without resampling the AUC's is DeLong's, as pROC gives it."""
    found = {}
    for name, each in estimates.items():
        scale = METRICS[name.partition("/")[0]].scale
        if scale == "logit":
            if min(each.value, 1 - each.value) < 1e-9:
                # With no overlap DeLong's variance is 0, so count the pairs that share no row.
                each = replace(each, size=min(each.size, card.rarest))
            scale = scale if resampled else "clipped"
        found[name] = each.interval(scale)
    return found


def figure(metric: str, value: float, *, like: float | None = None) -> str:
    """A metric's value, or nothing if it has none. One in the outcome's units is written `like`."""
    if np.isnan(value):
        return ""
    if METRICS[metric].scale == "share":
        return percent(value) if value >= 0 else f"{fixed(100 * value, 1)}%"
    decimals = METRICS[metric].decimals
    if decimals is None:
        size = abs(value if like is None else like)
        return fixed(value, decimals_for(size, 3)) if 1e-4 < size < 1e9 else number(value)
    return fixed(value, decimals) if abs(value) < 1e6 else number(value)


def limits(metric: str, interval: Interval, *, like: float | None = None) -> str:
    """``0.701 to 0.782``, or nothing if there is no interval."""
    if np.isnan(interval.conf_low):
        return ""
    like = interval.estimate if like is None else like
    return " to ".join(figure(metric, limit, like=like) for limit in interval[1:])


def with_limits(metric: str, interval: Interval) -> str:
    """``0.742 (0.701 to 0.782)``."""
    between = limits(metric, interval)
    return figure(metric, interval.estimate) + (f" ({between})" if between else "")


def calibration_reading(figures: Mapping[str, Interval]) -> tuple[str, ...]:
    """What the slope and intercept say is wrong, if anything."""
    slope, sentences = figures.get("slope", Interval(np.nan)), []
    if slope.conf_high < 1 or slope.conf_low > 1:
        fault = "extreme" if slope.estimate < 1 else "cautious"
        sentences.append(f"Predictions are too {fault}: the ideal slope is 1.")
    elif slope.estimate < _DOUBTFUL_SLOPE:
        sentences.append("Predictions may be too extreme: the ideal slope is 1.")
    for name in ("intercept", "observed_expected"):
        found, ideal = figures.get(name, Interval(np.nan)), METRICS[name].ideal
        if found.conf_low > ideal or found.conf_high < ideal:
            sentences.append(
                f"Risks are too {'low' if found.estimate > ideal else 'high'} overall."
            )
    return tuple(dict.fromkeys(sentences))

"""The metrics of a scorecard, each with every entry's influence on it.

An influence is the change in the metric per unit of the entry's weight. Standard errors, paired
differences and clustering all follow from it.
"""

from dataclasses import replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.metrics import recalibration, within_centres
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.ranking import Ranking
from modelsel.metrics.recalibration import SUREST, Regression
from modelsel.metrics.scorecard import Scorecard


class Measured(NamedTuple):
    value: float
    influence: Floats


@runtime_checkable
class MeasuresItself(Protocol):
    """A scorecard whose kind of outcome has metrics of its own."""

    def metrics(self, *, with_influence: bool) -> dict[str, Measured]: ...


def measure(card: Scorecard, *, with_influence: bool = True) -> dict[str, Measured]:
    """Every metric that the scorecard supports. One that is undefined for these rows is NaN.

    With several classes, each has an AUC and an intercept against the rest, under names such as
    "auc/2". The AUC is their mean, and the slope is common to all.
    """
    if isinstance(card, MeasuresItself):
        return card.metrics(with_influence=with_influence)
    return of_predictions(card)


def of_predictions(card: Scorecard, slope: Measured | None = None) -> dict[str, Measured]:
    """Those of numbers, classes and probabilities, whose `slope` may be known already."""
    found = {}
    score = card.score
    if score is not None and score.ndim == 1:
        found = _of_event(card)
    elif score is not None:
        each = [_of_event(card.against_rest(at)) for at in range(score.shape[1])]
        found = {f"{name}/{at}": own[name] for name in each[0] for at, own in enumerate(each)}
        areas = [each[at]["auc"] for at in np.unique(card.y).astype(int)]
        values, influences = zip(*areas, strict=True)
        found["auc"] = Measured(float(np.mean(values)), np.mean(influences, axis=0))
    if card.probability is not None:
        found["slope"] = slope or slope_of(card)
        found["brier"] = mean(card, _squared_errors(card.y, card.probability))
        found["log_loss"] = mean(card, -np.log(np.maximum(chance_given(card), SUREST)))
    if card.classes is not None:
        found["accuracy"] = mean(card, (card.classes == card.y).astype(float))
    if card.value is not None:
        found |= _of_number(card, card.value)
    return found


def estimate(card: Scorecard, measured: Measured) -> MetricEstimate:
    """A metric of predictions that were fixed before these rows were seen."""
    if card.clusters is None:
        deviations = np.sqrt(card.weights * card.grain) * measured.influence
        return MetricEstimate(measured.value, deviations, card.size())
    totals = cluster_totals(card, measured)[np.flatnonzero(np.bincount(card.clusters))]
    count = len(totals)
    return MetricEstimate(measured.value, totals * np.sqrt(count / (count - 1)), count, count - 1)


def cluster_totals(card: Scorecard, measured: Measured) -> Floats:
    """The influence of each cluster."""
    assert card.clusters is not None
    return np.bincount(card.clusters, card.weights * measured.influence).astype(float)


def design_effect(card: Scorecard, clusters: Ints) -> float:
    """How many times larger the variance is for these clusters than for independent entries.

    It is the larger of the factors for the outcome and for the errors, and at least 1.
    """
    y, weights, effects = card.y, card.weights, [1.0]
    errors = y != card.classes if card.value is None else y - card.value
    for values in (y, errors):
        influence = mean(card, values * 1.0).influence
        if independent := (weights * card.grain) @ influence**2:
            totals = np.bincount(clusters, weights * influence)
            effects.append(float(totals @ totals / independent))
    return max(effects)


def mean(card: Scorecard, values: Floats) -> Measured:
    total = card.weights.sum()
    value = float(card.weights @ values / total)
    return Measured(value, (values - value) / total)


def ratio(card: Scorecard, observed: Measured, risks: Floats) -> Measured:
    """Of the `observed` share of events to the mean of the predicted `risks`."""
    if not (expected := mean(card, risks)).value > 0:
        return undefined(card)
    value = observed.value / expected.value
    return Measured(value, (observed.influence - value * expected.influence) / expected.value)


def chance_given(card: Scorecard) -> Floats:
    """The probability that was given to what happened."""
    y, probability = card.y, card.probability
    assert probability is not None
    if probability.ndim == 1:
        return np.where(y == 1, probability, 1 - probability)
    return probability[np.arange(len(y)), y.astype(np.intp)]


def _squared_errors(y: Floats, probability: Floats) -> Floats:
    if probability.ndim == 1:
        return (y - probability) ** 2
    return ((probability - (y[:, None] == np.arange(probability.shape[1]))) ** 2).sum(axis=1)


def area_of(card: Scorecard) -> Measured:
    """The AUC, within folds if there are any."""
    return area(card) if card.folds is None else _area_within_folds(card)


def _of_event(card: Scorecard) -> dict[str, Measured]:
    found = {"auc": area_of(card)}
    if card.probability is not None:
        odds = recalibration.log_odds(card.probability)
        found["intercept"] = _coefficient(card, recalibration.logistic_intercept(card, odds))
    return found


def _of_number(card: Scorecard, value: Floats) -> dict[str, Measured]:
    errors = card.y - value
    squared = mean(card, errors**2)
    total = mean(card, (card.y - mean(card, card.y).value) ** 2)
    rmse = squared.value**0.5
    r2 = undefined(card)
    if np.ptp(card.y[card.weights > 0]) > 0:
        left = squared.value / total.value
        r2 = Measured(1 - left, (left * total.influence - squared.influence) / total.value)
    return {
        "rmse": Measured(rmse, squared.influence / (2 * rmse or 1)),
        "mae": mean(card, np.abs(errors)),
        "r2": r2,
        "slope": slope_of(card),
    }


def _coefficient(card: Scorecard, found: Regression | None) -> Measured:
    return Measured(float(found.coef[0]), found.influence[0]) if found else undefined(card)


def undefined(card: Scorecard) -> Measured:
    return Measured(np.nan, np.zeros(len(card.y)))


def area(card: Scorecard) -> Measured:
    """The AUC, with the influence that gives DeLong's variance."""
    assert card.score is not None
    ranking = Ranking.of(card.y, card.score, card.weights)
    if np.isnan(ranking.auc):
        return undefined(card)
    is_event = card.y == 1
    sizes = card.size(is_event), card.size(~is_event)
    factors = [
        np.sqrt(size / (size - 1)) / total if size > 1 else np.nan
        for size, total in zip(sizes, ranking.sizes, strict=True)
    ]
    wins = _wins(ranking, is_event, card.score)
    return Measured(ranking.auc, (wins - ranking.auc) * np.where(is_event, *factors))


def _wins(ranking: Ranking, is_event: Mask, score: Floats) -> Floats:
    """The share of each entry's pairs in which the event has the higher score."""
    at = np.searchsorted(ranking.scores, score)
    others_below, events_below = ranking.placements
    return np.where(is_event, others_below[at], 1 - events_below[at])


def _area_within_folds(card: Scorecard) -> Measured:
    """The AUC from pairs that one model scored.

    Pairs across folds would compare different models, which pulls a weak model's AUC below one
    half. A fold counts by the information in it, so one that lacks a class counts for nothing.
    """
    y, weights, score, folds = card.y, card.weights, card.score, card.folds
    assert score is not None and folds is not None
    own_pairs = _own_pairs(card)
    parts = []
    for fold in np.unique(folds):
        inside = np.flatnonzero(folds == fold)
        ranking = Ranking.of(y[inside], score[inside], weights[inside])
        if not np.isnan(ranking.auc):
            parts.append((inside, ranking))
    if not parts:
        return undefined(card)
    events, others = np.array([ranking.sizes for _, ranking in parts]).T
    shares = events * others / (events + others)
    shares /= shares.sum()
    value = float(shares @ [ranking.auc for _, ranking in parts])
    influence = np.zeros(len(y))
    for share, (inside, ranking) in zip(shares, parts, strict=True):
        is_event = y[inside] == 1
        # A pair within one cluster would count for it twice, as its event and as its non-event.
        twice = (ranking.auc - value) / (2 * _independent(card, inside))
        deviations = _wins(ranking, is_event, score[inside]) - value - twice
        influence[inside] = share * deviations / np.where(is_event, *ranking.sizes)
    # The trials of one row always tie, and such pairs are commoner in a fold than in the whole.
    untied = 1 - shares @ ([own_pairs[inside].sum() for inside, _ in parts] / (events * others))
    if untied < 1e-9:
        return undefined(card)
    stretch = (1 - own_pairs.sum() / (weights @ y * (weights @ (1 - y)))) / untied
    return Measured(float(np.clip(0.5 + stretch * (value - 0.5), 0, 1)), stretch * influence)


def _own_pairs(card: Scorecard) -> Floats:
    """The pairs that each entry's non-events make with the events of the same row."""
    y, weights, counts = card.y, card.weights, card.counts
    if counts is None:
        return np.bincount(card.rows, weights * y)[card.rows] * weights * (1 - y)
    # A row's pieces differ in their counts, but not in the events of one of those counted.
    events = np.zeros(card.rows.max() + 1)
    np.maximum.at(events, card.rows, weights * y / counts)
    return events[card.rows] * weights * (1 - y)


def _independent(card: Scorecard, entries: Ints) -> int:
    """How many clusters, or else rows, some entries of one fold hold."""
    if card.clusters is None and card.counts is not None:
        return card.take(entries).n_rows
    codes = np.sort((card.rows if card.clusters is None else card.clusters)[entries])
    return 1 + int(np.count_nonzero(np.diff(codes)))


def slope_of(card: Scorecard) -> Measured:
    """The calibration slope alone."""
    probability = card.probability
    if card.value is not None:
        found = recalibration.linear_slope(card, card.value)
    elif probability is None:
        found = None
    elif card.centres is not None:
        found = within_centres.common_slope(card, probability)
    elif probability.ndim == 1:
        found = recalibration.logistic_slope(card, recalibration.log_odds(probability))
    else:
        found = recalibration.multinomial_slope(card, probability)
    return _coefficient(card, found)


def widened(card: Scorecard) -> Scorecard:
    """So that the bands and rates drawn from grouped rows allow for the groups too."""
    if card.clusters is None:
        return card
    return replace(card, grain=card.grain * design_effect(card, card.clusters))

"""Choosing a threshold, and cross-validating that choice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.assess.judging.confusion import Confusion
from modelsel.display import Table
from modelsel.display.numbers import percent
from modelsel.errors import ModelselError, fraction
from modelsel.metrics.ranking import Ranking
from modelsel.metrics.scorecard import Scorecard
from modelsel.resamples import deal_counts, fold_labels, spawn_seeds

_FLOAT_SLACK = 1e-12
_FOLDS, _MOST_REPEATS, _ROWS_OVER_REPEATS = 10, 20, 20_000


@dataclass(frozen=True)
class Aim:
    """What a threshold is chosen for: by default, Youden's index."""

    costs: tuple[float, float] | None = None  # of a false negative and of a false positive
    sensitivity: float | None = None
    specificity: float | None = None

    @classmethod
    def checked(cls, cost_fn: Any, cost_fp: Any, **rates: Any) -> "Aim":
        has_costs = cost_fp is not None or cost_fn is not None
        wanted = {name: rate for name, rate in rates.items() if rate is not None}
        if has_costs + len(wanted) > 1:
            raise ModelselError("Give costs, or sensitivity=, or specificity=, but only one.")
        costs = (_cost("cost_fn", cost_fn), _cost("cost_fp", cost_fp)) if has_costs else None
        return cls(costs, **{name: fraction(name, x, ends=True) for name, x in wanted.items()})

    def describe(self) -> str:
        if self.sensitivity is not None:
            return f"a sensitivity of at least {self.sensitivity:g}"
        if self.specificity is not None:
            return f"a specificity of at least {self.specificity:g}"
        return "the least cost" if self.costs else "Youden's index"

    def threshold(self, ranking: Ranking) -> float:
        """The lowest of the best."""
        thresholds, caught, cleared = ranking.curve()
        merit = caught + cleared
        if self.costs:
            missed, alarmed = np.multiply(self.costs, ranking.sizes)
            merit = (missed * caught + alarmed * cleared) / (missed + alarmed)
        elif self.sensitivity is not None:
            merit = _merit_of_reaching(self.sensitivity, caught, cleared)
        elif self.specificity is not None:
            merit = _merit_of_reaching(self.specificity, cleared, caught)
        return float(thresholds[np.argmax(merit >= merit.max() - _FLOAT_SLACK)])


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


@dataclass(frozen=True, repr=False, eq=False)
class ChosenThreshold(Confusion):
    """The counts at a threshold that these rows chose, with rates that allow for the choice."""

    aim: Aim = Aim()
    seed: int = 0
    _internal = "aim seed"

    @property
    def apparent(self) -> Confusion:
        """The same counts with their own rates, which flatter the threshold, as pROC's do."""
        fact = f"The threshold was chosen for {self.aim.describe()} on the rows that it flatters."
        judged = replace(self.judged, own_notes=(*self.judged.own_notes, fact))
        return Confusion(judged, self.threshold)

    @cached_property
    def _rated(self) -> Floats:
        """Each class's tallies, shared out as thresholds chosen on other rows class its rows."""
        card = self.judged.scorecard
        assert card.score is not None
        scores, at = np.unique(card.score, return_inverse=True)
        cells, tallies = 2 * at + card.y.astype(np.intp), np.zeros((2, 2))
        for held_out in _held_out_shares(card, self.seed):
            training = np.bincount(cells, card.weights * (1 - held_out), 2 * len(scores))
            others, events = training.reshape(-1, 2).T
            if others.any() and events.any():
                seen = others + events > 0
                threshold = self.aim.threshold(Ranking(scores[seen], events[seen], others[seen]))
                said = (2 * card.y + (card.score >= threshold)).astype(np.intp)
                tallies += np.bincount(said, card.weights * held_out, 4).reshape(2, 2)
        if not tallies.sum(axis=1).all():
            raise ModelselError(
                "A class has too few rows or groups to validate a threshold: "
                "read its unvalidated rates from .apparent."
            )
        shares = tallies / tallies.sum(axis=1, keepdims=True)
        return self._tallies.sum(axis=2, keepdims=True) * shares

    def table(self) -> Table:
        own = self.apparent
        how = (
            f"The threshold was chosen for {self.aim.describe()}, and the rates are "
            "cross-validated to allow for that. The counts alone would give a sensitivity of "
            f"{percent(own.sensitivity)} and a specificity of {percent(own.specificity)}."
        )
        table = super().table()
        return replace(table, footer=(*table.footer, how))


def _held_out_shares(card: Scorecard, seed: int) -> Iterator[Floats]:
    """For each fold of each repeat, the share of each entry that it holds out."""
    strata = card.y.astype(np.intp)
    repeats = int(np.clip(_ROWS_OVER_REPEATS / card.size(), 1, _MOST_REPEATS))
    if card.clusters is not None:
        folds = min(_FOLDS, len(np.unique(card.clusters)))
        for each in spawn_seeds(seed, repeats):
            labels = fold_labels(len(strata), folds, each, strata=strata, groups=card.clusters)
            yield from ((labels == fold).astype(float) for fold in range(folds))
        return
    keys, units = np.unique(2 * card.rows + strata, return_inverse=True)
    counts = np.maximum(np.bincount(units, card.weights / card.grain).round(), 1)
    for each in spawn_seeds(seed, repeats):
        dealt = deal_counts(counts, min(_FOLDS, int(counts.sum())), each, keys % 2)
        yield from ((fold / counts)[units] for fold in dealt.T)

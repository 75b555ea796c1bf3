"""Carrying out procedures on shared resamples, and turning the results into estimates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.assess.judging.groups import Groups
from modelsel.assess.judging.judged_rows import scorecard_of
from modelsel.assess.validation.scheme import Scheme
from modelsel.assess.validation.stability import Chosen
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.procedure import Procedure, train
from modelsel.core.task import Task
from modelsel.display.numbers import count
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.metrics.intervals import CORRECTION_ERROR, LINEAR_SLOPE_ERROR, MetricEstimate
from modelsel.metrics.measures import cluster_totals, measure
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note
from modelsel.outcomes.prediction import Prediction, joined_fields
from modelsel.resamples import AnyBootstrap, AnyFolds, Draw, Part
from modelsel.solvers.observations import Response

# After so many bootstrap samples, all but one row in a million has been left out of one.
OUT_OF_BAG_SAMPLES = 30
_MOST_KEPT = 1_000_000  # predictions of bootstrap models, for the calibration curve
FAILURES = (ModelselError, np.linalg.LinAlgError)
_NEED_FOLDS = ("c_index", "auc", "slope", "intercept")  # Leaving out single rows biases these.


@dataclass(frozen=True, eq=False)
class Trainer:
    """A procedure and its task, or without a procedure a prediction that `fixed` holds.

    Positions count along the task's usable rows, which all trainers share.
    """

    task: Task
    procedure: Procedure | None
    fixed: Prediction | None = None
    groups: Groups | None = None

    def attempt(self, training: Part, scored: Ints, seed: int) -> tuple[Prediction, Chosen | None]:
        """Train on some positions, and predict for others."""
        if self.procedure is None:
            assert self.fixed is not None
            return self.fixed.take(scored), None
        model = self.trained(training, seed)
        return self.predict(model, scored), Chosen.of(model)

    def trained(self, training: Part, seed: int) -> Model:
        assert self.procedure is not None
        task, rows = self.task, self.task.rows[training.positions]
        if training.counts is not None:
            task = replace(task.pieces(rows, training.counts), groups=training.blocks)
            rows = task.rows
        return train(self.procedure, task, rows, seed)

    def predict(self, model: Model, positions: Ints) -> Prediction:
        said = model.predict(self.task.columns.take(self.task.rows[positions]))
        if not np.isfinite(said.main).all():
            fact = "The model had no finite prediction for a row that it was to be judged on."
            advice = "leave out predictors that others determine, and terms that can be undefined."
            raise ModelselError(Note(fact, advice))
        return said

    def scorecard(self, part: Part, said: Prediction, **labels: Any) -> Scorecard:
        seen = self.task.response.take(self.task.rows[part.positions])
        card = scorecard_of(self.task.kind, seen, np.arange(len(seen.y)), said, **labels)
        if part.counts is not None:
            card = card.reweighted((part.counts / seen.counts)[card.rows])
        card = replace(card, rows=part.positions[card.rows])
        return self.groups.marked(card) if self.groups else card

    @property
    def everyone(self) -> Part:
        return Part(np.arange(len(self.task.rows)))


class Replicate(NamedTuple):
    """One trainer on one resample, with metrics on its training rows and on all, if needed.

    `said` is of the held-out rows. In the bootstrap it is of all rows, if it is kept.
    """

    said: Prediction | None
    chosen: Chosen | None
    training: dict[str, float]
    overall: dict[str, float]


@dataclass(frozen=True, eq=False)
class Resampler:
    """Called with a resample's number, it gives each trainer's replicate, or why one failed."""

    trainers: tuple[Trainer, ...]
    plan: AnyFolds | AnyBootstrap
    seeds: tuple[int, ...]
    scores_training: bool = False

    def __call__(self, index: int) -> list[Replicate] | str:
        try:
            if isinstance(self.plan, AnyBootstrap):
                draw = self.plan.draw(index)
                return [self._on_sample(each, draw, index) for each in self.trainers]
            training, held_out = self.plan.split(index)
            if not training.size:
                return "No row was left to train on."
            return [self._on_fold(each, training, held_out, index) for each in self.trainers]
        except FAILURES as error:
            return error.args[0]

    def _on_fold(self, trainer: Trainer, training: Part, held_out: Part, index: int) -> Replicate:
        held, seed = held_out.positions, self.seeds[index]
        if not self.scores_training:
            return Replicate(*trainer.attempt(training, held, seed), {}, {})
        said, _ = trainer.attempt(training, np.append(held, training.positions), seed)
        own = trainer.scorecard(training, said.take(slice(len(held), None)))
        return Replicate(said.take(np.arange(len(held))), None, values_of(own), {})

    def _on_sample(self, trainer: Trainer, draw: Draw, index: int) -> Replicate:
        everyone = trainer.everyone
        said, chosen = trainer.attempt(draw.training, everyone.positions, self.seeds[index])
        card = trainer.scorecard(everyone, said)
        drawn = card.reweighted(draw.factors[card.rows])
        is_kept = index < max(OUT_OF_BAG_SAMPLES, _MOST_KEPT / everyone.size)
        return Replicate(said if is_kept else None, chosen, values_of(drawn), values_of(card))


def baseline(fits: Sequence[Fit], columns: Columns, rows: Ints, seen: Response) -> Prediction:
    """The prediction that ignores the predictors. It keeps an offset that all of the fits share."""
    first, offset = fits[0], None
    offsets = first.procedure.formula.offsets
    if offsets and all(fit.procedure.formula.offsets == offsets for fit in fits):
        offset = first.model.pipeline.design(columns.take(rows))[1]
    return first.kind.baseline(seen, offset)


def values_of(card: Scorecard) -> dict[str, float]:
    return {name: each.value for name, each in measure(card, with_influence=False).items()}


def failure_notes(results: Sequence[object]) -> tuple[str, ...]:
    """A count of the failed resamples. If most failed, the rest say too little."""
    reasons = Counter(result for result in results if isinstance(result, str))
    if not reasons:
        return ()
    tally = f"{count(reasons.total())} of {count(len(results))} resamples failed"
    reason = Note.of(reasons.most_common(1)[0][0])
    if 2 * reasons.total() > len(results):
        raise ModelselError(reason.after(f"{tally}, too many to validate the model. "))
    return (
        reason.after(f"{tally} and are left out, which may flatter the estimates. Most often: "),
    )


def cross_validated(
    trainer: Trainer, scheme: Scheme, replicates: dict[int, Replicate]
) -> tuple[dict[str, MetricEstimate], list[Scorecard]]:
    """Estimates and each repeat's predictions, from the successful replicates by number."""
    plan = scheme.plan
    assert not isinstance(plan, AnyBootstrap)
    pooled = scheme.method == "loo"
    cards = [
        trainer.scorecard(part, said, folds=None if pooled else folds)
        for part, said, folds in by_repeat(plan, replicates)
    ]
    estimates = _over_repeats(cards, scheme, scheme.n_units if pooled else plan.count)
    unbiased = [name for name in estimates if not (pooled and name.startswith(_NEED_FOLDS))]
    return {name: estimates[name] for name in unbiased}, cards


def by_repeat(
    plan: AnyFolds, replicates: dict[int, Replicate]
) -> Iterator[tuple[Part, Prediction, Ints]]:
    """The rows that each repeat held out, with their predictions and their folds."""
    for _, own in groupby(replicates, lambda number: number // plan.count):
        numbers = list(own)
        parts = [plan.split(number)[1] for number in numbers]
        folds = np.repeat(np.mod(numbers, plan.count), [len(part.positions) for part in parts])
        said = Prediction.joined([cast(Prediction, replicates[n].said) for n in numbers])
        yield Part(*joined_fields(parts)), said, folds


def _over_repeats(
    cards: Sequence[Scorecard], scheme: Scheme, folds: int
) -> dict[str, MetricEstimate]:
    """Each metric's mean over repeats.

    The variance is that of one pass over the rows, from their influence, enlarged as Nadeau and
    Bengio do for training sets that overlap, plus what is left of the luck of the splits.
    """
    measured, units = [measure(card) for card in cards], scheme.n_units
    pieces = [_independent_pieces(card) for card in cards]
    estimates = {}
    for name in measured[0]:
        values = np.array([each[name].value for each in measured])
        by_unit = np.concatenate(
            [
                cluster_totals(card, each[name]) / np.sqrt(sizes)
                for (card, sizes), each in zip(pieces, measured, strict=True)
            ]
        )
        repeats = max(int(np.isfinite(values).sum()), 1)
        sampling = by_unit * np.sqrt(units / (units - 1) * folds / (folds - 1) / repeats)
        luck = np.nan_to_num(_spread(values)) / np.sqrt(repeats)
        estimates[name] = MetricEstimate(
            mean_of(values), np.append(sampling, luck), units, units - 1
        )
    return estimates


def _independent_pieces(card: Scorecard) -> tuple[Scorecard, Floats]:
    """The card with a cluster for each group or row in each fold, and how many each counts."""
    if card.clusters is not None or card.counts is None:
        clusters = card.rows if card.clusters is None else card.clusters
        return replace(card, clusters=clusters), np.ones(clusters.max() + 1)
    keys = card.rows if card.folds is None else card.rows * (card.folds.max() + 1) + card.folds
    _, first, clusters = np.unique(keys, return_index=True, return_inverse=True)
    return replace(card, clusters=clusters), card.counts[first]


def optimism_corrected(
    apparent: dict[str, float], replicates: Sequence[Replicate], units: int
) -> dict[str, MetricEstimate]:
    """Efron's correction.

    The variance is that of the optimism from sample to sample, plus that of the correction itself.
    """
    estimates, df = {}, max(min(units, len(replicates)) - 1, 1)
    for name, value in apparent.items():
        training = np.array([replicate.training[name] for replicate in replicates])
        overall = np.array([replicate.overall[name] for replicate in replicates])
        # A model that separates its own sample has no slope there, but its poor slope on all
        # rows must still count.
        optimism = np.where(np.isnan(training), mean_of(training), training) - overall
        correction, spread = mean_of(optimism), _spread(optimism) * np.sqrt(1 + 1 / len(optimism))
        is_linear_slope = name == "slope" and "rmse" in apparent
        error = LINEAR_SLOPE_ERROR if is_linear_slope else CORRECTION_ERROR
        deviations = np.append(spread, error * correction)
        estimates[name] = MetricEstimate(value - correction, deviations, units, df)
    return estimates


def mean_of(values: Floats) -> float:
    """The mean of the values that are defined, provided that most are."""
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if 2 * len(defined) >= len(values) else np.nan


def _spread(values: Floats) -> Floats:
    """Deviations whose squares sum to the variance of the values that are defined."""
    defined = np.isfinite(values)
    if defined.sum() < 2:
        return np.full(len(values), np.nan)
    return np.where(defined, values - values[defined].mean(), 0) / np.sqrt(defined.sum() - 1)

"""Carrying out procedures on shared resamples, and turning the results into estimates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.assess.validation.scheme import Scheme
from modelsel.assess.validation.stability import Chosen
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.procedure import Procedure, train
from modelsel.core.task import Task
from modelsel.display.numbers import count
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.measures import cluster_deviations, measure
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note
from modelsel.outcomes.prediction import Prediction
from modelsel.resamples import Bootstrap, Folds
from modelsel.solvers.observations import Response

# The standard error of the bootstrap's correction, as a share of it. Samples of one study do not
# show this error, so it comes from simulation: see "Bootstrap intervals" in docs/validation.md.
CORRECTION_ERROR = 0.4
# After so many bootstrap samples, all but one row in a million has been left out of one.
_KEPT_OUT_OF_BAG = 30
_NEED_FOLDS = ("auc", "slope", "intercept")  # Leaving out one row at a time biases these.


@dataclass(frozen=True, eq=False)
class Trainer:
    """A procedure and its task, or without a procedure a prediction that `fixed` holds.

    Positions count along the task's usable rows, which all trainers share.
    """

    task: Task
    procedure: Procedure | None
    fixed: Prediction | None = None

    def attempt(self, training: Ints, scored: Ints, seed: int) -> tuple[Prediction, Chosen | None]:
        """Train on some positions, and predict for others."""
        if self.procedure is None:
            assert self.fixed is not None
            return self.fixed.take(scored), None
        model = train(self.procedure, self.task, self.task.rows[training], seed)
        return self.predict(model, scored), Chosen.of(model)

    def predict(self, model: Model, positions: Ints) -> Prediction:
        said = model.predict(self.task.columns.take(self.task.rows[positions]))
        if not np.isfinite(said.main).all():
            raise ModelselError("The model had no finite prediction for a held-out row.")
        return said

    def scorecard(self, positions: Ints, said: Prediction, **labels: Any) -> Scorecard:
        seen = self.task.response.take(self.task.rows[positions])
        return self.task.kind.scorecard(seen, positions, said, **labels)


class Replicate(NamedTuple):
    """One trainer on one resample, with metrics on its training rows and on all, if needed."""

    held_out: Ints
    said: Prediction
    chosen: Chosen | None
    training: dict[str, float]
    overall: dict[str, float]


@dataclass(frozen=True, eq=False)
class Resampler:
    """Called with a resample's number, it gives each trainer's replicate, or why one failed."""

    trainers: tuple[Trainer, ...]
    plan: Folds | Bootstrap
    seeds: tuple[int, ...]

    def __call__(self, index: int) -> list[Replicate] | str:
        try:
            if isinstance(self.plan, Bootstrap):
                copies = self.plan.copies(index)
                return [self._on_sample(each, copies, index) for each in self.trainers]
            training, held_out = self.plan.split(index)
            if not len(training):
                return "No row was left to train on."
            score = self._on_fold if self.plan.admitted is None else self._on_part_of_fold
            return [score(each, training, held_out, index) for each in self.trainers]
        except (ModelselError, np.linalg.LinAlgError) as error:
            return error.args[0]

    def _on_fold(self, trainer: Trainer, training: Ints, held_out: Ints, index: int) -> Replicate:
        said, chosen = trainer.attempt(training, held_out, self.seeds[index])
        return Replicate(held_out, said, chosen, {}, {})

    def _on_part_of_fold(
        self, trainer: Trainer, training: Ints, held_out: Ints, index: int
    ) -> Replicate:
        """For a learning curve, which scores the training rows too."""
        said, _ = trainer.attempt(training, np.append(held_out, training), self.seeds[index])
        own = trainer.scorecard(training, said.take(slice(len(held_out), None)))
        return Replicate(held_out, said.take(np.arange(len(held_out))), None, values_of(own), {})

    def _on_sample(self, trainer: Trainer, copies: Ints, index: int) -> Replicate:
        positions = np.arange(len(copies))
        said, chosen = trainer.attempt(np.repeat(positions, copies), positions, self.seeds[index])
        card = trainer.scorecard(positions, said)
        drawn = replace(card, weights=card.weights * copies[card.rows])
        left_out = np.flatnonzero((copies == 0) & (index < _KEPT_OUT_OF_BAG))
        return Replicate(left_out, said.take(left_out), chosen, values_of(drawn), values_of(card))


def baseline(fits: Sequence[Fit], columns: Columns, rows: Ints, seen: Response) -> Prediction:
    """The prediction that ignores the predictors. It keeps an offset that all of the fits share."""
    first, offset = fits[0], None
    offsets = first.procedure.formula.offsets
    if offsets and all(fit.procedure.formula.offsets == offsets for fit in fits):
        offset = first.model.pipeline.design(columns.take(rows))[1]
    return first.kind.baseline(seen, offset)


def values_of(card: Scorecard) -> dict[str, float]:
    return {name: measured.value for name, measured in measure(card).items()}


def failure_notes(results: Sequence[list[Replicate] | str]) -> tuple[str, ...]:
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
    assert isinstance(plan, Folds)
    pooled = scheme.method == "loo"
    cards = _by_repeat(trainer, plan, replicates, scheme.units, pooled=pooled)
    estimates = _over_repeats(cards, plan.count, scheme.n_units)
    unbiased = [name for name in estimates if not (pooled and name.startswith(_NEED_FOLDS))]
    return {name: estimates[name] for name in unbiased}, cards


def _by_repeat(
    trainer: Trainer,
    plan: Folds,
    replicates: dict[int, Replicate],
    units: Ints,
    *,
    pooled: bool,
) -> list[Scorecard]:
    cards = []
    for repeat, labels in enumerate(plan.labels):
        numbers = range(repeat * plan.count, (repeat + 1) * plan.count)
        if found := [replicates[number] for number in numbers if number in replicates]:
            positions = np.concatenate([replicate.held_out for replicate in found])
            parts = zip(*(vars(replicate.said).values() for replicate in found), strict=True)
            said = Prediction(
                *(None if any(p is None for p in part) else np.concatenate(part) for part in parts)
            )
            folds = None if pooled else labels[positions]
            cards.append(trainer.scorecard(positions, said, folds=folds, clusters=units[positions]))
    return cards


def _over_repeats(cards: Sequence[Scorecard], folds: int, units: int) -> dict[str, MetricEstimate]:
    """Each metric's mean over repeats.

    The variance is that of one pass over the rows, from their influence, enlarged as Nadeau and
    Bengio do for training sets that overlap, plus what is left of the luck of the splits.
    """
    measured = [measure(card) for card in cards]
    estimates = {}
    for name in measured[0]:
        values = np.array([each[name].value for each in measured])
        by_unit = np.array(
            [
                cluster_deviations(card, each[name], units)
                for card, each in zip(cards, measured, strict=True)
            ]
        )
        repeats = max(int(np.isfinite(values).sum()), 1)
        sampling = by_unit.ravel() * np.sqrt(folds / (folds - 1) / repeats)
        luck = np.nan_to_num(_spread(values)) / np.sqrt(repeats)
        estimates[name] = MetricEstimate(
            mean_of(values), np.append(sampling, luck), units, units - 1
        )
    return estimates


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
        deviations = np.append(spread, CORRECTION_ERROR * correction)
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

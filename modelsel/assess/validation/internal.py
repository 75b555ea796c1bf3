"""Repeating the procedures of several fits on shared resamples of their own rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from modelsel.assess import parallel
from modelsel.assess.judging.groups import AS_NEW_GROUPS
from modelsel.assess.judging.judged_rows import JudgedRows, Optimism, certainty_notes
from modelsel.assess.judging.metric_names import METRICS, intervals
from modelsel.assess.validation.by_group import GroupPredictions
from modelsel.assess.validation.drift import Drift
from modelsel.assess.validation.replicates import (
    OUT_OF_BAG_SAMPLES,
    Replicate,
    Resampler,
    Trainer,
    baseline,
    by_repeat,
    cross_validated,
    failure_notes,
    optimism_corrected,
    values_of,
)
from modelsel.assess.validation.reselection import SAMPLES, Reselection
from modelsel.assess.validation.result import Validation, Validations
from modelsel.assess.validation.scheme import Request, Scheme
from modelsel.assess.validation.shared_rows import shared_tasks
from modelsel.assess.validation.stability import Stability
from modelsel.core.fit import Fit
from modelsel.core.procedure import train
from modelsel.core.task import Task
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError
from modelsel.interpretation.heading import outcome_name
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.scorecard import Scorecard
from modelsel.models.glm.after_selection import may_select
from modelsel.models.learners.sklearn_learner import SklearnLearner
from modelsel.notes import Note
from modelsel.outcomes.prediction import Prediction
from modelsel.resamples import AnyBootstrap

_FEW_GROUPS = 10
_SEARCH_ERROR = 0.2  # of the optimism; docs/validation-intervals.md gives its source


def by_resampling(
    fits: Sequence[Fit], request: Request, groups: Any, n_jobs: Any, is_comparison: bool
) -> Validations:
    """Repeat every fit's procedure on the same resamples."""
    _refuse_memorisers(fits, request)
    tasks, grouping = shared_tasks(fits, groups, "Validation by resampling")
    task, first = tasks[0], fits[0]
    said = baseline(fits, task.columns, task.rows, task.observed)
    null = Trainer(task, None, said)
    grouping = grouping and grouping.sized_by(null.scorecard(null.everyone, said))
    null, scheme = replace(null, groups=grouping), Scheme.of(task, grouping, request)
    trainers = [Trainer(t, f.procedure, None, grouping) for t, f in zip(tasks, fits, strict=True)]
    wholes = [*(_on_all_rows(fit, each) for fit, each in zip(fits, trainers, strict=True)), said]
    trainers += [null] * is_comparison

    resampler = Resampler(tuple(trainers), scheme.plan, scheme.seeds)
    shows_stability = first.method.selects and not (is_comparison or scheme.method == "bootstrap")
    then = SAMPLES * shows_stability
    results = parallel.run(resampler, len(scheme.plan), n_jobs, "Validating", then=then)
    census, nobs = null.scorecard(null.everyone, said), task.observed.size
    shared = JudgedRows(
        census,
        first.outcome.label,
        first.kind.judged_classes(census.y),
        scheme.method,
        first.require_study().frame.index[task.rows],
        nobs,
        first.cohort.n_rows - nobs,
        own_notes=(*failure_notes(results), *_scheme_notes(fits, task, scheme)),
        census=census,
        groups=grouping,
        follow_up=first.outcome.follow_up,
        shown=outcome_name(first),
    )
    succeeded = {n: each for n, each in enumerate(results) if not isinstance(each, str)}
    runs = [
        _Run(trainer, scheme, wholes[at], {n: each[at] for n, each in succeeded.items()})
        for at, trainer in enumerate(trainers)
    ]
    null_values = values_of(census)
    validations = [runs[at].validation(f, shared, null_values, n_jobs) for at, f in enumerate(fits)]
    drifts = [run.drift() for run in runs] if is_comparison else []
    return Validations(validations, [run.summary[0] for run in runs], drifts)


@dataclass(frozen=True, eq=False)
class _Run:
    """One trainer's successful replicates by number, and what its model of all rows said."""

    trainer: Trainer
    scheme: Scheme
    whole: Prediction
    replicates: dict[int, Replicate]

    @cached_property
    def _apparent(self) -> tuple[Scorecard, dict[str, float]]:
        card = self.trainer.scorecard(self.trainer.everyone, self.whole)
        return card, values_of(card)

    @cached_property
    def summary(self) -> tuple[dict[str, MetricEstimate], list[Scorecard]]:
        """The estimates, and the held-out predictions of each repeat or bootstrap sample."""
        plan, replicates = self.scheme.plan, self.replicates
        if not isinstance(plan, AnyBootstrap):
            estimates, cards = cross_validated(self.trainer, self.scheme, replicates)
            for name in estimates.keys() & {"auc", "c_index"}:
                own = estimates[name]
                luck = self._luck(self._apparent[1][name] - own.value)
                estimates[name] = replace(own, deviations=np.append(own.deviations, luck))
            return estimates, cards
        cards = []
        for number, (said, *_) in replicates.items():
            if said and number < OUT_OF_BAG_SAMPLES and (out := plan.draw(number).left_out).size:
                cards.append(self.trainer.scorecard(out, said.take(out.positions)))
        if not cards:
            raise ModelselError("No bootstrap sample left out a row: use more rows or resamples.")
        samples = list(replicates.values())
        return optimism_corrected(self._apparent[1], samples, self.scheme.n_units), cards

    def _luck(self, optimism: float) -> float:
        """The error that an unstable choice of terms adds, and that no row's influence shows."""
        procedure = self.trainer.procedure
        if not (procedure and may_select(procedure)) or isinstance(
            procedure.learner, SklearnLearner
        ):
            return 0.0
        return _SEARCH_ERROR * max(optimism, 0.0)

    def _on_samples(self) -> Iterator[tuple[Scorecard, Scorecard]]:
        plan, trainer = self.scheme.plan, self.trainer
        assert isinstance(plan, AnyBootstrap)
        for number, (said, *_) in self.replicates.items():
            if said:
                card = trainer.scorecard(trainer.everyone, said)
                yield card.reweighted(plan.draw(number).factors[card.rows]), card

    def drift(self) -> Drift:
        scheme, plan, trainer = self.scheme, self.scheme.plan, self.trainer
        if isinstance(plan, AnyBootstrap):
            said = [(trainer.everyone, each.said) for each in self.replicates.values() if each.said]
            return Drift.of(trainer.task.observed, self.whole, said, 1)
        said = [(part, own) for part, own, _ in by_repeat(plan, self.replicates)]
        folds = scheme.n_units if scheme.method == "loo" else plan.count
        return Drift.of(trainer.task.observed, self.whole, said, folds - 1)  # as in a jackknife

    def validation(
        self, fit: Fit, shared: JudgedRows, null: dict[str, float], n_jobs: int | None
    ) -> Validation:
        scheme, task, (estimates, cards) = self.scheme, self.trainer.task, self.summary
        card = replace(Scorecard.stack(cards, shared.scorecard), folds=None)
        reported = intervals(estimates, shared.scorecard, resampled=True)
        held_out = replace(shared, scorecard=card, reported=reported)
        replicates, reselection = list(self.replicates.values()), None
        resampled = Stability(fit, tuple(each.chosen for each in replicates if each.chosen))
        if scheme.method == "bootstrap":
            notes = _undefined_notes(replicates)
            held_out = replace(held_out, optimism=Optimism(self._apparent[0], self._on_samples))
        else:
            notes = _one_class_notes(cards) if "auc" in estimates else ()
            reselection = Reselection(self.trainer, scheme.seed, n_jobs)
        notes += (*certainty_notes(card), *resampled.estimation_notes)
        inner = None if task.clusters is None else task.clusters[task.rows]
        by_group = GroupPredictions.of(held_out, cards, inner)
        return Validation(
            *(held_out, fit, self._apparent[1], null, notes, by_group, None),
            *(scheme, resampled, reselection),
        )


def _refuse_memorisers(fits: Sequence[Fit], request: Request) -> None:
    if request.method == "bootstrap" and any(fit.method.memorises for fit in fits):
        raise ModelselError(
            "The bootstrap scores a model on rows that it has seen, which flatters a learner that "
            'can memorise them (a forest gets an AUC of 0.9 on noise): use method="cv".'
        )


def _on_all_rows(fit: Fit, trainer: Trainer) -> Prediction:
    """The predictions for the training rows, after refitting if the shared rows are fewer."""
    task = trainer.task
    is_whole = task.observed.size == fit.nobs
    model = fit.model if is_whole else train(fit.procedure, task, task.rows, fit.seed)
    return trainer.predict(model, trainer.everyone.positions)


def _undefined_notes(replicates: Sequence[Replicate]) -> tuple[str, ...]:
    gaps = {
        name: sum(np.isnan(replicate.overall[name]) for replicate in replicates)
        for name in METRICS
        if name in replicates[0].overall
    }
    return tuple(
        f"{METRICS[name].label} is undefined in {count(n)} of {count(len(replicates))} resamples, "
        "as when a model has no predictor; it is estimated from the rest."
        for name, n in gaps.items()
        if 0 < 2 * n <= len(replicates)
    )


def _one_class_notes(cards: Sequence[Scorecard]) -> tuple[str, ...]:
    lacking = total = 0
    for card in cards:
        assert card.folds is not None
        folds = np.unique(card.folds)
        having = (card.folds[card.y == code] for code in np.unique(card.y))
        lacking += len(folds) - len(reduce(np.intersect1d, having, folds))
        total += len(folds)
    if not lacking:
        return ()
    return (
        f"{count(lacking)} of {count(total)} held-out folds lack a class, and so add nothing to "
        "the AUC for it.",
    )


def _scheme_notes(fits: Sequence[Fit], task: Task, scheme: Scheme) -> tuple[str, ...]:
    notes = [AS_NEW_GROUPS] * any(fit.model.mixed for fit in fits)
    seen, name = task.observed, scheme.groups.name if scheme.groups else ""
    is_whole = seen.weights.max() > 1 and (seen.weights == seen.weights.round()).all()
    may_count = task.outcome.classes and is_whole and seen.weight_type == "precision"
    if (seen.trials is not None or may_count) and not scheme.is_grouped:
        notes.append(
            Note(
                "Each row is resampled whole, as a litter or a clinic would be.",
                "if rows merely tally independent patients, give each outcome a row of its own, "
                'with weight_type="frequency".',
            )
        )
    if scheme.is_grouped and scheme.n_units < _FEW_GROUPS:
        notes.append(f"With only {plural(scheme.n_units, 'group')}, the intervals are rough.")
    if any(name in fit.model.pipeline.inputs for fit in fits):
        notes.append(
            f"{name} is both the groups and a predictor, so every held-out row has a value of "
            "it that the model never saw: leave it out of the formula."
        )
    return tuple(notes)

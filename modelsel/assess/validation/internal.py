"""Repeating the procedures of several fits on shared resamples of their own rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np

from modelsel.arrays import Ints
from modelsel.assess import parallel
from modelsel.assess.describe import repeated_identifiers
from modelsel.assess.judging.judged_rows import JudgedRows, certainty_notes
from modelsel.assess.judging.metric_names import METRICS, intervals
from modelsel.assess.validation.replicates import (
    Replicate,
    Resampler,
    Trainer,
    baseline,
    cross_validated,
    failure_notes,
    optimism_corrected,
    values_of,
)
from modelsel.assess.validation.result import Validation, Validations
from modelsel.assess.validation.scheme import Request, Scheme
from modelsel.assess.validation.stability import Stability
from modelsel.core.fit import Fit
from modelsel.core.procedure import train
from modelsel.core.task import Task
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.measures import widened
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note

_FEW_GROUPS = 10


def shared_tasks(fits: Sequence[Fit], groups: Any, purpose: str) -> list[Task]:
    """Each fit's task, cut down to the rows that all can use."""
    studies = [fit.require_study(purpose) for fit in fits]
    rows = reduce(np.intersect1d, (study.task.rows for study in studies))
    codes = None if groups is None else studies[0].grouped(groups).groups
    return [replace(study.task, rows=rows, groups=codes) for study in studies]


def by_resampling(
    fits: Sequence[Fit], request: Request, groups: Any, n_jobs: Any, with_baseline: bool
) -> Validations:
    """Repeat every fit's procedure on the same resamples."""
    _refuse_memorisers(fits, request)
    tasks = shared_tasks(fits, groups, "Validation by resampling")
    task, scheme = tasks[0], Scheme.of(tasks[0], request)
    everyone = np.arange(len(task.rows))
    trainers = [Trainer(each, fit.procedure) for each, fit in zip(tasks, fits, strict=True)]
    apparent = [_apparent(fit, each) for fit, each in zip(fits, trainers, strict=True)]
    said = baseline(fits, task.columns, task.rows, task.observed)
    null = Trainer(task, None, said)
    census = null.scorecard(everyone, said)
    apparent.append(values_of(census))
    trainers += [null] * with_baseline

    resampler = Resampler(tuple(trainers), scheme.plan, scheme.seeds)
    results = parallel.run(resampler, len(scheme.plan), n_jobs, "Validating")
    notes = (*failure_notes(results), *_scheme_notes(task, scheme))
    notes += _grouping_notes(fits, groups, task.rows)
    first = fits[0]
    shared = JudgedRows(
        census,
        first.outcome.label,
        first.kind.judged_classes(census.y),
        scheme.method,
        first.require_study().frame.index[task.rows],
        len(task.rows),
        first.cohort.n_rows - len(task.rows),
        own_notes=notes,
        census=census,
    )
    validations, all_estimates = [], []
    for at, trainer in enumerate(trainers):
        replicates = {n: each[at] for n, each in enumerate(results) if not isinstance(each, str)}
        estimates, card, own_notes = _summarise(trainer, scheme, replicates, apparent[at])
        all_estimates.append(estimates)
        if trainer is not null:
            held_out = replace(
                shared,
                scorecard=widened(card, scheme.groups_of(card.rows)),
                reported=intervals(estimates, resampled=True),
            )
            chosen = tuple(each.chosen for each in replicates.values() if each.chosen)
            stability = Stability(fits[at], chosen, scheme.method == "bootstrap")
            own_notes += (*certainty_notes(card), *stability.estimation_notes)
            validations.append(
                Validation(
                    held_out, fits[at], apparent[at], apparent[-1], own_notes, scheme, stability
                )
            )
    return validations, all_estimates


def _refuse_memorisers(fits: Sequence[Fit], request: Request) -> None:
    if request.method == "bootstrap" and any(fit.method.memorises for fit in fits):
        raise ModelselError(
            "The bootstrap scores a model on rows that it has seen, which flatters a learner that "
            'can memorise them (a forest gets an AUC of 0.9 on noise): use method="cv".'
        )


def _apparent(fit: Fit, trainer: Trainer) -> dict[str, float]:
    """The metrics on the training rows, after refitting if the shared rows are fewer."""
    task, everyone = trainer.task, np.arange(len(trainer.task.rows))
    is_whole = len(task.rows) == fit.nobs
    model = fit.model if is_whole else train(fit.procedure, task, task.rows, fit.seed)
    return values_of(trainer.scorecard(everyone, trainer.predict(model, everyone)))


def _summarise(
    trainer: Trainer,
    scheme: Scheme,
    replicates: dict[int, Replicate],
    apparent: dict[str, float],
) -> tuple[dict[str, MetricEstimate], Scorecard, tuple[str, ...]]:
    """A trainer's estimates, all of its held-out predictions, and any cautions."""
    if scheme.method == "bootstrap":
        samples = list(replicates.values())
        estimates = optimism_corrected(apparent, samples, scheme.n_units)
        cards = [
            trainer.scorecard(each.held_out, each.said) for each in samples if len(each.held_out)
        ]
        if not cards:
            raise ModelselError("No bootstrap sample left out a row: use more rows or resamples.")
        return estimates, Scorecard.stack(cards), _undefined_notes(samples)
    estimates, cards = cross_validated(trainer, scheme, replicates)
    stacked = replace(Scorecard.stack(cards), folds=None, clusters=None)
    return estimates, stacked, _one_class_notes(cards) if "auc" in estimates else ()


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


def _scheme_notes(task: Task, scheme: Scheme) -> tuple[str, ...]:
    notes = []
    weights = task.observed.weights
    is_counted = task.outcome.classes and weights.max() > 1 and (weights == weights.round()).all()
    if task.response.trials is not None or is_counted:
        notes.append(
            "Each row is resampled whole, with all the patients that it counts. If rows merely "
            "tally independent patients, validate on a row for each patient."
        )
    if scheme.is_grouped and scheme.n_units < _FEW_GROUPS:
        notes.append(f"With only {plural(scheme.n_units, 'group')}, the intervals are rough.")
    return tuple(notes)


def _grouping_notes(fits: Sequence[Fit], groups: Any, rows: Ints) -> tuple[str, ...]:
    if groups is None:
        return tuple(
            Note(
                f"Some rows share a value of {name} but were resampled apart, which flatters the "
                "model if they are of one patient.",
                f'use ms.validate with groups="{name}".',
            )
            for name in islice(repeated_identifiers(fits[0].require_study().frame, rows), 1)
        )
    if isinstance(groups, str) and any(groups in fit.model.pipeline.inputs for fit in fits):
        return (
            f"{groups} is both the groups and a predictor, so every held-out row has a value of "
            "it that the model never saw: leave it out of the formula.",
        )
    return ()

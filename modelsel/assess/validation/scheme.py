"""Settling how rows are resampled: the method, folds, repeats and groups."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from modelsel.arrays import Ints
from modelsel.assess.judging.groups import Groups
from modelsel.core.task import Task
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, choice, listing, whole_number
from modelsel.notes import Note
from modelsel.resamples import (
    AnyBootstrap,
    AnyFolds,
    Bootstrap,
    CountedBootstrap,
    CountedFolds,
    CountedLeaveOneOut,
    Folds,
    deal_counts,
    fold_labels,
    spawn_seeds,
)

Resampling = Literal["cv", "bootstrap", "loo"]

_METHOD_OF = {"folds": "cv", "repeats": "cv", "resamples": "bootstrap"}
_LEAST = {"folds": 2, "repeats": 1, "resamples": 2}
_MOST_REPEATS = 10
_ROWS_OVER_REPEATS = 6000


@dataclass(frozen=True)
class Request:
    """The resampling that the user asked of `validate`, `compare` or `learning_curve`."""

    method: Resampling
    seed: int
    folds: int = 10
    repeats: int | None = None
    resamples: int = 200

    @classmethod
    def checked(cls, method: Any, seed: Any, **counts: Any) -> "Request":
        """A count that is not its default, and that the method would ignore, is refused."""
        method = choice("method", method, ("cv", "bootstrap", "loo"))
        given = {
            name: whole_number(name, value, least=_LEAST[name])
            for name, value in counts.items()
            if value is not None
        }
        for name, value in given.items():
            if _METHOD_OF[name] != method and value != getattr(cls, name):
                own = [f"{each}=" for each, owner in _METHOD_OF.items() if owner == method]
                cure = f"use {listing(own, joiner='or')}" if own else "leave it out"
                raise ModelselError(
                    f'{name}= does nothing with method="{method}": {cure}, '
                    f'or give method="{_METHOD_OF[name]}".'
                )
        return cls(method, whole_number("seed", seed), **given)


@dataclass(frozen=True, eq=False)
class Scheme:
    """The resamples of a task's usable rows, and a seed for training on each.

    `units` numbers each row's group, or else the row itself. `n_units` counts those that are
    independent, which under frequency weights are all that the rows stand for.
    """

    method: Resampling
    plan: AnyFolds | AnyBootstrap
    seeds: tuple[int, ...]
    units: Ints
    n_units: int
    strata: Ints | None
    groups: Groups | None
    seed: int

    @classmethod
    def of(cls, task: Task, groups: Groups | None, request: Request) -> "Scheme":
        seen = task.observed
        if groups and not groups.codes.any():
            raise ModelselError("Every row is in the same group: give groups that differ.")
        units = groups.codes if groups else np.arange(len(task.rows))
        strata = task.kind.strata(seen)
        if strata is None and seen.trials is None and task.kind.judged_classes(seen.y):
            strata = seen.y.astype(np.intp)
        for_splits, for_training = spawn_seeds(request.seed, 2)
        is_loo = request.method == "cv" and request.folds == seen.size
        method, n_units = "loo" if is_loo else request.method, int(units.max()) + 1
        splits_counts = seen.is_counted and not groups
        n_units = seen.size if splits_counts else n_units
        plan: AnyFolds | AnyBootstrap
        if method == "bootstrap":
            seeds = tuple(spawn_seeds(for_splits, request.resamples))
            plan = Bootstrap(units, seeds)
            plan = CountedBootstrap.of(seen.counts, strata, seeds) if splits_counts else plan
        elif method == "loo" or (groups and not groups.strays and n_units <= request.folds):
            plan = CountedLeaveOneOut(seen.counts) if splits_counts else Folds(units[None], n_units)
            if request.repeats not in (None, 1):
                raise ModelselError(
                    f"repeats= does nothing when each of {count(n_units)} "
                    f"{'groups' if groups else 'rows'} is left out in turn: "
                    "leave it out, or give fewer folds than that."
                )
        else:
            plan = _dealt_folds(task, strata, groups, request, for_splits)
        seeds = tuple(spawn_seeds(for_training, len(plan)))
        return cls(method, plan, seeds, units, n_units, strata, groups, request.seed)

    @property
    def is_grouped(self) -> bool:
        """Whether the study has groups, and not merely a few rows that must stay together."""
        return self.groups is not None and not self.groups.strays

    def describe(self) -> str:
        """The method as a phrase, such as "stratified 10-fold cross-validation"."""
        strays = self.groups and self.groups.strays
        return self._method() + (f", keeping {strays} together" if strays else "")

    def _method(self) -> str:
        plan = self.plan
        groups = self.groups.describe() if self.groups and self.is_grouped else ""
        whole = groups and f" of {groups}"
        if isinstance(plan, AnyBootstrap):
            return f"the optimism bootstrap with {count(len(plan))} samples{whole}"
        if groups and plan.count == self.n_units:
            return f"cross-validation leaving out each of {groups} in turn"
        if self.method == "loo":
            return "leave-one-out cross-validation"
        text = f"{'' if self.strata is None else 'stratified '}{plan.count}-fold cross-validation"
        repeats = len(plan) // plan.count
        return text + whole + (f", repeated {repeats} times" if repeats > 1 else "")


def _dealt_folds(
    task: Task, strata: Ints | None, groups: Groups | None, request: Request, seed: int
) -> Folds | CountedFolds:
    seen, folds = task.observed, request.folds
    _check_folds(task, strata, folds)
    usual = min(max(round(_ROWS_OVER_REPEATS / seen.size), 1), _MOST_REPEATS)
    seeds = spawn_seeds(seed, request.repeats or usual)
    if seen.is_counted and not groups:
        return CountedFolds(np.array([deal_counts(seen.counts, folds, s, strata) for s in seeds]))
    codes = groups.codes if groups else None
    labels = [fold_labels(len(task.rows), folds, s, strata=strata, groups=codes) for s in seeds]
    return Folds(np.array(labels), folds)


def _check_folds(task: Task, strata: Ints | None, folds: int) -> None:
    if strata is None:
        if folds < (n := task.observed.size) < 2 * folds and task.response.trials is not None:
            fact = (
                f"{n} rows of counts are too few for {folds} folds, "
                "since the AUC needs two in each."
            )
            raise ModelselError(Note(fact, f'give folds={max(n // 2, 2)} or method="loo".'))
        return
    sizes = np.bincount(strata, task.observed.counts).astype(int)
    if rare := [
        at for at, n in enumerate(sizes) if 0 < n < folds and task.kind.every_fold_needs(at)
    ]:
        rarest = min(rare, key=sizes.__getitem__)
        name = task.kind.judged_classes(task.observed.y)[rarest]
        last_resort = "merge or drop that class" if task.outcome.classes else "use more rows"
        cure = f"give folds={sizes[rarest]}" if sizes[rarest] > 1 else last_resort
        raise ModelselError(
            f"The outcome {task.outcome.label!r} is {name!r} in only "
            f"{plural(int(sizes[rarest]), 'row')}, too few for {folds} folds: {cure}."
        )

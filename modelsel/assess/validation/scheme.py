"""Settling how rows are resampled: the method, folds, repeats and groups."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from modelsel.arrays import Ints
from modelsel.core.task import Task
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, choice, listing, whole_number
from modelsel.notes import Note
from modelsel.resamples import Bootstrap, Folds, fold_labels, spawn_seeds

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

    `units` numbers each row's group, or else the row itself.
    """

    method: Resampling
    plan: Folds | Bootstrap
    seeds: tuple[int, ...]
    units: Ints
    strata: Ints | None
    is_grouped: bool
    seed: int

    @classmethod
    def of(cls, task: Task, request: Request) -> "Scheme":
        n, seen = len(task.rows), task.observed
        groups = None
        if task.groups is not None:
            groups = np.unique(task.groups[task.rows], return_inverse=True)[1]
            if not groups.any():
                raise ModelselError("Every row is in the same group: give groups that differ.")
        units = np.arange(n) if groups is None else groups
        strata = task.kind.strata(seen)
        if strata is None and seen.trials is None and task.kind.judged_classes(seen.y):
            strata = seen.y.astype(np.intp)
        for_splits, for_training = spawn_seeds(request.seed, 2)
        plan: Folds | Bootstrap
        method = "loo" if request.method == "cv" and request.folds == n else request.method
        if method == "bootstrap":
            plan = Bootstrap(units, tuple(spawn_seeds(for_splits, request.resamples)))
        elif method == "loo" or (groups is not None and groups.max() < request.folds):
            plan = Folds(units[None], int(units.max()) + 1)
            if request.repeats not in (None, 1):
                raise ModelselError(
                    f"repeats= does nothing when each of {count(plan.count)} "
                    f"{'rows' if groups is None else 'groups'} is left out in turn: "
                    "leave it out, or give fewer folds than that."
                )
        else:
            _check_folds(task, strata, request.folds)
            usual = min(max(round(_ROWS_OVER_REPEATS / n), 1), _MOST_REPEATS)
            labels = [
                fold_labels(n, request.folds, seed, strata=strata, groups=groups)
                for seed in spawn_seeds(for_splits, request.repeats or usual)
            ]
            plan = Folds(np.array(labels), request.folds)
        seeds = tuple(spawn_seeds(for_training, len(plan)))
        return cls(method, plan, seeds, units, strata, groups is not None, request.seed)

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def groups_of(self, rows: Ints) -> Ints | None:
        return self.units[rows] if self.is_grouped else None

    def describe(self) -> str:
        """The method as a phrase, such as "stratified 10-fold cross-validation"."""
        plan, groups = self.plan, plural(self.n_units, "group")
        if isinstance(plan, Bootstrap):
            whole = f" of {groups}" if self.is_grouped else ""
            return f"the optimism bootstrap with {count(len(plan))} samples{whole}"
        if plan.count == self.n_units:
            if self.is_grouped:
                return f"cross-validation leaving out each of {groups} in turn"
            return "leave-one-out cross-validation"
        text = f"{'' if self.strata is None else 'stratified '}{plan.count}-fold cross-validation"
        text += f" of {groups}" if self.is_grouped else ""
        return text + (f", repeated {len(plan.labels)} times" if len(plan.labels) > 1 else "")


def _check_folds(task: Task, strata: Ints | None, folds: int) -> None:
    if strata is None:
        if folds < (n := len(task.rows)) < 2 * folds and task.response.trials is not None:
            fact = (
                f"{n} rows of counts are too few for {folds} folds, "
                "since the AUC needs two in each."
            )
            raise ModelselError(Note(fact, f'give folds={max(n // 2, 2)} or method="loo".'))
        return
    sizes = np.bincount(strata)
    rarest = min(np.flatnonzero(sizes), key=lambda position: sizes[position])
    if sizes[rarest] < folds:
        name = task.kind.judged_classes(task.observed.y)[rarest]
        cure = f"give folds={sizes[rarest]}" if sizes[rarest] > 1 else "merge or drop that class"
        raise ModelselError(
            f"The outcome {task.outcome.label!r} is {name!r} in only "
            f"{plural(int(sizes[rarest]), 'row')}, too few for {folds} folds: {cure}."
        )

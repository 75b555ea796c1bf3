"""The one training path: some rows of a task, prepared and handed to a learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.model import Estimate, MatrixMap, Model, Pipeline
from modelsel.core.procedure import Procedure, Steps
from modelsel.core.study import Task
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Layout
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations
from modelsel.splits import fold_labels, spawn_seeds


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows as a learner sees them.

    `rows` are positions in the task, with repeats in a bootstrap sample. `data` follows them
    unless a step has resampled it. `columns` is what `data.x` encodes, until a step changes that.
    """

    task: Task
    steps: Steps
    rows: Ints
    pipeline: Pipeline
    data: Observations
    columns: Columns | None

    @property
    def family(self) -> Family:
        return self.task.outcome.family

    @property
    def layout(self) -> Layout:
        return self.pipeline.layout

    @property
    def is_sliceable(self) -> bool:
        """Whether `restrict` only ever picks columns of `data.x`."""
        return self.layout.sliceable or self.columns is None

    def model(self, estimate: Estimate) -> Model:
        return Model(self.task.outcome, self.pipeline, estimate)

    def restrict(self, labels: Sequence[str]) -> "Sample":
        """The sample for a formula with these terms alone, coded as R would code it."""
        if self.layout.sliceable or self.columns is None:
            data = self.data.with_columns(self.layout.columns_of(labels))
            return replace(self, pipeline=self.pipeline.select(labels), data=data)
        encoding = self.pipeline.encoding.recode(labels)
        data = replace(self.data, x=encoding.matrix(self.columns))
        return replace(self, pipeline=replace(self.pipeline, encoding=encoding), data=data)

    def mapped(self, matrix_map: MatrixMap) -> "Sample":
        """The sample after a learned step on its matrix."""
        pipeline = replace(self.pipeline, matrix_maps=(*self.pipeline.matrix_maps, matrix_map))
        data = replace(self.data, x=matrix_map.apply(self.data.x))
        return replace(self, pipeline=pipeline, data=data, columns=None)

    def inner_folds(self, folds: int, seed: int) -> Ints:
        """A fold for each of `rows`. Copies of a row, and the rows of a group, share one."""
        if self.task.groups is not None:
            groups = self.task.groups[self.rows]
            folds = min(folds, max(len(np.unique(groups)), 2))
        else:
            groups = self.rows if np.bincount(self.rows).max() > 1 else None
        strata = self.task.strata(self.rows)
        return fold_labels(len(self.rows), folds, seed, strata=strata, groups=groups)

    def split(self, held_out: Mask, seed: int) -> "tuple[Sample, Observations]":
        """An inner fold: its training sample, prepared afresh, and the rows that it holds out.

        Without preparation steps both are simply rows of `data`.
        """
        if not self.steps:
            kept = np.flatnonzero(~held_out)
            columns = None if self.is_sliceable or not self.columns else self.columns.take(kept)
            training = replace(
                self, rows=self.rows[kept], data=self.data.take(kept), columns=columns
            )
            return training, self.data.take(np.flatnonzero(held_out))
        training = prepare(self.steps, self.task, self.rows[~held_out], seed)
        rows = self.rows[held_out]
        x, offset = training.pipeline.design(self.task.columns.take(rows))
        return training, _observations(self.task, rows, x, offset)


def train(procedure: Procedure, task: Task, rows: Ints | None, seed: int) -> Model:
    """Carry out the whole procedure on `rows`, or on every usable row if that is None."""
    return procedure.learner.learn(prepare(procedure.steps, task, rows, seed), seed)


def prepare(steps: Steps, task: Task, rows: Ints | None, seed: int) -> Sample:
    """Learn the steps and the formula's transforms from `rows`, and apply them."""
    # As in R, the fit to all rows keeps transforms learned before incomplete rows were dropped.
    relearn = rows is not None or bool(steps.on_columns)
    everything = rows is None and len(task.rows) == task.columns.n_rows
    rows = task.rows if rows is None else rows
    columns = task.columns if everything else task.columns.take(rows)
    seeds = iter(spawn_seeds(seed, len(steps.on_columns + steps.on_sample)) if steps else ())
    column_maps = []
    for column_step in steps.on_columns:
        column_maps.append(column_step.learn_columns(columns, task.encoding.formula, next(seeds)))
        columns = column_maps[-1].apply(columns)
    encoding = task.encoding.relearn(columns) if relearn else task.encoding
    picked = slice(None) if everything else rows
    data = _observations(task, picked, encoding.matrix(columns), encoding.offset(columns))
    if data.y.min() == data.y.max():
        raise ModelselError(
            f"The outcome {task.outcome.label!r} has one value in all of the training rows: "
            "use data in which it varies."
        )
    sample = Sample(task, steps, rows, Pipeline(tuple(column_maps), encoding), data, columns)
    for sample_step in steps.on_sample:
        sample = sample_step.transform_sample(sample, next(seeds))
    return sample


def _observations(task: Task, rows: Ints | slice, x: Floats, offset: Floats | None) -> Observations:
    return Observations(
        x,
        task.y[rows],
        task.weights[rows],
        np.zeros(len(x)) if offset is None else offset,
        task.encoding.layout.intercept,
        None if task.trials is None else task.trials[rows],
    )

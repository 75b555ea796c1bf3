"""Some rows of a task, and the steps that prepare them for a learner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.balancing import Balancing
from modelsel.core.hazards import Hazards
from modelsel.core.imputed import Imputed
from modelsel.core.model import ColumnMap, Estimate, LinearPredictor, MatrixMap, Model, Pipeline
from modelsel.core.task import Task
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Encoding, Formula, Layout
from modelsel.memory import repeated
from modelsel.resamples import deal_counts, fold_labels, spawn_seeds
from modelsel.solvers.basis import GLM_TOLERANCE
from modelsel.solvers.families import Family
from modelsel.solvers.null_space import null_space
from modelsel.solvers.observations import Observations, Response


@runtime_checkable
class ColumnStep(Protocol):
    """Preparation of the data's columns, before the formula. It never sees the outcome."""

    @property
    def fills_gaps(self) -> bool:
        """Whether rows with a missing predictor stay usable."""

    def learn_columns(self, columns: Columns, formula: Formula, seed: int) -> ColumnMap: ...

    def describe(self) -> str: ...


@runtime_checkable
class SampleStep(Protocol):
    """Preparation of the design matrix or of its rows."""

    def transform_sample(self, sample: "Sample", seed: int) -> "Sample": ...

    def describe(self) -> str: ...


@runtime_checkable
class Imputer(Protocol):
    """Multiple imputation. It sees the training rows' outcome, but never a new row's."""

    @property
    def auxiliary(self) -> tuple[str, ...]:
        """The columns that it reads besides the formula's."""

    @property
    def is_given(self) -> bool:
        """Whether the task came with its imputations, which cannot be made again."""

    def impute(
        self, task: Task, rows: Ints, analysis: Pipeline, seed: int, *, is_resample: bool
    ) -> Imputed:
        """Complete `rows` in a way that suits the `analysis` that follows."""

    def singly(self) -> "Imputer":
        """The step for a learner that cannot use several copies of its rows."""

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Steps:
    """A user's `prepare=`: any `imputer`, the steps on columns, and then the rest, as given.

    A pipeline that was `learned` from other data takes the place of them all.
    """

    on_columns: tuple[ColumnStep, ...] = ()
    on_sample: tuple[SampleStep, ...] = ()
    imputer: Imputer | None = None
    learned: Pipeline | None = None

    def __bool__(self) -> bool:
        return bool(self.on_columns or self.on_sample or self.imputer or self.learned)

    def describe(self) -> list[str]:
        steps = (self.imputer, *self.on_columns, *self.on_sample)
        return [step.describe() for step in steps if step]

    @property
    def fills_gaps(self) -> bool:
        if self.learned:
            return any(each.fills_gaps for each in self.learned.column_maps)
        return bool(self.imputer) or any(step.fills_gaps for step in self.on_columns)


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows as a learner sees them.

    `rows` are positions in the task, with repeats in a bootstrap sample. `data` follows them
    unless it has a `balancing`, or is `imputed` and so has several `copies`: n is `nobs`. `columns`
    is what `data.x` encodes, until a step changes that. Of a resample's model, only the terms and
    predictions are ever read.
    """

    task: Task
    steps: Steps
    rows: Ints
    pipeline: Pipeline
    data: Observations
    columns: Columns | None
    is_resample: bool
    balancing: Balancing | None = None
    imputed: Imputed | None = None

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

    @property
    def nobs(self) -> int:
        """How many real rows lie behind `data`."""
        rows = self.rows[np.unique(self.balancing.origins)] if self.balancing else self.rows
        return self.task.response.take(rows).size if self.task.response.is_counted else len(rows)

    @property
    def single_rows(self) -> Observations:
        """`data`, for a step or learner that cannot weight its rows by their frequencies."""
        if self.balancing or self.copies > 1 or not self.data.response.is_counted:
            return self.data
        once = self.data.with_weights(self.data.response.unit_weights)
        return once.take(repeated(self.data.response.counts, once.x.shape[1]))

    @property
    def clusters(self) -> Ints | None:
        """Those of `rows`."""
        return self.task.clusters_of(self.rows)

    @property
    def copies(self) -> int:
        return self.data.response.copies

    def each_copy(self) -> "list[Sample]":
        """An ordinary sample for each imputation, or else this one alone."""
        if self.copies == 1:
            return [self]
        copies = []
        for number, at in enumerate(np.arange(len(self.data)).reshape(self.copies, -1)):
            columns = None if self.is_sliceable or not self.columns else self.columns.take(at)
            copies.append(replace(self, data=self.data.copy(number), columns=columns, imputed=None))
        return copies

    def with_copies_abreast(self, step: "Callable[[Sample], Sample]") -> "Sample":
        """After a `step` on rows, which sees a row's copies side by side and treats all alike."""
        if (count := self.copies) == 1:
            return step(self)
        abreast = replace(self.data.copy(0), x=np.hstack(np.vsplit(self.data.x, count)))
        done = step(replace(self, data=abreast))
        x, offset = np.vstack(np.hsplit(done.data.x, count)), np.tile(done.data.offset, count)
        response = Response.stacked([done.data.response] * count)
        return replace(done, data=replace(done.data, x=x, response=response, offset=offset))

    @property
    def case_weights(self) -> Floats:
        """The weights of `data` for a learner that has no likelihood to mislead."""
        return self.data.weights / self.balancing.discount if self.balancing else self.data.weights

    def model(self, estimate: Estimate) -> Model:
        """The model of an estimate from `data`, corrected for any balancing."""
        correction = self.balancing.correction if self.balancing else None
        if correction and isinstance(estimate, LinearPredictor):
            estimate = estimate.shifted(correction.shift[1:])
        return Model(self.task.outcome, self.pipeline, estimate, correction)

    def with_hazards(self, model: Model) -> Model:
        """A model of these rows, with the baseline hazards that a Cox model needs for risks."""
        follow_up, data, estimate = self.task.outcome.follow_up, self.data, model.estimate
        if follow_up is None or not isinstance(estimate, LinearPredictor):
            return model
        if model.pipeline is not self.pipeline:
            data = self.real_rows(model.pipeline)
        causes = (replace(data, response=x) for x in self.task.kind.each_cause(data.response)[1:])
        coef = np.array([estimate.equation(), *estimate.of_other_causes(causes)])
        ends, is_aliased = np.array(follow_up.ends), np.isnan(estimate.coefficients()).any()
        if self.is_resample:  # It must predict every row, so it carries its curves on.
            present = np.unique(0 if data.response.stratum is None else data.response.stratum)
            ends = np.where(np.isin(np.arange(len(ends)), present), np.inf, -np.inf)
        hazards = Hazards.learned(self.family, data, coef, ends)
        if is_aliased and not self.is_resample:
            unknown = null_space(replace(data, intercept=True), GLM_TOLERANCE)
            hazards = replace(hazards, null_space=unknown)
        return replace(model, hazards=hazards)

    def recalibrated(
        self, model: Model, folds: "Iterable[tuple[Sample, Estimate, Observations]]"
    ) -> Model:
        """With any correction scaled to suit inner `folds`, tried only if there is one."""
        if not (model.correction and model.correction.shift.any()):
            return model
        said = (
            (fold.balancing.undone(held.response), estimate.predict(held.x, None).main)
            for fold, estimate, held in folds
            if fold.balancing
        )
        return replace(model, correction=model.correction.scaled_to(said))

    def require_real_rows(self, purpose: str) -> None:
        if self.balancing:
            raise ModelselError(f"{purpose} needs the real rows: leave out the balancing.")

    @property
    def may_be_made_up(self) -> bool:
        """Whether a step may have put in values that no row had."""
        return bool(self.balancing) or self.steps.fills_gaps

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

    def unbalanced(self) -> "Sample":
        """The real rows, prepared in the same way."""
        if not self.balancing:
            return self
        return replace(self, data=self.real_rows(self.pipeline), balancing=None)

    def real_rows(self, pipeline: Pipeline) -> Observations:
        """Its rows before any balancing, as a model with this `pipeline` sees them."""
        if imputed := self.imputed:
            return _observations(self.task, imputed.response, *pipeline.design(imputed.columns))
        return self._replayed(pipeline, self.rows)

    def _replayed(self, pipeline: Pipeline, rows: Ints) -> Observations:
        design = pipeline.design(self.task.columns.take(rows))
        return _observations(self.task, self.task.response_of(rows), *design)

    def inner_folds(self, folds: int, seed: int) -> "tuple[Sample, Ints]":
        """The sample, with at most so many folds, and the fold of each of its `rows`.

        Copies of a row, and the rows of a group, share one. A counted row is split into a piece
        for each fold.
        """
        seen, groups = self.task.response.take(self.rows), None
        strata = self.task.kind.strata(seen)
        if seen.is_counted and self.task.groups is None:
            dealt = deal_counts(seen.counts, min(folds, seen.size), seed, strata)
            at, labels = dealt.nonzero()
            task = self.task.pieces(self.rows[at], dealt[at, labels])
            data = self.data if self.steps else replace(self.data.take(at), response=task.response)
            columns = self.columns and self.columns.take(at)
            return replace(self, task=task, rows=task.rows, data=data, columns=columns), labels
        folds = min(folds, int(np.count_nonzero(np.bincount(self.rows))))
        if self.task.groups is not None:
            groups = self.task.groups[self.rows]
            folds = min(folds, max(len(np.unique(groups)), 2))
        elif np.bincount(self.rows).max() > 1:
            groups = self.rows
        return self, fold_labels(len(self.rows), folds, seed, strata=strata, groups=groups)

    def split(self, held_out: Mask, seed: int) -> "tuple[Sample, Observations]":
        """An inner fold: its training sample, prepared afresh, and the rows that it holds out.

        Without preparation steps both are simply rows of `data`. Held-out rows are never
        resampled, but after balancing their classes are weighted as the training rows' are.
        """
        if not self.steps:
            kept = np.flatnonzero(~held_out)
            columns = None if self.is_sliceable or not self.columns else self.columns.take(kept)
            training = replace(
                self, rows=self.rows[kept], data=self.data.take(kept), columns=columns
            )
            return training, self.data.take(np.flatnonzero(held_out))
        training = prepare(self.steps, self.task, self.rows[~held_out], seed)
        # Imputation renumbers counted rows, so the training sample's task may lack these.
        held = replace(training, task=self.task)._replayed(training.pipeline, self.rows[held_out])
        return training, training.balancing.reweighted(held) if training.balancing else held


def prepare(steps: Steps, task: Task, rows: Ints | None, seed: int) -> Sample:
    """Learn the steps and the formula's transforms from `rows`, and apply them."""
    is_resample, imputed = rows is not None, task.imputed if rows is None else None
    rows = task.rows if rows is None else rows
    if steps.imputer or imputed:
        task, rows = task.one_by_one(rows)
    count = len(steps.on_columns + steps.on_sample) + bool(steps.imputer)
    seeds = iter(spawn_seeds(seed, count) if steps else ())
    everything = not is_resample and len(rows) == task.columns.n_rows
    columns = task.columns if everything else task.columns.take(rows)
    seen = task.response if everything else task.response_of(rows)
    if steps.learned:
        data = _observations(task, seen, *steps.learned.design(columns))
        task.kind.check_training(seen)
        return Sample(task, steps, rows, steps.learned, data, None, is_resample)
    # As in R, the fit to all rows keeps transforms learned before incomplete rows were dropped.
    pipeline = Pipeline((), task.encoding)
    if is_resample or steps.on_columns:
        pipeline = _learn_columns(steps, task.encoding, columns, seen, seeds)
    if steps.imputer:
        own_seed = next(seeds)
        imputed = imputed or steps.imputer.impute(
            task, rows, pipeline, own_seed, is_resample=is_resample
        )
    columns = pipeline.prepared(imputed.columns if imputed else columns)
    x, offset = pipeline.encoding.matrix(columns), pipeline.encoding.offset(columns)
    data = _observations(task, imputed.response if imputed else seen, x, offset)
    task.kind.check_training(data.response)
    if imputed:
        pipeline = replace(pipeline, column_maps=(imputed.filling, *pipeline.column_maps))
    sample = Sample(task, steps, rows, pipeline, data, columns, is_resample, None, imputed)
    for sample_step in steps.on_sample:
        sample = sample_step.transform_sample(sample, next(seeds))
    return sample


def _learn_columns(
    steps: Steps, encoding: Encoding, columns: Columns, seen: Response, seeds: Iterator[int]
) -> Pipeline:
    """Multiple imputation comes later, so all of its copies share what is learned here."""
    if seen.is_counted and (steps.on_columns or not encoding.is_static):
        columns = columns.take(repeated(seen.counts, len(encoding.formula.predictors)))
    column_maps = []
    for step in steps.on_columns:
        column_maps.append(step.learn_columns(columns, encoding.formula, next(seeds)))
        columns = column_maps[-1].apply(columns)
    return Pipeline(tuple(column_maps), encoding.relearn(columns))


def _observations(task: Task, seen: Response, x: Floats, offset: Floats | None) -> Observations:
    offset = np.zeros(len(x)) if offset is None else offset
    return Observations(x, seen, offset, task.encoding.layout.intercept)

"""`recalibrate`: a model's level, and perhaps the strength of its slopes, set by a new cohort."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.assess.judging.groups import clusters_in
from modelsel.assess.judging.judged_rows import gaps_to_fill, overlap
from modelsel.clinic.adjusted import AdjustedEstimate, AdjustedFit, require_equation
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.procedure import Method
from modelsel.core.row_options import RowOptions, rows_inside
from modelsel.core.sample import Sample, Steps
from modelsel.core.study import Study
from modelsel.data.frames import as_frame
from modelsel.data.new_rows import as_fitted
from modelsel.display.numbers import capitalised, count, fixed
from modelsel.errors import ModelselError, checks_options, choice, listing

_OWN_ROWS = "The earlier model was fitted to rows among these, so validation on them flatters it."


@checks_options("ms.recalibrate")
def recalibrate(
    model: Fit,
    data: Any,
    *,
    what: str = "intercept",
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    subset: str | None = None,
    horizon: float | None = None,
) -> AdjustedFit:
    """Update a model to a new cohort, without changing how it ranks patients.

    In R this is a `glm` with the linear predictor as its offset, or as its only term.

    Parameters
    ----------
    model
        Any model with coefficients: fitted, loaded or `published`.
    data : data frame
        The new cohort. Its rows are prepared as the model's own were.
    what : {"intercept", "slope"}
        "intercept" estimates the overall level again: the intercept, an ordinal model's
        cut-points, or a Cox model's baseline hazard. "slope" also multiplies every slope by the
        one factor that fits best.
    weights, weight_type, cluster, subset
        As in `glm`, for the new cohort. By default they are the model's own, where `data` has
        their columns and, for a subset, any row inside it.
    horizon : float, optional
        For a Cox model, the time by which it gives risks. By default, the earlier model's.

    Returns
    -------
    AdjustedFit
        A model of the new cohort, with that `factor`. `validate` repeats the updating in each fold.

    Examples
    --------
    >>> import modelsel as ms
    >>> liver = ms.datasets.liver()
    >>> men = ms.glm("disease ~ Age + Albumin", liver, subset="Gender == 'Male'")
    >>> women = ms.recalibrate(men, liver, subset="Gender == 'Female'")
    >>> print(f"{women.predict().mean():.3f}")
    0.648
    """
    what, frame = choice("what", what, ("intercept", "slope")), as_frame(data)
    fit = require_equation(model, "ms.recalibrate").meeting(frame)
    if fit.model.mixed:
        raise ModelselError(
            "A mixed model's level is that of all groups, which one factor cannot move: fit it "
            "again with the new cohort's groups added."
        )
    if what == "intercept" and not fit.kind.level:
        raise ModelselError('A model of matched sets has no intercept: give what="slope".')
    rows = _with_design_of(fit, frame, RowOptions(weights, weight_type, cluster, None, subset))
    study = _new_study(fit, frame, rows)
    updated = AdjustedFit.trained(study, Recalibrating(AdjustedEstimate.of(fit.model), what), 0)
    return updated.at_horizon(fit.horizon if horizon is None else horizon)


def _with_design_of(fit: Fit, frame: pd.DataFrame, given: RowOptions) -> RowOptions:
    """What was not given is the model's own, as when it is validated on new rows."""
    own = fit.cohort
    rows: Ints = np.arange(len(frame))
    if given.weights is None and own.weights and own.weights in frame:
        meaning = given.weight_type or own.weight_type
        given = given._replace(weights=own.weights, weight_type=meaning)
    if given.subset is not None:
        rows = rows_inside(given.subset, frame)
    elif own.subset:
        with suppress(ModelselError):  # The subset may be what set these rows apart.
            rows, given = rows_inside(own.subset, frame), given._replace(subset=own.subset)
    if given.cluster is None and own.cluster and clusters_in(fit, frame, rows)[0]:
        given = given._replace(cluster=own.cluster)
    return given


def _new_study(fit: Fit, frame: pd.DataFrame, options: RowOptions) -> Study:
    """The new cohort, read and prepared as the model's own rows were."""
    pipeline = fit.model.pipeline
    names = (*fit.procedure.formula.response_variables, *pipeline.inputs)
    inside = frame if options.subset is None else frame.iloc[rows_inside(options.subset, frame)]
    fit.new_columns(inside, names)  # refuses, for instance, dates where the model had numbers
    gaps_to_fill(fit, inside)  # refuses a column that is all gaps
    frame = as_fitted(frame, {name: fit.input_levels.get(name, ()) for name in names})
    # Its notes were on the rows that it was learned from.
    pipeline = replace(
        pipeline,
        column_maps=tuple(replace(each, notes=()) for each in pipeline.column_maps),  # type: ignore[type-var]
        encoding=replace(pipeline.encoding, notes=()),
    )
    steps = Steps(learned=pipeline)
    study = Study.of(pipeline.formula, frame, options, steps=steps, outcome=fit.outcome)
    cohort = study.cohort
    notes = (*cohort.notes, *[_OWN_ROWS] * any(overlap(fit, inside, study.task.rows)))
    labels = fit.cohort.labels | cohort.labels
    return replace(study, cohort=replace(cohort, labels=labels, notes=notes))


@dataclass(frozen=True)
class Recalibrating:
    earlier: AdjustedEstimate
    what: str

    def learn(self, sample: Sample, seed: int) -> Model:
        if np.isnan(self.earlier.solution.predictor(sample.data.x)).any():
            raise ModelselError(
                "Some rows combine the predictors in a way that the model could not estimate, and "
                "so have no prediction: leave them out of data."
            )
        factor = None if self.what == "slope" else 1.0
        return sample.model(self.earlier.refitted(sample.data, factor))

    def describe(self) -> str:
        return f"recalibration of an earlier model's {self.what}"

    def _change(self, fit: AdjustedFit) -> str:
        slopes = f"multiplied by {fixed(fit.factor, 2)}" if self.what == "slope" else "kept"
        level = f", and {fit.kind.level} estimated again" * bool(fit.kind.level)
        return f"the earlier model's slopes were {slopes}{level}"

    def method(self, fit: AdjustedFit) -> Method:
        family, how = fit.outcome.family, f"recalibration: {self._change(fit)}"
        return Method(f"Recalibrated {family.model_name}", family.model_phrase, how)

    def account(self, fit: AdjustedFit) -> str:
        return f"{capitalised(self._change(fit))}."

    def cautions(self, fit: AdjustedFit) -> tuple[str, ...]:
        notes = ["The slopes come from another cohort, so they have no intervals or p-values."]
        missing, inputs = fit.cohort.missing, fit.model.pipeline.encoding.formula.predictors
        gaps = listing(f"{name} ({count(missing[name])})" for name in inputs if name in missing)
        if gaps and fit.procedure.steps.fills_gaps:
            notes.append(f"Gaps were filled in as the earlier model fills them: {gaps}.")
        if fit.factor <= 0:
            notes.append("The factor is not positive: here the earlier model ranks rows backwards.")
        return tuple(notes)

"""`recalibrate`: a model's level, and perhaps the strength of its slopes, set by a new cohort."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.clinic.adjusted import AdjustedEstimate, AdjustedFit, require_equation
from modelsel.core.fit import Fit
from modelsel.core.model import Model
from modelsel.core.procedure import Method
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Sample, Steps
from modelsel.core.study import Study
from modelsel.data.frames import as_frame
from modelsel.data.new_rows import as_fitted
from modelsel.display.numbers import capitalised, fixed
from modelsel.errors import ModelselError, checks_options, choice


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
        As in `glm`, for the new cohort.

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
    pipeline, formula = fit.model.pipeline, fit.procedure.formula
    # The checks of new rows, such as for dates where the model had numbers.
    fit.new_columns(frame, names := (*formula.response_variables, *pipeline.inputs))
    frame = as_fitted(frame, {name: fit.input_levels.get(name, ()) for name in names})
    # Its notes were on the rows that it was learned from.
    pipeline = replace(
        pipeline,
        column_maps=tuple(replace(each, notes=()) for each in pipeline.column_maps),  # type: ignore[type-var]
        encoding=replace(pipeline.encoding, notes=()),
    )
    rows, steps = RowOptions(weights, weight_type, cluster, None, subset), Steps(learned=pipeline)
    study = Study.of(pipeline.formula, frame, rows, steps=steps, outcome=fit.outcome)
    labels = fit.cohort.labels | study.cohort.labels
    study = replace(study, cohort=replace(study.cohort, labels=labels))
    updated = AdjustedFit.trained(study, Recalibrating(AdjustedEstimate.of(fit.model), what), 0)
    if np.isnan(updated.predict(type="link").to_numpy()).any():
        raise ModelselError(
            "Some rows combine the predictors in a way that the model could not estimate, and so "
            "have no prediction: leave them out of data."
        )
    return updated.at_horizon(fit.horizon)


@dataclass(frozen=True)
class Recalibrating:
    earlier: AdjustedEstimate
    what: str

    def learn(self, sample: Sample, seed: int) -> Model:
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
        if fit.factor <= 0:
            notes.append("The factor is not positive: here the earlier model ranks rows backwards.")
        return tuple(notes)

"""A model's linear predictors as plain data, which a report prints and a calculator works out."""

from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import LinearPredictor, Model, Pipeline
from modelsel.errors import ModelselError
from modelsel.prep.filters import Filtered
from modelsel.prep.rescaling import Projection, Rescaling


class Sums(NamedTuple):
    """Each has one of the `constants`, and a column of `slopes` on the formula's own columns."""

    constants: Floats
    slopes: Floats


def linear_predictors(model: Model) -> Sums:
    """One for each equation. An ordinal model's is without its cut-points."""
    estimate, slots = model.estimate, model.slots
    if not isinstance(estimate, LinearPredictor):
        raise ModelselError(
            "This kind of model has no coefficients, so others need the fitted model itself, or "
            "the code and data that made it, to get its predictions."
        )
    coef = estimate.equation()
    constants = slots.leads(coef).sum(axis=1) * slots.intercept
    return in_data_units(model.pipeline, slots.slopes(coef).T, constants)


def in_data_units(pipeline: Pipeline, slopes: Floats, constants: Floats | float = 0.0) -> Sums:
    """Sums of the columns that a learner sees, with scaling and components multiplied out."""
    totals = constants + np.zeros(slopes.shape[1])
    for step in reversed(pipeline.matrix_maps):
        if isinstance(step, Filtered):
            continue
        if isinstance(step, Rescaling):
            slopes = slopes / step.spread[:, None]
        elif isinstance(step, Projection):
            slopes = step.loadings @ slopes
        else:
            raise ModelselError(" ".join([*step.definitions(), "No equation can state that step."]))
        totals = totals - step.centre @ slopes
    return Sums(totals, slopes)

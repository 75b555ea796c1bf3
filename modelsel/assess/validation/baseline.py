"""The prediction that every model is held against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit
from modelsel.core.model import Prediction, likeliest_class
from modelsel.formula import Columns
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import regress


def baseline_prediction(
    fits: Sequence[Fit], columns: Columns, rows: Ints, y: Floats, weights: Floats
) -> Prediction:
    """The best prediction for these rows that ignores the predictors.

    It keeps an offset that all of the fits share.
    """
    outcome, offsets = fits[0].outcome, [fit.procedure.formula.offsets for fit in fits]
    if outcome.kind == "multiclass":
        shares = np.bincount(y.astype(np.intp), weights, len(outcome.classes)) / weights.sum()
        response = np.tile(shares, (len(y), 1))
        return Prediction(response, None, likeliest_class(response))
    response = np.full(len(y), weights @ y / weights.sum())
    if offsets[0] and all(each == offsets[0] for each in offsets):
        offset: Any = fits[0].model.pipeline.design(columns.take(rows))[1]
        null = regress(outcome.family, Observations(np.empty((len(y), 0)), y, weights, offset))
        response = null.family.mean(null.coef[0] + offset)
    return Prediction(response)

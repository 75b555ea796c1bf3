"""A Cox model's residuals, as `residuals.coxph` gives them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, choice
from modelsel.solvers.likelihoods import CoxLikelihood, compared

TYPES = ("martingale", "deviance", "score", "dfbeta", "schoenfeld")


def fitted_partial(fit: Fit, purpose: str) -> tuple[Any, Any]:
    """The `Partial` at the fit's estimates, and the centred design."""
    fit.require_study(purpose)
    data = compared(fit.outcome.family, fit.own_sample.data)
    model = CoxLikelihood(fit.outcome.family, data, data.x)
    return model.partial(model.predictor(fit.model.baseline.coef[0])), data.x


def cox_residuals(fit: Fit, kind: str | None, root: Any) -> pd.Series | pd.DataFrame:
    """`root` is that of the model's own covariance. Only "dfbeta" is weighted, as in R."""
    kind = choice("type", kind or "martingale", TYPES)
    fitted, z = fitted_partial(fit, "residuals()")
    sets, names = fitted.sets, list(fit.model.coefficient_names)
    index = fit.row_labels
    if len(index) != len(z):
        raise ModelselError("Each imputation has residuals of its own: fit the complete rows.")
    if kind == "schoenfeld":
        order = np.argsort(sets.event_sets, kind="stable")
        rows, at = sets.events[order], sets.event_sets[order]
        return pd.DataFrame(
            z[rows] - fitted.means(z)[at], pd.Index(sets.times[at], name="time"), names
        )
    if kind in ("score", "dfbeta"):
        scores = fitted.row_scores(z)
        values = scores / sets.weights[:, None] if kind == "score" else scores @ root @ root.T
        return pd.DataFrame(values, index, names)
    values, happened = fitted.residuals / sets.weights, sets.observed > 0
    if kind == "deviance":
        squares = -2 * (values + xlogy(happened, fitted.expected / sets.weights))
        values = np.sign(values) * np.sqrt(np.maximum(squares, 0))
    return pd.Series(values, index, name=kind)

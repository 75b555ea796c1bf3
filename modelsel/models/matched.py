"""The residuals of conditional logistic regression."""

import pandas as pd

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError, choice
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.matched.sets import MatchedSets
from modelsel.solvers.regression import Solution


def matched_residuals(fit: Fit, kind: str | None, solution: Solution) -> pd.Series | pd.DataFrame:
    """Each outcome less its chance within its set, or how far each set moves the estimates.

    A set goes by the index of its first row.
    """
    kind = choice("type", kind or "response", ("response", "dfbeta"))
    fit.require_study("residuals()")
    index, data = fit.row_labels, fit.own_sample.data
    if len(index) != len(data):
        raise ModelselError("Each imputation has residuals of its own: fit the complete rows.")
    model = likelihood(solution.family, data)
    if kind == "response":
        return pd.Series(model.residuals(solution.coef), index, name=fit.outcome.label)
    firsts = MatchedSets.of(data.response).firsts
    shifts = model.row_scores(solution.coef)[firsts] @ solution.root @ solution.root.T
    return pd.DataFrame(shifts, index[firsts], list(fit.model.coefficient_names))

"""A fit as statsmodels' own results object."""

import copy
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelsel.errors import ModelselError

if TYPE_CHECKING:
    from modelsel.models.linear_fit import LinearFit


def to_statsmodels(fit: "LinearFit") -> Any:
    """Let statsmodels fit the same design, starting from our coefficients."""
    from statsmodels.discrete.discrete_model import MNLogit
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS, WLS

    family, solution, sample = fit.family, fit.solution, fit.own_sample
    data, weighted = sample.data, bool((sample.data.weights != 1).any())
    if fit.is_firth or (family.is_multinomial and weighted) or not solution.rank:
        raise ModelselError(
            "statsmodels has no Firth, weighted multinomial or empty model: use tidy() instead."
        )
    index = fit.require_study().frame.index[sample.rows]
    design = np.column_stack([np.ones(len(data)), data.x]) if data.intercept else data.x
    kept = ~solution.aliased[: design.shape[1]]
    exog = pd.DataFrame(design, index=index, columns=fit.coefficient_names).loc[:, kept]
    endog = pd.Series(data.y, index=index, name=fit.outcome.label)
    start = solution.coef[~solution.aliased]
    # Its warnings about separation and links repeat what our notes say.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        if family.is_linear:
            endog = endog - data.offset
            model = WLS(endog, exog, weights=data.weights) if weighted else OLS(endog, exog)
            return model.fit(method="qr")
        if family.is_multinomial:
            method = "bfgs" if solution.is_separated else "newton"
            return MNLogit(endog.astype(int), exog).fit(start, method=method, disp=False)
        offset = data.offset if data.offset.any() else None
        model = GLM(
            endog, exog, copy.deepcopy(family.statsmodels), offset, var_weights=data.weights
        )
        scale = "X2" if family.has_dispersion else None
        return model.fit(start, scale=scale, use_t=family.has_dispersion, wls_method="qr")

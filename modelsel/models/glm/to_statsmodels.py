"""A fit as statsmodels' own results object."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.errors import ModelselError
from modelsel.models.glm.statistics import Statistics
from modelsel.process import caught_warnings


def to_statsmodels(found: Statistics) -> Any:
    """statsmodels' model of the same design, with our coefficients and our covariance."""
    from modelsel.models.glm.statsmodels_results import FormulaData, Source

    solution, model = found.solution, found.fit.model
    if model.slots.cuts or found.fit.cohort.n_sets:
        return _without_formula(found)
    if solution.aliased.any() and solution.null_space is None:
        solution = solution.with_null_space(found.data)
    source = Source(found.fit, ~solution.aliased[: model.slots.width], solution.null_space)
    results = _results(found, source)
    results.model.formula = results.model.data.formula = model.pipeline.formula
    results.model.data.__class__, results.model.data.source = FormulaData, source
    if found.robust:
        root, own = found.robust.root[~found.solution.aliased], results._results
        df = found.coefficients().df
        own.cov_params_default, own.cov_type = root @ root.T, found.robust.name
        own.cov_kwds = {"description": f"Standard errors are {found.robust.name}."}
        own.use_t, own.df_resid_inference = np.isfinite(df), df
        own._cache = {}  # it may have worked out the usual errors already
    return results


def _without_formula(found: Statistics) -> Any:
    """`OrderedModel`, whose later cut-points are log increments, or `ConditionalLogit`."""
    from statsmodels.discrete.conditional_models import ConditionalLogit
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    fit, data, coefficients = found.fit, found.data, found.coefficients()
    if found.is_robust or (data.weights != 1).any() or coefficients.diverge or not fit.terms:
        raise ModelselError(
            f"statsmodels' {found.family.model_name} needs unweighted, independent rows and "
            "finite coefficients: use tidy() instead."
        )
    cuts, slopes = np.split(coefficients.values, [fit.model.slots.cuts])
    kept = ~np.isnan(slopes)
    exog = pd.DataFrame(data.x, columns=list(fit.model.pipeline.layout.names)).loc[:, kept]
    options = {"offset": data.offset} if data.offset.any() else {}
    start = np.concatenate([slopes[kept], cuts[:1], np.log(np.diff(cuts))])
    with caught_warnings():
        if not len(cuts):
            model = ConditionalLogit(data.y, exog, groups=data.response.stratum, **options)
        else:
            from scipy.stats import gumbel_l

            link = gumbel_l if found.family.link == "cloglog" else found.family.link
            model = OrderedModel(data.y, exog, distr=link, **options)
        return model.fit(start_params=start, method="bfgs", disp=False)


def _results(found: Statistics, source: Any) -> Any:
    from statsmodels.discrete.discrete_model import MNLogit
    from statsmodels.regression.linear_model import OLS, WLS

    from modelsel.models.glm import statsmodels_results as ours

    family, solution, sample = found.family, found.solution, found.fit.own_sample
    data, weighted = sample.data, bool((sample.data.weights != 1).any())
    if found.is_firth or (family.is_multinomial and weighted) or not solution.rank:
        raise ModelselError(
            "statsmodels has no Firth, weighted multinomial or empty model: use tidy() instead."
        )
    index = found.fit.row_labels
    exog = source.exog(data.x, index)
    endog = pd.Series(data.y, index=index, name=found.fit.outcome.label)
    start = solution.coef[~solution.aliased]
    kind: type
    # Its warnings about separation and links repeat what our notes say.
    with caught_warnings(), np.errstate(all="ignore"):
        if family.is_linear and not data.response.is_counted:
            endog = endog - data.offset
            model = WLS(endog, exog, weights=data.weights) if weighted else OLS(endog, exog)
            results, kind = model.fit(method="qr"), ours.WLSResults if weighted else ours.OLSResults
        elif family.is_multinomial:
            method = "bfgs" if solution.is_separated else "newton"
            results = MNLogit(endog.astype(int), exog).fit(start, method=method, disp=False)
            kind = ours.MultinomialResults
        else:
            results = _generalised(found, endog, exog, start)
            kind = ours.CountedResults if family.is_linear else ours.GLMResults
    results._results.__class__ = kind
    return results


def _generalised(found: Statistics, endog: Any, exog: pd.DataFrame, coef: Floats) -> Any:
    """Fitting again would factorise the whole design four times, to find what we already have."""
    from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper

    family, solution, data = found.family, found.solution, found.data
    weights, offset = data.response.unit_weights, data.offset if data.offset.any() else None
    # A binomial likelihood needs the counts, but statsmodels' dispersion is right for shares alone.
    if data.response.trials is not None and not family.has_dispersion:
        endog = pd.DataFrame(
            {"events": endog * data.response.trials, "others": (1 - endog) * data.response.trials}
        )
        weights = weights / data.response.trials
    counts = data.response.counts if data.response.is_counted else None
    own = copy.deepcopy(family.statsmodels)
    model = GLM(endog, exog, own, offset, freq_weights=counts, var_weights=weights)
    evaluated = model.fit(coef, maxiter=0, scale="X2" if family.has_dispersion else None)
    root = solution.root[~solution.aliased]
    results = GLMResults(model, coef, root @ root.T, evaluated.scale, use_t=family.has_dispersion)
    results.method, results.mle_settings = evaluated.method, evaluated.mle_settings
    results.fit_history = evaluated.fit_history | {"iteration": solution.iterations}
    results.converged = solution.converged
    return GLMResultsWrapper(results)

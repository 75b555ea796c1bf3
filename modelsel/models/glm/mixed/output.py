"""A mixed model as lme4 prints it, and as statsmodels holds it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit
from modelsel.display import printable
from modelsel.errors import ModelselError
from modelsel.interpretation.random_effects import covariance_of
from modelsel.models.glm import r_printing as r
from modelsel.models.glm.mixed.statistics import MixedStatistics
from modelsel.process import caught_warnings


def variances(fit: Fit) -> pd.DataFrame:
    """A row for each random effect and, in a linear model, one for the residual."""
    found, (group,) = MixedStatistics(fit), fit.procedure.formula.grouping
    own = zip(fit.model.varying_names, covariance_of(fit).diagonal(), strict=True)
    rows = [(group, name, variance) for name, variance in own]
    rows += [("Residual", "", found.dispersion)] * found.is_restricted
    return pd.DataFrame(rows, columns=["group", "term", "variance"])


def random_lines(fit: Fit) -> Iterator[str]:
    """The part of R's `summary` that comes before the fixed effects."""
    found, table = MixedStatistics(fit), variances(fit)
    yield f"Fitted by {found.estimator}"
    if found.is_restricted:
        yield f"REML criterion at convergence: {found.uncertainty.restricted:.1f}"
    figures = {"AIC": found.aic, "BIC": found.bic, "logLik": found.goodness.loglik}
    yield (
        "  ".join(f"{name} {x:.1f}" for name, x in figures.items()) + " (ML)" * found.is_restricted
    )
    yield from ("", "Random effects:")
    spreads, covariance = np.sqrt(table["variance"].to_numpy()), covariance_of(fit)
    columns = [
        list(map(printable, table["term"])),
        r.together(spreads**2, 4),
        r.together(spreads, 4),
    ]
    for earlier in range(len(covariance) - 1):
        with np.errstate(all="ignore"):
            values = covariance[earlier] / spreads[earlier] / spreads[: len(covariance)]
        shown = [f"{x:.2f}" * (at > earlier) for at, x in enumerate(values)]
        columns.append(shown + [""] * found.is_restricted)
    headers = ["Name", "Variance", "Std.Dev.", "Corr", *[""] * len(covariance)][: len(columns)]
    yield from r.matrix(
        table["group"].mask(table["group"].duplicated(), "").tolist(), headers, columns
    )
    groups = f"{printable(table['group'][0])}, {fit.cohort.n_groups}"
    yield from (f"Number of obs: {fit.nobs}, groups:  {groups}", "")


def to_mixed_lm(fit: Fit) -> Any:
    """statsmodels' own `MixedLM`, started from our estimates."""
    from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams

    from modelsel.models.glm.statsmodels_results import FormulaData, Source

    found = MixedStatistics(fit)
    solution, data = found.solution, found.data
    if not found.is_restricted or (data.weights != 1).any() or data.offset.any():
        raise ModelselError(
            "statsmodels' mixed model is linear, without weights or an offset: use tidy(), "
            "variances and random_effects instead."
        )
    study, index = fit.require_study("A statsmodels object"), fit.row_labels
    source = Source(fit, ~solution.aliased, solution.null_space)
    model = MixedLM(
        pd.Series(data.y, index, name=fit.outcome.label),
        source.exog(data.x, index),
        study.per_row("random effects", *study.formula.grouping).to_numpy()[study.task.rows],
        pd.DataFrame(data.response.varying, index, fit.model.varying_names),
    )
    # It cannot start from a singular covariance.
    relative = covariance_of(fit) / found.dispersion
    relative += np.diag(1e-10 * (relative.diagonal() + 1 / np.square(model.exog_re).mean(axis=0)))
    start = MixedLMParams.from_components(solution.coef[~solution.aliased], relative)
    with caught_warnings(), np.errstate(all="ignore"):
        results = model.fit(start, reml=True, method="bfgs")
    model.formula = model.data.formula = fit.model.pipeline.formula
    model.data.__class__, model.data.source = FormulaData, source
    return results

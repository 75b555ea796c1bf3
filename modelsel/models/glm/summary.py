"""A fit as R's `summary` prints it."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from modelsel.display.cells import printable
from modelsel.display.formats.text import wrap
from modelsel.display.result import Text
from modelsel.models.glm import r_printing as r
from modelsel.solvers import regression

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit

_R_FAMILIES = {"gamma": "Gamma", "inverse_gaussian": "inverse.gaussian"}


def summary(fit: "LinearFit") -> Text:
    family = fit.family
    body = _multinomial if family.is_multinomial else _linear if family.is_linear else _generalised
    lines = ["Call:", printable(_call(fit)), "", *body(fit)]
    notes = [line for note in fit.notes for line in wrap(printable(f"Note: {note}"), 80, "  ")]
    return Text("\n".join([*lines, "", *notes] if notes else lines))


def theta_std_error(fit: "LinearFit") -> float:
    """The standard error of a negative binomial's estimated theta, or else NaN."""
    if fit.family.theta is None or fit.outcome.family.theta is not None:
        return math.nan
    data = fit.own_sample.data
    return regression.theta_std_error(fit.family.theta, data.y, fit.means(), data.weights)


def _call(fit: "LinearFit") -> str:
    family, arguments = fit.family, [f"formula = {fit.formula}"]
    if not family.is_linear:
        arguments.append(f'family = "{family.name}", link = "{family.link}"')
    if fit.event is not None:
        arguments.append(f'event = "{fit.event}"')
    if fit.cohort.weights is not None:
        arguments.append(f"weights = {fit.cohort.weights or 'weights'}")
    if fit.is_firth:
        arguments.append("firth = TRUE")
    return f"{'lm' if family.is_linear else 'glm'}({', '.join(arguments)})"


def _linear(fit: "LinearFit") -> Iterator[str]:
    row, df = fit.glance().iloc[0], fit.df_residual
    if fit.study is not None:  # the extreme residuals are single rows, so they are not saved
        yield from (*_residuals(fit), "")
    yield from _coefficients(fit)
    sigma = r.alone(float(f"{row['sigma']:.4g}"))
    yield from ("", f"Residual standard error: {sigma} on {df} degrees of freedom")
    yield from _deleted(fit)
    if model_df := fit.solution.rank - fit.model.pipeline.layout.intercept:
        r2, adjusted, f = (
            f"{row[name]:5.4g}".replace("nan", "NaN")
            for name in ("r_squared", "adj_r_squared", "statistic")
        )
        (p,) = r.p_values(np.array([row["p_value"]]), 4)
        yield f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} "
        yield f"F-statistic: {f} on {model_df} and {df} DF,  p-value: {p}"


def _residuals(fit: "LinearFit") -> Iterator[str]:
    data = fit.own_sample.data
    values = (data.y - fit.means()) * np.sqrt(data.weights)
    yield "Weighted Residuals:" if np.ptp(data.weights) else "Residuals:"
    if fit.df_residual > 5:
        quartiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        largest = np.abs(quartiles).max()
        decimals = max(round(5 - math.log10(largest)), 0) if largest else 5
        yield from r.named_vector(
            ["Min", "1Q", "Median", "3Q", "Max"], quartiles.round(decimals), 4
        )
    elif fit.df_residual > 0:
        yield from r.named_vector([str(row + 1) for row in fit.own_sample.rows], values, 4)
    else:
        yield f"ALL {fit.solution.rank} residuals are 0: no residual degrees of freedom!"


def _generalised(fit: "LinearFit") -> Iterator[str]:
    family = fit.family
    name = _R_FAMILIES.get(family.name, family.name)
    if family.theta is not None:
        name = f"Negative Binomial({r.alone(round(family.theta, 4))})"
    yield from _coefficients(fit)
    if fit.is_firth:
        yield "(z is the signed root of the penalised likelihood ratio)"
    yield from (
        "",
        f"(Dispersion parameter for {name} family taken to be {r.alone(fit.dispersion)})",
    )
    yield ""
    deviances = r.together([fit.goodness.null_deviance, fit.deviance], 5)
    dfs = [str(fit.nobs - fit.model.pipeline.layout.intercept), str(fit.df_residual)]
    for kind, deviance, df in zip(("Null", "Residual"), deviances, dfs, strict=True):
        yield f"{kind:>8} deviance: {deviance}  on {df:>{len(dfs[0])}}  degrees of freedom"
    yield from _deleted(fit)
    yield from (f"AIC: {r.alone(fit.aic, 5)}", "")
    yield f"Number of Fisher Scoring iterations: {fit.solution.iterations}"
    if math.isfinite(error := fit.theta_std_error):
        decimals = max(2 - math.floor(math.log10(error)), 0)
        twice = r.alone(round(2 * fit.loglik, 3))
        if len(twice.partition(".")[2]) < decimals:
            twice = f"{round(2 * fit.loglik, 3):.{decimals}f}"
        yield from ("", "", f"{'Theta:':>20}  {family.theta:.{decimals}f} ")
        yield from (f"{'Std. Err.:':>20}  {error:.{decimals}f} ", "")
        yield f" 2 x log-likelihood:  {twice} "


def _multinomial(fit: "LinearFit") -> Iterator[str]:
    tidy, classes = fit.tidy(), list(map(str, fit.outcome.classes[1:]))
    for caption, column in (("Coefficients:", "estimate"), ("Std. Errors:", "std_error")):
        by_term = tidy[column].to_numpy().reshape(len(classes), -1).T
        yield caption
        yield from r.matrix(classes, fit.coefficient_names, list(map(r.together, by_term)))
        yield ""
    yield from (f"Residual Deviance: {r.alone(fit.deviance)} ", f"AIC: {r.alone(fit.aic)} ")


def _coefficients(fit: "LinearFit") -> Iterator[str]:
    if not fit.coefficient_names:
        yield "No Coefficients"
        return
    aliased = int(fit.solution.aliased.sum())
    yield "Coefficients:" + f" ({aliased} not defined because of singularities)" * (aliased > 0)
    values = fit.tidy()[["estimate", "std_error", "statistic", "p_value"]].to_numpy()
    letter = "t" if fit.family.has_dispersion else "z"
    yield from r.coefficients(fit.coefficient_names, values, letter)


def _deleted(fit: "LinearFit") -> Iterator[str]:
    if n := fit.cohort.n_incomplete:
        yield f"  ({n} observation{'s' * (n > 1)} deleted due to missingness)"

"""A fit as R's `summary` prints it."""

import math
from collections.abc import Iterator

import numpy as np

from modelsel.display import Text, printable
from modelsel.display.formats.text import wrap
from modelsel.models.glm import r_printing as r
from modelsel.models.glm.mixed.output import random_lines
from modelsel.models.glm.statistics import Statistics

_R_FUNCTIONS = {"cox": "coxph", "conditional": "clogit", "ordinal": "polr"}
_R_FAMILIES = {"gamma": "Gamma", "inverse_gaussian": "inverse.gaussian"}


def summary(found: Statistics) -> Text:
    family = found.family
    body = _multinomial if family.is_multinomial else _linear if family.is_linear else _generalised
    body = _cox if family.is_conditional else _ordinal if family.is_ordinal else body
    body = _mixed if family.random else body
    lines = ["Call:", printable(_call(found)), "", *body(found)]
    if found.errors_phrase:
        lines += ["", *wrap(printable(f"Tests are Wald's{found.errors_phrase}."), 80, "  ")]
    said = list(found.fit.notes)
    if found.after_selection:
        said.append(
            "As in R, these p-values ignore the search, so they overstate the evidence. Those of "
            "tidy() and table() allow for it."
        )
    notes = [line for note in said for line in wrap(printable(f"Note: {note}"), 80, "  ")]
    return Text("\n".join([*lines, "", *notes] if notes else lines))


def _call(found: Statistics) -> str:
    family = found.family.without_groups
    arguments = [f"formula = {found.fit.model.pipeline.formula}"]
    if family.is_cox:
        arguments.append(f'ties = "{family.ties}"')
    elif family.is_ordinal:
        arguments.append(f'link = "{family.link}"')
    elif not (family.is_linear or family.is_conditional):
        arguments.append(f'family = "{family.name}", link = "{family.link}"')
    if found.fit.event is not None:
        arguments.append(f'event = "{found.fit.event}"')
    if found.fit.cohort.weights is not None:
        arguments.append(f"weights = {found.fit.cohort.weights or 'weights'}")
    cohort = found.fit.cohort
    options = {"cluster": cohort.cluster, "robust": cohort.robust, "subset": cohort.subset}
    if cohort.weight_type != "precision":
        arguments.append(f'weight_type = "{cohort.weight_type}"')
    arguments += [f'{name} = "{x or name}"' for name, x in options.items() if x is not None]
    if found.is_firth:
        arguments.append("firth = TRUE")
    function = _R_FUNCTIONS.get(family.name, "lm" if family.is_linear else "glm")
    return f"{function}({', '.join(arguments)})"


def _linear(found: Statistics) -> Iterator[str]:
    row, df = found.glance(), found.df_residual
    if found.fit.study is not None:  # the extreme residuals are single rows, so they are not saved
        yield from (*_residuals(found.each_copy()[0]), "")
    yield from _coefficients(found)
    sigma = r.alone(float(f"{row['sigma']:.4g}"))
    yield from ("", f"Residual standard error: {sigma} on {df} degrees of freedom")
    yield from _deleted(found)
    if model_df := found.solution.rank - found.fit.model.slots.intercept:
        r2, adjusted, f = (
            f"{row[name]:5.4g}".replace("nan", "NaN")
            for name in ("r_squared", "adj_r_squared", "statistic")
        )
        (p,) = r.p_values(np.array([row["p_value"]]), 4)
        yield f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} "
        dfs = f"({found.test_name})" if found.tests_by_covariance else f"on {model_df} and {df} DF"
        yield f"F-statistic: {f} {dfs},  p-value: {p}"


def _residuals(found: Statistics) -> Iterator[str]:
    data = found.data
    values = (data.y - found.means()) * np.sqrt(data.response.unit_weights)
    yield "Weighted Residuals:" if np.ptp(data.response.unit_weights) else "Residuals:"
    if found.df_residual > 5 or data.response.is_counted:
        quartiles = data.response.quantiles(values, [0, 0.25, 0.5, 0.75, 1])
        largest = np.abs(quartiles).max()
        decimals = max(round(5 - math.log10(largest)), 0) if largest else 5
        yield from r.named_vector(
            ["Min", "1Q", "Median", "3Q", "Max"], quartiles.round(decimals), 4
        )
    elif found.df_residual > 0:
        yield from r.named_vector([str(row + 1) for row in found.fit.own_sample.rows], values, 4)
    else:
        yield f"ALL {found.solution.rank} residuals are 0: no residual degrees of freedom!"


def _generalised(found: Statistics) -> Iterator[str]:
    family = found.family
    name = _R_FAMILIES.get(family.name, family.name)
    if family.theta is not None:
        name = f"Negative Binomial({r.alone(round(family.theta, 4))})"
    yield from _coefficients(found)
    if found.is_firth:
        yield "(z is the signed root of the penalised likelihood ratio)"
    yield from (
        "",
        f"(Dispersion parameter for {name} family taken to be {r.alone(found.dispersion)})",
    )
    yield ""
    deviances = r.together([found.goodness.null_deviance, found.deviance], 5)
    dfs = [str(found.fit.nobs - found.fit.model.slots.intercept), str(found.df_residual)]
    for kind, deviance, df in zip(("Null", "Residual"), deviances, dfs, strict=True):
        yield f"{kind:>8} deviance: {deviance}  on {df:>{len(dfs[0])}}  degrees of freedom"
    yield from _deleted(found)
    yield from (f"AIC: {r.alone(found.aic, 5)}", "")
    yield f"Number of Fisher Scoring iterations: {found.solution.iterations}"
    if math.isfinite(error := found.theta_std_error):
        decimals = max(2 - math.floor(math.log10(error)), 0)
        twice = r.alone(round(2 * found.goodness.loglik, 3))
        if len(twice.partition(".")[2]) < decimals:
            twice = f"{round(2 * found.goodness.loglik, 3):.{decimals}f}"
        yield from ("", "", f"{'Theta:':>20}  {family.theta:.{decimals}f} ")
        yield from (f"{'Std. Err.:':>20}  {error:.{decimals}f} ", "")
        yield f" 2 x log-likelihood:  {twice} "


def _cox(found: Statistics) -> Iterator[str]:
    row, numbers = found.glance(), found.usual_inference
    yield f"  n= {row['nobs']}, number of events= {row['events']} "
    yield from (*_deleted(found), "", *_coefficients(found), "")
    if not row["df"]:
        return
    with np.errstate(over="ignore"):
        ratios = np.exp([numbers.estimate, -numbers.estimate, numbers.conf_low, numbers.conf_high])
    headers = ["exp(coef)", "exp(-coef)", "lower .95", "upper .95"]
    names = found.fit.model.coefficient_names
    yield from (*r.matrix(names, headers, [r.together(each, 4) for each in ratios]), "")
    yield f"Concordance= {row['concordance']:.3f}  (se = {row['concordance_std_error']:.3f} )"
    name = found.test_name if found.tests_by_covariance else "Likelihood ratio"
    (p,) = r.p_values(np.array([row["p_value"]]), 1)
    statistic = f"{row['statistic']:.4g}".replace("nan", "NA")
    yield f"{name} test= {statistic}  on {row['df']} df,   p={p}"


def _ordinal(found: Statistics) -> Iterator[str]:
    model, numbers = found.fit.model, np.array(found.usual_inference[:3])
    cuts, headers = model.slots.cuts, ["Value", "Std. Error", "t value"]
    for caption, own in (("Coefficients:", slice(cuts, None)), ("Intercepts:", slice(cuts))):
        if names := model.coefficient_names[own]:
            columns = [r.together(each, 4) for each in numbers[:, own]]
            yield from (caption, *r.matrix(names, headers, columns), "")
    yield from (f"Residual Deviance: {r.alone(found.deviance)} ", f"AIC: {r.alone(found.aic)} ")
    yield from _deleted(found)


def _mixed(found: Statistics) -> Iterator[str]:
    yield from random_lines(found.fit)
    yield from _coefficients(found)
    yield from _deleted(found)


def _multinomial(found: Statistics) -> Iterator[str]:
    model, classes = found.fit.model, list(map(str, found.fit.outcome.classes[1:]))
    for caption, values in zip(
        ("Coefficients:", "Std. Errors:"), found.usual_inference[:2], strict=True
    ):
        by_term = map(r.together, model.slots.by_equation(values).T)
        yield from (caption, *r.matrix(classes, model.coefficient_names, list(by_term)))
        yield ""
    yield from (f"Residual Deviance: {r.alone(found.deviance)} ", f"AIC: {r.alone(found.aic)} ")


def _coefficients(found: Statistics) -> Iterator[str]:
    if not found.fit.model.coefficient_names:
        yield "No Coefficients"
        return
    aliased = int(found.solution.aliased.sum())
    yield "Coefficients:" + f" ({aliased} not defined because of singularities)" * (aliased > 0)
    values = np.column_stack(found.usual_inference[:4])
    letter = "z" if np.isinf(found.coefficients().df) else "t"
    yield from r.coefficients(found.fit.model.coefficient_names, values, letter)


def _deleted(found: Statistics) -> Iterator[str]:
    if n := found.fit.cohort.n_incomplete:
        yield f"  ({n} observation{'s' * (n > 1)} deleted due to missingness)"

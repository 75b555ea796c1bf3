"""What a reader of a fitted model must be told."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from modelsel.arrays import Mask
from modelsel.errors import listing

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit

_NOTABLE_DISPERSION = 1.5


def glm_notes(fit: "LinearFit") -> Iterator[str]:
    solution, family = fit.solution, fit.family
    if solution.aliased.any():
        yield (
            f"No estimate for {_named(fit, solution.aliased)}: aliased, that is, empty or fully "
            "determined by earlier terms in these rows."
        )
    if solution.is_separated:
        yield _separation(fit)
    if fit.df_residual <= 0:
        yield "The model has as many coefficients as rows, so it fits them exactly."
    elif family.has_dispersion and fit.deviance <= 1e-20 * fit.goodness.null_deviance:
        yield "The fit is exact: a predictor may be the outcome in another form."
    if family.theta != fit.outcome.family.theta and np.isnan(fit.theta_std_error):
        yield 'The counts vary no more than Poisson counts do, so family="poisson" is enough.'
    if family.name == "poisson" or (
        family.name == "binomial" and sum(fit.cohort.class_sizes) > fit.nobs
    ):
        yield from _overdispersion(fit)
    if family.name == "poisson" and fit.outcome.classes and not fit.procedure.formula.offsets:
        yield (
            "Two classes vary less than Poisson counts, so the usual intervals are too wide: "
            'report risk ratios with robust="HC0".'
        )
    if family.link in ("inverse", "1/mu^2") and fit.terms:
        yield (
            f"Under the {family.link} link a positive coefficient means a lower mean. "
            'For ratios of means, use link="log".'
        )
    if fit.cohort.weights is not None and fit.goodness.rounds_weights:
        yield (
            "As in R, the log-likelihood, AIC and BIC round each weight to a whole number of "
            'trials. For sampling weights, use family="quasibinomial" and robust errors.'
        )


def _named(fit: "LinearFit", coefficients: Mask) -> str:
    in_any_class = coefficients.reshape(fit.family.n_equations, -1).any(axis=0)
    return listing(np.array(fit.coefficient_names)[in_any_class])


def _separation(fit: "LinearFit") -> str:
    limits, family = fit.solution.limits, fit.family
    culprits = np.isinf(limits).reshape(family.n_equations, -1)
    if fit.model.pipeline.layout.intercept and culprits[:, 1:].any():
        culprits[:, 0] = False
    outcomes = "zero counts" if family.is_count else "outcomes"
    text = (
        f"Separation: some {outcomes} are predicted perfectly by {_named(fit, culprits)}, so the "
        "estimate is infinite and has no Wald interval or p-value."
    )
    if np.isnan(limits).any():
        text += f" This leaves {_named(fit, np.isnan(limits))} undetermined."
    if family.is_binomial:
        return f"{text} For finite estimates, use ms.glm with firth=True."
    return f'{text} Merge sparse levels, or use ci="profile" for a one-sided interval.'


def _overdispersion(fit: "LinearFit") -> Iterator[str]:
    dispersion, df = fit.pearson_dispersion, fit.df_residual
    if dispersion > _NOTABLE_DISPERSION and special.chdtrc(df, dispersion * df) < 0.01:
        other = ' or "negative_binomial"' if fit.family.is_count else ""
        yield (
            f"The outcome varies {dispersion:.1f} times as much as this family allows, so the "
            f'usual intervals are too narrow: use family="quasi{fit.family.name}"{other}.'
        )

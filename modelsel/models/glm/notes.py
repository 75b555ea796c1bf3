"""What a reader of a fitted model must be told."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from modelsel.errors import listing
from modelsel.models.glm.statistics import Statistics
from modelsel.notes import Note

_NOTABLE_DISPERSION = 1.5


def glm_notes(found: Statistics) -> Iterator[str]:
    solution, family = found.solution, found.family
    if solution.aliased.any():
        names = found.fit.model.names_of(solution.aliased)
        yield Note(
            f"No estimate for {listing(names)}: aliased, that is, empty or fully determined by "
            "earlier terms in these rows.",
            columns=found.fit.model.sources_of(names),
        )
    if solution.is_separated:
        yield _separation(found)
    if found.df_residual <= 0:
        yield "The model has as many coefficients as rows, so it fits them exactly."
    elif family.has_dispersion and found.deviance <= 1e-20 * found.goodness.null_deviance:
        yield "The fit is exact: a predictor may be the outcome in another form."
    if family.theta != found.fit.outcome.family.theta and np.isnan(found.theta_std_error):
        yield 'The counts vary no more than Poisson counts do, so family="poisson" is enough.'
    if family.name == "poisson" or (
        family.name == "binomial" and sum(found.fit.cohort.class_sizes) > found.fit.nobs
    ):
        yield from _overdispersion(found)
    if (
        family.name == "poisson"
        and found.fit.outcome.classes
        and not found.fit.procedure.formula.offsets
    ):
        yield (
            "Two classes vary less than Poisson counts, so the usual intervals are too wide: "
            'report risk ratios with robust="HC0".'
        )
    if family.link in ("inverse", "1/mu^2") and found.fit.terms:
        yield (
            f"Under the {family.link} link a positive coefficient means a lower mean. "
            'For ratios of means, use link="log".'
        )
    if found.fit.cohort.weights is not None and found.goodness.rounds_weights:
        yield (
            "As in R, the log-likelihood, AIC and BIC round each weight to a whole number of "
            'trials. For sampling weights, use family="quasibinomial" and robust errors.'
        )


def _separation(found: Statistics) -> Note:
    limits, family, model = found.solution.limits, found.family, found.fit.model
    infinite = np.isinf(limits)
    if model.slots.intercept and model.slots.slopes(infinite).any():
        model.slots.by_equation(infinite)[:, 0] = False
    culprits, undetermined = model.names_of(infinite), model.names_of(np.isnan(limits))
    outcomes = "zero counts" if family.is_count else "outcomes"
    text = (
        f"Separation: some {outcomes} are predicted perfectly by {listing(culprits)}, so the "
        "estimate is infinite and has no Wald interval or p-value."
    )
    if undetermined:
        text += f" This leaves {listing(undetermined)} undetermined."
    columns = model.sources_of(culprits + undetermined)
    if family.is_binomial:
        cure = "For finite estimates, use ms.glm with firth=True."
        return Note(text, cure, joint=". ", columns=columns)
    cure = 'Merge sparse levels, or use ci="profile" for a one-sided interval.'
    return Note(f"{text} {cure}", columns=columns)


def _overdispersion(found: Statistics) -> Iterator[str]:
    dispersion, df = found.pearson_dispersion, found.df_residual
    if dispersion > _NOTABLE_DISPERSION and special.chdtrc(df, dispersion * df) < 0.01:
        other = ' or "negative_binomial"' if found.family.is_count else ""
        yield (
            f"The outcome varies {dispersion:.1f} times as much as this family allows, so the "
            f'usual intervals are too narrow: use family="quasi{found.family.name}"{other}.'
        )

"""What a reader of a fitted model must be told."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
from scipy import special

from modelsel.display.numbers import count
from modelsel.errors import listing
from modelsel.formula.layout import TermLayout
from modelsel.interpretation.random_effects import variation_notes
from modelsel.models.glm.statistics import Statistics
from modelsel.notes import Note
from modelsel.solvers.families import Family

_NOTABLE_DISPERSION = 1.1  # beyond which over 6% of true nulls are rejected
_NOTABLE_IF_SPARSE = 1.3
_SPARSE_DEVIANCE = 0.8  # for each degree of freedom, as when counts average under 0.3
_FEWEST_SETS = 10
_LARGEST_SET = 10  # In sets of m rows, log odds ratios are about m / (m - 1) times too large.


def glm_notes(found: Statistics) -> Iterator[str]:
    solution, family = found.solution, found.family
    if solution.aliased.any():
        names = found.fit.model.names_of(solution.aliased)
        by_matching = " or by the matching" * bool(found.fit.cohort.n_sets)
        yield Note(
            f"No estimate for {listing(names)}: aliased, that is, empty or fully determined by "
            f"earlier terms{by_matching} in these rows.",
            columns=found.fit.model.sources_of(names),
        )
    if solution.is_separated:
        yield _separation(found)
    if found.df_residual <= 0:
        yield "The model has as many coefficients as rows, so it fits them exactly."
    elif found.is_exact:
        yield "The fit is exact: a predictor may be the outcome in another form."
    if family.theta != found.fit.outcome.family.theta and np.isnan(found.theta_std_error):
        yield 'The counts vary no more than Poisson counts do, so family="poisson" is enough.'
    yield from _matched_sets(found)
    if (follow_up := found.fit.outcome.follow_up) and follow_up.competing:
        yield (
            f"Hazard ratios are cause-specific: they compare the rate of {follow_up.what} among "
            "those still free of any event. Predicted risks allow for "
            f"{listing(follow_up.competing)}, by a model with the same terms."
        )
    if family.random:
        yield from variation_notes(found.fit)
        yield from _dispersion_within_groups(found)
    elif not found.is_robust:
        yield from _dispersion_notes(found)
    if family.link in ("inverse", "1/mu^2") and found.fit.terms:
        yield (
            f"Under the {family.link} link a positive coefficient means a lower mean. "
            'For ratios of means, use link="log".'
        )
    if found.fit.cohort.weights is not None and found.goodness.rounds_weights:
        yield (
            "As in R, the log-likelihood, AIC and BIC round each weight to a whole number of "
            'trials. If they are sampling weights, give weight_type="sampling".'
        )


def _separation(found: Statistics) -> Note:
    limits, family, model = found.solution.limits, found.family, found.fit.model
    infinite = np.isinf(limits)
    if model.slots.slopes(infinite).any():
        model.slots.leads(infinite)[:] = False
    culprits, undetermined = model.names_of(infinite), model.names_of(np.isnan(limits))
    columns = model.sources_of(culprits + undetermined)
    causes = []
    for cause, blameless in _pure_references(found):
        causes.append(f"{cause}, so comparisons with it have no finite estimate")
        culprits = [name for name in culprits if name not in blameless]
    if culprits or not causes:
        how = _how_separated(family, listing(culprits))
        causes.append(f"{how}, so the estimate is infinite and has no Wald interval or p-value")
    where = ", in at least one imputation" * (found.fit.cohort.imputations > 1)
    text = (
        f"{'Monotone likelihood' if family.is_cox else 'Separation'}{where}: {'; '.join(causes)}."
    )
    if undetermined:
        text += f" This leaves {listing(undetermined)} undetermined."
    if family.random:
        return Note(f"{text} Merge sparse levels, or leave the term out.", columns=columns)
    if family.is_binomial:
        cure = "For finite estimates, use ms.glm with firth=True."
        return Note(text, cure, joint=". ", columns=columns)
    cure = 'Merge sparse levels, or use ci="profile" for a one-sided interval.'
    return Note(f"{text} {cure}", columns=columns)


def _how_separated(family: Family, culprits: str) -> str:
    if family.is_cox:
        return f"no event is ever outranked on {culprits} by a row still at risk"
    if family.is_conditional:
        return f"no case is outranked on {culprits} by a control of its own set"
    outcomes = "zero counts" if family.is_count else "outcomes"
    return f"some {outcomes} are predicted perfectly by {culprits}"


def _factors(found: Statistics) -> list[TermLayout]:
    terms = found.fit.model.pipeline.layout.terms
    return [term for term in terms if [part.kind for part in term.parts] == ["factor"]]


def _pure_references(found: Statistics) -> Iterator[tuple[str, list[str]]]:
    """Each reference level that lacks an outcome, and the coefficients that diverge for that."""
    fit, model = found.fit, found.fit.model
    if fit.kind.cuts:  # An absent level is no fault there.
        return
    infinite = np.isinf(model.slots.slopes(found.solution.limits)).any(axis=0)
    for label, start, stop, (part,) in _factors(found):
        if part.reference is None or not infinite[start:stop].any():
            continue
        names, tallies = model.pipeline.layout.names[start:stop], fit.level_counts[part.label]
        others = tallies[:, 0] - tallies[:, 1:].sum(axis=1)
        lacks = np.column_stack([others, tallies[:, 1:]]) < 1e-9
        lacks[:, 0] &= found.family.is_binomial or found.family.is_multinomial
        if lacks[0].any():
            lack = "no events" if lacks[0, 1] else "only events"
            if fit.kind.compared:
                absent = compress(fit.outcome.classes, lacks[0])
                lack = f"no rows of {listing(map(str, absent), joiner='or')}"
            cause = f"the reference level of {label}, {part.reference}, has {lack}"
            yield cause, list(compress(names, lacks[1:].sum(axis=1) == 0))


def _matched_sets(found: Statistics) -> Iterator[str]:
    """A coefficient for each small set biases the others, however many sets there are."""
    fit = found.fit
    if not found.family.is_binomial or found.is_firth or len(fit.terms) < 2:
        return
    for term in _factors(found):
        (part,) = term.parts
        sets, size = len(part.levels), sum(fit.cohort.class_sizes) / len(part.levels)
        if sets >= _FEWEST_SETS and size <= _LARGEST_SET:
            yield Note(
                f"{term.label} has {count(sets)} levels of about {size:.0f} observations each. A "
                "coefficient for each biases the other effects away from no effect (for pairs, "
                "an odds ratio is squared), so do not report them. Matched sets need conditional "
                f"logistic regression: write strata({part.sources[0]}) in its place."
            )


def _dispersion_notes(found: Statistics) -> Iterator[str]:
    """Where the family's variance, on which the usual intervals rest, does not suit the outcome."""
    fit, name = found.fit, found.family.name
    if name == "poisson" and (fit.outcome.classes or _counts_are_binary(found)):
        # With person-time, this is the likelihood of a constant hazard, and its errors are right.
        if not fit.procedure.formula.offsets:
            yield (
                "Two classes vary less than Poisson counts, so the usual intervals are too wide: "
                'report risk ratios with robust="HC0".'
            )
    elif name == "poisson" or (name == "binomial" and sum(fit.cohort.class_sizes) > fit.nobs):
        yield from _overdispersion(found)


def _dispersion_within_groups(found: Statistics) -> Iterator[str]:
    fit = found.fit
    if found.family.is_count and _counts_are_binary(found) and not fit.procedure.formula.offsets:
        yield Note(
            "Two classes vary less than Poisson counts, so the intervals are too wide.",
            'for risk ratios, fit a binomial model and call ms.effects(fit, scale="ratio").',
        )
    if found.family.has_dispersion or fit.outcome.classes:
        return
    dispersion, df = found.pearson_dispersion, max(fit.nobs - fit.cohort.n_groups, 1)
    if dispersion > _NOTABLE_IF_SPARSE and special.chdtrc(df, dispersion * df) < 0.001:
        yield Note(
            f"Within groups, the outcome varies {dispersion:.1f} times as much as this family "
            "allows, so the intervals of effects within groups are too narrow.",
            "give the groups as cluster=, in place of the random effects.",
        )


def _counts_are_binary(found: Statistics) -> bool:
    """Found without the rows, which a loaded model lacks.

    A 0 adds 0 to the saturated log-likelihood, a 1 adds -1, and any other count a fraction.
    """
    deviance = found.solution.deviance if found.family.random else found.deviance
    saturated = found.goodness.loglik + deviance / 2
    return bool(abs(saturated - np.round(saturated)) < 1e-6)


def _overdispersion(found: Statistics) -> Iterator[str]:
    dispersion, df = found.pearson_dispersion, found.df_residual
    # Among sparse counts, Pearson's statistic has a longer tail than chi-squared.
    is_sparse = found.deviance < _SPARSE_DEVIANCE * df
    notable, size = (_NOTABLE_IF_SPARSE, 0.001) if is_sparse else (_NOTABLE_DISPERSION, 0.05)
    if dispersion > notable and special.chdtrc(df, dispersion * df) < size:
        other = ' or "negative_binomial"' if found.family.is_count else ""
        yield (
            f"The outcome varies {dispersion:.1f} times as much as this family allows, so the "
            f'usual intervals are too narrow: use family="quasi{found.family.name}"{other}.'
        )

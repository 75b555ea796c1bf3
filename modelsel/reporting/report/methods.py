"""The methods paragraph, written from the procedure that ran."""

from collections.abc import Iterator, Mapping

from modelsel.assess.validation.result import Validation
from modelsel.core.fit import Fit
from modelsel.core.procedure import Method
from modelsel.display.numbers import capitalised, count, plural
from modelsel.errors import listing
from modelsel.formula.expressions import label
from modelsel.formula.functions.splines import AnySpline
from modelsel.interpretation.heading import outcome_name, term_names, unit
from modelsel.interpretation.random_effects import effect_names, group_name
from modelsel.interpretation.rows import Wording
from modelsel.models.glm.fit import LinearFit
from modelsel.reporting.report.missing_data import imputation_method

_MOST_NAMED = 30


def methods(fit: Fit, validations: Mapping[str, Validation]) -> str:
    """How the model was made and judged, for a paper's methods section."""
    named = (f"{x}: " * (len(validations) > 1) + own.describe() for x, own in validations.items())
    made = (*_model(fit), *(_rows(fit) if fit.nobs else ()), *_fitting(fit.method), *_splines(fit))
    return " ".join([*made, *(list(named) or ["Performance was not validated."])])


def _model(fit: Fit) -> Iterator[str]:
    outcome, formula = fit.outcome, fit.procedure.formula
    name = outcome_name(fit)
    if follow_up := outcome.follow_up:
        competing = f", with {listing(follow_up.competing)} competing" * bool(follow_up.competing)
        name += f", the time to {follow_up.what}{competing},"
    elif outcome.event is not None:
        name += f" ({outcome.event} versus {outcome.classes[0]})"
    elif outcome.classes:
        name += f" ({listing(outcome.classes, joiner='or', most=12)})"
    yield f"We modelled {name} by {fit.method.model}."
    terms = term_names(fit, formula.labels)
    noun = "candidate term" if fit.method.selects else "term"
    if terms:
        named = listing(terms, most=_MOST_NAMED)
        subject = f"{noun} was" if len(terms) == 1 else f"{plural(len(terms), noun)} were"
        yield f"The {subject} {named}."
    else:
        yield "The model had no predictors."
    if not formula.has_constant:
        yield "It had no intercept."
    if formula.stratifier:
        names = listing(term_names(fit, map(label, formula.stratifier.args)))
        sets = plural(fit.cohort.n_sets, "matched set")
        yield (
            f"It had {sets}, by {names}." if fit.cohort.n_sets else f"It was stratified by {names}."
        )
    if formula.random:
        groups = f"{plural(fit.cohort.n_groups, 'group')} ({group_name(fit)})"
        yield f"Each of {groups} had normal random effects on {listing(effect_names(fit))}."
    if formula.offsets:
        yield f"The offset was {' + '.join(map(label, formula.offsets))}."


def _splines(fit: Fit) -> Iterator[str]:
    wording = Wording(fit, {}, {})
    for text, curve in fit.model.pipeline.encoding.learned.items():
        if isinstance(curve, AnySpline):
            knots = sorted((*curve.knots, *curve.boundary))
            places = listing((wording.value(text, knot) for knot in knots), most=len(knots))
            ends = ", boundaries included," * bool(curve.boundary)
            yield f"The term {text} is a {curve.kind} with knots{ends} at {places}."
    if isinstance(fit, LinearFit) and fit.shapes:
        yield (
            "A curve is summarised by comparing its upper quartile with its lower, and "
            "non-linearity is tested on all of its coefficients that depart from a straight line."
        )


def _rows(fit: Fit) -> Iterator[str]:
    cohort, steps = fit.cohort, fit.procedure.steps
    if cohort.subset:
        yield f"The analysis was restricted to {unit(fit)} with {cohort.subset}."
    if cohort.weights is not None:
        by = f"{cohort.weights}, as " * bool(cohort.weights)
        yield f"{capitalised(unit(fit))} were weighted by {by}{cohort.weight_type} weights."
    if cohort.cluster is not None:
        by = f", by {cohort.labels.get(cohort.cluster, cohort.cluster)}" * bool(cohort.cluster)
        yield f"The {unit(fit)} fell into {plural(cohort.n_clusters, 'cluster')}{by}."
    if cohort.n_incomplete:
        is_filled = steps.fills_gaps
        gaps = "that could not be imputed" if is_filled else "(complete-case analysis)"
        share = f"{count(cohort.n_incomplete)} of {count(cohort.n_rows)} {unit(fit)}"
        yield f"We excluded {share} for missing values {gaps}."
    elif not cohort.missing:
        yield "No value was missing."
    elif steps.learned and steps.fills_gaps:
        yield "Missing values were filled in as the earlier model fills them."
    if done := steps.describe():
        yield f"The data were prepared by {'; then '.join(done)}."
    yield from imputation_method(fit)
    if correction := fit.model.correction:
        yield correction.describe()


def _fitting(method: Method) -> Iterator[str]:
    fitted = f"fitted by {method.estimator}"
    if method.penalty is not None:
        yield f"Coefficients were estimated by {method.estimator}."
    elif method.search:
        yield f"Terms were chosen by {method.search}, and the chosen model was {fitted}."
    elif method.estimator:
        yield f"The model was {fitted}."
    if source := method.intervals:
        yield f"The coefficients' 95% confidence intervals and p-values come from {source}."

"""What a calculator or a nomogram calls its predictions, for a reader who has no formula."""

from typing import Any

from modelsel.core.fit import Fit
from modelsel.formula.expressions import Call, Literal, calls, follow_up_of
from modelsel.interpretation.amounts import amount
from modelsel.interpretation.heading import outcome_name
from modelsel.outcomes.outcome import loose_key

_UNITS = ("hours", "days", "weeks", "months", "years")


def subject(fit: Fit) -> str:
    """What all of its predictions are about."""
    name, follow_up, left = outcome_name(fit), fit.outcome.follow_up, fit.procedure.formula.response
    if follow_up and isinstance(left, Call):
        status = follow_up_of(left)[1]
        named = status.args[1] if isinstance(status, Call) and calls(status, "==") else None
        word = named.value if isinstance(named, Literal) else None
        what = word if isinstance(word, str) else follow_up.what
        return f"Risk of {fit.cohort.labels.get(what, what)}"
    if fit.cohort.n_sets:
        return f"Odds of {name}" if _is_affirmed(fit.event) else f"Odds that {name} is {fit.event}"
    if fit.kind.has_many_classes:
        return f"Probabilities for {name}"
    if fit.outcome.classes:
        return chance_of(fit, fit.event)
    return fit.kind.predicted(name) if fit.kind.gives_risks else f"Expected {name}"


def chance_of(fit: Fit, value: Any) -> str:
    if _is_affirmed(value) and len(fit.outcome.classes) == 2:
        return f"Probability of {outcome_name(fit)}"
    return f"Probability that {outcome_name(fit)} is {value}"


def _is_affirmed(value: Any) -> bool:
    return loose_key(value) in ("1", "yes")


def risk_by(fit: Fit, horizon: float) -> str:
    assert fit.outcome.follow_up
    time = fit.outcome.follow_up.time
    if (unit := time.casefold()) in _UNITS:
        return f"{subject(fit)} within {amount(horizon)} {unit[:-1] if horizon == 1 else unit}"
    return f"{subject(fit)} by {fit.cohort.labels.get(time, time)} = {amount(horizon)}"

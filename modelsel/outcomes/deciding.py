"""Settling the family, the classes and the event, once, from all usable rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.errors import ModelselError, hint, listing
from modelsel.formula import Column, Factor, Formula
from modelsel.formula.expressions import (
    FACTOR_MAKERS,
    Call,
    Expression,
    calls,
    follow_up_of,
    sources,
)
from modelsel.formula.expressions import label as text_of
from modelsel.outcomes.event_words import event_among
from modelsel.outcomes.ordinal import ordinal_outcome
from modelsel.outcomes.outcome import FollowUp, Outcome, class_key, distinct_values, value_named
from modelsel.outcomes.survival.deciding import decide_follow_up, followed_as_in
from modelsel.solvers.families import Family

MOST_CLASSES = 50


def decide_outcome(
    formula: Formula,
    left: tuple[Column, ...],
    *,
    family: Any,
    link: Any,
    event: Any,
    ordered: Collection[str] = (),
    **timed: Any,
) -> Outcome:
    """From the usable rows of the formula's `left` side. `timed` has `censored` and `ties`.

    `ordered` names the columns whose categories have an order.
    """
    label = formula.response_label
    if isinstance(formula.response, Call) and formula.response.function == "Surv":
        is_ordered = _orders_levels(follow_up_of(formula.response)[1] or "")
        chosen = Family.named(family or "cox", link)
        return decide_follow_up(formula, left, chosen, event, first_is_censored=is_ordered, **timed)
    if family == "cox" or any(value is not None for value in timed.values()):
        raise ModelselError(
            f"{label} is not a time to an event, which Cox's model, ties= and censored= need: "
            "write the outcome as Surv(time, status)."
        )
    if calls(formula.response, "cbind"):
        if event is not None:
            raise ModelselError(f"The event of {label} is its first column: leave out event=.")
        chosen = Family.named(family or "binomial", link)
        if not chosen.is_binomial:
            raise ModelselError(
                f"{label} counts events and non-events, which the {chosen.name} "
                'family cannot model: use family="binomial" or "quasibinomial".'
            )
        return Outcome(label, chosen)
    column = left[0]
    is_text = isinstance(column, Factor)
    values = distinct_values(column)[0] if is_text or _has_few_values(column) else ()
    if len(values) == 1:
        raise ModelselError(
            f"The outcome {label!r} is {values[0]!r} in every usable row, so there is nothing "
            "to model: use data in which it varies."
        )
    chosen = Family.named(family or _usual_family(label, values, is_text, event), link)
    if chosen.is_ordinal:
        return ordinal_outcome(formula, column, _multiclass(label, chosen, values, event), ordered)
    if chosen.is_conditional or (formula.strata and chosen.name == "binomial"):
        chosen = _conditional(formula, chosen)
    if chosen.is_multinomial:
        return _multiclass(label, chosen, values, event)
    if family and chosen.is_binomial and event is None and _are_shares(column, values):
        return Outcome(label, chosen)
    has_two = chosen.is_binomial or chosen.is_conditional or (is_text and len(values) == 2)
    if has_two or event is not None:
        if event is None and len(values) == 2:
            event = _unstated_event(formula.response, label, column, values)
        return _two_classes(label, chosen, values, event)
    return Outcome(label, chosen)


def _usual_family(label: str, values: tuple[Any, ...], is_text: bool, event: Any) -> str:
    if len(values) == 2 or event is not None:
        return "binomial"
    if is_text:
        return "multinomial"
    if 3 <= len(values) <= 5 and all(isinstance(value, int) for value in values):
        raise ModelselError(
            f"The outcome {label!r} takes only the values {listing(values)}, which could be "
            'classes, counts or a score: give family="multinomial", "ordinal", "poisson" or '
            '"gaussian".'
        )
    return "gaussian"


def _conditional(formula: Formula, family: Family) -> Family:
    if not formula.strata:
        raise ModelselError("The conditional family needs matched sets: add strata(set).")
    if family.link != "logit":
        raise ModelselError(
            f"Only under the logit link, not the {family.link}, does each set's own intercept "
            "cancel: leave out link=."
        )
    return Family.named("conditional")


def _multiclass(label: str, family: Family, values: tuple[Any, ...], event: Any) -> Outcome:
    if event is not None:
        raise ModelselError(
            f"The {family.name} family has no single event: leave out event=, or use "
            f'family="binomial" to model {event!r} against the rest.'
        )
    if not 0 < len(values) <= MOST_CLASSES:
        raise ModelselError(
            f"The outcome {label!r} has more than {MOST_CLASSES} different values, too many "
            "for classes: merge them, or convert it to numbers if it is a measurement."
        )
    return Outcome(label, replace(family, n_classes=len(values)), values)


def _two_classes(label: str, family: Family, values: tuple[Any, ...], event: Any) -> Outcome:
    if event is None and len(values) != 2:
        shown = f"the values {listing(map(repr, values))}" if values else "many values"
        raise ModelselError(
            f"The outcome {label!r} has {shown}, but the {family.name} family models two: use "
            'family="multinomial", or give event= to model one value against the rest.'
        )
    event = choose_event(label, values, event)
    others = [value for value in values if class_key(value) != class_key(event)]
    if len(others) == 1:
        return Outcome(label, family, (others[0], event))
    return Outcome(label, family, (f"not {event}", event), pools_rest=True)


def _unstated_event(left: Expression, label: str, column: Column, values: tuple[Any, ...]) -> Any:
    if _orders_levels(left):
        return values[1]
    zero_and_one = column.zero_and_one if isinstance(column, Factor) else ()
    name = sources(left)[0] if calls(left, *FACTOR_MAKERS) else label
    return choose_event(name, values, None, zero_and_one)


def _orders_levels(left: Expression) -> bool:
    """Whether the formula says which level comes first."""
    if not (isinstance(left, Call) and calls(left, *FACTOR_MAKERS, "(", "I")):
        return False
    if left.function in ("(", "I"):
        return _orders_levels(left.args[0])
    given = left.arguments
    contrast = given.get("contr", "")
    names_reference = isinstance(contrast, Call) and bool(contrast.args)
    return names_reference or "ref" in given or "levels" in given or _orders_levels(given["x"])


def choose_event(
    label: str, values: tuple[Any, ...], event: Any, zero_and_one: Sequence[str] = ()
) -> Any:
    """The one of `values` that `event` names or, when it is None, the evident one of two.

    `zero_and_one` are the labels that a file gave to those codes.
    """
    if event is not None:
        if (value := value_named(event, values)) is not None:
            return value
        cure = hint(event, values) if values else "Leave out event= for a measurement."
        raise ModelselError(f"event={event!r} is not a class of the outcome {label!r}. {cure}")
    spellings = [class_key(value) for value in values]
    if set(spellings) == set(zero_and_one):
        return values[spellings.index(zero_and_one[1])]
    if (at := event_among(label, spellings)) is not None:
        return values[at]
    first, second = map(repr, values)
    raise ModelselError(
        f"The outcome {label!r} is coded {first} and {second}, and either could be the event: "
        f"give event={first} or event={second}."
    )


def _has_few_values(column: Any) -> bool:
    return len(np.unique(column[:1000])) <= MOST_CLASSES


def _are_shares(column: Any, values: tuple[Any, ...]) -> bool:
    if isinstance(column, Factor):
        return False
    return values != (0, 1) and column.min() >= 0 and column.max() <= 1


def carried_over(outcome: Outcome, left: tuple[Column, ...]) -> Outcome:
    """The same outcome in another cohort, whose follow-up is its own."""
    if outcome.follow_up is None:
        return outcome
    return replace(outcome, follow_up=followed_as_in(left, outcome.follow_up))


def declared_outcome(
    formula: Formula, family: Family, classes: Factor | None, event: Any
) -> Outcome:
    """With no data to read it from. Any `classes` have a row each, and the event last of two."""
    left, name = formula.response, formula.response_label
    if calls(left, "Surv") != family.is_cox or family.name == "conditional":
        raise ModelselError(
            'Write the outcome as Surv(time, status) if, and only if, family="cox".'
        )
    if isinstance(left, Call) and calls(left, "Surv"):
        times, status = follow_up_of(left)
        named = text_of(times[-1]), text_of(status or "status"), 1 if event is None else event
        follow_up = FollowUp(*named, (), (), len(times) > 1, ends=(np.inf,))
        return Outcome(name, replace(family, ties="efron"), follow_up=follow_up)
    if classes:
        told = {"family": family.name, "link": family.link, "ordered": [str(left)]}
        if len(classes.values) == 2:
            event = (
                classes.values[1] if event is None else choose_event(name, classes.values, event)
            )
        return decide_outcome(formula, (classes,), event=event, **told)  # type: ignore[arg-type]
    if family.is_ordinal or family.is_multinomial:
        raise ModelselError(f"List the classes in order, as in levels={{{name!r}: [...]}}.")
    if event is not None:
        return Outcome(name, family, (f"not {event}", event), pools_rest=True)
    return Outcome(name, family, (0, 1) * (family.is_binomial and not calls(left, "cbind")))

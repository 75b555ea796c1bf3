"""Settling the family, the classes and the event, once, from all usable rows."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from modelsel.errors import ModelselError, hint, listing
from modelsel.formula import Column, Factor, Formula
from modelsel.formula.expressions import calls
from modelsel.outcomes.outcome import Outcome, class_key, distinct_values, loose_key
from modelsel.solvers.families import Family

MOST_CLASSES = 50
_EVENT_OF_PAIR = {
    frozenset(pair): pair[0]
    for pair in [
        ("true", "false"),
        ("1", "0"),
        ("yes", "no"),
        ("y", "n"),
        ("case", "control"),
        ("dead", "alive"),
        ("positive", "negative"),
    ]
}


def decide_outcome(
    formula: Formula, left: tuple[Column, ...], *, family: Any, link: Any, event: Any
) -> Outcome:
    """From the usable rows of the formula's `left` side."""
    label = formula.response_label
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
    (column,) = left
    is_text = isinstance(column, Factor)
    values = distinct_values(column)[0] if is_text or _has_few_values(column) else ()
    if len(values) == 1:
        raise ModelselError(
            f"The outcome {label!r} is {values[0]!r} in every usable row, so there is nothing "
            "to model: use data in which it varies."
        )
    chosen = Family.named(family or _usual_family(label, values, is_text, event), link)
    if chosen.is_multinomial:
        return _multiclass(label, chosen, values, event)
    if family and chosen.is_binomial and event is None and _are_shares(column, values):
        return Outcome(label, chosen)
    if chosen.is_binomial or event is not None or (is_text and len(values) == 2):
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
            'classes, counts or a score: give family="multinomial", "poisson" or "gaussian".'
        )
    return "gaussian"


def _multiclass(label: str, family: Family, values: tuple[Any, ...], event: Any) -> Outcome:
    if event is not None:
        raise ModelselError(
            "A multinomial model has no single event: leave out event=, or use "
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


def choose_event(label: str, values: tuple[Any, ...], event: Any) -> Any:
    """The one of `values` that `event` names or, when it is None, the natural one of two."""
    if event is not None:
        for spelling in (class_key, loose_key):
            for value in values:
                if spelling(value) == spelling(event):
                    return value
        cure = hint(event, values) if values else "Leave out event= for a measurement."
        raise ModelselError(f"event={event!r} is not a class of the outcome {label!r}. {cure}")
    spellings = [class_key(value).casefold() for value in values]
    known = _EVENT_OF_PAIR.get(frozenset(spellings))
    if known:
        return values[spellings.index(known)]
    if all(isinstance(value, Real) for value in values):
        raise ModelselError(
            f"The outcome {label!r} is coded {listing(values)}, and either could be the event: "
            f"give event={values[0]} or event={values[1]}."
        )
    return values[1]


def _has_few_values(column: Any) -> bool:
    return len(np.unique(column[:1000])) <= MOST_CLASSES


def _are_shares(column: Any, values: tuple[Any, ...]) -> bool:
    if isinstance(column, Factor):
        return False
    return values != (0, 1) and column.min() >= 0 and column.max() <= 1

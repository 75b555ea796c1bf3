"""Which values of a status mean the event, a competing cause, and censoring."""

from typing import Any

from pandas.api.types import is_list_like

from modelsel.errors import ModelselError, hint, listing
from modelsel.formula import Column, Factor
from modelsel.outcomes.event_words import event_among, means_censored
from modelsel.outcomes.outcome import class_key, distinct_values, loose_key, value_named

_MOST_CAUSES = 12
# In a column of such a name, 1 or yes more often means that the event was not seen.
_NAMED_FOR_CENSORING = ("cnsr", "censored", "is_censored", "alive", "is_alive", "survived")


def read_status(
    name: str, column: Column, event: Any, censored: Any, *, first_is_censored: bool
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """The event, the values that mean censoring, and the competing causes."""
    values = distinct_values(column)[0]
    if len(values) > _MOST_CAUSES:
        raise ModelselError(
            f"The status {name!r} has {len(values):,} different values: "
            "write Surv(time, status), with the time first."
        )
    if len(values) == 1 and event is not None and loose_key(event) != loose_key(values[0]):
        raise _no_events(name, values[0])
    event = None if event is None else _among(name, "event", event, values)
    if censored is not None:
        # A study in which nobody is censored can still say that 0 would have meant it.
        given = censored if is_list_like(censored) else [censored]
        named = (x for x in given if loose_key(x) != "0" or value_named(x, values) is not None)
        ended = tuple(_among(name, "censored", x, values) for x in named)
    elif len(values) == 2 and event is not None:
        ended = tuple(value for value in values if value != event)
    else:
        ended = _evidently_censored(name, column, values, first_is_censored)
        ended = tuple(value for value in ended if value != event)
        if not ended and len(values) > 2:
            raise ModelselError(
                f"The status {name!r} has the values {listing(map(repr, values))}, and none says "
                "that it is censoring: name that one with censored=, and the cause with event=."
            )
    if event in ended:
        raise ModelselError(f"{event!r} is both event= and censored=: give different values.")
    causes = tuple(value for value in values if value not in ended)
    if not causes:
        raise _no_events(name, values[0])
    if event is None and (len(causes) > 1 or not (ended or _means_event(causes[0]))):
        raise _ask_for_event(name, causes, is_pair=len(values) == 2)
    event = causes[0] if event is None else event
    return event, ended, tuple(cause for cause in causes if cause != event)


def _evidently_censored(
    name: str, column: Column, values: tuple[Any, ...], first_is_censored: bool
) -> tuple[Any, ...]:
    if first_is_censored and isinstance(column, Factor):
        return tuple(value for value in values if class_key(value) == column.levels[0])
    keys = list(map(loose_key, values))
    if name.casefold() in _NAMED_FOR_CENSORING and set(keys) <= {"0", "1", "no", "yes"}:
        return ()
    if found := tuple(v for v, key in zip(values, keys, strict=True) if means_censored(key)):
        return found
    labels = column.zero_and_one if isinstance(column, Factor) else ()
    if len(values) == 2 and labels:
        return tuple(value for value in values if class_key(value) == labels[0])
    at = event_among("", keys) if len(values) == 2 else None
    return () if at is None else (values[1 - at],)


def _means_event(value: Any) -> bool:
    key = loose_key(value)
    return any(event_among("", [other, key]) == 1 for other in ("0", "no", "censored"))


def _among(name: str, argument: str, given: Any, values: tuple[Any, ...]) -> Any:
    if (value := value_named(given, values)) is not None:
        return value
    raise ModelselError(f"{argument}={given!r} is not a value of {name!r}. {hint(given, values)}")


def _no_events(name: str, value: Any) -> ModelselError:
    return ModelselError(
        f"There are no events: the status {name!r} is {value!r} in every usable row. "
        "Use rows in which some had the event."
    )


def _ask_for_event(name: str, causes: tuple[Any, ...], *, is_pair: bool) -> ModelselError:
    options = listing((f"event={cause!r}" for cause in causes), joiner="or")
    coded = listing(map(repr, causes))
    if is_pair or len(causes) == 1:
        doubt = "either could be the event" if is_pair else "that may or may not be the event"
        return ModelselError(f"The status {name!r} is coded {coded}, and {doubt}: give {options}.")
    return ModelselError(f"The status {name!r} has the competing causes {coded}: give {options}.")

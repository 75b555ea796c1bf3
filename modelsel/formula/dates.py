"""Comparisons of dates, which a formula holds as days since 1970, with text like "2020-02-01"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from modelsel.errors import ModelselError
from modelsel.formula.columns import Columns
from modelsel.formula.expressions import Call, Expression, Literal, calls, label
from modelsel.formula.factors import Factor
from modelsel.formula.functions.maths import COMPARISONS

_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T].+)?")
_ORIGIN = datetime(1970, 1, 1, tzinfo=UTC)


def moment(text: str) -> datetime | None:
    """What ISO text spells. Other forms leave the order of day and month in doubt."""
    with suppress(ValueError):
        return datetime.fromisoformat(text) if _ISO.fullmatch(text) else None
    return None


def compares_with_dates(call: Call) -> bool:
    return calls(call, *COMPARISONS, "%in%") and any(map(moment, _texts(call)))


def in_days(call: Call) -> Call:
    """The call with a number for each date among its constants."""

    def read(node: Expression) -> Expression:
        if isinstance(node, Literal) and (found := moment(str(node.value))):
            since = found.replace(tzinfo=found.tzinfo or UTC) - _ORIGIN
            return replace(node, value=since / timedelta(days=1))
        return in_days(node) if isinstance(node, Call) and calls(node, "c", "(") else node

    return replace(call, args=tuple(map(read, call.args)))


def comparable(
    call: Call, columns: Columns, value_of: Callable[[Call], object], *, is_first_fit: bool
) -> Call:
    """A comparison, `in_days` if it is of dates. Later rows need not say that they hold dates."""
    for arg in call.args if compares_with_dates(call) else ():
        # A sum of dates may be a date or a duration, and is only a number of days here.
        if isinstance(arg, Call) and isinstance(value_of(arg), np.ndarray):
            raise ModelselError(
                f"In {call.text}, only a column can be compared with a date: add {arg.text} to "
                "the data."
            )
    if (name := next((arg for arg in call.args if isinstance(arg, str)), None)) is None:
        return call
    holds_dates = columns.times.get(name) == "dates" and not isinstance(columns[name], Factor)
    if not (holds_dates or compares_with_dates(call)):
        return call
    if isinstance(columns[name], Factor) and (
        calls(call, "==", "!=", "%in%") or name in columns.ordered or not is_first_fit
    ):
        return call  # Its levels are spelt as dates.
    if is_first_fit and not holds_dates:
        raise ModelselError(
            f"In {call.text}, {label(name)} does not hold dates: convert it with "
            "pandas.to_datetime, or read the file with ms.read."
        )
    for text in _texts(call):
        if not (found := moment(text)):
            raise ModelselError(
                f"In {call.text}, {label(name)} holds dates, and {text!r} is not one: write the "
                'year, month and day, as in "2020-02-01" or "2020-02-01 14:30".'
            )
        if name in columns.zoned and found.tzinfo is None:
            raise ModelselError(
                f"In {call.text}, {label(name)} has a time zone, so {text!r} needs one too, as in "
                '"2020-02-01 00:00+01:00".'
            )
    return in_days(call)


def _texts(call: Call) -> Iterator[str]:
    for arg in call.args:
        if isinstance(arg, Literal) and isinstance(arg.value, str):
            yield arg.value
        elif isinstance(arg, Call) and calls(arg, "c", "("):
            yield from _texts(arg)

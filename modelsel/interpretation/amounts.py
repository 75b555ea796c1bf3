"""A predictor's values and steps in its own terms. The model holds a date as days since 1970."""

from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from modelsel.core.fit import Fit
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.formula.factors import level_text

_MINUTES_A_DAY = 24 * 60


def amount(step: float) -> str:
    """A number with no trailing zeros."""
    return f"{float(f'{step:.5g}'):,.12g}"


def is_date(fit: Fit, name: object) -> bool:
    return (fit.time_columns or {}).get(str(name)) == "dates"


def spelt_value(fit: Fit, name: object, value: float) -> str:
    """A value of the column `name`: "133.5", or "2020-03-01"."""
    if not is_date(fit, name):
        return amount(value)
    moment = np.datetime64(round(value * _MINUTES_A_DAY), "m")
    return str(moment).removesuffix("T00:00").replace("T", " ")


def spelt_setting(fit: Fit, name: str, value: Any) -> str:
    """The same, or else one of its levels."""
    return spelt_value(fit, name, value) if isinstance(value, float) else level_text(value)


def spelt_step(fit: Fit, name: str, step: float) -> str:
    """An increase in the column `name`: "10", or "10 days"."""
    days = " day" + "s" * (step != 1)
    return amount(step) + days * (name in (fit.time_columns or {}))


def as_modelled(fit: Fit, name: str, given: Any) -> Any:
    """A user's value of the column `name`, with a date turned into days."""
    if not (is_date(fit, name) and isinstance(given, str | date | np.datetime64)):
        return given
    with suppress(ValueError):
        # Other ways to write a date leave the order of day and month to a guess.
        moments = pd.DataFrame({name: pd.to_datetime([given], format="ISO8601")})
        return float(Columns.from_frame(moments, [name]).numeric(name)[0])
    raise ModelselError(f'{name} holds dates, so write {given!r} like "2020-03-31".')

"""What is modelled, and how the data's values are matched to its classes."""

from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError, hint
from modelsel.formula import Column, Factor
from modelsel.solvers.families import Family

_ANY_EVENT = ("status", "event", "cens", "censor", "outcome", "delta", "d", "e", "fustat")


@dataclass(frozen=True)
class FollowUp:
    """What the columns `time` and `status` of a `Surv` mean.

    `ends` has the longest time in each of the `strata`, or in all rows. Predictions are risks by
    the `horizon`, if there is one.
    """

    time: str
    status: str
    event: Any
    censored: tuple[Any, ...]
    competing: tuple[Any, ...]
    has_start: bool
    strata: tuple[str, ...] = ()
    ends: tuple[float, ...] = ()
    horizon: float | None = None

    @property
    def what(self) -> str:
        """The event, as a noun."""
        if loose_key(self.event) not in ("1", "yes") or self.competing:
            return self.event if isinstance(self.event, str) else f"{self.status} = {self.event}"
        return "the event" if self.status.casefold() in _ANY_EVENT else self.status

    @property
    def when(self) -> str:
        return f"{self.time} = {self.horizon:g}"

    def codes(self, status: Column) -> Floats:
        """0 for censoring, 1 for the event, and then the competing causes in turn."""
        known = {loose_key(x): code for code, x in enumerate((self.event, *self.competing), 1)}
        known |= dict.fromkeys(map(loose_key, self.censored or (0,) * ("0" not in known)), 0)
        values, positions = distinct_values(status)
        if unseen := [value for value in values if loose_key(value) not in known]:
            raise ModelselError(
                f"The status {self.status!r} has the value {unseen[0]!r}, which the model never "
                f"saw. {hint(unseen[0], (*self.censored, self.event, *self.competing))}"
            )
        return np.array([known[loose_key(value)] for value in values], dtype=float)[positions]

    def stratum(self, found: Factor) -> Ints:
        """Each row's position among the `strata`, or -1 if it is missing."""
        codes = found.codes_in(self.strata, exactly=True)
        if (codes == -2).any():
            level = found.levels[found.codes[(codes == -2).argmax()]]
            raise ModelselError(
                f"The model has no baseline hazard for the stratum {level!r}. "
                + hint(level, self.strata)
            )
        return codes

    def at(self, horizon: Any) -> "FollowUp":
        """With another horizon, which follow-up must reach."""
        if isinstance(horizon, bool) or not isinstance(horizon, Real) or not float(horizon) >= 0:
            raise ModelselError(
                f"horizon must be a time from 0 up, in the units of {self.time}, not {horizon!r}."
            )
        self.require_reached(float(horizon), in_each=False)
        return replace(self, horizon=float(horizon))

    def require_reached(self, horizon: float, *, in_each: bool) -> None:
        end = min(self.ends) if in_each else max(self.ends)
        if horizon > end:
            where = f" in {self.strata[self.ends.index(end)]}" if in_each and self.strata else ""
            raise ModelselError(
                f"The horizon {horizon:g} is beyond the follow-up{where}, which ends at "
                f"{self.time} = {end:g}: give an earlier horizon=, in the same units."
            )


@dataclass(frozen=True)
class Outcome:
    """How the left side of the formula becomes `y`.

    `classes` holds the data's own values, and `y` their position in it. With two classes the
    event comes last. With `pools_rest`, every value but the event counts as the first class.
    """

    label: str
    family: Family
    classes: tuple[Any, ...] = ()
    pools_rest: bool = False
    follow_up: FollowUp | None = None

    @property
    def event(self) -> Any:
        """The modelled class or cause, or None."""
        if self.follow_up:
            return self.follow_up.event
        return self.classes[1] if self.classes and not self.family.n_classes else None

    def codes(self, column: Column) -> Floats:
        values, positions = distinct_values(column)
        known = {class_key(value): code for code, value in enumerate(self.classes)}
        for logical, digit in (("TRUE", "1"), ("FALSE", "0")):  # Either may stand for the other.
            if (code := known.get(logical, known.get(digit))) is not None:
                known = {logical: code, digit: code} | known
        unseen = [value for value in values if class_key(value) not in known]
        if self.pools_rest:  # Any value may be one of the rest, but for the event spelt otherwise.
            alike = [value for value in unseen if loose_key(value) == loose_key(self.event)]
            unseen = [] if class_key(self.event) in map(class_key, values) else alike
        if unseen:
            raise ModelselError(
                f"The outcome {self.label!r} has the value {unseen[0]!r}, which the model never "
                f"saw. {hint(unseen[0], self.classes)}"
            )
        return np.array([known.get(class_key(value), 0) for value in values], dtype=float)[
            positions
        ]


def class_key(value: Any) -> str:
    """One spelling for a class, whether it arrives as 1, 1.0 or "1"."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return f"{float(value):.15g}" if isinstance(value, Real) else str(value)


def loose_key(value: Any) -> str:
    key = class_key(value).strip().casefold()
    return {"true": "1", "false": "0"}.get(key, key)


def value_named(given: Any, values: tuple[Any, ...]) -> Any:
    """The one of `values` that a user means, or None. An exact spelling comes first."""
    matches = (x for key in (class_key, loose_key) for x in values if key(x) == key(given))
    return next(matches, None)


def distinct_values(column: Column) -> tuple[tuple[Any, ...], Ints]:
    """The values that occur, in level order, and each row's position among them."""
    if isinstance(column, Factor):
        occurs = np.bincount(column.codes, minlength=len(column.levels)) > 0
        return tuple(compress(column.values, occurs)), (np.cumsum(occurs) - 1)[column.codes]
    low, high = column.min(), column.max()
    if low < high and ((column == low) | (column == high)).all():  # saves sorting
        numbers, positions = np.array([low, high]), (column == high).astype(np.intp)
    else:
        numbers, positions = np.unique(column, return_inverse=True)
    return tuple(int(x) if x.is_integer() else x for x in numbers.tolist()), positions

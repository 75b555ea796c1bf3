"""What is modelled, and how the data's values are matched to its classes."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError, hint
from modelsel.formula import Column, Factor
from modelsel.solvers.families import Family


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

    @property
    def event(self) -> Any:
        """The modelled class, or None."""
        return self.classes[1] if self.classes and not self.family.is_multinomial else None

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


def distinct_values(column: Column) -> tuple[tuple[Any, ...], Ints]:
    """The values that occur, in level order, and each row's position among them."""
    if isinstance(column, Factor):
        occurs = np.bincount(column.codes, minlength=len(column.levels)) > 0
        values = column.values or column.levels
        present = tuple(value for value, found in zip(values, occurs, strict=True) if found)
        return present, (np.cumsum(occurs) - 1)[column.codes]
    low, high = column.min(), column.max()
    if low < high and ((column == low) | (column == high)).all():  # saves sorting
        numbers, positions = np.array([low, high]), (column == high).astype(np.intp)
    else:
        numbers, positions = np.unique(column, return_inverse=True)
    return tuple(int(x) if x.is_integer() else x for x in numbers.tolist()), positions

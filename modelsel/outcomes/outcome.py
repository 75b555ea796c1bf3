"""What is modelled: the family, the classes and the event, fixed once from all usable rows."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula import Column, Factor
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
    def kind(self) -> Literal["binary", "multiclass", "count", "continuous"]:
        if self.family.is_binomial:
            return "binary"
        if self.family.is_multinomial:
            return "multiclass"
        return "count" if self.family.is_count else "continuous"

    @property
    def event(self) -> Any:
        """The modelled class, or None."""
        return self.classes[1] if self.classes and not self.family.is_multinomial else None

    def encode(self, response: tuple[Column, ...]) -> tuple[Floats, Floats | None]:
        """`y` and, for `cbind`, the number of trials, from rows with no gaps."""
        if len(response) == 2:
            return self._shares(*response)
        (column,) = response
        if self.classes:
            return self._codes(column), None
        if isinstance(column, Factor):
            if set(column.levels) <= {"FALSE", "TRUE"}:
                return np.equal(column.levels, "TRUE").astype(float)[column.codes], None
            raise ModelselError(
                f"The {self.family.name} family needs numbers, but the outcome {self.label!r} "
                f"holds text such as {column.levels[0]!r}: convert it, or leave out family=."
            )
        self._check_range(column)
        return column, None

    def _codes(self, column: Column) -> Floats:
        values, positions = _distinct(column)
        known = {_key(value): code for code, value in enumerate(self.classes)}
        for logical, digit in (("TRUE", "1"), ("FALSE", "0")):  # Either may stand for the other.
            if (code := known.get(logical, known.get(digit))) is not None:
                known = {logical: code, digit: code} | known
        unseen = [value for value in values if _key(value) not in known]
        if self.pools_rest:  # Any value may be one of the rest, but for the event spelt otherwise.
            alike = [value for value in unseen if _loose_key(value) == _loose_key(self.event)]
            unseen = [] if _key(self.event) in map(_key, values) else alike
        if unseen:
            raise ModelselError(
                f"The outcome {self.label!r} has the value {unseen[0]!r}, which the model never "
                f"saw. {hint(unseen[0], self.classes)}"
            )
        return np.array([known.get(_key(value), 0) for value in values], dtype=float)[positions]

    def _shares(self, events: Column, others: Column) -> tuple[Floats, Floats]:
        if not self.family.is_binomial:
            raise ModelselError(
                f"{self.label} counts events and non-events, which the {self.family.name} "
                'family cannot model: use family="binomial" or "quasibinomial".'
            )
        if isinstance(events, Factor) or isinstance(others, Factor):
            raise ModelselError(f"{self.label} needs two columns of counts, not text.")
        fractional = not self.family.is_quasi and not (_is_whole(events) and _is_whole(others))
        if fractional or min(events.min(), others.min()) < 0:
            raise ModelselError(
                f"{self.label} holds a negative or fractional count: "
                "write cbind(events, total - events), with whole numbers."
            )
        trials = events + others
        return events / np.where(trials > 0, trials, 1), trials

    def _check_range(self, y: Floats) -> None:
        family = self.family
        if family.is_binomial:
            wrong, needs = (y < 0) | (y > 1), "two classes, or shares between 0 and 1"
        elif family.is_count:
            wrong, needs = y < 0, "counts"
            if not family.is_quasi and not wrong.any():
                wrong, needs = ~_near_whole(y), 'whole numbers (family="quasipoisson" does not)'
        elif family.name != "gaussian":
            wrong, needs = y <= 0, "positive numbers"
        else:
            return
        if wrong.any():
            raise ModelselError(
                f"The {family.name} family needs {needs}, but the outcome {self.label!r} holds "
                f"{y[wrong][0]:g}: correct the data or choose another family."
            )


def decide_outcome(
    label: str, response: tuple[Column, ...], *, family: Any, link: Any, event: Any
) -> Outcome:
    """Settle the family and the event from the usable rows of the response."""
    if len(response) == 2:
        if event is not None:
            raise ModelselError(f"The event of {label} is its first column: leave out event=.")
        return Outcome(label, Family.named(family or "binomial", link))
    (column,) = response
    is_text = isinstance(column, Factor)
    values = _distinct(column)[0] if is_text or _has_few_values(column) else ()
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
    others = [value for value in values if _key(value) != _key(event)]
    if len(others) == 1:
        return Outcome(label, family, (others[0], event))
    return Outcome(label, family, (f"not {event}", event), pools_rest=True)


def choose_event(label: str, values: tuple[Any, ...], event: Any) -> Any:
    """The one of `values` that `event` names or, when it is None, the natural one of two."""
    if event is not None:
        for spelling in (_key, _loose_key):
            for value in values:
                if spelling(value) == spelling(event):
                    return value
        cure = hint(event, values) if values else "Leave out event= for a measurement."
        raise ModelselError(f"event={event!r} is not a class of the outcome {label!r}. {cure}")
    spellings = [_key(value).casefold() for value in values]
    known = _EVENT_OF_PAIR.get(frozenset(spellings))
    if known:
        return values[spellings.index(known)]
    if all(isinstance(value, Real) for value in values):
        raise ModelselError(
            f"The outcome {label!r} is coded {listing(values)}, and either could be the event: "
            f"give event={values[0]} or event={values[1]}."
        )
    return values[1]


def _key(value: Any) -> str:
    """One spelling for a class, whether it arrives as 1, 1.0 or "1"."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return f"{float(value):.15g}" if isinstance(value, Real) else str(value)


def _loose_key(value: Any) -> str:
    key = _key(value).strip().casefold()
    return {"true": "1", "false": "0"}.get(key, key)


def _distinct(column: Column) -> tuple[tuple[Any, ...], Ints]:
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


def _has_few_values(column: Any) -> bool:
    return len(np.unique(column[:1000])) <= MOST_CLASSES


def _are_shares(column: Any, values: tuple[Any, ...]) -> bool:
    if isinstance(column, Factor):
        return False
    return values != (0, 1) and column.min() >= 0 and column.max() <= 1


def _near_whole(numbers: Floats) -> Any:
    return np.abs(numbers - numbers.round()) < 1e-7


def _is_whole(numbers: Floats) -> bool:
    return bool(_near_whole(numbers).all())

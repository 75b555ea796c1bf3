"""Categorical columns: how their levels are spelt, sorted and matched."""

import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask

LOGICAL = ("FALSE", "TRUE")
# Unicode's collation, which R follows, puts these before digits and letters, in this order.
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = {ord(mark): rank for rank, mark in enumerate(_PUNCTUATION)}
_ACCENTS = dict.fromkeys(range(0x300, 0x370))


@dataclass(frozen=True, eq=False)
class Factor:
    """Each row's position in `levels`, or -1 if missing. `values` are the levels as given.

    `zero_and_one` are the levels that label those codes, where that is known.
    """

    codes: Ints
    levels: tuple[str, ...]
    values: tuple[Any, ...] = ()
    zero_and_one: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.values:
            object.__setattr__(self, "values", self.levels)

    @classmethod
    def of(cls, codes: Ints, values: Iterable[Any], *, sort: bool = False) -> "Factor":
        """From positions in `values`. Values that are spelt alike share a level."""
        plain = [_plain(value) for value in values]
        texts = [level_text(value) for value in plain]
        by_text = dict(zip(texts, plain, strict=True))
        levels = tuple(sorted(by_text, key=_collation) if sort else by_text)
        position = {level: index for index, level in enumerate(levels)}
        renumbered = look_up(codes, [position[text] for text in texts], -1)
        return cls(renumbered, levels, tuple(by_text[level] for level in levels))

    @classmethod
    def logical(cls, truth: Floats) -> "Factor":
        """From zeros, ones and gaps."""
        return cls(np.where(np.isnan(truth), -1, truth != 0), LOGICAL, (False, True))

    def take(self, rows: Ints | Mask | slice) -> "Factor":
        return Factor(self.codes[rows], self.levels, self.values, self.zero_and_one)

    def with_first(self, at: int) -> "Factor":
        """With the level at this position before the others."""
        order = sorted(range(len(self.levels)), key=lambda index: index != at)
        codes = look_up(self.codes, np.argsort(order).tolist(), -1)
        return Factor.of(codes, [self.values[index] for index in order])

    def counts(self) -> Ints:
        """The number of rows at each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def codes_in(self, levels: tuple[str, ...], *, exactly: bool = False) -> Ints:
        """Each row's position among other `levels`: -1 if missing, -2 if not among them."""
        if levels == self.levels:
            return self.codes
        exact = {level: index for index, level in enumerate(levels)}
        loose = {} if exactly else {_meaning(level): index for level, index in exact.items()}
        found = [exact.get(level, loose.get(_meaning(level), -2)) for level in self.levels]
        for at, value in enumerate(self.values):
            if found[at] >= 0 and _are_two_codes(value, levels[found[at]]):
                found[at] = -2
        return look_up(self.codes, found, -1)


Column = Floats | Factor


def look_up(codes: Ints, table: Sequence[float], missing: float) -> Any:
    """The entry of `table` for each code, with `missing` for -1."""
    return np.array([*table, missing])[codes]


def as_factor(column: Column) -> Factor:
    """A factor as it is; numbers as a factor with a level for each, in rising order."""
    if isinstance(column, Factor):
        return column
    values = np.unique(column[~np.isnan(column)])
    return Factor.of(np.where(np.isnan(column), -1, values.searchsorted(column)), values.tolist())


def as_text(factor: Factor) -> Factor:
    """With its levels as plain words, and so in the alphabet's order."""
    return Factor.of(factor.codes, factor.levels, sort=True)


def joined(factors: Sequence[Factor], separator: str, *, first_slowest: bool = False) -> Factor:
    """A level for each combination that occurs. A gap in any of the factors is a gap."""
    step = 1 if first_slowest else -1
    table = np.column_stack([factor.codes for factor in factors[::step]])
    known = (table >= 0).all(axis=1)
    codes = np.full(len(table), -1)
    cells, codes[known] = np.unique(table[known], axis=0, return_inverse=True)
    names = (
        separator.join(factor.levels[code] for factor, code in zip(factors, cell, strict=True))
        for cell in cells[:, ::step].tolist()
    )
    return Factor.of(codes, names)


def strata_of(columns: Mapping[str, Column]) -> Factor:
    """The combinations of some columns, named as by R's `strata`: "sex=1", or by words alone."""
    factors = list(map(as_factor, columns.values()))
    if not all(map(is_text, factors)):
        factors = [
            Factor(factor.codes, tuple(f"{name}={level}" for level in factor.levels))
            for name, factor in zip(columns, factors, strict=True)
        ]
    return joined(factors, ", ", first_slowest=True) if factors[1:] else factors[0]


def gaps(column: Column) -> Mask:
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def is_text(value: Column | tuple[Any, ...]) -> bool:
    return str in _kinds(value)


def is_logical(value: Column | tuple[Any, ...]) -> bool:
    return _kinds(value) == {bool}


def _kinds(value: Column | tuple[Any, ...]) -> set[type]:
    if isinstance(value, np.ndarray):
        return {float}
    return set(map(type, value.values if isinstance(value, Factor) else value))


def level_text(value: object) -> str:
    if isinstance(value, bool):
        return LOGICAL[value]
    return str(value) if not isinstance(value, float) else f"{_plain(value):.16g}"


def spelt_number(text: str) -> float:
    """The finite number that `text` spells, or else NaN."""
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) and "_" not in text else math.nan


def spelt_truth(text: str) -> float:
    """1 or 0 for R's words for true and false, or else any number that `text` spells."""
    return {"TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}.get(text.upper(), spelt_number(text))


def _plain(value: Any) -> str | float:
    """A value that JSON can hold. Fractions keep 15 digits, as R's levels do."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e16 else float(f"{value:.15g}")
    return value if type(value) in (str, int, bool) else str(value)


def _meaning(level: str) -> str | float:
    """What is left of a level when ``1``, ``1.0`` and ``TRUE`` count as the same."""
    if level.upper() in LOGICAL:
        return LOGICAL.index(level.upper())
    number = spelt_number(level)
    return number if abs(number) < 2**53 else level


def _are_two_codes(value: object, level: str) -> bool:
    """As text, the codes 250.1 and 250.10 differ, and so do 7 and 007."""
    if not isinstance(value, str) or math.isnan(spelt_number(value) + spelt_number(level)):
        return False
    return value.removesuffix(".0") != level.removesuffix(".0")


def _collation(level: str) -> tuple[str, str, str]:
    """Letters decide first, then accents, then case."""
    folded = unicodedata.normalize("NFKD", level).casefold()
    return folded.translate(_ACCENTS).translate(_RANKS), folded, level.swapcase()

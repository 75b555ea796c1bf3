"""New rows, read by the levels of a fitted model and not by one another."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from modelsel.data.cells import is_text
from modelsel.data.levels import code_text
from modelsel.data.spelling import (
    DASHES,
    GAPS,
    GAPS_AMONG_VALUES,
    LOGICALS,
    SIGNS,
    date,
    has_zero_first,
    level_key,
    number,
    seconds,
)
from modelsel.errors import ModelselError, listing

_TRAILING = re.compile(r"[.,]\d\d?0$")


def needs_text(levels: Collection[str]) -> bool:
    """Whether a reader that did not know these levels could take some of them for other things."""
    if all(map(_is_bare_number, levels)) or set(levels) <= {"FALSE", "TRUE"}:
        return False
    return len(set(map(level_key, levels))) < len(levels) or any(
        level in GAPS_AMONG_VALUES
        or level.lower() in LOGICALS
        or _readings(level)
        or _is_time(level)
        for level in levels
    )


def as_fitted(frame: pd.DataFrame, levels: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """The frame with each cell spelt as the model spells it.

    `levels` has an entry for each input, which is empty for a quantity. A cell that is none of
    them stays as it is, for the model to refuse.
    """
    changed = {}
    for at, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes.tolist(), strict=True)):
        known = levels.get(str(name))
        if known is None or not (known or dtype.kind == "O"):
            continue
        column = frame.iloc[:, at]
        is_labelled = name in frame.attrs.get("value_labels", ())
        if known and dtype.kind in "mM" and any(map(_is_time, known)):
            raise ModelselError(f"The model knows column {name!r} by its spelling. {_cure(name)}")
        if is_text(column) or (
            known and dtype.kind in "ifb" and (is_labelled or needs_text(known))
        ):
            changed[at] = _respelt(column, _Levels(known), frame.attrs)
    frame = frame.copy(deep=False) if changed else frame
    for at, column in changed.items():
        if column is not None:
            frame.isetitem(at, column)
    return frame


def _is_time(level: str) -> bool:
    return date(level) is not None or seconds(level) is not None


def _is_bare_number(level: str) -> bool:
    return code_text(number(level, ".")) == level and level != "None"


def _readings(text: str) -> set[float]:
    found = (number(text.strip(SIGNS + " "), mark) for mark in ".,")
    return {value for value in found if value is not None}


class _Levels:
    """A model's levels of one column."""

    def __init__(self, levels: Collection[str]) -> None:
        self.levels = frozenset(levels)
        self.are_numbers = bool(levels) and all(map(_is_bare_number, levels))
        is_signed = any("+" in level for level in levels)
        self.gaps = GAPS if is_signed else GAPS | DASHES
        self._alike: dict[Any, list[str]] = defaultdict(list)
        for level in levels:
            for key in (level_key(level), *_readings(level)):
                self._alike[key].append(level)

    def of_text(self, cell: str) -> str | None:
        """The level that a cell spells, None for a gap, or else the cell."""
        if cell in self.levels:
            return cell
        if cell.strip() in self.gaps:
            return None
        key = number(cell, ".") if self.are_numbers else level_key(cell)
        alike = self._alike.get(key, ())
        return alike[0] if len(alike) == 1 else cell

    def of_truth(self, value: bool) -> list[str]:
        """The levels that it could be."""
        alike = [level for level in sorted(self.levels) if LOGICALS.get(level.lower()) is value]
        return alike or [str(value)]

    def of_number(self, value: float, *, is_plain: bool) -> list[str]:
        """The levels that it could be. If it `is_plain`, it was written without padding."""
        alike = [x for x in self._alike.get(value, []) if not (is_plain and _TRAILING.search(x))]
        # 007 would have stayed text, unless a spreadsheet had made it 7 before.
        return [x for x in alike if not has_zero_first(x)] or alike or [code_text(value)]


def _respelt(column: pd.Series, levels: _Levels, attrs: Mapping[str, Any]) -> pd.Series | None:
    """The column in the model's spelling, or None if it is in that already."""
    name, is_numeric = column.name, column.dtype.kind in "ifb"
    written = defaultdict(list)
    for cell, value in attrs.get("written", {}).get(name, {}).items():
        written[value].append(cell)
    for label, code in attrs.get("value_labels", {}).get(name, {}).items() if is_numeric else ():
        written[code] = [label] if label in levels.levels else written[code]
    values = column.dropna().unique().tolist()
    if not levels.levels:  # a quantity, unless it is text that only an imputation looks at
        return column.mask(column.notna()).astype(float) if DASHES.issuperset(values) else None

    def options(value: Any) -> Iterable[str | None]:
        if cells := written[value]:
            return map(levels.of_text, cells)
        if value is None:  # among numbers, the usual words for a gap go unrecorded
            return [None, *(levels.levels & GAPS if is_numeric else ())]
        if isinstance(value, str):
            return [levels.of_text(value)]
        if isinstance(value, bool):
            return levels.of_truth(value)
        return levels.of_number(value, is_plain=not attrs.get("padded"))

    spelt = {value: _only(name, options(value)) for value in [*values, *[None] * column.hasnans]}
    if not is_numeric and all(value == level for value, level in spelt.items()):
        return None
    in_gaps = spelt.pop(None, None)
    return column.astype(object).map(spelt).astype(object).mask(column.isna(), in_gaps)


def _only(name: object, options: Iterable[str | None]) -> str | None:
    first, *others = dict.fromkeys(options)
    if others:
        said = listing("a gap" if each is None else repr(each) for each in (first, *others))
        raise ModelselError(
            f"The model tells {said} apart, but column {name!r} no longer does. {_cure(name)}"
        )
    return first


def _cure(name: object) -> str:
    return f"Give it as text, or read the file with types={{{name!r}: 'text'}}."

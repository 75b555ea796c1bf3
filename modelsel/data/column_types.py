"""From a column of text to numbers, dates, logicals or levels, without guessing."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.data.file_notes import TypedColumn
from modelsel.data.options import Options
from modelsel.data.spelling import DASHES, GAPS, date, is_number, number
from modelsel.errors import ModelselError, listing

_SAMPLE = 500
_MOST_CODED_LEVELS = 10  # "5 mg" and "10 mg" are levels; dozens of such cells are measurements
_LOGICALS = dict.fromkeys(("true", "verdadero", "vrai", "wahr", "vero", "waar"), True) | (
    dict.fromkeys(("false", "falso", "faux", "falsch", "onwaar"), False)
)
_SIGNS = "%$€£"
_LIMIT = re.compile(r"[<>≤≥~]=? ?-?[\d.,]+")
_QUANTITY = re.compile(r"-?\d[\d.,]* ?[^\W\d][^\d]{0,12}")
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")


@dataclass(frozen=True)
class _Cells:
    """A column as its distinct cells, so that each spelling is looked at once."""

    column: pd.Series
    texts: list[str]
    codes: Ints  # each row's position in `texts`; -1 for a gap

    @classmethod
    def of(cls, column: pd.Series, gaps: frozenset[str]) -> "_Cells":
        codes, distinct = column.factorize()
        texts = distinct.str.strip()
        filled = ~texts.isin(gaps)
        if not filled.all():
            codes = np.append(np.where(filled, filled.cumsum() - 1, -1), -1)[codes]
        return cls(column, texts[filled].to_numpy(object).tolist(), codes)

    def spread(self, values: Any, dtype: str | None = None) -> pd.Series:
        """One value for each distinct cell, repeated over the rows."""
        by_row = pd.Series(values, dtype=dtype).array.take(self.codes, allow_fill=True)
        return pd.Series(by_row, self.column.index, name=self.column.name, copy=False)

    def unsettled(self, position: int, message: str) -> TypedColumn:
        """The column left as text. `message` has places for the culprit and its row."""
        row = np.argmax(self.codes == position) + 1
        said = message.format(cell=repr(self.texts[position][:60]), row=f"data row {row:,}")
        problem = f"Column {self.column.name!r} {said}"
        return TypedColumn(self.spread(self.texts, "str"), "", problem, self.texts[position])


def typed(column: pd.Series, options: Options, usual: Mapping[str, str]) -> TypedColumn:
    """What a column holds, whether it was parsed as numbers or left as text.

    `usual` maps the mark in a cell like `1,234` to the decimal mark that the rest of the
    file implies, if it implies one.
    """
    if column.dtype.kind in "iuf":
        return TypedColumn(options.without_codes(column))
    stated = options.types.get(str(column.name))
    if stated == "text":
        cells = _Cells.of(column, options.na | {""})
        return TypedColumn(cells.spread(cells.texts, "str"))
    gaps = GAPS | options.na | DASHES | {"missing", "Missing", "MISSING"}
    if stated == "number":
        numbers = _numbers(_Cells.of(column, gaps), options, usual)
        if numbers.problem:
            raise ModelselError(numbers.problem)
        return numbers
    sample = _sample(column, _SAMPLE, gaps)
    if not sample or _looks_numeric(sample):
        return _numbers(_Cells.of(column, gaps), options, usual)
    if 2 * _count(sample, date) > sample.total():
        return _dates(_Cells.of(column, gaps), options.dayfirst)
    if all(cell.lower() in _LOGICALS for cell in sample):
        cells = _Cells.of(column, gaps)
        truths = [_LOGICALS.get(text.lower()) for text in cells.texts]
        if None not in truths:
            return TypedColumn(cells.spread(truths, "boolean" if cells.codes.min() < 0 else "bool"))
    return levels(column, GAPS | options.na)


def _sample(column: pd.Series, size: int, gaps: frozenset[str]) -> Counter[str]:
    """How often each text occurs in up to `size` evenly spaced cells that are not gaps."""
    if len(column) > size:
        column = column.dropna() if column.hasnans else column
        column = column.iloc[:: len(column) // size + 1]
    sample = Counter[str]()
    for cell, count in Counter(column.tolist()).items():
        if isinstance(cell, str) and cell.strip() not in gaps:
            sample[cell.strip()] += count
    return sample


def _count(sample: Counter[str], fits: Callable[[str], object]) -> int:
    return sum(count for cell, count in sample.items() if fits(cell))


def levels(column: pd.Series, gaps: frozenset[str]) -> TypedColumn:
    """Text, with spellings that differ only in case or spacing merged into the commonest."""
    sample = _sample(column, 20 * _SAMPLE, frozenset())
    if len(sample) > max(20, 0.9 * sample.total()):  # identifiers, in which case can matter
        stripped = column.str.strip()
        return TypedColumn(stripped.mask(stripped.isin(gaps)))
    found = [text for text in column.unique().tolist() if isinstance(text, str)]
    is_tidy = all(
        text == _tidied(text) and text not in gaps and text not in DASHES for text in found
    )
    if is_tidy and len({_level_key(text) for text in found}) == len(found):
        return TypedColumn(column)
    return _merged(_Cells.of(column, gaps))


def _merged(cells: _Cells) -> TypedColumn:
    counts = np.bincount(cells.codes + 1)[1:]
    spellings = defaultdict(list)
    for position in np.argsort(-counts, kind="stable"):
        spellings[_level_key(cells.texts[position])].append(position)
    signed = any("+" in text for text in cells.texts)  # then "-" is a negative result
    names: list[str | None] = [None] * len(counts)
    changes = []
    for positions in spellings.values():
        name, *others = (_tidied(cells.texts[at]) for at in positions)
        if name in DASHES and not signed:
            changes.append(f"{name!r} was read as missing")
            continue
        for position in positions:
            names[position] = name
        if others:
            variants = [repr(other) for other in dict.fromkeys(others) if other != name]
            changes.append(f"{listing(variants) or 'a padded copy'} merged with {name!r}")
    note = f"In {cells.column.name!r}: {listing(changes, most=5)}." if changes else ""
    return TypedColumn(cells.spread(names, "str"), note)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _level_key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return text if _GENOTYPE.fullmatch(key) else key  # AA, Aa and aa are three levels


def _looks_numeric(sample: Counter[str]) -> bool:
    plain = _count(sample, lambda cell: is_number(cell.strip(_SIGNS + " \xa0")))
    limits = _count(sample, _LIMIT.fullmatch) if plain else 0
    many = len(sample) > _MOST_CODED_LEVELS
    quantities = _count(sample, _QUANTITY.fullmatch) if many else 0
    size = sample.total()
    return 2 * (plain + limits + quantities) > size or (many and 5 * plain > size)


def _numbers(cells: _Cells, options: Options, usual: Mapping[str, str]) -> TypedColumn:
    texts, notes = cells.texts, []
    for sign in _SIGNS:
        if texts and all(sign in (text[0], text[-1]) for text in texts):
            texts = [text.strip(sign).strip() for text in texts]
            notes.append(f"the {sign} sign was left off")
    readings = {mark: [number(text, mark) for text in texts] for mark in options.decimal or ".,"}
    decimal = min(readings, key=lambda mark: readings[mark].count(None))
    if None in readings[decimal]:
        return cells.unsettled(
            readings[decimal].index(None),
            "holds numbers, but {row} has {cell}. Correct the cell, or read the file with "
            "na=[{cell}] to treat it as missing. If they are levels, use factor() in the formula.",
        )
    by_comma = readings.get(",", [None])
    if decimal == "." and None not in by_comma and by_comma != readings["."]:
        position = next(at for at, value in enumerate(by_comma) if value != readings["."][at])
        mark = "," if "," in texts[position] else "."
        if mark not in usual:
            return cells.unsettled(
                position,
                f"has {{cell}} in {{row}}, which could be {readings['.'][position]:g} or "
                f"{by_comma[position]:g}. Read the file with decimal='.' for the first or "
                "decimal=',' for the second.",
            )
        decimal = usual[mark]
        if decimal != mark:
            notes.append(f"{mark!r} marks thousands, as other columns use {decimal!r} for decimals")
    values = options.without_codes(cells.spread(readings[decimal], "float64"))
    if (values.abs() < 2**53).all() and not any(decimal in text for text in texts):
        values = values.astype("int64") if (values % 1 == 0).all() else values
    return TypedColumn(values, f"In {cells.column.name!r}: {listing(notes)}." if notes else "")


def _dates(cells: _Cells, dayfirst: bool | None) -> TypedColumn:
    texts, note = cells.texts, ""
    # Timestamps are often all distinct, and pandas reads ISO 8601 with no help.
    if not pd.Series(texts, dtype="str").str.match(r"\d{4}-\d\d-\d\d").all():
        dates = [date(text) for text in texts]
        unordered = {at: d for at, d in enumerate(dates) if d and d.either_order}
        if dayfirst is None:
            days_first = sum(d.day > 12 for d in unordered.values())
            months_first = sum(d.month > 12 for d in unordered.values())
            doubtful = [at for at, d in unordered.items() if d.day != d.month]
            if doubtful and not days_first and not months_first:
                return cells.unsettled(
                    doubtful[0],
                    "has {cell} in {row}, where the day or the month could come first. "
                    "Read the file with dayfirst=True or dayfirst=False.",
                )
            dayfirst = days_first >= months_first
        texts = [d.iso(dayfirst=dayfirst) if d else "" for d in dates]
        if any(d and len(d.year) == 2 for d in dates):
            note = f"In {cells.column.name!r}: two-digit years were placed in 1930 to 2029."
    zoned = bool(re.search(r":\d\d[\d.]*(?:Z|[+-]\d\d:?\d\d)", texts[0]))
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    if moments.hasnans:
        return cells.unsettled(
            int(moments.isna().argmax()),
            "holds dates, but {row} has {cell}, which does not fit the others. Correct the "
            "cell, or read the file with na=[{cell}] to treat it as missing.",
        )
    return TypedColumn(cells.spread(moments if zoned else moments.tz_localize(None)), note)

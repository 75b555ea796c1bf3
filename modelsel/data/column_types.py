"""From a column of text to numbers, dates, durations, logicals or levels, losing nothing."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, replace

import pandas as pd

from modelsel.data.cells import TEXT, Cells, sample
from modelsel.data.file_notes import TypedColumn
from modelsel.data.levels import are_acronyms, identifiers, levels
from modelsel.data.options import Options
from modelsel.data.spelling import (
    DASHES,
    EXACT,
    GAPS,
    GAPS_AMONG_VALUES,
    LOGICALS,
    MOST_CODES,
    SIGNS,
    date,
    has_zero_first,
    is_number,
    number,
    seconds,
)
from modelsel.errors import ModelselError, listing

_SAMPLE, _LONG = 500, 10_000
_LIMIT = re.compile(r"[<>≤≥~]=? ?-?[\d.,]+")
_QUANTITY = re.compile(r"-?\d[\d.,]* ?[^\W\d][^\d]{0,12}")
_MISFIT = (
    "{row} has {cell}. Correct the cell, or read the file with na=[{cell}] to treat it as missing."
)
_TEXT_OR_NUMBER = (
    " Read the file with types={{{name}: 'number'}} if it is a quantity, or "
    "types={{{name}: 'text'}} if it holds codes."
)
_GAP_OR_LEVEL = (
    "has {cell} in {row}, among codes like it. Read the file with na=[{cell}] if it means "
    "missing, or types={{{name}: 'text'}} if it is a level."
)


@dataclass(frozen=True)
class Context:
    """What the rest of a file says about a column.

    `usual` maps the mark in a cell like `1,234` to the decimal mark that the file implies, and
    `decimal` is the one that most of its columns have. A column `is_marked` if the file sets it
    apart as text, and `keeps_na` if it does the same for a cell `NA`. `gaps` are the words for a
    gap that stand among its numbers.
    """

    usual: Mapping[str, str] = field(default_factory=dict)
    decimal: str = ""
    is_marked: bool = False
    keeps_na: bool = False
    gaps: Set[str] = frozenset()


def typed(column: pd.Series, options: Options, context: Context) -> TypedColumn:
    """What a column holds, whether it was parsed as numbers or left as text."""
    if column.dtype.kind in "iuf":
        return TypedColumn(options.without_codes(column))
    if kind := options.types.get(str(column.name)):
        return _as_stated(column, kind, options, context)
    kept = {"NA"} - options.na if context.keeps_na else set()
    gaps = GAPS_AMONG_VALUES | options.na
    seen = sample(column, _SAMPLE, gaps)
    if not seen:
        cells = Cells.of(column, gaps)
        if not cells.texts and not (DASHES - options.na | kept).intersection(cells.gaps):
            return replace(_numbers(cells, options, context), written=cells.spelt_gaps())
    elif _looks_numeric(seen):
        # The top of a long column may already show that it holds codes, as many as its rows.
        top = typed(column.iloc[:_SAMPLE], options, context) if len(column) > _LONG else None
        if top and top.is_figures and top.problem and not options.na:
            whole = identifiers(column, gaps)
            return replace(top, values=whole.values, written=whole.written)
        cells = Cells.of(column, gaps)
        return _unless_codes(_numbers(cells, options, context), cells, options, context)
    elif _mostly(seen, date):
        return _dates(Cells.of(column, gaps), options.dayfirst)
    elif _mostly(seen, seconds) and (found := _times(Cells.of(column, gaps))):
        return found
    elif all(cell.lower() in LOGICALS for cell in seen):
        cells = Cells.of(column, gaps)
        truths = [LOGICALS.get(text.lower()) for text in cells.texts]
        if None not in truths:
            values = cells.spread(truths, "boolean" if cells.gaps else "bool")
            return TypedColumn(values, written=cells.spelt_gaps(GAPS))
    return _levels(column, GAPS - kept | options.na, options, context)


def _levels(column: pd.Series, gaps: Set[str], options: Options, context: Context) -> TypedColumn:
    """Levels, unless NA may be one of them."""
    found = levels(column, gaps)
    if context.is_marked and found.written == {"NA": None}:
        return replace(found, written={})  # where text is set apart, a bare NA is a gap
    words = [word for word in ("NA", "null") if word in found.written and word not in options.na]
    if not words or context.is_marked:
        return found
    word, others = words[0], found.values.dropna().unique().tolist()
    if word == "NA" and not are_acronyms(others):
        return found
    if word == "NA" and word not in context.gaps and min(map(len, others)) == len(word):
        cells = Cells.of(column, gaps - {word})
        asked = cells.unsettled(cells.texts.index(word), _GAP_OR_LEVEL)
        return replace(asked, note=_kept(column, [word]))
    cure = f"types={{{column.name!r}: 'text'}} keeps it."
    note = f"{found.note} In {column.name!r}, {word!r} was read as missing: {cure}"
    return replace(found, note=note.strip())


def _kept(column: pd.Series, words: list[str]) -> str:
    return f"In {column.name!r}, {listing(map(repr, words))} stayed text, and is not missing."


def _as_stated(column: pd.Series, kind: str, options: Options, context: Context) -> TypedColumn:
    if kind == "text":
        bare = {"NA"} if context.is_marked and not context.keeps_na else set()
        cells = Cells.of(column, options.na | {""} | bare)
        words = [] if context.keeps_na else sorted(GAPS.intersection(cells.texts))
        return TypedColumn(cells.as_written(), _kept(column, words) if words else "")
    cells = Cells.of(column, GAPS_AMONG_VALUES | options.na)
    if kind == "number":
        texts = [str(int(LOGICALS[x.lower()])) if x.lower() in LOGICALS else x for x in cells.texts]
        found = _numbers(replace(cells, texts=texts), options, replace(context, decimal=""))
    elif kind == "date":
        found = _dates(replace(cells, texts=list(map(_from_serial, cells.texts))), options.dayfirst)
    else:
        found = _durations(cells)
    if found.problem:
        raise ModelselError(found.problem)
    return found


def _count(seen: Counter[str], fits: Callable[[str], object]) -> int:
    return sum(count for cell, count in seen.items() if fits(cell))


def _mostly(seen: Counter[str], parse: Callable[[str], object]) -> bool:
    return 2 * _count(seen, lambda cell: parse(cell) is not None) > seen.total()


def _looks_numeric(seen: Counter[str]) -> bool:
    plain = _count(seen, lambda cell: is_number(cell.strip(SIGNS + " \xa0")))
    limits = _count(seen, _LIMIT.fullmatch) if plain else 0
    many = len(seen) > MOST_CODES
    quantities = _count(seen, _QUANTITY.fullmatch) if many else 0
    size = seen.total()
    return 2 * (plain + limits + quantities) > size or (many and 5 * plain > size)


def _numbers(cells: Cells, options: Options, context: Context) -> TypedColumn:
    texts, notes = cells.texts, []
    for sign in SIGNS:
        if texts and all(sign in (text[0], text[-1]) for text in texts):
            texts = [text.strip(sign).strip() for text in texts]
            notes.append(f"the {sign} sign was left off")
    readings = {mark: [number(text, mark) for text in texts] for mark in options.decimal or ".,"}
    decimal = min(readings, key=lambda mark: readings[mark].count(None))
    if None in readings[decimal]:
        as_levels = " If they are levels, use factor() in the formula."
        message = f"holds numbers, but {_MISFIT}{as_levels}"
        return cells.unsettled(readings[decimal].index(None), message)
    by_comma = readings.get(",", [None])
    if decimal == "." and None not in by_comma and by_comma != readings["."]:
        position = next(at for at, value in enumerate(by_comma) if value != readings["."][at])
        mark = "," if "," in texts[position] else "."
        if mark not in context.usual:
            return cells.unsettled(
                position,
                f"has {{cell}} in {{row}}, which could be {readings['.'][position]:g} or "
                f"{by_comma[position]:g}. Read the file with decimal='.' for the first or "
                "decimal=',' for the second.",
            )
        decimal = context.usual[mark]
        if decimal != mark:
            notes.append(f"{mark!r} marks thousands, as other columns use {decimal!r} for decimals")
    elif context.decimal not in ("", decimal) and None in readings[context.decimal]:
        message = (
            f"has {{cell}} in {{row}}, but other columns mark decimals by {context.decimal!r}."
        )
        return cells.unsettled(readings[context.decimal].index(None), message + _TEXT_OR_NUMBER)
    values = options.without_codes(cells.spread(readings[decimal], "float64"))
    if (values.abs() < EXACT).all() and not any(decimal in text for text in texts):
        values = values.astype("int64") if (values % 1 == 0).all() else values
    note = f"In {cells.column.name!r}: {listing(notes)}." if notes else ""
    return TypedColumn(values, note, written=cells.spelt_gaps(GAPS | options.na))


def _unless_codes(
    numbers: TypedColumn, cells: Cells, options: Options, context: Context
) -> TypedColumn:
    """The numbers, or the text if they would lose digits or the file says that it is text."""
    if numbers.problem:
        return numbers
    for position, text in enumerate(cells.texts):
        if has_zero_first(text):
            reason = "which starts with a zero"
        elif len(text) > 15 and text.lstrip("-").isdecimal() and abs(float(text)) >= EXACT:
            reason = "which has more digits than a number holds"
        elif position == 0 and context.is_marked and _is_plain(cells):
            reason = "which the file stores as text"
        else:
            continue
        # na=[99] also covers 099.
        lost = set(cells.column[numbers.values.isna()].dropna().str.strip()) if options.na else ()
        if text in lost:
            continue
        cells = Cells.of(cells.column, {*cells.gaps, *lost}) if lost else cells
        message = f"has {{cell}} in {{row}}, {reason}.{_TEXT_OR_NUMBER}"
        found = replace(cells.unsettled(cells.texts.index(text), message), is_figures=True)
        if len(cells.texts) > MOST_CODES:
            return found
        note = f"{cells.column.name!r} was read as levels, since it has {text!r}, {reason}."
        return replace(found, note=note, problem="", culprit="")
    return numbers


def _is_plain(cells: Cells) -> bool:
    """Whether the writer could have stored the cells as numbers, and so chose not to."""
    is_figures = all(text.lstrip("-").replace(".", "", 1).isdecimal() for text in cells.texts)
    return is_figures and set(cells.gaps) <= {"", "NA"}


def _times(cells: Cells) -> TypedColumn | None:
    """Durations, if they have seconds. `1:20` may be minutes, hours or a titre."""
    short = [at for at, text in enumerate(cells.texts) if text.count(":") == 1]
    doubtful = [at for at in short if not cells.texts[at].lower().endswith("m")]
    if not doubtful:
        return _durations(cells)
    if len(cells.texts) <= MOST_CODES:
        return None
    return cells.unsettled(
        doubtful[0],
        "has {cell} in {row}. Read the file with types={{{name}: 'duration'}} if that is hours "
        "and minutes, or types={{{name}: 'text'}} if it is a level.",
    )


def _durations(cells: Cells) -> TypedColumn:
    lengths = [seconds(text) for text in cells.texts]
    if None in lengths:
        return cells.unsettled(lengths.index(None), f"holds durations, but {_MISFIT}")
    return TypedColumn(durations(cells.spread(lengths, "float64")))


def durations(seconds: pd.Series) -> pd.Series:
    """From seconds. pandas' own conversion stops at 292 years, which dates pass."""
    micro = (seconds.to_numpy(float) * 1e6).round().astype("timedelta64[us]")
    return pd.Series(micro, seconds.index, name=seconds.name)


def _from_serial(text: str) -> str:
    """A date in place of `20200403`, or of a spreadsheet's count of days."""
    if re.fullmatch(r"\d{8}", text):
        return f"{text[:4]}-{text[4:6]}-{text[6:]}"
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        days = pd.Timedelta(days=float(text.replace(",", ".")))
        return (pd.Timestamp("1899-12-30") + days).round("s").isoformat()
    return text


def _dates(cells: Cells, dayfirst: bool | None) -> TypedColumn:
    texts, note = pd.Series(cells.texts, dtype=TEXT), ""
    # Timestamps are often all distinct, and pandas reads ISO 8601 with no help.
    if not texts.str.match(r"\d{4}-\d\d-\d\d").all():
        dates = [date(text) for text in cells.texts]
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
        texts = pd.Series([d.iso(dayfirst=dayfirst) if d else "" for d in dates], dtype=TEXT)
        if any(d and len(d.year) == 2 for d in dates):
            note = (
                f"In {cells.column.name!r}: two-digit years were taken to come last, and placed "
                "in 1930 to 2029."
            )
    zoned = texts.str.contains(r":\d\d[\d.]* ?(?:Z|[+-]\d\d(?::?\d\d)?)$").to_numpy(bool)
    moments = pd.to_datetime(pd.Index(texts), format="ISO8601", errors="coerce", utc=True)
    if (is_odd := moments.isna() | (zoned != zoned[:1])).any():
        return cells.unsettled(
            int(is_odd.argmax()),
            "holds dates, but {row} has {cell}, which does not fit the others. Correct the "
            "cell, or read the file with na=[{cell}] to treat it as missing.",
        )
    return TypedColumn(cells.spread(moments if zoned.any() else moments.tz_localize(None)), note)

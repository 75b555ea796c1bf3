"""The data rows of delimited text as a frame. pandas parses; this module checks its work."""

import io
import re
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.cells import TEXT, is_text
from modelsel.data.column_types import Context
from modelsel.data.formats import records
from modelsel.data.spelling import EXACT, GAPS, has_zero_first, is_number
from modelsel.errors import ModelselError
from modelsel.process import caught_warnings

_WIDE = 500  # columns
_ZERO_FIRST = r' *"?0\d(?:[^/:-]|$)'
_LOGICALS = {"TRUE", "FALSE", "True", "False"}


@dataclass(frozen=True)
class Body:
    """The data rows: UTF-8 from `offset` on, below `above` other rows."""

    content: records.Content
    sep: str
    offset: int = 0
    above: int = 0
    file: Path | None = None  # holds the same bytes; given a path, pandas uses several cores
    skipped: Set[int] = frozenset()  # the rows that were emptied on request

    def parse(self, **settings: Any) -> pd.DataFrame | None:
        """What pandas makes of the rows, or None if they are no table."""
        direct = self.file and self.above == self.content[: self.offset].count(b"\n") <= 1
        # Skipping spaces slows pandas by a third.
        spaced_quotes = records.holds(self.content, b'"', b" ", b' "')
        try:
            with caught_warnings():  # of mixed types, which are read again as text
                return pd.read_csv(
                    self.file if direct else io.BytesIO(self.content[self.offset :]),
                    skiprows=self.above if direct else 0,
                    sep=self.sep,
                    header=None,
                    compression=None,
                    skipinitialspace=self.sep == " " or spaced_quotes,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    **settings,
                )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None

    def as_written(self, columns: Set[int]) -> Iterator[tuple[int, pd.Series]]:
        frame = self.parse(usecols=columns, dtype="str", na_values=[""]) if columns else None
        return iter(()) if frame is None else frame.items()

    def holding(self, content: bytes) -> "Body":
        return replace(self, content=content, file=None)


def parsed(
    body: Body, width: int, seen: Sequence[Sequence[str]], as_written: Set[int], context: Context
) -> tuple[pd.DataFrame, list[str]]:
    """The data rows, as numbers where pandas' reading is beyond doubt and otherwise as text.

    `seen` has the first cells of each column.
    """
    decimal = "," if context.usual.get(",") == "," != body.sep else "."
    forced = {
        *as_written,
        *(at for at, cells in enumerate(seen) if any(map(has_zero_first, cells))),
    }
    text = forced | {at for at, cells in enumerate(seen) if _are_words(cells)}
    settings = {
        "decimal": decimal,
        "dtype": dict.fromkeys(forced, "str") or None,
        # In text a word for a gap could be a level, so that is judged later.
        "na_values": {at: [""] if at in text else GAPS for at in range(width)} if text else GAPS,
        # pandas' chunks save memory, but each costs time for every column.
        "low_memory": width < _WIDE or len(body.content) > 2**27,
    }
    with ThreadPoolExecutor(1) as pool:  # pandas leaves a core idle for part of its time
        zeros = pool.submit(records.count_leading_zeros, body.content, body.sep, body.offset)
        frame, notes = body.parse(**settings), list[str]()
    if frame is None or frame.shape[1] != width or _is_ragged(frame, body):
        if frame is None and body.content[body.offset :].count(b'"') % 2:
            raise ModelselError("a quotation mark is never closed. Is the file cut short?")
        body = Body(records.as_bytes(_checked_rows(body, width, notes), body.sep), body.sep)
        frame = body.parse(**settings)
    if frame is None or frame.shape[1] != width:
        raise ModelselError(
            "its rows do not form a table. Check its quotation marks, or pass sep=."
        )
    if width >= _WIDE:
        frame = frame.copy()  # joins pandas' block for each column, which slows every later step
    is_sure = context.usual.get(decimal) == decimal and context.decimal in ("", decimal)
    return _with_doubts_as_text(frame, body, text, zeros.result(), is_sure=is_sure), notes


def _are_words(cells: Sequence[str]) -> bool:
    texts = set(cells) - GAPS
    return not (all(map(is_number, texts)) or texts <= _LOGICALS) if texts else any(cells)


def _with_doubts_as_text(
    frame: pd.DataFrame, body: Body, expected: Set[int], zeros: int, *, is_sure: bool
) -> pd.DataFrame:
    """Unless the decimal mark `is_sure`, 1.234 could be 1234. Numbers can also lose digits.

    Text that was not `expected` has lost its NA. `zeros` counts the cells that start like `007`.
    """
    dtypes = dict(enumerate(frame.dtypes.tolist()))
    numeric = {at for at, dtype in dtypes.items() if dtype.kind in ("iuf" if is_sure else "iu")}
    # An object column may mix the types of the chunks that pandas read.
    text = {at for at, dtype in dtypes.items() if dtype.kind == "O" and is_text(frame[at])}
    doubtful = {at for at, dtype in dtypes.items() if dtype.kind != "b"} - numeric - text
    doubtful |= {at for at in text - set(expected) if frame[at].hasnans}
    doubtful |= _too_long(frame, sorted(numeric))
    for at, column in body.as_written(doubtful):
        frame[at] = column
    if zeros and zeros > sum(_count_zeros(frame[at]) for at in text | doubtful):
        for at, column in body.as_written(numeric - doubtful):
            if _count_zeros(column):
                frame[at] = column
    return frame


def _too_long(frame: pd.DataFrame, numeric: Sequence[int]) -> set[int]:
    """The columns with whole numbers that a float cannot hold."""
    if len(numeric) > _WIDE:
        sizes = frame[numeric].abs().max()
        return set(sizes.index[sizes >= EXACT])
    columns = {at: frame[at].to_numpy() for at in numeric}
    return {
        at for at, x in columns.items() if np.fmax.reduce(x) >= EXACT or np.fmin.reduce(x) <= -EXACT
    }


def _counts(column: pd.Series) -> pd.Series:
    counts = column.value_counts(sort=False)
    return counts.set_axis(pd.Index(counts.index.astype(str), dtype=TEXT))


def _count_zeros(column: pd.Series) -> int:
    return int(column.str.match(_ZERO_FIRST, na=False).sum())


def _is_ragged(frame: pd.DataFrame, body: Body) -> bool:
    """Whether there may be blank or short rows, which pandas fills with gaps unannounced."""
    open_ended = frame.iloc[:, -1].isna()
    if not open_ended.any():
        return False
    if body.sep == " " or frame[open_ended & frame[0].isna()].isna().all(axis=1).any():
        return True
    separators = records.count_separators(body.content, body.sep, body.offset)
    if body.content.find(b'"', body.offset) >= 0:
        for _, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
            counts = _counts(cells)
            separators -= (counts * counts.index.str.count(re.escape(body.sep))).sum()
    return separators != len(frame) * (frame.shape[1] - 1)


def _checked_rows(body: Body, width: int, notes: list[str]) -> Iterator[list[str]]:
    """The rows that are not blank. A note counts the blank ones that lie among the data."""
    blank = inner_blank = 0
    rows = records.records(body.content, body.sep, body.offset)
    for position, (row, _) in enumerate(rows, body.above + 1):
        if not "".join(row).strip():
            blank += position not in body.skipped
            continue
        inner_blank = blank
        if len(row) < width or "".join(row[width:]).strip():
            raise ModelselError(
                f"row {position:,}, which starts with {row[0][:40]!r}, has {len(row)} "
                f"cell{'s' * (len(row) > 1)} where the table has {width}. Correct that row, "
                f"export the file again if it is cut short, or pass skip_rows=[{position}], "
                "sep= or header=."
            )
        yield row[:width]
    if inner_blank:
        notes.append(f"Blank rows among the data were skipped: {inner_blank:,}.")

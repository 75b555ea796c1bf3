"""Tables in text: CSV, TSV and their relatives. pandas parses; this module checks its work."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.column_types import typed
from modelsel.data.file_notes import annotated
from modelsel.data.header_rows import Row, column_names, find_layout
from modelsel.data.options import Options
from modelsel.data.spelling import GAPS, is_number, proven_mark
from modelsel.errors import ModelselError

_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since commas also occur inside numbers
_HEAD_ROWS = 100
_HEAD_COLUMNS = 200
_FEWEST_HEAD_ROWS, _HEAD_BYTES = 20, 2**18  # very long rows tell enough sooner
_WIDE = 500  # columns
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


@dataclass(frozen=True)
class _Body:
    """The data rows: UTF-8 from `offset` on, below `above` other rows."""

    content: bytes
    sep: str
    offset: int = 0
    above: int = 0
    file: Path | None = None  # holds the same bytes; given a path, pandas uses several cores

    def parse(self, **settings: Any) -> pd.DataFrame | None:
        """What pandas makes of the rows, or None if they are no table."""
        stream = io.BytesIO(self.content)
        stream.seek(self.offset)
        direct = self.file and self.above == self.content.count(b"\n", 0, self.offset) <= 1
        # Skipping spaces slows pandas by a third. Single bytes are the quickest to rule out.
        spaced_quotes = all(part in self.content for part in (b'"', b" ", b' "'))
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    self.file if direct else stream,
                    skiprows=self.above if direct else 0,
                    sep=self.sep,
                    header=None,
                    compression=None,
                    skipinitialspace=self.sep == " " or spaced_quotes,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=GAPS,
                    **settings,
                )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None


def read_delimited(text: bytes, options: Options, file: Path | None = None) -> pd.DataFrame:
    """The table in UTF-8 `text`, which is also what `file` holds, if one is given."""
    content, sep = _unwrapped(text)
    sep = options.sep or sep or _separator(content)
    head = list(_head(content, sep, options.header or 0))
    rows = [[cell.strip() for cell in row] for row, _ in head]
    layout = find_layout(rows, options.header)
    sample = [row for row in rows[layout.start :] if any(row)]
    if not sample:
        raise ModelselError("it has column names but no rows of data. Export the data again.")
    header = _fitted(layout.names, sample, sep)
    usual = _usual_marks(sample, sep, options.decimal)
    offset = head[layout.start - 1][1] if layout.start else 0
    body = _Body(content, sep, offset, layout.start, file if content is text else None)
    names, renamings = column_names(header)
    as_written = {at for at, name in enumerate(names) if options.types.get(name) == "text"}
    frame, notes = _without_totals(*_table(body, len(header), usual, as_written))

    frame.columns = pd.Index(names)
    # Taking a column out costs more than parsing it, so those that are right stay where they are.
    settled = "b" if options.na else "biuf"
    parsed = [frame[name] for name, dtype in frame.dtypes.items() if dtype.kind not in settled]
    columns = [typed(values, options, usual) for values in parsed]
    changed = [c.values for c, old in zip(columns, parsed, strict=True) if c.values is not old]
    if changed:
        others = frame.drop(columns=[values.name for values in changed])
        frame = pd.concat([others, *changed], axis=1, sort=False)[frame.columns]
    if layout.names is not None and not all(header):
        frame = _without_unnamed(frame, header)
    return annotated(frame, columns, (*layout.notes, *renamings, *notes), {})


def as_text(rows: Iterable[Iterable[str]], sep: str) -> bytes:
    """Rows of cells, written out as delimited UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=sep).writerows(rows)
    return buffer.getvalue().encode()


def _unwrapped(text: bytes) -> tuple[bytes, str | None]:
    """The table without a code fence or Excel's `sep=;` line, and the separator in that line."""
    if text.startswith(b"```"):
        text = re.sub(rb"\A[^\r\n]*", b"", text.rstrip().removesuffix(b"```"))
    if stated := re.match(rb'(?i)"?sep=([\t ,;|:])"?(?=[\r\n])', text):
        return text[stated.end() :], stated[1].decode()
    return text, None


def _records(content: bytes, sep: str, offset: int = 0) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which the next row begins."""

    def lines() -> Iterator[str]:
        nonlocal offset
        for line in _LINE.finditer(content, offset):
            offset = line.end()
            yield line[0].decode()

    try:
        for row in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
            yield row, offset
    except csv.Error as error:
        raise ModelselError(
            "a cell runs on without end. Look for a quotation mark that is never closed."
        ) from error


def _head(content: bytes, sep: str, above: int = 0) -> Iterator[tuple[list[str], int]]:
    """The records by which the file is judged, with any that are known to lie `above` the data."""
    for count, (row, end) in enumerate(_records(content, sep), 1 - above):
        yield row, end
        if count >= (_HEAD_ROWS if end < _HEAD_BYTES else _FEWEST_HEAD_ROWS):
            return


def _separator(content: bytes) -> str:
    """The separator that gives most rows the same width."""
    lines = [line[0].decode().strip() for line in islice(_LINE.finditer(content), _HEAD_ROWS)]
    first, *others = [line for line in lines if line] or [""]
    if not set(first) & set(_SEPARATORS) and all(is_number(x) or x in GAPS for x in others):
        return "\t"  # one column, perhaps with decimal commas

    def agreement(sep: str) -> float:
        rows = _head(content, sep) if any(sep in x for x in lines) else ()
        widths = Counter(len(row) for row, _ in rows if row[1:] or "".join(row).strip())
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=agreement)


def _fitted(names: Row | None, sample: Sequence[Row], sep: str) -> list[str]:
    """The header, with a cell for every column of the data."""
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if names is None:
        return [""] * width
    if len(names) == width - 1 and not any(row[-1] for row in sample if len(row) == width):
        return [*names, ""]
    if len(names) == width - 1 > 0 and sep != "," and len({r[0] for r in sample}) == len(sample):
        return ["", *names]  # R's write.table gives its row names no header cell
    return list(names if any(names[width:]) else names[:width])


def _usual_marks(sample: Sequence[Row], sep: str, stated: str | None) -> dict[str, str]:
    """For a lone point and a lone comma, the decimal mark that the whole file implies."""
    columns = islice(zip_longest(*sample, fillvalue=""), _HEAD_COLUMNS)
    marks = {stated} if stated else {proven_mark(set(cells)) for cells in columns} - {""}
    if len(marks) == 1:
        return dict.fromkeys(".,", marks.pop())
    return {".": "."} if sep == "," else {}


def _table(
    body: _Body, width: int, usual: dict[str, str], as_written: set[int]
) -> tuple[pd.DataFrame, list[str]]:
    """The data rows, as numbers where pandas' reading is beyond doubt and otherwise as text."""
    decimal = "," if usual.get(",") == "," != body.sep else "."
    notes: list[str] = []
    # pandas' chunks save memory, but each costs time for every column.
    settings = {"decimal": decimal, "low_memory": width < _WIDE or len(body.content) > 2**27}
    frame = body.parse(**settings)
    if frame is None or frame.shape[1] != width or _is_padded(frame, body):
        if frame is None and body.content.count(b'"', body.offset) % 2:
            raise ModelselError("a quotation mark is never closed. Is the file cut short?")
        body = _Body(as_text(_checked_rows(body, width, notes), body.sep), body.sep)
        frame = body.parse(**settings)
    if frame is None or frame.shape[1] != width:
        raise ModelselError(
            "its rows do not form a table. Check its quotation marks, or pass sep=."
        )
    # 1.234 could be 1234, and an object column mixes the types of the chunks that pandas read.
    unsure = ("object",) if usual.get(decimal) == decimal else ("object", "float64")
    doubtful = [
        at for at, dtype in frame.dtypes.items() if dtype.name in unsure or at in as_written
    ]
    if width >= _WIDE:
        frame = frame.copy()  # joins pandas' block for each column, which slows every later step
    if doubtful:
        frame[doubtful] = body.parse(usecols=doubtful, dtype="str")
    return frame, notes


def _without_totals(frame: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, list[str]]:
    first, total = frame[0], r"(?i)(grand )?totals?:? *"
    closes = len(first) > 1 and re.fullmatch(total, str(first.iloc[-1]))
    if closes and first.str.fullmatch(total).sum() == 1:
        return frame.iloc[:-1], [*notes, "The last row holds totals, and was skipped."]
    return frame, notes


def _is_padded(frame: pd.DataFrame, body: _Body) -> bool:
    """Whether there may be blank or short rows, which pandas fills with gaps unannounced."""
    open_ended = frame.iloc[:, -1].isna()
    if not open_ended.any():
        return False
    empty = frame[open_ended & frame[0].isna()].isna().all(axis=1)
    if body.sep == " " or empty.any():
        return True
    text = np.frombuffer(body.content, np.uint8, offset=body.offset)
    blocks = np.array_split(text, len(text) // 2**18 + 1)  # each fits in the cache
    separators = sum(np.count_nonzero(block == ord(body.sep)) for block in blocks)
    if body.content.find(b'"', body.offset) >= 0:
        for _, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
            counts = cells.value_counts(sort=False)
            separators -= (counts * counts.index.astype("str").str.count(re.escape(body.sep))).sum()
    return separators != len(frame) * (frame.shape[1] - 1)


def _checked_rows(body: _Body, width: int, notes: list[str]) -> Iterator[list[str]]:
    """The rows that are not blank. A note counts the blank ones that lie among the data."""
    blank = inner_blank = 0
    for number, (row, _) in enumerate(
        _records(body.content, body.sep, body.offset), body.above + 1
    ):
        if not "".join(row).strip():
            blank += 1
            continue
        inner_blank = blank
        if len(row) < width or "".join(row[width:]).strip():
            raise ModelselError(
                f"row {number:,}, which starts with {row[0][:40]!r}, has {len(row)} "
                f"cell{'s' * (len(row) > 1)} where the table has {width}. Correct that row, "
                "export the file again if it is cut short, or pass sep= or header=."
            )
        yield row[:width]
    if inner_blank:
        notes.append(f"Blank rows among the data were skipped: {inner_blank:,}.")


def _without_unnamed(frame: pd.DataFrame, header: Row) -> pd.DataFrame:
    """Drop the columns with neither name nor values, and make R's row names the index."""
    unnamed = [name for name, cell in zip(frame, header, strict=True) if not cell]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    if [name in unnamed for name in frame.columns[:2]] == [True, False]:
        index = pd.Index(frame.iloc[:, 0]).rename(None)
        if index.is_unique and not index.hasnans and index.dtype.kind != "f":
            return frame.iloc[:, 1:].set_axis(index)
    return frame

"""Tables in text: CSV, TSV and their relatives. pandas parses; this module checks its work."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import charset_normalizer
import pandas as pd

from modelsel.data.columns import typed
from modelsel.data.layout import Row, column_names, find_layout
from modelsel.data.options import Column, Contents, Options
from modelsel.data.spelling import GAPS, is_number, proven_marks
from modelsel.errors import ModelselError

_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since commas also occur inside numbers
_HEAD_ROWS = 100
_HEAD_CELLS = 20_000
_NO_DATA = "it has column names but no rows of data. Export the data again."


def decoded(raw: bytes) -> str:
    """The text in a file's bytes."""
    match = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ModelselError(
            "it holds binary data. Give it the extension of its real format, such as .xlsx, "
            "or save it again as CSV in UTF-8."
        )
    return text


def read_delimited(text: str, options: Options) -> Contents:
    """The table in `text`."""
    content, sep = _unwrapped(text)
    sep = options.sep or sep or _separator(content)
    head = list(islice(_records(content, sep), _HEAD_ROWS + min(options.header or 0, len(content))))
    rows = [[cell.strip() for cell in row] for row, _ in head]
    layout = find_layout(rows, options.header)
    sample = [row for row in rows[layout.start :] if any(row)]
    if not sample:
        raise ModelselError(_NO_DATA)
    header = _fitted(layout.names, sample, sep)
    cells = list(islice((cell for row in sample for cell in row), _HEAD_CELLS))
    usual = _usual_marks(cells, sep, options.decimal)
    offset = head[layout.start - 1][1] if layout.start else 0
    frame, notes = _body(content, offset, layout.start + 1, len(header), sep, usual)

    names, renamings = column_names(header)
    columns = [
        _column(values.rename(name), options, usual)
        for (_, values), name in zip(frame.items(), names, strict=True)
    ]
    if layout.names is not None:
        columns = _without_unnamed(columns, header)
    return Contents(columns, (*layout.notes, *renamings, *notes))


def as_text(rows: Iterable[Iterable[str]], sep: str) -> str:
    """Rows of cells, written out as delimited text."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=sep).writerows(rows)
    return buffer.getvalue()


def _unwrapped(text: str) -> tuple[bytes, str | None]:
    """The table in UTF-8, without a code fence or Excel's `sep=;` line, and that separator."""
    if text.startswith("```"):
        text = re.sub(r"\A[^\r\n]*", "", text.rstrip().removesuffix("```"))
    if stated := re.match(r'"?sep=([^\w\r\n"])"?(?=[\r\n])', text, re.IGNORECASE):
        text = text[stated.end() :]
    if "\r" in text and re.search(r"\r(?!\n)", text):
        text = re.sub(r"\r\n?", "\n", text)
    return text.encode(), stated[1] if stated and stated[1].isascii() else None


def _records(content: bytes, sep: str, offset: int = 0) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the offset at which the next row begins."""
    stream = io.BytesIO(content)
    stream.seek(offset)
    try:
        for row in csv.reader(map(bytes.decode, stream), delimiter=sep, skipinitialspace=True):
            yield row, stream.tell()
    except csv.Error as error:
        raise ModelselError(
            "a cell runs on without end. Look for a quotation mark that is never closed."
        ) from error


def _separator(content: bytes) -> str:
    """The separator that gives most rows the same width."""
    lines = [line.decode().strip() for line in islice(io.BytesIO(content), _HEAD_ROWS)]
    first, *others = [line for line in lines if line] or [""]
    if not set(first) & set(_SEPARATORS) and all(is_number(x) or x in GAPS for x in others):
        return "\t"  # one column, perhaps with decimal commas

    def agreement(sep: str) -> float:
        rows = islice(_records(content, sep), _HEAD_ROWS) if any(sep in x for x in lines) else ()
        widths = Counter(len(row) for row, _ in rows if "".join(row).strip())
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


def _usual_marks(cells: Sequence[str], sep: str, stated: str | None) -> dict[str, str]:
    """For a lone point and a lone comma, the decimal mark that the whole file implies."""
    marks = {stated} if stated else proven_marks(cells)
    if len(marks) == 1:
        return dict.fromkeys(".,", marks.pop())
    return {".": "."} if sep == "," else {}


def _body(
    content: bytes, offset: int, first_row: int, width: int, sep: str, usual: dict[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """The data rows, as numbers where pandas' reading is beyond doubt and otherwise as text."""
    decimal = "," if usual.get(",") == "," != sep else "."
    notes: list[str] = []
    frame = _parsed(content, offset, sep, decimal=decimal)
    if frame is None or frame.shape[1] != width or _is_padded(frame, content, offset, sep):
        rows = _checked_rows(_records(content, sep, offset), first_row, width, notes)
        cleaned = as_text(rows, sep).encode()
        if not cleaned:
            raise ModelselError(_NO_DATA)
        if frame is None and content.count(b'"', offset) % 2:
            raise ModelselError("a quotation mark is never closed. Is the file cut short?")
        content, offset = cleaned, 0
        frame = _parsed(content, offset, sep, decimal=decimal)
    if frame is None or frame.shape[1] != width:
        raise ModelselError(
            "its rows do not form a table. Check its quotation marks, or pass sep=."
        )
    floats = [] if usual.get(decimal) == decimal else frame.select_dtypes("float").columns
    doubtful = [at for at in floats if frame[at].abs().max() < 1000]  # 1.234 could be 1234
    if doubtful:
        frame[doubtful] = _parsed(content, offset, sep, usecols=doubtful, dtype="str")
    totals = frame[0].astype("str").tail(_HEAD_ROWS) if frame[0].dtype == "str" else None
    if totals is not None and len(totals) > 1:
        *earlier, last = totals.str.fullmatch(r"(?i)(grand )?totals?:? *")
        if last and not any(earlier):
            return frame.iloc[:-1], [*notes, "The last row holds totals, and was skipped."]
    return frame, notes


def _parsed(content: bytes, offset: int, sep: str, **settings: Any) -> pd.DataFrame | None:
    stream = io.BytesIO(content)
    stream.seek(offset)
    try:
        return pd.read_csv(
            stream,
            sep=sep,
            header=None,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=GAPS,
            low_memory=False,
            **settings,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None


def _is_padded(frame: pd.DataFrame, content: bytes, offset: int, sep: str) -> bool:
    """Whether there may be blank or short rows, which pandas fills with gaps unannounced."""
    open_ended = frame.iloc[:, -1].isna()
    if not open_ended.any():
        return False
    if frame[open_ended].isna().all(axis=1).any():
        return True
    separators = content.count(sep.encode(), offset)
    if content.find(b'"', offset) >= 0:
        for _, text in frame.select_dtypes(exclude=["number", "bool"]).items():
            counts = text.value_counts(sort=False)
            separators -= (counts * counts.index.astype("str").str.count(re.escape(sep))).sum()
    return separators != len(frame) * (frame.shape[1] - 1) or sep == " "


def _checked_rows(
    records: Iterable[tuple[list[str], int]], first_row: int, width: int, notes: list[str]
) -> Iterator[list[str]]:
    """The rows that are not blank. A note counts the blank ones that lie among the data."""
    blank = inner_blank = 0
    for number, (row, _) in enumerate(records, first_row):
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


def _column(values: pd.Series, options: Options, usual: dict[str, str]) -> Column:
    if values.dtype.kind in "iuf":
        return Column(options.without_codes(values))
    if values.dtype.kind == "b":
        return Column(values)
    return typed(values.astype("str"), options, usual)


def _without_unnamed(columns: list[Column], header: Row) -> list[Column]:
    """Drop the columns with neither name nor values, and make R's row names the index."""
    kept = [
        (name, column)
        for name, column in zip(header, columns, strict=True)
        if name or column.values.notna().any()
    ]
    if len(kept) < 2 or kept[0][0] or not kept[1][0]:
        return [column for _, column in kept]
    index = pd.Index(kept[0][1].values).rename(None)
    if index.hasnans or not index.is_unique or index.dtype.kind == "f":
        return [column for _, column in kept]
    return [Column(c.values.set_axis(index), c.note, c.problem) for _, c in kept[1:]]

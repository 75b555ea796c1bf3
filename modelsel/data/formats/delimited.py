"""Tables in text: CSV, TSV and their relatives."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd

from modelsel.data.column_types import Context, typed
from modelsel.data.file_notes import TypedColumn, annotated, with_notes
from modelsel.data.formats import code_pages, records
from modelsel.data.formats.layout import (
    Row,
    SheetLayout,
    column_names,
    count_footnotes,
    find_layout,
    numeric_columns,
)
from modelsel.data.formats.parsing import Body, parsed
from modelsel.data.formats.summary_rows import without_summaries
from modelsel.data.options import Options
from modelsel.data.spelling import GAPS, has_zero_first, is_number, number, proven_mark
from modelsel.errors import ModelselError

_HEAD_COLUMNS = 200
_TALL, _THREADS = 100_000, 4
_SEARCHED = 2**22  # bytes
_PADDED = re.compile(r"-?\d*[.,]\d+0")
BINARY = (
    "it holds binary data. Give it the extension of its real format, such as .xlsx, or save it "
    "again as CSV in UTF-8."
)


@dataclass(frozen=True)
class Declared:
    """What a workbook knows of its cells: the decimal mark, and the columns stored as text."""

    decimal: str
    text: Set[int]


def read_text(path: Path, options: Options) -> pd.DataFrame:
    with records.content_of(path) as raw:
        unusual = records.beyond_ascii(raw)
        encoding = options.encoding or code_pages.encoding_of(unusual)
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        text = raw if is_utf8 else str(raw, encoding).encode()
        text = text[3:] if text[:3] == codecs.BOM_UTF8 else text
        file = path if is_utf8 and path.is_file() else None
        if unusual and records.holds(text, b"\0"):
            raise ModelselError(BINARY)
        if re.match(rb"(?i)\s*<(\?xml|!doctype|html|table|meta)\b", text[:200]):
            raise ModelselError("it is a web page or XML. Open it in Excel, and save it as .xlsx.")
        frame = read_delimited(text, options, file)
    is_assumed = encoding == code_pages.WESTERN and not options.encoding
    return with_notes(frame, code_pages.NOTE) if is_assumed else frame


def read_delimited(
    text: records.Content,
    options: Options,
    file: Path | None = None,
    declared: Declared | None = None,
) -> pd.DataFrame:
    """The table in UTF-8 `text`, which is also what `file` holds, if one is given."""
    body, layout, head, notes = _located(text, options, file)
    sample = _filled(head)
    header = _fitted(layout.names, sample, body.sep)
    names, renamings = column_names(header)
    seen = list(islice(zip_longest(*sample, fillvalue=""), min(len(names), _HEAD_COLUMNS)))
    context = _marks(seen, body.sep, declared.decimal if declared else options.decimal)
    numeric = numeric_columns(sample).intersection(range(len(seen)))
    context = replace(context, gaps=GAPS.intersection(x for at in numeric for x in seen[at]))
    marked, keeps_na = declared.text if declared else set[int](), False
    if not declared:
        marked, keeps_na = records.quoted_columns(body.content[body.offset : head[-1][1]], body.sep)
    marked = {at for at in marked if at < len(header) and (header[at] or at)}  # not R's row names
    if keeps_na := keeps_na and records.holds(body.content, b"N", b'"NA"'):
        body = body.holding(records.without_bare_na(body.content, body.sep, body.offset))

    stated = {at for at, name in enumerate(names) if name in options.types}
    figures = {at for at in marked if at >= len(seen) or any(map(is_number, seen[at]))}
    frame, blanks = parsed(body, len(names), seen, stated | figures, context)
    notes += blanks
    decimal, n_rows = context.usual.get(",", "."), len(frame)
    if not options.keeps_rows:
        summed = [at for at in sorted(numeric - stated) if _are_amounts(seen[at])]
        frame = without_summaries(frame, summed, decimal, notes)
    frame.columns = pd.Index(names)
    as_text = replace(context, is_marked=True, keeps_na=keeps_na)
    frame, columns = _typed(frame, options, context, dict.fromkeys(marked, as_text))
    is_whole = len(frame) == n_rows == len(sample) and len(names) == len(seen)
    if is_padded := _may_be_padded(frame, body, decimal):
        columns = _with_spellings(frame, columns, seen, is_whole)
    if layout.names is not None and not all(header):
        frame = _without_unnamed(frame, header)
    labels = dict(zip(names, layout.wording, strict=False))
    frame = annotated(frame, list(columns.values()), (*notes, *renamings), labels)
    if is_padded and not is_whole:
        frame.attrs["padded"] = True
    return frame


def _located(
    text: records.Content, options: Options, file: Path | None
) -> tuple[Body, SheetLayout, list[records.Record], list[str]]:
    """The data rows, what lies above them, the first of them, and notes on what was left out."""
    content, sep = records.unwrapped(text)
    sep = options.sep or sep or records.separator(content)
    skipped: Set[int] = frozenset()
    if options.skip_rows:
        content, skipped = records.without_rows(content, sep, options.skip_rows)
    head = list(records.head(content, sep, options.header or 0))
    layout = find_layout([_stripped(row) for row, _ in head], options)
    offset = head[layout.start - 1][1] if layout.start else 0
    body = Body(content, sep, offset, layout.start, file if content is text else None, skipped)
    head, notes = head[layout.start :], list(layout.notes)
    if not options.keeps_rows:
        body = _without_footnotes(body, layout.names, _filled(head), notes)
    head = [(row, end) for row, end in head if end <= len(body.content)]
    if not _filled(head):
        raise ModelselError("it has column names but no rows of data. Export the data again.")
    return body, layout, head, notes


def _are_amounts(cells: Row) -> bool:
    """Whether anyone would add them up, as they would not dates, or codes such as 007."""
    return any(map(is_number, cells)) and not any(map(has_zero_first, cells))


def _filled(rows: Sequence[records.Record]) -> list[list[str]]:
    return [_stripped(row) for row, _ in rows if "".join(row).strip()]


def _stripped(row: Row) -> list[str]:
    return [cell.strip() for cell in row]


def _without_footnotes(
    body: Body, names: Row | None, sample: Sequence[Row], notes: list[str]
) -> Body:
    (_, start), *last = records.tail(body.content, body.sep, body.offset)
    rows = [_stripped(row) for row, _ in last]
    width = len(names or next(iter(sample), ()))
    count = count_footnotes(rows, width, numeric_columns(sample)) if width > 1 else 0
    remarks = sum(map(any, rows[len(rows) - count :]))
    if not count or remarks == len(sample):
        return body
    if remarks:
        notes.append(f"Rows of remarks under the table were skipped: {remarks}.")
    ends = [start, *(end for _, end in last)]
    return body.holding(body.content[: ends[-count - 1]])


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


def _marks(seen: Sequence[Row], sep: str, stated: str | None) -> Context:
    """The decimal mark that the columns prove between them."""
    if stated:
        return Context(dict.fromkeys(".,", stated))
    proofs = [(proven_mark(cells), cells) for cells in map(set, seen)]
    marks = {mark for mark, _ in proofs} - {""}
    usual = dict.fromkeys(".,", *marks) if len(marks) == 1 else {".": "."} if sep == "," else {}
    votes = Counter(mark for mark, cells in proofs if mark and all(map(is_number, cells - GAPS)))
    if sep == "," and votes["."]:
        return Context(usual, ".")
    return Context(usual, max(",." if sep == ";" else ".,", key=votes.__getitem__) if votes else "")


def _typed(
    frame: pd.DataFrame, options: Options, usual: Context, own: dict[int, Context]
) -> tuple[pd.DataFrame, dict[str, TypedColumn]]:
    # Taking a column out costs more than parsing it, so those that are right stay where they are.
    settled = "b" if options.na else "biuf"
    dtypes = enumerate(frame.dtypes.tolist())
    given = {at: frame.iloc[:, at] for at, dtype in dtypes if dtype.kind not in settled}
    with ThreadPoolExecutor(_THREADS) as pool:  # Arrow hashes text without holding the interpreter
        each = pool.map if len(frame) > _TALL else map
        found = list(each(lambda at: typed(given[at], options, own.get(at, usual)), given))
    columns = {column.values.name: column for column in found}
    changed = [
        x.values for x, old in zip(found, given.values(), strict=True) if x.values is not old
    ]
    if changed:
        others = frame.drop(columns=[values.name for values in changed])
        frame = pd.concat([others, *changed], axis=1, sort=False)[frame.columns]
    return frame, columns


def _may_be_padded(frame: pd.DataFrame, body: Body, decimal: str) -> bool:
    """Whether a number may have ended in a zero that its value does not show."""
    if not any(dtype.kind == "f" for dtype in frame.dtypes.tolist()):
        return False
    is_long = len(body.content) > _SEARCHED
    return is_long or records.has_trailing_zeros(body.content, body.sep, body.offset, decimal)


def _with_spellings(
    frame: pd.DataFrame, columns: dict[str, TypedColumn], seen: Sequence[Row], is_whole: bool
) -> dict[str, TypedColumn]:
    """250.10 is the number 250.1, but a model or a reader may know the two as different codes."""
    columns = dict(columns)
    for (name, dtype), cells in zip(frame.dtypes.items(), seen, strict=False):
        if dtype.kind != "f" or not any(map(_PADDED.fullmatch, cells)):
            continue
        column = columns.get(name) or TypedColumn(frame[name])
        if is_whole:
            values = dict(zip(cells, column.values.tolist(), strict=True))
            padded = {value for cell, value in values.items() if _PADDED.fullmatch(cell)}
            written = {cell: x for cell, x in values.items() if x in padded and not pd.isna(x)}
            column = replace(column, written={**column.written, **written})
        columns[name] = replace(column, note=column.note or _twins(name, cells))
    return columns


def _twins(name: str, cells: Row) -> str:
    """A note, if one number recurs in two spellings, as codes would."""
    spellings: dict[float | None, str] = {}
    for cell, count in Counter(cells).items():
        value = number(cell.replace(",", "."), ".")
        if count > 1 and value and spellings.setdefault(value, cell) != cell:
            return (
                f"In {name!r}, {spellings[value]} and {cell} were read as one number: if they "
                f"are codes, types={{{name!r}: 'text'}} keeps them apart."
            )
    return ""


def _without_unnamed(frame: pd.DataFrame, header: Row) -> pd.DataFrame:
    """Drop the columns with neither name nor values, and make R's row names the index."""
    unnamed = [name for name, cell in zip(frame, header, strict=True) if not cell]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    if [name in unnamed for name in frame.columns[:2]] == [True, False]:
        index = pd.Index(frame.iloc[:, 0]).rename(None)
        if index.is_unique and not index.hasnans and index.dtype.kind != "f":
            return frame.iloc[:, 1:].set_axis(index)
    return frame

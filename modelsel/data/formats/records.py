"""Delimited UTF-8 as rows of cells, and what its bytes show that a parser would hide."""

import csv
import io
import mmap
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from itertools import islice, pairwise, zip_longest
from pathlib import Path

import numpy as np

from modelsel.data.spelling import GAPS, is_number
from modelsel.errors import ModelselError

Content = bytes | mmap.mmap
Record = tuple[list[str], int]  # a row's cells, and the offset at which the next row begins

_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since commas also occur inside numbers
_HEAD_ROWS = 100
_FEWEST_HEAD_ROWS, _HEAD_BYTES = 20, 2**18  # very long rows tell enough sooner
_TAIL_BYTES = 2**12
_LARGE = 2**22
_BLOCK = 2**18  # bytes that fit in the cache
_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


@contextmanager
def content_of(path: Path) -> Iterator[Content]:
    """A file's bytes. A large one is mapped, since a copy would cost a sixth of parsing it."""
    if path.stat().st_size < _LARGE:
        yield path.read_bytes()
        return
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        yield mapped
    finally:
        with suppress(BufferError):  # a traceback still looks at it
            mapped.close()


def beyond_ascii(content: Content) -> bytes:
    """The lines that show the encoding: in a large file, the first that are not plain ASCII."""
    text = np.frombuffer(content, np.int8)
    for start in range(0, len(text), _LARGE):
        if text[start : start + _LARGE].min() <= 0:
            if len(text) < _LARGE or holds(content[:_BLOCK], b"\0"):  # UTF-16 cannot be cut so
                return content[:]
            first = start + int((text[start : start + _LARGE] <= 0).argmax())
            return content[first : content.find(b"\n", first + _BLOCK) % (len(text) + 1)]
    return b""


def holds(content: Content, *parts: bytes) -> bool:
    """Whether each part occurs. Single bytes are the quickest to rule out, so they go first."""
    return all(content.find(part, 0) >= 0 for part in parts)


def as_bytes(rows: Iterable[Iterable[str]], sep: str) -> bytes:
    """Rows of cells, written out."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=sep).writerows(rows)
    return buffer.getvalue().encode()


def unwrapped(text: Content) -> tuple[Content, str | None]:
    """The table without a code fence or Excel's `sep=;` line, and the separator in that line."""
    if text[:3] == b"```":
        text = re.sub(rb"\A[^\r\n]*", b"", text[:].rstrip().removesuffix(b"```"))
    if stated := re.match(rb'(?i)"?sep=([\t ,;|:])"?(?=[\r\n])', text):
        return text[stated.end() :], stated[1].decode()
    return text, None


def records(content: Content, sep: str, offset: int = 0) -> Iterator[Record]:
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


def head(content: Content, sep: str, above: int = 0) -> Iterator[Record]:
    """The records by which the file is judged, with any that are known to lie `above` the data."""
    for count, (row, end) in enumerate(records(content, sep), 1 - above):
        yield row, end
        if count >= (_HEAD_ROWS if end < _HEAD_BYTES else _FEWEST_HEAD_ROWS):
            return


def tail(content: Content, sep: str, offset: int) -> list[Record]:
    """The last records after `offset`. The first starts a line, outside any quotation marks."""
    lines = _LINE.finditer(content, max(offset, len(content) - _TAIL_BYTES))
    ends = (line.end() for line in lines if content[line.end() :].count(b'"') % 2 == 0)
    start = offset if len(content) - offset <= _TAIL_BYTES else next(ends, len(content))
    return [([], start), *records(content, sep, start)]


def without_rows(content: Content, sep: str, rows: Set[int]) -> tuple[bytes, set[int]]:
    """With these rows emptied, so that the others keep their numbers; and theirs, from the top."""
    found = list(records(content, sep))
    while found and not "".join(found[-1][0]).strip():
        found.pop()
    if beyond := [row for row in rows if abs(row) > len(found)]:
        raise ModelselError(f"it has {len(found):,} rows, so skip_rows= cannot take {beyond[0]}.")
    starts = [0, *(end for _, end in found)]
    emptied = {row % (len(found) + 1) for row in rows}
    lines = (content[start:end] for start, end in pairwise(starts))
    return b"".join(b"\r\n" if at in emptied else x for at, x in enumerate(lines, 1)), emptied


def separator(content: Content) -> str:
    """The separator that gives most rows the same width."""
    lines = [line[0].decode().strip() for line in islice(_LINE.finditer(content), _HEAD_ROWS)]
    first, *others = [line for line in lines if line] or [""]
    if not set(first) & set(_SEPARATORS) and all(is_number(x) or x in GAPS for x in others):
        return "\t"  # one column, perhaps with decimal commas

    def agreement(sep: str) -> float:
        rows = head(content, sep) if any(sep in x for x in lines) else ()
        widths = Counter(len(row) for row, _ in rows if row[1:] or "".join(row).strip())
        return max((n / widths.total() for width, n in widths.items() if width > 1), default=0)

    return max(_SEPARATORS, key=agreement)


def _whole_cell(pattern: bytes, sep: str) -> bytes:
    inside = b"[^\r\n" + re.escape(sep.encode()) + b"]"
    return b"(?<!%s) *(?:%s) *(?!%s)" % (inside, pattern, inside)


def quoted_columns(rows: bytes, sep: str) -> tuple[set[int], bool]:
    """The columns that quotation marks set apart from bare numbers, as R and pandas write text.

    Also whether a quoted NA is text, which it is not if the writer quotes it among numbers too.
    """
    if b'"' not in rows:
        return set(), False
    # Marks around a separator were needed, so they declare nothing.
    masked = re.sub(
        _whole_cell(b'"((?:[^"]|"")*+)"', sep),
        lambda cell: {b"": b"", b"NA": b"\2"}.get(
            cell[1], b"\3" if sep.encode() in cell[1] else b"\1"
        ),
        rows,
    )
    lines = (line.split(sep) for line in re.split("[\r\n]+", masked.decode()))
    columns = [
        {cell.strip() for cell in cells} - GAPS for cells in zip_longest(*lines, fillvalue="")
    ]
    bare = [cells for cells in columns if any(map(is_number, cells))]
    marked = {
        at for at, cells in enumerate(columns) if cells & {"\1", "\2"} and cells <= set("\1\2\3")
    }
    return (marked, not any("\2" in cells for cells in bare)) if bare else (set(), False)


def without_bare_na(content: Content, sep: str, offset: int) -> bytes:
    """With each NA that has no quotation marks emptied, so that those that remain are text."""
    cells = re.compile(_whole_cell(b'("(?:[^"]|"")*+")|NA', sep))
    return content[:offset] + cells.sub(rb"\1", content[offset:])


def _blocks(content: Content, offset: int) -> Iterator[np.ndarray]:
    """The bytes from `offset` on, in blocks that each come with three before and two after."""
    text = np.frombuffer(content, np.uint8)
    for start in range(offset, len(text), _BLOCK):
        before, after = max(3 - start, 0), min(max(start + _BLOCK + 2 - len(text), 0), 2)
        block = text[start - 3 + before : start + _BLOCK + 2]
        yield np.pad(block, (before, after), constant_values=10) if before or after else block


def count_separators(content: Content, sep: str, offset: int) -> int:
    return sum(int(np.count_nonzero(x[3:-2] == ord(sep))) for x in _blocks(content, offset))


def _edges(block: np.ndarray, sep: str) -> np.ndarray:
    """Where a cell may end. Line ends, spaces and quotation marks all come before the comma."""
    return block <= ord(",") if sep == "," else (block <= ord('"')) | (block == ord(sep))


def count_leading_zeros(content: Content, sep: str, offset: int) -> int:
    """How many cells start like `007`, other than dates and times."""
    count = 0
    for block in _blocks(content, offset):
        starts = block[3:-2] == ord("0")
        starts &= _edges(block[2:-3], sep)
        starts &= block[4:-1] >= ord("0")
        if sep > "9":
            starts &= block[4:-1] <= ord("9")
        if starts.any():
            after = np.flatnonzero(starts) + 4
            is_date = np.isin(block[after + 1], list(b"/:-"))
            count += int(np.count_nonzero((block[after] <= ord("9")) & ~is_date))
    return count


def has_trailing_zeros(content: Content, sep: str, offset: int, decimal: str) -> bool:
    """Whether any cell ends like `1.50` or `1.500`."""
    for block in _blocks(content, offset):
        is_mark = block == ord(decimal)
        is_last = (block[3:-2] == ord("0")) & _edges(block[4:-1], sep)
        if (is_last & (is_mark[1:-4] | is_mark[:-5])).any():
            return True
    return False

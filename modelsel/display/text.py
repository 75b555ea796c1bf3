"""A table as plain text that fits a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from modelsel.display.table import Header, Row, Table, spans

_GAP = "  "
_INDENT = "  "
_NARROWEST_LABEL = 22
_NARROWEST_HEADING = 14


@dataclass
class _Column:
    """A column's place in the table, and the widths that it needs and would like."""

    index: int
    header: Header
    least: int
    for_cells: int
    for_heading: int


def to_text(table: Table, width: int) -> str:
    """Lay `table` out in `width` columns, in stacked panels if one will not hold it."""
    columns = [_measure(table, index, width) for index in range(len(table.headers))]
    blocks = [[line for text in (table.title, *table.subtitle) for line in wrap(text, width)]]
    blocks += [list(_panel(table.rows, panel, width)) for panel in _panels(columns, width)]
    blocks[-1] += [line for text in table.footer for line in wrap(text, width)]
    blocks.append([line for note in table.notes for line in wrap(f"Note: {note}", width, _INDENT)])
    return "\n\n".join("\n".join(map(str.rstrip, block)) for block in blocks if any(block))


def wrap(text: str, width: int, hanging: str = "") -> list[str]:
    """Lines of at most `width` terminal cells, broken at spaces wherever there are any."""
    if _length(text) <= width:
        return [text]
    lines: list[str] = []
    for word in text.split():
        if lines and _length(lines[-1]) + 1 + _length(word) <= width:
            lines[-1] += f" {word}"
        elif not lines and _length(word) <= width:
            lines.append(word)
        else:
            for piece in chop_cells(word, max(width - len(hanging), 2)):
                lines.append(hanging + piece if lines else piece)
    return lines or [""]


def _length(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _measure(table: Table, index: int, width: int) -> _Column:
    header = table.headers[index]
    lengths = [
        _length(row.cells[index]) + (0 if index else len(_INDENT) * row.indent)
        for row in table.rows
    ]
    cells = max(lengths, default=0)
    word = max(map(_length, header.text.split()), default=1)
    unbroken = width // 2 + 8 if header.align == "right" and index else _NARROWEST_LABEL
    least = max(min(cells, unbroken), min(word, _NARROWEST_HEADING))
    return _Column(index, header, least, max(cells, word), _length(header.text))


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _panels(columns: list[_Column], width: int) -> list[list[_Column]]:
    """Runs of columns that fit, each led by the first. A spanner's columns stay together."""

    def fits(panel: list[_Column]) -> bool:
        return _total([column.least for column in panel]) <= width

    stub, rest = columns[:1], columns[1:]
    panels = [list(stub)]
    for spanner, start, stop in spans([column.header for column in rest]):
        group = rest[start:stop]
        for unit in [group] if spanner and fits(stub + group) else [[one] for one in group]:
            if len(panels[-1]) > 1 and not fits(panels[-1] + unit):
                panels.append(list(stub))
            panels[-1] += unit
    return panels if columns else []


def _widths(panel: list[_Column], width: int) -> list[int]:
    """Spare room goes first to cells, then to headings, then to spanners; least greedy first."""
    widths = [column.least for column in panel]

    def widen(wishes: dict[int, int]) -> None:
        for done, at in enumerate(sorted(wishes, key=lambda at: wishes[at] - widths[at])):
            share = (width - _total(widths)) // (len(wishes) - done)
            widths[at] += max(min(wishes[at] - widths[at], share), 0)

    widen({at: column.for_cells for at, column in enumerate(panel)})
    for at in sorted(range(len(panel)), key=lambda at: panel[at].for_heading - widths[at]):
        if panel[at].for_heading - widths[at] <= width - _total(widths):
            widen({at: panel[at].for_heading})
    for spanner, start, stop in spans([column.header for column in panel]):
        widen({start: widths[start] + _length(spanner) - _total(widths[start:stop])})
    return widths


def _panel(rows: Sequence[Row], panel: list[_Column], width: int) -> Iterator[str]:
    widths = _widths(panel, width)
    headers = [column.header for column in panel]
    aligns = [header.align for header in headers]
    rule = "-" * _total(widths)
    if any(header.spanner for header in headers):
        runs = [(text, _total(widths[start:stop])) for text, start, stop in spans(headers)]
        stacks = [[*wrap(text, room), "-" * room] if text else [] for text, room in runs]
        yield from _lines(_sunk(stacks), [room for _, room in runs], ["centre"] * len(runs))
    if any(header.text for header in headers):
        stacks = [wrap(header.text, room) for header, room in zip(headers, widths, strict=True)]
        yield from _lines(_sunk(stacks), widths, aligns)
    yield rule
    for row in rows:
        indent = _INDENT * row.indent
        hanging = " " if row.heading else _INDENT
        label = wrap(row.cells[0], widths[0] - len(indent), hanging)
        stacks = [[indent + line for line in label]]
        stacks += [wrap(row.cells[c.index], w) for c, w in zip(panel[1:], widths[1:], strict=True)]
        yield from _lines(stacks, widths, aligns)
    yield rule


def _sunk(stacks: list[list[str]]) -> list[list[str]]:
    """Headings of unequal height, set on a common last line."""
    height = max(map(len, stacks))
    return [[""] * (height - len(stack)) + stack for stack in stacks]


def _lines(stacks: list[list[str]], widths: list[int], aligns: Sequence[str]) -> Iterator[str]:
    for cells in zip_longest(*stacks, fillvalue=""):
        yield _GAP.join(map(_pad, cells, widths, aligns))


def _pad(text: str, width: int, align: str) -> str:
    spare = width - _length(text)
    before = spare if align == "right" else spare // 2 if align == "centre" else 0
    return " " * before + text + " " * (spare - before)

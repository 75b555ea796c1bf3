"""A table as plain text that fits a terminal."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import chop_cells

from modelsel.display.cells import Cells, spans
from modelsel.display.formats.widths import GAP, INDENT, lay_out, length, total

_STEP = " " * INDENT
_JOINT = re.compile(r"(?<=[_:/])(?=.)")


def to_text(table: Cells, width: int) -> str:
    """Lay `table` out in `width` columns, in stacked panels if one will not hold it."""
    blocks = [[line for text in (table.title, *table.subtitle) for line in wrap(text, width)]]
    blocks += [list(_panel(*panel)) for panel in lay_out(table, width)]
    blocks[-1] += [line for text in table.footer for line in wrap(text, width, _STEP)]
    blocks.append([line for note in table.notes for line in wrap(f"Note: {note}", width, _STEP)])
    return "\n\n".join("\n".join(map(str.rstrip, block)) for block in blocks if any(block))


def wrap(text: str, width: int, hanging: str = "") -> list[str]:
    """Lines of at most `width` terminal cells, broken at spaces, or else at a name's joints."""
    if length(text) <= width:
        return [text]
    room = max(width - len(hanging), 2)
    lines = [""]
    for word in text.split():
        space = " " if lines[-1] else ""
        fits = length(word) <= (room if space else width)
        joints = _JOINT.split(word)
        for piece in [word] if fits else [bit for j in joints for bit in chop_cells(j, room)]:
            if length(lines[-1] + space + piece) <= width:
                lines[-1] += space + piece
            else:
                lines.append(hanging + piece)
            space = ""
    return lines


def _panel(table: Cells, widths: list[int]) -> Iterator[str]:
    headers = table.headers
    aligns = [header.align for header in headers]
    rule = "-" * total(widths)
    if any(header.spanner for header in headers):
        runs = [(text, total(widths[start:stop])) for text, start, stop in spans(headers)]
        stacks = [[*wrap(text, room), "-" * room] if text else [] for text, room in runs]
        yield from _lines(_sunk(stacks), [room for _, room in runs], ["centre"] * len(runs))
    if any(header.text for header in headers):
        stacks = [wrap(header.text, room) for header, room in zip(headers, widths, strict=True)]
        yield from _lines(_sunk(stacks), widths, aligns)
    if not table.rows:
        return
    yield rule
    for row in table.rows:
        indent = _STEP * row.indent
        # One space only, so that a label's second line is not taken for an indented row.
        label = [indent + line for line in wrap(row.cells[0], widths[0] - len(indent), " ")]
        yield from _lines([label, *map(wrap, row.cells[1:], widths[1:])], widths, aligns)
    yield rule


def _sunk(stacks: list[list[str]]) -> list[list[str]]:
    """Headings of unequal height, set on a common last line."""
    height = max(map(len, stacks))
    return [[""] * (height - len(stack)) + stack for stack in stacks]


def _lines(stacks: list[list[str]], widths: list[int], aligns: Sequence[str]) -> Iterator[str]:
    for cells in zip_longest(*stacks, fillvalue=""):
        yield (" " * GAP).join(map(_pad, cells, widths, aligns))


def _pad(text: str, width: int, align: str) -> str:
    spare = width - length(text)
    before = spare if align == "right" else spare // 2 if align == "centre" else 0
    return " " * before + text + " " * (spare - before)

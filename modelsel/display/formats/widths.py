"""Fitting a table's columns to a line of limited length, measured in characters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from modelsel.display.cells import Cells, Header, Row, spans

GAP = 2
INDENT = 2
_NARROWEST_LABELS = (24, 17)
_NARROWEST_HEADING = 14


@dataclass(frozen=True)
class _Column:
    """A column's place in the table, and the widths that it needs and would like."""

    index: int
    header: Header
    least: int
    for_cells: int


def lay_out(table: Cells, width: int) -> list[tuple[Cells, list[int]]]:
    """The table as panels that each fit `width`, with the widths of their columns.

    Labels and headings may wrap; numbers never do. Every panel repeats the first column. The first
    has the title and the last has the notes.
    """
    arrangements = (
        _groups([_measure(table, at, width, label) for at in range(len(table.headers))], width, run)
        for run in (len(table.headers), 2)
        for label in _NARROWEST_LABELS
    )
    # Labels are squeezed, and long spanners divided, only where that saves a panel.
    groups = next(arrangements)
    if len(groups) > 1:
        groups = min(groups, *arrangements, key=len)
    panels = [
        Cells(
            "",
            tuple(column.header for column in group),
            tuple(
                Row(tuple(row.cells[column.index] for column in group), row.indent, row.heading)
                for row in table.rows
            ),
        )
        for group in groups
    ]
    panels[0] = replace(panels[0], title=table.title, subtitle=table.subtitle)
    panels[-1] = replace(panels[-1], footer=table.footer, notes=table.notes)
    return [(panel, _widths(group, width)) for panel, group in zip(panels, groups, strict=True)]


def length(text: str) -> int:
    """The width of `text` in a terminal, where East Asian characters count double."""
    return len(text) if text.isascii() else cell_len(text)


def total(widths: Sequence[int]) -> int:
    """The width of neighbouring columns and the gaps between them."""
    return sum(widths) + GAP * (len(widths) - 1)


def _measure(table: Cells, index: int, width: int, label: int) -> _Column:
    header = table.headers[index]
    lengths = (
        length(row.cells[index]) + (0 if index else INDENT * row.indent) for row in table.rows
    )
    cells = max(lengths, default=0)
    word = max(map(length, header.text.split()), default=1)
    holds_numbers = index and header.align == "right"
    unbroken = width - label - GAP if holds_numbers else label
    least = max(min(cells, unbroken), min(word, _NARROWEST_HEADING))
    return _Column(index, header, least, max(cells, word))


def _groups(columns: list[_Column], width: int, together: int) -> list[list[_Column]]:
    """Runs of columns that fit, each led by the first. Up to `together` under a spanner stay so."""

    def fits(group: list[_Column]) -> bool:
        return total([column.least for column in group]) <= width

    stub, rest = columns[:1], columns[1:]
    groups = [list(stub)]
    for spanner, start, stop in spans([column.header for column in rest]):
        run = rest[start:stop]
        whole = spanner and len(run) <= together and fits(stub + run)
        for unit in [run] if whole else [[one] for one in run]:
            if len(groups[-1]) > 1 and not fits(groups[-1] + unit):
                groups.append(list(stub))
            groups[-1] += unit
    return groups


def _widths(group: list[_Column], width: int) -> list[int]:
    """Spare room goes first to cells, then to headings that it would unwrap, then to spanners."""
    widths = [column.least for column in group]

    def by_need(wishes: list[int]) -> list[int]:
        return sorted(range(len(group)), key=lambda at: wishes[at] - widths[at])

    cells = [column.for_cells for column in group]
    for served, at in enumerate(by_need(cells)):
        share = (width - total(widths)) // (len(group) - served)
        widths[at] += max(min(cells[at] - widths[at], share), 0)
    headings = [length(column.header.text) for column in group]
    for at in by_need(headings):
        if 0 < headings[at] - widths[at] <= width - total(widths):
            widths[at] = headings[at]
    for spanner, start, stop in spans([column.header for column in group]):
        lacking = length(spanner) - total(widths[start:stop])
        widths[start] += max(min(lacking, width - total(widths)), 0)
    return widths

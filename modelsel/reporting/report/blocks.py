"""Making the pieces of a report, or saying why one cannot be made."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from modelsel.display import Table
from modelsel.display.charts.canvas import image_bytes
from modelsel.display.numbers import count
from modelsel.errors import ModelselError
from modelsel.reporting.report.document import Block, Figure, Omission

MOST_ROWS = 120


def attempt(what: str, make: Callable[[], Block | list[Block]]) -> list[Block]:
    """What `make` gives or, if it refuses, a sentence that says why. A fault is not caught."""
    try:
        made = make()
    except ModelselError as refusal:
        return [Omission(refusal.note.after(f"There is no {what}. "))]
    return made if isinstance(made, list) else [made]


def first_rows(table: Table, most: int = MOST_ROWS) -> Table:
    if len(table.rows) <= most:
        return table
    cut = f"These are the first {count(most)} of {count(len(table.rows))} rows."
    return replace(table, rows=table.rows[:most], footer=(cut, *table.footer))


Drawer = Callable[[Any, str, str], Figure]


def drawn(image_format: str, drawing: Any, caption: str, alt: str) -> Figure:
    width, height = drawing.get_figure(root=True).get_size_inches()
    return Figure(image_bytes(drawing, image_format, dpi=300), width, height, caption, alt)

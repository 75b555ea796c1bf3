"""A table as frozen text, ready for any renderer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Header:
    """One column's heading. Neighbours with the same `spanner` share it."""

    text: str
    align: Literal["left", "right"] = "right"
    spanner: str = ""


@dataclass(frozen=True)
class Row:
    """One line of cells. A `heading` row names the indented rows under it."""

    cells: tuple[str, ...]
    indent: int = 0
    heading: bool = False


@dataclass(frozen=True)
class Table:
    """Plain text in rows and columns. No cell is ever read as markup."""

    title: str
    headers: tuple[Header, ...]
    rows: tuple[Row, ...]
    subtitle: tuple[str, ...] = ()
    footer: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

"""The text of a table, as plain data that every format reads."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, Self

# Control codes, overrides of the writing direction, and code points that XML or UTF-8 forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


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
class Cells:
    """Rows of cells under their headers, with the lines above and below."""

    title: str
    headers: tuple[Header, ...]
    rows: tuple[Row, ...]
    subtitle: tuple[str, ...] = ()
    footer: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def small_print(self) -> tuple[str, ...]:
        """The lines under the table: the footer, then the notes."""
        return (*self.footer, *(f"Note: {note}" for note in self.notes))

    def printable(self) -> Self:
        """This table with full rows, and nothing in its text that a device would act on."""

        def each(texts: Sequence[str]) -> tuple[str, ...]:
            return tuple(map(printable, texts))

        headers = self.headers or (Header("", "left"),)
        blanks = ("",) * len(headers)
        return type(self)(
            printable(self.title),
            tuple(
                replace(header, text=printable(header.text), spanner=printable(header.spanner))
                for header in headers
            ),
            tuple(
                Row(each(row.cells) + blanks[len(row.cells) :], row.indent, row.heading)
                for row in self.rows
            ),
            each(self.subtitle),
            each(self.footer),
            each(self.notes),
        )


def printable(text: str) -> str:
    """`text` on one line, with control codes spelt out: an escape character becomes ``\\x1b``."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda hit: " " if hit[0].isspace() else ascii(hit[0])[1:-1], text)


def spans(headers: Sequence[Header]) -> Iterator[tuple[str, int, int]]:
    """Each run of columns under one spanner, or under none: its text, start and stop."""
    start = 0
    for spanner, run in groupby(header.spanner for header in headers):
        stop = start + len(list(run))
        yield spanner, start, stop
        start = stop

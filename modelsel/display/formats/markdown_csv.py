"""A table in the formats with one row of headings: Markdown and CSV."""

import csv
import io
import re
from collections.abc import Sequence

from modelsel.display.cells import Cells, Header

_MARKUP = re.compile(r"[\\`*\[\]<>|$&~^#@{}]|(?<![^\W_])_|_(?![^\W_])|(?<=-)-")
_BLOCK_MARKER = re.compile(r"^(?:(?=[-+:=%(])|\w+(?=[.)](?:\s|$))|[Tt]able(?=:))")
_NUMBER = re.compile(r"[-+]?\d+(,\d{3})*(\.\d+)?(e[-+]\d+)?%?")
_NUMBERS = re.compile(r"(?:[-\d.,%() ]|to|e[-+]|Inf)+")
_LIKE_A_DATE = re.compile(r"\d+[-/]\d+")


def to_markdown(table: Cells) -> str:
    """A pipe table between paragraphs, as GitHub and Pandoc both read it."""
    rows = [
        [_escaped(_full_heading(header)) for header in table.headers],
        [":---" if header.align == "left" else "---:" for header in table.headers],
    ]
    for row in table.rows:
        label, *cells = map(_escaped, row.cells)
        rows.append(["&emsp;" * row.indent + label, *cells])
    titles = [f"**{title}**" for title in paragraphs([table.title])]
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    blocks = [*titles, *paragraphs(table.subtitle), grid, *paragraphs(table.small_print)]
    return "\n\n".join(blocks) + "\n"


def to_csv(table: Cells) -> str:
    """The headings and rows, with nothing that a spreadsheet would run or turn into a date."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(inert(_full_heading(header)) for header in table.headers)
    for row in table.rows:
        label = "  " * row.indent + inert(row.cells[0])
        writer.writerow([label, *map(_value, row.cells[1:])])
    return text.getvalue()


def _full_heading(header: Header) -> str:
    return ": ".join(filter(None, (header.spanner, header.text)))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text.strip())


def paragraphs(texts: Sequence[str]) -> list[str]:
    """Escaped lines, none of which starts a list, a caption or a block."""
    return [_BLOCK_MARKER.sub(r"\g<0>\\", _escaped(text)) for text in texts if text.strip()]


def _value(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return cell.replace(",", "")
    if cell.startswith("-") and _NUMBERS.fullmatch(cell):
        return cell.replace("-", "\N{MINUS SIGN}")  # A leading hyphen would start a formula.
    return inert(cell)


def inert(cell: str) -> str:
    """`cell`, changed only if a spreadsheet would run it or turn it into a date."""
    if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return f" {cell}" if _LIKE_A_DATE.fullmatch(cell) else cell

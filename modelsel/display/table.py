"""The one table, which shows and saves itself in every format."""

import os
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from modelsel.display.cells import Cells, Header, Row
from modelsel.display.host import cell_has_caption, in_quarto, show
from modelsel.display.numbers import fixed
from modelsel.errors import ModelselError, whole_number
from modelsel.files import PathLike, quoted, write_whole
from modelsel.public import Public


@dataclass(frozen=True, repr=False)
class Table(Cells, Public):
    """Plain text in rows and columns. No cell is ever read as markup.

    Every result's ``table()`` gives one. It shows itself in a terminal, a notebook or Quarto, and
    converts to the formats that journals take. R counterpart: ``gt::gt``.

    Attributes
    ----------
    title
        The line at the top.
    subtitle
        The lines under the title.
    headers
        For each column, its `text`, its `align` and any `spanner` that it shares with neighbours.
    rows
        For each row, its `cells` of text, its `indent`, and whether it is a `heading`.
    footer
        The lines under the table.
    notes
        Cautions, which follow the footer.

    Examples
    --------
    >>> import modelsel as ms
    >>> table = ms.table_one(ms.datasets.liver(), columns=["Age"]).table()
    >>> "| Age (years) | 44.7 (16.2) |" in table.to_markdown()
    True
    """

    _internal = "printable small_print"

    @classmethod
    def from_frame(cls, frame: Any, *, title: str = "", digits: int = 3) -> "Table":
        """Your own pandas frame as a table, with `digits` decimals and blanks for missing values.

        The index comes first, unless it only counts the rows.

        Examples
        --------
        >>> import modelsel as ms
        >>> ages = ms.datasets.liver().groupby("disease", observed=True)[["Age"]].mean()
        >>> ms.Table.from_frame(ages, title="Mean age", digits=1).rows[1].cells
        ('yes', '46.2')
        """
        import pandas as pd

        if not isinstance(frame, pd.DataFrame):
            raise ModelselError(f"from_frame needs a pandas frame, not {type(frame).__name__}.")
        digits = whole_number("digits", digits)
        if any(frame.index.names) or not isinstance(frame.index, pd.RangeIndex):
            names = [name or "" for name in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)

        def text(value: Any) -> str:
            is_fraction = isinstance(value, Real) and not isinstance(value, Integral)
            return fixed(float(value), digits) if is_fraction else str(value)

        def header(name: Any, dtype: Any) -> Header:
            levels = name if isinstance(name, tuple) else (name,)
            *above, own = [*filter(None, map(str, levels))] or [""]
            return Header(own, "right" if dtype.kind in "iuf" else "left", ", ".join(above))

        headers = tuple(map(header, frame.columns, frame.dtypes))
        cells = frame.astype(object).where(frame.notna(), "").to_numpy()
        return cls(title, headers, tuple(Row(tuple(map(text, row))) for row in cells))

    def show(self) -> None:
        """Print this table in a script, and typeset it in a notebook or a Quarto document."""
        show(self)

    def to_text(self, *, width: int = 80) -> str:
        """Plain text, at most `width` characters wide."""
        from modelsel.display.formats.text import to_text

        return to_text(self.printable(), whole_number("width", width, least=50))

    def to_markdown(self) -> str:
        """A pipe table, with the title above it and the notes below."""
        from modelsel.display.formats.markdown_csv import to_markdown

        return to_markdown(self.printable())

    def to_html(self) -> str:
        """An HTML fragment that carries its own styles and loads nothing."""
        from modelsel.display.formats.html_latex import to_html

        return to_html(self.printable())

    def to_latex(self) -> str:
        """LaTeX for a document that loads array, booktabs, caption and longtable."""
        from modelsel.display.formats.html_latex import to_latex

        return to_latex(self.printable())

    def save(self, path: PathLike) -> Path:
        """Write a .docx, .html, .tex, .md or .csv file, as the end of `path` says."""
        from modelsel.display.formats import html_latex, markdown_csv, word

        table = self.printable()
        match Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else None:
            case ".docx":
                content = word.to_word(table)
            case ".html":
                content = html_latex.to_page(table).encode()
            case ".tex":
                content = html_latex.to_latex(table).encode()
            case ".md":
                content = markdown_csv.to_markdown(table).encode()
            case ".csv":  # Without the byte-order mark, Excel garbles accents.
                content = markdown_csv.to_csv(table).encode("utf-8-sig")
            case _:
                raise ModelselError(
                    f"Cannot save a table as {quoted(path)}. "
                    "Give a file name that ends in .docx, .html, .tex, .md or .csv."
                )
        return write_whole(path, content)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        if in_quarto():
            from modelsel.display.formats.quarto import to_quarto

            table = replace(self, title="") if cell_has_caption() else self
            return {"text/plain": self.to_text(), "text/markdown": to_quarto(table.printable())}
        return {"text/plain": self.to_text(), "text/html": self.to_html()}

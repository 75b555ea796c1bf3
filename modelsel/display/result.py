"""What every result has in common: it shows itself as its table."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from modelsel.display.host import in_quarto, show
from modelsel.display.table import Table
from modelsel.public import Public

if TYPE_CHECKING:
    import pandas as pd


class Result(Public, ABC):
    """Base of every result. It prints as its table, and is typeset as that in a notebook.

    Attributes
    ----------
    notes
        Cautions, as plain sentences. They stand under the table.
    """

    # Subclasses are frozen dataclasses with repr=False and eq=False.
    if TYPE_CHECKING:  # At run time a property here would block a subclass's field.

        @property
        def notes(self) -> tuple[str, ...]: ...

    @abstractmethod
    def tidy(self) -> "pd.DataFrame":
        """The unrounded numbers."""

    @abstractmethod
    def table(self) -> Table:
        """The numbers, rounded and labelled for a reader."""

    def show(self) -> None:
        """Print the table in a script, and typeset it in a notebook or a Quarto document."""
        self.table().show()

    def __repr__(self) -> str:
        return self.table().to_text()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return self.table()._repr_mimebundle_(**options)


class Text(str):
    """A string that shows at a prompt as it would print, without quotes or escapes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


class Prose(Text):
    """Sentences, a line each, that a notebook or a Quarto document sets as paragraphs."""

    __slots__ = ()

    def show(self) -> None:
        """Print them in a script, and typeset them in a notebook or a Quarto document."""
        show(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        lines = self.splitlines()
        if in_quarto():
            from modelsel.display.formats.markdown_csv import paragraphs

            return {"text/plain": str(self), "text/markdown": "\n\n".join(paragraphs(lines))}
        body = "".join(f"<p>{escape(line)}</p>" for line in lines)
        html = f'<div class="mathjax_ignore tex2jax_ignore">{body}</div>'
        return {"text/plain": str(self), "text/html": html}


@dataclass(frozen=True, repr=False, eq=False)
class Tabulated(Result):
    """A result that is no more than its numbers and their table."""

    numbers: "pd.DataFrame"
    shown: Table
    _internal = "numbers shown"

    @property
    def notes(self) -> tuple[str, ...]:
        return self.shown.notes

    def tidy(self) -> "pd.DataFrame":
        return self.numbers.copy()

    def table(self) -> Table:
        return self.shown

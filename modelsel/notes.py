"""A sentence for a reader that also knows its own parts, so that no code has to read it."""

from collections.abc import Iterable
from typing import Self


class Note(str):
    """A `fact`, and any `advice` on what to call next, which a paper's reader does not need.

    `columns` are those whose levels it may spell out. A plain string is a fact alone.
    """

    fact: str
    advice: str
    columns: tuple[str, ...]

    def __new__(
        cls, fact: str, advice: str = "", *, joint: str = ": ", columns: Iterable[str] = ()
    ) -> Self:
        advice = advice and joint + advice
        note = super().__new__(cls, fact.removesuffix(".") + advice if advice else fact)
        note.fact, note.advice, note.columns = fact, advice, tuple(columns)
        return note

    @classmethod
    def of(cls, text: str) -> "Note":
        return text if isinstance(text, Note) else cls(text)

    def qualified(self, aside: str) -> "Note":
        """The same note, with any `aside` in brackets at the end of its fact."""
        fact = f"{self.fact.removesuffix('.')} ({aside})." if aside else self.fact
        return Note(fact, self.advice, joint="", columns=self.columns)

    def after(self, opening: str) -> "Note":
        """The same note, with some words before it."""
        return Note(opening + self.fact, self.advice, joint="", columns=self.columns)

"""A report as plain data, which the HTML and Word writers both read."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from modelsel.display import Table, printable
from modelsel.notes import Note


@dataclass(frozen=True)
class Bullets:
    items: tuple[str, ...]


@dataclass(frozen=True)
class Verbatim:
    """Lines in a fixed-width face."""

    lines: tuple[str, ...]


@dataclass(frozen=True)
class Figure:
    """A rendered image, `width` by `height` inches. `alt` describes it in words."""

    image: bytes
    width: float
    height: float
    caption: str
    alt: str


@dataclass(frozen=True)
class Omission:
    """The sentence that stands where something could not be made."""

    text: str


Block = str | Bullets | Verbatim | Table | Figure | Omission  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    title: str
    sections: tuple[Section, ...]

    @classmethod
    def of(cls, title: str, sections: Iterable[Section]) -> "Document":
        """With tables and figures numbered, and no control code left in any text."""
        seen = Counter[str]()

        def numbered(kind: str, text: str) -> str:
            seen[kind] += 1
            return printable(f"{kind} {seen[kind]}. {text}")

        def finished(block: Block) -> Block:
            match block:
                case Table():
                    notes = tuple(Note.of(note).fact for note in block.notes)
                    return replace(
                        block, title=numbered("Table", block.title), notes=notes
                    ).printable()
                case Figure():
                    caption = numbered("Figure", block.caption)
                    return replace(block, caption=caption, alt=printable(block.alt))
                case Bullets(lines) | Verbatim(lines):
                    return type(block)(tuple(map(printable, lines)))
                case Omission(text):
                    return Omission(printable(Note.of(text).fact))
            return printable(block)

        done = (Section(each.title, tuple(map(finished, each.blocks))) for each in sections)
        return cls(printable(title), tuple(done))

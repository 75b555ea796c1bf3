"""Bytes to text. A table has too few words to tell code pages apart, so only one is assumed."""

import math
import re

import charset_normalizer

from modelsel.errors import ModelselError, listing

ASSUMED_CODE_PAGE = "cp1252"
_CODE_PAGES = {"cp1252": "western European", "cp1250": "central European", "cp1251": "Cyrillic"}
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\x9f\xc0-\xff][A-Za-z\x80-\xff]{0,20}")
_BINARY = (
    "it holds binary data. Give it the extension of its real format, such as .xlsx, or save it "
    "again as CSV in UTF-8."
)


def encoding_of(raw: bytes) -> str:
    """UTF-8, UTF-16 or the assumed code page. Text that is none of them fails as UTF-8."""
    matches = charset_normalizer.from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_16", ASSUMED_CODE_PAGE],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # Tables are too unlike prose for the library's ranking, and valid Unicode is no accident.
    return min((m.encoding for m in matches), key=ASSUMED_CODE_PAGE.__eq__, default="utf_8")


def as_utf8(raw: bytes, encoding: str) -> bytes:
    """The text in UTF-8 with no byte-order mark: `raw` itself, if that is what it was."""
    is_plain = encoding == "utf_8" and raw.isascii()  # spares a large file two copies
    text = raw if is_plain else raw.decode(encoding).removeprefix("\ufeff").encode()
    if b"\0" in text:
        raise ModelselError(_BINARY)
    return raw if text == raw else text


def code_page_notes(raw: bytes) -> tuple[str, ...]:
    """For text read in the assumed code page: what to do if its words look wrong."""
    word = _FOREIGN_WORD.search(raw)
    if word is None:
        return ()
    usual, *others = _readings(word[0])
    return (
        f"The file is not Unicode, and was read with {usual}. If that is wrong, "
        f"give {listing(others, joiner='or')}.",
    )


def undecodable(error: UnicodeDecodeError, encoding: str | None) -> str:
    """The cause and the cure, with a word of the file as each usual code page would spell it."""
    if b"\0" in error.object:
        return _BINARY
    word = _FOREIGN_WORD.search(error.object, max(error.start - 20, 0))
    readings = _readings(word[0] if word else error.object[error.start : error.end])
    return (
        f"its text is not in {encoding or 'UTF-8'}. Save it in UTF-8, or name its encoding, "
        f"such as {listing(readings, joiner='or')}."
    )


def _readings(word: bytes) -> list[str]:
    return [
        f"encoding={page!r} for {word.decode(page, 'replace')!r} ({region})"
        for page, region in _CODE_PAGES.items()
    ]

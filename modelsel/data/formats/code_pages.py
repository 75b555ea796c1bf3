"""Bytes to text."""

import math

import charset_normalizer

from modelsel.notes import Note

WESTERN = "cp1252"
ADVICE = "give encoding=, such as 'cp1250' for central Europe or 'cp1251' for Cyrillic."
NOTE = Note(
    f"The file is not Unicode, and was read as western European ({WESTERN}).",
    f"if its letters look wrong, {ADVICE}",
    joint="; ",
)


def encoding_of(raw: bytes) -> str:
    """UTF-8, UTF-16 or the western code page. A table has too few words to tell others apart."""
    matches = charset_normalizer.from_bytes(
        raw,
        cp_isolation=["utf_8", "utf_16", WESTERN],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # Tables are too unlike prose for the library's ranking, and valid Unicode is no accident.
    return min((match.encoding for match in matches), key=WESTERN.__eq__, default="utf_8")

"""What a reader has to say about a file, and where the frame keeps it."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from modelsel.data.missing_codes import question, suspected_codes
from modelsel.notes import Note

# A field of TypedColumn, and the entry of `attrs` that gathers it by column.
_ENTRIES = {
    "note": "column_notes",
    "problem": "problems",
    "culprit": "culprits",
    "is_figures": "figures",
    "written": "written",
    "codes": "value_labels",
}


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, with a sentence on what was done to them or why they stay text.

    `culprit` is the cell behind the `problem`. A column `is_figures` if it stays text although
    every cell is a number. `written` maps cells to what they became, for each value that does not
    show how it was spelt. `codes` maps value labels to their numbers.
    """

    values: pd.Series
    note: str = ""
    problem: str = ""
    culprit: str = ""
    is_figures: bool = False
    written: Mapping[str, Any] = field(default_factory=dict)
    codes: Mapping[str, Any] = field(default_factory=dict)


def annotated(
    frame: pd.DataFrame,
    columns: Sequence[TypedColumn],
    notes: Sequence[str],
    labels: Mapping[str, str],
) -> pd.DataFrame:
    """The frame, with whatever there is to say in `attrs`."""
    kept = {column.values.name: column for column in columns if column.values.name in frame}
    remarks = {
        entry: {name: said for name, column in kept.items() if (said := getattr(column, part))}
        for part, entry in _ENTRIES.items()
    }
    frame.attrs = {}
    labels = {name: text for name, text in labels.items() if text and text != name}
    return _remarked(frame, {"labels": labels, "notes": tuple(notes), **remarks})


def with_notes(frame: pd.DataFrame, *notes: str) -> pd.DataFrame:
    """The frame, with these notes on the file before any others."""
    return _remarked(frame, {"notes": (*notes, *frame.attrs.get("notes", ()))})


def reader_notes(frame: pd.DataFrame, names: Container[str]) -> tuple[str, ...]:
    """What was said of the file, and of these columns. A column's note may spell out its levels."""
    on_columns = frame.attrs.get("column_notes", {}).items()
    on_file = frame.attrs.get("notes", ())
    return (
        *(on_file if isinstance(on_file, tuple | list) else ()),
        *(Note(text, columns=[name]) for name, text in on_columns if name in names),
    )


def zero_and_one(holder: pd.DataFrame | pd.Series, name: object) -> tuple[str, ...]:
    """The labels that a file gave to a column's codes 0 and 1, if they say no and yes."""
    labels = holder.attrs.get("value_labels", {}).get(name, {})
    by_code = {str(code).removesuffix(".0"): label for label, code in labels.items()}
    # Beside a 2 they are steps of a scale, whereas a 9 or a -1 only marks the unknown.
    return (by_code["0"], by_code["1"]) if by_code.keys() & set("012") == set("01") else ()


def with_codes_questioned(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame, with a problem and a note for each column that now seems to hold codes."""
    earlier = frame.attrs.get("codes", {})
    codes = suspected_codes(frame, settled=frame.attrs.get("types", ()), known=earlier)
    notes, problems = (dict(frame.attrs.get(kind, {})) for kind in ("column_notes", "problems"))
    for name in earlier:
        notes[name] = notes.get(name, "").removesuffix(problems.pop(name, "")).strip()
    for name, found in codes.items():
        problems[name] = question(name, found)
        notes[name] = f"{notes.get(name, '')} {problems[name]}".strip()
    notes = {name: note for name, note in notes.items() if note}
    return _remarked(frame, {"column_notes": notes, "problems": problems, "codes": codes})


def as_it_is_now(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that may have been edited since it was read, without the problems since mended."""
    if not frame.attrs.get("problems"):
        return frame
    frame, culprits = frame.copy(deep=False), frame.attrs.get("culprits", {})
    problems = {
        name: problem
        for name, problem in frame.attrs["problems"].items()
        if name not in culprits
        or (name in frame and frame[name].isin([culprits[name]]).any(axis=None))
    }
    _remarked(frame, {"problems": problems})
    return with_codes_questioned(frame) if "codes" in frame.attrs else frame


def _remarked(frame: pd.DataFrame, remarks: Mapping[str, object]) -> pd.DataFrame:
    frame.attrs = {kind: said for kind, said in {**frame.attrs, **remarks}.items() if said}
    return frame

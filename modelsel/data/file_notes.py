"""What a reader has to say about a file, and where the frame keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from modelsel.data.missing_codes import question, suspected_codes


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, with a sentence on what was done to them or why they stay text.

    `culprit` is the cell behind the `problem`, and `zero_and_one` the labels of those codes.
    """

    values: pd.Series
    note: str = ""
    problem: str = ""
    culprit: str = ""
    zero_and_one: tuple[str, ...] = ()


def annotated(
    frame: pd.DataFrame,
    columns: Sequence[TypedColumn],
    notes: Sequence[str],
    labels: Mapping[str, str],
) -> pd.DataFrame:
    """The frame, with whatever there is to say in `attrs`."""
    kept = {column.values.name: column for column in columns if column.values.name in frame}
    remarks = {
        "labels": {name: text for name, text in labels.items() if text and text != name},
        "notes": tuple(notes),
        "column_notes": {name: column.note for name, column in kept.items() if column.note},
        "problems": {name: column.problem for name, column in kept.items() if column.problem},
        "culprits": {name: column.culprit for name, column in kept.items() if column.problem},
        "zero_and_one": {name: c.zero_and_one for name, c in kept.items() if c.zero_and_one},
    }
    frame.attrs = {}
    return _remarked(frame, remarks)


def zero_and_one(holder: pd.DataFrame | pd.Series, name: object) -> tuple[str, ...]:
    """The labels that a file gave to a column's codes 0 and 1, if it gave any."""
    return tuple(holder.attrs.get("zero_and_one", {}).get(name, ()))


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

"""What a reader has to say about a file, and where the frame keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class TypedColumn:
    """A column's values, with a sentence on what was done to them or why they stay text."""

    values: pd.Series
    note: str = ""
    problem: str = ""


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
    }
    frame.attrs = {kind: said for kind, said in remarks.items() if said}
    return frame

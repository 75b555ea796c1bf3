"""What the user states about a file, and what the reader reports back."""

from dataclasses import dataclass, field

import pandas as pd

from modelsel.data.spelling import number


@dataclass(frozen=True)
class Options:
    """The arguments of `read`, checked. None leaves a matter to the file."""

    header: bool | int | None = None
    sheet: str | int | None = None
    sep: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    na: frozenset[str] = frozenset()

    def without_codes(self, values: pd.Series) -> pd.Series:
        """Numbers, with those that `na` lists made missing."""
        codes = [number(cell, self.decimal or ".") for cell in self.na]
        codes = [code for code in codes if code is not None]
        return values.mask(values.isin(codes)) if codes else values


@dataclass(frozen=True)
class Column:
    """A column's values, with a sentence on what was done to them or why they stay text."""

    values: pd.Series
    note: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Contents:
    """Everything read from one file."""

    columns: list[Column]
    notes: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)

    def frame(self) -> pd.DataFrame:
        """The columns side by side, with whatever there is to say in `attrs`."""
        frame = pd.concat([c.values for c in self.columns] or [pd.DataFrame()], axis=1, sort=False)
        remarks = {
            "labels": {name: text for name, text in self.labels.items() if text and text != name},
            "notes": self.notes,
            "column_notes": {c.values.name: c.note for c in self.columns if c.note},
            "problems": {c.values.name: c.problem for c in self.columns if c.problem},
        }
        frame.attrs = {kind: said for kind, said in remarks.items() if said}
        return frame

"""What the user states about a file."""

from dataclasses import dataclass, field

import pandas as pd

from modelsel.data.spelling import number


@dataclass(frozen=True)
class Options:
    """The arguments of `read`, checked. None leaves a matter to the file."""

    header: bool | int | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    na: frozenset[str] = frozenset()
    types: dict[str, str] = field(default_factory=dict)

    def without_codes(self, values: pd.Series) -> pd.Series:
        """Numbers, with those that `na` lists made missing."""
        codes = [number(cell, self.decimal or ".") for cell in self.na]
        codes = [code for code in codes if code is not None]
        return values.mask(values.isin(codes)) if codes else values

"""A column of text as its distinct cells, so that each spelling is looked at once."""

from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.data.file_notes import TypedColumn

TEXT = pd.Series(["a"]).dtype  # objects before pandas 3


def is_text(column: pd.Series | pd.Index) -> bool:
    return pd.api.types.infer_dtype(column) == "string"


def as_text(column: pd.Series) -> pd.Series:
    """Each value as Python spells it. Before pandas 3, `astype` would spell the gaps too."""
    return column.astype(object).map(str, na_action="ignore").mask(column.isna()).astype(TEXT)


@dataclass(frozen=True)
class Cells:
    """`gaps` are the spellings of the cells that are missing, with "" for an empty one."""

    column: pd.Series
    texts: list[str]
    codes: Ints  # each row's position in `texts`; -1 for a gap
    gaps: tuple[str, ...]

    @classmethod
    def of(cls, column: pd.Series, gaps: Set[str]) -> "Cells":
        codes, distinct = column.factorize()
        texts = distinct.astype(TEXT).str.strip()
        filled = ~texts.isin(gaps)
        missing = [""] * int(codes.min(initial=0) < 0) + texts[~filled].tolist()
        if not filled.all():
            codes = np.append(np.where(filled, filled.cumsum() - 1, -1), -1)[codes]
        return cls(column, texts[filled].to_numpy(object).tolist(), codes, tuple(missing))

    def spread(self, values: Any, dtype: Any = None) -> pd.Series:
        """One value for each distinct cell, repeated over the rows."""
        by_row = pd.Series(values, dtype=dtype).array.take(self.codes, allow_fill=True)
        return pd.Series(by_row, self.column.index, name=self.column.name, copy=False)

    def as_written(self) -> pd.Series:
        return self.spread(self.texts, TEXT)

    def spelt_gaps(self, usual: Set[str] = frozenset({""})) -> dict[str, None]:
        """The spellings of the gaps, if any is not `usual`: a model may know it as a level."""
        return {} if set(self.gaps) <= usual else dict.fromkeys(self.gaps)

    def unsettled(self, position: int, message: str) -> TypedColumn:
        """The column left as text. `message` has places for the `cell`, its `row` and `name`."""
        row, name = np.argmax(self.codes == position) + 1, repr(self.column.name)
        cell = self.texts[position]
        said = message.format(cell=repr(cell[:60]), row=f"data row {row:,}", name=name)
        problem = f"Column {name} {said}"
        return TypedColumn(self.as_written(), "", problem, cell, written=self.spelt_gaps())


def sample(column: pd.Series, size: int, gaps: Set[str]) -> Counter[str]:
    """How often each text occurs in up to `size` evenly spaced cells that are not gaps."""
    if len(column) <= size:
        return _tally(column, gaps)
    found = _tally(column.iloc[:: len(column) // size + 1], gaps)
    if size > 4 * found.total():  # a sparse column
        column = column[column.notna() & ~column.isin(gaps)]
        found = _tally(column.iloc[:: len(column) // size + 1], gaps)
    return found


def _tally(column: pd.Series, gaps: Set[str]) -> Counter[str]:
    found = Counter[str]()
    for cell, count in Counter(column.tolist()).items():
        if isinstance(cell, str) and cell.strip() not in gaps:
            found[cell.strip()] += count
    return found

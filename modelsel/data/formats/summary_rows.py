"""Rows of totals, means and the like, which their arithmetic gives away in any language."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints
from modelsel.data.cells import Cells
from modelsel.data.spelling import GAPS_AMONG_VALUES, SIGNS, number
from modelsel.errors import listing
from modelsel.notes import Note

Rows = slice | Ints

_LAST_ROWS, _ORDINARY_ROWS, _MOST_COLUMNS = 10, 200, 40
_FEWEST_TERMS = 5  # fewer add up to the next value by chance
_TALL = 50_000  # rows; no one puts subtotals among more
_ENOUGH = 3  # signs that a row is no patient's
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?totals?:?")
_STATISTIC = re.compile(r"(?i)(sum|mean|average|median|min(imum)?|max(imum)?|count|sd)[:.]?")
_ORDERS: dict[str, Callable[[Floats], float]] = {"median": np.median, "min": np.min, "max": np.max}
_STATISTICS: tuple[Callable[[Floats], float], ...] = (
    *(np.sum, np.mean, len, np.min, np.max, np.count_nonzero, np.std, np.median),
    lambda x: x.std(ddof=1),
    lambda x: x.var(ddof=1),
    lambda x: x.std(ddof=1) / np.sqrt(len(x)),
    lambda x: 100 * x.mean(),
    lambda x: np.quantile(x, 0.25),
    lambda x: np.quantile(x, 0.75),
)


def without_summaries(
    frame: pd.DataFrame, numeric: Sequence[int], decimal: str, notes: list[str]
) -> pd.DataFrame:
    """The table without its summary rows. The columns `numeric` hold numbers."""
    if len(frame) < 3:
        return frame
    table = _Table(frame, [at for at in numeric if at < _MOST_COLUMNS], decimal)
    with np.errstate(all="ignore"):
        inner = list(table.subtotals()) if len(frame) < _TALL else []
        found = sorted({*inner, *table.closing(inner), *table.opening()})
    if not found:
        if _is_named(label := table.label(len(frame) - 1)):
            fact = f"The last row has {label!r}, but no arithmetic shows a summary: it was kept."
            notes.append(Note(fact, "skip_rows=[-1] leaves it out.", joint="; "))
        return frame
    rows = listing(f"{row + 1:,}" for row in found)
    which = f"rows {rows} hold" if found[1:] else f"row {rows} holds"
    fact = f"Data {which} totals or other summaries, and {'were' if found[1:] else 'was'} skipped."
    notes.append(Note(fact, "skip_rows=False keeps every row.", joint="; "))
    frame = frame.drop(index=found).reset_index(drop=True)
    floats = frame.select_dtypes("float")  # of which some were so only for a mean's sake
    return frame.astype(dict.fromkeys(floats.columns[(floats % 1 == 0).all()], "int64"))


def _is_word(cell: object) -> bool:
    is_text = isinstance(cell, str) and cell.strip() not in GAPS_AMONG_VALUES
    return is_text and not re.search(r"\d", str(cell))


def _places(value: float) -> int:
    return next((places for places in range(9) if round(value, places) == value), 9)


def _is_named(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label))


def _rounding(value: float) -> float:
    return 0.5 * 10.0 ** -_places(value) + 1e-12 * abs(value)


def _could_be_total(value: float, column: Floats) -> bool:
    """Whether it exceeds its terms, and is not the likes of 1 + 2, which chance often gives."""
    is_trivial = value < 10 and np.count_nonzero(column) < _FEWEST_TERMS and not (column % 1).any()
    return bool(value > column.max(initial=0) and not is_trivial)


def _order_signs(pairs: Sequence[tuple[float, Floats]], label: str) -> int:
    """If the numbers are all medians, minima or maxima: how many come from varied columns."""
    for name, of in _ORDERS.items():
        if _is_named(label) and not label.lower().startswith(name):
            continue
        if all(len(x) and abs(value - of(x)) <= _rounding(value) for value, x in pairs):
            return sum(len(np.unique(x[-_ORDINARY_ROWS:])) > _FEWEST_TERMS for _, x in pairs)
    return 0


def _signs(value: float, column: Floats) -> int:
    """How strongly one number says that it sums up its column, from 0 to 2."""
    if len(column) < 2:
        return 0
    if value == len(column) >= _FEWEST_TERMS and value > column.max() + 1:  # a count
        return 1 + (value > 2 * column.max() and len(column) >= 2 * _FEWEST_TERMS)
    if value > column[-1] and abs(value - column.sum()) <= _rounding(value):
        is_far = value > 1.5 * column.max() and np.count_nonzero(column) >= _FEWEST_TERMS
        return _could_be_total(value, column) + int(is_far)
    recent = column[-_ORDINARY_ROWS:]
    if len(column) < _FEWEST_TERMS or not _rounding(value) < recent.std() / 20:
        return 0  # too many rows would match by chance
    if min(abs(value - column.mean()), abs(value - column.std(ddof=1))) > _rounding(value):
        return 0
    return 1 + (_places(value) > max(map(_places, recent.tolist())))


class _Table:
    def __init__(self, frame: pd.DataFrame, numeric: Sequence[int], decimal: str) -> None:
        self._frame, self._numeric, self._decimal = frame, numeric, decimal
        self._numbers: dict[int, Floats] = {}
        self._labels: dict[int, str] = {}
        self._last = self._cells(slice(-_ORDINARY_ROWS, None))
        self._filled = pd.notna(self._last).sum(axis=0)

    def _cells(self, rows: slice) -> np.ndarray:
        cells = self._frame.iloc[rows, :_MOST_COLUMNS].to_numpy(object, copy=True)
        cells[pd.isna(cells)] = None
        return cells

    def _row(self, row: int) -> np.ndarray:
        back = len(self._frame) - row
        return self._last[-back] if back <= len(self._last) else self._cells(slice(row, row + 1))[0]

    def _column(self, at: int) -> Floats:
        if at not in self._numbers:
            column = self._frame.iloc[:, at]
            if column.dtype.kind == "O":
                cells = Cells.of(column, GAPS_AMONG_VALUES)
                spelt = [number(text.strip(SIGNS + " "), self._decimal) for text in cells.texts]
                column = cells.spread(spelt, "float64")
            self._numbers[at] = column.to_numpy()
        return self._numbers[at]

    def label(self, row: int) -> str:
        """The row's first word that few other rows have."""
        if row not in self._labels:
            most = max(1, len(self._last) // 10)
            words = (
                cell.strip()
                for at, cell in enumerate(self._row(row))
                if _is_word(cell) and (self._last[:, at] == cell).sum() <= most
            )
            self._labels[row] = next(words, "")
        return self._labels[row]

    def _has_holes(self, row: int) -> bool:
        """Whether it lacks a value, a number or one of the few levels that most rows have."""
        cells, label = self._row(row), self.label(row)
        at = next((at for at, cell in enumerate(cells) if label and str(cell).strip() == label), -1)
        if at >= 0 and self._is_alone(label) and 4 * len(set(self._last[:, at])) < self._filled[at]:
            return True
        lacking = pd.isna(cells) & (2 * self._filled > len(self._last))
        return at in self._numeric or bool(lacking.any())

    def _is_alone(self, label: str) -> bool:
        return bool(label) and (self._last == label).sum() <= 1

    def _oddness(self, row: int) -> int:
        """How many ways the row's looks set it apart: by holes, and by a statistic's name."""
        return _is_named(self.label(row)) + self._has_holes(row)

    def _pairs(self, row: int, rows: Rows) -> Iterator[tuple[float, Floats]]:
        """Each number of the row, with the known ones in its column among `rows`."""
        for at in self._numeric:
            if np.isfinite(value := self._column(at)[row]):
                others = self._column(at)[rows]
                yield float(value), others[~np.isnan(others)] if np.isnan(others.sum()) else others

    def _fits(self, row: int, rows: Rows) -> bool:
        """Whether every number in the row is some statistic of its column."""
        return all(
            len(column) > 1
            and any(abs(value - of(column)) <= _rounding(value) for of in _STATISTICS)
            for value, column in self._pairs(row, rows)
        )

    def _is_summary(self, row: int, rows: Rows) -> bool:
        """Whether the row sums up `rows`, beyond what chance would explain."""
        oddness = self._oddness(row)
        is_short = len(self._frame) < _TALL
        if not ((oddness and is_short) or self.label(row) or self._stands_out(row)):
            return False  # spares a pass over every column
        is_total = _TOTAL.fullmatch(self.label(row))
        pairs = list(self._pairs(row, rows))
        size = max((len(column) for _, column in pairs), default=0)
        if is_total and size and (oddness == 2 or size >= 2 * _FEWEST_TERMS):
            # A total that was typed in stays one, although rows were edited later.
            nearly = (_could_be_total(y, x) and abs(y / x.sum() - 1) < 0.2 for y, x in pairs)
            if all(nearly):
                return True
        signs = [_signs(value, column) for value, column in pairs]
        if oddness and self._is_alone(self.label(row)):
            signs += [1] * _order_signs(pairs, self.label(row))
        is_long = 2 in signs and size >= 6 * _FEWEST_TERMS
        return any(signs) and sum(signs) + oddness + is_long >= _ENOUGH and self._fits(row, rows)

    def _stands_out(self, row: int) -> bool:
        """Whether any number is far larger than those before it, or has more decimals."""
        return any(
            value > 3 * x.max() > 0 or _places(value) > max(map(_places, x[-20:].tolist()))
            for value, x in self._pairs(row, slice(max(row - _ORDINARY_ROWS, 0), row))
            if len(x)
        )

    def closing(self, inner: Sequence[int]) -> range:
        """The summaries at the end. One must prove itself, and the others need only fit."""
        size = len(self._frame)
        for first in range(max(size - _LAST_ROWS, 2), size):
            block = range(first, size)
            if (
                block[1:]
                and not all(map(self._oddness, block[:-1]))
                and not all(map(self.label, block))
            ):
                continue
            body: Rows = np.setdiff1d(np.arange(first), inner) if inner else slice(first)
            proven = [row in inner or self._is_summary(row, body) for row in block]
            others = (row for row, is_proven in zip(block, proven, strict=True) if not is_proven)
            if any(proven) and all(
                self._is_marked(row) and self._fits(row, body) for row in others
            ):
                return block
        return range(0)

    def _is_marked(self, row: int) -> bool:
        return bool(self.label(row) and self._oddness(row))

    def opening(self) -> list[int]:
        return [0] if self._is_marked(0) and self._is_summary(0, slice(1, None)) else []

    def subtotals(self) -> Iterator[int]:
        """The rows that add up those since the last such row."""
        start = 0
        while True:
            rows = {row for at in self._numeric[:4] for row in self._running_sums(at, start)}
            odd = (row for row in sorted(rows)[:_LAST_ROWS] if self._oddness(row))
            row = next((row for row in odd if self._is_summary(row, slice(start, row))), None)
            if row is None:
                return
            yield row
            start = row + 1

    def _running_sums(self, at: int, start: int) -> list[int]:
        x = np.nan_to_num(self._column(at)[start:])
        is_sum = (np.abs(x[2:] - x.cumsum()[1:-1]) <= 1e-9 * x[2:]) & (x[2:] > 0)
        return (start + 2 + np.flatnonzero(is_sum)).tolist()

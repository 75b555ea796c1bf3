"""A data frame's columns as plain arrays, so that pandas stays out of every loop."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
from modelsel.data.file_notes import zero_and_one
from modelsel.errors import ModelselError, hint
from modelsel.formula.factors import Column, Factor, gaps, is_text, look_up, spelt_number

_WORTH_SHARING = 100_000  # cells; fewer are copied faster than their storage can be examined
_LARGEST = 1e70  # a variance of squares, with its fourth powers, must not overflow
_TALL = 20_000  # rows, enough that handling columns one by one costs less than copying them
_STRAYS = 4  # so many columns stored elsewhere, such as the outcome, do not force a copy
# By NumPy's letter for the type or, in a column of objects, pandas' word for what it holds.
_KINDS = {
    **dict.fromkeys("fiu", "numbers"),
    **dict.fromkeys(("b", "boolean"), "logical"),
    **dict.fromkeys(("M", "date", "datetime", "datetime64"), "dates"),
    **dict.fromkeys(("m", "timedelta", "timedelta64"), "durations"),
    "c": "unusable",
}


@dataclass(frozen=True, eq=False)
class Columns:
    """Named columns of one length: most numbers in one block, the rest one by one."""

    names: tuple[str, ...]
    block: Floats
    positions: dict[str, int]
    loose: dict[str, Column]
    gappy: frozenset[str]  # the columns that may have missing values
    text: dict[str, str]  # the columns given as text, with any problem met in reading them
    times: dict[str, str] = field(default_factory=dict)  # those given as "dates" or "durations"
    doubts: dict[str, str] = field(default_factory=dict)  # on numbers that may be codes for gaps
    declared: frozenset[str] = frozenset()  # the columns whose type was settled on reading
    # The number behind each level, where a file gave value labels or figures that stayed text.
    numbered: dict[str, dict[str, float]] = field(default_factory=dict)
    ordered: frozenset[str] = frozenset()  # the factors whose levels are ranks
    zoned: frozenset[str] = frozenset()  # the dates that had a time zone, and are now in UTC
    # While this frame lives, pandas copies the block before the user can write to it.
    owner: pd.DataFrame | None = field(default=None, repr=False)
    are_tentative: bool = False  # then a value that the formula cannot take is just a gap

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, names: Iterable[str]) -> "Columns":
        """The named columns of `frame`, sharing its memory where pandas allows."""
        names = tuple(dict.fromkeys(names))
        headers = list(map(str, frame.columns.tolist()))
        wanted = _locate(names, headers)
        problems = frame.attrs.get("problems", {})
        owner = frame.copy(deep=False)
        # Otherwise pandas would copy the attributes and search the headers at every turn.
        owner.attrs, owner.columns = {}, pd.RangeIndex(len(headers))
        in_block = _block_members(owner, wanted)
        block = owner.take(in_block, axis=1).to_numpy(np.float64, na_value=np.nan).view()
        block.flags.writeable = False
        positions = {headers[at]: index for index, at in enumerate(in_block)}
        loose, text, times, ordered, zoned = {}, {}, {}, set(), set()
        for at in sorted(set(wanted).difference(in_block)):
            name, series = headers[at], owner[at]
            kind = _kind(series)
            loose[name] = column = _convert(series, kind, name)
            if kind in ("dates", "durations"):
                times[name] = kind
                zoned |= {name} if _has_zone(series) else set()
            elif kind == "other" and is_text(column):
                text[name] = problems.get(name, "")
            elif kind == "categories" and series.dtype.ordered:
                ordered.add(name)
            if isinstance(column, Factor) and (labels := zero_and_one(frame, name)):
                loose[name] = replace(column, zero_and_one=labels)
        with np.errstate(all="ignore"):
            # Not a product with ones, which would leave BLAS's threads spinning through the fit.
            doubtful = np.flatnonzero(~(np.abs(np.einsum("ij->j", block)) < _LARGEST))
            suspects: dict[str, Column]
            suspects = {headers[in_block[index]]: block[:, index] for index in doubtful}
            suspects |= {
                name: column
                for name, column in loose.items()
                if isinstance(column, Factor) or not abs(column.sum()) < _LARGEST
            }
        gappy = _with_gaps(suspects, frame.index)
        doubts = {name: problems[name] for name in frame.attrs.get("codes", ()) if name in problems}
        declared = frozenset({*frame.attrs.get("types", ()), *frame.attrs.get("figures", ())})
        known = text, times, doubts, declared, _numbered(loose, frame.attrs), frozenset(ordered)
        return cls(names, block, positions, loose, gappy, *known, frozenset(zoned), owner)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Column], n_rows: int) -> "Columns":
        return cls((), np.empty((n_rows, 0)), {}, {}, frozenset(), {}).replace(arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "owner": None}

    @property
    def n_rows(self) -> int:
        return len(self.block)

    def __contains__(self, name: object) -> bool:
        return name in self.positions or name in self.loose

    def __getitem__(self, name: str) -> Column:
        if name in self.positions:
            return self.block[:, self.positions[name]]
        if name not in self.loose:
            raise ModelselError(no_such_column(name, self.names))
        return self.loose[name]

    def take(self, rows: Ints) -> "Columns":
        """These rows, in this order; they may repeat."""
        by_column = self.block.flags.f_contiguous
        block = self.block.T.take(rows, axis=1).T if by_column else self.block[rows]
        loose = {name: column.take(rows) for name, column in self.loose.items()}
        known = self.gappy, self.text, self.times, self.doubts, self.declared, self.numbered
        return Columns(self.names, block, self.positions, loose, *known, self.ordered, self.zoned)

    def view(self, rows: slice) -> "Columns":
        """These rows, without a copy."""
        loose: dict[str, Column] = {
            name: own.take(rows) if isinstance(own, Factor) else own[rows]
            for name, own in self.loose.items()
        }
        return replace(self, block=self.block[rows], loose=loose)

    def replace(self, arrays: Mapping[str, Column]) -> "Columns":
        """With these columns added, or in place of their namesakes."""
        with_gaps = {name for name in arrays if gaps(arrays[name]).any()}
        return replace(
            self,
            names=(*self.names, *(name for name in arrays if name not in self)),
            positions={name: at for name, at in self.positions.items() if name not in arrays},
            loose={**self.loose, **arrays},
            gappy=self.gappy.difference(arrays) | with_gaps,
        )

    def missing(self, names: Iterable[str]) -> Mask:
        """The rows with a gap in any of these columns."""
        rows = np.zeros(self.n_rows, dtype=bool)
        for name in self.gappy.intersection(names):
            rows |= gaps(self[name])
        return rows

    def numeric(self, name: str) -> Floats:
        """A column that has to hold numbers."""
        column = self[name]
        if not isinstance(column, Factor):
            return column
        values = [self.numbered.get(name, {}).get(value, value) for value in column.values]
        words = [isinstance(value, str) for value in values]
        numbers = [np.nan if word else v for word, v in zip(words, values, strict=True)]
        if (odd := look_up(column.codes, words, False)).any():
            used = [column.levels[code] for code in np.unique(column.codes[odd])]
            example = next((level for level in used if np.isnan(spelt_number(level))), used[0])
            raise ModelselError(
                self.text.get(name)
                or f"Column {name!r} holds text such as {example!r} where numbers are needed; "
                "correct it, or convert the column to numbers."
            )
        return look_up(column.codes, numbers, np.nan)

    def check_times(self, times: Mapping[str, str]) -> None:
        """Refuse dates or durations where a model had numbers, and numbers where it had dates."""
        for name in sorted({*times, *self.times}.intersection(self.names)):
            given, wanted = self.times.get(name, "numbers"), times.get(name, "numbers")
            given = "text" if isinstance(self[name], Factor) and is_text(self[name]) else given
            agrees = given == wanted or (given, wanted) == ("numbers", "durations")  # in days
            if not (agrees or gaps(self[name]).all()):
                raise ModelselError(
                    self.text.get(name)
                    or f"Column {name!r} holds {given}, but the model was fitted to {wanted}: "
                    "convert it, or check that it is the right column."
                )

    def stack(self, names: Sequence[str]) -> Floats:
        """Numeric columns side by side: a view if they are neighbours in the block."""
        at = [self.positions.get(name, -1) for name in names]
        if at and at[0] >= 0 and at == list(range(at[0], at[0] + len(at))):
            return self.block[:, at[0] : at[0] + len(at)]
        stacked = np.empty((len(names), self.n_rows))
        self.copy_into(stacked, range(len(names)), names)
        return stacked.T

    def copy_into(self, target: Floats, places: Sequence[int], names: Sequence[str]) -> None:
        """Write numeric columns into these rows of `target`."""
        at = [self.positions.get(name, -1) for name in names]
        at_once = bool(self.positions) and self.n_rows < _TALL
        if at_once:
            target[list(places)] = self.block.T[at]
        for place, name, position in zip(places, names, at, strict=True):
            if position < 0 or not at_once:
                target[place] = self.numeric(name)


def no_such_column(name: str, known: Sequence[str]) -> str:
    return f"The data has no column {name!r}. {hint(name, known) if known else ''}".strip()


def _numbered(loose: Mapping[str, Column], attrs: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Labels that were edited after reading no longer stand for the file's numbers."""
    found = {}
    for name, column in loose.items():
        if isinstance(column, Factor):
            codes = attrs.get("value_labels", {}).get(name, {})
            if name in attrs.get("figures", ()):
                codes = {level: spelt_number(level) for level in column.levels}
            numbers = {level: codes.get(level) for level in column.levels}
            if codes and all(isinstance(x, Real) and isfinite(x) for x in numbers.values()):
                found[name] = {level: float(codes[level]) for level in numbers}
    return found


def _locate(names: tuple[str, ...], headers: list[str]) -> list[int]:
    """The positions of `names`, in the frame's order."""
    position = dict(zip(headers, range(len(headers)), strict=True))
    if len(position) < len(headers):
        counts = Counter(headers)
        for name in names:
            if counts[name] > 1:
                raise ModelselError(
                    f"The data has {counts[name]} columns named {name!r}; rename all but one."
                )
    try:
        return sorted([position[name] for name in names])
    except KeyError as error:
        raise ModelselError(no_such_column(error.args[0], headers)) from None


def _block_members(frame: pd.DataFrame, wanted: list[int]) -> list[int]:
    """The numeric columns, less a few whose presence would make pandas copy all the others."""
    dtypes = frame.dtypes.tolist()
    numeric = [at for at in wanted if dtypes[at].kind in "fiu"]
    if len(numeric) * len(frame) < _WORTH_SHARING:
        return numeric
    # Tall columns that share no block stay where they are, so that only the design copies them.
    scattered = [] if len(frame) >= _TALL else numeric
    double = np.dtype(np.float64)
    doubles = [at for at in numeric if dtypes[at] == double]
    if not doubles or len(numeric) - len(doubles) > _STRAYS:
        return scattered
    middle = doubles[len(doubles) // 2]
    ends = {*doubles[:_STRAYS], middle, *doubles[-_STRAYS:]}
    storage = {at: frame[at].to_numpy().base for at in ends}
    strays = {at for at in ends if storage[at] is not storage[middle]}
    shared = [at for at in doubles if at not in strays]
    is_one_run = bool(shared) and shared[-1] - shared[0] < len(shared)
    return shared if is_one_run and len(strays) <= _STRAYS else scattered


def _kind(series: pd.Series) -> str:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "categories"
    if isinstance(series.dtype, pd.PeriodDtype):
        return "dates"
    held = (
        pd.api.types.infer_dtype(series.dropna()) if series.dtype == object else series.dtype.kind
    )
    return _KINDS.get(held, "other")


def _convert(series: pd.Series, kind: str, name: str) -> Column:
    if kind == "categories":
        return Factor.of(series.array.codes, series.dtype.categories.tolist())
    if kind in ("numbers", "logical"):
        numbers = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return Factor.logical(numbers) if kind == "logical" else numbers
    if kind == "dates":
        stamps = series.dt.to_timestamp() if isinstance(series.dtype, pd.PeriodDtype) else series
        moments = pd.to_datetime(stamps, utc=True, cache=False)
        return _days(pd.DatetimeIndex(moments).tz_localize(None).to_numpy() - np.datetime64(0, "s"))
    if kind == "durations":
        return _days(pd.TimedeltaIndex(series).to_numpy())
    try:
        codes, values = series.array.factorize()
    except (TypeError, NotImplementedError):
        kind = "unusable"
    if kind == "unusable":
        raise ModelselError(
            f"Column {name!r} holds values that are not real numbers, text or dates; "
            "convert it or leave it out."
        )
    if all(isinstance(value, Real | Decimal) for value in values):
        return look_up(codes, list(map(float, values)), np.nan)
    return Factor.of(codes, values.tolist(), sort=True)


def _has_zone(series: pd.Series) -> bool:
    return any(getattr(value, "tzinfo", None) for value in series.dropna().iloc[:1])


def _days(spans: Any) -> Floats:
    return spans / np.timedelta64(1, "D")


def _with_gaps(columns: Mapping[str, Column], index: pd.Index) -> frozenset[str]:
    """The names of the columns with missing values. Infinity and its neighbours are refused."""
    for name, column in columns.items():
        if not isinstance(column, Factor) and (extreme := np.abs(column) > _LARGEST).any():
            row = int(extreme.argmax())
            what = "infinite" if np.isinf(column[row]) else f"too large ({column[row]:.3g})"
            raise ModelselError(
                f"Column {name!r} is {what} in row {row + 1:,} (index {index[row]}); "
                "correct the value or make it missing."
            )
    return frozenset(name for name, column in columns.items() if gaps(column).any())

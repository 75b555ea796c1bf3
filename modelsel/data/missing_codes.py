"""Numbers such as 999 and -99, which often stand for a value that is missing."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import listing

_TALL = 20_000  # rows, enough that visiting each column costs less than copying them all
_NINES = [10**digits - 1 for digits in range(2, 10)]
_POSITIVE = [
    *(nines - less for nines in _NINES for less in (0, 1, 2)),
    *(digit * nines // 9 for nines in _NINES[:3] for digit in (7, 8)),
    *(99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99),
]
_CODES = np.array([9, -9, *_POSITIVE, *(-code for code in _POSITIVE)], dtype=np.float32)


def suspected_codes(
    frame: pd.DataFrame, *, settled: Collection[str], known: Collection[str] = ()
) -> dict[str, tuple[float, ...]]:
    """The codes far outside the rest of each column. They must repeat, unless it is `known`."""
    plain = frame.copy(deep=False)
    plain.attrs = {}  # or pandas would copy them at every turn
    found = {}
    for at in _ending_in_codes(plain):
        if (name := plain.columns[at]) not in settled:
            codes, counts = _far_codes(plain.iloc[:, at].to_numpy(float, na_value=np.nan))
            if counts.max(initial=0) >= (1 if name in known else 2):
                found[name] = tuple(float(str(code)) for code in codes.astype(np.float32))
    return found


def question(name: str, codes: tuple[float, ...]) -> str:
    spelt = [f"{code:.10g}" for code in codes]
    return (
        f"Column {name!r} has {listing(spelt)} far outside its other values, as a code for "
        f"missing would be. If so, recode the column, or read the file with "
        f"na=[{', '.join(spelt)}], which applies to every column. If the values are real, read "
        f"it with types={{{name!r}: 'number'}}."
    )


def _is_code(values: Floats) -> Mask:
    with np.errstate(over="ignore"):  # Stata stores 99.9 in single precision
        single = values.astype(np.float32)
    return np.isin(single, _CODES) & (np.abs(values - single) <= np.where(values < 1e7, 1e-3, 3))


def _ending_in_codes(frame: pd.DataFrame) -> list[int]:
    """The positions of the numeric columns whose least or greatest value is a code."""
    numeric = [at for at, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind in "iuf"]
    if not (numeric and len(frame)):
        return []
    if len(frame) > _TALL:
        ends = np.array([_lonely_ends(frame.iloc[:, at]) for at in numeric], float).T
    else:
        block = frame.take(numeric, axis=1).to_numpy(float, na_value=np.nan)
        ends = np.array([np.fmin.reduce(block), np.fmax.reduce(block)])
    with np.errstate(invalid="ignore"):
        return [numeric[at] for at in np.flatnonzero(_is_code(ends).any(axis=0))]


def _lonely_ends(column: pd.Series) -> list[float]:
    """The least and greatest value, or NaN for one that has real values close beside it."""
    is_plain = isinstance(column.dtype, np.dtype)
    x = column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan)
    ends, some = [np.fmin.reduce(x), np.fmax.reduce(x)], x[:: len(x) // 1000].astype(float)
    real = some[~_is_code(some)]
    return [np.nan if (np.abs(real - end) < abs(end) / 4).any() else end for end in ends]


def _far_codes(column: Floats) -> tuple[Floats, Ints]:
    """Those codes, and how many rows have each."""
    values, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    is_code = _is_code(values)
    if is_code.all():
        return values[:0], counts[:0]
    low, high = values[~is_code][[0, -1]]
    gap, size = np.maximum(low - values, values - high), np.abs(values)
    # A 99 is often real, so it has to lie further out than a 999.
    is_far = gap > np.maximum((high - low) * np.where(size < 100, 1, 0.5), size / 4)
    is_far |= (values < 0) & (low >= 0)
    is_far &= (values != 9) | (low >= 0 and high <= 2)  # 9 is a code only beside yes and no
    return values[is_code & is_far], counts[is_code & is_far]

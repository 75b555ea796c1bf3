"""The arithmetic of describing a frame. Each row of `values` is one column, NaN where missing."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from modelsel.arrays import Floats, Ints, Mask

_BLOCK_CELLS = 2**20
_FEWEST_PAIRS = 5
_QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}


def numeric_summary(values: Floats) -> pd.DataFrame:
    """Counts, quantiles and moments of each column."""
    blocks = np.array_split(values, max(1, min(len(values), values.size // _BLOCK_CELLS)))
    with np.errstate(all="ignore"):
        return pd.concat(map(_summarise, blocks), ignore_index=True)


def _summarise(values: Floats) -> pd.DataFrame:
    ordered = np.sort(values, axis=1)  # gaps come last
    known = ~np.isnan(ordered)
    n, each = known.sum(axis=1), np.arange(len(values))
    last = np.maximum(n - 1, 0)
    quantiles = {}
    for name, share in _QUANTILES.items():
        below, excess = np.divmod(share * last, 1)
        low, high = (ordered[each, at.astype(int)] for at in (below, below + (excess > 0)))
        quantiles[name] = np.where(low == high, low, low + excess * (high - low))

    starts = np.ones_like(known)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    runs = np.diff(np.flatnonzero(starts), append=starts.size)
    n_runs = starts.sum(axis=1)
    longest = np.maximum.reduceat(runs, n_runs.cumsum() - n_runs)

    constant = quantiles["min"] == quantiles["max"]
    mean = np.where(constant, quantiles["min"], ordered.sum(axis=1, where=known) / n)
    centred = np.where(known, ordered - mean[:, None], 0)
    squares = centred * centred
    m2, m3, m4 = (
        np.vecdot(a, b) / n for a, b in [(centred,) * 2, (squares, centred), (squares,) * 2]
    )
    skewness = m3 / m2**1.5 * np.sqrt(n * (n - 1.0)) / (n - 2)
    kurtosis = ((n + 1) * (m4 / m2**2 - 3) + 6) * (n - 1) / ((n - 2.0) * (n - 3))
    return pd.DataFrame(
        {
            "n": n,
            "distinct": (starts & known).sum(axis=1),
            "top_share": np.where(n > 0, longest / n, np.nan),
            "mean": mean,
            "sd": np.where(n > 1, np.sqrt(m2 * n / (n - 1)), np.nan),
            **quantiles,
            "skewness": np.where(n > 2, skewness, np.nan),
            "kurtosis": np.where(n > 3, kurtosis, np.nan),
        }
    )


def count_duplicates(frame: pd.DataFrame, values: Floats) -> int:
    """How many rows repeat an earlier one. `values`, the numeric columns, rule most rows out."""
    hashes = np.zeros(len(frame), np.uint64)
    for column in values:
        bits = np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64)  # one zero, one NaN
        hashes = (hashes ^ (hashes >> np.uint64(29)) ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    suspects = frame[pd.Index(hashes).duplicated(keep=False)]
    return int(suspects.duplicated().sum()) if len(suspects) else 0


class Correlations:
    """Pearson correlations, each from the rows that have both values."""

    def __init__(self, values: Floats, mean: Floats, sd: Floats) -> None:
        self._scores = values - mean[:, None]
        self._scores /= sd[:, None]
        gaps = np.isnan(self._scores)
        self._scores[gaps] = 0
        self._known = (~gaps).astype(float) if gaps.any() else None

    def between(self, these: Ints | slice, those: Ints | slice) -> Floats:
        """The matrix of `these` columns against `those`."""
        x, y = self._scores[these], self._scores[those]
        if self._known is None:
            return np.clip(x @ y.T / (x.shape[1] - 1), -1, 1)
        has_x, has_y = self._known[these], self._known[those]
        n, sum_x, sum_y = has_x @ has_y.T, x @ has_y.T, has_x @ y.T
        with np.errstate(all="ignore"):
            spread_x, spread_y = x**2 @ has_y.T - sum_x**2 / n, has_x @ (y**2).T - sum_y**2 / n
            r = (x @ y.T - sum_x * sum_y / n) / np.sqrt(spread_x * spread_y)
        defined = (n >= _FEWEST_PAIRS) & (np.minimum(spread_x, spread_y) > 1e-12 * n)
        return np.where(defined, np.clip(r, -1, 1), np.nan)

    def groups(self, threshold: float, *, among: Mask) -> tuple[Ints, Floats]:
        """Each column's group, and the size of its strongest correlation.

        A correlation of `threshold` between two of the columns `among` joins their groups.
        The matrix is visited in blocks, since for wide data it would not fit in memory.
        """
        count = len(self._scores)
        group, strongest = np.arange(count), np.zeros(count)
        among = among & (self._scores.shape[1] >= _FEWEST_PAIRS)
        step = max(_BLOCK_CELLS // max(count, 1), 64)
        for start in range(0, count, step):
            block = slice(start, start + step)
            size = np.abs(self.between(block, slice(start, None)))
            np.fill_diagonal(size, 0)
            strongest[block] = np.fmax(strongest[block], np.fmax.reduce(size, axis=1))
            strongest[start:] = np.fmax(strongest[start:], np.fmax.reduce(size, axis=0))
            close = (size >= threshold) & among[block, None] & among[start:]
            first, second = (group[start + at] for at in np.nonzero(close))
            links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
            group = connected_components(links, directed=False)[1][group]
        return group, strongest

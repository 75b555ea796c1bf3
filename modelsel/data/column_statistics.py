"""The arithmetic of describing a frame. Each row of `values` is one column, NaN where missing."""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from modelsel.arrays import Floats, Ints, Mask

_BLOCK_CELLS = 2**20
_TILE_COLUMNS, _TILE_ROWS = 384, 2048  # few enough to stay in the processor's cache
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
        hashes ^= hashes >> np.uint64(29)
        hashes ^= (np.fmax(column, -np.inf) + 0.0).view(np.uint64)  # one kind of gap, and of zero
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    ordered = np.sort(hashes)
    suspects = frame[pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]])]
    return int(suspects.duplicated().sum()) if len(suspects) else 0


def _tiles(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def _joined(group: Ints, first: Ints, second: Ints) -> Ints:
    """Each column's group, once the groups in `first` have merged with those in `second`."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(group),) * 2)
    return csgraph.connected_components(links, directed=False)[1][group]


def _sums_where_known(terms: list[Floats | Mask], gaps: Mask) -> list[Floats]:
    """Each row of each term, summed over the places where each row of `gaps` has none."""
    gappy = gaps.any(axis=1)
    # Complete columns share one row of ones, which makes the product small when gaps are few.
    known = np.vstack([np.ones(gaps.shape[1]), ~gaps[gappy]])
    return [(term @ known.T)[:, gappy.cumsum() * gappy] for term in terms]


class Correlations:
    """Pearson correlations, each from the rows that have both values.

    They are among the rows `columns` of `values`, which have this `mean`, `sd` and count of `gaps`.
    """

    def __init__(self, values: Floats, columns: Ints, mean: Floats, sd: Floats, gaps: Ints) -> None:
        self._values, self._columns = values, columns
        self._mean, self._sd, self._gaps = mean[:, None], sd[:, None], gaps

    def _scores(self, these: Ints | slice, rows: slice = slice(None)) -> tuple[Floats, Mask]:
        """Standardised values with 0 for a gap, and where the gaps are."""
        scores = self._values[self._columns[these], rows]
        scores -= self._mean[these]
        scores /= self._sd[these]
        is_gap = np.isnan(scores)
        scores[is_gap] = 0
        return scores, is_gap

    def _sums(self, these: Ints | slice, those: Ints | slice) -> Iterator[list[Floats]]:
        """For each tile of rows, the pairs' counts, sums, sums of squares and of products."""
        for rows in _tiles(self._values.shape[1], _TILE_ROWS):
            x, x_gaps = self._scores(these, rows)
            y, y_gaps = (x, x_gaps) if those is these else self._scores(those, rows)
            n, sum_x, squares_x = of_x = _sums_where_known([~x_gaps, x, x**2], y_gaps)
            sum_y, squares_y = of_x[1:] if y is x else _sums_where_known([y, y**2], x_gaps)
            yield [n, sum_x, sum_y.T, squares_x, squares_y.T, x @ y.T]

    def between(self, these: Ints | slice, those: Ints | slice) -> Floats:
        """The matrix of `these` columns against `those`."""
        if len(self._columns) <= _TILE_COLUMNS:
            return self._whole[these][:, those]
        return self._computed(these, those)

    @cached_property
    def _whole(self) -> Floats:
        every = slice(None)
        return self._computed(every, every)

    def _computed(self, these: Ints | slice, those: Ints | slice) -> Floats:
        n, sum_x, sum_y, squares_x, squares_y, products = reduce(
            lambda totals, more: list(map(np.add, totals, more)), self._sums(these, those)
        )
        with np.errstate(all="ignore"):
            spread_x, spread_y = squares_x - sum_x**2 / n, squares_y - sum_y**2 / n
            r = (products - sum_x * sum_y / n) / np.sqrt(spread_x * spread_y)
        defined = (n >= min(_FEWEST_PAIRS, self._values.shape[1])) & (
            np.minimum(spread_x, spread_y) > 1e-12 * n
        )
        return np.where(defined, np.clip(r, -1, 1), np.nan)

    def _screened_sizes(self, these: slice, those: slice, threshold: float) -> Floats:
        """|r| wherever it could reach `threshold`; elsewhere, |r| with each gap at its mean.

        That takes one matrix product for six. A column loses at most `lost` rows to its partner's
        gaps, at worst its most extreme, which bounds its spread and the drift of its mean.
        """
        x, y = self._scores(these)[0], self._scores(those)[0]
        lost = max(self._gaps[these].max(), self._gaps[those].max())
        if not lost:
            return np.abs(x @ y.T) / (x.shape[1] - 1)
        squares = np.vstack([x, y]) ** 2
        total, extreme = squares.sum(axis=1), np.partition(squares, -lost)[:, -lost:].sum(axis=1)
        drift = extreme * lost / max(x.shape[1] - 2 * lost, 1)
        least = np.maximum(total - extreme - drift, 0)

        def paired(each: Floats) -> Floats:
            return np.outer(*np.split(np.sqrt(each / total), [len(x)]))

        size = np.abs(x @ y.T) * paired(np.ones(1))
        doubtful = size + paired(drift) >= threshold * paired(least)
        first, second = (np.flatnonzero(doubtful.any(axis=axis)) for axis in (1, 0))
        size[np.ix_(first, second)] = abs(self.between(these.start + first, those.start + second))
        return size

    def groups(self, threshold: float, *, among: Mask) -> tuple[Ints, Floats]:
        """Each column's group, and the size of its strongest correlation.

        A correlation of `threshold` between two of the columns `among` joins their groups.
        The matrix is visited in tiles, since for wide data it would not fit in memory.
        """
        count = len(self._columns)
        group, strongest = np.arange(count), np.zeros(count)
        among = among & (self._values.shape[1] >= _FEWEST_PAIRS)
        for these, those in combinations_with_replacement(_tiles(count, _TILE_COLUMNS), 2):
            if these is those:
                size = np.abs(self.between(these, those))
                np.fill_diagonal(size, 0)
            else:
                size = self._screened_sizes(these, those, threshold)
            strongest[these] = np.fmax(strongest[these], np.fmax.reduce(size, axis=1))
            strongest[those] = np.fmax(strongest[those], np.fmax.reduce(size, axis=0))
            close = (size >= threshold) & among[these, None] & among[those]
            if close.any():
                first, second = np.nonzero(close)
                group[:] = _joined(group, group[these][first], group[those][second])
        return group, strongest

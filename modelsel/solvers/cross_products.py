"""Weighted cross-products, summed over blocks of rows that stay in the processor's cache."""

import numpy as np

from modelsel.arrays import Floats

_BLOCK_CELLS = 1 << 17
_FEWEST_ROWS = 1024


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    size = max(_BLOCK_CELLS // max(n_columns, 1), _FEWEST_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def weighted_gram(z: Floats, weights: Floats) -> Floats:
    """z' W z, for weights that are not negative."""
    gram = np.zeros((z.shape[1], z.shape[1]))
    for rows in row_blocks(*z.shape):
        rooted = z[rows] * np.sqrt(weights[rows])[:, None]
        gram += rooted.T @ rooted
    return gram

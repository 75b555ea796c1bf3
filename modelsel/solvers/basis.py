"""A well-conditioned basis for a design's columns, without the aliased ones.

Cross-products square the condition number, so fits work in centred columns, and in
orthonormal ones where centring is not enough.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from modelsel.arrays import Floats, Ints
from modelsel.solvers.blocks import block_gram, over_blocks, row_blocks
from modelsel.solvers.observations import Observations
from modelsel.solvers.slots import Slots

# R calls a column aliased when the earlier ones leave less than this share of its length.
LM_TOLERANCE = 1e-7
GLM_TOLERANCE = 1e-11
_LARGEST_INFLATION = 1e3
_CENTRE_ROWS = 4096
_PANEL = 64  # columns handled by one matrix product


@dataclass(frozen=True, eq=False)
class Basis:
    """Columns `z` with ``z = design[:, kept] @ to_design``, the intercept counted as column 0.

    So `to_design`, which is upper triangular, also turns z's coefficients into the design's.
    """

    z: Floats
    kept: Ints
    to_design: Floats
    gram: Floats | None = None  # z'Wz, if it was found on the way

    def spread(self, slots: Slots) -> Floats:
        """`to_design` for every equation, with a row for each slot: zeros, if that is aliased."""
        spread = np.zeros((bool(slots.lead) + slots.columns, len(self.kept)))
        spread[self.kept] = self.to_design
        return slots.restating(spread)


def conditioned_basis(data: Observations, tolerance: float, sets: Ints | None = None) -> Basis:
    """Span the design, leaving out each column that the earlier ones explain, as R does.

    With `sets`, it spans only how the columns vary within each (see `centred_within`).
    """
    x, weights, first = data.x, data.weights, int(data.intercept)
    width = first + x.shape[1]
    total = weights.sum()
    centre = np.zeros(width)
    if first:  # Any point near the mean serves, so tall data is only sampled.
        some = slice(None, None, len(x) // _CENTRE_ROWS + 1)
        centre[1:] = np.einsum("i,ij->j", weights[some], x[some]) / weights[some].sum()
    z = np.empty((len(x), width), order="F")
    if sets is not None:
        centre = centred_within(sets, x, weights, out=z)
    is_tall = width <= len(z)

    def fill(rows: slice) -> Any:
        if sets is None:
            z[rows, :first] = 1.0
            np.subtract(x[rows], centre[first:], out=z[rows, first:])
        return block_gram(z[rows], weights[rows]) if is_tall else 0

    products = sum(over_blocks(fill, *z.shape))
    gram = np.asarray(products) if is_tall else None
    squares = np.einsum("i,ij,ij->j", weights, z, z) if gram is None else gram.diagonal()
    shortest = tolerance * np.sqrt(squares + total * centre**2)
    kept = np.flatnonzero(np.sqrt(squares) > shortest)
    if len(kept) < width:
        z, gram = z[:, kept], None if gram is None else gram[np.ix_(kept, kept)]
    if gram is not None and _is_well_conditioned(gram, shortest[kept]):
        rotation = np.eye(len(kept))
    else:
        triangle = triangle_of(z * np.sqrt(weights)[:, None])
        independent = independent_columns(triangle, shortest[kept])
        triangle = triangle_of(triangle[:, independent])
        if first:
            triangle[0] /= triangle[0, 0]  # leaves the intercept's column as ones
        z = z[:, independent]
        for rows in row_blocks(*z.shape):
            z[rows] = solve_triangular(triangle, z[rows].T, trans="T", check_finite=False).T
        kept, rotation, gram = kept[independent], lapack.dtrtri(triangle)[0], None
    rotation[:first] -= centre[kept] @ rotation
    return Basis(z, kept, rotation, gram)


def centred_within(sets: Ints, x: Floats, weights: Floats, out: Floats) -> Floats:
    """Write x less each set's mean to `out`, with 0 in set -1. Return those means' size."""
    shifted = sets + 1
    totals = np.maximum(np.bincount(shifted, weights), 1e-300)
    if len(totals) == 2:
        means = np.vstack([np.zeros(x.shape[1]), (weights * shifted) @ x / totals[1]])
        np.subtract(x, means[1], out=out)
    else:
        means = np.empty((len(totals), x.shape[1]))
        for at, column in enumerate(x.T):
            means[:, at] = np.bincount(shifted, weights * column) / totals
            np.subtract(column, means[shifted, at], out=out[:, at])
    out[sets < 0] = 0
    return np.sqrt(totals[1:] @ means[1:] ** 2 / totals.sum())


def _is_well_conditioned(gram: Floats, shortest: Floats) -> bool:
    if not len(gram):
        return True
    factor, failed = lapack.dpotrf(gram)
    if failed or (factor.diagonal() <= shortest).any():
        return False
    return largest_inflation(factor, gram.diagonal()) < _LARGEST_INFLATION


def largest_inflation(upper_factor: Floats, squares: Floats) -> float:
    """The largest variance inflation factor, from cross-products' Cholesky factor and diagonal."""
    # Not dpotri, which wakes every BLAS thread however small the matrix.
    return float((np.square(lapack.dtrtri(upper_factor)[0]).sum(axis=1) * squares).max())


def triangle_of(columns: Floats) -> Floats:
    """The R of a QR decomposition: a few rows with the same cross-products as `columns`."""
    n, width = columns.shape
    if not 0 < width <= n:
        return np.asarray(np.linalg.qr(columns, mode="r"))
    triangle, panel = np.zeros((width, width), order="F"), min(width, _PANEL)
    for rows in row_blocks(n, width):
        triangle = lapack.dtpqrt(0, panel, triangle, columns[rows], overwrite_a=True)[0]
    return triangle


def independent_columns(columns: Floats, shortest: Floats) -> Ints:
    """Going left to right, the columns whose unexplained part is longer than `shortest`."""
    directions = np.empty((min(columns.shape), len(columns)))
    found: list[int] = []
    for start in range(0, columns.shape[1], _PANEL):
        if (old := len(found)) == len(directions):
            break
        panel = unexplained(columns.T[start : start + _PANEL], directions[:old])
        for position, column in enumerate(panel, start):
            left = unexplained(column, directions[old : len(found)])
            if old and 1e4 * (left @ left) < column @ column:  # The panel's rounding now matters.
                left = unexplained(left, directions[: len(found)])
            length = np.linalg.norm(left)
            if length > shortest[position] and len(found) < len(directions):
                directions[len(found)] = left / length
                found.append(position)
    return np.array(found, dtype=np.intp)


def unexplained(vectors: Floats, directions: Floats) -> Floats:
    """What orthonormal rows leave of a vector, or of each row of a matrix."""
    for _ in range(2):  # the second pass removes the rounding error of the first
        vectors = vectors - (vectors @ directions.T) @ directions
    return vectors

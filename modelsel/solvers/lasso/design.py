"""The lasso's problem, and its rows standardised and laid out for the kernels."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response

FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "cox")
BY_NEWTON = ("ordinal", "conditional")  # These have no loss in the kernels: see `newton.py`.

_CHUNK_ROWS = 512
_GRAM_CELLS = 2**20  # of the design, read at a time
_CONSTANT = 1e-12  # A variance below this share of the mean square is rounding error.


def lasso_family(family: Family) -> str:
    """The one of `FAMILIES` whose loss it has."""
    name = family.name.removeprefix("quasi")
    if name not in BY_NEWTON and (name not in FAMILIES or not family.is_canonical):
        raise ModelselError(
            f"The lasso cannot fit the {family.name} family with the {family.link} link: use "
            "gaussian, binomial, poisson or multinomial with the usual link, or ms.step."
        )
    return name


@dataclass(frozen=True)
class Problem:
    """A penalised generalised linear model with its canonical link.

    `x` is n by p without a column of ones. A multinomial `y` holds codes below `classes`, which
    is 1 for other families. Columns with one label in `groups` are adjacent, and enter together.
    In Cox's model `y` marks the events of the `follow_up`, and the `intercept` only centres x.
    `factors` multiply each column's penalty, with a row for each fit. A `concavity` makes the
    lasso MCP, and is the inverse of its gamma.
    """

    x: Floats
    y: Floats
    weights: Floats
    offset: Floats
    family: str
    classes: int
    intercept: bool
    penalised: Mask
    groups: Ints | None = None
    l1_ratio: float = 1.0
    follow_up: Response | None = None
    ties: str | None = None
    factors: Floats | None = None
    concavity: float = 0.0

    @classmethod
    def of(cls, family: Family, data: Observations, classes: int, *penalty: Any) -> "Problem":
        """`penalty` is `penalised`, `groups` and `l1_ratio`."""
        seen, name = data.response, lasso_family(family)
        plain = cls(
            data.x, data.y, data.weights, data.offset, name, classes, data.intercept, *penalty
        )
        if not family.is_cox:
            return replace(plain, intercept=True) if name in BY_NEWTON else plain
        y, offset = seen.happened(), data.offset - data.offset.mean()
        return replace(plain, y=y, offset=offset, intercept=True, follow_up=seen, ties=family.ties)

    def factors_of(self, fits: Ints) -> Floats:
        if self.factors is not None:
            return self.factors[fits]
        # glmnet rescales them to average one, zeros included. ncvreg does not.
        mean = 1.0 if self.concavity else self.penalised.mean() or 1
        return np.tile(self.penalised / mean, (len(fits), 1))

    def outcomes(self) -> Floats:
        """The outcome with a row per class."""
        if self.classes == 1:
            return self.y[None]
        return (self.y == np.arange(self.classes)[:, None]).astype(float)

    def spans(self) -> list[slice]:
        """The penalised groups of more than one column."""
        if self.groups is None:
            return []
        edges = np.flatnonzero(np.diff(self.groups, prepend=-1, append=-1))
        spans = map(slice, edges[:-1], edges[1:])
        return [span for span in spans if span.stop - span.start > 1 and self.penalised[span.start]]


@dataclass(frozen=True)
class Design:
    """A column of ones, then ``(x - centre) / scale``, with weights that sum to one.

    For counts it is the weighted outcomes that do.

    Least squares on many rows needs only cross-products. Then `grams` has them for the training
    rows of each fit, with the outcome last, and there are no chunks. Fit 0 is to all rows and
    fit k + 1 leaves out fold k.
    """

    x: Floats
    y: Floats
    weights: Floats
    offset: Floats
    fold: Ints
    grams: Floats
    centre: Floats
    scale: Floats
    y_centre: float
    y_scale: float
    rotations: list[tuple[slice, Floats]]
    share: Floats  # of the weight, per fit
    variance: Floats  # fits, columns then the outcome: 0 for what is constant in that fit

    @cached_property
    def spread(self) -> Floats:
        """The standard deviations of the data's own columns."""
        spread = self.scale.copy()
        for span, rotation in self.rotations:
            spread[span] = np.linalg.norm(np.linalg.pinv(rotation), axis=0)
        return spread

    def original(self, beta: Floats, columns: Ints) -> Floats:
        """Coefficients (..., intercept then `columns`, classes) on the scale of the data.

        `columns` rise, and include all that were rotated.
        """
        coef = beta * self.y_scale
        slopes = coef[..., 1:, :]
        slopes /= self.scale[columns, None]
        coef[..., 0, :] += self.y_centre - self.centre[columns] @ slopes
        for span, rotation in self.rotations:
            own = slice(*np.searchsorted(columns, [span.start, span.stop]))
            slopes[..., own, :] = rotation @ slopes[..., own, :]
        return coef

    def held_out_mse(self, fit: int, beta: Floats, coordinates: Ints) -> Floats | None:
        """The error of each row of `beta` in the fold that `fit` leaves out, if `grams` has it."""
        if not len(self.grams):
            return None
        own = np.append(coordinates, -1)
        gram = (self.grams[0] - self.grams[fit])[np.ix_(own, own)]
        residual = np.column_stack([beta, -np.ones(len(beta))])
        return ((residual @ gram) * residual).sum(axis=1) * self.y_scale**2 / gram[0, 0]


def lay_out(problem: Problem, fold: Ints, n_folds: int) -> Design:
    """Standardise a problem whose rows are in the folds 0, 1, ...; with none, all are in 0."""
    n, p = problem.x.shape
    gaussian = problem.family == "gaussian"
    problem = replace(problem, weights=problem.weights / problem.weights.sum())
    if gaussian:
        problem = replace(problem, y=problem.y - problem.offset, offset=np.zeros(n))
    problem, rotations = _orthonormalise(problem)
    # Subtracting one row keeps the sums of squares accurate, and a constant column exactly so.
    origin = np.append(problem.x[0], problem.y[0])
    by_gram = gaussian and n > 2 * p and (n_folds + 1) * p * p <= max(n * p, 2**23)
    if by_gram:
        grams = _grams(problem, origin, fold, n_folds)
        sums, squares = grams[:, 0], np.diagonal(grams, axis1=1, axis2=2)
    else:
        x, sums, squares = _chunks(problem, origin, fold, n_folds)
    share, mean = sums[:, 0].copy(), sums[0, 1:] / sums[0, 0]
    variance = _variances(problem, origin, sums, squares, [span for span, _ in rotations])
    scale = np.sqrt(np.where(variance[0] > 0, variance[0], 1))
    move = mean if problem.intercept else -origin
    centre = origin + move
    if not gaussian:
        centre[p], scale[p] = 0, 1
    if by_gram:
        _standardise_grams(grams, move, scale)
        x = np.empty((0, p + 1, 0))
    else:
        x[:, 1:] -= move[:p, None]
        x[:, 1:] *= 1 / scale[:p, None]
        grams = np.empty((0, 0, 0))
    chunked = partial(_chunked, count=len(x), size=x.shape[2])
    # Counts are scaled through their weights, so that one tolerance suits every family.
    typical = problem.weights @ problem.y if problem.family == "poisson" else 1.0
    return Design(
        x=x,
        y=chunked((problem.outcomes() - centre[p]) / scale[p]),
        weights=chunked(problem.weights / typical),
        offset=chunked(problem.offset),
        fold=chunked(fold).astype(np.int32),
        grams=grams,
        centre=centre[:p],
        scale=scale[:p],
        y_centre=centre[p],
        y_scale=float(scale[p]),
        rotations=rotations,
        share=share,
        variance=variance / scale**2,
    )


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, which doubles the speed of wide vector loads."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(shape)


def _variances(
    problem: Problem, origin: Floats, sums: Floats, squares: Floats, rotated: list[slice]
) -> Floats:
    mean, square = sums[:, 1:] / sums[:, :1], squares[:, 1:] / sums[:, :1]
    variance = square - mean**2
    variance[variance <= _CONSTANT * square[0]] = 0
    if not problem.intercept:  # Then the outcome, as in glmnet, and groups are measured from 0.
        for span in (slice(-1, None), *rotated):
            variance[:, span] += (mean[:, span] + origin[span]) ** 2
    return variance


def _orthonormalise(problem: Problem) -> tuple[Problem, list[tuple[slice, Floats]]]:
    """Rotate each group, so that its penalty does not depend on how the term was coded."""
    rotations: list[tuple[slice, Floats]] = []
    spans = problem.spans()
    x = problem.x.copy(order="K") if spans else problem.x
    for span in spans:
        block = x[:, span]
        if problem.intercept:
            block = block - block[0]
            block -= problem.weights @ block
        products = (block.T * problem.weights) @ block
        scale = np.sqrt(np.diag(products))
        inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        values, vectors = np.linalg.eigh(products * inverse * inverse[:, None])
        stretch = (values > 1e-10) / np.sqrt(np.maximum(values, 1e-10))
        rotation = inverse[:, None] * vectors * stretch
        x[:, span] = x[:, span] @ rotation
        rotations.append((span, rotation))
    return replace(problem, x=x), rotations


def _for_each_fit(by_fold: Floats, n_folds: int) -> Floats:
    total = by_fold.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_fold[:n_folds]])


def _chunks(
    problem: Problem, origin: Floats, fold: Ints, n_folds: int
) -> tuple[Floats, Floats, Floats]:
    """The rows in chunks; and per fit the sums and sums of squares of 1, x and y."""
    n, p = problem.x.shape
    count = -(-n // _CHUNK_ROWS)
    size = -(-n // (count * 32)) * 32
    x = aligned(-(-n // size), p + 1, size)
    sums, squares = np.zeros((2, max(n_folds, 1), p + 2))
    for chunk, start in enumerate(range(0, n, size)):
        rows = slice(start, start + size)
        y = problem.y[rows] - origin[-1]
        values = x[chunk, :, : len(y)]
        values[0] = 1
        np.subtract(problem.x[rows].T, origin[:-1, None], out=values[1:])
        weights = (fold[rows] == np.arange(len(sums))[:, None]) * problem.weights[rows]
        sums[:, :-1] += weights @ values.T
        sums[:, -1] += weights @ y
        squares[:, -1] += weights @ y**2
        for first in range(0, p + 1, 256):
            some = slice(first, min(first + 256, p + 1))
            squares[:, some] += weights @ np.square(values[some]).T
    return x, _for_each_fit(sums, n_folds), _for_each_fit(squares, n_folds)


def _chunked(values: Floats | Ints, count: int, size: int) -> Floats:
    out = aligned(count, *values.shape[:-1], size)
    for chunk in range(count):
        part = values[..., chunk * size : (chunk + 1) * size]
        out[chunk, ..., : part.shape[-1]] = part
    return out


def _grams(problem: Problem, origin: Floats, fold: Ints, n_folds: int) -> Floats:
    """Per fit, the weighted cross-products of 1, x and y. Each row is read once."""
    n, p = problem.x.shape
    by_fold = np.zeros((max(n_folds, 1), p + 2, p + 2))
    size = min(n, max(_GRAM_CELLS // (p + 2), 2048))
    equal = np.ptp(problem.weights) == 0
    buffer = np.empty((p + 2, size))
    for start in range(0, n, size):
        block = problem.x[start : start + size].T
        order = np.argsort(fold[start : start + size], kind="stable")
        rows, values = start + order, buffer[:, : len(order)]
        values[0], values[-1] = 1, problem.y[rows] - origin[-1]
        for first in range(0, p, 8):  # A few columns at a time are sorted within the cache.
            some = slice(first, min(first + 8, p))
            np.subtract(block[some].take(order, axis=1), origin[some, None], out=values[1:][some])
        if not equal:
            values *= np.sqrt(problem.weights[rows])
        edges = np.searchsorted(fold[rows], np.arange(1, len(by_fold)))
        for gram, part in zip(by_fold, np.split(values, edges, axis=1), strict=True):
            gram += part @ part.T
    return _for_each_fit(by_fold / n if equal else by_fold, n_folds)


def _standardise_grams(grams: Floats, move: Floats, scale: Floats) -> None:
    for view in (grams, grams.transpose(0, 2, 1)):
        view[:, 1:] -= move[:, None] * view[:, :1]
        view[:, 1:] /= scale[:, None]

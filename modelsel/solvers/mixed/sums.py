"""A linear mixed model reduced to each group's sums, from which no step needs the rows again.

Group g has y = X b + Z u + e, where u has the covariance C and e has inv(W). So y has
V = inv(W) + Z C Z'. With Z'WZ = R'R and A = inv(R') Z'W[X y], the cross-products
[X y]' inv(V) [X y] are a part within groups, which C does not touch, and A' inv(I + R C R') A.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from modelsel.arrays import Floats, Ints
from modelsel.solvers.blocks import weighted_gram
from modelsel.solvers.newton import inverse_root


def inverted(stack: Floats) -> tuple[Floats, Floats]:
    """The inverse and log determinant of each small matrix. LAPACK is slow over lone numbers."""
    if stack.shape[1] == 1:
        return 1 / stack, np.log(stack[:, 0, 0])
    return np.linalg.inv(stack).astype(float, copy=False), np.linalg.slogdet(stack)[1]


def times(left: Floats, right: Floats) -> Floats:
    """``left @ right`` for stacks, over which NumPy is slow too where that adds nothing up."""
    return left * right if left.shape[-1] == 1 else left @ right


def flat(stack: Floats) -> Floats:
    return stack.reshape(len(stack), stack.shape[1] * stack.shape[2])


def piled(stack: Floats) -> Floats:
    return stack.reshape(len(stack) * stack.shape[1], stack.shape[2])


@dataclass(frozen=True, eq=False)
class GroupSums:
    """`roots` has R and `between` A for each group. The outcome is the last column."""

    roots: Floats
    between: Floats
    within: Floats

    @classmethod
    def of(
        cls,
        groups: Ints,
        z: Floats,
        x: Floats,
        y: Floats,
        weights: Floats,
        gram: Floats | None = None,
    ) -> "GroupSums":
        """`groups` are numbered from 0. `gram` is X'WX, where y is what least squares left."""
        (n, width), count = z.shape, int(groups.max()) + 1
        places = groups if width == 1 else (groups[:, None] * width + np.arange(width)).ravel()
        entries = (z * weights[:, None]).ravel(), places, np.arange(0, n * width + 1, width)
        summing = sparse.csc_array(entries, shape=(count * width, n))
        sums = np.column_stack([summing @ column for column in (*z.T, *x.T, y)])
        own, crossed = np.split(sums.reshape(count, width, -1), [width], axis=2)
        values, vectors = (own[:, 0], np.ones_like(own)) if width == 1 else np.linalg.eigh(own)
        # A group with too few distinct rows has no sums in some directions.
        lengths = np.sqrt(np.where(values > 1e-13 * values[:, -1:], values, 0))[..., None]
        between = times(vectors.mT, crossed) / np.where(lengths > 0, lengths, np.inf)
        edge = (weights * y) @ x if gram is None else np.zeros(len(gram))
        gram = weighted_gram(x, weights) if gram is None else gram
        total = np.block([[gram, edge[:, None]], [edge, (weights * y) @ y]])
        return cls(lengths * vectors.mT, between, total - piled(between).T @ piled(between))

    def of_columns(self, columns: Ints) -> "GroupSums":
        """Those of a model with only these of the fixed columns."""
        own = np.append(columns, -1)
        return GroupSums(self.roots, self.between[..., own], self.within[own][:, own])

    @cached_property
    def typical_size(self) -> float:
        """What a group knows of one of its effects, in rows of weight 1."""
        return float(np.square(self.roots).sum(axis=2).mean())


class Whitened:
    """The sums under the covariance ``factor @ factor.T``.

    `products` is [X y]' inv(V) [X y], and `log_det` that of WV. Methods take `changes`, a stack of
    directions in which the covariance might move.
    """

    def __init__(self, sums: GroupSums, factor: Floats) -> None:
        loadings = times(sums.roots, factor)
        self._inverse, log_dets = inverted(times(loadings, loadings.mT) + np.eye(len(factor)))
        self._solved, self._roots = times(self._inverse, sums.between), sums.roots
        self.products = sums.within + piled(sums.between).T @ piled(self._solved)
        self.log_det = float(log_dets.sum())

    @cached_property
    def root(self) -> Floats:
        """Of the coefficients' covariance."""
        return inverse_root(self.products[:-1, :-1])

    @cached_property
    def coef(self) -> Floats:
        return self.root @ (self.products[-1, :-1] @ self.root)

    @cached_property
    def rss(self) -> float:
        return float(self.products[-1, -1] - self.products[-1, :-1] @ self.coef)

    @cached_property
    def precisions(self) -> Floats:
        """Each group's Z' inv(V) Z."""
        return times(times(self._roots.mT, self._inverse), self._roots)

    @cached_property
    def _crossed(self) -> Floats:
        return times(self._roots.mT, self._solved)

    @cached_property
    def scores(self) -> Floats:
        """Each group's Z' inv(V) (y - X coef), as a column."""
        return (piled(self._crossed) @ np.append(-self.coef, 1)).reshape(len(self._roots), -1, 1)

    @cached_property
    def overlaps(self) -> Floats:
        """Each group's Z' inv(V) X root: how far the coefficients can stand in for its effects."""
        return (piled(self._crossed)[:, :-1] @ self.root).reshape(*self._roots.shape[:2], -1)

    def gains(self, changes: Floats) -> Floats:
        """How the coefficients' covariance moves, in units in which it is the identity."""
        _, width, rank = self.overlaps.shape
        products = flat(self.overlaps).T @ flat(self.overlaps)
        return np.einsum("aij,ikjl->akl", changes, products.reshape(width, rank, width, rank))

    def traces(self, changes: Floats, others: Floats) -> Floats:
        """For each pair of changes, the sum of tr(change precision change other) over groups."""
        products = (flat(self.precisions).T @ flat(others)).reshape((others.shape[1],) * 4)
        return flat(np.einsum("aij,jkli->akl", changes, products)) @ flat(changes).T

    def inflation(self, errors: Floats) -> Floats:
        """Kenward and Roger's addition to the coefficients' covariance, in the units of `gains`.

        It comes from weighting by a covariance that is off by these independent `errors`.
        """
        moved, gains = errors[:, None] @ self.overlaps, self.gains(errors)
        own = np.tensordot(moved, self.precisions @ moved, ((0, 1, 2), (0, 1, 2)))
        return 2 * (own - (gains @ gains).sum(axis=0))

    def information(self, changes: Floats) -> Floats:
        """What the restricted likelihood can expect to know of them, for a known dispersion."""
        gains, absorbed = flat(self.gains(changes)), self.overlaps @ self.overlaps.mT
        return (self.traces(changes, self.precisions - 2 * absorbed) + gains @ gains.T) / 2

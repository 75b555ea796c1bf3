"""The likeliest effects of each group, given the coefficients and the groups' covariance."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.blocks import matvec
from modelsel.solvers.mixed.rows import Rows, RowTerms
from modelsel.solvers.mixed.sums import inverted
from modelsel.solvers.observations import Observations

_BLOCK_ROWS = 16384  # at most: few enough for the cache, and enough to be worth a thread
_MOST_STEPS = 200
_LONGEST_STEP = 3.0  # in a linear predictor, unless the likelihood is quadratic


@dataclass(eq=False)
class Block:
    """Some whole groups, with their rows in order. It keeps the last `modes` as a start."""

    rows: Rows
    x: Floats
    z: Floats
    offset: Floats
    sizes: Ints
    modes: Floats

    @cached_property
    def starts(self) -> Ints:
        return self.sizes.cumsum() - self.sizes

    def summed(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row, self.starts)

    def repeated(self, by_group: Floats, axis: int = 0) -> Floats:
        return by_group.repeat(self.sizes, axis)


def blocks_of(link: str, data: Observations, groups: Ints, x: Floats, z: Floats) -> list[Block]:
    """`groups` are numbered from 0, and `x` has any intercept."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    edges = np.append(0, sizes.cumsum())
    cuts = np.unique(edges.searchsorted(np.linspace(0, len(x), len(x) // _BLOCK_ROWS + 2)))
    blocks = []
    for first, last in pairwise(cuts):
        at, modes = order[edges[first] : edges[last]], np.zeros((last - first, z.shape[1]))
        rows = Rows(link, data.y[at], data.weights[at])
        blocks.append(Block(rows, x[at], z[at], data.offset[at], sizes[first:last], modes))
    return blocks


class Modes:
    """A block's effects are ``factor @ u``, with u standard normal. `u` maximises their density.

    A row's predictor `eta` is `fixed` plus its `loadings` times u. `height` is each group's log
    density there, and `inverse` that of its curvature, with the expected `weights`.
    """

    def __init__(self, block: Block, coef: Floats, factor: Floats) -> None:
        self.block, self.fixed = block, block.x @ coef + block.offset
        self.loadings = block.z @ factor
        self._squares = self.loadings[:, :, None] * self.loadings[:, None]
        self.u, self.is_found = self._climb(block.modes, factor)
        if self.is_found:
            block.modes = self.u
        self.eta, self.terms, self.height = self._at(self.u)
        self.weights, self._weight_slopes = block.rows.expected(self.eta, self.terms)
        self.inverse, self.log_det = self._inverted(self.weights)

    def _at(self, u: Floats) -> tuple[Floats, RowTerms, Floats]:
        eta = self.fixed + np.einsum("ij,ij->i", self.loadings, self.block.repeated(u))
        terms = self.block.rows.at(eta)
        return eta, terms, self.block.summed(terms.loglik) - np.einsum("ij,ij->i", u, u) / 2

    def _inverted(self, weights: Floats) -> tuple[Floats, Floats]:
        curvature = self.block.summed(weights[:, None, None] * self._squares)
        return inverted(curvature + np.eye(curvature.shape[1]))

    def _climb(self, u: Floats, factor: Floats) -> tuple[Floats, bool]:
        """Newton's method in every group at once. One that overshoots goes half of the way back."""
        block, floor, step = self.block, np.full(len(u), -np.inf), np.zeros_like(u)
        longest = np.inf if block.rows.link == "identity" else _LONGEST_STEP
        for _ in range(_MOST_STEPS):
            _, terms, height = self._at(u)
            if (is_worse := ~(height >= floor)).any():
                step[is_worse] /= 2
                u = u - step * is_worse[:, None]
                continue
            slope = block.summed(terms.score[:, None] * self.loadings) - u
            step = matvec(self._inverted(terms.curvature)[0], slope)
            if np.einsum("ij,ij->i", step, slope).max() < 1e-11:
                return u + step, True
            step /= np.maximum(np.abs(step @ factor.T).max(axis=1, keepdims=True) / longest, 1)
            u, floor = u + step, height - 1e-9 * (1 + np.abs(height))
        return u, False

    def drift(self, pull: Floats, stiffness: Floats) -> tuple[Floats, Floats]:
        """The slopes of ``pull . u - tr(stiffness curvature) / 2``, summed over the groups.

        The modes and their curvature move with the coefficients and the factor, and take the
        nodes of a quadrature along. This is what that adds to the score of each.
        """
        block, loadings, terms = self.block, self.loadings, self.terms
        bent = np.einsum("nij,nj->ni", block.repeated(stiffness), loadings)
        direct = -self._weight_slopes * np.einsum("ij,ij->i", bent, loadings) / 2
        pull = pull + block.summed(direct[:, None] * loadings)
        shift = block.repeated(matvec(self._inverted(terms.curvature)[0], pull))
        by_row = direct - terms.curvature * np.einsum("ij,ij->i", shift, loadings)
        by_loading = by_row[:, None] * block.repeated(self.u) + terms.score[:, None] * shift
        return by_row @ block.x, block.z.T @ (by_loading - self.weights[:, None] * bent)

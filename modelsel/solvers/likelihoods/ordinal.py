"""The likelihood of ordered levels under a cumulative link."""

from functools import cached_property

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.blocks import block_gram, over_blocks
from modelsel.solvers.cumulative import Tails, tails
from modelsel.solvers.likelihoods.base import NEAR_LIMIT
from modelsel.solvers.likelihoods.glm import GlmLikelihood
from modelsel.solvers.newton import Point

# The room that a level without rows is given: between two others, and beyond all of them.
_SLIVER, _BEYOND = 1e-4, 12.0


class OrdinalLikelihood(GlmLikelihood):
    """The cut-points come first, and stand in for the first column of `z`, which is constant.

    The information is the observed one, as polr's is. A resample may lack a level: then the rows
    use only the cuts just above the levels that occur, and each idle cut is tied to a neighbour.
    """

    @cached_property
    def _totals(self) -> Floats:
        codes = self.data.y.astype(np.intp)
        return np.bincount(codes, self.data.weights, self.family.n_classes).astype(float)

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """Each row's lower and upper edge, by position in (-inf, the cuts, inf)."""
        present, (lower, upper) = (
            np.flatnonzero(self._totals),
            np.zeros((2, len(self._totals)), int),
        )
        lower[present[1:]] = upper[present[:-1]] = present[:-1] + 1
        upper[present[-1]] = len(upper)
        codes = self.data.y.astype(np.intp)
        return lower[codes], upper[codes]

    @cached_property
    def _ties(self) -> tuple[Floats, Floats]:
        """For each level without rows, a difference of coefficients and the value that it keeps."""
        absent, present = np.flatnonzero(self._totals == 0), np.flatnonzero(self._totals)
        # Above the last level that occurs, it is the cut below a level that is idle.
        upper = absent + (absent < present[0]) - (absent > present[-1])
        unit = np.eye(self.slots.cuts + 1, self.slots.size)
        is_first = (absent == present[0] - 1) | (absent == present[-1] + 1)
        return unit[upper] - unit[upper - 1], np.where(is_first, _BEYOND, _SLIVER)

    def __call__(self, coef: Floats) -> Point:
        point, (ties, gaps) = super().__call__(coef), self._ties
        if not len(gaps):
            return point
        slack = gaps - ties @ coef
        deviance, score = point.deviance + float(slack @ slack), point.score + slack @ ties
        return Point(deviance, score, point.information + ties.T @ ties)

    def _distances(self, coef: Floats, rows: slice, offset: Floats | float, end: float) -> Floats:
        """From each row's location to its lower edge, and to its upper."""
        cuts = self.slots.cuts
        edges = np.concatenate([[-end], coef[:cuts], [end]])
        location = self.z[rows, 1:] @ coef[cuts:] + offset
        return np.array([edges[side[rows]] - location for side in self.edges])

    def at_edges(self, coef: Floats, rows: slice = slice(None)) -> tuple[Tails, Tails, Floats]:
        """The distribution at each row's two edges, and the chance of lying between them."""
        distances = self._distances(coef, rows, self.data.offset[rows], np.inf)
        lower, upper = (tails(self.family.link, side) for side in distances)
        return lower, upper, lower.up_to(upper)

    def _at_cuts(self, rows: slice, lower: Floats, upper: Floats) -> Floats:
        """A row for each cut, with each value where that is the edge of its row of data."""
        placed, each = np.zeros((self.slots.cuts + 2, len(lower))), np.arange(len(lower))
        placed[self.edges[0][rows], each], placed[self.edges[1][rows], each] = lower, upper
        return placed[1:-1]

    def _in_block(self, coef: Floats, rows: slice) -> Point:
        z, weights, cuts = self.z[rows, 1:], self.data.weights[rows], self.slots.cuts
        lower, upper, chance = self.at_edges(coef, rows)
        information = np.zeros((len(coef), len(coef)))
        if not chance.min() > 0:  # as when cuts cross
            return Point(np.inf, np.zeros(len(coef)), information)
        down, up = lower.density / chance, upper.density / chance
        pull_down, pull_up = weights * down, weights * up
        both = pull_down * up
        low, high = pull_down * (down + lower.tilt) - both, pull_up * (up - upper.tilt) - both
        below, above = (side[rows] for side in self.edges)
        crossed = self._at_cuts(rows, low, high)
        pairs = np.bincount(below * (cuts + 2) + above, both, (cuts + 2) ** 2).reshape(cuts + 2, -1)
        pairs = pairs + pairs.T
        information[:cuts, :cuts] = (
            np.diag(crossed.sum(axis=1) + pairs.sum(axis=1)[1:-1]) - pairs[1:-1, 1:-1]
        )
        information[:cuts, cuts:] = -np.dot(crossed, z)
        information[cuts:, :cuts] = information[:cuts, cuts:].T
        information[cuts:, cuts:] = block_gram(z, np.maximum(low + high, 0))
        on_cuts = np.bincount(above, pull_up, cuts + 2) - np.bincount(below, pull_down, cuts + 2)
        score = np.append(on_cuts[1:-1], (pull_down - pull_up) @ z)
        return Point(float(-2 * weights @ np.log(chance)), score, information)

    def residuals(self, coef: Floats) -> Floats:
        lower, upper, chance = self.at_edges(coef)
        return self.data.weights * (lower.density - upper.density) / chance

    def row_scores(self, coef: Floats) -> Floats:
        lower, upper, chance = self.at_edges(coef)
        down, up = (self.data.weights * side.density / chance for side in (lower, upper))
        on_slopes = self.z[:, 1:] * (down - up)[:, None]
        return np.hstack([self._at_cuts(slice(None), -down, up).T, on_slopes])

    def predictor(self, coef: Floats) -> Floats:
        by_cut = self.slots.times(self.z[:, 1:], coef[:, None])[..., 0].T
        return self.family.predictor(by_cut, self.data.offset)

    def reach(self, step: Floats) -> float:
        def in_block(rows: slice) -> float:
            return float(np.nanmax(np.abs(self._distances(step, rows, 0.0, np.nan))))

        return max(over_blocks(in_block, *self.z.shape))

    def is_on_edge(self, coef: Floats) -> bool:
        return False

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        """A row's edges may only move away from it."""
        cuts, (lower, upper, _), ties = self.slots.cuts, self.at_edges(coef), self._ties[0]
        parts, beyond = [ties], [np.ones(len(ties))]
        for edges, sign, tail in zip(self.edges, (-1, 1), (lower.below, upper.above), strict=True):
            rows = np.flatnonzero((edges > 0) & (edges <= cuts))
            parts.append(sign * np.hstack([np.eye(cuts)[edges[rows] - 1], -z[rows, 1:]]))
            beyond.append((tail * self._lightness)[rows])
        return np.vstack(parts), np.concatenate(beyond) < NEAR_LIMIT

    def starts(self) -> list[Floats]:
        """The cut-points of the model with no slopes."""
        totals = np.maximum(self._totals, 1e-3 * self.data.weights.min())
        shares = totals.cumsum()[:-1] / totals.sum()
        quantiles = {"logit": special.logit, "probit": special.ndtri}.get(self.family.link)
        cuts = quantiles(shares) if quantiles else np.log(-np.log1p(-shares))
        return [np.append(cuts + self.data.offset.mean(), np.zeros(self.slots.columns))]

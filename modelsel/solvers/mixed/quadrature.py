"""The deviance of a binomial or Poisson mixed model, whose groups' effects are integrated out.

One effect gets Gauss and Hermite's rule, centred on each group's mode and scaled to its curvature.
Several get the rule with one node, which is Laplace's approximation. Scores are the exact slopes
of either. A rule's information is the mean of that with known effects, less the variance of their
score; Laplace's is by differences of its score.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse, special

from modelsel.arrays import Floats
from modelsel.solvers.blocks import block_gram, shared_out
from modelsel.solvers.mixed.factors import downhill, entries_of, factor_of, units
from modelsel.solvers.mixed.modes import Block, Modes
from modelsel.solvers.newton import MOST_ITERATIONS, Optimum, Point, newton

_NODES = (5, 11, 23, 47, 95, 191, 383)
AMPLE_NODES = 95
_MOST_OF_HERMITE = 47
_AGREEMENT = 1e-3  # in the deviance, between a rule and the next, whose own error is far less
# Iterations after which a coarse rule, whose own error can keep it wandering, is given up.
_TRIAL, _TRIAL_DRIFTING = 12, 24
_DIFFERENCE = 1e-6
_WIDEST = 40.0  # a spread of effects, on the link's scale, that only an infinite estimate nears


@dataclass(frozen=True, eq=False)
class MarginalDeviance:
    """A `newton.Objective` in the coefficients, followed by the entries of the factor."""

    blocks: list[Block]
    nodes: int

    @property
    def width(self) -> int:
        return self.blocks[0].z.shape[1]

    def split(self, parameters: Floats) -> tuple[Floats, Floats]:
        coef, entries = np.split(parameters, [-len(units(self.width))])
        return coef, factor_of(entries, self.width)

    def modes(self, parameters: Floats) -> list[Modes]:
        return [Modes(block, *self.split(parameters)) for block in self.blocks]

    def __call__(self, coef: Floats) -> Point:
        return downhill(*self.exactly(coef))

    def exactly(self, parameters: Floats) -> Point:
        """With the information as it is, which away from the minimum may be indefinite."""
        point = self.summed(parameters)
        if self.nodes > 1 or not np.isfinite(point.deviance):
            return point
        steps = np.eye(len(parameters)) * _DIFFERENCE
        slopes = np.array([point.score - self.summed(parameters + h).score for h in steps])
        return point._replace(information=(slopes + slopes.T) / (2 * _DIFFERENCE))

    def summed(self, parameters: Floats) -> Point:
        """Under Laplace's approximation, without the information."""
        (coef, factor), size = self.split(parameters), len(parameters)
        nowhere = Point(np.inf, np.zeros(size), np.zeros((size, size)))

        def of_block(block: Block) -> Point | None:
            with suppress(np.linalg.LinAlgError):  # After a wild step, one row swamps its group.
                if (modes := Modes(block, coef, factor)).is_found:
                    return _by_rule(modes, self.nodes) if self.nodes > 1 else _by_laplace(modes)
            return None

        if not np.abs(factor).max() < _WIDEST or not all(
            parts := shared_out(of_block, self.blocks)
        ):
            return nowhere
        return Point._make(map(sum, zip(*parts, strict=True)))

    def reach(self, step: Floats) -> float:
        return max(float(np.abs(block.x @ self.split(step)[0]).max()) for block in self.blocks)


@dataclass(eq=False)
class _Steered:
    """Laplace's information costs a pass for each parameter, so BFGS updates the first."""

    exact: MarginalDeviance
    last: tuple[Floats, Point] | None = None

    def __call__(self, coef: Floats) -> Point:
        point = self.exact.summed(coef) if self.last else self.exact(coef)
        if not np.isfinite(point.deviance):
            return point
        if self.last:
            step, (_, score, information) = coef - self.last[0], self.last[1]
            fall, expected = score - point.score, information @ step
            if step @ fall > 0:
                gained = np.outer(fall, fall) / (step @ fall)
                lost = np.outer(expected, expected) / (step @ expected)
                information = information + gained - lost
            point = point._replace(information=information)
        self.last = coef, point
        return point

    def reach(self, step: Floats) -> float:
        return self.exact.reach(step)


def minimum(
    blocks: list[Block], start: Floats, drift: float, *, by_laplace: bool
) -> tuple[MarginalDeviance, Optimum]:
    """With more and more nodes, until two rules agree. `drift` is `newton`'s `drift_weight`."""
    if by_laplace:
        objective = MarginalDeviance(blocks, 1)
        rough = newton(_Steered(objective), start, tolerance=1e-14, drift_weight=drift)
        start = rough.coef if rough.status == "converged" else start
        return objective, newton(objective, start, tolerance=1e-13, drift_weight=drift)
    last, iterations, fewest = np.inf, 0, 0
    for nodes in _NODES:
        if nodes < fewest:
            continue
        objective, tolerance = MarginalDeviance(blocks, nodes), 1e-11 if iterations else 1e-7
        most = MOST_ITERATIONS if nodes >= AMPLE_NODES else _TRIAL_DRIFTING if drift else _TRIAL
        optimum = newton(objective, start, tolerance=tolerance, drift_weight=drift, most=most)
        iterations += optimum.iterations
        if optimum.status == "failed":
            if nodes >= AMPLE_NODES:
                break
            fewest = AMPLE_NODES
        elif abs(optimum.deviance - last) < _AGREEMENT + 1e-7 * optimum.deviance:
            return objective, replace(optimum, iterations=iterations)
        else:
            start, last = optimum.coef, optimum.deviance
    return objective, replace(optimum, status="failed")


def _by_laplace(modes: Modes) -> Point:
    block, score = modes.block, modes.terms.score
    of_coef, of_factor = modes.drift(np.zeros_like(modes.u), modes.inverse)
    of_factor += (block.z.T * score) @ block.repeated(modes.u)
    deviance = 2 * (block.rows.saturated - modes.height.sum()) + modes.log_det.sum()
    return Point(deviance, np.append(score @ block.x + of_coef, entries_of(of_factor)), np.empty(0))


@cache
def _rule(nodes: int) -> tuple[Floats, Floats]:
    """Places and log weights, as columns, to integrate any function that is near a bell.

    A group whose outcomes are all alike, among groups that vary widely, has half a bell with a
    cliff. Hermite's nodes close in on that too slowly, so many nodes are spread by the trapezium
    rule instead, ever wider in the tails.
    """
    if nodes > _MOST_OF_HERMITE:
        even, step = np.linspace(-11 / 3, 11 / 3, nodes, retstep=True)
        weights = 3 * np.cosh(even) * step / np.sqrt(2 * np.pi)
        return 3 * np.sinh(even)[:, None], np.log(weights)[:, None]
    places, weights = special.roots_hermitenorm(nodes)
    return places[:, None], (np.log(weights / weights.sum()) + places**2 / 2)[:, None]


def _by_rule(modes: Modes, nodes: int) -> Point:
    """Arrays are by node, and then by row or by group."""
    block, (places, log_weights) = modes.block, _rule(nodes)
    x, z, spread = block.x, block.z[:, 0], np.sqrt(modes.inverse[:, 0, 0])
    strides, centres = block.repeated(spread), block.repeated(modes.u[:, 0])
    u = modes.u[:, 0] + places * spread
    terms = block.rows.at(modes.eta + places * (strides * modes.loadings[:, 0]))
    heights = np.add.reduceat(terms.loglik, block.starts, axis=1) - u**2 / 2 + log_weights
    top = heights.max(axis=0)
    shares = np.exp(heights - top)
    totals = shares.sum(axis=0)
    shares /= totals
    deviance = 2 * (block.rows.saturated - (top + np.log(totals * spread)).sum())

    scores = _group_sums(block, terms.score, np.column_stack([x, z, modes.loadings]))
    scores, slopes = scores[..., :-1], shares * (scores[..., -1] - u)
    scores[..., -1] *= u
    means = np.einsum("kg,kgp->gp", shares, scores)
    stiffness = ((slopes * places).sum(axis=0) * spread + 1) * spread**2
    of_coef, of_factor = modes.drift(slopes.sum(axis=0)[:, None], stiffness[:, None, None])

    plain, first, second = (places ** np.arange(3)).T @ (
        terms.curvature * block.repeated(shares, 1)
    )
    times_u = centres * plain + strides * first
    times_square = centres * (times_u + strides * first) + strides**2 * second
    edge = (times_u * z) @ x
    known = np.block([[block_gram(x, plain), edge[:, None]], [edge, times_square @ z**2]])
    lost = block_gram((scores - means).reshape(shares.size, -1), shares.ravel())
    return Point(deviance, means.sum(axis=0) + np.append(of_coef, of_factor), known - lost)


def _group_sums(block: Block, factors: Floats, columns: Floats) -> Floats:
    """For each row of `factors` and each group, the sum of the `columns` times those factors."""
    nodes, n = factors.shape
    edges = np.append((np.arange(nodes)[:, None] * n + block.starts), nodes * n).astype(np.int32)
    entries = factors.ravel(), np.tile(np.arange(n, dtype=np.int32), nodes), edges
    summing = sparse.csr_array(entries, shape=(len(edges) - 1, n))
    return (summing @ columns).reshape(nodes, len(block.sizes), -1)

"""The arithmetic that undoes the side effects of balancing classes."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution


@dataclass(frozen=True, eq=False)
class Correction:
    """What takes a model from balanced classes back to the real ones.

    `shift` is added to each class's log odds against the first, so it starts with 0.
    """

    shift: Floats
    notes: tuple[str, ...]


@runtime_checkable
class HasIntercepts(Protocol):
    """An estimate that can carry the correction in its own coefficients."""

    def shifted(self, shift: Floats) -> Self:
        """With `shift` added to the intercepts, one for each class but the first."""


@dataclass(frozen=True, eq=False)
class Balancing:
    """How a sample's rows came from the real ones.

    `origins` gives the real row behind each, and `tilt` the factor by which each class's weight
    grew. All weights were then multiplied by `discount`.
    """

    origins: Ints
    tilt: Floats
    discount: float
    correction: Correction


def tilted(probabilities: Floats, shift: Floats) -> Floats:
    """Probabilities, of the event or of every class, with `shift` added to their logarithms."""
    if probabilities.ndim == 1:
        return tilted(np.column_stack([1 - probabilities, probabilities]), shift)[:, 1]
    scaled = probabilities * np.exp(shift)
    return scaled / scaled.sum(axis=1, keepdims=True)


def bounded_root(solution: Solution, real: Observations) -> Floats:
    """The covariance's root, widened wherever it claims more than the `real` rows can tell.

    `discount` is right for slopes, but with strong effects it flatters the intercept. No estimate
    can beat the inverse of the real rows' information, so that is the floor in every direction.
    """
    if solution.is_separated:
        return solution.root
    means = solution.family.mean(solution.predictor(real.x, real.offset))
    means = means[None] if means.ndim == 1 else means.T[1:]
    whitened = solution.whiten(real.x) * np.sqrt(real.weights)[:, None]
    weighted = whitened * means[..., None]
    total = weighted.sum(axis=0)
    information = np.tensordot(weighted, whitened, axes=([0, 1], [0, 1])) - total.T @ total
    sizes, directions = np.linalg.eigh(information)
    return solution.root @ directions / np.sqrt(sizes.clip(1e-12, 1))


def discount(classes: Ints, real: Floats, balanced: Floats) -> float:
    """The factor that leaves balanced weights no more evidence than their real rows hold.

    Each real row has a class, its own weight, and the weight of all that was made from it. A
    contrast of two classes has the variance 1/e + 1/e', where e is Kish's effective size, but a
    likelihood takes it for 1/t + 1/t', where t is the total weight. The factor makes the two
    equal for the pair that is worst off.
    """
    totals, squares = np.bincount(classes, balanced), np.bincount(classes, balanced**2 / real)
    totals, squares = totals[totals > 0], squares[totals > 0]
    assumed, actual = 1 / totals, squares / totals**2
    ratios = np.add.outer(assumed, assumed) / np.add.outer(actual, actual)
    return float(ratios[np.triu_indices(len(totals), 1)].min(initial=1.0))

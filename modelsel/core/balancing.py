"""The arithmetic that undoes the side effects of balancing classes."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from modelsel.arrays import Floats, Ints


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

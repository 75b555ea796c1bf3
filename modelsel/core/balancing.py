"""The arithmetic that undoes the side effects of balancing classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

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


@dataclass(frozen=True, eq=False)
class Balancing:
    """How a sample's rows came from the real ones.

    `origins` gives the real row behind each, and so each real row's weight grew by some factor.
    `tilt` is that factor's mean in each class, and `squares` its mean square. All weights were
    then multiplied by `discount`.
    """

    origins: Ints
    tilt: Floats
    squares: Floats
    discount: float
    correction: Correction


def tilted(probabilities: Floats, shift: Floats) -> Floats:
    """Probabilities, of the event or of every class, with `shift` added to their logarithms."""
    if probabilities.ndim == 1:
        return tilted(np.column_stack([1 - probabilities, probabilities]), shift)[:, 1]
    scaled = probabilities * np.exp(shift)
    return scaled / scaled.sum(axis=1, keepdims=True)


def sandwich_root(solution: Solution, real: Observations, balancing: Balancing) -> Floats:
    """The root of the covariance of a corrected fit to balanced classes.

    The discounted likelihood is right for slopes, but with strong effects it flatters the
    intercept. So this is a sandwich, of the weighted score's slope and variance over the `real`
    rows. Both are as the model expects them: that is steadier than as observed in a rare class,
    and cannot claim more information than the real rows hold.
    """
    if solution.is_separated:
        return solution.root
    eta = solution.predictor(real.x, real.offset).reshape(len(real), -1)
    eta = np.column_stack([np.zeros(len(real)), eta]) - balancing.correction.shift
    balanced, actual = softmax(eta, axis=1), softmax(eta - np.log(balancing.tilt), axis=1)
    whitened = solution.whiten(real.x)
    centre = np.einsum("ik,kij->ij", balanced[:, 1:], whitened)
    bread, filling = np.zeros((2, centre.shape[1], centre.shape[1]))
    growth = actual @ balancing.tilt
    for code, own in enumerate([0.0, *whitened]):
        scores = (own - centre).T * np.sqrt(real.weights)
        bread += scores * (balanced[:, code] * growth) @ scores.T
        filling += scores * (actual[:, code] * balancing.squares[code]) @ scores.T
    # The balanced rows' own slope, a constant here, is the limit: SMOTE's rows vary too little.
    sizes, directions = np.linalg.eigh(bread)
    inverse = directions / sizes.clip(1e-12, 1 / balancing.discount) @ directions.T
    sizes, directions = np.linalg.eigh(filling)
    return solution.root @ inverse @ directions * np.sqrt(sizes.clip(0))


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

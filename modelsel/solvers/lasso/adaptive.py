"""The adaptive lasso's penalty factors (Zou 2006), from ridge's estimates."""

from collections.abc import Sequence

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.lasso.design import Problem
from modelsel.solvers.lasso.path import Path

_LEAST_SHARE = 1e-8  # of the largest size, which keeps every factor finite


def ridge_sizes(problem: Problem, ridge: Path) -> Floats:
    """Each standardised coefficient's size at each penalty; infinite if it is not penalised.

    It is a root mean square over the classes, and over the columns of a group.
    """
    squares = np.zeros((len(ridge.coef), len(problem.penalised)))
    squares[:, ridge.columns] = np.square(ridge.coef[:, 1:]).mean(axis=2) * ridge.spread**2
    for span in problem.spans():
        squares[:, span] = squares[:, span].mean(axis=1, keepdims=True)
    return np.where(problem.penalised, np.sqrt(squares), np.inf)


def adaptive_factors(sizes: Sequence[Floats]) -> tuple[list[Floats], float]:
    """A scale over each size, for all rows and then each fold; and that scale.

    As in glmnet, the factors for all rows average 1. The smallest size rules that average, so folds
    do not get scales of their own.
    """
    largest = sizes[0][np.isfinite(sizes[0])].max(initial=0) or 1.0
    factors = [1 / np.maximum(each, _LEAST_SHARE * largest) for each in sizes]
    # A constant column never enters, and counts as 1 in glmnet's average.
    factors[0][sizes[0] == 0] = 1
    scale = 1 / float(factors[0].mean())
    return [each * scale for each in factors], scale

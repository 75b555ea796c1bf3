"""Which coefficients have no finite estimate, settled by linear programming.

The likelihood has no maximum exactly when some direction d raises no row's deviance and lowers
one's: a.d >= 0 for every constraint a, and a.d > 0 for some (Albert and Anderson 1984,
Biometrika 71, 1). A binary row gives the constraint +z or -z, a zero count -z, and a multinomial
row one for each rival class. A constraint that the drifting fit has not driven to its limit has
a.d = 0, which leaves a small programme over the others.
"""

import numpy as np
from scipy.linalg import null_space

from modelsel.arrays import Floats, Mask
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.interruptible import aside
from modelsel.solvers.likelihoods import Likelihood

_ROUNDING = 1e-7
_BATCH = 500


def limits(objective: Likelihood, coef: Floats, to_design: Floats) -> Floats:
    """For each of the design's coefficients: 0 if finite, else +inf, -inf, or NaN.

    The infinite ones make up the sparsest direction that separates all that can be separated.
    NaN marks the others that the remaining rows leave undetermined.
    """
    spread = np.sqrt(np.mean(objective.z**2, axis=0))
    constraints, near_limit = objective.constraints(objective.z / spread, coef)
    to_design = objective.slots.restating(to_design / spread)
    to_design /= np.linalg.norm(to_design, axis=1, keepdims=True)
    drift = coef * objective.slots.restating(np.diag(spread)).diagonal()

    directions = _null_space(constraints[~near_limit])
    separable = constraints[near_limit] @ directions
    separable = separable[np.abs(separable).max(axis=1, initial=0) > _ROUNDING]
    if len(separable) and not (separable @ (drift @ directions) > _ROUNDING).all():
        separable = np.unique(separable.round(12), axis=0)
        separated = _separated(separable)
        narrower = _null_space(separable[~separated])
        directions, separable = directions @ narrower, separable[separated] @ narrower
    result = np.zeros(len(coef))
    if len(separable):
        loadings = to_design @ directions
        result[np.abs(loadings).max(axis=1) > _ROUNDING] = np.nan
        sparsest = _sparsest(separable, loadings, drift @ directions)
        diverging = np.isnan(result) & (np.abs(sparsest) > _ROUNDING * np.abs(sparsest).max())
        result[diverging] = np.copysign(np.inf, sparsest[diverging])
    return result


def _null_space(constraints: Floats) -> Floats:
    if not len(constraints):
        return np.eye(constraints.shape[1])
    return null_space(triangle_of(constraints), rcond=1e-10)


def _separated(constraints: Floats) -> Mask:
    """The constraints that one feasible direction makes positive: max sum(t), t <= A d, t <= 1."""
    from scipy import optimize, sparse

    count, width = constraints.shape
    solution = aside(
        optimize.linprog,
        np.r_[np.zeros(width), -np.ones(count)],
        A_ub=sparse.hstack([sparse.csr_array(-constraints), sparse.eye_array(count)]),
        b_ub=np.zeros(count),
        bounds=[(None, None)] * width + [(0, 1)] * count,
    )
    return solution.x[width:] > 0.5 if solution.success else np.zeros(count, dtype=bool)


def _sparsest(constraints: Floats, loadings: Floats, guess: Floats) -> Floats:
    """L d for the d that minimises |L d|_1 subject to A d >= 1.

    Few constraints bind, so they enter in batches, the most violated first.
    """
    from scipy import optimize

    count, width = loadings.shape
    sizes = np.block([[loadings, -np.eye(count)], [-loadings, -np.eye(count)]])
    active = np.argsort(constraints @ guess)[:_BATCH]
    while True:
        margins = np.hstack([-constraints[active], np.zeros((len(active), count))])
        solution = aside(
            optimize.linprog,
            np.r_[np.zeros(width), np.ones(count)],
            A_ub=np.vstack([sizes, margins]),
            b_ub=np.r_[np.zeros(2 * count), -np.ones(len(active))],
            bounds=(None, None),
        )
        if not solution.success:
            return loadings @ guess
        slack = constraints @ solution.x[:width]
        if slack.min() > 0.5:
            return loadings @ solution.x[:width]
        active = np.union1d(active, np.argsort(slack)[:_BATCH])

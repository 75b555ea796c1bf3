"""One model from data that stand in several imputed copies."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import geometric_mean

import numpy as np

from modelsel.arrays import Floats, Mask
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import Likelihood, likelihood
from modelsel.solvers.newton import newton, solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress


def regress_copies(family: Family, data: Observations, *, firth: bool = False) -> list[Solution]:
    """A fit to each copy. A column that one of them cannot estimate is left out of all."""
    copies = [data.copy(number) for number in range(data.response.copies)]
    fits = [regress(family, each, firth=firth) for each in copies]
    aliased = np.array([fit.aliased for fit in fits])
    if (aliased == aliased[0]).all():
        return fits
    lost = family.slots(data.intercept, data.x.shape[1]).slopes(aliased.any(axis=0)).any(axis=0)
    return [regress(family, replace(each, x=each.x * ~lost), firth=firth) for each in copies]


def mean_solution(fits: Sequence[Solution], data: Observations) -> Solution:
    """The mean coefficients, with their deviance in all copies, and the variance within one."""
    if len(fits) == 1:
        return fits[0]
    first, coef = fits[0], np.mean([fit.coef for fit in fits], axis=0)
    with np.errstate(invalid="ignore"):  # Opposite infinities leave a coefficient undetermined.
        family, limits = first.family, np.sum([fit.limits for fit in fits], axis=0)
    if len(thetas := [fit.family.theta for fit in fits if fit.family.theta]) and np.ptp(thetas):
        family = replace(family, theta=geometric_mean(thetas))
    root = np.zeros((len(coef), first.rank))
    root[~first.aliased] = mean_root([fit.root[~first.aliased] for fit in fits])
    objective = likelihood(family, data)
    if (limits != 0).any():
        coef = _refitted(objective, coef, limits != 0)
    with np.errstate(all="ignore"):
        deviance = objective(coef).deviance
    iterations, converged = max(f.iterations for f in fits), all(f.converged for f in fits)
    return Solution(family, coef, root, first.aliased, limits, deviance, iterations, converged)


def _refitted(objective: Likelihood, coef: Floats, diverges: Mask) -> Floats:
    """With those that diverge in any copy fitted to all copies at once, and the rest as they are.

    A separated copy's values are wherever its iterations stopped, so their mean can predict worse
    than no model.
    """
    start = objective.starts()[0].copy()
    pull = objective(start).information[diverges]
    start[diverges] += solve(pull[:, diverges], pull[:, ~diverges] @ (start - coef)[~diverges])
    start[~diverges] = coef[~diverges]
    held = np.eye(len(coef))[~diverges]
    return newton(objective, start, coef, drift_weight=objective.drift_weight, held=held).coef


def mean_root(roots: Sequence[Floats]) -> Floats:
    """The root of the mean of some covariances. A row that any of their roots lacks is NaN."""
    joined = np.hstack(roots) / np.sqrt(len(roots))
    known = np.isfinite(joined).all(axis=1, keepdims=True)
    return np.where(known, triangle_of(np.where(known, joined, 0).T).T, np.nan)


def between_rows(by_copy: Floats) -> Floats:
    """Rows whose cross-products are Rubin's (1 + 1/m) B, from a row of values for each copy."""
    m = len(by_copy)
    return (by_copy - by_copy.mean(axis=0)) * np.sqrt((1 + 1 / m) / (m - 1))


def between_scores(row_scores: Floats, copies: int) -> Floats:
    """`between_rows` of each copy's score, from those of stacked rows, which share their weight."""
    return between_rows(row_scores.reshape(copies, -1, row_scores.shape[1]).sum(axis=1) * copies)

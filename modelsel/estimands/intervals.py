"""The one way from an estimate and its gradient to an interval, under the fit's own errors."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.estimands.rows import Rows
from modelsel.inference.distributions import critical_value, two_sided
from modelsel.inference.margins import Estimates, rescaled_for_imputing, widened_for_sampling
from modelsel.inference.multiplicity import pairwise_level, pairwise_p_value
from modelsel.inference.over_groups import in_coefficients
from modelsel.inference.sandwich import satterthwaite_dfs
from modelsel.inference.wald import Inference
from modelsel.models.glm.statistics import Statistics
from modelsel.solvers.blocks import blas_suited_to
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.observations import Observations

_NEGLIGIBLE = 1e-3  # of a standard error


def intervals(
    rows: Rows, found: Estimates, level: float, ci: str, n_means: Sequence[int] = ()
) -> Inference:
    """By the delta method, allowing for any search if `ci` is "selective".

    `n_means` says, for each estimate, among how many means every pair is being compared.
    """
    statistics, values = rows.fit.statistics, found.values
    gradients, root, is_known = _gradients(rows, found)
    errors = np.where(is_known, np.linalg.norm(gradients @ root, axis=1), np.nan)
    known, dfs = np.flatnonzero(errors > 0).tolist(), np.full(len(values), np.nan)
    dfs[known] = _degrees_of_freedom(statistics, gradients[known])
    levels = np.full(len(values), level)
    pairs = [at for at in known if n_means and n_means[at] > 2]
    # The level is slow to find and barely moves with the df, so whole ones let pairs share it.
    levels[pairs] = [pairwise_level(level, n_means[at], np.ceil(dfs[at])) for at in pairs]
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic, reach = values / errors, critical_value(levels, dfs) * errors
    p_value, low, high = two_sided(statistic, dfs), values - reach, values + reach
    if ci == "selective" and (selection := statistics.selection()):
        constants = values - gradients @ statistics.solution.coef
        with blas_suited_to(rows.fit.sample.data.x):
            for at in known:
                own = selection.contrast(gradients[at], levels[at], dfs[at], constants[at])
                p_value[at], low[at], high[at] = np.hstack(own[-3:])
    p_value[pairs] = [pairwise_p_value(p_value[at], n_means[at], dfs[at]) for at in pairs]
    answer = Inference(values, errors, statistic, p_value, low, high)
    return answer.withheld() if ci == "none" else answer


def _gradients(rows: Rows, found: Estimates) -> tuple[Floats, Floats, Mask]:
    """Finite gradients in the coefficients, a finite root, and the estimates that they serve."""
    coefficients, usual = rows.fit.coefficients(), rows.fit.statistics.solution.root
    is_known = np.isfinite(found.values)
    gradients, pulls = np.hsplit(np.where(is_known[:, None], found.gradients, 0), [len(usual)])
    if pulls.size and coefficients.uncertainty:  # These are in the groups' covariance instead.
        gradients = in_coefficients(rows.fit.statistics.solution, np.hstack([gradients, pulls]))
        pulls = pulls[:, :0]
    gradients[:, coefficients.aliased] = 0
    # An infinite coefficient, or one without an error, may weigh next to nothing in an average.
    is_blind = np.count_nonzero(~np.isfinite(coefficients.root), axis=1) > 0
    whole = np.linalg.norm(gradients @ usual, axis=1, keepdims=True)
    is_slight = np.abs(gradients) * np.linalg.norm(usual, axis=1) < _NEGLIGIBLE * whole
    gradients[is_slight & (is_blind | ~np.isfinite(coefficients.values))] = 0
    is_known &= ~gradients[:, is_blind].any(axis=1)
    root = np.where(is_blind[:, None], 0, coefficients.root)
    if copies := rows.copies:
        gradients = rescaled_for_imputing(gradients, root, pulls[:, : copies.total])
        pulls = pulls[:, copies.total :]
    of_baseline, pulls = np.hsplit(pulls, [max(pulls.shape[1] - rows.units.total, 0)])
    if pulls.any():
        gradients = _as_a_sample(rows, gradients, root, pulls)
    if of_baseline.size:  # Like the sampling of the rows, a baseline hazard's error is a stretch.
        sampled = np.linalg.norm(gradients @ root, axis=1)
        whole = np.hypot(sampled, np.linalg.norm(of_baseline, axis=1))
        gradients *= np.divide(whole, sampled, out=np.ones(len(whole)), where=sampled > 0)[:, None]
    return gradients, root, is_known


def _as_a_sample(rows: Rows, gradients: Floats, root: Floats, pulls: Floats) -> Floats:
    solution, task, units = rows.fit.statistics.solution, rows.fit.require_study().task, rows.units
    x, offset = rows.design()
    offset = np.zeros(len(x)) if offset is None else offset
    data = Observations(x, rows.response, offset, rows.fit.model.pipeline.layout.intercept)
    scores = likelihood(solution.family, data).row_scores(solution.coef)
    directions = gradients @ solution.root @ solution.root.T
    moves: Floats = np.array(
        [np.bincount(units.codes, scores @ each, units.total) for each in directions]
    )
    if task.clusters is None:  # A counted row is so many units, which share its pull.
        size = np.sqrt(task.observed.counts)
        pulls, moves = pulls / size, moves / size
    return widened_for_sampling(
        gradients, root, pulls, moves, rows.fit.cohort.n_clusters or rows.fit.nobs
    )


def _degrees_of_freedom(statistics: Statistics, gradients: Floats) -> Floats:
    if statistics.robust and statistics.robust.name == "CR2" and not statistics.pooled:
        clusters = cast(Ints, statistics.fit.own_sample.clusters)
        return satterthwaite_dfs(statistics.solution, statistics.data, clusters, gradients)
    return statistics.coefficients().dfs_along(gradients)


def as_ratios(found: Inference) -> Inference:
    """From the log scale, on which the tests stay."""
    with np.errstate(over="ignore"):
        ratio, low, high = np.exp([found.estimate, found.conf_low, found.conf_high])
    return Inference(ratio, ratio * found.std_error, found.statistic, found.p_value, low, high)

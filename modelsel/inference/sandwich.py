"""Covariances that need no right model of the variance: robust, clustered and design-based."""

from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.inference.small_clusters import blind_directions, blocks_of, satterthwaite, stretched
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.residuals import leverage, row_information

FEWEST_FOR_SANDWICH = 50  # clusters; with fewer, a model without CR2 gets their jackknife
_NEGLIGIBLE = 1e-10  # of the model's own variance


class Robust(NamedTuple):
    """A covariance's `root`, and degrees of freedom, for each coefficient: NaN if it has none.

    `effective_rank` is the sum of all design effects, and so the rank if the model is right.
    """

    name: str
    root: Floats
    dfs: Floats
    effective_rank: float


def robust_covariance(
    solution: Solution,
    data: Observations,
    dispersion: float,
    *,
    name: str | None,
    clusters: Ints | None,
    has_leverage: bool,
    df: float = np.inf,
) -> Robust:
    """By `name`, "HC0" to "HC3", as R's `vcovHC` or, with clusters, `vcovCL`.

    Without one it is CR2 where rows have a leverage, or with no clusters that of `svyglm`.
    `df` are the model's own degrees of freedom.
    """
    n, rank, blocks = data.response.size, solution.rank, []
    objective = likelihood(solution.family, data)
    scores = objective.row_scores(solution.coef) @ solution.root
    blind, inflation = (
        np.empty((0, scores.shape[1])),
        n / max(n - rank, 1) if name == "HC1" else 1.0,
    )
    if clusters is None:
        scores /= np.sqrt(data.response.counts)[:, None]
        if has_leverage:
            room = 1 - leverage(solution, data)
            blind = _whitened(solution, data.take(np.flatnonzero(room < 1e-8)))
            power = {"HC2": 0.5, "HC3": 1.0}.get(name or "", 0.0)
            scores /= np.maximum(room, 1e-8)[:, None] ** power
        if data.response.weight_type == "sampling":
            df = n - rank / solution.family.n_equations
        name, inflation = (name, inflation) if name else ("design-based", n / (n - 1))
    else:
        df = int(clusters.max())
        scores = np.column_stack([np.bincount(clusters, column) for column in scores.T])
        if objective.inflates_clusters or name == "HC1" or data.response.weight_type == "sampling":
            inflation *= (df + 1) / df * ((n - 1) / n if name == "HC1" else 1)
        if has_leverage:
            blocks = blocks_of(_whitened(solution, data), clusters)
            blind = blind_directions(blocks)
        if not name and has_leverage:
            name, scores, inflation = "CR2", stretched(scores, blocks), 1.0
        elif not name and df + 1 < FEWEST_FOR_SANDWICH:
            return _jackknife(solution, data, dispersion, clusters)
    root = np.sqrt(inflation) * solution.root @ triangle_of(scores).T
    variance = np.square(solution.root).sum(axis=1)
    is_blind = np.square(solution.root @ blind.T).sum(axis=1) > 100 * _NEGLIGIBLE * variance
    is_flat = ~(np.square(root).sum(axis=1) > _NEGLIGIBLE * variance * dispersion)
    is_known = ~(is_blind | is_flat)
    root[~is_known & ~solution.aliased] = np.nan
    dfs = np.where(is_known, df, np.nan)
    if name == "CR2":
        dfs[is_known] = [satterthwaite(row, blocks) for row in solution.root[is_known]]
    effective = inflation * np.square(scores).sum() / dispersion + len(blind)
    return Robust(name or "HC0", root, dfs, float(effective))


def satterthwaite_dfs(
    solution: Solution, data: Observations, clusters: Ints, contrasts: Floats
) -> Floats:
    """CR2's degrees of freedom for each of these weighted sums of the coefficients."""
    blocks = blocks_of(_whitened(solution, data), clusters)
    return np.array([satterthwaite(row, blocks) for row in contrasts @ solution.root])


def _whitened(solution: Solution, data: Observations) -> Floats:
    return solution.whiten(data.x)[0] * np.sqrt(row_information(solution, data))[:, None]


def _jackknife(solution: Solution, data: Observations, dispersion: float, clusters: Ints) -> Robust:
    """From the fits without each cluster. A coefficient that one of them lacks has no error."""
    count, shifts = int(clusters.max()) + 1, []
    for left_out in range(count):
        without = regress(solution.family, data.take(np.flatnonzero(clusters != left_out)))
        is_lost = (without.limits != 0) | (without.aliased != solution.aliased)
        shifts.append(
            np.where(is_lost | (not without.converged), np.nan, without.coef - solution.coef)
        )
    is_known = np.isfinite(shifts).all(axis=0) & ~solution.aliased
    # A triangle has the same products, and shows no single cluster in a saved model.
    root = triangle_of(np.where(is_known, shifts, 0)).T * np.sqrt((count - 1) / count)
    root[~is_known & ~solution.aliased] = np.nan
    effects = design_effects(solution.root[is_known], root[is_known]) / dispersion
    effective = effects.sum() + solution.rank - is_known.sum()
    return Robust("jackknife", root, np.where(is_known, count - 1, np.nan), float(effective))


def design_effects(usual: Floats, robust: Floats) -> Floats:
    """The eigenvalues of one covariance over another, from matching rows of their roots."""
    if not (len(usual) and np.isfinite(robust).all()):
        return np.full(len(usual), np.nan)
    ratio = np.linalg.solve(triangle_of(usual.T).T, robust)
    return np.linalg.eigvalsh(ratio @ ratio.T).clip(0)


def rao_scott(rise: float, effects: Floats, df: float) -> tuple[float, float]:
    """F and its p-value, for a rise in deviance whose directions have these design `effects`.

    It is Rao and Scott's second-order correction, which matches the mean and the variance.
    """
    total = float(effects.sum())
    if not total > 0:
        return np.nan, np.nan
    return rise / total, float(special.fdtrc(total**2 / (effects @ effects), df, rise / total))

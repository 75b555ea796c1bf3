"""Robust covariances, as R's sandwich package defines them."""

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution
from modelsel.solvers.residuals import leverage


def robust_root(
    solution: Solution, data: Observations, kind: str = "hc0", clusters: Ints | None = None
) -> Floats:
    """R, where R R' is `vcovHC`'s covariance or, given cluster codes, `vcovCL`'s."""
    n = len(data)
    scores = likelihood(solution.family, data).row_scores(solution.coef) @ solution.root
    if kind in ("hc2", "hc3"):
        # A row that is fitted exactly has no residual to inflate.
        room = np.maximum(1 - leverage(solution, data), 1e-12)[:, None]
        scores /= np.sqrt(room) if kind == "hc2" else room
    inflation = n / max(n - solution.rank, 1) if kind == "hc1" else 1.0
    if clusters is not None:
        count = clusters.max() + 1
        scores = np.column_stack([np.bincount(clusters, column, count) for column in scores.T])
        inflation *= count / (count - 1) * ((n - 1) / n if kind == "hc1" else 1)
    return np.sqrt(inflation) * solution.root @ triangle_of(scores).T

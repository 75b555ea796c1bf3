"""Leverage and robust covariances, as R's `hatvalues` and the sandwich package define them."""

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution
from modelsel.solvers.residuals import leverage


def robust_root(
    solution: Solution, data: Observations, kind: str = "hc0", clusters: Ints | None = None
) -> Floats:
    """R, where R R' is `vcovHC`'s covariance or, given cluster codes, `vcovCL`'s."""
    family, n = solution.family, len(data)
    eta = solution.predictor(data.x, data.offset)
    mu = family.mean(eta)
    if family.is_multinomial:
        observed = data.y[:, None] == np.arange(1, family.n_classes)
        row_scores = ((observed - mu[:, 1:]) * data.weights[:, None]).T
    else:
        row_scores = family.working(data.y, eta, mu, data.weights)[0][None]
    if kind in ("hc2", "hc3"):
        # A row that is fitted exactly has no residual to inflate.
        room = np.maximum(1 - leverage(solution, data), 1e-12)
        row_scores = row_scores / (np.sqrt(room) if kind == "hc2" else room)
    scores = np.einsum("ki,kij->ij", row_scores, solution.whiten(data.x))
    inflation = n / max(n - solution.rank, 1) if kind == "hc1" else 1.0
    if clusters is not None:
        count = clusters.max() + 1
        scores = np.column_stack([np.bincount(clusters, column, count) for column in scores.T])
        inflation *= count / (count - 1) * ((n - 1) / n if kind == "hc1" else 1)
    return np.sqrt(inflation) * solution.root @ triangle_of(scores).T

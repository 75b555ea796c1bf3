"""Near-copies of the chosen columns, among those left out."""

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.observations import Observations

_NEAR = 0.8
_MOST_ROWS = 20_000  # enough to know a correlation to two decimals


def near_copies(data: Observations, chosen: Ints) -> list[tuple[int, int, float]]:
    """Each chosen column, left-out column and correlation beyond 0.8, the closest first."""
    rows = slice(None, None, len(data) // _MOST_ROWS + 1)
    x, weights = data.x[rows], data.weights[rows]
    z: Floats = (x - weights @ x / weights.sum()) * np.sqrt(weights)[:, None]
    z /= np.where(np.ptp(x, axis=0) > 0, np.linalg.norm(z, axis=0), np.inf)
    correlations = z[:, chosen].T @ z
    correlations[:, chosen] = 0
    pairs = np.argwhere(np.abs(correlations) > _NEAR).tolist()
    found = [(int(chosen[own]), other, float(correlations[own, other])) for own, other in pairs]
    return sorted(found, key=lambda each: -abs(each[2]))

"""What a design with aliased columns cannot estimate.

A combination c'b of coefficients is estimable exactly when c is orthogonal to every n with
X n = 0 (Searle 1971, Linear Models, section 5.4). A prediction is the case in which c is a row.
"""

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.basis import conditioned_basis
from modelsel.solvers.observations import Observations

_ROUNDING = 1e-7
_MOST_DIRECTIONS = 100
_BLENDS = 4


def null_space(data: Observations, tolerance: float, sets: Ints | None = None) -> Floats | None:
    """A column n for each aliased column, whose last entry that is not 0 is that column's.

    The intercept counts as row 0. Each n is scaled so that |x'n| < 1 is rounding error. Where
    they would outnumber the estimates, a few random blends stand for them: whatever is not
    orthogonal to them all is almost surely not orthogonal to a blend.
    """
    basis, first = conditioned_basis(data, tolerance, sets), int(data.intercept)
    kept, width = basis.kept, first + data.x.shape[1]
    aliased = np.setdiff1d(np.arange(width), kept)
    if not len(aliased):
        return None
    sizes = np.r_[np.ones(first), np.maximum(data.x.max(axis=0), -data.x.min(axis=0))]
    weighted = basis.z.T * data.weights
    on_basis = np.linalg.solve(weighted @ basis.z, weighted @ data.x[:, aliased - first])
    on_kept = basis.to_design @ on_basis
    is_noise = np.abs(on_kept) * sizes[kept, None] < _ROUNDING * sizes[aliased]
    on_kept[is_noise | (kept[:, None] > aliased)] = 0
    own = 1 / np.where(sizes[aliased] > 0, sizes[aliased], 1e-6)
    if len(aliased) > max(len(kept), _MOST_DIRECTIONS):
        mixture = own[:, None] * np.random.default_rng(0).standard_normal((len(own), _BLENDS))
    else:
        mixture = np.diag(own)
    directions = np.zeros((width, mixture.shape[1]))
    directions[aliased], directions[kept] = mixture, -on_kept @ mixture
    left_over = np.abs(_along(data.x, directions)).max(axis=0)
    return directions / (10 * np.maximum(left_over, _ROUNDING))


def outside_span(x: Floats, directions: Floats) -> Mask:
    """The rows that no combination of the training rows makes."""
    slack = 1 + 1e-12 * _along(np.abs(x), np.abs(directions))
    return np.asarray((np.abs(_along(x, directions)) > slack).any(axis=1))


def is_estimable(directions: Floats, weights: Floats) -> bool:
    """Whether each sum of one equation's coefficients is, given a row of `weights` for each."""
    weights = weights[..., -len(directions) :]  # Cut-points share the intercept's row.
    slack = 10 * _ROUNDING * np.abs(weights) @ np.abs(directions)
    return bool((np.abs(weights @ directions) <= slack).all())


def _along(x: Floats, directions: Floats) -> Floats:
    first = len(directions) - x.shape[1]
    return x @ directions[first:] + directions[:first].sum(axis=0)

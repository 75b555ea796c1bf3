"""The covariance of a group's effects, through the free entries of a triangular factor.

Their signs are free too. So a variance of 0 is no boundary, but an ordinary minimum.
"""

from functools import cache

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.newton import Point

_NEGLIGIBLE = 1e-8  # a variance, beside that with which one group measures its own effect


@cache
def units(width: int) -> Floats:
    """For each free entry, a matrix with a 1 in its place."""
    return np.eye(width**2).reshape(width, width, width, width)[np.tril_indices(width)]


def factor_of(entries: Floats, width: int) -> Floats:
    return (entries @ units(width).reshape(len(entries), -1)).reshape(width, width)


def entries_of(matrix: Floats) -> Floats:
    return units(len(matrix)).reshape(-1, matrix.size) @ matrix.ravel()


def changes_at(factor: Floats) -> Floats:
    """How the covariance moves with each entry."""
    half = units(len(factor)) @ factor.T
    return half + half.mT


def every_change(width: int) -> Floats:
    """Directions that span all covariances, wherever the factor is."""
    return changes_at(np.eye(width))


def settled(factor: Floats, group_size: float) -> Floats:
    """A root of the same covariance, with exact zeros where the iterations were nearing them."""
    values, vectors = np.linalg.eigh(factor @ factor.T)
    return vectors * np.sqrt(np.where(values * group_size > _NEGLIGIBLE, values, 0))


def downhill(deviance: float, score: Floats, information: Floats) -> Point:
    """With any negative curvature turned round, so that a Newton step leaves a saddle."""
    if not (np.isfinite(deviance) and np.isfinite(information).all()):
        return Point(np.inf, score, information)
    values, vectors = np.linalg.eigh(information)
    if values[0] < 0:
        information = (vectors * np.abs(values)) @ vectors.T
    return Point(deviance, score, information)

"""Wald's intervals and tests, for coefficients and for what they predict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats, Ints
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import critical_value, deviance_test, two_sided
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.slots import Slots

_BLOCK_ROWS = 1024  # few enough to stay in the processor's cache
SIDES = np.array([[0], [-1], [1]])


class Inference(NamedTuple):
    """The columns of `tidy`, with an entry for each coefficient."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_low: Floats
    conf_high: Floats

    def withheld(self) -> "Inference":
        """Without its intervals and p-values."""
        p_value, low, high = np.full((3, len(self.estimate)), np.nan)
        return self._replace(p_value=p_value, conf_low=low, conf_high=high)


def wald(coefficients: Coefficients, level: float = 0.95) -> Inference:
    estimate, root = coefficients.values, coefficients.root
    df = coefficients.df if coefficients.dfs is None else coefficients.dfs
    std_error = np.where(np.isfinite(estimate), np.sqrt(np.einsum("ij,ij->i", root, root)), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / std_error
    p_value, reach = two_sided(statistic, df), critical_value(level, df) * std_error
    return Inference(estimate, std_error, statistic, p_value, estimate - reach, estimate + reach)


def combined(coefficients: Coefficients, weights: Floats) -> Coefficients:
    """A weighted sum of the coefficients for each row of `weights`, as coefficients themselves.

    An aliased one counts as 0. A sum has no estimate if it involves one that is infinite.
    """
    used = (weights != 0) & ~coefficients.aliased

    def summed(rows: Floats) -> Floats:
        known = np.isfinite(rows).all(axis=1)
        return np.where(
            used[:, ~known].any(axis=1)[:, None], np.nan, weights[:, known] @ rows[known]
        )

    root, count = coefficients.unit_root, len(weights)
    return replace(
        coefficients,
        keys={},
        slots=Slots(1, False, count),
        values=summed(coefficients.values[:, None])[:, 0],
        aliased=np.zeros(count, dtype=bool),
        unit_root=None if root is None else summed(root),
        dfs=coefficients.dfs_along(weights),
        uncertainty=None,
    )


def wald_sum(coefficients: Coefficients, positions: list[int], level: float) -> Floats:
    """The sum of some coefficients, and its limits."""
    error = float(np.linalg.norm(coefficients.root[positions].sum(axis=0)))
    weights = np.bincount(positions, minlength=len(coefficients.values)).astype(float)
    (df,) = coefficients.dfs_along(weights[None])
    reach = critical_value(level, df) * error
    return coefficients.values[positions].sum() + SIDES[:, 0] * reach


def wald_test(coefficients: Coefficients, positions: Ints) -> float:
    """The p-value against all of these coefficients being 0."""
    at = positions[~coefficients.aliased[positions]]
    values = coefficients.values[at]
    rise = wald_statistic(values, coefficients.root[at]) if np.isfinite(values).all() else np.nan
    return deviance_test(rise, len(at), 1.0, coefficients.df_of(at))[1]


def wald_statistic(coef: Floats, root: Floats) -> float:
    """NaN if the covariance is singular, as it is with fewer clusters than coefficients."""
    if not 0 < len(coef) <= root.shape[1]:
        return np.nan
    triangle = triangle_of(root.T)
    if not (np.abs(triangle.diagonal()) > 1e-7 * np.linalg.norm(root, axis=1)).all():
        return np.nan
    return float(np.square(np.linalg.solve(triangle.T, coef)).sum())


def predict_at(
    coefficients: Coefficients, x: Floats, eta: Floats, level: float, *, new_value: bool = False
) -> Floats:
    """The linear predictor `eta` of rows `x` and its limits, as three rows.

    With `new_value` they hold one further outcome, whose variance is the dispersion.
    """
    assert coefficients.unit_root is not None
    blocks = np.array_split(x, len(x) // _BLOCK_ROWS + 1)
    whitened = (coefficients.slots.times(block, coefficients.unit_root)[0] for block in blocks)
    variance = (
        np.hstack([np.vecdot(z, z) for z in whitened]) + new_value
    ) * coefficients.dispersion
    return eta + SIDES * (critical_value(level, coefficients.df) * np.sqrt(variance))


def risks_at(
    coefficients: Coefficients, x: Floats, risks: Floats, slopes: Floats, level: float
) -> Floats:
    """For each class, its row of `risks` and their limits, as three rows.

    They are by the delta method, on the log odds of the class against all the others. `slopes` are
    the family's `mean_slopes`.
    """
    moves = np.einsum("ken,enr->knr", slopes, coefficients.slots.times(x, coefficients.root))
    spread = np.linalg.norm(moves, axis=2) / np.maximum(risks, 1e-300)
    reach = critical_value(level, coefficients.df) * spread / np.maximum(1 - risks, 1e-12)
    return special.expit(special.logit(risks)[:, None] + SIDES * reach[:, None])

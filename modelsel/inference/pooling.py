"""Rubin's rules: inference from fits to m imputations of the same rows."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import deviance_test
from modelsel.inference.profile import Profile
from modelsel.inference.sandwich import design_effects
from modelsel.inference.wald import Inference, wald, wald_statistic
from modelsel.solvers.imputation.pooled import between_rows, mean_root

_MOST_DOUBLINGS = 20


class Pooled(NamedTuple):
    """Roots of the variance `within` an imputation, and of what `between` them adds to it.

    `complete_dfs` are the degrees of freedom that each coefficient would have with no gaps.
    """

    within: Floats
    between: Floats
    complete_dfs: Floats

    @classmethod
    def of(cls, fits: Sequence[Coefficients], df_residual: float) -> "Pooled":
        """As in mice, a model that would use the normal distribution has its `df_residual`."""
        values = np.array([fit.values for fit in fits])
        between = between_rows(np.where(np.isfinite(values).all(axis=0), values, 0)).T
        dfs = [np.full(len(between), f.df) if f.dfs is None else f.dfs for f in fits]
        complete = np.minimum(np.mean(dfs, axis=0), max(df_residual, 1))
        return cls(mean_root([fit.root for fit in fits]), between, complete)

    @property
    def m(self) -> int:
        return self.between.shape[1]

    @property
    def root(self) -> Floats:
        return np.hstack([self.within, self.between])

    @property
    def _share(self) -> Floats:
        """Of each coefficient's variance, that which the gaps cause."""
        with np.errstate(invalid="ignore"):
            return np.square(self.between).sum(axis=1) / np.square(self.root).sum(axis=1)

    @property
    def dfs(self) -> Floats:
        """Barnard and Rubin's. One with no variance, being aliased, limits no combination."""
        share, complete = self._share, self.complete_dfs
        with np.errstate(divide="ignore", invalid="ignore"):
            observed = (1 - share) * complete * (1 - 2 / (complete + 3))
            dfs = 1 / (share**2 / (self.m - 1) + 1 / observed)
        return np.where(np.isnan(share), complete, dfs)

    @property
    def missing_information(self) -> Floats:
        return self._share + (1 - self._share) * 2 / (self.dfs + 3)

    def increase(self, tested: Floats) -> float:
        """By what share the gaps raise the variance of these combinations, on average."""
        used = np.abs(tested).max(axis=0, initial=0) > 1e-8
        within, between = (tested[:, used] @ root[used] for root in (self.within, self.between))
        is_regular = not np.isnan(wald_statistic(np.ones(len(tested)), within))
        return float(design_effects(within, between).mean()) if is_regular else np.nan

    def test(self, values: Floats, tested: Floats) -> tuple[float, float]:
        """F and its p-value, against these combinations being 0: mice's D1.

        For a single one it is the square of the table's t, on that one's degrees of freedom.
        """
        used, k = np.abs(tested).max(axis=0) > 1e-8, len(tested)
        if not np.isfinite(values[used]).all() or np.isnan(increase := self.increase(tested)):
            return np.nan, np.nan
        estimates, within = tested[:, used] @ values[used], tested[:, used] @ self.within[used]
        complete = float(self.complete_dfs[used].min())
        own = Pooled(within, tested[:, used] @ self.between[used], np.full(k, complete))
        df = _reiter_df(increase, k * (self.m - 1), complete) if k > 1 else np.nan
        df = df if df > 4 else float(own.dfs.min())
        return deviance_test(wald_statistic(estimates, within) / (1 + increase), k, 1.0, df)


def _reiter_df(increase: float, t: int, complete: float) -> float:
    """Of D1's denominator in a small sample. NaN where the expansion behind it does not hold."""
    if t <= 4:
        return np.nan
    a, v = increase * t / (t - 2), complete * (complete + 1) / (complete + 3)
    c1, c2 = v - 2 * (1 + a), v - 4 * (1 + a)
    if not c2 > 0:
        return np.nan
    terms = (
        c1 / ((1 + a) ** 2 * c2)
        + (8 * c1 / c2 + 4) / ((1 + a) * c2)
        + 4 / (c1 * c2)
        + (16 * c1 / c2 + 8) / c2**2
    )
    return 4 + 1 / (1 / c2 + a**2 * terms / (t - 4))


def pooled_profile(
    curves: Sequence[Profile], coefficients: Coefficients, level: float, tick: Callable[[], None]
) -> Inference:
    """Rubin's rules assume a normal likelihood, and a profile is wanted where it is not one.

    So each copy's profile is read as a distribution, and the limits are quantiles of their mixture.
    """
    found, reach = wald(coefficients, level), special.ndtri((1 + level) / 2)
    statistic, low, high = np.full((3, len(coefficients.values)), np.nan)
    for at in np.flatnonzero(~coefficients.aliased).tolist():

        def deviate(value: float, at: int = at) -> float:
            roots = np.array([curve.signed_root(at, value) for curve in curves])
            roots /= np.sqrt(coefficients.dispersion)
            side = -1.0 if roots.mean() > 0 else 1.0  # The smaller tail keeps its digits.
            tail = special.logsumexp(special.log_ndtr(side * roots), b=1 / len(roots))
            return float(side * special.ndtri_exp(tail))

        is_finite = np.isfinite(found.std_error[at])
        start, stride = (found.estimate[at], found.std_error[at]) if is_finite else (0.0, 1.0)
        low[at], high[at] = (_crossing(deviate, z, start, stride) for z in (-reach, reach))
        statistic[at] = -deviate(0.0)
        tick()
    p_value = 2 * special.ndtr(-np.abs(statistic))
    return found._replace(statistic=statistic, p_value=p_value, conf_low=low, conf_high=high)


def _crossing(rising: Callable[[float], float], target: float, start: float, unit: float) -> float:
    """Where a function reaches `target`, if it is about 0 at `start`, and rises 1 in a `unit`."""
    from scipy.optimize import brentq

    excess = cache(lambda value: rising(value) - target)
    here = start + target * unit
    stride = -1.5 * excess(here) * unit
    for doubling in range(_MOST_DOUBLINGS):
        there = here + stride * 2**doubling
        if not np.isfinite(excess(there)):
            return np.nan
        if excess(there) * excess(here) <= 0:
            return float(brentq(excess, here, there, xtol=1e-4 * unit))
        here = there
    return float(np.sign(stride) * np.inf)

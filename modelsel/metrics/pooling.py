"""Random-effects pooling of one metric over several centres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.metrics.intervals import Interval, IntervalScale


class Pooled(NamedTuple):
    """The average centre, the range for a new one, and their spread on the scale of pooling."""

    mean: Interval
    new: Interval
    tau: float


class _Scale(NamedTuple):
    there: Callable[[Floats], Floats]
    gradient: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]


_LOGIT = _Scale(special.logit, lambda x: 1 / (x * (1 - x)), special.expit)
_SCALES = {
    "logit": _LOGIT,
    "share": _LOGIT,
    "positive": _Scale(np.log, np.reciprocal, np.exp),
    "below_one": _Scale(lambda x: -np.log1p(-x), lambda x: 1 / (1 - x), lambda x: -np.expm1(-x)),
    "plain": _Scale(np.asarray, np.ones_like, np.asarray),
}


def poolable(values: Floats, errors: Floats, scale: IntervalScale) -> tuple[Floats, Floats]:
    """Effects and variances, on a scale without bounds, of the centres that have both."""
    with np.errstate(divide="ignore", invalid="ignore"):
        effects = _SCALES[scale].there(values)
        variances = (errors * _SCALES[scale].gradient(values)) ** 2
        known = np.isfinite(effects + variances) & (variances > 0)
    return effects[known], variances[known]


def _between_centres(effects: Floats, variances: Floats) -> float:
    """The variance at which Cochran's Q equals its degrees of freedom.

    statsmodels' iteration gives 0 whenever rounding takes it just past that root.
    """
    from scipy.optimize import brentq

    def excess(between: float) -> float:
        weights = 1 / (variances + between)
        squares = (effects - np.average(effects, weights=weights)) ** 2
        return float(weights @ squares) - (len(effects) - 1)

    return brentq(excess, 0, 2 * effects.var(ddof=1), xtol=1e-15) if excess(0) > 0 else 0.0


def pooled(values: Floats, errors: Floats, scale: IntervalScale) -> Pooled:
    """By Paule and Mandel's variance between k centres, as metafor's ``rma(method = "PM")``.

    The mean has Student's t on k - 1 degrees of freedom, and a new centre on k - 2.
    """
    from statsmodels.stats.meta_analysis import combine_effects

    effects, variances = poolable(values, errors, scale)
    if (k := len(effects)) < 2:
        return Pooled(Interval(np.nan), Interval(np.nan), np.nan)
    between = _between_centres(effects, variances)
    with np.errstate(divide="ignore"):  # Its I² divides by Q, which is 0 where all centres agree.
        found = combine_effects(effects, variances, "pm", tau2_start=between, maxiter=0)
    mean, error = found.mean_effect_re, found.var_eff_w_re

    def around(variance: float, df: int) -> Interval:
        reach = special.stdtrit(df, 0.975) * np.sqrt(variance) if df else np.nan
        limits = mean + np.array([0, -reach, reach])
        with np.errstate(over="ignore"):
            return Interval(*_SCALES[scale].back(limits).tolist())

    return Pooled(around(error, k - 1), around(error + between, k - 2), between**0.5)

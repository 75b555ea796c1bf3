"""Log-likelihood, the information criteria, Cp and adjusted R², in R's conventions.

The functions take one model's figures or arrays of many. `rank` counts the estimated
coefficients, the intercept included.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from modelsel.arrays import Floats
from modelsel.solvers import counts
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations


def glm_loglik(family: Family, data: Observations) -> Callable[[Any], Any]:
    """The log-likelihood as a decreasing function of the deviance. NaN for quasi families.

    For the negative binomial it holds at `family.theta` alone.
    """
    y, weights, n = data.y, data.weights, data.response.size
    if family.name not in ("gaussian", "gamma", "inverse_gaussian"):
        saturated = np.nan if family.is_quasi else _saturated(family, data)
        return lambda deviance: saturated - deviance / 2
    total = weights.sum()
    logs = (
        data.response.counts @ np.log(data.response.unit_weights)
        if family.name == "gaussian"
        else weights @ np.log(y)
    )

    def loglik(deviance: Any) -> Any:
        deviance = np.maximum(deviance, 1e-300)
        if family.name == "gaussian":
            return (logs - n * (np.log(2 * np.pi * deviance / n) + 1)) / 2
        if family.name == "inverse_gaussian":
            return -(total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * logs) / 2
        shape = np.minimum(total / deviance, 1e100)
        return total * (np.log(shape) - counts.stirling(shape) - 0.5) - logs

    return loglik


def _saturated(family: Family, data: Observations) -> float:
    y, weights, trials = data.y, data.weights, data.response.trials
    if family.is_count:
        return float(weights @ counts.saturated(y, family.theta))
    if trials is None:
        return 0.0
    events, others = trials * y, trials * (1 - y)
    ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(others + 1)
    return float(weights / trials @ (ways + xlogy(events, y) + xlogy(others, 1 - y)))


def n_parameters(family: Family, rank: Any) -> Any:
    """The coefficients, any covariances of groups, and a dispersion or theta that is estimated.

    `family` is the one asked for, in which an estimated theta is None.
    """
    scale = family.estimates_theta or (family.has_dispersion and not family.is_quasi)
    return rank + int(scale) + (family.random.n_parameters if family.random else 0)


def aic(family: Family, loglik: Any, rank: Any) -> Any:
    return -2 * loglik + 2 * n_parameters(family, rank)


def bic(family: Family, loglik: Any, rank: Any, n: float) -> Any:
    return -2 * loglik + np.log(n) * n_parameters(family, rank)


def small_sample_charge(family: Family, rank: Any, n: float) -> Any:
    """What AICc adds to AIC (Hurvich and Tsai 1989). Infinite unless a row is to spare."""
    count = n_parameters(family, rank)
    spare = n - count - 1
    return np.where(spare > 0, 2 * count * (count + 1) / np.maximum(spare, 1e-9), np.inf)


def multiplicity(candidates: int, chosen: Any) -> Any:
    """What the extended BIC adds to BIC (Chen and Chen 2008): 2 log C(candidates, chosen)."""
    return 2 * (gammaln(candidates + 1) - gammaln(chosen + 1) - gammaln(candidates - chosen + 1))


def akaike_weights(scores: Floats) -> Floats:
    """Each model's share of exp(-score / 2)."""
    likelihoods = np.exp((scores.min() - scores) / 2)
    return likelihoods / likelihoods.sum()


def cp(deviance: Any, rank: Any, n: int, dispersion: float) -> Any:
    """Mallows' Cp, with the dispersion of the model that holds every candidate."""
    return deviance / dispersion + 2 * rank - n


def adjusted_r2(deviance: Any, rank: Any, n: int, null_deviance: float, intercept: bool) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        spare = np.where(n > rank, n - rank, np.nan)
        return 1 - np.divide(deviance, null_deviance) * (n - intercept) / spare


def pearson_dispersion(family: Family, data: Observations, mu: Floats, rank: int) -> float:
    """R's estimate of the dispersion; NaN when no degree of freedom is left for it."""
    if (n := data.response.size) <= rank:
        return np.nan
    variance = np.maximum(family.variance(mu), 1e-300)
    return float(data.weights @ ((data.y - mu) ** 2 / variance)) / (n - rank)


def dispersion(family: Family, data: Observations, eta: Floats, rank: int) -> float:
    """1 where the family fixes it, and otherwise Pearson's estimate."""
    return (
        pearson_dispersion(family, data, family.mean(eta), rank) if family.has_dispersion else 1.0
    )

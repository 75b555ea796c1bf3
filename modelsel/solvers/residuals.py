"""Each row's residuals, leverage and influence, as R's `rstandard` and its kin give them."""

from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.errors import choice
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import Solution


class Influence(NamedTuple):
    """`residual` is raw in a linear model, else Pearson's. A row of leverage 1 has NaN after it."""

    predictor: Floats
    residual: Floats
    leverage: Floats
    std_pearson: Floats
    std_deviance: Floats
    cooks_distance: Floats


def residuals(family: Family, seen: Response, mu: Floats, kind: str | None) -> Floats:
    """Of one of R's kinds, or of the family's usual kind."""
    if family.is_multinomial:
        choice("type", kind or "response", ("response",))
        return np.eye(family.n_classes)[seen.y.astype(int)] - mu
    usual = "response" if family.is_linear else "deviance"
    kind = choice("type", kind or usual, ("deviance", "pearson", "working", "response"))
    with np.errstate(all="ignore"):
        if kind == "deviance":
            return family.deviance_residuals(seen.y, mu, seen.unit_weights)
        if kind == "pearson":
            return (seen.y - mu) * np.sqrt(seen.unit_weights / family.statsmodels.variance(mu))
        return (seen.y - mu) * (family.statsmodels.link.deriv(mu) if kind == "working" else 1)


def leverage(solution: Solution, data: Observations) -> Floats:
    eta = solution.predictor(data.x, data.offset)
    mu, weights = solution.family.mean(eta), data.response.unit_weights
    information = solution.family.working(data.y, eta, mu, weights)[1]
    return information * np.square(solution.whiten(data.x)[0]).sum(axis=1)


def influence(solution: Solution, data: Observations, dispersion: float) -> Influence:
    family = solution.family
    eta = solution.predictor(data.x, data.offset)
    mu, hat = family.mean(eta), leverage(solution, data)
    room = np.where(hat < 1 - 1e-10, 1 - hat, np.nan)
    pearson, deviance = (residuals(family, data.response, mu, k) for k in ("pearson", "deviance"))
    with np.errstate(all="ignore"):
        spread = np.sqrt(dispersion * room)
        standardised = pearson / spread
        cooks = standardised**2 * hat / (room * solution.rank)
        residual = data.y - mu if family.is_linear else pearson
        return Influence(eta, residual, hat, standardised, deviance / spread, cooks)

"""Each row's residuals, leverage and influence, as R's `rstandard` and its kin give them."""

from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.inference.sandwich import leverage
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution


class Influence(NamedTuple):
    """`residual` is raw in a linear model, else Pearson's. A row of leverage 1 has NaN after it."""

    predictor: Floats
    residual: Floats
    leverage: Floats
    std_pearson: Floats
    std_deviance: Floats
    cooks_distance: Floats


def influence(solution: Solution, data: Observations, dispersion: float) -> Influence:
    family = solution.family
    eta = solution.predictor(data.x, data.offset)
    mu, hat = family.mean(eta), leverage(solution, data)
    room = np.where(hat < 1 - 1e-10, 1 - hat, np.nan)
    with np.errstate(all="ignore"):
        pearson = (data.y - mu) * np.sqrt(data.weights / family.statsmodels.variance(mu))
        deviance = family.deviance_residuals(data.y, mu, data.weights)
        spread = np.sqrt(dispersion * room)
        standardised = pearson / spread
        cooks = standardised**2 * hat / (room * solution.rank)
        residual = data.y - mu if family.is_linear else pearson
        return Influence(eta, residual, hat, standardised, deviance / spread, cooks)

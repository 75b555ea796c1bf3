"""Each row's residuals, leverage and influence, as R's `rstandard` and its kin give them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.sandwich import leverage

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit


class Influence(NamedTuple):
    """`residual` is raw in a linear model, else Pearson's. A row of leverage 1 has NaN after it."""

    predictor: Floats
    residual: Floats
    leverage: Floats
    std_pearson: Floats
    std_deviance: Floats
    cooks_distance: Floats


def influence(fit: "LinearFit") -> Influence:
    data, family = fit.own_sample.data, fit.family.statsmodels
    eta = fit.solution.predictor(data.x, data.offset)
    mu, hat = fit.family.mean(eta), leverage(fit.solution, data)
    room = np.where(hat < 1 - 1e-10, 1 - hat, np.nan)
    with np.errstate(all="ignore"):
        pearson = (data.y - mu) * np.sqrt(data.weights / family.variance(mu))
        deviance = fit.family.deviance_residuals(data.y, mu, data.weights)
        spread = np.sqrt(fit.dispersion * room)
        standardised = pearson / spread
        cooks = standardised**2 * hat / (room * fit.solution.rank)
        residual = data.y - mu if fit.family.is_linear else pearson
        return Influence(eta, residual, hat, standardised, deviance / spread, cooks)

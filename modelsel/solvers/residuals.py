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
    studentized: Floats


def residuals(family: Family, seen: Response, mu: Floats, kind: str | None) -> Floats:
    """Of one of R's kinds, or of the family's usual kind."""
    if family.n_classes:
        choice("type", kind or "response", ("response",))
        return np.eye(family.n_classes)[seen.y.astype(int)] - mu
    usual = "response" if family.without_groups.is_linear else "deviance"
    kind = choice("type", kind or usual, ("deviance", "pearson", "working", "response"))
    with np.errstate(all="ignore"):
        if kind == "deviance":
            return family.deviance_residuals(seen.y, mu, seen.unit_weights)
        if kind == "pearson":
            return (seen.y - mu) * np.sqrt(seen.unit_weights / family.variance(mu))
        return (seen.y - mu) * (family.statsmodels.link.deriv(mu) if kind == "working" else 1)


def row_information(solution: Solution, data: Observations) -> Floats:
    eta = solution.predictor(data.x, data.offset)
    return solution.family.working(data.y, eta, solution.family.mean(eta), data.weights)[1]


def leverage(solution: Solution, data: Observations) -> Floats:
    information = row_information(solution, data) / data.response.counts
    return information * np.square(solution.whiten(data.x)[0]).sum(axis=1)


def influence(solution: Solution, data: Observations, dispersion: float) -> Influence:
    family = solution.family
    eta = solution.predictor(data.x, data.offset)
    mu, hat = family.mean(eta), leverage(solution, data)
    rounding = 1e-5 if solution.is_separated else 1e-10  # Its information has few digits left.
    room = np.where(hat < 1 - rounding, 1 - hat, np.nan)
    pearson, deviance = (residuals(family, data.response, mu, k) for k in ("pearson", "deviance"))
    with np.errstate(all="ignore"):
        spread = np.sqrt(dispersion * room)
        standardised = pearson / spread
        cooks = standardised**2 * hat / (room * solution.rank)
        residual = data.y - mu if family.is_linear else pearson
        # As in rstudent, the scale comes from the deviance without the row.
        spare = data.response.size - solution.rank - 1
        without = (solution.deviance - deviance**2 / room) / (spare if spare > 0 else np.nan)
        scale = 1.0 if family.name in ("binomial", "poisson") else without
        left_out = np.sign(deviance) * np.sqrt((deviance**2 + hat * pearson**2 / room) / scale)
        return Influence(eta, residual, hat, standardised, deviance / spread, cooks, left_out)

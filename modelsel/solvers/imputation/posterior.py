"""A draw of the analysis model's own parameters, for imputing compatibly with it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers import criteria
from modelsel.solvers.families import Family
from modelsel.solvers.imputation.draws import Random, ridge_rows
from modelsel.solvers.likelihoods import Likelihood, likelihood
from modelsel.solvers.newton import Point, inverse_root, newton
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import regress


class Posterior(NamedTuple):
    """The `mode` under a prior of this `precision`, and `drawn` coefficients and `dispersion`."""

    mode: Floats
    precision: float
    drawn: Floats
    dispersion: float


@dataclass(frozen=True, eq=False)
class _Ridged:
    """A likelihood that has a maximum whatever is aliased or separated."""

    plain: Likelihood
    precisions: Floats

    def __call__(self, coef: Floats) -> Point:
        deviance, score, information = self.plain(coef)
        pull = self.precisions * coef
        information = information + np.diag(self.precisions)
        return Point(deviance + float(pull @ coef), score - pull, information)

    def reach(self, step: Floats) -> float:
        return self.plain.reach(step)


def with_theta(family: Family, data: Observations) -> Family:
    """A negative binomial's is estimated once, and then held."""
    return regress(family, data).family if family.estimates_theta else family


def draw_posterior(
    family: Family, data: Observations, last: Posterior | None, random: Random
) -> Posterior | None:
    """From the normal approximation, for standardised columns. None if there is no fit."""
    plain = likelihood(family, data)
    slots, (rows, columns) = plain.slots, plain.z.shape
    starts = [last.mode] if last else plain.starts()[::-1]
    with np.errstate(all="ignore"):
        in_a_row = last.precision if last else plain(starts[0]).information[0, 0] / rows
    precisions = np.zeros(slots.size)
    slots.slopes(precisions)[:] = in_a_row * ridge_rows(rows, columns, 0.01)
    optimum = newton(_Ridged(plain, precisions), *starts, tolerance=1e-5)
    if optimum.status != "converged":
        return draw_posterior(family, data, None, random) if last else None
    dispersion = 1.0
    if family.has_dispersion:
        spare = max(rows - columns, rows // 2)
        squares = rows * criteria.dispersion(family, data, plain.predictor(optimum.coef), 0)
        dispersion = max(squares / random.chisquare(spare), 1e-100)
    noise = inverse_root(optimum.information) @ random.standard_normal(slots.size)
    return Posterior(optimum.coef, in_a_row, optimum.coef + dispersion**0.5 * noise, dispersion)

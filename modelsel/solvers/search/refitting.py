"""Fits for any family, link and coding. Knowing no short cut, it has every move fitted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Ints
from modelsel.solvers import criteria
from modelsel.solvers.cross_products import weighted_gram
from modelsel.solvers.families import Family
from modelsel.solvers.newton import solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import minimise, pose, regress
from modelsel.solvers.search.space import Fitted, Prices, Terms


@dataclass(frozen=True, eq=False)
class Refitter:
    """`data_of` gives the design of any subset of terms. A model's state is its predictor."""

    family: Family
    data_of: Callable[[Terms], Observations]

    def fit(self, terms: Terms, near: Fitted | None = None) -> Fitted:
        family, data = self.family, self.data_of(terms)
        if estimates_theta(family):
            solution = regress(family, data)
            loglik = criteria.loglik_of_deviance(solution.family, data)(solution.deviance)
            misfit = -2 * loglik if solution.converged else np.inf
            return Fitted(terms, misfit, solution.deviance, solution.rank, solution.aliased.any())
        objective, basis = pose(family, data)
        optimum = None
        if near is not None and near.state is not None:
            shift = near.state - objective.predictor(np.zeros(len(basis.kept) * family.n_equations))
            start = solve(weighted_gram(basis.z, data.weights), (basis.z.T * data.weights) @ shift)
            optimum = minimise(objective, start.T.ravel(), tolerance=1e-12)
        if optimum is None or optimum.status == "failed":
            optimum = minimise(objective, *objective.starts(intercept=data.intercept))
        deviance = np.inf if optimum.status == "failed" else max(optimum.deviance, 0.0)
        aliases = len(basis.kept) < data.intercept + data.x.shape[1]
        state = objective.predictor(optimum.coef) if optimum.status == "converged" else None
        return Fitted(terms, deviance, deviance, len(optimum.coef), aliases, state)

    def price_additions(self, model: Fitted, terms: Ints) -> Prices:
        return Prices(np.zeros(len(terms)), np.full(len(terms), model.rank + 1))

    def price_drops(self, model: Fitted, terms: Ints) -> Prices:
        return Prices(np.zeros(len(terms)), np.zeros(len(terms), dtype=np.intp))


def estimates_theta(family: Family) -> bool:
    return family.name == "negative_binomial" and family.theta is None

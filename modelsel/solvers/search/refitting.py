"""Fits for any family, link and coding. Knowing no short cut, it has every move fitted."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers import criteria
from modelsel.solvers.cross_products import weighted_gram
from modelsel.solvers.families import Family
from modelsel.solvers.newton import solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import minimise, pose, regress
from modelsel.solvers.search.space import Fitted, Prices, Terms

_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Refitter:
    """`data_of` gives the design of any subset of terms. A model's state is its predictor.

    `failures` gathers the models that did not converge.
    """

    family: Family
    data_of: Callable[[Terms], Observations]
    failures: set[frozenset[int]] = field(default_factory=set)

    def fit(self, terms: Terms, near: Fitted | None = None) -> Fitted:
        data = self.data_of(terms)
        if estimates_theta(self.family):
            solution = regress(self.family, data)
            loglik = criteria.loglik_of_deviance(solution.family, data)(solution.deviance)
            misfit = -2 * loglik if solution.converged else np.inf
            aliases = bool(solution.aliased.any())
            model = Fitted(terms, misfit, solution.deviance, solution.rank, aliases)
        else:
            model = self._refit(terms, data, None if near is None else near.state)
        if model.misfit == np.inf:
            self.failures.add(frozenset(terms))
        return model

    def _refit(self, terms: Terms, data: Observations, predictor: Floats | None) -> Fitted:
        family = self.family
        objective, basis = pose(family, data)
        optimum = None
        if predictor is not None:
            shift = predictor - objective.predictor(np.zeros(len(basis.kept) * family.n_equations))
            start = solve(weighted_gram(basis.z, data.weights), (basis.z.T * data.weights) @ shift)
            optimum = minimise(objective, start.T.ravel(), tolerance=_TOLERANCE)
        if optimum is None or optimum.status == "failed":
            optimum = minimise(objective, *objective.starts(intercept=data.intercept))
        eta = objective.predictor(optimum.coef)
        failed = optimum.status == "failed" or (
            not family.is_canonical and family.touches_edge(family.mean(eta))
        )
        deviance = np.inf if failed else max(optimum.deviance, 0.0)
        aliases = len(basis.kept) < data.intercept + data.x.shape[1]
        state = None if failed else eta
        return Fitted(terms, deviance, deviance, len(optimum.coef), aliases, state)

    def price_additions(self, model: Fitted, terms: Ints) -> Prices:
        return Prices(np.zeros(len(terms)), np.zeros(len(terms), dtype=np.intp))

    price_drops = price_additions


def estimates_theta(family: Family) -> bool:
    return family.name == "negative_binomial" and family.theta is None

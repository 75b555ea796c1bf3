"""Fits for any family, link and coding. Knowing no short cut, it has every move fitted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.solvers.basis import GLM_TOLERANCE, conditioned_basis
from modelsel.solvers.blocks import weighted_gram
from modelsel.solvers.counts import Counts
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import ThetaLikelihood
from modelsel.solvers.newton import newton, solve
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import minimise, pose, pose_mixed, regress
from modelsel.solvers.search.space import Prices, Submodel, Terms

_TOLERANCE = 1e-12
_LEAST_CURVATURE = 1e-3


@dataclass(frozen=True, eq=False)
class Refitter:
    """`data_of` gives the design of any subset of terms. A model's state is where to start from.

    `failures` gathers the models that did not converge.
    """

    family: Family
    data_of: Callable[[Terms], Observations]
    failures: set[frozenset[int]] = field(default_factory=set)

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        data = self.data_of(terms)
        start = None if near is None else near.state
        refit = self._with_theta if self.family.estimates_theta else self._refit
        model = self._mixed(terms, data) if self.family.random else refit(terms, data, start)
        if model.misfit == np.inf:
            self.failures.add(frozenset(terms))
        return model

    @cached_property
    def _counts(self) -> Counts:
        data = self.data_of(())
        return Counts(data.y, data.weights)

    def _with_theta(
        self, terms: Terms, data: Observations, start: tuple[Floats, float] | None
    ) -> Submodel:
        """From a near model's predictor and theta if that works, and otherwise afresh."""
        counts, width = self._counts, data.intercept + data.x.shape[1]
        if start is not None and self.family.link == "log" and start[1] < counts.largest_theta:
            z = conditioned_basis(data, GLM_TOLERANCE).z
            coef = np.append(_closest(z, data.weights, start[0] - data.offset), np.log(start[1]))
            optimum = newton(ThetaLikelihood(z, data.offset, counts), coef, tolerance=_TOLERANCE)
            # Towards the Poisson, the slope in log(theta) fades whether or not the fit is best.
            curvature = optimum.information[-1, -1] / data.weights.mean()
            if optimum.status == "converged" and curvature > _LEAST_CURVATURE:
                misfit, rank, theta = optimum.deviance, z.shape[1], np.exp(optimum.coef[-1])
                state = z @ optimum.coef[:-1] + data.offset, theta
                deviance = misfit + 2 * counts.saturated(theta)
                return Submodel(terms, misfit, deviance, rank, rank < width, state)
        solution = regress(self.family, data)
        deviance, rank, theta = solution.deviance, solution.rank, solution.family.theta
        if not solution.converged:
            return Submodel(terms, np.inf, deviance, rank, rank < width)
        state = solution.predictor(data.x, data.offset), theta
        misfit = deviance - 2 * counts.saturated(theta)
        return Submodel(terms, misfit, deviance, rank, rank < width, state)

    def _mixed(self, terms: Terms, data: Observations) -> Submodel:
        """By maximum likelihood, since restricted ones of different terms cannot be compared."""
        model, basis, _ = pose_mixed(self.family, data)
        try:
            deviance = np.inf if model.optimum.status == "failed" else model.optimum.deviance
        except ModelselError:  # These terms leave the groups' variance nothing to rest on.
            deviance = np.inf
        rank = len(basis.kept)
        return Submodel(terms, deviance, deviance, rank, rank < data.intercept + data.x.shape[1])

    def _refit(self, terms: Terms, data: Observations, predictor: Floats | None) -> Submodel:
        objective, basis = pose(self.family, data)
        optimum = None
        if predictor is not None:
            shift = predictor - objective.predictor(np.zeros(objective.slots.size))
            start = _closest(basis.z, data.weights, shift)
            optimum = minimise(objective, objective.slots.joined(start), tolerance=_TOLERANCE)
        if optimum is None or optimum.status == "failed":
            optimum = minimise(objective, *objective.starts())
        eta = objective.predictor(optimum.coef)
        failed = optimum.status == "failed" or objective.is_on_edge(optimum.coef)
        deviance = np.inf if failed else max(optimum.deviance, 0.0)
        aliases = len(basis.kept) < data.intercept + data.x.shape[1]
        state = None if failed else eta
        return Submodel(terms, deviance, deviance, len(optimum.coef), aliases, state)

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        return Prices(np.zeros(len(terms)), np.zeros(len(terms), dtype=np.intp))

    price_drops = price_additions


def _closest(z: Floats, weights: Floats, predictor: Floats) -> Floats:
    return solve(weighted_gram(z, weights), (z.T * weights) @ predictor)

"""A mixed model's mean over all groups, with its intervals, as a program."""

from typing import Any

import numpy as np
from scipy import special

from modelsel.inference.distributions import critical_value
from modelsel.reporting.calculator.curves import piecewise
from modelsel.reporting.calculator.patient import LEVEL, Patient
from modelsel.reporting.calculator.program import joined, node, norm
from modelsel.solvers.cumulative import tails
from modelsel.solvers.mixed.uncertainty import Uncertainty

_SHIFTS = {"identity": 0.0, "log": 0.5}  # of the linear predictor, for each unit of variance
_QUANTILES = {
    "logit": special.logit,
    "probit": special.ndtri,
    "cloglog": lambda chance: np.log(-np.log1p(-chance)),
}
_PLACES = np.linspace(-8, 8, 801)


def mean_over_groups(
    patient: Patient, with_range: bool
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """The mean, its limits, and those of one value in a new group."""
    solution, random = patient.fit.model.mixed, patient.fit.model.pipeline.encoding.random
    assert solution and random and solution.family.random
    variation = solution.family.random
    varying = joined([*[1] * random.layout.intercept, patient.as_typed.design(random)])
    variance = norm(varying @ variation.root) ** 2
    linked, by_eta, by_variance = _on_link(solution.family.link, patient.predictors[0], variance)
    if not ((errors := patient.errors) and (doubt := solution.uncertainty)):
        return patient.mean(linked), (), ()
    # The covariance of the groups moves partly with the coefficients, and partly on its own.
    squares, live = by_variance * joined([np.outer(varying, varying)]), ~solution.aliased
    shared, apart = np.hsplit(doubt.covariance_root, [solution.rank])
    along = np.zeros((len(shared), len(live)))
    along[:, live] = shared @ np.linalg.inv(solution.root[live])
    columns = np.eye(len(live))
    own = patient.times(errors.slots.slopes(columns)[0], errors.slots.constants(columns)[0])
    gradient = by_eta * own * live + squares @ along
    stretch = np.hypot(1, norm(squares @ apart) / norm(gradient @ solution.root))
    reach = _critical_value(doubt, gradient) * stretch * norm(gradient @ errors.root)
    limits = patient.mean(linked - reach), patient.mean(linked + reach)
    if not with_range:
        return patient.mean(linked), limits, ()
    spread = np.sqrt(norm(patient.deviations[0]) ** 2 + variance + variation.residual)
    reach = _critical_value(doubt, own) * spread
    return linked, limits, (linked - reach, linked + reach)


def _on_link(link: str, eta: Any, variance: Any) -> tuple[Any, Any, Any]:
    """The link of the mean, and its slopes in the linear predictor and in the variance."""
    if link in _SHIFTS:
        return eta + _SHIFTS[link] * variance, 1, _SHIFTS[link]
    weights = np.exp(-(_PLACES**2) / 2) / np.exp(-(_PLACES**2) / 2).sum()
    found = tails(link, eta + np.sqrt(variance) * _PLACES)
    linked = _QUANTILES[link](np.sum(weights * found.below))
    slopes = weights * found.density / tails(link, linked).density
    by_variance = np.where(variance > 0, np.sum(slopes * _PLACES) / (2 * np.sqrt(variance)), 0)
    return linked, np.sum(slopes), by_variance


def _critical_value(doubt: Uncertainty, contrast: Any) -> Any:
    """Student's, on the degrees of freedom of `Uncertainty.dfs`, as a curve in one over those."""
    unit = contrast @ doubt.whitener
    unit = unit / norm(unit)
    inverse = norm(joined(np.sum(unit * (each @ unit)) for each in doubt.wobbles)) ** 2 / 2
    if doubt.bias.any():
        inverse = inverse.clip(1e-7, 1)

    def logarithm(inverses: Any) -> Any:
        return np.log(critical_value(LEVEL, 1 / inverses))[:, None]

    plain = np.exp(piecewise(logarithm, np.linspace(0, 2, 21), 9, inverse)[0])
    return plain * np.sqrt(1 + np.maximum(np.sum(unit * (node(doubt.bias) @ unit)), 0))

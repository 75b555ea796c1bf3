"""The likelihood of each family."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.basis import GLM_TOLERANCE, centred_within
from modelsel.solvers.families import GLM_FAMILIES, Family
from modelsel.solvers.likelihoods.base import Likelihood
from modelsel.solvers.likelihoods.conditional import ConditionalLikelihood
from modelsel.solvers.likelihoods.cox import CoxLikelihood
from modelsel.solvers.likelihoods.glm import (
    FirthLikelihood,
    GlmLikelihood,
    MultinomialLikelihood,
    ThetaLikelihood,
)
from modelsel.solvers.likelihoods.mixed import MixedLikelihood
from modelsel.solvers.likelihoods.ordinal import OrdinalLikelihood
from modelsel.solvers.observations import Observations, Response

LIKELIHOODS: dict[str, type[Likelihood]] = {
    **dict.fromkeys(GLM_FAMILIES, GlmLikelihood),
    "cox": CoxLikelihood,
    "multinomial": MultinomialLikelihood,
    "ordinal": OrdinalLikelihood,
    "conditional": ConditionalLikelihood,
}


def likelihood(family: Family, data: Observations, z: Floats | None = None) -> Likelihood:
    """Without a basis `z`, its coefficients are those of the data's own columns."""
    if z is None:
        z = np.column_stack([np.ones(len(data)), data.x]) if data.intercept else data.x
    return (MixedLikelihood if family.random else LIKELIHOODS[family.name])(family, data, z)


def compared(family: Family, data: Observations) -> Observations:
    """The data with no more of x than a conditional likelihood sees: how it varies within sets."""
    if (sets := LIKELIHOODS[family.name].compared_within(data.response)) is None:
        return data
    x = np.empty(data.x.shape, order="F")
    taken = centred_within(sets, data.x, data.weights, out=x)
    x[:, np.maximum(x.max(axis=0), -x.min(axis=0)) <= GLM_TOLERANCE * taken] = 0
    return replace(data, x=x)


def deviance_at(family: Family, seen: Response) -> Callable[[Floats], float]:
    """That of held-out rows, as a function of their linear predictor."""
    if family.is_conditional:
        nothing = np.empty((len(seen.y), 0))
        model: Any = likelihood(family, Observations(nothing, seen, seen.y * 0, False))
        return lambda eta: 2 * (model.best - model.partial(eta).loglik)

    def deviance(eta: Floats) -> float:
        mu = family.mean(eta)
        return family.deviance(seen.y, mu, seen.weights) if family.admits(eta, mu) else np.inf

    return deviance


def loglik_of_deviance(family: Family, data: Observations) -> Callable[[Any], Any]:
    return likelihood(family, data.with_columns(slice(0, 0))).loglik

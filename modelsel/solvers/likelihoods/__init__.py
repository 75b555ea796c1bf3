"""The likelihood of each family."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.basis import GLM_TOLERANCE, centred_within
from modelsel.solvers.families import GLM_FAMILIES, Family
from modelsel.solvers.likelihoods.base import Likelihood
from modelsel.solvers.likelihoods.cox import CoxLikelihood
from modelsel.solvers.likelihoods.glm import (
    FirthLikelihood,
    GlmLikelihood,
    MultinomialLikelihood,
    ThetaLikelihood,
)
from modelsel.solvers.likelihoods.mixed import MixedLikelihood
from modelsel.solvers.observations import Observations

LIKELIHOODS: dict[str, type[Likelihood]] = {
    **dict.fromkeys(GLM_FAMILIES, GlmLikelihood),
    "cox": CoxLikelihood,
    "multinomial": MultinomialLikelihood,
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


def loglik_of_deviance(family: Family, data: Observations) -> Callable[[Any], Any]:
    return likelihood(family, data.with_columns(slice(0, 0))).loglik

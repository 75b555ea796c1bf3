"""The likelihood of each family."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.solvers.families import GLM_FAMILIES, Family
from modelsel.solvers.likelihoods.base import Likelihood
from modelsel.solvers.likelihoods.glm import (
    FirthLikelihood,
    GlmLikelihood,
    MultinomialLikelihood,
    ThetaLikelihood,
)
from modelsel.solvers.observations import Observations

LIKELIHOODS: dict[str, type[Likelihood]] = {
    **dict.fromkeys(GLM_FAMILIES, GlmLikelihood),
    "multinomial": MultinomialLikelihood,
}


def likelihood(family: Family, data: Observations, z: Floats | None = None) -> Likelihood:
    """Without a basis `z`, its coefficients are those of the data's own columns."""
    if z is None:
        z = np.column_stack([np.ones(len(data)), data.x]) if data.intercept else data.x
    return LIKELIHOODS[family.name](family, data, z)


def loglik_of_deviance(family: Family, data: Observations) -> Callable[[Any], Any]:
    return likelihood(family, data.with_columns(slice(0, 0))).loglik

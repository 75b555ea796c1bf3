"""Testing a mixed model against a smaller one, which may have fewer random effects, or none."""

from dataclasses import replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.models.glm.mixed.statistics import MixedStatistics
from modelsel.models.glm.statistics import Statistics
from modelsel.solvers import criteria
from modelsel.solvers.mixed.fitting import GeneralisedMixed
from modelsel.solvers.regression import pose_mixed

REFERENCE = (
    "Tests of fixed terms are referred to F on Satterthwaite's degrees of freedom, since "
    "chi-squared is too lenient with few groups."
)
BOUNDARY = "No variance is below 0, so a p-value for random effects is too large."


def n_parameters(found: Statistics) -> int:
    return criteria.n_parameters(found.fit.outcome.family, found.solution.rank)


def has_random_part_of(large: Statistics, small: Statistics) -> bool:
    """Whether every covariance that the smaller model allows, the larger does too."""
    inner, outer = small.data.response, large.data.response
    if inner.varying is None or outer.varying is None:
        return inner.varying is None
    left = inner.varying - outer.varying @ np.linalg.lstsq(outer.varying, inner.varying)[0]
    is_spanned = np.linalg.norm(left, axis=0) <= 1e-6 * np.linalg.norm(inner.varying, axis=0)
    return bool(np.all(inner.group == outer.group) and is_spanned.all())


def ratio_test(large: Statistics, small: Statistics, tested: Floats) -> tuple[int, float, float]:
    """The degrees of freedom, the likelihood ratio and its p-value."""
    assert isinstance(large, MixedStatistics)
    loglik, count = small.goodness.loglik, n_parameters(large) - n_parameters(small)
    if (
        isinstance(small, MixedStatistics)
        and small.uncertainty.nodes > large.uncertainty.nodes == 1
    ):
        # Laplace's error would otherwise count as evidence for the slopes, or against them.
        model = pose_mixed(small.family, small.data)[0]
        assert isinstance(model, GeneralisedMixed)
        optimum = replace(model, by_laplace=True).optimum
        loglik -= (optimum.deviance - small.solution.deviance) / 2
        loglik = np.nan if optimum.status == "failed" else loglik
    rise = float(np.maximum(2 * (large.goodness.loglik - loglik), 0))
    return count, rise if count else np.nan, large.ratio_p_value(rise, count, tested)

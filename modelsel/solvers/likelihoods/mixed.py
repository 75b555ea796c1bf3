"""The likelihood of a mixed model's coefficients, with its variances held at their estimates."""

from modelsel.arrays import Floats
from modelsel.solvers.likelihoods.glm import GlmLikelihood
from modelsel.solvers.mixed.fitting import Grouped
from modelsel.solvers.newton import Point


class MixedLikelihood(GlmLikelihood):
    def __call__(self, coef: Floats) -> Point:
        assert self.family.random
        return Grouped(self.family, self.data, self.z).held(coef, self.family.random)

    def row_scores(self, coef: Floats) -> Floats:
        raise NotImplementedError("The rows of a group have no scores of their own.")

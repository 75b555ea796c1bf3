"""The learner and the estimate of a generalised linear model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.hazards import competing_fit
from modelsel.core.model import LinearPredictor, Model
from modelsel.core.procedure import Pools
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.families import Family
from modelsel.solvers.imputation.pooled import mean_solution, regress_copies
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, pose


@dataclass(frozen=True, eq=False)
class LinearEstimate(LinearPredictor):
    """A search subclasses this to add its path."""

    solution: Solution

    @property
    def null_space(self) -> Floats | None:
        return self.solution.null_space

    @property
    def mixed(self) -> Solution | None:
        return self.solution if self.solution.family.random else None

    def coefficients(self) -> Floats:
        solution = self.solution
        coef = np.where(solution.limits != 0, solution.limits, solution.coef)
        return np.where(solution.aliased, np.nan, coef)

    def equation(self) -> Floats:
        return self.solution.coef

    def likewise(self, data: Observations) -> Floats:
        return competing_fit(self.solution.family, data).coef

    def shifted(self, shift: Floats) -> Self:
        coef = self.solution.coef.reshape(len(shift), -1).copy()
        coef[:, 0] += shift
        return replace(self, solution=replace(self.solution, coef=coef.ravel()))

    def predict(self, x: Floats, offset: Floats | None) -> Prediction:
        eta = self.solution.predictor(x, offset)
        return Prediction(self.solution.family.mean(eta), eta)


@dataclass(frozen=True)
class GlmLearner(Pools):
    firth: bool = False

    def check(self, family: Family) -> None:
        if self.firth and family.random:
            raise ModelselError("Firth's penalty is not for random effects: leave out firth=True.")
        if self.firth and (family.name, family.link) != ("binomial", "logit"):
            raise ModelselError(
                f"firth=True is for logistic regression, not the {family.name} family with the "
                f"{family.link} link: leave it out, or model a two-class outcome."
            )

    def learn(self, sample: Sample, seed: int) -> Model:
        if self.firth:
            sample.require_real_rows("Firth's penalty")
        return sample.model(LinearEstimate(solve_sample(sample, firth=self.firth)))

    def describe(self) -> str:
        return "Firth's penalised likelihood" if self.firth else "maximum likelihood"


def solve_sample(sample: Sample, *, firth: bool = False) -> Solution:
    """Fit all of the sample's terms. A fit that does not converge is an error."""
    family, data = sample.family, sample.data
    fits = regress_copies(family, data, firth=firth)
    solution = mean_solution(fits, data)
    if not solution.converged:
        raise ModelselError(
            f"The {family.name} model with the {family.link} link did not converge, most often "
            f"because its best fit lies on the edge of what that link allows: {_cure(family)}."
        )
    # A resample or an inner fold must predict every row, so it takes an absent level for 0.
    is_whole = not sample.is_resample and len(sample.rows) == len(sample.task.rows)
    if is_whole and solution.aliased.any():
        return solution.with_null_space(_least_informative(sample.unbalanced()))
    return solution


def _cure(family: Family) -> str:
    """Another link changes what the coefficients mean, so say how to get the same effect."""
    usual = "logit" if family.is_binomial else "log"
    if family.link in (usual, "logit"):
        return "use fewer terms"
    scale = {"log": "ratio", "identity": "difference"}.get(family.link)
    if scale is None:
        return f'try link="{usual}"'
    return (
        f'for the same {scale}s, fit with link="{usual}" and call ms.effects(fit, '
        f'scale="{scale}"); ms.means gives the {"risks" if family.is_binomial else "means"} '
        "behind them"
    )


def _least_informative(sample: Sample) -> Observations:
    """Its rows or, of several imputed copies, those with the most aliased columns."""
    copies = [each.data for each in sample.each_copy()]
    if len(copies) == 1:
        return copies[0]
    return min(copies, key=lambda data: pose(sample.family, data)[0].z.shape[1])

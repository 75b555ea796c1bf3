"""A lasso that only chooses the terms, which are then fitted without a penalty."""

from dataclasses import dataclass
from typing import cast

from modelsel.core.model import Estimate, Model
from modelsel.core.sample import Sample
from modelsel.inference.after_selection.lasso import LassoRule
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.models.glm.learner import LinearEstimate, solve_sample
from modelsel.prep.filters import with_margins
from modelsel.selection.lasso.learner import LassoEstimate, LassoLearner
from modelsel.solvers.lasso.charges import charges


@dataclass(frozen=True, eq=False)
class RefitEstimate(LinearEstimate):
    """With the `penalty` at which the lasso chose its terms."""

    penalty: float


@dataclass(frozen=True)
class LassoRefit:
    lasso: LassoLearner

    def learn(self, sample: Sample, seed: int) -> Model:
        return self.unpenalised(sample, self.lasso.learn(sample, seed))

    def unpenalised(self, sample: Sample, penalised: Model) -> Model:
        layout = sample.layout
        own = sample.restrict(with_margins(layout, map(layout.labels.index, penalised.terms)))
        penalty = cast(LassoEstimate, penalised.estimate).penalty
        return own.model(RefitEstimate(solve_sample(own), penalty))

    def describe(self) -> str:
        return f"selection by {self.lasso.describe()}, then a refit without the penalty"

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        """The penalty is held at the value that was given or tuned."""
        layout, penalty = candidates.layout, cast(RefitEstimate, estimate).penalty
        if penalty * self.lasso.l1_ratio == 0:
            return None
        keep = tuple(at for at, label in enumerate(layout.labels) if label in self.lasso.keep)
        problem = self.lasso._problem(candidates)
        if problem.spans():
            return Unreplayable("group_lasso", keep)
        if problem.classes > 1:
            return Unreplayable("multinomial_lasso", keep)
        return LassoRule(*charges(problem, penalty), keep, layout.margins)

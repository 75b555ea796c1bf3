"""A lasso that only chooses the terms, which are then fitted without a penalty."""

from dataclasses import dataclass, replace
from typing import cast

from modelsel.core.model import Estimate, Model
from modelsel.core.procedure import Method, Pools
from modelsel.core.sample import Sample
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.learner import LinearEstimate, solve_sample
from modelsel.prep.filters import with_margins
from modelsel.selection.lasso.learner import Adaptation, LassoEstimate, LassoLearner


@dataclass(frozen=True, eq=False)
class RefitEstimate(LinearEstimate):
    """With the `penalty` at which the lasso chose its terms."""

    penalty: float
    adaptation: Adaptation | None = None


@dataclass(frozen=True)
class LassoRefit(Pools):
    lasso: LassoLearner

    def learn(self, sample: Sample, seed: int) -> Model:
        return self.unpenalised(sample, self.lasso.learn(sample, seed))

    def unpenalised(self, sample: Sample, penalised: Model) -> Model:
        layout = sample.layout
        own = sample.restrict(with_margins(layout, map(layout.labels.index, penalised.terms)))
        estimate = cast(LassoEstimate, penalised.estimate)
        return own.model(RefitEstimate(solve_sample(own), estimate.penalty, estimate.adaptation))

    def describe(self) -> str:
        return f"selection by {self.lasso.describe()}, then a refit without the penalty"

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        return self.lasso.selection_rule(candidates, estimate, n)


class RefitFit(LinearFit):
    """The unpenalised model of the terms that a lasso chose."""

    @property
    def method(self) -> Method:
        lasso = cast(LassoRefit, self.procedure.learner).lasso
        return replace(super().method, search=lasso.describe())

    def _search_lines(self) -> tuple[str, ...]:
        return (f"Terms chosen by {self.method.search}; fitted without the penalty.",)

"""A search among clustered or sampled rows, whose deviances overstate what each term explains.

Dividing a term's change in deviance by its design effect (Rao and Scott) accepts the same moves as
charging it that multiple of the penalty, and the latter can rank whole models.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.solvers.search.space import Prices, Scorer, Submodel, Terms
from modelsel.solvers.search.stepping import Score


@dataclass(frozen=True, eq=False)
class Charged:
    """A scorer whose `score` charges each term's columns `penalty` times the term's `effects`.

    Every coefficient pays the highest rate, and a term's rebate is in the misfit. So the misfit
    still falls with each term, as the searches' bounds need. A model's state is the `plain` one's.
    """

    plain: Scorer
    plain_score: Score
    penalty: float
    effects: Floats
    widths: Ints

    @cached_property
    def _rate(self) -> float:
        return self.penalty * float(self.effects.max(initial=1))

    @cached_property
    def _rebates(self) -> Floats:
        return (self._rate - self.penalty * self.effects) * self.widths

    def score(self, misfit: Any, rank: Any) -> Any:
        return misfit + self._rate * rank

    def _misfit(self, plain: Any, terms: Terms) -> Any:
        with np.errstate(divide="ignore"):  # A model that failed has an infinite misfit.
            return self.plain_score(plain, 0) - self._rebates[list(terms)].sum()

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        model = self.plain.fit(terms, near.state if near else None)
        return model._replace(misfit=float(self._misfit(model.misfit, terms)), state=model)

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        misfits, ranks = self.plain.price_additions(model.state, terms)
        return Prices(self._misfit(misfits, model.terms) - self._rebates[terms], ranks)

    def price_drops(self, model: Submodel, terms: Ints) -> Prices:
        misfits, ranks = self.plain.price_drops(model.state, terms)
        return Prices(self._misfit(misfits, model.terms) + self._rebates[terms], ranks)

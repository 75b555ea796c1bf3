"""Fits of linear mixed models, from the groups' sums for all candidates at once."""

from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Ints
from modelsel.errors import ModelselError
from modelsel.solvers.blocks import weighted_gram
from modelsel.solvers.mixed.fitting import LinearMixed
from modelsel.solvers.mixed.linear import LinearCriterion
from modelsel.solvers.mixed.sums import GroupSums
from modelsel.solvers.observations import Observations
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Prices, Scorer, Submodel, Terms

_LEAST_SHARE = 1e-5  # of the outcome's sum of squares, below which these sums would cancel


@dataclass(frozen=True, eq=False)
class LinearMixedScorer:
    """Nothing bounds a move, so each is fitted, but none reads the rows again."""

    geometry: Geometry
    criterion: LinearCriterion
    first: int  # candidate, after any intercept
    careful: Refitter

    @classmethod
    def where_sound(cls, geometry: Geometry, data: Observations, careful: Refitter) -> Scorer:
        """What the model of all candidates can estimate, each smaller one can too."""
        if not geometry.is_regular:
            return careful
        first, live = int(data.intercept), geometry.live
        x = np.column_stack([np.ones((len(data), first)), data.x[:, live] - geometry.centre[live]])
        whole = LinearMixed(careful.family, data, x, weighted_gram(x, data.weights))
        try:
            least = whole.optimum.deviance
        except ModelselError:
            return careful
        if not least > _LEAST_SHARE * (geometry.target @ geometry.target):
            return careful
        y = data.y - data.offset - geometry.centre[-1]
        sums = GroupSums.of(whole.groups, whole.z, x, y, data.weights)
        return cls(geometry, LinearCriterion(sums, data.response.size, False), first, careful)

    def fit(self, terms: Terms, near: Submodel | None = None) -> Submodel:
        columns = np.append(np.arange(self.first), self.geometry.columns(terms) + self.first)
        criterion = replace(self.criterion, sums=self.criterion.sums.of_columns(columns))
        optimum = criterion.likeliest(near and near.state)
        if optimum.status == "failed":
            return self.careful.fit(terms)
        deviance, has_empty = optimum.deviance, self.geometry.has_empty(terms)
        return Submodel(terms, deviance, deviance, len(columns), has_empty, optimum.coef)

    def price_additions(self, model: Submodel, terms: Ints) -> Prices:
        return self.careful.price_additions(model, terms)

    price_drops = price_additions

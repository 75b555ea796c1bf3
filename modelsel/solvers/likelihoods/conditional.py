"""Conditional logistic regression as a `Likelihood`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.likelihoods.base import NEAR_LIMIT, Likelihood
from modelsel.solvers.matched.sets import Conditional, MatchedSets
from modelsel.solvers.newton import Point
from modelsel.solvers.observations import Response

_MOST_PAIRS = 64  # for each row, of a case and a control


class ConditionalLikelihood(Likelihood):
    """The deviance is minus twice the log-likelihood, which at its `best` is 0."""

    best = 0.0
    inflates_clusters = False

    @staticmethod
    def compared_within(seen: Response) -> Ints:
        return MatchedSets.of(seen).codes

    @cached_property
    def sets(self) -> MatchedSets:
        return MatchedSets.of(self.data.response)

    def partial(self, eta: Floats) -> Conditional:
        return self.sets.at(eta)

    def __call__(self, coef: Floats) -> Point:
        at = self.partial(self.predictor(coef))
        return Point(-2 * at.loglik, at.residuals @ self.z, at.information(self.z))

    def residuals(self, coef: Floats) -> Floats:
        return self.partial(self.predictor(coef)).residuals

    def row_scores(self, coef: Floats) -> Floats:
        """Only sets are independent, so each one's whole score stands in its first row."""
        scores = np.zeros(self.z.shape)
        scores[self.sets.firsts] = self.sets.totals(self.z * self.residuals(coef)[:, None])
        return scores

    @property
    def loglik(self) -> Callable[[Any], Any]:
        return lambda deviance: -deviance / 2

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        """No control may outrank a case of its set.

        In a set with very many cases, each control meets those that rank lowest.
        """
        sets, eta = self.sets, self.predictor(coef)
        rows = sets.order[np.lexsort((eta[sets.order], sets.codes[sets.order]))]
        cases, controls = (rows[self.data.y[rows] == value] for value in (1, 0))
        firsts = np.append(0, sets.cases.cumsum())[sets.codes[controls]]
        ranks = np.arange(min(sets.cases.max(), _MOST_PAIRS))
        which, rank = np.nonzero(ranks < sets.cases[sets.codes[controls], None])
        last = controls[np.diff(sets.codes[controls], append=-1) != 0]
        higher = np.append(cases[firsts[which] + rank], cases)
        lower = np.append(controls[which], last[sets.codes[cases]])
        return z[higher] - z[lower], eta[lower] - eta[higher] < np.log(NEAR_LIMIT)

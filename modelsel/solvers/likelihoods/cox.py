"""Cox's model as a `Likelihood`. Its loops are imported on first use, since they bring numba."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods.base import NEAR_LIMIT, Likelihood
from modelsel.solvers.newton import Point
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.survival.risk_sets import RiskSets, saturated

_MOST_PAIRS = 200_000


class CoxLikelihood(Likelihood):
    """The deviance is measured from the saturated partial likelihood, as glmnet's is."""

    inflates_clusters = False

    @staticmethod
    def compared_within(seen: Response) -> Ints:
        return RiskSets.of(seen).linked

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets.of(self.data.response)

    @cached_property
    def best(self) -> float:
        """The saturated log-likelihood."""
        return saturated(self.sets, efron=self.family.ties == "efron")

    def partial(self, eta: Floats) -> Any:
        """The `Partial` at a linear predictor."""
        from modelsel.solvers.survival.partial import Partial

        return Partial.at(self.sets, eta, efron=self.family.ties == "efron")

    def __call__(self, coef: Floats) -> Point:
        at = self.partial(self.predictor(coef))
        deviance = 2 * (self.best - at.loglik)
        return Point(deviance, at.residuals @ self.z, at.information(self.z))

    def row_scores(self, coef: Floats) -> Floats:
        return self.partial(self.predictor(coef)).row_scores(self.z)

    @property
    def loglik(self) -> Callable[[Any], Any]:
        # Sharing each weight between imputed copies adds a constant.
        best = self.best - self.sets.failing.sum() * np.log(self.data.response.copies)
        return lambda deviance: best - deviance / 2

    def constraints(self, z: Floats, coef: Floats) -> tuple[Floats, Mask]:
        """No row may outrank an event while at risk. One event stands for each set's.

        From time 0, a row's last two sets imply all the rest. Late entries meet all of theirs or,
        among very many, an even spread.
        """
        sets, (last, before, _) = self.sets, self.sets.spans
        leaders = np.empty(len(sets), dtype=np.intp)
        leaders[sets.event_sets] = sets.events
        rows = np.flatnonzero(last < len(sets))
        ends = last[rows].astype(np.intp)
        firsts = np.maximum(sets.run_starts[ends], ends - 1)
        if len(before):
            firsts = np.where(before[rows] < len(sets), before[rows] + 1, sets.run_starts[ends])
        count = min((ends - firsts).max() + 1, max(_MOST_PAIRS // len(rows), 4))
        met = np.linspace(firsts, ends, count).round().astype(np.intp)
        is_new = np.diff(met, axis=0, prepend=-1) > 0
        higher = np.append(leaders[met[is_new]], sets.events)
        lower = np.append(np.broadcast_to(rows, met.shape)[is_new], leaders[sets.event_sets])
        eta = self.predictor(coef)
        return z[higher] - z[lower], eta[lower] - eta[higher] < np.log(NEAR_LIMIT)


def log_exposures(family: Family, data: Observations, coef: Floats) -> Floats:
    """The logarithm of each row's baseline hazard, summed over its time at risk."""
    eta = data.x @ coef + data.offset
    expected = CoxLikelihood(family, data, data.x).partial(eta).expected / data.weights
    return np.log(np.maximum(expected, 1e-300)) - eta


def martingale_residuals(family: Family, data: Observations) -> Floats:
    """Each row's event, less what any offset alone would lead one to expect."""
    return CoxLikelihood(family, data, data.x).partial(data.offset).residuals / data.weights


def deviances(family: Family, seen: Response, etas: Floats) -> Floats:
    """For each row of linear predictors."""
    from modelsel.solvers.survival.partial import logliks

    sets, efron = RiskSets.of(seen), family.ties == "efron"
    return 2 * (saturated(sets, efron=efron) - logliks(sets, etas, efron=efron))


def added_deviance(
    family: Family, training: Observations, held: Observations, coef: Floats
) -> float:
    """What held-out rows add to the training rows' deviance (Verweij and van Houwelingen 1993)."""
    both, own = (
        deviances(family, each.response, (each.x @ coef + each.offset)[None])[0]
        for each in (training.followed_by(held)[0], training)
    )
    return float(both - own)

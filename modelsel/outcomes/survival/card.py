"""Predictions beside follow-up, and the metrics that allow for its censoring.

At a horizon, each row whose outcome is known stands also for those like it that were censored: it
is weighted by one over Kaplan and Meier's chance of staying in follow-up so long (Gerds and
Schumacher 2006; Blanche, Dartigues and Jacqmin-Gadda 2013). Influences allow for that estimate.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.metrics.measures import Measured, area_of, mean, ratio, undefined
from modelsel.metrics.ranking import auc
from modelsel.metrics.recalibration import LEAST_SPREAD, centred_within
from modelsel.metrics.scorecard import Scorecard
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import CoxLikelihood
from modelsel.solvers.newton import newton
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.survival.concordance import concordance
from modelsel.solvers.survival.risk_sets import RiskSets

_CLOSING = 0.1  # of those left; so many censored at the horizon show that the study ended there


@dataclass(frozen=True, eq=False)
class FollowUpCard(Scorecard):
    """`y` marks an event at any time, `score` is the linear predictor, and `risk` is by `horizon`.

    Rows are compared only within a stratum, and only with those that the same model scored.
    """

    time: Floats = field(kw_only=True)
    is_censored: Mask = field(kw_only=True)
    start: Floats | None = None
    stratum: Floats | None = None
    risk: Floats | None = None
    horizon: float | None = None
    ties: str | None = "efron"

    def metrics(self, *, with_influence: bool) -> dict[str, Measured]:
        assert self.score is not None
        seen = self._compared_within(self.folds)
        found = {"c_index": Measured(*concordance(RiskSets.of(seen), self.score))}
        seen = seen if self.centres is None else self._compared_within(self.folds, self.centres)
        found["slope"] = self._slope(seen, with_influence)
        if self.horizon is None:
            return found
        return found | self._by_horizon(with_influence)

    def _compared_within(self, *groupings: Ints | None) -> Response:
        stratum = self.stratum
        for codes in groupings:
            if codes is not None:
                stratum = codes.astype(float) + (
                    0 if stratum is None else stratum * (codes.max() + 1)
                )
        # A row that a bootstrap sample drew twice is two tied rows, and one that it missed is none.
        copies = self.weights / self.grain
        is_whole = bool((np.abs(copies - copies.round()) < 1e-9).all())
        status, kind = self.y * (self.weights > 0), "frequency" if is_whole else "precision"
        trials = self.grain if is_whole else None
        return Response(
            self.time, self.weights, trials, kind, stratum=stratum, status=status, start=self.start
        )

    def _slope(self, seen: Response, with_influence: bool) -> Measured:
        """The coefficient of the linear predictor in a Cox model of these rows."""
        assert self.score is not None
        x = centred_within(self, self.score)
        spread = np.sqrt(self.weights @ x**2 / self.weights.sum())
        if spread < LEAST_SPREAD or not len(RiskSets.of(seen)):
            return undefined(self)
        z = x[:, None] / spread
        family = Family("cox", "log", ties=self.ties)
        model = CoxLikelihood(family, Observations(z, seen, np.zeros(len(z)), False), z)
        start = np.array([min(spread, 3.0)])
        best = newton(model, start, tolerance=1e-11, drift_weight=model.drift_weight)
        information = best.information[0, 0]
        if best.status != "converged" or not information > 1e-8 * model.drift_weight:
            return undefined(self)
        influence = np.zeros(len(z))
        if with_influence:
            scores = model.row_scores(best.coef)[:, 0] / (information * spread)
            np.divide(scores, self.weights, out=influence, where=self.weights > 0)
        return Measured(float(best.coef[0] / spread), influence)

    @cached_property
    def _censoring(self) -> "_Censoring":
        return _Censoring.of(self)

    def at_horizon(self) -> Scorecard:
        """The rows whose outcome by the horizon is known, weighted to stand for all."""
        card = self._weighted()
        return card.take(card.weights > 0)

    def _weighted(self) -> Scorecard:
        assert self.risk is not None and self.horizon is not None
        factors, y = self._censoring.factors, self.y * (self.time <= self.horizon)
        labels = self.folds, self.clusters, self.centres, self.counts
        weights, grain = self.weights * factors, self.grain * np.maximum(factors, 1)
        return Scorecard(
            y,
            weights,
            grain,
            self.rows,
            self.risk,
            self.risk,
            (self.risk > 0.5).astype(float),
            None,
            *labels,
        )

    def _by_horizon(self, with_influence: bool) -> dict[str, Measured]:
        card, censoring, risk = self._weighted(), self._censoring, self.risk
        assert risk is not None
        if not np.isclose(card.weights.sum(), self.weights.sum()):  # Nobody reached the horizon.
            return dict.fromkeys(("auc", "brier", "observed_expected"), undefined(self))
        brier, observed = mean(card, (card.y - risk) ** 2), mean(card, card.y)
        if with_influence or self.folds is not None:
            area, brier, observed = map(censoring.allowing_for, (area_of(card), brier, observed))
        else:
            area = Measured(auc(card.y, risk, card.weights), brier.influence * 0)
        return {"auc": area, "brier": brier, "observed_expected": ratio(self, observed, risk)}


@dataclass(frozen=True, eq=False)
class _Censoring:
    """Each row's weight at the horizon. Where an event ties with censoring, it comes first."""

    factors: Floats
    weights: Floats
    passed: Ints  # how many times of censoring each row outlived
    is_lost: Mask  # whether it was censored, at the next of them
    staying: Floats  # the weight that outlived each
    hazard: Floats

    @classmethod
    def of(cls, card: FollowUpCard) -> "_Censoring":
        time, weights, horizon = card.time, card.weights, card.horizon
        assert horizon is not None
        closing = card.is_censored & (time == horizon)
        is_lost = card.is_censored & (time <= horizon)
        if weights @ closing > _CLOSING * (weights @ (time > horizon) + weights @ closing):
            is_lost &= ~closing
        moments = np.unique(time[is_lost])
        passed = moments.searchsorted(time)
        lost, ended = (
            np.bincount(passed, each, len(moments) + 1) for each in (weights * is_lost, weights)
        )
        staying = ended[::-1].cumsum()[::-1][1:]
        hazard = lost[:-1] / np.maximum(staying + lost[:-1], 1e-300)
        chance = np.append(1.0, np.cumprod(1 - hazard))[passed]
        factors = np.divide(1, chance, out=np.zeros(len(time)), where=~is_lost & (chance > 0))
        return cls(factors, weights, passed, is_lost, staying, hazard)

    def allowing_for(self, found: Measured) -> Measured:
        """From influence per unit of weight at the horizon, to that per unit of a row's own."""
        direct = self.factors * found.influence
        by_time = np.bincount(self.passed, self.weights * direct, len(self.hazard) + 1)
        later = by_time[::-1].cumsum()[::-1][1:] / np.maximum(self.staying, 1e-300)
        outlived = np.append(0.0, (later * self.hazard).cumsum())[self.passed]
        own = np.append(later * (1 - self.hazard), 0.0)[self.passed] * self.is_lost
        return Measured(found.value, direct + own - outlived)

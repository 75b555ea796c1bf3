"""Scorecards that judge a linear predictor: across ordered levels, or within matched sets."""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.metrics.measures import Measured, of_predictions, undefined
from modelsel.metrics.recalibration import LEAST_SPREAD, centred_within
from modelsel.metrics.scorecard import Scorecard
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.matched.sets import MatchedSets
from modelsel.solvers.newton import solve
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import minimise
from modelsel.solvers.survival.concordance import concordance
from modelsel.solvers.survival.risk_sets import RiskSets


@dataclass(frozen=True, eq=False)
class OrdinalCard(Scorecard):
    """That of several classes, with the `location` of each row on the family's latent scale."""

    location: Floats = field(kw_only=True)
    family: Family = field(kw_only=True)

    def metrics(self, *, with_influence: bool) -> dict[str, Measured]:
        """Concordance and the slope heed the order. The rest are those of any classes."""
        x = centred_within(self, self.location)[:, None]
        if self.centres is not None:
            x = np.column_stack([self.centres[:, None] == np.unique(self.centres)[1:], x])
        data = Observations(x, Response(self.y, self.weights), np.zeros(len(x)))
        folds = None if self.folds is None else self.folds.astype(float)
        return {
            "c_index": _concordance(self, self.location, folds),
            **of_predictions(self, _last_slope(self, self.family, data, with_influence)),
        }

    def against_rest(self, position: int) -> Scorecard:
        plain = Scorecard(*(getattr(self, each.name) for each in fields(Scorecard)))
        return plain.against_rest(position)


@dataclass(frozen=True, eq=False)
class MatchedCard(Scorecard):
    """`score` is the linear predictor, which compares only the rows of one `stratum`."""

    stratum: Floats = field(kw_only=True)
    family: Family = field(kw_only=True)

    def metrics(self, *, with_influence: bool) -> dict[str, Measured]:
        assert self.score is not None
        seen = Response(self.y, self.weights, stratum=self.stratum)
        sets = MatchedSets.of(seen)
        if not (total := self.weights[sets.firsts].sum()):
            return dict.fromkeys(("c_index", "slope", "log_loss"), undefined(self))
        losses, influence = -sets.at(self.score).logliks, np.zeros(len(self.y))
        loss = float(self.weights[sets.firsts] @ losses / total)
        influence[sets.firsts] = (losses - loss) / total
        means = sets.totals(self.score) / np.diff(sets.starts)
        x = np.where(sets.codes < 0, 0, self.score - means[sets.codes])
        data = Observations(x[:, None], seen, np.zeros(len(x)), intercept=False)
        # A set that a bootstrap sample drew twice has twice the pairs, not four times.
        roots = np.sqrt(self.weights)
        ranked = _concordance(replace(self, weights=roots), self.score, self.stratum)
        return {
            "c_index": ranked._replace(influence=ranked.influence / (2 * roots + (roots == 0))),
            "slope": _last_slope(self, self.family, data, with_influence),
            "log_loss": Measured(loss, influence),
        }


def _concordance(card: Scorecard, score: Floats, stratum: Floats | None) -> Measured:
    """Among pairs of one stratum whose outcomes differ, as if a higher one were a shorter time."""
    status = (card.weights > 0).astype(float)
    seen = Response(card.y.max() - card.y, card.weights, stratum=stratum, status=status)
    return Measured(*concordance(RiskSets.of(seen), score))


def _last_slope(
    card: Scorecard, family: Family, data: Observations, with_influence: bool
) -> Measured:
    """The coefficient of the last column, which is centred."""
    rows = np.flatnonzero(data.weights > 0)
    data = data.take(rows)
    spread = np.sqrt(np.average(data.x[:, -1] ** 2, weights=data.weights))
    if spread < LEAST_SPREAD or data.y.min() == data.y.max():
        return undefined(card)
    model = likelihood(family, replace(data, x=data.x / spread))
    best = minimise(model, *model.starts(), tolerance=1e-11)
    direction = solve(best.information, np.eye(len(best.coef))[-1])
    if best.status == "failed" or not direction[-1] * model.drift_weight < 1e4:  # It has drifted.
        return undefined(card)
    influence = np.zeros(len(card.y))
    if with_influence:
        influence[rows] = model.row_scores(best.coef) @ direction / (spread * data.weights)
    return Measured(float(best.coef[-1] / spread), influence)

"""How much of a difference between cross-validated models is owed to their training rows.

A row's influence shows its part as a judge, but each row also trains the models that judge the
others. That second part vanishes where predictions are settled. Where they are mostly noise it is
as large as the first, and the usual test of two useless models rejects three times too often.
"""

from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.assess.validation.replicates import Replicate, Trainer, by_repeat
from modelsel.metrics.intervals import MetricEstimate
from modelsel.outcomes.prediction import Prediction
from modelsel.resamples import AnyFolds

# What the variance gains, as a multiple of itself, when predictions are all noise. It is 1 for a
# smooth loss; the rest covers the skew of an AUC. See "Comparing models" in docs/validation.md.
MOST_ADDED = 1.5


@dataclass(frozen=True, eq=False)
class Drift:
    """For each held-out prediction, that of the model of all rows and how far it `moved` from it.

    The moves are scaled up, as in a jackknife, to those between studies.
    """

    settled: Floats
    moved: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        trainer: Trainer,
        whole: Prediction,
        plan: AnyFolds,
        replicates: dict[int, Replicate],
        folds: int,
    ) -> "Drift":
        seen, settled, moved, weights = trainer.task.observed, [], [], []
        for part, said, _ in by_repeat(plan, replicates):
            at = part.positions
            settled.append(whole.main[at].reshape(len(at), -1))
            moved.append((said.main.reshape(len(at), -1) - settled[-1]) * np.sqrt(folds - 1))
            counts = seen.counts[at] if part.counts is None else part.counts
            weights.append(seen.unit_weights[at] * counts)
        return cls(*map(np.concatenate, (settled, moved, weights)))

    def _variance(self, values: Floats) -> float:
        centred = values - np.average(values, axis=0, weights=self.weights)
        return float(np.average((centred**2).sum(axis=1), weights=self.weights))

    @property
    def noise(self) -> float:
        """The share of the predictions' variance that another study would not repeat."""
        moved, settled = self._variance(self.moved), self._variance(self.settled)
        return moved / max(moved, settled) if moved else 0.0


def allowance(one: Drift | None, two: Drift | None) -> float:
    """The factor for the variance of a difference: by the noisier model, or their difference."""
    if one is None or two is None:
        return 1.0
    drifts = [one, two]
    if one.settled.shape == two.settled.shape:  # not probabilities beside bare classes
        drifts.append(Drift(one.settled - two.settled, one.moved - two.moved, one.weights))
    return 1 + MOST_ADDED * max(each.noise for each in drifts)


def difference(one: MetricEstimate, two: MetricEstimate, factor: float) -> MetricEstimate:
    gap = one - two
    return replace(gap, deviations=gap.deviations * np.sqrt(factor))

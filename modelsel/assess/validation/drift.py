"""How much of a difference between validated models is owed to their training rows.

A row's influence shows its part as a judge, but each row also trains the models that judge the
others. That second part vanishes where predictions are settled. Where they are mostly noise it is
as large as the first, and the usual test of two useless models rejects three times too often.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from modelsel.arrays import Floats
from modelsel.metrics.intervals import MetricEstimate
from modelsel.outcomes.prediction import Prediction
from modelsel.resamples import Part
from modelsel.solvers.observations import Response

# What the variance gains, as a multiple of itself, when predictions are all noise. In theory it is
# 1. The slope divides by their spread, and simulation shows that it needs more.
_ADDED = {"slope": 2.0}
# The bootstrap leaves some optimism in a noisy model. Against the baseline, nothing cancels it.
LEFTOVER_OPTIMISM = 3.0


@dataclass(frozen=True, eq=False)
class Drift:
    """For each prediction of a resample, that of the model of all rows, and how far it moved."""

    settled: Floats
    moved: Floats
    weights: Floats

    @classmethod
    def of(
        cls,
        seen: Response,
        whole: Prediction,
        said: Iterable[tuple[Part, Prediction]],
        scale: float,
    ) -> "Drift":
        """`scale` takes the variance between resamples to that between studies."""
        settled, moved, weights = [], [], []
        for (at, counts, _), own in said:
            settled.append(whole.main[at].reshape(len(at), -1))
            moved.append((own.main.reshape(len(at), -1) - settled[-1]) * np.sqrt(scale))
            weights.append(seen.weights[at] if counts is None else seen.unit_weights[at] * counts)
        return cls(*map(np.concatenate, (settled, moved, weights)))

    def _variance(self, values: Floats) -> float:
        centred = values - np.average(values, axis=0, weights=self.weights)
        return float(np.average((centred**2).sum(axis=1), weights=self.weights))

    @property
    def noise(self) -> float:
        """The share of the predictions' variance that another study would not repeat."""
        moved, settled = self._variance(self.moved), self._variance(self.settled)
        return moved / max(moved, settled) if moved else 0.0


def noise_between(one: Drift | None, two: Drift | None) -> float:
    """The noise of the noisier model, or of their difference. Fixed models have none."""
    if one is None or two is None:
        return 0.0
    drifts = [one, two]
    if one.settled.shape == two.settled.shape:  # not probabilities beside bare classes
        drifts.append(Drift(one.settled - two.settled, one.moved - two.moved, one.weights))
    return max(each.noise for each in drifts)


def allowing_for(noise: float, metric: str, gap: MetricEstimate) -> MetricEstimate:
    return replace(gap, deviations=gap.deviations * np.sqrt(1 + _ADDED.get(metric, 1) * noise))

"""What a model says of some rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.outcome import Outcome
from modelsel.solvers.observations import Response


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model says of some rows, with NaN where an input was missing.

    `response` is the mean, the event's probability, or a column of probabilities for each
    class. `link` is the linear predictor or another score that rises with the event. `classes`
    are positions in the outcome's classes. A model leaves None what it cannot give.
    """

    response: Floats | None
    link: Floats | None = None
    classes: Floats | None = None

    @classmethod
    def joined(cls, blocks: Sequence["Prediction"]) -> "Prediction":
        if len(blocks) == 1:
            return blocks[0]
        return cls(*joined_fields(vars(each).values() for each in blocks))

    @property
    def main(self) -> Floats:
        """The response or, from a model that gives none, the classes or else the score."""
        return next(part for part in (self.response, self.classes, self.link) if part is not None)

    def imprint(self, seen: Response) -> tuple[float, ...]:
        """Totals that tell these rows from others, in any order, and give none of them away."""
        scores = np.reshape(self.main if self.link is None else self.link, (len(seen.y), -1))[:, 0]
        return float(len(scores)), float(np.nansum(scores**2)), float(np.nansum(scores * seen.y))

    def take(self, rows: Ints | slice) -> "Prediction":
        return Prediction(*(None if part is None else part[rows] for part in vars(self).values()))


def likeliest_class(probabilities: Floats) -> Floats:
    """Class positions. As in R, the event needs a probability above one half."""
    if probabilities.ndim == 1:
        return np.where(np.isnan(probabilities), np.nan, probabilities > 0.5)
    return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))


def risk_scorecard(
    outcome: Outcome, seen: Response, rows: Ints, said: Prediction, **labels: Any
) -> Scorecard:
    """For a model that predicts classes, by their probabilities if it has any."""
    y, weights, classes = seen.y, seen.weights, said.classes
    score = said.link if said.response is None else said.response
    if score is not None and len(outcome.classes) <= 2:
        score = score.reshape(len(y), -1)[:, -1]
    elif score is not None and score.shape[1:] != (len(outcome.classes),):
        score = None
    probability = None if said.response is None else score
    if probability is not None:
        classes = likeliest_class(probability) if classes is None else classes
        probability = np.clip(probability, 0, 1)  # which the log and identity links can leave
    is_whole = seen.weight_type != "sampling" and bool((weights == weights.round()).all())
    grain = np.ones(len(y)) if is_whole and not outcome.family.is_quasi else seen.unit_weights
    return Scorecard(y, weights, grain, rows, probability, score, classes, **labels)


def joined_fields(records: Iterable[Iterable[Any]]) -> list[Any]:
    """Each field's arrays end to end, or None if any record lacks it."""
    fields = zip(*records, strict=True)
    return [None if any(x is None for x in each) else np.concatenate(each) for each in fields]

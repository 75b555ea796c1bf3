"""Events out of several trials in each row: ``cbind(events, others)``, or shares."""

from typing import Any, ClassVar

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import percent, plural
from modelsel.errors import ModelselError
from modelsel.formula import Column
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.count import fractions_in
from modelsel.outcomes.event import Event
from modelsel.outcomes.kind import EffectScale
from modelsel.outcomes.measurement import Measurement
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.observations import Response

TRIAL_CLASSES = ("non-event", "event")


class Trials(Event):
    supports = (*(each for each in Measurement.supports if each != "learners"), "net_benefit")
    refusals: ClassVar = {
        "learners": "{purpose} needs one outcome in each row, but {label} holds counts or shares "
        "of events: give a row for each person, or use ms.glm."
    }
    tallied = ("Trials", "Events")
    can_overdisperse = True
    symbol = "P(event in one trial)"

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        label, is_quasi = self.outcome.label, self.outcome.family.is_quasi
        if len(left) == 1:
            y = Measurement.encode(self, left, prior).y
            if not is_quasi and np.abs(y * prior - (y * prior).round()).max() > 1e-3:
                raise ModelselError(
                    f"The outcome {label!r} holds shares, not whole events: give the number "
                    'of trials as weights=, or use family="quasibinomial".'
                )
            return Response(y, prior, prior)
        counts = np.array(left)  # cbind has checked that they are numbers
        if counts.min() < 0 or (not is_quasi and len(fractions_in(counts))):
            raise ModelselError(
                f"{label} holds a negative or fractional count: "
                "write cbind(events, total - events), with whole numbers."
            )
        if not (trials := counts.sum(axis=0)).any():
            raise ModelselError(f"{label} counts no trials in any row: check its columns.")
        return Response(counts[0] / np.where(trials > 0, trials, 1), prior * trials, trials)

    def check_range(self, y: Floats) -> None:
        self.refuse(y[(y < 0) | (y > 1)], "two classes, or shares between 0 and 1")

    def class_sizes(self, seen: Response) -> tuple[int, ...]:
        trials = self.tally(seen)[0]
        events = round(float(trials @ seen.y))
        return round(trials.sum()) - events, events

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        return super().scorecard(seen, rows, said, **labels).by_trial()

    def judged_classes(self, y: Floats) -> tuple[Any, ...]:
        return TRIAL_CLASSES

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        events, share = plural(sizes[1], "event"), percent(sizes[1] / sum(sizes))
        return [f"{events} in {plural(sum(sizes), 'trial')} ({share})."]

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        return f"the {self.quantity(scale)} of an event"

    def predicted(self, name: str) -> str:
        return "Probability of an event"

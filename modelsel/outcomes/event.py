"""Two classes, of which one is the event. Any family may model its chance, as 0 and 1."""

from typing import Any, ClassVar

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import percent, plural
from modelsel.formula import Column
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.kind import ODDS_RATIO, RATE_RATIO, EffectScale
from modelsel.outcomes.measurement import Measurement
from modelsel.outcomes.prediction import Prediction, risk_scorecard
from modelsel.solvers.observations import Response


class Event(Measurement):
    supports = (*Measurement.supports, "boundary", "balancing", "net_benefit")
    scales: ClassVar = {
        "logit": ODDS_RATIO,
        "log": EffectScale("Risk ratio", "risk", True),
        "identity": EffectScale("Risk difference", "probability"),
    }
    tallied = ("Rows", "Events")
    mean = "probability"

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        return Response(self.outcome.codes(*left), prior)

    @property
    def gives_risks(self) -> bool:
        return self.outcome.family.is_binomial

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        if self.gives_risks:
            return risk_scorecard(self.outcome, seen, rows, said, **labels)
        return super().scorecard(seen, rows, said, **labels)

    def scale(self, has_offset: bool) -> EffectScale:
        family = self.outcome.family
        if family.link == "identity" and not self.gives_risks:
            return EffectScale("Coefficient", "probability")
        is_rate = family.link == "log" and family.is_count and has_offset
        return RATE_RATIO if is_rate else super().scale(has_offset)

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        other, event = self.outcome.classes
        share = percent(sizes[1] / sum(sizes))
        return [f"Event: {event} (versus {other}).", f"{plural(sizes[1], 'event')} ({share})."]

    def scarcest(self, sizes: tuple[int, ...], nobs: int) -> tuple[int, str]:
        return min(sizes), "events" if sizes[1] <= sizes[0] else "non-events (the rarer outcome)"

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        joint = "at which" if scale == RATE_RATIO else "that"
        return f"the {self.quantity(scale)} {joint} {name} is {self.outcome.event}"

    def predicted(self, name: str) -> str:
        return f"Probability that {name} is {self.outcome.event}"

    @property
    def symbol(self) -> str:
        return f"P({self.outcome.label} = {self.outcome.event})"

"""What is being judged: a fit on some rows, a validation's predictions, or a user's own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.assess.judging.groups import (
    Groups,
)
from modelsel.assess.judging.metric_names import intervals
from modelsel.display import Result
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError
from modelsel.metrics.intervals import Interval
from modelsel.metrics.measures import chance_given, estimate, measure, widened
from modelsel.metrics.recalibration import SUREST
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.matched import NO_RISKS
from modelsel.outcomes.outcome import FollowUp
from modelsel.outcomes.prediction import Prediction
from modelsel.outcomes.ranked_cards import MatchedCard
from modelsel.outcomes.trials import TRIAL_CLASSES
from modelsel.solvers.observations import Response

Setting = Literal["apparent", "external", "given", "cv", "bootstrap", "loo"]

_ADJECTIVES = {
    "apparent": "apparent",
    "external": "new data",
    "cv": "cross-validated",
    "bootstrap": "bootstrap-validated",
    "loo": "leave-one-out",
}
_APPARENT = Note(
    "These figures are apparent: the model was fitted to the same rows, so they flatter it.",
    "Judge ms.validate(fit), or new rows with data=.",
    joint=". ",
)
_OUT_OF_BAG = (
    "Figures that the validation reports, and the calibration curve, are corrected for optimism. "
    "The rest come from the data left out of bootstrap samples, and are slightly pessimistic."
)


class Optimism(NamedTuple):
    """The fit's own scorecard, and each bootstrap model's on its sample and on all rows."""

    apparent: Scorecard
    samples: Callable[[], Iterator[tuple[Scorecard, Scorecard]]]

    def against_rest(self, position: int) -> "Optimism":
        return Optimism(self.apparent.against_rest(position), partial(self._of_class, position))

    def at_horizon(self) -> "Optimism":
        return Optimism(self.apparent.at_horizon(), self._by_horizon)

    def _by_horizon(self) -> Iterator[tuple[Scorecard, Scorecard]]:
        for drawn, whole in self.samples():
            yield drawn.at_horizon(), whole.at_horizon()

    def _of_class(self, position: int) -> Iterator[tuple[Scorecard, Scorecard]]:
        for drawn, whole in self.samples():
            yield drawn.against_rest(position), whole.against_rest(position)


@dataclass(frozen=True, eq=False)
class JudgedRows:
    """A scorecard, with the words for it.

    `classes` is empty for a number, and has the event last of two. `index` labels the rows that
    the scorecard's `rows` point to. `reported` holds the figures that a validation has settled.
    """

    scorecard: Scorecard
    label: str
    classes: tuple[Any, ...]
    setting: Setting
    index: pd.Index
    nobs: int
    n_dropped: int = 0
    reported: dict[str, Interval] = field(default_factory=dict)
    own_notes: tuple[str, ...] = ()
    census: Scorecard | None = None  # every row, where resampling may have held out only most
    groups: Groups | None = None
    optimism: Optimism | None = None
    follow_up: FollowUp | None = None
    unit: str = "rows"
    shown: str = ""  # the outcome's label in the data, if it has one

    @property
    def name(self) -> str:
        """The outcome as titles and axes name it, whereas errors name its column."""
        return self.shown or self.label

    @cached_property
    def widened(self) -> Scorecard:
        """For intervals that are built on counts, which must allow for any clusters."""
        return widened(self.scorecard)

    @property
    def event(self) -> Any:
        return self.classes[1] if len(self.classes) == 2 else None

    @property
    def is_resampled(self) -> bool:
        return self.setting in ("cv", "bootstrap", "loo")

    @property
    def notes(self) -> tuple[str, ...]:
        usual = {"apparent": (_APPARENT,), "bootstrap": (_OUT_OF_BAG,)}.get(self.setting, ())
        return (*usual, *self.own_notes)

    @property
    def on_centres(self) -> tuple[str, ...]:
        if self.scorecard.centres is None:
            return ()
        return ("The calibration slope is measured within groups, whose baselines may differ.",)

    def title(self, what: str) -> str:
        setting = _ADJECTIVES.get(self.setting)
        by = (
            f" by {self.follow_up.when}"
            if self.follow_up and self.scorecard.probability is not None
            else ""
        )
        return f"{what} for {self.name}{by}" + (f" ({setting})" if setting else "")

    def heading(self, *, with_event: bool = True) -> tuple[str, ...]:
        """The rows, and any groups that the intervals allow for."""
        rows = self.describe_rows(with_event=with_event)
        if self.groups is None or self.groups.strays:
            return (rows,)
        return rows, f"Intervals allow for {self.groups.describe(self.census or self.scorecard)}"

    def describe_rows(self, *, with_event: bool = True) -> str:
        """``579 rows (4 left out); 414 events (disease = yes)``."""
        text, card = plural(self.nobs, "row", self.unit), self.census or self.scorecard
        if self.n_dropped:
            text += f" ({count(self.n_dropped)} left out)"
        is_weighted = not np.isclose(card.weights.sum(), self.nobs)
        if follow_up := self.follow_up:
            events = round(float((card.weights / card.grain) @ card.y))
            by = "" if follow_up.horizon is None else f"; risks by {follow_up.when}"
            return f"{text}; {plural(events, 'event')} ({follow_up.status} = {follow_up.event}){by}"
        if self.event is None or not with_event:
            text += f"; {plural(len(self.classes), 'class', 'classes')}" if self.classes else ""
            return text + (", weighted" if is_weighted or (card.grain != 1).any() else "")
        event = f"{self.name} = {self.event}"
        if (card.grain != 1).any():
            return f"{text}, weighted; the event is {event}"
        text += f"; {plural(round(float(card.weights @ card.y)), 'event')}"
        text += f" in {plural(round(card.weights.sum()), 'trial')}" if is_weighted else ""
        return text if self.classes == TRIAL_CLASSES else f"{text} ({event})"

    def at_horizon(self, function: str) -> "JudgedRows":
        """Times to an event, as events and non-events that are weighted for censoring."""
        if isinstance(self.scorecard, MatchedCard):
            raise ModelselError(
                Note(
                    f"{NO_RISKS}.", f"in place of {function}, read the concordance of ms.validate."
                )
            )
        if not self.follow_up:
            return self
        if self.follow_up.horizon is None:
            fact = "Curves of risks need a horizon, and rows that are followed from time 0."
            raise ModelselError(Note(fact, f"give {function} horizon=, or read ms.validate."))
        card = self.scorecard
        found = {} if self.reported else {n: estimate(card, m) for n, m in measure(card).items()}
        return replace(
            self,
            scorecard=card.at_horizon(),
            census=self.census or card,
            reported=self.reported or intervals(found, card, resampled=False),
            optimism=self.optimism and self.optimism.at_horizon(),
        )

    def against_rest(self, position: int) -> "JudgedRows":
        """One of several classes as the event."""
        event, ending = self.classes[position], f"/{position}"
        return replace(
            self,
            scorecard=self.scorecard.against_rest(position),
            classes=(f"not {event}", event),
            census=None,
            optimism=self.optimism and self.optimism.against_rest(position),
            reported={
                name.removesuffix(ending): interval
                for name, interval in self.reported.items()
                if name.endswith(ending)
            },
        )

    def by_class(self) -> dict[Any, "JudgedRows"]:
        """Each class that occurs against the rest or, of two classes, the event alone."""
        if len(self.classes) <= 2:
            return {self.event: self}
        present = np.unique(self.scorecard.y).astype(int)
        return {self.classes[at]: self.against_rest(at) for at in present}

    def require_classes(self, function: str) -> None:
        if not self.classes:
            raise ModelselError(
                f"{function} is for an outcome with classes, but {self.label!r} is modelled as a "
                "number: use ms.validate or ms.calibration, or fit with event=."
            )

    def require_variety(self, function: str) -> None:
        y = self.scorecard.y
        if self.classes and y.min() == y.max():
            raise ModelselError(
                f"{function} needs more than one class, but {self.label!r} is "
                f"{self.classes[int(y[0])]!r} in every usable row: use rows in which it varies."
            )

    def require_pooling(self, function: str) -> None:
        if self.setting == "loo":
            fact = (
                f"Leave-one-out biases what {function} measures, because leaving out a row moves "
                "the model away from it."
            )
            raise ModelselError(Note(fact, 'validate with method="cv" or "bootstrap".'))


@dataclass(frozen=True, repr=False, eq=False)
class HeldOut(Result):
    """A result that holds predictions for rows which their models had not seen."""

    held_out: JudgedRows
    _internal = "held_out"


def scorecard_of(
    kind: Kind, seen: Response, rows: Ints, said: Prediction, **labels: Any
) -> Scorecard:
    """The kind's scorecard, which also knows of any frequencies."""
    counts = seen.counts if seen.is_counted else None
    return kind.scorecard(seen, rows, said, counts=counts, **labels)


def certainty_notes(card: Scorecard) -> tuple[str, ...]:
    """A caution if the model ruled out something that then happened."""
    if card.probability is None:
        return ()
    ruled_out = chance_given(card) < SUREST
    if not ruled_out.any():
        return ()
    # Over repeats, each row counts by the share of its predictions that did so.
    shares = card.weights / np.bincount(card.rows, card.weights)[card.rows]
    shares = shares if card.counts is None else card.weights / card.grain
    wrong = float(shares[ruled_out].sum())
    rows = "about " * (not np.isclose(wrong, round(wrong))) + plural(max(round(wrong), 1), "row")
    return (
        f"In {rows} the model gave no chance to what happened. Log loss and the "
        f"calibration slope and intercept take that as {SUREST:g}, and depend on this choice.",
    )

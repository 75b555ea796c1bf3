"""What is being judged: a fit on some rows, a validation's predictions, or a user's own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Ints, Mask
from modelsel.assess.judging.groups import (
    AS_NEW_GROUPS,
    Groups,
    clusters_in,
    given_groups,
    own_clusters,
)
from modelsel.assess.judging.metric_names import intervals
from modelsel.core.fit import Fit
from modelsel.core.grouping import require_whole_sets
from modelsel.core.row_options import read_weights
from modelsel.data.file_notes import reader_notes
from modelsel.data.frames import as_frame
from modelsel.display import Result
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, listing
from modelsel.formula.factors import gaps
from modelsel.interpretation.heading import outcome_name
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


def rows_of_fit(fit: Fit, data: Any, groups: Any = None, among: Ints | None = None) -> JudgedRows:
    """A fit on the usable rows of `data`, or on its own. `groups` replace the fit's clusters."""
    frame = None if data is None else as_frame(data)
    fit = fit if frame is None else fit.meeting(frame)
    filled = {} if frame is None else gaps_to_fill(fit, frame)
    seen, said, rows = fit.predicted_rows(frame)
    if among is not None:
        kept = np.flatnonzero(np.isin(rows, among))
        seen, said, rows = seen.take(kept), said.take(kept), rows[kept]
    card, notes, is_own = scorecard_of(fit.kind, seen, rows, said), [], True
    if frame is None:
        index, total, found = fit.require_study().frame.index, fit.cohort.n_rows, own_clusters(fit)
    else:
        is_own, holds_own = overlap(fit, frame, rows)
        if fit.study is None and fit.imprint:
            is_own = bool(np.isclose(said.imprint(seen), fit.imprint, 1e-9).all(axis=1).any())
        index, total = frame.index, _rows_in(fit, frame)
        found, on_groups = (
            clusters_in(fit, frame, rows)
            if groups is None
            else (given_groups(groups, frame, rows), ())
        )
        notes = [*_new_row_notes(fit, frame, holds_own and not is_own), *on_groups]
        notes += _filling_notes({name: seen.counts[at[rows]].sum() for name, at in filled.items()})
    if found and (sets := fit.kind.sets(seen)) is not None:
        require_whole_sets("groups", sets, found.codes[rows])
    notes += [AS_NEW_GROUPS] * bool(fit.model.mixed)
    found = found and found.sized_by(card)
    return JudgedRows(
        found.marked(card) if found else card,
        fit.outcome.label,
        fit.kind.judged_classes(seen.y),
        "apparent" if is_own else "external",
        index,
        seen.size,
        total - seen.size,
        own_notes=tuple(notes),
        groups=found,
        follow_up=fit.outcome.follow_up,
        shown=outcome_name(fit),
    )


def _rows_in(fit: Fit, frame: pd.DataFrame) -> int:
    name = fit.cohort.weights
    if fit.cohort.weight_type != "frequency" or not name or name not in frame:
        return len(frame)
    return int(np.nan_to_num(read_weights(name, frame), nan=1).sum())


def _new_row_notes(fit: Fit, frame: pd.DataFrame, holds_own: bool) -> list[str]:
    said = (note for note in reader_notes(frame, fit.input_levels) if note not in fit.notes)
    notes: list[str] = [Note.of(note).after("New data: ") for note in said]
    if fit.cohort.weights is not None and fit.cohort.weights not in frame:
        notes.append("The fit is weighted, but data has no column of weights: rows count alike.")
    if holds_own:
        notes.append(
            f"These rows include the {count(fit.nobs)} that the model was fitted to, which flatter "
            "it: leave those out of data."
        )
    return notes


def gaps_to_fill(fit: Fit, frame: pd.DataFrame) -> dict[str, Mask]:
    """Where the fit's imputation will stand in for a predictor. It may not replace a whole one."""
    if not fit.procedure.steps.fills_gaps or not len(frame):
        return {}
    names = fit.model.pipeline.encoding.formula.predictors
    columns = fit.new_columns(frame, names)
    found = {name: gaps(columns[name]) for name in names}
    if empty := [repr(name) for name, marks in found.items() if marks.all()]:
        raise ModelselError(
            f"Every value of {listing(empty)} is missing in data, so imputed values alone would "
            "stand for it: check how the data was read, or fit a model without it."
        )
    return found


def _filling_notes(filled: dict[str, float]) -> list[str]:
    worst = sorted((name for name in filled if filled[name]), key=lambda name: -filled[name])
    if not worst:
        return []
    each = listing((f"{count(round(filled[name]))} of {name}" for name in worst), most=6)
    return [f"Imputation filled {plural(round(sum(filled.values())), 'value')} here: {each}."]


def overlap(fit: Fit, frame: pd.DataFrame, rows: Ints) -> tuple[bool, bool]:
    """Whether `rows` of the frame are all training rows, and whether they hold them all."""
    if fit.study is None:
        return False, False
    used = {*fit.procedure.formula.response_variables, *fit.model.pipeline.inputs}
    names = [name for name in frame.columns if str(name) in used and name in fit.study.frame]
    new, own = frame[names].iloc[rows], fit.study.frame[names].iloc[fit.study.task.rows]
    is_same = frame[names].equals(fit.study.frame[names])
    return is_same or _holds(own, new), _holds(new, own)


def _holds(whole: pd.DataFrame, part: pd.DataFrame) -> bool:
    """Rows match by index as well as by value, since different patients can share every value."""
    if len(part) == len(whole) and part.set_axis(whole.index).equals(whole):
        return True
    if len(part) > len(whole) or not whole.index.is_unique:
        return False
    at = whole.index.get_indexer(part.index)
    return bool((at >= 0).all()) and whole.iloc[at].set_axis(part.index).equals(part)


def rows_of_result(
    given: Any, second: Any, data: Any, event: Any, function: str, horizon: Any = None
) -> JudgedRows | None:
    """The rows if `given` is a fit or a validation, or None if it should be outcomes.

    `second` is the caller's second argument: new rows beside a fit, or else the predictions.
    """
    if horizon is not None and not isinstance(given, Fit):
        own = isinstance(given, HeldOut) and given.held_out.follow_up
        if not own or own.horizon != horizon:
            raise ModelselError(
                f"horizon= is for a Cox model: give it to {function} beside the fit itself, or to "
                "ms.validate, whose predictions are made by one horizon."
            )
    if not isinstance(given, Fit | HeldOut):
        if data is not None:
            raise ModelselError(
                f"data= is for new rows beside a fit: give {function} a fit, or the outcomes and "
                'predictions themselves, such as data["y"], and leave out data=.'
            )
        return None
    if second is not None and data is not None:
        raise ModelselError(f"A fit makes its own predictions: call {function}(fit, data).")
    data = data if second is None else second
    if event is not None:
        raise ModelselError(f"The fit already has its event: call {function} without event=.")
    if isinstance(given, Fit):
        return rows_of_fit(given.at_horizon(horizon), data).at_horizon(function)
    if data is not None:
        raise ModelselError(
            f"A validation holds its own rows: give {function} the fit itself with data=."
        )
    return given.held_out.at_horizon(function)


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

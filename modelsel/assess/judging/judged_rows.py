"""What is being judged: a fit on some rows, a validation's predictions, or a user's own."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.core.fit import Fit
from modelsel.data.frames import as_frame
from modelsel.display import Result
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError
from modelsel.metrics.intervals import Interval
from modelsel.metrics.measures import chance_given
from modelsel.metrics.recalibration import SUREST
from modelsel.metrics.scorecard import Scorecard
from modelsel.notes import Note
from modelsel.outcomes.trials import TRIAL_CLASSES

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
    "Figures that the validation reports are corrected for optimism. The others, and any curve, "
    "come from rows left out of bootstrap samples, and are slightly pessimistic."
)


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

    def title(self, what: str) -> str:
        setting = _ADJECTIVES.get(self.setting)
        return f"{what} for {self.label}" + (f" ({setting})" if setting else "")

    def describe_rows(self, *, with_event: bool = True) -> str:
        """``579 rows (4 left out); 414 events (disease = yes)``."""
        text, card = plural(self.nobs, "row"), self.census or self.scorecard
        if self.n_dropped:
            text += f" ({count(self.n_dropped)} left out)"
        is_weighted = not np.isclose(card.weights.sum(), self.nobs)
        if self.event is None or not with_event:
            text += f"; {plural(len(self.classes), 'class', 'classes')}" if self.classes else ""
            return text + (", weighted" if is_weighted else "")
        event = f"{self.label} = {self.event}"
        if (card.grain != 1).any():
            return f"{text}, weighted; the event is {event}"
        text += f"; {plural(round(float(card.weights @ card.y)), 'event')}"
        text += f" in {plural(round(card.weights.sum()), 'trial')}" if is_weighted else ""
        return text if self.classes == TRIAL_CLASSES else f"{text} ({event})"

    def against_rest(self, position: int) -> "JudgedRows":
        """One of several classes as the event."""
        event, ending = self.classes[position], f"/{position}"
        return replace(
            self,
            scorecard=self.scorecard.against_rest(position),
            classes=(f"not {event}", event),
            census=None,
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


def rows_of_fit(fit: Fit, data: Any) -> JudgedRows:
    """A fit on the usable rows of `data`, or on its own."""
    frame = None if data is None else as_frame(data)
    seen, said, rows = fit.predicted_rows(frame)
    notes = []
    if frame is not None and fit.cohort.weights is not None and fit.cohort.weights not in frame:
        notes.append("The fit is weighted, but data has no column of weights: rows count alike.")
    is_own, holds_own = (True, False) if frame is None else _overlap(fit, frame, rows)
    if holds_own and not is_own:
        notes.append(
            f"These rows include the {count(fit.nobs)} that the model was fitted to, which flatter "
            "it: leave those out of data."
        )
    index = (fit.require_study().frame if frame is None else frame).index
    return JudgedRows(
        fit.kind.scorecard(seen, rows, said),
        fit.outcome.label,
        fit.kind.judged_classes(seen.y),
        "apparent" if is_own else "external",
        index,
        len(rows),
        len(index) - len(rows),
        own_notes=tuple(notes),
    )


def _overlap(fit: Fit, frame: pd.DataFrame, rows: Ints) -> tuple[bool, bool]:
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
    given: Any, second: Any, data: Any, event: Any, function: str
) -> JudgedRows | None:
    """The rows if `given` is a fit or a validation, or None if it should be outcomes.

    `second` is the caller's second argument: new rows beside a fit, or else the predictions.
    """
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
        return rows_of_fit(given, data)
    if data is not None:
        raise ModelselError(
            f"A validation holds its own rows: give {function} the fit itself with data=."
        )
    return given.held_out


def certainty_notes(card: Scorecard) -> tuple[str, ...]:
    """A caution if the model ruled out something that then happened."""
    if card.probability is None:
        return ()
    ruled_out = chance_given(card) < SUREST
    if not ruled_out.any():
        return ()
    # Over repeats, each row counts by the share of its predictions that did so.
    shares = card.weights / np.bincount(card.rows, card.weights)[card.rows]
    wrong = float(shares[ruled_out].sum())
    rows = "about " * (not np.isclose(wrong, round(wrong))) + plural(max(round(wrong), 1), "row")
    return (
        f"In {rows} the model gave no chance to what happened. Log loss and the "
        f"calibration slope and intercept take that as {SUREST:g}, and depend on this choice.",
    )

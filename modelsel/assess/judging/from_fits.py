"""The rows to judge, from a fit on its own data or on new data, or from a validation."""

from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints, Mask
from modelsel.assess.judging.groups import (
    AS_NEW_GROUPS,
    clusters_in,
    given_groups,
    own_clusters,
)
from modelsel.assess.judging.judged_rows import HeldOut, JudgedRows, scorecard_of
from modelsel.core.fit import Fit
from modelsel.core.grouping import require_whole_sets
from modelsel.core.row_options import read_weights
from modelsel.data.file_notes import reader_notes
from modelsel.data.frames import as_frame
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, listing
from modelsel.formula.factors import gaps
from modelsel.interpretation.heading import outcome_name
from modelsel.notes import Note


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

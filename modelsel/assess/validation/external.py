"""Judging fits as they stand, on new rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.assess.judging.judged_rows import JudgedRows, certainty_notes, rows_of_fit
from modelsel.assess.judging.metric_names import intervals
from modelsel.assess.validation.replicates import baseline, values_of
from modelsel.assess.validation.result import Validation, Validations
from modelsel.core.fit import Fit
from modelsel.core.row_options import per_row
from modelsel.data.frames import as_frame
from modelsel.errors import ModelselError, listing
from modelsel.formula import Columns
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.measures import estimate, measure, widened
from modelsel.metrics.scorecard import Scorecard


def on_new_data(fits: Sequence[Fit], data: Any, groups: Any) -> Validations:
    """Judge fits as they stand, on the rows of `data` that all can use."""
    frame = as_frame(data)
    each_judged = [rows_of_fit(fit, frame) for fit in fits]
    uses = [np.bincount(judged.scorecard.rows, minlength=len(frame)) for judged in each_judged]
    rows = np.flatnonzero(np.all(uses, axis=0))
    if not len(rows):
        raise ModelselError("No row of data is complete for every model: fill in the gaps.")
    clusters = None if groups is None else _clusters(groups, frame, rows)

    def shared(card: Scorecard) -> Scorecard:
        card = card.take(np.isin(card.rows, rows))
        return card if clusters is None else replace(card, clusters=clusters[card.rows])

    def estimates_of(card: Scorecard) -> dict[str, MetricEstimate]:
        return {name: estimate(card, each) for name, each in measure(card).items()}

    first, (seen, _, own_rows) = fits[0], fits[0].predicted_rows(frame)
    seen = seen.take(np.isin(own_rows, rows))
    said = baseline(fits, Columns.from_frame(frame, first.model.pipeline.inputs), rows, seen)
    null = estimates_of(shared(first.kind.scorecard(seen, rows, said)))
    validations, all_estimates = [], []
    for fit, judged in zip(fits, each_judged, strict=True):
        card = shared(judged.scorecard)
        estimates = estimates_of(card)
        judged = replace(
            judged,
            scorecard=widened(card, card.clusters),
            census=card,
            nobs=len(rows),
            n_dropped=len(frame) - len(rows),
            reported=intervals(estimates, resampled=False),
        )
        apparent = values_of(rows_of_fit(fit, None).scorecard) if fit.study else {}
        notes = (*_external_notes(judged), *certainty_notes(card))
        baselines = {name: each.value for name, each in null.items()}
        validations.append(Validation(judged, fit, apparent, baselines, notes))
        all_estimates.append(estimates)
    all_estimates.append(null)
    return validations, all_estimates


def _clusters(groups: Any, frame: pd.DataFrame, rows: Ints) -> Ints:
    codes = np.zeros(len(frame), dtype=np.intp)
    codes[rows] = pd.factorize(per_row("groups", groups, frame).iloc[rows])[0]
    if codes.min() < 0 or codes.max() == 0:
        raise ModelselError("groups must give every row of data a group, and have more than one.")
    return codes


def _external_notes(judged: JudgedRows) -> tuple[str, ...]:
    notes = []
    if judged.setting == "apparent":
        notes.append("These are the rows that the model was fitted to, so this is no validation.")
    present = set(judged.scorecard.y.tolist()) if judged.classes else ()
    if absent := [name for at, name in enumerate(judged.classes) if at not in present]:
        notes.append(f"No row has the class {listing(map(repr, absent))}, so it is not judged.")
    return tuple(notes)

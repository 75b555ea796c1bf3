"""Judging fits as they stand, on new rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.assess.judging.groups import clusters_in
from modelsel.assess.judging.judged_rows import (
    JudgedRows,
    certainty_notes,
    rows_of_fit,
    scorecard_of,
)
from modelsel.assess.judging.metric_names import intervals
from modelsel.assess.validation.by_group import GroupPredictions
from modelsel.assess.validation.replicates import baseline, values_of
from modelsel.assess.validation.result import Validation, Validations
from modelsel.assess.validation.shared_rows import common_rows, joined_groups
from modelsel.core.fit import Fit
from modelsel.data.frames import as_frame
from modelsel.errors import ModelselError, listing
from modelsel.metrics.intervals import MetricEstimate
from modelsel.metrics.measures import estimate, mean, measure, ratio
from modelsel.metrics.scorecard import Scorecard


def on_new_data(fits: Sequence[Fit], data: Any, groups: Any) -> Validations:
    """Judge fits as they stand, on the rows of `data` that all can use."""
    frame = as_frame(data)
    fits = [fit.meeting(frame) for fit in fits]
    each_judged = [rows_of_fit(fit, frame, groups) for fit in fits]
    rows = common_rows([each.scorecard.rows for each in each_judged])
    if not len(rows):
        raise ModelselError("No row of data is complete for every model: fill in the gaps.")
    if len(fits) > 1:
        each_judged = [rows_of_fit(fit, frame, groups, rows) for fit in fits]
    grouping = joined_groups([each.groups for each in each_judged if each.groups])

    def marked(card: Scorecard) -> Scorecard:
        return grouping.marked(card) if grouping else card

    def estimates_of(card: Scorecard) -> dict[str, MetricEstimate]:
        found = measure(card)
        if card.probability is not None and card.probability.ndim == 1:
            found["observed_expected"] = ratio(card, mean(card, card.y), card.probability)
        return {name: estimate(card, each) for name, each in found.items()}

    first, (seen, _, own_rows) = fits[0], fits[0].predicted_rows(frame)
    seen = seen.take(np.isin(own_rows, rows))
    said = baseline(fits, first.new_columns(frame, first.model.pipeline.inputs), rows, seen)
    null = estimates_of(marked(scorecard_of(first.kind, seen, rows, said)))
    baselines = {name: each.value for name, each in null.items()}
    validations, all_estimates = [], []
    for fit, judged in zip(fits, each_judged, strict=True):
        card = marked(judged.scorecard)
        all_estimates.append(estimates_of(card))
        reported = intervals(all_estimates[-1], card, resampled=False)
        judged = replace(judged, scorecard=card, reported=reported, groups=grouping)
        apparent = values_of(rows_of_fit(fit, None).scorecard) if fit.study else {}
        notes = (*_external_notes(judged), *certainty_notes(card))
        inner = None if groups is None else clusters_in(fit, frame, rows)[0]
        inputs = [name for name in frame.columns if str(name) in fit.model.pipeline.inputs]
        cohort = frame[inputs].iloc[rows]
        by_group = GroupPredictions.of(judged, [card], inner.codes if inner else None)
        validations.append(Validation(judged, fit, apparent, baselines, notes, by_group, cohort))
    return Validations(validations, [*all_estimates, null], [])


def _external_notes(judged: JudgedRows) -> tuple[str, ...]:
    notes = []
    if judged.setting == "apparent":
        notes.append("These are the rows that the model was fitted to, so this is no validation.")
    present = set(judged.scorecard.y.tolist()) if judged.classes else ()
    if absent := [name for at, name in enumerate(judged.classes) if at not in present]:
        notes.append(f"No row has the class {listing(map(repr, absent))}, so it is not judged.")
    return tuple(notes)

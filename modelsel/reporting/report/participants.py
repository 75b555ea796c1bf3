"""The parts of a report that describe the data: rows, gaps, Table 1 and sample size."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modelsel.assess.validation.result import Validation
from modelsel.core.fit import Fit
from modelsel.core.study import Study
from modelsel.data.new_rows import as_fitted
from modelsel.display import Header, Row, Table
from modelsel.display.numbers import capitalised, count, percent, plural
from modelsel.formula import Factor
from modelsel.formula.expressions import sources
from modelsel.formula.factors import as_factor
from modelsel.interpretation.heading import unit
from modelsel.reporting.report.document import Block, Bullets
from modelsel.reporting.tables.table_one import table_one

_MOST_VARIABLES = 40
_SMALLEST_GROUP = 5  # the mean of fewer rows comes close to showing them
_MOST_GROUPS = 6
_MOST_LEVELS = 50
_MANY_LEVELS = 10


def identifiers(fit: Fit) -> list[str]:
    """The candidate factors whose levels are as good as names, as in ``factor(patient)``."""
    encoding = (fit.study.task if fit.study else fit.model.pipeline).encoding
    named = (part for part in encoding.parts if _are_names(fit, part.levels))
    return list(dict.fromkeys(name for part in named for name in part.sources))


def identifying_strata(fit: Fit) -> list[str]:
    """The columns behind a Cox model's strata, if those are as good as names too."""
    follow_up = fit.outcome.follow_up
    are_names = follow_up and _are_names(fit, follow_up.strata)
    return list(sources(*fit.procedure.formula.strata)) if are_names else []


def _are_names(fit: Fit, levels: tuple[str, ...]) -> bool:
    n = sum(fit.cohort.class_sizes) or fit.nobs
    return n > 0 and len(levels) > min(max(n / _SMALLEST_GROUP, _MANY_LEVELS), n - 1)


def flow(fit: Fit) -> Bullets:
    cohort, classes = fit.cohort, fit.outcome.classes
    lines = [f"{capitalised(unit(fit))} in the data: {count(cohort.n_rows + cohort.n_outside)}."]
    if cohort.subset:
        lines.append(f"Outside the subset {cohort.subset}: {count(cohort.n_outside)}.")
    lines.append(f"Excluded for missing values: {count(cohort.n_incomplete)}.")
    if cohort.n_weightless:
        lines.append(f"Excluded for zero weight or no trials: {count(cohort.n_weightless)}.")
    lines.append(f"Analysed: {count(cohort.nobs)}.")
    if sizes := cohort.class_sizes:
        names = classes or ("non-events", "events")
        if follow_up := fit.outcome.follow_up:
            names = ("censored", follow_up.what, *follow_up.competing)
        shares = (
            f"{name}, {count(n)} ({percent(n / sum(sizes))})"
            for name, n in zip(names, sizes, strict=True)
        )
        lines.append(f"Outcome: {'; '.join(shares)}.")
    return Bullets(tuple(lines))


def missing_values(fit: Fit) -> Block:
    cohort = fit.cohort
    if not cohort.missing:
        return "No value of the outcome or of any candidate predictor was missing."
    worst = sorted(cohort.missing.items(), key=lambda item: -item[1])
    rows = (
        Row((cohort.labels.get(name, name), count(n), percent(n / cohort.n_rows)))
        for name, n in worst[:_MOST_VARIABLES]
    )
    rest = len(worst) - _MOST_VARIABLES
    return Table(
        "Missing values",
        (Header("Variable", "left"), Header("Missing"), Header("Share")),
        tuple(rows),
        (f"Among all {count(cohort.n_rows)} {unit(fit)}",),
        (f"Not shown: {plural(rest, 'variable')} with no more gaps than these.",) * (rest > 0),
    )


def baseline(fit: Fit) -> list[Block]:
    """Table 1 for the rows analysed, by outcome where every class is large enough to show."""
    study, sizes = fit.require_study("It"), fit.cohort.class_sizes
    formula, classes, remarks = study.formula, fit.outcome.classes, []
    if fit.nobs < _SMALLEST_GROUP:
        return [
            f"There is no table of characteristics, since it would disclose so few {unit(fit)}."
        ]
    names = formula.predictors
    if len(names) > _MOST_VARIABLES:
        chosen = fit.model.pipeline.inputs[:_MOST_VARIABLES] or names[:_MOST_VARIABLES]
        remarks.append(
            f"The table describes {count(len(chosen))} of the {count(len(names))} candidate "
            "variables, starting from those in the final model."
        )
        names = chosen
    hidden = identifiers(fit) + identifying_strata(fit)
    names = tuple(name for name in names if name not in hidden)
    is_grouped = bool(names and classes) and len(classes) <= _MOST_GROUPS
    if is_grouped and min(sizes) < _SMALLEST_GROUP:
        is_grouped = False
        remarks.append("The table is not divided by outcome, since one class is so small.")
    seen = study.task.observed
    is_weighted = seen.weight_type != "precision"
    if seen.trials is not None or (fit.cohort.weights is not None and not is_weighted):
        remarks.append("The table ignores the model's precision weights or numbers of trials.")
    outcomes = [name for name in formula.response_variables if name not in hidden]
    wanted = dict.fromkeys(names if is_grouped else (*outcomes, *names))
    headers = {str(name): name for name in study.frame.columns}
    frame = study.frame[[headers[name] for name in wanted]].iloc[study.task.rows]
    by = fit.outcome.label if is_grouped else None
    if by is not None:
        frame[by] = pd.Categorical.from_codes(fit.kind.strata(study.task.observed), classes)
    are_independent = fit.cohort.cluster is None and not (fit.cohort.n_sets or fit.cohort.n_groups)
    options: dict[str, Any] = {"seed": fit.seed, "p_values": are_independent}
    if is_weighted:
        weights = seen.counts if seen.is_counted else seen.weights / fit.kind.tally(seen)[0]
        options |= {"weights": weights, "weight_type": seen.weight_type}
    own = {name: text for name, text in fit.cohort.labels.items() if name in (*wanted, by)}
    counted = {name: "count" for name in _categories(study) if name in names}
    return [table_one(frame, by, labels=own, summary=counted, **options).table(), *remarks]


def _categories(study: Study) -> Iterator[str]:
    """The columns that the formula takes level by level, as it does the numbers in factor(site)."""
    for name in study.formula.predictors:
        column = study.task.columns[name]
        is_categorical = isinstance(column, Factor) or name in study.formula.categorical
        if is_categorical and len(as_factor(column).levels) <= _MOST_LEVELS:
            yield name


def cohorts(fit: Fit, validations: Mapping[str, Validation]) -> list[Block]:
    """The model's predictors in the rows that it came from, beside those of each new cohort."""
    external = (each for each in validations.items() if each[1].held_out.setting == "external")
    frames: dict[str, Any] = {name: checked._new_rows for name, checked in external}
    hidden = identifiers(fit) + identifying_strata(fit)
    names = [name for name in fit.model.pipeline.inputs if name not in hidden][:_MOST_VARIABLES]
    if not (frames and names):
        return []
    counts = [f"{name}: {validations[name].held_out.describe_rows()}." for name in frames]
    if study := fit.study:
        own = "Recalibration" if fit.procedure.steps.learned else "Development"
        own += " (fitted)" * (own in frames)
        frames = {own: study.frame.iloc[study.task.rows]} | frames
    if min(map(len, frames.values())) < _SMALLEST_GROUP:
        return [Bullets(tuple(counts)), f"A table would disclose so few {unit(fit)}."]
    levels = {name: fit.input_levels[name] for name in names}
    parts = (as_fitted(each, levels).rename(columns=str)[names] for each in frames.values())
    frame, by = pd.concat(parts, ignore_index=True), max(names, key=len) + " cohort"
    frame[by] = pd.Categorical(np.repeat([*frames], [*map(len, frames.values())]), [*frames])
    labels = {name: fit.cohort.labels[name] for name in names if name in fit.cohort.labels}
    described = table_one(frame, by, labels=labels | {by: "cohort"}, p_values=False).table()
    remarks = ["The table counts each row once, whatever its weight."]
    return [Bullets(tuple(counts)), described, *remarks * (fit.cohort.weights is not None)]

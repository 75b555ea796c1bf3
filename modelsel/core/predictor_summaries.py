"""What tables say of the predictors in the training rows, before any resampling step.

A class of fit that prints coefficients declares ``level_counts = remembered(level_counts)`` and
``quartile_ranges = remembered(quartile_ranges)``, so that both are saved with it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit, Value, remembered
from modelsel.formula import Columns, Encoding
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.layout import Part


def recall(fit: Fit, summary: Callable[[Fit], Value]) -> Value:
    """One of this module's summaries, worked out once for any class of fit."""
    return remembered(summary).__get__(fit, type(fit))


def level_counts(fit: Fit) -> dict[str, Floats]:
    """For each factor, a row per level: its size, then its events in each modelled class."""
    factors = [part for part in formula_parts(fit) if part.kind == "factor"]
    if not factors:
        return {}
    task, outcome = fit.require_study().task, fit.outcome
    y, read = task.y[task.rows], _training_reader(fit)
    size = np.ones(len(y)) if task.trials is None else task.trials[task.rows]
    if outcome.classes:
        tallied = [size, *(y == code for code in range(1, len(outcome.classes)))]
    else:
        tallied = [size, y * size] if outcome.kind in ("binary", "count") else [size]
    counts: dict[str, Any] = {}
    for part in factors:
        codes: Ints = read(part)
        counts[part.label] = np.column_stack(
            [np.bincount(codes, each, len(part.levels)) for each in tallied]
        )
    return counts


def quartile_ranges(fit: Fit) -> dict[str, float]:
    """The interquartile range of each numeric variable, as R's `IQR`."""
    read = _training_reader(fit)
    numeric = [part for part in formula_parts(fit) if part.kind == "numeric"]
    return {part.label: float(np.ptp(np.quantile(read(part), [0.25, 0.75]))) for part in numeric}


def formula_parts(fit: Fit) -> list[Part]:
    """The variables of the model's formula, once each."""
    terms = fit.model.pipeline.encoding.layout.terms
    return list({part.label: part for term in terms for part in term.parts}.values())


def prepared(fit: Fit, columns: Columns) -> Columns:
    """`columns` as the formula sees them."""
    for column_map in fit.model.pipeline.column_maps:
        columns = column_map.apply(columns)
    return columns


def _training_reader(fit: Fit) -> Callable[[Part], Any]:
    columns = prepared(fit, fit.require_study().task.usable_columns())
    return reader(fit.model.pipeline.encoding, columns)


def reader(encoding: Encoding, columns: Columns) -> Callable[[Part], Any]:
    """A function from a variable to its numbers or level codes in `columns`."""
    formula, learned = encoding.formula, encoding.learned
    evaluator = Evaluator(columns, dict(learned), formula.predictors, earlier=learned)

    def read(part: Part) -> Any:
        variable = formula.variables[part.label]
        if part.levels:
            return evaluator.codes(variable, evaluator.column(variable), part.levels)
        return evaluator.numeric(variable)

    return read

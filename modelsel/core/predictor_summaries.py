"""What tables say of the predictors in the training rows, before any resampling step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Pipeline
from modelsel.core.task import Task
from modelsel.formula import Columns, Encoding
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.layout import Part


def level_counts(pipeline: Pipeline, task: Task) -> dict[str, Floats]:
    """For each factor, a row per level: its size, then its events in each modelled class."""
    factors = [part for part in pipeline.parts if part.kind == "factor"]
    if not factors:
        return {}
    outcome = task.outcome
    y, read = task.y[task.rows], reader(pipeline.encoding, pipeline.prepared(task.usable_columns()))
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


def quartile_ranges(pipeline: Pipeline, task: Task) -> dict[str, float]:
    """The interquartile range of each numeric variable, as R's `IQR`."""
    read = reader(pipeline.encoding, pipeline.prepared(task.usable_columns()))
    numeric = [part for part in pipeline.parts if part.kind == "numeric"]
    return {part.label: float(np.ptp(np.quantile(read(part), [0.25, 0.75]))) for part in numeric}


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

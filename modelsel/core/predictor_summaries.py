"""What tables say of the predictors in the training rows, before any resampling step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import Pipeline
from modelsel.core.task import Task
from modelsel.formula import Columns, Encoding
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.layout import Part


def level_counts(pipeline: Pipeline, task: Task) -> dict[str, Floats]:
    """For each factor or 0/1 number, a row per level: its size, then its events in each class."""
    columns, seen = task.completed()
    read, tallied = reader(pipeline.encoding, pipeline.prepared(columns)), task.kind.tally(seen)

    def counted(part: Part) -> Floats:
        codes = read(part).astype(np.intp)
        return np.column_stack([np.bincount(codes, each, len(part.levels)) for each in tallied])

    return {
        part.label: counted(part)
        for part in pipeline.parts
        if part.kind == "factor" or (part.kind == "numeric" and is_zero_or_one(read(part)))
    }


def is_zero_or_one(values: Floats) -> bool:
    """Whether they are those two, and both occur."""
    return bool(0 < np.count_nonzero(values) == np.count_nonzero(values == 1) < len(values))


def quartile_ranges(pipeline: Pipeline, task: Task) -> dict[str, float]:
    """The interquartile range of each numeric variable, as R's `IQR`."""
    columns, seen = task.completed()
    read = reader(pipeline.encoding, pipeline.prepared(columns))
    numeric = [part for part in pipeline.parts if part.kind == "numeric"]
    quartiles = partial(seen.quantiles, shares=[0.25, 0.75])
    return {part.label: float(np.ptp(quartiles(read(part)))) for part in numeric}


def evaluator_of(encoding: Encoding, columns: Columns) -> Evaluator:
    learned = encoding.learned
    return Evaluator(columns, dict(learned), encoding.formula.predictors, earlier=learned)


def reader(encoding: Encoding, columns: Columns) -> Callable[[Part], Any]:
    """A function from a variable to its numbers or level codes in `columns`."""
    formula, evaluator = encoding.formula, evaluator_of(encoding, columns)

    def read(part: Part) -> Any:
        variable = formula.variables[part.label]
        if part.levels:
            return evaluator.codes(variable, evaluator.column(variable), part.levels)
        return evaluator.numeric(variable)

    return read

"""Splitting the rows by `by=` and setting them by `at=`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from modelsel.core.predictor_summaries import reader
from modelsel.errors import ModelselError
from modelsel.estimands.rows import Rows
from modelsel.estimands.variables import Level, as_list, only_part
from modelsel.formula import Columns, Factor, Formula, left_side, parse
from modelsel.formula.expressions import label
from modelsel.formula.factors import LOGICAL, as_factor

_MOST_GROUPS = 200
_MOST_CODES = 12  # a number with more values is a measurement


class Group(NamedTuple):
    """Some rows, and the level of each `by` and `at` variable that they have."""

    levels: tuple[str, ...]
    rows: Rows


def groupings(rows: Rows, by: Any) -> dict[str, Factor]:
    """For each column or expression in `by=`, the group of every row."""
    return {text: grouping(rows, text) for text in as_list(by)}


def grouping(rows: Rows, text: Any) -> Factor:
    study, pipeline = rows.fit.require_study(), rows.fit.model.pipeline
    formula = grouping_formula(rows, text)
    if (part := only_part(rows.fit, text)) and part.levels:
        return Factor(reader(pipeline.encoding, rows.columns)(part), part.levels)
    names = formula.response_variables
    columns = Columns.from_frame(study.frame, names).take(rows.positions)
    gappy = columns.gappy.intersection(pipeline.inputs)
    (column,) = left_side(formula, columns.replace({name: rows.columns[name] for name in gappy}))
    found = as_factor(column)
    count = np.count_nonzero(found.counts())
    if count > _MOST_CODES and not isinstance(column, Factor):
        example = f"{label(text) if text in names else text} > {np.nanmedian(column):g}"
        raise ModelselError(
            f'by={text!r} is a measurement: give a condition such as "{example}", or use cut().'
        )
    if count > _MOST_GROUPS:
        raise ModelselError(
            f"by={text!r} has {count:,} levels, past the limit of {_MOST_GROUPS}: merge some."
        )
    if not count:
        raise ModelselError(f"by={text!r} is missing in every row used: choose another column.")
    return found


def grouping_formula(rows: Rows, text: Any) -> Formula:
    """One whose left side is the column, or the expression, that `text` spells."""
    if not isinstance(text, str):
        raise ModelselError(
            f'by must name columns, or give conditions such as "age >= 65", not {text!r}.'
        )
    headers = rows.fit.require_study().frame.columns
    return parse(f"I({label(text) if text in map(str, headers) else text}) ~ 1", headers)


def split(rows: Rows, by: Sequence[Factor], at: Mapping[str, list[Level]]) -> Iterator[Group]:
    """Each combination of groups that occurs, at each combination of settings."""
    codes = np.array([factor.codes for factor in by]).T
    cells = np.unique(codes[(codes >= 0).all(axis=1)], axis=0).tolist() if by else [[]]
    if not cells:
        raise ModelselError("No row has a value in every column of by=: give fewer.")
    for cell in cells:
        own = rows.take(np.flatnonzero((codes == cell).all(axis=1))) if by else rows
        names = [factor.levels[code] for factor, code in zip(by, cell, strict=True)]
        for levels in product(*at.values()):
            values = {name: level.value for name, level in zip(at, levels, strict=True)}
            yield Group((*names, *(level.label for level in levels)), own.set(values))


def in_words(level: str) -> str:
    """A condition's TRUE and FALSE as a reader would put them."""
    return dict(zip(LOGICAL, ("no", "yes"), strict=True)).get(level, level)

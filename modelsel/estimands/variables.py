"""A predictor as a user means it: the values to compare it at, or how it moves the design."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import Fit
from modelsel.core.predictor_summaries import reader
from modelsel.errors import ModelselError, hint
from modelsel.estimands.rows import Rows
from modelsel.formula import Column, Factor, Part
from modelsel.formula.expressions import BASES, Call, Expression, sources
from modelsel.formula.factors import as_factor, level_text
from modelsel.formula.functions.signatures import MATHS, SUMMARIES
from modelsel.inference.margins import Change
from modelsel.interpretation.amounts import as_modelled, is_date, spelt_value
from modelsel.models.glm.fit import LinearFit

# What a number can pass through and keep a slope. Any other function is taken to make it jump.
_CONTINUOUS = {
    *("(", "+", "*", "/", "^", "I", "Q", "log", "pmin", "pmax", "ifelse", "scale", "te"),
    *("as.numeric", "as.double", *BASES, *MATHS),
} - {"sign", "floor", "ceiling", "trunc"}
_STEP = 1e-5  # of a number's size, but within a range that its spread sets


class Level(NamedTuple):
    """One value of a predictor: as it is shown, and as a prepared column of one row."""

    label: str
    value: Column


def as_list(given: Any) -> list[Any]:
    """An option that takes one thing or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def parts_of(fit: Fit, name: str) -> list[Part]:
    return [part for part in fit.model.pipeline.parts if name in part.sources]


def predictor(fit: LinearFit, given: Any, *, or_offset: bool = False) -> str:
    """The column that a user names, itself or through a term such as ``ns(age, 3)``."""
    pipeline = fit.model.pipeline
    known = [*pipeline.predictors, *sources(*fit.procedure.formula.offsets) * or_offset]
    if name := str(given) if str(given) in known else pipeline.predictor(given):
        return name
    if fit.statistics.after_selection and str(given) in fit.procedure.formula.predictors:
        raise ModelselError(
            f"The search left out {given!r}, so the model has no estimate for it, which does not "
            f"make its effect 0: search again with keep={given!r}."
        )
    advice = hint(given, known) if known else "It has none."
    raise ModelselError(f"{given!r} is not a predictor of the model. {advice}")


def only_part(fit: Fit, name: str) -> Part | None:
    """The variable of the formula through which a column enters, if they have only each other."""
    parts = parts_of(fit, name)
    return parts[0] if [part.sources for part in parts] == [(name,)] else None


def own_levels(rows: Rows, name: str) -> list[Level]:
    """The categories of a predictor, in the model's order. A measurement has none."""
    column, encoding = rows.columns[name], rows.fit.model.pipeline.encoding
    if (part := only_part(rows.fit, name)) and part.levels:
        codes, labels = reader(encoding, rows.columns)(part), part.levels
    elif has_categories(rows, name):
        factor = as_factor(column)
        codes, labels = factor.codes, factor.levels
    else:
        return []
    present, firsts = np.unique(codes, return_index=True)
    pairs = zip(present.tolist(), firsts[:, None], strict=True)
    return [Level(labels[code], column.take(first)) for code, first in pairs if code >= 0]


def has_categories(rows: Rows, name: str) -> bool:
    """Whether it is text, a declared factor, or 0 and 1."""
    column = rows.columns[name]
    if isinstance(column, Factor) or name in rows.fit.procedure.formula.categorical:
        return True
    return column[0] in (0, 1) and bool(((column == 0) | (column == 1)).all())


def given_levels(rows: Rows, name: str, values: Any, option: str) -> list[Level]:
    """The values that a user gave in `option`, as labels of levels or in the data's units."""
    own = {level.label: level for level in own_levels(rows, name)}
    is_number, found = rows.numbers(name) is not None, {}
    is_free = is_number and name not in rows.fit.procedure.formula.categorical
    for given in as_list(values):
        value = as_modelled(rows.fit, name, given) if is_free else given
        label = level_text(value.item() if isinstance(value, np.generic) else value)
        code = Factor(np.zeros(1, np.intp), (label,)).codes_in(tuple(own))[0]
        if code >= 0:
            level = list(own.values())[code]
        elif is_number and isinstance(value, Real) and np.isfinite(float(value)):
            if is_date(rows.fit, name):
                label = spelt_value(rows.fit, name, float(value))
            level = Level(label, _prepared(rows, name, float(value)))
        else:
            advice = "Give a number." if is_free or not own else hint(label, own)
            raise ModelselError(f"In {option}, {name} cannot be {given!r}. {advice}")
        found[level.label] = level
    if not found:
        raise ModelselError(f"In {option}, {name} has no value: give at least one.")
    return list(found.values())


def _prepared(rows: Rows, name: str, value: float) -> Column:
    if not isinstance(rows.columns[name], Factor):
        return np.array([value])
    one = rows.fit.require_study().task.columns.take(rows.positions[:1])
    return rows.fit.model.pipeline.prepared(one.replace({name: np.array([value])}))[name]


def settings(rows: Rows, at: Any) -> dict[str, list[Level]]:
    """A user's `at=`."""
    if not isinstance(at, Mapping | None):
        raise ModelselError('at must map predictors to values, such as {"age": [40, 60]}.')
    given = {predictor(rows.fit, name, or_offset=True): x for name, x in (at or {}).items()}
    return {name: given_levels(rows, name, values, "at=") for name, values in given.items()}


def beyond_the_data(rows: Rows, chosen: Mapping[str, list[Level]]) -> list[str]:
    """A note for each number that was set outside its range."""
    notes = []
    for name, levels in chosen.items():
        column = rows.columns[name]
        if not isinstance(column, Factor):
            values = np.array([level.value for level in levels])
            low, high = np.nanmin(column), np.nanmax(column)
            is_outside = values.min() < low or values.max() > high
            if is_outside and name in rows.fit.model.pipeline.predictors:
                ends = " to ".join(spelt_value(rows.fit, name, end) for end in (low, high))
                notes.append(
                    f"{name} was set outside its range in the data, {ends}, where the model is "
                    "a guess."
                )
    return notes


def change_of(rows: Rows, name: str, spread: float) -> Change:
    """How fast a number moves the design, and the columns of any random effects."""
    change, encoding = _fixed_change(rows, name, spread), rows.fit.model.pipeline.encoding
    if not (encoding.random and name in encoding.random.formula.predictors):
        return change
    values = rows.columns.numeric(name)
    step = _step(values, spread)
    above, below = (
        encoding.varying(rows.columns.replace({name: values + h})) for h in (step, -step)
    )
    return change._replace(varying=(above - below) / (2 * step[:, None]))


def _step(values: Floats, spread: float) -> Floats:
    return _STEP * np.clip(np.abs(values), 1e-3 * spread, spread)


def _fixed_change(rows: Rows, name: str, spread: float) -> Change:
    """By a central difference, unless the number is a column of the design."""
    pipeline, values = rows.fit.model.pipeline, rows.columns.numeric(name)
    formula, layout = pipeline.encoding.formula, pipeline.layout
    own = [t.label for t in layout.terms if any(name in part.sources for part in t.parts)]
    is_in_offset = name in sources(*formula.offsets)
    if own == [formula.bare.get(name)] and not (pipeline.matrix_maps or is_in_offset):
        return Change(layout.columns_of(own), np.ones((1, 1)), 0.0, spread)
    labels = own
    if pipeline.matrix_maps:  # A step may mix the number into other terms.
        others = pipeline.select([each for each in layout.labels if each not in own])
        labels = list(layout.labels) if name in others.encoding.formula.predictors else own
    narrow = replace(pipeline, column_maps=()).select(labels)
    step = _step(values, spread)
    ends = values + step, values - step
    above, below = (narrow.design(rows.columns.replace({name: end})) for end in ends)
    width = ends[0] - ends[1]
    offset = np.subtract(above[1], below[1]) / width if is_in_offset else 0.0  # type: ignore[arg-type]
    return Change(layout.columns_of(labels), (above[0] - below[0]) / width[:, None], offset, spread)


def _jumps(node: Expression, name: str) -> bool:
    if not isinstance(node, Call) or name not in sources(node):
        return False
    if node.function in (*SUMMARIES, "quantile", "length"):  # learned once, and so a constant
        return False
    is_tested = node.function == "ifelse" and name in sources(node.arguments["test"])
    is_cut = is_tested or node.function not in _CONTINUOUS
    return is_cut or any(_jumps(arg, name) for arg in node.args)


def is_smooth(rows: Rows, name: str, spread: float) -> bool:
    """Whether the model has a slope in a number, rather than steps or jumps."""
    variables, parts = rows.fit.model.pipeline.encoding.formula.variables, parts_of(rows.fit, name)
    roots = (*(variables[part.label] for part in parts), *rows.fit.procedure.formula.offsets)
    if any(_jumps(root, name) for root in roots) or any(part.levels for part in parts):
        return False
    try:
        change = change_of(rows, name, spread)
    except ModelselError:  # such as sqrt(x) at 0, where the slope is infinite
        return False
    if not rows.fit.model.pipeline.matrix_maps:
        return True
    # What a step does cannot be read from the formula, but a jump is far steeper than any curve.
    rise = np.abs(change.x).max(axis=0, initial=0) * _STEP * spread
    reach = np.ptp(rows.fit.own_sample.data.x[:, change.columns], axis=0)
    return bool(rise.any() and (rise <= 0.1 * reach + 1e-9).all())

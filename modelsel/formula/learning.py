"""A formula's first meeting with its data: the outcome, the usable rows and the encoding."""

from itertools import compress

import numpy as np

from modelsel.arrays import Ints, Mask
from modelsel.errors import ModelselError, listing
from modelsel.formula import unusable_columns
from modelsel.formula.call_arguments import MAX_DEGREE
from modelsel.formula.columns import Columns
from modelsel.formula.encoding import Encoding, factor_part
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.expressions import BASES, Call, Expression, Literal, label, sources
from modelsel.formula.factors import Column, Factor, gaps
from modelsel.formula.layout import Part, check_design_size, lay_out
from modelsel.formula.terms import Formula
from modelsel.formula.transforms import Transform


def left_side(
    formula: Formula, columns: Columns, encoding: Encoding | None = None
) -> tuple[Column, ...]:
    """The outcome: one column, or two for ``cbind``.

    For new data, give the `encoding`, so that an outcome such as ``scale(y)`` keeps its constants.
    """
    unusable_columns.check_codes(formula, columns)
    if isinstance(formula.response, str):
        unusable_columns.check_text(columns, formula.response, most_levels=5)
    earlier = None if encoding is None else encoding.outcome
    evaluator = Evaluator(columns, dict(earlier or {}), formula.predictors, earlier=earlier)
    return _outcome(formula.response, evaluator)


def incomplete_rows(formula: Formula, columns: Columns) -> Mask:
    """The rows in which a predictor or an offset is missing, as given or as computed."""
    rows = columns.missing(formula.bare)
    if formula.derived or formula.offsets:
        unusable_columns.check_present(columns, formula.predictors)
        evaluator = Evaluator(columns, needed=formula.predictors + formula.response_variables)
        for variable in (*formula.derived, *formula.offsets):
            rows |= gaps(evaluator.column(_input_of(variable)))
    return rows


def learn_encoding(formula: Formula, columns: Columns, usable: Mask | None = None) -> Encoding:
    """Learn transforms from all rows and levels from the `usable` ones, as R does."""
    unusable_columns.check_present(columns, formula.predictors)
    rows = np.arange(columns.n_rows) if usable is None else np.flatnonzero(usable)
    evaluator = Evaluator(columns, rows=True if usable is None else usable)
    factors = [
        name
        for name, column in columns.loose.items()
        if isinstance(column, Factor) and name in formula.bare
    ]
    flat, notes = unusable_columns.screen_numbers(formula, columns, rows, skip=set(factors))
    constant = [formula.bare[name] for name in flat if _is_idle(columns[name], rows, formula)]
    parts = []
    variables: list[Expression] = [*factors, *formula.derived]
    for variable in variables:
        if isinstance(variable, str):
            unusable_columns.check_factor(formula, columns, variable, rows)
        value = evaluator.column(_input_of(variable))
        if gaps(value)[rows].all():
            raise ModelselError(f"{label(variable)} is missing in every usable row; leave it out.")
        if _is_idle(value, rows, formula):
            constant.append(label(variable))
        else:
            parts.append(_describe(variable, value, rows, evaluator))
    for offset in formula.offsets:
        evaluator.numeric(offset)
    notes = [*formula.notes, *notes]
    if constant:
        formula, note = _without(formula, constant)
        notes.append(note)
    used = tuple(part for part in parts if part.label in formula.variables)
    layout = lay_out(formula, used)
    check_design_size(len(rows), len(layout.names))
    outcome = _learn_outcome(formula, columns)
    return Encoding(formula, layout, used, evaluator.learned, tuple(notes), outcome)


def _outcome(left: Expression, evaluator: Evaluator) -> tuple[Column, ...]:
    if isinstance(left, Call) and left.function == "cbind":
        return tuple(map(evaluator.numeric, left.args))
    return (evaluator.column(left),)


def _learn_outcome(formula: Formula, columns: Columns) -> dict[str, Transform]:
    evaluator = Evaluator(columns, rows=False)
    if all(name in columns for name in formula.response_variables):
        _outcome(formula.response, evaluator)
    return evaluator.learned


def _input_of(variable: Expression) -> Expression:
    """The one column that a basis is built on; any other variable itself."""
    if isinstance(variable, Call) and variable.function in BASES:
        return variable.arguments["x"]
    return variable


def _is_idle(column: Column, rows: Ints, formula: Formula) -> bool:
    """Whether a column is constant, and not standing in for a removed intercept."""
    if isinstance(column, Factor):
        return int(np.count_nonzero(column.take(rows).counts())) < 2
    values = column[rows]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return not low < high and (formula.intercept or not abs(low) > 0)


def _describe(variable: Expression, value: Column, rows: Ints, evaluator: Evaluator) -> Part:
    text, names = label(variable), sources(variable)
    if isinstance(variable, Call) and variable.function in BASES:
        width = evaluator.basis(variable).shape[1]
        suffixes = tuple(map(str, range(1, width + 1))) if width > 1 else ("",)
        return Part(text, names, "basis", suffixes=suffixes)
    if not isinstance(value, Factor):
        return Part(text, names)
    levels = tuple(compress(value.levels, value.take(rows).counts()))
    if isinstance(variable, Call) and variable.function == "C":
        contrast = variable.arguments.get("contr")
        if isinstance(contrast, Literal) and contrast.value == "poly":
            if len(levels) > MAX_DEGREE:
                raise ModelselError(f"{text} has over {MAX_DEGREE} levels; use poly() or ns().")
            degrees = (".L", ".Q", ".C", *(f"^{k}" for k in range(4, len(levels))))
            return Part(text, names, "basis", levels, None, degrees[: len(levels) - 1])
    return factor_part(text, names, levels)


def _without(formula: Formula, constant: list[str]) -> tuple[Formula, str]:
    """The formula less the terms with a constant variable, and a sentence that says so."""
    idle = set(constant)
    kept = {":".join(term): None for term in formula.terms if idle.isdisjoint(term)}
    also = [text for text in formula.labels if text not in kept and text not in idle]
    has, it_was = ("has", "it was") if len(constant) == 1 else ("each have", "they were")
    note = f"{listing(constant)} {has} only one value in the rows used, so {it_was} left out"
    return formula.restrict(kept), note + (f", along with {listing(also)}." if also else ".")

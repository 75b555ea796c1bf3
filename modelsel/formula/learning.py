"""A formula's first meeting with its data: the outcome, the usable rows and the encoding."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from modelsel.arrays import Ints, Mask
from modelsel.errors import ModelselError, listing
from modelsel.formula import unusable_columns
from modelsel.formula.columns import Columns
from modelsel.formula.contrasts import coded_part, factor_part
from modelsel.formula.encoding import Encoding, curve_part
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.expressions import (
    Call,
    Expression,
    calls,
    follow_up_of,
    inputs,
    is_curve,
    label,
    sources,
)
from modelsel.formula.factors import Column, Factor, as_factor, gaps
from modelsel.formula.functions.call_arguments import Options
from modelsel.formula.layout import Part, check_design_size, lay_out
from modelsel.formula.terms import Formula
from modelsel.formula.transforms import Transform


def left_side(
    formula: Formula, columns: Columns, encoding: Encoding | None = None
) -> tuple[Column, ...]:
    """The outcome, and then any strata as one factor.

    An outcome is one column, two for ``cbind``, or for ``Surv`` any start, the time and the status.

    For new data, give the `encoding`, so that an outcome such as ``scale(y)`` keeps its constants.
    """
    unusable_columns.check_codes(formula, columns)
    if isinstance(formula.response, str):
        unusable_columns.check_text(columns, formula.response, most_levels=5)
    earlier = None if encoding is None else encoding.outcome
    evaluator = Evaluator(columns, dict(earlier or {}), formula.required, earlier=earlier)
    return _outcome(formula, evaluator)


def strata_in(encoding: Encoding, columns: Columns) -> Factor | None:
    """Each row's combination of the formula's strata, if it has any."""
    if not (stratifier := encoding.formula.stratifier):
        return None
    evaluator = Evaluator(columns, dict(encoding.outcome), earlier=encoding.outcome)
    return as_factor(evaluator.column(stratifier))


def incomplete_rows(formula: Formula, columns: Columns) -> Mask:
    """The rows in which a predictor or an offset is missing, as given or as computed."""
    rows = columns.missing(formula.bare)
    if formula.derived or formula.offsets:
        unusable_columns.check_present(columns, formula.predictors)
        evaluator = Evaluator(columns, needed=formula.required + formula.response_variables)
        for variable in (*formula.derived, *formula.offsets):
            for each in _inputs_of(variable):
                if (own := gaps(evaluator.column(each))).all():
                    raise ModelselError(f"{label(each)} is missing in every row; check the term.")
                rows |= own
    return rows | incomplete_rows(formula.random.formula, columns) if formula.random else rows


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
        values = list(map(evaluator.column, _inputs_of(variable)))
        if any(gaps(value)[rows].all() for value in values):
            raise ModelselError(f"{label(variable)} is missing in every usable row; leave it out.")
        if all(_is_idle(value, rows, formula) for value in values):
            constant.append(label(variable))
        else:
            parts.append(_describe(variable, values[0].take(rows), evaluator))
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
    random = learn_encoding(formula.random.formula, columns, usable) if formula.random else None
    notes += [note for note in random.notes if note not in notes] if random else []
    return Encoding(formula, layout, used, evaluator.learned, tuple(notes), outcome, random)


def declared_encoding(formula: Formula, factors: Mapping[str, Factor]) -> Encoding:
    """That of a formula with no data, whose `factors` have a row for each of their levels.

    It is learned twice from invented rows. Whatever differs depends on the data, and is refused.
    """
    first, second = (_from_invented_rows(formula, factors, seed) for seed in (1, 2))
    unsettled = [text for text, learned in first.learned.items() if learned != second.learned[text]]
    unsettled += [part.label for part in first.parts if part not in second.parts]
    if unsettled:
        raise ModelselError(
            f"{unsettled[0]} depends on the data that it was fitted to: write its constants out, "
            "as in rcs(age, c(40, 55, 70)), I((age - 60) / 10) or cut(age, c(0, 65, Inf)), or "
            "list its levels."
        )
    return first


def _from_invented_rows(formula: Formula, factors: Mapping[str, Factor], seed: int) -> Encoding:
    random, size = np.random.default_rng(seed), 2000

    def invented(name: str) -> Column:
        if name in factors:
            return factors[name].take(random.integers(len(factors[name].levels), size=size))
        return random.lognormal(seed, 3, size)

    columns = Columns.from_arrays({name: invented(name) for name in formula.predictors}, size)
    evaluator, parts = Evaluator(columns, rows=False), []
    variables: list[Expression] = [*filter(factors.__contains__, formula.bare), *formula.derived]
    for variable in variables:
        value = evaluator.column(_inputs_of(variable)[0])
        if isinstance(value, Factor):
            value = replace(value, codes=np.arange(len(value.levels)))
        parts.append(_describe(variable, value, evaluator))
    for offset in formula.offsets:
        evaluator.numeric(offset)
    return Encoding(
        formula, lay_out(formula, tuple(parts)), tuple(parts), evaluator.learned, (), {}
    )


def _outcome(formula: Formula, evaluator: Evaluator) -> tuple[Column, ...]:
    left = formula.response
    strata = [evaluator.column(formula.stratifier)] if formula.stratifier else []
    if isinstance(left, Call) and left.function == "cbind":
        return (*map(evaluator.numeric, left.args), *strata)
    if isinstance(left, Call) and left.function == "Surv":
        times, status = follow_up_of(left)
        if len(times) == 1 and evaluator.columns.times.get(label(times[0])) == "dates":
            raise ModelselError(
                f"{label(times[0])} holds dates, but Surv() needs the time since follow-up began: "
                f"subtract that date, as in Surv({label(times[0])} - entry, status)."
            )
        ended = evaluator.column(status) if status else np.ones(evaluator.columns.n_rows)
        return (*map(evaluator.numeric, times), ended, *strata)
    return (evaluator.column(left), *strata)


def _learn_outcome(formula: Formula, columns: Columns) -> dict[str, Transform]:
    evaluator = Evaluator(columns, rows=False)
    if all(name in columns for name in formula.response_variables):
        _outcome(formula, evaluator)
    return evaluator.learned


def _inputs_of(variable: Expression) -> list[Expression]:
    """The columns that a curve is built on; any other variable itself."""
    return inputs(variable) if isinstance(variable, Call) and is_curve(variable) else [variable]


def _is_idle(column: Column, rows: Ints, formula: Formula) -> bool:
    """Whether a column is constant, and not standing in for a removed intercept."""
    if isinstance(column, Factor):
        return int(np.count_nonzero(column.take(rows).counts())) < 2
    values = column[rows]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return not low < high and (formula.has_constant or not abs(low) > 0)


def _describe(variable: Expression, value: Column, evaluator: Evaluator) -> Part:
    if isinstance(variable, Call) and is_curve(variable):
        return curve_part(variable, evaluator.basis(variable).shape[1])
    if not isinstance(value, Factor):
        return Part(label(variable), sources(variable))
    levels = tuple(compress(value.levels, value.counts()))
    return _coded(factor_part(label(variable), sources(variable), levels), variable, evaluator)


def _coded(plain: Part, node: Expression, evaluator: Evaluator) -> Part:
    """A factor, with any contrast that the formula asks for: by name, or by calling it ordered."""
    if not isinstance(node, Call):
        return plain
    if calls(node, "C") and evaluator.option(node, lambda o: o.given.keys() - {"levels"}):
        return evaluator.option(node, partial(coded_part, plain))
    switch = "ordered_result" if calls(node, "cut") else "ordered"
    is_stated = calls(node, "factor", "cut") and switch in node.arguments
    if calls(node, "ordered", "as.ordered") or (
        is_stated and evaluator.option(node, lambda options: options.flag(switch, False))
    ):
        return evaluator.option(node, lambda _: coded_part(plain, Options({"contr": ("poly",)})))
    if calls(node, "(", "I"):
        return _coded(plain, node.args[0], evaluator)
    passes_on = calls(node, "factor", "as.factor", "droplevels", "C") and not is_stated
    return _coded(plain, node.arguments["x"], evaluator) if passes_on else plain


def _without(formula: Formula, constant: list[str]) -> tuple[Formula, str]:
    """The formula less the terms with a constant variable, and a sentence that says so."""
    idle = set(constant)
    kept = {":".join(term): None for term in formula.terms if idle.isdisjoint(term)}
    also = [text for text in formula.labels if text not in kept and text not in idle]
    has, it_was = ("has", "it was") if len(constant) == 1 else ("each have", "they were")
    note = f"{listing(constant)} {has} only one value in the rows used, so {it_was} left out"
    return formula.restrict(kept), note + (f", along with {listing(also)}." if also else ".")

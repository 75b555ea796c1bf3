"""A formula's variables as a program.

Arithmetic is recorded as it is done. Whatever acts on categories is instead worked out now, by the
formula's own evaluator, for every combination of them, and becomes a table to look up.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np

from modelsel.errors import ModelselError
from modelsel.formula import Column, Columns, Encoding, Factor, Part
from modelsel.formula.contrasts import contrast_matrix
from modelsel.formula.dates import compares_with_dates, in_days
from modelsel.formula.evaluator import Evaluator, Value
from modelsel.formula.expressions import (
    FACTOR_MAKERS,
    JOINERS,
    Call,
    Expression,
    inputs,
    is_curve,
)
from modelsel.formula.factors import spelt_number
from modelsel.formula.functions.call_arguments import plain_degree
from modelsel.formula.functions.maths import ARITHMETIC, COMPARISONS
from modelsel.formula.functions.signatures import AS_NUMBERS, parameters
from modelsel.formula.transforms import BinNumbers, Bins, Levels, Ranks, Summary, Transform
from modelsel.reporting.calculator.curves import basis
from modelsel.reporting.calculator.program import Node, joined, node, unless

_LARGEST_TABLE = 100_000


class Category(NamedTuple):
    """One of the `values`, by its `position`, which is NaN for a gap."""

    position: Any
    values: tuple[Any, ...]

    @classmethod
    def of_number(cls, number: Any, values: Sequence[float]) -> "Category":
        matches = np.abs(number - np.array(values)) <= 1e-14 * np.abs(number)
        return cls(unless(np.sum(matches) == 0, np.argmax(matches)), tuple(values))

    @classmethod
    def of_truth(cls, truth: Any, *operands: Any) -> "Category":
        return cls(unless(np.isnan(np.sum(joined(operands))), truth), (False, True))

    @classmethod
    def of_bins(cls, bins: Bins, number: Any) -> "Category":
        (low, *inner, high), is_past = bins.breaks, np.greater if bins.right else np.greater_equal
        is_inside = is_past(number, low) & (1 - is_past(number, high))
        is_inside = (number >= low) & (number <= high) if bins.closed else is_inside
        return cls(unless(1 - is_inside, np.sum(is_past(number, np.array(inner)))), bins.labels)

    @property
    def factor(self) -> Factor:
        """A row for each value, and then one with a gap."""
        return Factor.of(np.append(np.arange(len(self.values)), -1), self.values)

    @property
    def row(self) -> Any:
        """Its row of the `factor`."""
        return np.where(np.isnan(self.position), len(self.values), self.position)


@dataclass(frozen=True)
class _Supposing(Evaluator):
    """It takes a call's values from a column of that name, if there is one."""

    def _value(self, node: Expression) -> Value:
        if isinstance(node, Call) and node.text in self.columns:
            return self.columns[node.text]
        return super()._value(node)


@dataclass(frozen=True)
class Variables:
    """`columns` has a `Node` or a `Category` for each input. `levels` are by `known_levels`."""

    columns: Mapping[str, Any]
    learned: Mapping[str, Transform] = field(default_factory=dict)
    levels: Mapping[Expression, Sequence[str]] = field(default_factory=dict)

    def design(self, encoding: Encoding) -> Any:
        """The row of the encoding's matrix."""
        terms, variables = encoding.layout.terms, encoding.formula.variables
        parts = {part for term in terms for part in term.parts}
        own = {part: joined([self._columns_of(part, variables[part.label])]) for part in parts}
        products = []
        for first, *others in (term.parts for term in terms):
            product = own[first]
            for part in others:
                product = joined([np.outer(own[part], product)])
            products.append(product)
        return joined(products)

    def _columns_of(self, part: Part, variable: Expression) -> Any:
        if part.levels:
            category, count = self.category(variable), len(part.levels)
            codes = self._evaluator().codes(variable, category.factor, part.levels)
            table = contrast_matrix(part).T if part.kind == "basis" else np.eye(count)
            table = np.where(codes[:, None] < 0, np.nan, table[codes, -len(part.suffixes) :])
            return node(table)[category.row]
        if not (isinstance(variable, Call) and is_curve(variable)):
            return self.number(variable)
        xs = list(map(self.number, inputs(variable)))
        if degree := self._evaluator().option(variable, partial(plain_degree, variable.function)):
            return xs[0] ** np.arange(1, degree + 1)
        return basis(self.learned[variable.text], *xs)

    def number(self, expression: Expression) -> Any:
        value = self._value(expression)
        if isinstance(value, Category):
            return node(np.array([*value.values, np.nan], dtype=float))[value.row]
        return node(value[0]) if isinstance(value, tuple) else value

    def category(self, expression: Expression) -> Category:
        """A number is taken as one of the levels by which the model knows it."""
        if isinstance(value := self._value(expression), Category):
            return value
        numbers = list(map(spelt_number, self.levels.get(expression, ())))
        if not numbers or np.isnan(numbers).any():
            raise ModelselError(
                f"A calculator cannot list the values of {_key(expression)}: make it a column of "
                "the data."
            )
        return Category.of_number(value, numbers)

    def _value(self, expression: Expression) -> Any:
        """A `Node`, a `Category` or some constants."""
        if isinstance(expression, str):
            return self.columns[expression]
        if not isinstance(expression, Call) or self._is_constant(expression):
            return self._evaluator()._value(expression)
        call, learned = expression, self.learned.get(expression.text)
        if call.function in ("(", "I"):
            return self._value(call.args[0])
        if call.function == "+" or call.function in ARITHMETIC:
            return self._arithmetic(call)
        if call.function in (*FACTOR_MAKERS, *JOINERS, "as.character"):
            return self._tabled(call, self.category)
        if call.function in AS_NUMBERS:
            return self._as_number(call, learned)
        if call.function in ("&", "|", "!", "as.logical"):
            return self._tabled(call, self._truth)
        if call.function in (*COMPARISONS, "%in%", "is.na", "ifelse"):
            return self._conditional(call)
        return self._transformed(learned, self.number(call.arguments["x"]))

    def _is_constant(self, expression: Expression) -> bool:
        if isinstance(expression, Call):
            is_summary = isinstance(self.learned.get(expression.text), Summary)
            return is_summary or all(map(self._is_constant, expression.args))
        return not isinstance(expression, str)

    def _arithmetic(self, call: Call) -> Any:
        given = call.args
        if call.function in ("log", "round"):
            given = tuple(
                call.arguments[x] for x in parameters(call.function) if x in call.arguments
            )
        numbers = list(map(self.number, given))
        if call.function == "+":
            signed = zip(call.tags, numbers, strict=True)
            return np.sum(joined(-number if sign == "-" else number for sign, number in signed))
        result = ARITHMETIC[call.function](*numbers)
        return np.where(np.isfinite(result), result, np.nan)

    def _as_number(self, call: Call, learned: Transform | None) -> Any:
        has_levels = isinstance(learned, Levels) and learned.levels and not learned.numbers
        if has_levels or isinstance(number := self._value(call.args[0]), Category):
            return self._tabled(call, self.category)
        return np.trunc(number) if call.function == "as.integer" else number

    def _truth(self, expression: Expression) -> Category:
        value = self._value(expression)
        return value if isinstance(value, Category) else Category.of_truth(value != 0, value)

    def _conditional(self, call: Call) -> Any:
        is_choice = call.function == "ifelse"
        sides = [call.arguments["yes"], call.arguments["no"]] if is_choice else call.args
        values = list(map(self._value, sides))
        if not any(isinstance(value, Node) for value in values):
            return self._tabled(call, self._truth)
        if compares_with_dates(call):
            return self._conditional(in_days(call))
        if call.function == "is.na":
            return Category(np.isnan(values[0]), (False, True))
        if call.function == "%in%":
            found = Category.of_number(values[0], [spelt_number(str(x)) for x in values[1]])
            return Category.of_truth(np.isfinite(found.position), values[0])
        x, y = map(self.number, sides)
        if is_choice:
            test = self.number(call.arguments["test"])
            return unless(np.isnan(test), np.where(test != 0, x, y))
        return Category.of_truth(COMPARISONS[call.function](x, y), x, y)

    def _transformed(self, learned: Any, x: Any) -> Any:
        if isinstance(learned, Ranks):
            raise ModelselError(
                "rank() needs every training value, and a calculator holds no row of data: use a "
                "spline, such as rcs(x, 4)."
            )
        if isinstance(learned, BinNumbers):
            return Category.of_bins(learned.bins, x).position + 1
        return Category.of_bins(learned, x) if isinstance(learned, Bins) else learned.apply(x)

    def _tabled(self, call: Call, as_category: Any) -> Any:
        given = {_key(arg): as_category(arg) for arg in call.args if not self._is_constant(arg)}
        shape = [len(each.values) + 1 for each in given.values()]
        if prod(shape) > _LARGEST_TABLE:
            raise ModelselError(f"{call.text} has too many combinations for a calculator.")
        rows, row = np.indices(shape).reshape(len(shape), -1), 0
        columns = {
            x: each.factor.take(at) for (x, each), at in zip(given.items(), rows, strict=True)
        }
        for each, size in zip(given.values(), shape, strict=True):
            row = row * size + each.row
        found = self._evaluator(columns, prod(shape)).column(call)
        if not isinstance(found, Factor):
            return node(found)[row]
        return Category(node(np.where(found.codes < 0, np.nan, found.codes))[row], found.values)

    def _evaluator(self, given: Mapping[str, Column] | None = None, rows: int = 1) -> Evaluator:
        blank = dict.fromkeys(self.columns, np.full(rows, np.nan))
        columns = Columns.from_arrays({**blank, **(given or {})}, rows)
        return _Supposing(columns, dict(self.learned), rows=False, earlier=self.learned)


def _key(expression: Expression) -> str:
    return expression if isinstance(expression, str) else expression.text

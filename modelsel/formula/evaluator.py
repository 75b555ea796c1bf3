"""Computes a formula's variables from columns. Only the functions named here can run."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import compress
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.call_arguments import MAX_DEGREE, Constants, Options, learn_transform
from modelsel.formula.columns import Columns
from modelsel.formula.expressions import (
    BASES,
    FACTOR_MAKERS,
    MATHS,
    Call,
    Expression,
    Literal,
    calls,
    label,
    sources,
)
from modelsel.formula.factors import (
    LOGICAL,
    Column,
    Factor,
    as_factor,
    gaps,
    is_logical,
    is_text,
    level_text,
    look_up,
    spelt_number,
)
from modelsel.formula.transforms import Levels, Summary, Transform

Value = Column | Constants
_MAX_RANGE = 1000

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    **{name: getattr(np, "ceil" if name == "ceiling" else name) for name in MATHS},
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "pmin": lambda *args: reduce(np.minimum, args),
    "pmax": lambda *args: reduce(np.maximum, args),
}
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Evaluator:
    """Evaluates expressions on one set of rows, adding what it has to learn to `learned`.

    An impossible value, such as the log of zero, is an error in the `rows` that matter and have
    all the `needed` columns, and a gap elsewhere.
    """

    columns: Columns
    learned: dict[str, Transform] = field(default_factory=dict)
    needed: tuple[str, ...] = ()
    rows: Mask | bool = True
    earlier: Mapping[str, Transform] | None = None  # from the first fit; None during that fit

    def column(self, node: Expression) -> Column:
        """A value for each row."""
        value = self._value(node)
        if isinstance(value, tuple):
            raise ModelselError(f"{label(node)} is a constant; a column is needed in its place.")
        return value

    def numeric(self, node: Expression) -> Floats:
        """A number for each row."""
        return np.broadcast_to(self._operand(node), self.columns.n_rows)

    def basis(self, call: Call) -> Floats:
        """The columns of a polynomial or a spline."""
        x = self.numeric(call.arguments["x"])
        with np.errstate(all="ignore"):
            if "raw" in call.arguments and self._option(call, Options.flag, "raw", False):
                degree = self._option(call, Options.whole, "degree", 1, 1, MAX_DEGREE)
                basis = x[:, None] ** np.arange(1, degree + 1)
            else:
                basis = self._transform(call, x).apply(x)
            self._checked(call, basis.sum(axis=1), [x])
        return basis

    def learn(self, call: Call) -> None:
        """Learn a transform's constants without applying it."""
        with np.errstate(all="ignore"):
            self._transform(call, self.numeric(call.arguments["x"]))

    def codes(self, node: Expression, column: Column, levels: tuple[str, ...]) -> Ints:
        """Each row's position among the `levels` that the model knows for `node`."""
        factor = as_factor(column)
        codes = factor.codes_in(levels)
        if codes is not factor.codes and (unseen := self._mattering(codes == -2)).any():
            level = factor.levels[factor.codes[unseen.argmax()]]
            raise ModelselError(
                f"{label(node)} has the level {level!r}, which the model was not fitted on. "
                + hint(level, levels)
            )
        return codes if codes is factor.codes else np.maximum(codes, -1)

    def _mattering(self, rows: Mask) -> Mask:
        return rows & self.rows & ~self.columns.missing(self.needed) if rows.any() else rows

    def _value(self, node: Expression) -> Value:
        if isinstance(node, str):
            return self.columns[node]
        if isinstance(node, Literal):
            return () if node.value is None else (node.value,)
        with np.errstate(all="ignore"):
            return self._call(node)

    def _call(self, call: Call) -> Value:
        function = call.function
        if function in ("(", "I"):
            return self._value(call.args[0])
        if function == "+" or function in _ARITHMETIC:
            return self._arithmetic(call)
        if function in _COMPARISONS or function in ("&", "|", "!", "%in%"):
            return Factor.logical(np.broadcast_to(self._truth(call), self.columns.n_rows))
        if function in ("c", ":", "Treatment"):
            return self._vector(call)
        if function in FACTOR_MAKERS:
            return self._factor(call)
        if function == "as.numeric":
            return self._as_numeric(call)
        if function == "ifelse":
            return self._ifelse(call)
        if function in BASES:
            raise ModelselError(f"{call.text} has several columns; make it a term of its own.")
        x = self.numeric(call.arguments["x"])
        transform = self._transform(call, x)
        if isinstance(transform, Summary):
            return transform.values
        value = transform.apply(x)
        return value if isinstance(value, Factor) else self._checked(call, value, [x])

    def _numbers(self, node: Expression, value: Value | None = None) -> Floats | Constants:
        value = self._value(node) if value is None else value
        if isinstance(value, Factor):
            if isinstance(node, str):
                return self.columns.numeric(node)
            if is_logical(value):
                return look_up(value.codes, value.values, np.nan)
        elif not is_text(value):
            return value
        raise ModelselError(f"{label(node)} is not a number; put one in its place.")

    def _operand(self, node: Expression, value: Value | None = None) -> Any:
        """A number for each row, or one for them all."""
        numbers = self._numbers(node, value)
        if not isinstance(numbers, tuple):
            return numbers
        if len(numbers) != 1:
            raise ModelselError(f"{label(node)} must be one number here; for a set, use %in%.")
        return np.float64(numbers[0])

    def _constants(self, node: Expression) -> Constants:
        value = self._value(node)
        if not isinstance(value, tuple):
            raise ModelselError(f"{label(node)} is a column; a constant is needed in its place.")
        return value

    def _arithmetic(self, call: Call) -> Value:
        nodes = call.args
        if call.function == "log":
            nodes = tuple(call.arguments[name] for name in ("x", "base") if name in call.arguments)
        values = [self._numbers(node) for node in nodes]
        lengths = {len(value) if isinstance(value, tuple) else -1 for value in values}
        constant = -1 not in lengths and len(lengths - {1}) <= 1
        if constant:
            args = [np.array(value, dtype=np.float64) for value in values]
        else:
            args = [self._operand(*pair) for pair in zip(nodes, values, strict=True)]
        result: Any
        if call.function == "+":
            result = sum(-a if sign == "-" else a for sign, a in zip(call.tags, args, strict=True))
        else:
            result = _ARITHMETIC[call.function](*args)
        return tuple(result.tolist()) if constant else self._checked(call, result, args)

    def _checked(self, call: Call, result: Floats, args: list[Any]) -> Floats:
        """`result`, provided that it is finite wherever its arguments were given."""
        if np.isfinite(result).all():
            return result
        given = reduce(operator.and_, [~np.isnan(arg) for arg in args])
        if (impossible := self._mattering(~np.isfinite(result) & given)).any():
            row = impossible.argmax()
            where = listing(f"{name} is {self._cell(name, row)}" for name in sources(call))
            count = f"{impossible.sum():,} row{'s' * int(impossible.sum() > 1)}"
            cure = "correct or remove such rows, or change the term"
            if call.function.startswith("log"):
                cure = f"a log needs values above zero, so shift them, {cure}"
            raise ModelselError(
                f"{call.text} has no finite value in {count}, as where {where}; {cure}."
            )
        return np.where(np.isfinite(result), result, np.nan)

    def _cell(self, name: str, row: np.intp) -> str:
        column = self.columns[name]
        if isinstance(column, Factor):
            return (*column.levels, "missing")[column.codes[row]]
        return f"{column[row]:g}"

    def _truth(self, call: Call) -> Floats:
        """Ones, zeros and gaps, by R's three-valued logic."""
        if call.function in ("&", "|", "!"):
            args = [np.abs(np.sign(self._operand(arg))) for arg in call.args]
            if call.function == "!":
                return 1 - args[0]
            decisive = float(call.function == "|")
            settled = (args[0] == decisive) | (args[1] == decisive)
            return np.where(settled, decisive, np.maximum(*args))
        if call.function == "%in%":
            wanted = tuple(map(level_text, self._constants(call.args[1])))
            codes = as_factor(self.column(call.args[0])).codes_in(wanted)
            return np.where(codes == -1, np.nan, codes >= 0)
        left, right = map(self._value, call.args)
        if call.function in ("==", "!=") and any(
            isinstance(value, Factor) or is_text(value) for value in (left, right)
        ):
            first, second = map(self._spread_out, call.args, (left, right))
            same = second.codes_in(first.levels) == first.codes
            return np.where(gaps(first) | gaps(second), np.nan, same == (call.function == "=="))
        x, y = map(self._operand, call.args, (left, right))
        return np.where(np.isnan(x) | np.isnan(y), np.nan, _COMPARISONS[call.function](x, y))

    def _spread_out(self, node: Expression, value: Value) -> Factor:
        """A column, or one constant for every row, as a factor."""
        if not isinstance(value, tuple):
            return as_factor(value)
        if len(value) != 1:
            raise ModelselError(f"{label(node)} must be one value here; for a set, use %in%.")
        missing = value[0] != value[0]
        return Factor.of(np.full(self.columns.n_rows, -missing), value)

    def _vector(self, call: Call) -> Constants:
        items = tuple(item for arg in call.args for item in self._constants(arg))
        if call.function != ":":
            return items
        ends = [item for item in items if isinstance(item, float)]
        if len(items) != 2 or len(ends) != 2 or not abs(ends[1] - ends[0]) < _MAX_RANGE:
            raise ModelselError(f"{call.text} must join two numbers under {_MAX_RANGE:,} apart.")
        step = 1 if ends[0] <= ends[1] else -1
        return tuple(ends[0] + step * k for k in range(int(abs(ends[1] - ends[0])) + 1))

    def _ifelse(self, call: Call) -> Column:
        test = self.numeric(call.arguments["test"])
        taken = (np.abs(test) > 0, test == 0)
        branches = [
            (replace(self, rows=rows & self.rows), call.arguments[name])
            for rows, name in zip(taken, ("yes", "no"), strict=True)
        ]
        values = [within._value(node) for within, node in branches]
        if not any(map(is_text, values)) and not all(map(is_logical, values)):
            numbers = [w._operand(n, value) for (w, n), value in zip(branches, values, strict=True)]
            return self._checked(call, chosen := np.select(taken, numbers, np.nan), [chosen])
        yes, no = (self._spread_out(node, v) for (_, node), v in zip(branches, values, strict=True))
        shifted = np.where(gaps(no), -1, no.codes + len(yes.levels))
        codes = np.select(taken, [yes.codes, shifted], -1)
        return Factor.of(codes, yes.values + no.values, sort=True)

    def _options(self, call: Call) -> Options:
        given = {name: self._constants(arg) for name, arg in call.arguments.items() if name != "x"}
        return Options({name: values for name, values in given.items() if values})

    def _option(self, call: Call, read: Callable[..., Any], *args: Any) -> Any:
        options = self._options(call)
        try:
            return read(options, *args)
        except ModelselError as error:
            raise ModelselError(f"In {call.text}, {error}.") from None

    def _transform(self, call: Call, x: Floats) -> Any:
        if call.text not in self.learned:
            present = x[~np.isnan(x)]
            try:
                transform = self._option(call, lambda o: learn_transform(call.function, present, o))
            except ModelselError:
                # A resample can be too tied to learn from, when the whole data set was not.
                if not self.earlier or call.text not in self.earlier:
                    raise
                transform = self.earlier[call.text]
            self.learned[call.text] = transform
        return self.learned[call.text]

    def _first_levels(self, call: Call, levels: tuple[str, ...]) -> tuple[str, ...]:
        known = self.learned.setdefault(call.text, Levels(levels))
        return known.levels if isinstance(known, Levels) else levels

    def _factor(self, call: Call) -> Factor:
        x, options = call.arguments["x"], self._options(call).given
        factor = as_factor(self.column(x))
        if "levels" in options:
            listed = Factor.of(np.empty(0, dtype=int), options["levels"])
            codes = np.maximum(factor.codes_in(listed.levels), -1)
            factor = replace(listed, codes=codes)
        elif "labels" in options:
            present = tuple(compress(factor.levels, factor.counts()))
            levels = self._first_levels(call, present)
            factor = Factor(self.codes(x, factor, levels), levels)
        if "labels" in options:
            if len(options["labels"]) != len(factor.levels):
                raise ModelselError(
                    f"In {call.text}, labels must name each level: {listing(factor.levels)}."
                )
            is_binary = factor.levels in (("0", "1"), LOGICAL)
            factor = Factor.of(factor.codes, options["labels"])
            if is_binary and len(factor.levels) == 2:
                factor = replace(factor, zero_and_one=factor.levels)
        contrast = call.arguments.get("contr", "")
        if calls(contrast, "Treatment") and "contr" in options:
            options["ref"] = options.pop("contr")
        if options.get("contr", ("poly",)) not in (("poly",), ("treatment",)):
            raise ModelselError(f"In {call.text}, the contrast must be Treatment or Poly.")
        if "ref" in options:
            return self._relevel(call, factor, options["ref"])
        return factor

    def _relevel(self, call: Call, factor: Factor, ref: Constants) -> Factor:
        wanted = ", ".join(map(level_text, ref))
        at = int(Factor(np.zeros(1, dtype=int), (wanted,)).codes_in(factor.levels)[0])
        if self.earlier is None and (at < 0 or not factor.counts()[at]):
            advice = hint(wanted, compress(factor.levels, factor.counts()))
            raise ModelselError(f"In {call.text}, no row has the level {wanted!r}. {advice}")
        order = sorted(range(len(factor.levels)), key=lambda index: index != at)
        codes = look_up(factor.codes, np.argsort(order).tolist(), -1)
        return Factor.of(codes, [factor.values[index] for index in order])

    def _as_numeric(self, call: Call) -> Value:
        """As in R: what text spells, 0 and 1 for logicals, and the positions of other levels."""
        x = call.args[0]
        value = self.column(x)
        levels: tuple[str, ...] = ()
        if isinstance(value, Factor):
            if is_logical(value):
                return self._numbers(x, value)
            text = isinstance(x, str) and x in self.columns.text
            if not text or np.isnan([spelt_number(level) for level in value.levels]).all():
                levels = value.levels
        if levels := self._first_levels(call, levels):
            return look_up(self.codes(x, value, levels), range(1, len(levels) + 1), np.nan)
        if isinstance(value, Factor):
            return look_up(value.codes, [spelt_number(level) for level in value.levels], np.nan)
        return value

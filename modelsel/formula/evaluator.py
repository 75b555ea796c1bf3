"""Computes a formula's variables from columns. Only the functions named here can run."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import compress
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.columns import Columns
from modelsel.formula.contrasts import is_position
from modelsel.formula.expressions import (
    FACTOR_MAKERS,
    JOINERS,
    Call,
    Expression,
    Literal,
    calls,
    inputs,
    is_curve,
    label,
    sources,
    walk,
)
from modelsel.formula.factors import (
    LOGICAL,
    Column,
    Factor,
    as_factor,
    as_text,
    gaps,
    is_logical,
    is_text,
    joined,
    level_text,
    look_up,
    spelt_number,
    spelt_truth,
    strata_of,
)
from modelsel.formula.functions.call_arguments import (
    Constants,
    Options,
    learn_tensor,
    learn_transform,
    plain_degree,
    sequence,
)
from modelsel.formula.functions.maths import ARITHMETIC, COMPARISONS, LOGIC
from modelsel.formula.functions.signatures import AS_NUMBERS, CONTRASTS, parameters
from modelsel.formula.transforms import Levels, Summary, Transform

Value = Column | Constants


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
        xs = list(map(self.numeric, inputs(call)))
        with np.errstate(all="ignore"):
            if degree := self.option(call, partial(plain_degree, call.function)):
                basis = xs[0][:, None] ** np.arange(1, degree + 1)
            else:
                basis = self._transform(call, *xs).apply(*xs)
            self._checked(call, basis.sum(axis=1), xs)
        return basis

    def learn(self, call: Call) -> None:
        """Learn a transform's constants without applying it."""
        with np.errstate(all="ignore"):
            self._transform(call, *map(self.numeric, inputs(call)))

    def option(self, call: Call, read: Callable[[Options], Any]) -> Any:
        """What `read` makes of a call's constant arguments."""
        options = self._options(call)
        try:
            return read(options)
        except ModelselError as error:
            stop = "" if str(error).endswith((".", "?")) else "."
            raise ModelselError(f"In {call.text}, {error}{stop}") from None

    def codes(self, node: Expression, column: Column, levels: tuple[str, ...]) -> Ints:
        """Each row's position among the `levels` that the model knows for `node`."""
        factor = as_factor(column)
        # Joined by a dot, the levels 1.1 and 1.10 are not one number.
        is_joined = any(calls(inner, *JOINERS) for inner in walk(node))
        codes = factor.codes_in(levels, exactly=is_joined)
        if codes is not factor.codes and (unseen := self._mattering(codes == -2)).any():
            level = factor.levels[factor.codes[unseen.argmax()]]
            raise ModelselError(
                f"{label(node)} has the level {level!r}, which the model was not fitted on. "
                + hint(level, levels)
            )
        return codes if codes is factor.codes else np.maximum(codes, -1)

    def _mattering(self, rows: Mask) -> Mask:
        rows = rows & (not self.columns.are_tentative)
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
        if function == "+" or function in ARITHMETIC:
            return self._arithmetic(call)
        if function in (*LOGIC, "%in%", "is.na", "as.logical"):
            return Factor.logical(np.broadcast_to(self._truth(call), self.columns.n_rows))
        if function in ("c", ":", "seq"):
            return self._vector(call)
        if function in FACTOR_MAKERS:
            return self._factor(call)
        if function == "strata":
            return strata_of({label(arg): self.column(arg) for arg in call.args})
        if function in (*JOINERS, "as.character"):
            return self._text(call)
        if function in AS_NUMBERS:
            numbers = self._as_numeric(call)
            return np.trunc(numbers) if function == "as.integer" else numbers
        if function == "ifelse":
            return self._ifelse(call)
        if is_curve(call):
            raise ModelselError(f"{call.text} has several columns; make it a term of its own.")
        x = self.numeric(call.arguments["x"])
        transform = self._transform(call, x)
        if isinstance(transform, Summary):
            return transform.values
        value = transform.apply(x)
        # Outside its breaks, cut leaves gaps.
        return value if function == "cut" else self._checked(call, value, [x])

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
        if call.function in ("log", "round"):
            given = call.arguments
            nodes = tuple(given[name] for name in parameters(call.function) if name in given)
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
            result = ARITHMETIC[call.function](*args)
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
        if call.function == "is.na":
            return gaps(self.column(call.args[0])).astype(np.float64)
        if call.function == "as.logical":
            return self._as_logical(call)
        if call.function in ("&", "|", "!"):
            args = [np.abs(np.sign(self._operand(arg))) for arg in call.args]
            if call.function == "!":
                return 1 - args[0]
            decisive = float(call.function == "|")
            settled = (args[0] == decisive) | (args[1] == decisive)
            return np.where(settled, decisive, np.maximum(*args))
        from modelsel.formula.dates import comparable

        call = comparable(call, self.columns, self._value, is_first_fit=self.earlier is None)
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
        x, y = self._ranks(call, left, right) or map(self._operand, call.args, (left, right))
        return np.where(np.isnan(x) | np.isnan(y), np.nan, COMPARISONS[call.function](x, y))

    def _as_logical(self, call: Call) -> Floats:
        value = self.column(call.args[0])
        if not isinstance(value, Factor):
            return value
        truths = list(map(spelt_truth, value.levels))
        if (odd := self._mattering(look_up(value.codes, np.isnan(truths).tolist(), False))).any():
            level = value.levels[value.codes[odd.argmax()]]
            raise ModelselError(
                f"In {call.text}, {level!r} is neither true nor false; compare instead, as in "
                f'({label(call.args[0])} == "{level}").'
            )
        return look_up(value.codes, truths, np.nan)

    def _text(self, call: Call) -> Factor:
        factors = [self._spread_out(arg, self._value(arg)) for arg in call.unnamed or call.args]
        usual = JOINERS.get(call.function, "")
        separator = self.option(call, lambda options: options.text("sep", usual))
        first_slowest = self.option(call, lambda options: options.flag("lex.order", False))
        factor = joined(factors, separator, first_slowest=first_slowest)
        return factor if call.function == "interaction" else as_text(factor)

    def _ranks(self, call: Call, *sides: Value) -> list[Floats]:
        """Both sides as positions among the levels, if an ordered factor meets other levels."""
        ordered = [arg for arg in call.args if isinstance(arg, str) and arg in self.columns.ordered]
        if not (call.text in self.learned or (ordered and all(map(is_text, sides)))):
            return []
        levels = self._first_levels(
            call, as_factor(self.column(ordered[0])).levels if ordered else ()
        )
        ranks = []
        for node, side in zip(call.args, sides, strict=True):
            codes = self.codes(node, self._spread_out(node, side), levels)
            ranks.append(np.where(codes < 0, np.nan, codes))
        return ranks

    def _spread_out(self, node: Expression, value: Value) -> Factor:
        """A column, or one constant for every row, as a factor."""
        if not isinstance(value, tuple):
            return as_factor(value)
        if len(value) != 1:
            raise ModelselError(f"{label(node)} must be one value here; for a set, use %in%.")
        missing = value[0] != value[0]
        return Factor.of(np.full(self.columns.n_rows, -missing), value)

    def _vector(self, call: Call) -> Constants:
        if call.function == "seq":
            return self.option(call, sequence)
        if call.function == "c":
            return tuple(item for arg in call.args for item in self._constants(arg))
        return self.option(replace(call, function="seq"), sequence)  # a:b is seq(a, b)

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
        """The arguments other than x. Those of a contrast count as its ``C``'s own."""
        given: dict[str, Constants] = {}
        for name, arg in call.arguments.items():
            name = "contr" if name == "contrast" else name
            if isinstance(arg, Call) and name == "contr" and arg.function in CONTRASTS:
                given |= {name: (arg.function,), **self._options(arg).given}
            elif name != "x":
                given[name] = self._constants(arg)
        if call.function == "C" and len(given.get("levels", ())) == 1:
            given["how.many"] = given.pop("levels")  # R's third argument, where patsy's is levels
        return Options({name: values for name, values in given.items() if values})

    def _transform(self, call: Call, *xs: Floats) -> Any:
        if call.text not in self.learned:
            try:
                transform = self._learned_from(call, xs)
            except ModelselError:
                # A resample can be too tied to learn from, when the whole data set was not.
                if not self.earlier or call.text not in self.earlier:
                    raise
                transform = self.earlier[call.text]
            self.learned[call.text] = transform
        return self.learned[call.text]

    def _learned_from(self, call: Call, xs: Sequence[Floats]) -> Any:
        if call.function != "te":
            present = xs[0][~np.isnan(xs[0])]
            return self.option(call, partial(learn_transform, call.function, present))
        splines = (each for each in call.unnamed if isinstance(each, Call))
        margins = tuple(self._learned_from(each, [x]) for each, x in zip(splines, xs, strict=True))
        return self.option(call, partial(learn_tensor, margins, xs))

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
        if "ref" in options:
            return self._relevel(call, factor, options["ref"])
        if "reference" in options and not is_position(options["reference"], factor.levels):
            return self._relevel(call, factor, options["reference"])
        return factor

    def _relevel(self, call: Call, factor: Factor, ref: Constants) -> Factor:
        wanted = ", ".join(map(level_text, ref))
        at = int(Factor(np.zeros(1, dtype=int), (wanted,)).codes_in(factor.levels)[0])
        if self.earlier is None and (at < 0 or not factor.counts()[at]):
            advice = hint(wanted, compress(factor.levels, factor.counts()))
            raise ModelselError(f"In {call.text}, no row has the level {wanted!r}. {advice}")
        return factor.with_first(at)

    def _as_numeric(self, call: Call) -> Floats:
        """As in R: what text spells, 0 and 1 for logicals, and the positions of other levels."""
        x = call.args[0]
        value = self.column(x)
        if x not in self.columns.text and (codes := self.columns.numbered.get(str(x))):
            self.learned.setdefault(call.text, Levels(tuple(codes), tuple(codes.values())))
        if isinstance(known := self.learned.get(call.text), Levels) and known.numbers:
            return self._behind_labels(x, value, known)
        levels: tuple[str, ...] = ()
        if isinstance(value, Factor):
            if is_logical(value):
                return self._operand(x, value)
            spelt = [spelt_number(level) for level in value.levels]
            is_spelt = x in self.columns.text and not np.isnan(spelt).all()
            if not (is_spelt or calls(x, "as.character", "paste", "paste0")):
                drops = calls(x, "factor", "ordered", "droplevels") and not _lists_levels(x)
                levels = tuple(compress(value.levels, value.counts())) if drops else value.levels
        if levels := self._first_levels(call, levels):
            return look_up(self.codes(x, value, levels), range(1, len(levels) + 1), np.nan)
        if isinstance(value, Factor):
            return look_up(value.codes, spelt, np.nan)
        return value

    def _behind_labels(self, node: Expression, value: Column, known: Levels) -> Floats:
        """The numbers that a file's value labels stand for. New data may hold either."""
        if not isinstance(value, Factor):
            return value
        numbers = {level: spelt_number(level) for level in value.levels}
        numbers |= self.columns.numbered.get(str(node), {})
        numbers |= dict(zip(known.levels, known.numbers, strict=True))
        levels = tuple(level for level, number in numbers.items() if not np.isnan(number))
        return look_up(self.codes(node, value, levels), [numbers[x] for x in levels], np.nan)


def _lists_levels(node: Expression) -> bool:
    return isinstance(node, Call) and "levels" in node.arguments

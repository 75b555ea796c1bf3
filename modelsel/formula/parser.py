"""From a formula's text to its two trees, by precedence climbing over R's operators."""

import math
import re
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from modelsel.errors import ModelselError, hint, listing
from modelsel.formula.columns import no_such_column
from modelsel.formula.expressions import (
    NAME,
    Call,
    Expression,
    Literal,
    calls,
    label,
    quote,
    sources,
)
from modelsel.formula.functions.alternatives import ONE_GROUPING, PENALISED, instead_of
from modelsel.formula.functions.signatures import (
    CONTRAST_SIGNATURES,
    CONTRASTS,
    PACKAGES,
    SIGNATURES,
    SUMMARIES,
    completed,
    is_variadic,
    parameters,
    required,
)

MAX_LENGTH = 500_000
MAX_DEPTH = 50

_QUOTED = r"""`(?:[^`\\]|\\.)*+`|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_QUOTED_OR_UNCLOSED = re.compile(rf"""{_QUOTED}|[`"'].*""", re.DOTALL)
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)"
    rf"|(?P<name>(?:[A-Za-z][\w.]*+::)?{NAME}|_[\w.]*)"
    rf"|(?P<quoted>{_QUOTED})|(?P<mark>\*\*|[<>=!]=|&&|\|\||%(?:in|ia|/)?%|\S)",
    re.DOTALL,
)
_KEYWORD = re.compile(rf"{NAME}\s*=(?!=)")
_COMPARISON, _SUM, _SIGN = 4, 5, 9
_BINDING = {
    **{"|": 1, "&": 2, "+": _SUM, "-": _SUM, "*": 6, "/": 6, ":": 8, "^": 10},
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), _COMPARISON),
    **dict.fromkeys(("%in%", "%%", "%/%"), 7),
}
_CONSTANTS: dict[str, float | None] = {
    **dict.fromkeys(("TRUE", "True", "T"), True),
    **dict.fromkeys(("FALSE", "False", "F"), False),
    **{"Inf": math.inf, "NA": math.nan, "pi": math.pi, "NULL": None},
}
_STRAY_MARKS = {
    "$": "Name columns alone, as x rather than d$x.",
    "[": "A formula cannot index: name a column, or choose rows with subset=.",
    **dict.fromkeys(("&&", "and"), "Write & for 'and'."),
    "or": "Write | for 'or'.",
    "||": f"Write | for 'or'. {ONE_GROUPING}",
    "%ia%": "Write a:b for the whole interaction, or x:b to cross only a spline's linear part.",
}


class _Token(NamedTuple):
    kind: str | None
    text: str
    at: int


def fault(text: str, at: int, message: str) -> ModelselError:
    """An error that shows the formula, or the stretch around `at`, with a caret under the place."""
    start = max(0, at - 50)
    shown = "".join(char if char.isprintable() else " " for char in text[start : start + 72])
    return ModelselError(f"{message}\n    {shown}\n    {' ' * (at - start)}^")


class Parser:
    """Reads one text, checking each name against `columns` unless that is None."""

    def __init__(self, text: str, columns: Sequence[str] | None) -> None:
        if len(text) > MAX_LENGTH:
            raise ModelselError(
                f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}; "
                "write . for all the other columns."
            )
        self.text, self.columns, self.known = text, columns, frozenset(columns or ())
        self.tokens = _TOKEN.finditer(text)
        self.next = self._scan()
        self.depth = 0

    def formula(self) -> tuple[Expression, Expression]:
        """The two sides of the tilde."""
        self._require_backticks()
        if self.next.text in ("~", "") or "~" not in self.text:
            raise self._fault("A formula needs an outcome, a ~ and predictors, as in y ~ x + z.")
        left = self._expression()
        self._expect("~")
        return left, self.rest()

    def rest(self) -> Expression:
        expression = self._expression()
        self._expect("")
        return expression

    def _require_backticks(self) -> None:
        """Refuse a header such as IL-1 typed bare, which would be read as something else."""
        bare = _QUOTED_OR_UNCLOSED.sub(lambda match: "`" * len(match[0]), self.text)
        for name in self.columns or ():
            if name.isidentifier() or name != name.strip() or not re.search(r"[^\W\d]", name):
                continue
            whole = _TOKEN.fullmatch(name)
            if (whole and whole.lastgroup == "name" and ":" not in name) or name not in bare:
                continue
            if found := re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare):
                message = f"Write the column {name!r} in backticks: {label(name)}."
                raise fault(self.text, found.start(), message)

    def _scan(self) -> _Token:
        if match := next(self.tokens, None):
            return _Token(match.lastgroup, "^" if match[0] == "**" else match[0], match.start())
        return _Token("end", "", len(self.text))

    def _advance(self) -> _Token:
        token, self.next = self.next, self._scan()
        return token

    def _fault(self, message: str, token: _Token | None = None) -> ModelselError:
        return fault(self.text, (token or self.next).at, message)

    def _unexpected(self, token: _Token, wanted: str) -> ModelselError:
        if token.text in ("`", '"', "'"):
            return self._fault(f"This {token.text} is never closed.", token)
        if token.text in _STRAY_MARKS:
            return self._fault(_STRAY_MARKS[token.text], token)
        found = f"has {token.text[:30]!r}" if token.text else "ends"
        return self._fault(f"The formula {found} where it needs {wanted}.", token)

    def _expect(self, text: str) -> None:
        if self.next.text != text:
            raise self._unexpected(self.next, repr(text) if text else "an operator such as +")
        self._advance()

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self._fault(f"The formula nests more than {MAX_DEPTH} deep; simplify it.")

    def _expression(self, above: int = 0) -> Expression:
        """Read on while operators bind more tightly than `above`."""
        depth = self.depth
        self._descend()
        left = self._operand()
        while (binding := _BINDING.get(self.next.text, 0)) > above:
            self._descend()
            operator = self.next
            if binding == _SUM:
                args, signs = [left], [""]
                while self.next.text in ("+", "-"):
                    signs.append(self._advance().text)
                    args.append(self._expression(_SUM))
                left = Call("+", tuple(args), tuple(signs), operator.at)
            else:
                self._advance()
                right = self._expression(_SIGN if operator.text == "^" else binding)
                left = Call(operator.text, (left, right), ("", ""), operator.at)
                if binding == _COMPARISON == _BINDING.get(self.next.text):
                    raise self._fault("Join comparisons with &, as in a < x & x < b.")
        self.depth = depth
        return left

    def _operand(self) -> Expression:
        token = self._advance()
        kind, text, at = token
        if kind == "name":
            if self.next.text in ("$", "["):
                raise self._unexpected(self.next, "an operator")
            return self._call(token) if self.next.text == "(" else self._name(token)
        if kind == "number":
            value = float(text.rstrip("L"))
            return Literal(text if text.endswith("L") else _number_text(value), value, at)
        if kind == "quoted":
            inside = re.sub(r"(?s)\\([\\`'\"n])", lambda m: m[1].replace("n", "\n"), text[1:-1])
            if text[0] == "`":
                return self._column(inside, token)
            return Literal(quote(inside, '"'), inside, at)
        if text in ("+", "-"):
            return Call("+", (self._expression(_SIGN),), (text,), at)
        if text == "!":
            return Call("!", (self._expression(_COMPARISON - 1),), ("",), at)
        if text == "(":
            inner = self._expression()
            self._expect(")")
            return Call("(", (inner,), ("",), at)
        if text == "[":  # a list, as patsy's users write one
            return self._arguments(token, "c", "", closer="]")
        raise self._unexpected(token, "a column's name")

    def _name(self, token: _Token) -> Expression:
        if token.text == ".":
            return Literal(".", None, token.at)
        if token.text in _CONSTANTS and token.text not in self.known:
            return Literal(token.text, _CONSTANTS[token.text], token.at)
        return self._column(token.text, token)

    def _column(self, name: str, token: _Token) -> str:
        if self.columns is not None and name not in self.known:
            raise self._fault(no_such_column(name[:200], self.columns), token)
        return name

    def _call(self, token: _Token, known: Container[str] = SIGNATURES) -> Expression:
        package, function = _split(token.text)
        if function not in known or package not in ("", *PACKAGES):
            advice = instead_of(token.text, function[:50])
            raise self._fault(f"A formula cannot call {token.text[:50]}(). {advice}", token)
        self._advance()
        call = self._arguments(token, function, package)
        if function != "Q":
            return call
        if isinstance(name := call.args[0], Literal) and isinstance(name.value, str):
            return self._column(name.value, token)
        raise self._fault('Q() takes one name in quotes, as in Q("blood pressure").', token)

    def _arguments(self, token: _Token, function: str, package: str, closer: str = ")") -> Call:
        tags: list[str] = []
        args: list[Expression] = []
        while self.next.text != closer:
            if args:
                if self.next.text != ",":
                    raise self._unexpected(self.next, repr(closer))
                self._advance()
            tags.append(self._keyword(function, tags))
            is_contrast = tags[-1].startswith("contr") if tags[-1] else len(args) == 1
            args.append(self._contrast() if function == "C" and is_contrast else self._expression())
        self._advance()
        call = Call(function, tuple(args), tuple(tags), token.at, package)
        if problem := _misuse(call):
            raise self._fault(problem, token)
        return call

    def _keyword(self, function: str, used: list[str]) -> str:
        token = self.next
        if not _KEYWORD.match(self.text, token.at):
            return ""
        name, allowed = completed(function, token.text), parameters(function)
        if name in (completed(function, tag) for tag in used if tag):
            raise self._fault(f"{name}= is given twice; remove one.")
        if name not in allowed and function != "cbind":
            advice = hint(name[:50], allowed) if allowed else "Remove its name."
            advice = {"te": PENALISED, "I": "To compare, write ==."}.get(function, advice)
            raise self._fault(f"{function}() has no argument {name[:50]!r}. {advice}")
        self._advance()
        self._advance()
        return token.text

    def _contrast(self) -> Expression:
        if self.next.text == ",":
            raise self._fault("Name the contrast, as in C(g, poly, 1) for a linear trend.")
        name = _split(self.next.text)[1]
        if name not in CONTRASTS:
            return self._expression()
        token = self._advance()
        if self.next.text != "(":
            return Literal(token.text, CONTRASTS[name], token.at)
        call = self._call(token, CONTRAST_SIGNATURES)
        is_bare = isinstance(call, Call) and not call.args and name != "Treatment"
        return Literal(token.text, CONTRASTS[name], token.at) if is_bare else call


def _split(spelling: str) -> tuple[str, str]:
    """The package, if any, and the function by R's name for it."""
    package, _, function = spelling.rpartition("::")
    return package, re.sub(r"^np\.(?:(a)rc)?", r"\1", function)


def _misuse(call: Call) -> str:
    """What is wrong with a call's arguments, if anything."""
    function, allowed = call.function, parameters(call.function)
    if function == "te" and not all(calls(margin, "cr", "cc") for margin in call.unnamed):
        return PENALISED
    if function == "te" and len(sources(*call.unnamed)) < 2:
        return "te() crosses the splines of two or more columns; for one, write cr() alone."
    if function == "poly" and any(isinstance(arg, str) for arg in call.unnamed[1:]):
        return f"poly() takes one column. {instead_of('polym', 'polym')}"
    if function in SUMMARIES and not all(map(_is_switch, call.unnamed[1:])):
        by_row = f" For each row's, write p{function}()." * (function in ("min", "max"))
        return f"{function}() sums up one column, and takes nothing else but na.rm.{by_row}"
    if is_variadic(function):
        return "" if call.unnamed or function == "cbind" else f"{function}() needs arguments."
    if len(call.args) > len(allowed):
        return f"{function}() takes {'only ' + listing(allowed) if allowed else 'no arguments'}."
    absent = [name for name in required(function) if name not in call.arguments]
    return f"{function}() needs its argument {absent[0]!r}." if absent else ""


def _is_switch(node: Expression) -> bool:
    return isinstance(node, Literal) and isinstance(node.value, bool)


def _number_text(value: float) -> str:
    """As R prints a number: in scientific notation only where that is shorter."""
    value = float(f"{value:.15g}")
    fixed = np.format_float_positional(value, trim="-")
    return min(fixed, np.format_float_scientific(value, trim="-"), key=len)

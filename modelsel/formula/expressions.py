"""The tree that a formula is parsed into, the functions it may call, and R's way to print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

MATHS = ("log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "floor", "ceiling")
SUMMARIES = ("mean", "median", "sd", "min", "max")
FACTOR_MAKERS = ("factor", "as.factor", "relevel", "C")
BASES = ("poly", "ns", "bs")
VARIADIC = ("c", "cbind", "pmin", "pmax")
# Each function's arguments in R's order. Those before the bar are required.
SIGNATURES = {
    **dict.fromkeys((*MATHS, "I", "offset", "as.factor", "as.numeric"), "x |"),
    **dict.fromkeys(SUMMARIES, "x | na.rm"),
    "quantile": "x | probs na.rm",
    "log": "x | base",
    "ifelse": "test yes no |",
    "factor": "x | levels labels",
    "relevel": "x ref |",
    "C": "x | contr levels",
    "Treatment": "| reference",
    "cut": "x breaks | labels include.lowest right dig.lab",
    "scale": "x | center scale",
    "poly": "x | degree raw",
    "ns": "x | df knots intercept Boundary.knots",
    "bs": "x | df knots degree intercept Boundary.knots",
}
NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.\u0300-\u036f]*"
_SYNTACTIC = re.compile(NAME).fullmatch
_RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break"),
    *("TRUE", "FALSE", "NULL", "Inf", "NaN", "NA", "."),
}
_TIGHT = ("/", "^", ":", "%%", "%/%")


@dataclass(frozen=True)
class Literal:
    """A constant, or the dot. `at` is its place in the formula."""

    text: str
    value: float | str | bool | None
    at: int = 0


@dataclass(frozen=True)
class Call:
    """A function or an operator, applied.

    `tags` has each argument's keyword as typed, if any. A whole run of additions and subtractions
    is one call to ``+`` whose tags are the signs, so that long formulas make shallow trees.
    """

    function: str
    args: tuple["Expression", ...]
    tags: tuple[str, ...]
    at: int = 0

    @cached_property
    def text(self) -> str:
        parts = [label(arg) for arg in self.args]
        tagged = zip(self.tags, parts, strict=True)
        if self.function == "(":
            return f"({parts[0]})"
        if self.function[0].isalpha():
            inside = ", ".join(f"{tag} = {part}" if tag else part for tag, part in tagged)
            return f"{self.function}({inside})"
        if len(parts) == 1:
            return (self.tags[0] or self.function) + parts[0]
        if self.function == "+":
            return "".join(f" {sign} {part}" if sign else part for sign, part in tagged)
        return (self.function if self.function in _TIGHT else f" {self.function} ").join(parts)

    @cached_property
    def arguments(self) -> dict[str, "Expression"]:
        """A listed function's arguments by name, matched as R does: keywords first."""
        named = {tag: arg for tag, arg in zip(self.tags, self.args, strict=True) if tag}
        free = [name for name in parameters(self.function) if name not in named]
        unnamed = [arg for tag, arg in zip(self.tags, self.args, strict=True) if not tag]
        return named | dict(zip(free, unnamed, strict=False))


Expression = str | Literal | Call  # a string is a column's name


def parameters(function: str) -> list[str]:
    return SIGNATURES[function].replace("|", "").split()


def label(expression: Expression) -> str:
    """The expression as R prints it."""
    if not isinstance(expression, str):
        return expression.text
    if _SYNTACTIC(expression) and expression not in _RESERVED:
        return expression
    return quote(expression, "`")


def quote(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n")
    return mark + escaped + mark


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Call):
        for arg in expression.args:
            yield from walk(arg)


def sources(*expressions: Expression) -> tuple[str, ...]:
    """The columns that the expressions read, in order of appearance."""
    found: dict[str, None] = {}
    for expression in expressions:
        if isinstance(expression, str):
            found[expression] = None
        else:
            found.update((node, None) for node in walk(expression) if isinstance(node, str))
    return tuple(found)


def calls(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, Call) and expression.function in functions

"""The tree that a formula is parsed into, and R's way to print it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from modelsel.formula.functions.signatures import completed, is_variadic, parameters

FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered", "droplevels", "relevel", "C")
JOINERS = {"interaction": ".", "paste": " ", "paste0": "", "strata": ", "}  # and their separators
BASES = ("poly", "pol", "ns", "bs", "rcs", "lsp", "cr", "cc")  # curves in one variable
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
    `package` is what stood before any ``::``.
    """

    function: str
    args: tuple["Expression", ...]
    tags: tuple[str, ...]
    at: int = 0
    package: str = ""

    @cached_property
    def text(self) -> str:
        parts = [label(arg) for arg in self.args]
        tagged = zip(self.tags, parts, strict=True)
        if self.function == "(":
            return f"({parts[0]})"
        if self.function[0].isalpha():
            inside = ", ".join(f"{tag} = {part}" if tag else part for tag, part in tagged)
            return f"{self.package}{'::' * bool(self.package)}{self.function}({inside})"
        if len(parts) == 1:
            return (self.tags[0] or self.function) + parts[0]
        if self.function == "+":
            return "".join(f" {sign} {part}" if sign else part for sign, part in tagged)
        return (self.function if self.function in _TIGHT else f" {self.function} ").join(parts)

    @cached_property
    def arguments(self) -> dict[str, "Expression"]:
        """A listed function's arguments by name, matched as R does: keywords first."""
        tagged = zip(self.tags, self.args, strict=True)
        named = {completed(self.function, tag): arg for tag, arg in tagged if tag}
        if is_variadic(self.function):
            return named
        free = [name for name in parameters(self.function) if name not in named]
        return named | dict(zip(free, self.unnamed, strict=False))

    @property
    def unnamed(self) -> list["Expression"]:
        return [arg for tag, arg in zip(self.tags, self.args, strict=True) if not tag]


Expression = str | Literal | Call  # a string is a column's name


def label(expression: Expression) -> str:
    """The expression as R prints it."""
    if not isinstance(expression, str):
        return expression.text
    if _SYNTACTIC(expression) and expression not in _RESERVED:
        return expression
    return quote(expression, "`")


def bracketed(expression: Expression) -> str:
    """Its label, in brackets if it would otherwise come apart among other operators."""
    is_operation = isinstance(expression, Call) and not re.match(r"[\w(]", expression.function)
    return f"({label(expression)})" if is_operation else label(expression)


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


def is_curve(expression: Expression) -> bool:
    return calls(expression, *BASES, "te")


def inputs(call: Call) -> list[Expression]:
    """What a transform acts on: its x, that of each margin of a tensor, or what it compares."""
    if not call.function[0].isalpha():
        return [next((arg for arg in call.args if not isinstance(arg, Literal)), call.args[0])]
    margins = call.unnamed if call.function == "te" else [call]
    return [margin.arguments["x"] for margin in margins if isinstance(margin, Call)]


def calls(expression: Expression, *functions: str) -> bool:
    return isinstance(expression, Call) and expression.function in functions


def follow_up_of(surv: Call) -> tuple[list[Expression], Expression | None]:
    """The times and the status of a `Surv`. Without a status, every row had the event."""
    given = [surv.arguments[name] for name in parameters("Surv") if name in surv.arguments]
    return (given[:-1], given[-1]) if given[1:] else (given, None)

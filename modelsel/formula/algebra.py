"""Wilkinson and Rogers' operators: from the right side of a formula to terms in R's order."""

from collections.abc import Iterable

from modelsel.errors import ModelselError
from modelsel.formula.expressions import Call, Expression, Literal, calls, label, sources, walk
from modelsel.formula.functions.alternatives import RANDOM_EFFECTS
from modelsel.formula.functions.maths import COMPARISONS
from modelsel.formula.parser import MAX_DEPTH, fault
from modelsel.formula.random_effects import is_random

MOST_INTERACTIONS = 50_000
_MOST_WORK = 400_000  # terms handled while expanding, which bounds the time to a refusal
_COMPUTED = (*COMPARISONS, "&", "!", "%%", "%/%")  # these mean nothing between terms
_OUT_OF_PLACE = {
    "offset": "offset() is a term of its own; move it.",
    "strata": "strata() is a term of its own, or part of an interaction; move it.",
    "cbind": "cbind() is a whole outcome; join predictors with +, as in x + I(x^2).",
    "Surv": "Surv() is a whole outcome; put it alone before the ~.",
}

Term = tuple[str, ...]  # the labels of the variables that interact
_Terms = dict[frozenset[str], None]  # an ordered set


class Expansion:
    """Expands one formula, gathering its variables and intercept on the way."""

    def __init__(self, text: str, dot: Iterable[str]) -> None:
        self.text = text
        self.dot = {label(name): name for name in dot}
        self.variables: dict[str, Expression] = {}
        self.intercept = True
        self.work_left = _MOST_WORK + 5 * len(self.dot)

    def terms(self, expression: Expression) -> list[Term]:
        """Sorted by degree, then as written; within a term, variables come as first written."""
        found = sorted(self._expand(expression, True), key=len)
        rank = dict(zip(self.variables, range(len(self.variables)), strict=True)).__getitem__
        return [tuple(term if len(term) == 1 else sorted(term, key=rank)) for term in found]

    def _expand(self, node: Expression, adding: bool) -> _Terms:
        if isinstance(node, Literal):
            return self._literal(node, adding)
        if isinstance(node, str) or node.function[0].isalpha():
            return self._variable(node)
        if is_random(node):
            self.variables.setdefault(node.text, node)
            return {frozenset([node.text]): None}
        if node.function == "(":
            (inner,) = node.args
            return (
                self._variable(inner) if calls(inner, *_COMPUTED) else self._expand(inner, adding)
            )
        if node.function == "+":
            return self._sum(node, adding)
        if node.function == "^":
            return self._power(node, adding)
        if node.function not in (":", "*", "/", "%in%"):
            if node.function == "|":
                advice = f"{RANDOM_EFFECTS} For a logical 'or', write I(a | b)."
            else:
                advice = f"Put {node.function} inside I(), with all that it applies to."
            raise fault(self.text, node.at, advice)
        if node.function == "%in%" and not sources(node.args[1]) and calls(node.args[1], "c", ":"):
            raise fault(self.text, node.at, f"To test for a set, write I({node.text[:100]}).")
        left, right = (self._operand(node, arg, adding) for arg in node.args)
        if node.function == ":":
            return self._cross(left, right)
        if node.function == "*":
            return left | right | self._cross(left, right)
        if node.function == "/":
            return left | self._cross({frozenset().union(*left): None}, right)
        return self._cross(left, {frozenset().union(*right): None})

    def _variable(self, node: Expression) -> _Terms:
        check_variable(node, self.text, outermost=("offset", "strata"))
        self.variables.setdefault(label(node), node)
        return {frozenset([label(node)]): None}

    def _literal(self, node: Literal, adding: bool) -> _Terms:
        if node.text == ".":
            self.variables.update(self.dot)
            self._spend(len(self.dot))
            return dict.fromkeys(map(frozenset, zip(self.dot)))
        if node.text not in ("0", "1"):
            cure = "name columns bare or in backticks, and put arithmetic inside I()"
            raise fault(self.text, node.at, f"{node.text[:50]} is not a term; {cure}.")
        self.intercept = (node.text == "1") == adding
        return {}

    def _operand(self, operation: Call, node: Expression, adding: bool) -> _Terms:
        if isinstance(node, Literal) and isinstance(node.value, float):
            message = f"For arithmetic, write I({operation.text[:100]})."
            raise fault(self.text, operation.at, message)
        terms = self._expand(node, adding)
        self._spend(len(terms))
        if any(calls(self.variables[name], "offset") for term in terms for name in term):
            message = "An offset cannot be part of an interaction; add it on its own."
            raise fault(self.text, operation.at, message)
        if any(is_random(self.variables[name]) for term in terms for name in term):
            message = "Random effects cannot be part of an interaction; add them on their own."
            raise fault(self.text, operation.at, f"{message} For a logical 'or', write I(a | b).")
        return terms

    def _sum(self, node: Call, adding: bool) -> _Terms:
        total: _Terms = {}
        for sign, arg in zip(node.tags, node.args, strict=True):
            terms = self._expand(arg, adding != (sign == "-"))
            if sign == "-":
                for term in terms:
                    total.pop(term, None)
            else:
                total.update(terms)
        return total

    def _power(self, node: Call, adding: bool) -> _Terms:
        base, power = node.args
        terms = self._operand(node, base, adding)
        degree = power.value if isinstance(power, Literal) else None
        single = len(terms) == 1 and not any(label(inner) == "." for inner in walk(base))
        if single or not isinstance(degree, float) or degree < 1 or not degree.is_integer():
            message = f"In a formula ^ crosses terms; for a power, write I({node.text[:100]})."
            raise fault(self.text, node.at, message)
        crossed = terms
        for _ in range(min(int(degree), len(terms)) - 1):
            crossed = self._cross(terms, crossed)
        return crossed

    def _cross(self, left: _Terms, right: _Terms) -> _Terms:
        self._spend(len(left) * len(right))
        if max(map(len, [*left, *right]), default=0) > MAX_DEPTH:
            raise ModelselError(f"An interaction joins over {MAX_DEPTH} variables; simplify it.")
        crossed: _Terms = {}
        for first in left:
            crossed.update({first | second: None for second in right})
            if len(crossed) > MOST_INTERACTIONS:
                raise _too_many()
        return crossed

    def _spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise _too_many()


def check_variable(variable: Expression, text: str, *, outermost: tuple[str, ...]) -> None:
    """Refuse what cannot give a value for each row. Only `outermost` is allowed around it all."""
    if isinstance(variable, str):
        return
    for node in walk(variable):
        if isinstance(node, Literal) and node.text == ".":
            raise fault(text, node.at, "The dot cannot stand here; name a column.")
        message = isinstance(node, Call) and _OUT_OF_PLACE.get(node.function)
        if message and not (node is variable and calls(node, *outermost)):
            raise fault(text, variable.at, message)
    if not sources(variable):
        message = f"{variable.text[:50]} uses no column; name one, bare or in backticks."
        raise fault(text, variable.at, message)


def _too_many() -> ModelselError:
    return ModelselError(
        f"The formula expands to too many terms (the limit is about {MOST_INTERACTIONS:,} "
        "interactions); cross fewer columns or lower the power."
    )

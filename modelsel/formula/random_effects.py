"""Recognising lme4's ``(1 + t | g)`` among a formula's terms, and refusing its other forms."""

from collections.abc import Iterable

from modelsel.formula.expressions import Call, Expression, calls, label, walk
from modelsel.formula.functions.alternatives import ONE_GROUPING
from modelsel.formula.parser import fault

_WRAPPERS = ("factor", "as.factor", "(")  # These leave the groups as they are.


def is_random(node: Expression) -> bool:
    return isinstance(node, Call) and node.function == "(" and calls(node.args[0], "|")


def random_terms(node: Expression) -> list[Call]:
    """Those that stand as terms of a sum, and not inside a function, where | means "or"."""
    if not isinstance(node, Call) or not calls(node, "(", "+"):
        return []
    return [node] if is_random(node) else [x for arg in node.args for x in random_terms(arg)]


def sides(term: Call, text: str) -> tuple[Expression, str]:
    """What varies, and the column that names the groups."""
    (bar,) = term.args
    assert isinstance(bar, Call)
    varying, group = bar.args
    while isinstance(group, Call) and group.function in _WRAPPERS and not group.args[1:]:
        group = group.args[0]
    if not isinstance(group, str):
        cure = "Name that column alone, after making it in the data if need be."
        if calls(group, "/", ":", "+", "*", "%in%"):
            cure = "Keep the finest, with a value for each group, and enter the other as a factor."
        raise fault(text, bar.at, f"{ONE_GROUPING} {cure} For a logical 'or', write I(a | b).")
    if any(calls(node, "offset") or label(node) == "." for node in walk(varying)):
        raise fault(text, bar.at, f"Name the columns whose slopes vary, as in (1 + t | {group}).")
    return varying, group


def only_one(variables: Iterable[Expression], text: str) -> Call | None:
    """The random effects among some variables, if any."""
    terms = [each for each in variables if isinstance(each, Call) and is_random(each)]
    if len(terms) > 1:
        groups = {sides(term, text)[1] for term in terms}
        cure = "Enter the others as factors." if len(groups) > 1 else "Join them in one bracket."
        raise fault(text, terms[1].at, f"{ONE_GROUPING} {cure}")
    return terms[0] if terms else None

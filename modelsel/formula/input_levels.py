"""The levels by which a fitted formula knows each of its columns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from modelsel.formula.encoding import Encoding
from modelsel.formula.expressions import (
    FACTOR_MAKERS,
    JOINERS,
    Call,
    Expression,
    Literal,
    calls,
    inputs,
    label,
    walk,
)
from modelsel.formula.transforms import Levels


def input_levels(encoding: Encoding, strata: Sequence[str]) -> dict[str, list[str]]:
    """Those of a column's factors and `strata`, and any text that the formula compares it with."""
    found = known_levels(encoding, strata)
    return {node: levels for node, levels in found.items() if isinstance(node, str)}


def known_levels(encoding: Encoding, strata: Sequence[str]) -> dict[Expression, list[str]]:
    """The same for columns, and for whatever is computed from them and then taken as a factor."""
    found = defaultdict[Expression, dict[str, None]](dict)
    stratifier = encoding.formula.stratifier
    for node, levels in (*_known(encoding), *([(stratifier, strata)] if stratifier else ())):
        for name, own in _behind(node, levels):
            found[name] |= dict.fromkeys(own)
    return {name: list(levels) for name, levels in found.items()}


def _known(encoding: Encoding) -> Iterator[tuple[Expression, Sequence[str]]]:
    """Each expression of which some levels are known, with those levels."""
    formula, learned = encoding.formula, encoding.learned | encoding.outcome
    for part in encoding.parts:
        if part.label in formula.variables:
            yield formula.variables[part.label], part.levels
    roots = (formula.response, *formula.derived, *formula.offsets)
    for call in (node for root in roots for node in walk(root) if isinstance(node, Call)):
        if call.function in ("==", "!=", "%in%"):
            yield call.args[0], _texts(call.args[1])
            yield call.args[1], _texts(call.args[0])
        if isinstance(known := learned.get(call.text), Levels):
            yield inputs(call)[0], known.levels
        if call.function in ("factor", "ordered") and "levels" in call.arguments:
            yield call.arguments["x"], _texts(call.arguments["levels"])


def _behind(node: Expression, levels: Sequence[str]) -> Iterator[tuple[Expression, Sequence[str]]]:
    """What gives `node` its levels under their own names."""
    if not isinstance(node, Call):
        yield node, levels
    elif node.function in JOINERS:
        separator = next(iter(_texts(node.arguments.get("sep", ""))), JOINERS[node.function])
        for at, arg in enumerate(node.unnamed):
            after = len(node.unnamed) - at - 1
            pieces = (x for joined in levels for x in _pieces(joined, separator, at, after))
            yield from _behind(arg, [piece.removeprefix(f"{label(arg)}=") for piece in pieces])
    elif calls(node, *FACTOR_MAKERS, "as.character") and "labels" not in node.arguments:
        yield from _behind(node.arguments["x"], levels)
    else:
        yield node, levels


def _pieces(joined: str, separator: str, before: int, after: int) -> list[str]:
    """What the part between so many others could be, since a level may hold the separator."""
    bits = joined.split(separator) if separator else list(joined)
    starts = range(before, len(bits)) if before else [0]
    ends = range(1, len(bits) - after + 1) if after else [len(bits)]
    return [separator.join(bits[start:end]) for start in starts for end in ends if start < end]


def _texts(node: Expression) -> list[str]:
    literals = (each.value for each in walk(node) if isinstance(each, Literal))
    return [value for value in literals if isinstance(value, str)]

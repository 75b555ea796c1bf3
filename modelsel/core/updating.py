"""Remembering the call that made a fit, so that it can be made again with changes."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from modelsel.errors import ModelselError
from modelsel.formula import Formula
from modelsel.formula.expressions import bracketed, label

Arguments = ParamSpec("Arguments")
SomeFit = TypeVar("SomeFit", bound=Any)

# A dot that stands alone, or else a quoted name or text, in which it means nothing.
_DOT = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|(?<![\w.])\.(?![\w.])""")


def remembers_call(function: Callable[Arguments, SomeFit]) -> Callable[Arguments, SomeFit]:
    """For a function that returns a fit. Another fit in place of its formula lends its options."""
    names = list(signature(function).parameters)

    @wraps(function)
    def fitting(*positional: Arguments.args, **options: Arguments.kwargs) -> SomeFit:
        fit = function(*positional, **options)
        study = fit.study
        lent = {name: x for name, x in study.call[1].items() if name in names} if study.call else {}
        given = lent | dict(zip(names, positional, strict=False)) | options
        return replace(fit, study=replace(study, call=(fitting, given | {"data": study.source})))

    return fitting


def updated(old: Formula, change: Any) -> str:
    """R's `update.formula`: a dot stands for what that side of the `old` formula has."""
    left = label(old.response)
    crossable = replace(old, offsets=(), random=None)
    right = crossable.restrict(old.labels).text.removeprefix(f"{left} ~ ")
    if not isinstance(change, str) or "~" not in change:
        raise ModelselError(f'update needs a formula such as ". ~ . + age", not {change!r}.')

    def filled(side: str, meaning: str) -> str:
        return _DOT.sub(lambda hit: meaning if hit[0] == "." else hit[0], side.strip() or ".")

    new_left, _, new_right = change.partition("~")
    if re.search(r"[-+*/^<>=!&|%]", new_left):  # Then the old outcome must hold together.
        left = bracketed(old.response)
    pieces = [filled(new_right, f"({right})")]
    if pieces != [new_right.strip()]:  # These come with the dot, but no operator may cross them.
        pieces[:0] = [f"offset({label(offset)})" for offset in old.offsets]
        pieces[:0] = [old.random.text] if old.random else []
    return f"{filled(new_left, left)} ~ {' + '.join(pieces)}"

"""R's operators and functions that act on each number alone."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.formula.functions.signatures import MATHS

_IN_SCIPY = {"qlogis": "logit", "plogis": "expit", "qnorm": "ndtri", "pnorm": "ndtr"}


def _special(name: str, x: Floats) -> Floats:
    from scipy import special

    return getattr(special, name)(x)


def _round(x: Floats, digits: Any = 0.0) -> Floats:
    """To the nearer candidate as stored, or in a tie the even one. NumPy's takes 0.15 to 0.2."""
    size, scale = np.abs(x), 10.0 ** np.floor(digits + 0.5)
    steps = np.floor(size * scale)
    below, above = steps / scale, np.ceil(size * scale) / scale
    lean = (size - below) - (above - size)
    return np.sign(x) * np.where((lean < 0) | ((lean == 0) & (steps % 2 == 0)), below, above)


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    **{name: getattr(np, name) for name in MATHS if name not in (*_IN_SCIPY, "ceiling")},
    **{name: partial(_special, theirs) for name, theirs in _IN_SCIPY.items()},
    "ceiling": np.ceil,
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "round": _round,
    "pmin": lambda *args: reduce(np.minimum, args),
    "pmax": lambda *args: reduce(np.maximum, args),
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LOGIC = (*COMPARISONS, "&", "|", "!")

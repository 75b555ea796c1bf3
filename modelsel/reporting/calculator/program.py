"""NumPy arithmetic on values that are not yet known, recorded for a page to carry out.

A `Node` stands for a number or an array. NumPy hands it every operation that it takes part in, so
ordinary array code builds the program, and `arithmetic.js` needs to know no statistics.
"""

from collections.abc import Iterable
from graphlib import TopologicalSorter
from math import isfinite
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class Node(NDArrayOperatorsMixin):
    """The result of the NumPy function called `operation`, or else a "field" or a "constant"."""

    def __init__(self, operation: str, *operands: Any, value: Any = None) -> None:
        self.operation, self.operands, self.value = operation, tuple(map(node, operands)), value

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        return (
            NotImplemented if method != "__call__" or options else Node(ufunc.__name__, *operands)
        )

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return NotImplemented if options else Node(function.__name__, *operands)

    def __bool__(self) -> bool:
        raise TypeError("Its value is not known until a patient is entered.")

    def __getitem__(self, position: Any) -> "Node":
        return Node("take", self, position)

    def clip(self, low: Any, high: Any) -> Any:
        return Node("minimum", Node("maximum", self, low), high)


def node(value: Any) -> Any:
    return value if isinstance(value, Node) else Node("constant", value=np.asarray(value, float))


def joined(values: Iterable[Any]) -> Any:
    """Numbers and vectors, end to end."""
    return Node("hstack", *values)


def unless(condition: Any, value: Any) -> Any:
    return np.where(condition, np.nan, value)


def norm(vector: Any) -> Any:
    return np.sqrt(np.sum(vector * vector))


def listed(wanted: Iterable[Node]) -> tuple[list[list[Any]], dict[int, int]]:
    """The steps that these need, as plain data, and the number of each node's step by its `id`."""
    nodes, waiting = {}, list(wanted)
    while waiting:
        if id(each := waiting.pop()) not in nodes:
            nodes[id(each)] = each
            waiting += each.operands
    needs = {key: list(map(id, each.operands)) for key, each in nodes.items()}
    numbers = {key: at for at, key in enumerate(TopologicalSorter(needs).static_order())}
    steps = []
    for key in numbers:
        each = nodes[key]
        own = [plain(np.asarray(each.value).tolist())] if each.value is not None else []
        steps.append([each.operation, *own, *(numbers[other] for other in needs[key])])
    return steps, numbers


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so those are JavaScript's words for them."""
    if isinstance(value, list):
        return list(map(plain, value))
    return value if isfinite(value) else str(value).replace("inf", "Infinity").replace("nan", "NaN")

"""A fitted decision tree in words, for its table and its flow chart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from modelsel.display import Row
from modelsel.display.numbers import count, number, percent, plural
from modelsel.errors import ModelselError, checks_options, whole_number
from modelsel.interpretation.heading import term_names, title

_MOST_LEAVES, _TOP_LEVELS = 16, 3
_MOST_DRAWN = 64


@dataclass(frozen=True)
class Node:
    """A place in the tree of a fit, by scikit-learn's number for it."""

    fit: Any
    at: int = 0

    @property
    def _tree(self) -> Any:
        return self.fit.estimator.tree_

    @property
    def children(self) -> tuple["Node", ...]:
        """Where rows go that fail the split's test, and then those that pass. A leaf has none."""
        sides = self._tree.children_left[self.at], self._tree.children_right[self.at]
        return tuple(Node(self.fit, side) for side in sides if side >= 0)

    @property
    def split(self) -> tuple[str, str, str]:
        """The column's name, and what holds of it in each child."""
        column, level = self.fit.model.estimate.recoding.names[self._tree.feature[self.at]]
        (name,), cut = term_names(self.fit, [column]), f"{self._tree.threshold[self.at]:.6g}"
        if level is None:
            return name, f"<= {cut}", f"> {cut}"
        return name, f"is not {level}", f"is {level}"

    @property
    def size(self) -> int:
        return int(self._tree.n_node_samples[self.at])

    @property
    def outcome(self) -> str:
        value = self._tree.value[self.at, 0]
        if not self.fit.model.estimate.n_classes:
            return number(value[0])
        return f"{percent(value.max(), 0)} {self.fit.estimator.classes_[value.argmax()]}"

    @property
    def shade(self) -> tuple[int, float]:
        """The commonest class and how far it leads, or 0 and how high the mean is."""
        value, labels = self._tree.value[self.at, 0], self.fit.model.estimate.labels
        if labels is None:
            means = self._tree.value[:, 0, 0]
            return 0, float((value[0] - means.min()) / (np.ptp(means) or 1))
        commonest = list(labels).index(self.fit.estimator.classes_[value.argmax()])
        return commonest, float(value.max() - np.sort(np.append(value, 0))[-2])

    def leaves(self, depth: float = np.inf) -> int:
        """How many ends there are below it, if the tree is cut after `depth` more splits."""
        waiting, found = [(self, 0)], 0
        while waiting:
            node, level = waiting.pop()
            below = node.children if level < depth else ()
            waiting += [(child, level + 1) for child in below]
            found += not below
        return found


def readable_depth(estimator: Any) -> int:
    """All of a small tree, and the top of a large one."""
    return estimator.get_depth() if estimator.get_n_leaves() <= _MOST_LEAVES else _TOP_LEVELS


def rule_rows(node: Node, depth: int, level: int = 1) -> Iterator[Row]:
    if level > depth or not node.children:
        return
    name, *rules = node.split
    for rule, child in zip(rules, node.children, strict=True):
        yield Row((f"{name} {rule}", "", count(child.size), child.outcome), indent=level)
        yield from rule_rows(child, depth, level + 1)


@checks_options("The tree plot")
def plot_tree(fit: Any, ax: Any = None, *, depth: int | None = None) -> Any:
    """Draw a decision tree's first `depth` levels of questions, and what each path ends in."""
    from modelsel.display.charts.learners.flow_chart import Box, flow_chart

    if not hasattr(fit.estimator, "tree_"):
        raise ModelselError(
            'Only a single decision tree can be drawn: fit ms.learn(formula, data, "tree").'
        )
    depth = readable_depth(fit.estimator) if depth is None else whole_number("depth", depth)
    if (ends := Node(fit).leaves(depth)) > _MOST_DRAWN:
        raise ModelselError(f"{count(ends)} ends cannot be read in one chart: lower depth=.")

    def box(node: Node, level: int) -> Box:
        if node.children and level < depth:
            no, yes = (box(child, level + 1) for child in node.children)
            name, _, rule = node.split
            return Box((name, f"{rule}?"), (("no", no), ("yes", yes)))
        hidden = (f"in {count(node.leaves())} leaves",) if node.children else ()
        return Box((node.outcome, plural(node.size, "row"), *hidden), (), *node.shade)

    return flow_chart(box(Node(fit), 0), title=_title(fit, depth), ax=ax)


def _title(fit: Any, depth: int) -> str:
    is_cut = depth < fit.estimator.get_depth()
    whole = title(fit, method="Tree") + ", with balanced classes" * bool(fit.model.correction)
    return f"{whole}: the first {plural(depth, 'level')}" if is_cut else whole

"""The tree of `branching`, compiled for linear models of full rank.

A node holds the matrix [[V, b], [b', -RSS]] for its free columns, where b are their coefficients
and V their block of the inverse cross-product matrix. Gaussian elimination of a column gives the
same matrix for the model without it. Sets of terms are the bits of an integer.

A second bound counts every dropped column. By Gershgorin's theorem V is at most the diagonal
matrix with d_j = sum over k of |V_jk| sqrt(V_jj / V_kk), so dropping any columns adds at least
the sum of their tolls, b_j^2 / d_j, to the RSS.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.compiled import kernel
from modelsel.solvers.interruptible import aside
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Terms

_WORK_PER_CALL = 10_000_000  # matrix cells, which take well under a second

# One free term of a node. `held` is what the child that drops it fixes.
_FREE = np.dtype([("term", "i8"), ("start", "i8"), ("held", "i8"), ("bound", "f8"), ("toll", "f8")])
# `cursor` is the child visited last, or -1 before the node is opened. `size` counts the columns
# before the cursor and of the fixed terms; `later`, those after it.
_NODE = np.dtype(
    [(name, "i8") for name in ("present", "n_terms", "n_free", "last", "cursor", "size", "later")]
)


class _Tree(NamedTuple):
    widths: Ints
    margins: Ints
    containers: Ints
    # The stack, with an entry for each depth.
    nodes: np.ndarray
    free: np.ndarray
    matrix: Floats
    # For each number of columns retained after the cursor: the fewest terms, and the least toll.
    fewest: Floats
    cheapest: Floats
    # The leaders, by number of columns.
    best: Floats
    best_terms: Ints
    picked: Ints
    scales: Floats


def best_subsets(
    geometry: Geometry, leaders: Leaders, terms: Terms, fixed: set[int], tick: Callable[[], None]
) -> list[Terms]:
    """The subsets of `terms` that hold the `fixed` ones and can earn a place among `leaders`."""
    scope, bit = leaders.scope, {term: 1 << at for at, term in enumerate(terms)}
    margins = [sum(map(bit.__getitem__, scope.margins[term])) for term in terms]
    containers = [sum(bit[t] for t in terms if term in scope.margins[t]) for term in terms]
    widths = geometry.widths[list(terms)].astype(np.int64)
    depth, side = len(terms) + 2, int(widths.sum()) + 1
    tree = _Tree(
        widths=widths,
        margins=np.array(margins, dtype=np.int64),
        containers=np.array(containers, dtype=np.int64),
        nodes=np.zeros(depth, _NODE),
        free=np.zeros((depth, depth), _FREE),
        matrix=np.empty((depth, side, side)),
        fewest=np.empty((depth, side)),
        cheapest=np.empty((depth, side)),
        best=np.repeat(leaders.bar[scope.base :][:side, None], leaders.n_best, axis=1),
        best_terms=np.full((side, leaders.n_best), -1, dtype=np.int64),
        picked=np.zeros(side, dtype=np.int64),
        scales=np.empty(side),
    )
    free = [at for at, term in enumerate(terms) if term not in fixed]
    last = int(widths[free].sum())
    tree.matrix[0, : last + 1, : last + 1] = _root_matrix(geometry, terms, fixed, last)
    tree.nodes[0] = (sum(bit.values()), len(terms), len(free), last, -1, side - 1, 0)
    tree.free["term"][0, : len(free)] = free
    tree.free["start"][0, : len(free)] = widths[free].cumsum() - widths[free]
    tree.free["held"][0, 0] = sum(map(bit.__getitem__, fixed))
    level = 0
    if not _advance.signatures:  # With no work, this only compiles or loads the kernel.
        aside(_advance, tree, level, scope.max_terms, 0)
    while level >= 0:
        level = _advance(tree, level, scope.max_terms, _WORK_PER_CALL)
        tick()
    found = tree.best_terms[tree.best_terms >= 0].tolist()
    return [tuple(term for term in terms if bits & bit[term]) for bits in found]


def _root_matrix(geometry: Geometry, terms: Terms, fixed: set[int], n_free: int) -> Floats:
    vectors = geometry.vectors[geometry.columns(tuple(sorted(terms, key=lambda t: t not in fixed)))]
    triangle = triangle_of(np.pad(np.vstack([vectors, geometry.target]).T, ((0, 1), (0, 0))))
    triangle = triangle[-n_free - 1 :, -n_free - 1 :]
    root = lapack.dtrtri(triangle[:-1, :-1])[0] if n_free else np.empty((0, 0))
    coef = root @ triangle[:-1, -1]
    return np.block([[root @ root.T, coef[:, None]], [coef, -(triangle[-1, -1] ** 2)]])


@kernel(error_model="numpy")
def _advance(tree: _Tree, level: int, max_terms: int, work: int) -> int:
    """Go on from the node at `level` until `work` is spent. Give the level reached, or -1."""
    widths, margins, containers, nodes, free, matrix = tree[:6]
    fewest, cheapest, best, best_terms, picked, scales = tree[6:]
    while level >= 0 and work > 0:
        node = nodes[level]
        rss = -matrix[level, node.last, node.last]
        if node.cursor < 0:
            if node.n_terms <= max_terms and rss < best[node.size, -1]:
                _record(best[node.size], best_terms[node.size], rss, node.present)
            _price(node, free, matrix, level, widths, picked, scales)
            _sort(node, free, level, margins)
            fewest[level, 0] = cheapest[level, 0] = 0
            work -= node.last**2 + 50
        is_open = False
        while node.cursor and not is_open:
            node.cursor -= 1
            child = free[level, node.cursor]
            width = widths[child.term]
            node.size -= width
            room = max_terms - (node.n_terms - node.n_free) - node.cursor
            for more in range(node.later + 1, node.later + width + 1):
                fewest[level, more] = cheapest[level, more] = np.inf
            # One sweep tests the child, and counts its term among the later ones for the next.
            for more in range(node.later, -1, -1):
                needed, toll = fewest[level, more], cheapest[level, more]
                bound = max(child.bound, rss + child.toll + toll)
                is_open |= (needed <= room) & (bound < best[node.size + more, -1])
                cheapest[level, more] = toll + child.toll
                cheapest[level, more + width] = min(cheapest[level, more + width], toll)
                fewest[level, more + width] = min(fewest[level, more + width], needed + 1)
            node.later += width
            is_open &= not child.held >> child.term & 1
        if is_open:
            _descend(nodes, free, matrix, level, widths, containers, picked)
        level += 1 if is_open else -1
    return level


@kernel
def _record(best: Floats, best_terms: Ints, rss: float, terms: int) -> None:
    at = len(best) - 1
    while at and rss < best[at - 1]:
        best[at], best_terms[at] = best[at - 1], best_terms[at - 1]
        at -= 1
    best[at], best_terms[at] = rss, terms


@kernel(error_model="numpy", fastmath={"reassoc"})
def _price(
    node: Any, free: Any, matrix: Floats, level: int, widths: Ints, picked: Ints, scales: Floats
) -> None:
    """Give each free term its toll, and the RSS without it."""
    last = node.last
    for j in range(last):
        scales[j] = 1 / np.sqrt(matrix[level, j, j])
    for at in range(node.n_free):
        entry = free[level, at]
        start, width = entry.start, widths[entry.term]
        entry.toll = 0
        for j in range(start, start + width):
            spread = 0.0
            for k in range(last):
                spread += abs(matrix[level, j, k]) * scales[k]
            entry.toll += matrix[level, j, last] ** 2 * scales[j] / spread
            picked[1 + j - start] = j
        if width == 1:
            entry.bound = (matrix[level, start, last] * scales[start]) ** 2
            entry.bound -= matrix[level, last, last]
        else:
            picked[0] = last
            _eliminate(matrix, level, picked, 1, width)
            entry.bound = -matrix[level + 1, 0, 0]


@kernel
def _sort(node: Any, free: Any, level: int, margins: Ints) -> None:
    """Put the costliest term first. They arrive in the parent's order, which is nearly right."""
    held, spare = free[level, 0].held, free.shape[1] - 1
    for unsorted in range(1, node.n_free):
        free[level, spare], at = free[level, unsorted], unsorted
        while at and free[level, at - 1].bound < free[level, spare].bound:
            free[level, at] = free[level, at - 1]
            at -= 1
        free[level, at] = free[level, spare]
    for at in range(node.n_free):
        entry = free[level, at]
        entry.held = held
        held |= 1 << entry.term | margins[entry.term]
    node.cursor = node.n_free


@kernel
def _descend(
    nodes: Any, free: Any, matrix: Floats, level: int, widths: Ints, containers: Ints, picked: Ints
) -> None:
    """Make the child that drops the term at the cursor, and the terms that contain it."""
    node, child = nodes[level], nodes[level + 1]
    dropped, held = free[level, node.cursor].term, free[level, node.cursor].held
    gone = (1 << dropped | containers[dropped]) & node.present
    child.present, child.n_terms, child.size = node.present & ~gone, node.n_terms, node.size
    child.size += node.later
    child.n_free = child.later = count = 0
    for at in range(node.cursor + 1, node.n_free):
        term, start = free[level, at].term, free[level, at].start
        if not (gone | held) >> term & 1:
            entry = free[level + 1, child.n_free]
            entry.term, entry.start = term, count
            child.n_free += 1
            for j in range(start, start + widths[term]):
                picked[count] = j
                count += 1
    child.last, child.cursor, picked[count] = count, -1, node.last
    for at in range(node.cursor, node.n_free):
        term, start = free[level, at].term, free[level, at].start
        if gone >> term & 1:
            child.n_terms -= 1
            child.size -= widths[term]
            for j in range(start, start + widths[term]):
                count += 1
                picked[count] = j
    free[level + 1, 0].held = held
    _eliminate(matrix, level, picked, child.last + 1, count - child.last)


@kernel(error_model="numpy")
def _eliminate(matrix: Floats, level: int, picked: Ints, kept: int, gone: int) -> None:
    """Copy the picked rows and columns one level down, and eliminate the last `gone` of them."""
    below, count = level + 1, kept + gone
    first = picked[count - 1]
    for i in range(count - 1):
        row = picked[i]
        ratio = matrix[level, row, first] / matrix[level, first, first]
        for j in range(i + 1):
            value = matrix[level, row, picked[j]] - ratio * matrix[level, first, picked[j]]
            matrix[below, i, j] = matrix[below, j, i] = value
    for pivot in range(count - 2, kept - 1, -1):
        for i in range(pivot):
            ratio = matrix[below, i, pivot] / matrix[below, pivot, pivot]
            for j in range(pivot):
                matrix[below, i, j] -= ratio * matrix[below, pivot, j]

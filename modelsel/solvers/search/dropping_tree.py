"""The tree of `branching`, compiled for linear models of full rank.

A node holds the matrix [[V, b], [b', -RSS]] for its free columns, where b are their coefficients
and V their block of the inverse cross-product matrix. Gaussian elimination of a column gives the
same matrix for the model without it. Sets of terms are the bits of an integer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from modelsel.arrays import Floats, Ints
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.compiled import kernel
from modelsel.solvers.search.design import Design
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Terms

_WORK_PER_CALL = 30_000_000  # matrix cells, which take well under a second
_NEVER = 1 << 20


class _Tree(NamedTuple):
    widths: Ints
    margins: Ints
    containers: Ints
    # The stack, with an entry for each depth.
    matrix: Floats
    place: Ints  # where each term's columns start in the matrix; then where its last row is
    order: Ints
    bounds: Floats  # along `order`
    held: Ints  # along `order`: the terms that the child fixes
    fewest: Ints  # of the later terms, for each number of columns; then their total width
    present: Ints
    cursor: Ints  # the child that was visited last
    count: Ints  # of the fixed terms
    size: Ints  # the columns of the fixed terms and of those before the cursor
    # The leaders, by number of columns.
    best: Floats
    best_terms: Ints
    scratch: Floats
    picked: Ints


def best_subsets(
    design: Design, leaders: Leaders, terms: Terms, fixed: set[int], tick: Callable[[], None]
) -> list[Terms]:
    """The subsets of `terms` that hold the `fixed` ones and can earn a place among `leaders`."""
    scope, n_best = leaders.scope, leaders.n_best
    bit = {term: 1 << at for at, term in enumerate(terms)}
    margins = [sum(map(bit.__getitem__, scope.margins[term])) for term in terms]
    containers = [sum(bit[t] for t in terms if term in scope.margins[t]) for term in terms]
    widths = design.widths[list(terms)].astype(np.int64)
    depth, side = len(terms) + 1, int(widths.sum()) + 1
    tree = _Tree(
        widths,
        np.array(margins, dtype=np.int64),
        np.array(containers, dtype=np.int64),
        np.empty((depth, side, side)),
        *np.zeros((2, depth, depth), dtype=np.int64),
        np.zeros((depth, depth)),
        np.zeros((depth, depth), dtype=np.int64),
        np.zeros((depth, side + 1), dtype=np.int64),
        *np.zeros((4, depth), dtype=np.int64),
        np.repeat(leaders.bar[scope.base :][:side, None], n_best, axis=1),
        np.full((side, n_best), -1, dtype=np.int64),
        np.empty((side, side)),
        np.zeros(side, dtype=np.int64),
    )
    tree.matrix[0] = _root_matrix(design, terms)
    tree.place[0] = np.append(0, widths.cumsum())
    tree.present[0] = sum(bit.values())
    tree.held[0, 0] = sum(map(bit.__getitem__, fixed))
    tree.cursor[0] = -1
    level = 0
    while level >= 0:
        level = _advance(tree, level, scope.max_terms, _WORK_PER_CALL)
        tick()
    found = tree.best_terms[tree.best_terms >= 0].tolist()
    return [tuple(term for term in terms if bits & bit[term]) for bits in found]


def _root_matrix(design: Design, terms: Terms) -> Floats:
    vectors = design.vectors[design.columns(terms)]
    triangle = triangle_of(np.pad(np.vstack([vectors, design.target]).T, ((0, 1), (0, 0))))
    root = lapack.dtrtri(triangle[:-1, :-1])[0] if len(vectors) else np.empty((0, 0))
    coef = root @ triangle[:-1, -1]
    return np.block([[root @ root.T, coef[:, None]], [coef, -(triangle[-1, -1] ** 2)]])


@kernel(error_model="numpy")
def _advance(tree: _Tree, level: int, max_terms: int, work: int) -> int:
    """Go on from the node at `level` until `work` is spent. Give the level reached, or -1."""
    widths, best, cursor = tree.widths, tree.best, tree.cursor
    while level >= 0 and work > 0:
        if cursor[level] < 0:
            _open(tree, level, max_terms)
            work -= tree.place[level, -1] ** 2 + 100
        if cursor[level] == 0:
            level -= 1
            continue
        cursor[level] -= 1
        at = cursor[level]
        term = tree.order[level, at]
        tree.size[level] -= widths[term]
        size, room = tree.size[level], max_terms - tree.count[level] - at
        bound, is_open = tree.bounds[level, at], False
        fewest, width = tree.fewest, widths[term]
        # One sweep tests the child, and adds its term to the later ones for the next child.
        for more in range(tree.fewest[level, -1], -1, -1):
            needed = fewest[level, more]
            if needed <= room and bound < best[size + more, -1]:
                is_open = True
            fewest[level, more + width] = min(fewest[level, more + width], needed + 1)
        fewest[level, -1] += width
        if is_open and not tree.held[level, at] >> term & 1:
            _descend(tree, level, at)
            level += 1
    return level


@kernel(inline="always")
def _open(tree: _Tree, level: int, max_terms: int) -> None:
    """Record the node's model, and sort its free terms by what dropping them costs."""
    matrix, place, order, bounds = tree.matrix[level], tree.place[level], tree.order, tree.bounds
    present, fixed, last = tree.present[level], tree.held[level, 0], place[-1]
    size = count = free = 0
    for term in range(len(tree.widths)):
        if not present >> term & 1:
            continue
        width, first = tree.widths[term], place[term]
        size += width
        count += 1
        if fixed >> term & 1:
            continue
        if width == 1:
            bound = matrix[first, last] ** 2 / matrix[first, first] - matrix[last, last]
        else:
            for k in range(width):
                tree.picked[k + 1] = first + k
            tree.picked[0] = last
            _eliminate(matrix, tree.picked, 1, width, tree.scratch)
            bound = -tree.scratch[0, 0]
        at = free
        while at and bounds[level, at - 1] < bound:
            order[level, at], bounds[level, at] = order[level, at - 1], bounds[level, at - 1]
            at -= 1
        order[level, at], bounds[level, at] = term, bound
        free += 1
    for at in range(free):
        term = order[level, at]
        tree.held[level, at + 1] = tree.held[level, at] | 1 << term | tree.margins[term]
    for more in range(size + 1):
        tree.fewest[level, more] = _NEVER
    tree.fewest[level, 0] = tree.fewest[level, -1] = 0
    tree.cursor[level], tree.count[level], tree.size[level] = free, count - free, size
    if count <= max_terms:
        _record(tree.best[size], tree.best_terms[size], -matrix[last, last], present)


@kernel(inline="always")
def _record(best: Floats, best_terms: Ints, rss: float, terms: int) -> None:
    at = len(best) - 1
    if rss < best[at]:
        while at and rss < best[at - 1]:
            best[at], best_terms[at] = best[at - 1], best_terms[at - 1]
            at -= 1
        best[at], best_terms[at] = rss, terms


@kernel(inline="always")
def _descend(tree: _Tree, level: int, at: int) -> None:
    """Make the child that drops a term, and the terms that contain it."""
    dropped, held, picked = tree.order[level, at], tree.held[level, at], tree.picked
    gone = (1 << dropped | tree.containers[dropped]) & tree.present[level]
    present = tree.present[level] & ~gone
    kept = count = 0
    for leaving in range(2):
        chosen = gone if leaving else present & ~held
        for term in range(len(tree.widths)):
            if chosen >> term & 1:
                tree.place[level + 1, term] = count
                for k in range(tree.widths[term]):
                    picked[count] = tree.place[level, term] + k
                    count += 1
        if not leaving:
            tree.place[level + 1, -1], picked[count] = count, tree.place[level, -1]
            kept = count = count + 1
    _eliminate(tree.matrix[level], picked, kept, count - kept, tree.matrix[level + 1])
    tree.present[level + 1], tree.held[level + 1, 0], tree.cursor[level + 1] = present, held, -1


@kernel(error_model="numpy")
def _eliminate(source: Floats, picked: Ints, kept: int, gone: int, out: Floats) -> None:
    """Copy the picked rows and columns of `source`, and eliminate the last `gone` of them."""
    for i in range(kept + gone):
        for j in range(kept + gone):
            out[i, j] = source[picked[i], picked[j]]
    for pivot in range(kept + gone - 1, kept - 1, -1):
        for i in range(pivot):
            ratio = out[i, pivot] / out[pivot, pivot]
            for j in range(pivot):
                out[i, j] -= ratio * out[pivot, j]

"""Chow and Liu's (1968) tree of discrete variables, on indicator columns.

`z` is n by L, with a column for each level of each of p variables, and `sizes` counts each
variable's levels. A missing value has a one at every level, which sums it out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from modelsel.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Tree:
    """A distribution in which each variable depends on one parent.

    `order` starts at the root, which is its own parent, and puts parents before children.
    `information` is each variable's mutual information with its parent, in nats. `table[a, l]`
    is the probability of level `l` when the parent of its variable is at its level `a`.
    """

    order: Ints
    parents: Ints
    information: Floats
    table: Floats


def grow_tree(pairs: Floats, sizes: Ints, pseudocount: float) -> Tree:
    """The likeliest tree for the counts ``pairs = z' W z``, with smoothed probabilities."""
    starts = np.cumsum(sizes) - sizes
    total = pairs.diagonal()[: sizes[0]].sum()
    sums = np.add.reduceat(np.add.reduceat(xlogy(pairs, pairs), starts), starts, axis=1)
    own = sums.diagonal()
    mutual = (sums - np.add.outer(own, own) + xlogy(total, total)) / (total or 1.0)
    mutual = np.maximum(mutual.round(12), 0.0)  # so that rounding error cannot break a tie
    np.fill_diagonal(mutual, 0.0)
    order, parents = _heaviest_tree(mutual)

    variable = np.repeat(np.arange(len(sizes)), sizes)
    above = parents[variable]
    given = starts[above] + np.minimum(np.arange(sizes.max())[:, None], sizes[above] - 1)
    counts = pairs[given, np.arange(len(pairs))]
    counts[:, : sizes[0]] = pairs.diagonal()[: sizes[0]]
    counts += pseudocount
    table = counts / np.add.reduceat(counts, starts, axis=1)[:, variable]
    return Tree(order, parents, mutual[np.arange(len(sizes)), parents], table)


def _heaviest_tree(weights: Floats) -> tuple[Ints, Ints]:
    """Prim's algorithm from node 0. Ties go to the lowest number, and then the earliest parent."""
    order, parents = np.zeros((2, len(weights)), dtype=np.intp)
    weights, best = weights.copy(), np.full(len(weights), -1.0)
    node = 0
    for position in range(1, len(weights)):
        weights[:, node] = best[node] = -1.0
        parents[weights[node] > best] = node
        np.maximum(best, weights[node], out=best)
        order[position] = node = int(best.argmax())
    return order, parents


def log_probability(tree: Tree, z: Mask, sizes: Ints) -> Floats:
    """Of each row's observed values, by passing sums from the leaves to the root."""
    stops = np.cumsum(sizes).tolist()
    spans = list(map(slice, [0, *stops], stops))
    below = np.array(z.T, dtype=np.float64, order="C")
    scales = np.empty((len(sizes), len(z)))
    for node in tree.order[:0:-1].tolist():
        parent = below[spans[tree.parents[node]]]
        parent *= tree.table[: len(parent), spans[node]] @ below[spans[node]]
        scales[node] = parent.sum(axis=0)  # taken out, or a long product would underflow
        parent /= scales[node]
    scales[0] = tree.table[0, spans[0]] @ below[spans[0]]
    return np.log(scales).sum(axis=0)

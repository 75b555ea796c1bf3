"""Trees over the same named nodes, side by side, each as an indented outline."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from modelsel.arrays import Floats, Ints
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import PALETTE, canvas
from modelsel.display.formats.widths import length
from modelsel.errors import ModelselError

_MOST_NODES = 300
_INDENT, _LINE, _LETTER = 0.22, 0.25, 0.072  # inches


def trees_chart(
    trees: Mapping[str, tuple[Ints, Floats]], names: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Each tree gives every node's parent and the strength of that link. Node 0 is the root."""
    if len(names) > _MOST_NODES:
        raise ModelselError(f"Trees of over {_MOST_NODES} predictors cannot be read: use .tidy().")
    names = list(map(printable, names))
    outlines = [list(_outline(parents)) for parents, _ in trees.values()]
    widths = [
        max(
            _LETTER * length(title), *(_INDENT * d + _LETTER * length(names[n]) for n, d in outline)
        )
        for title, outline in zip(trees, outlines, strict=True)
    ]
    lefts = np.cumsum([0.0, *np.add(widths, 0.6)])
    strongest = max(strengths.max() for _, strengths in trees.values()) or 1.0
    with canvas(ax, size=(max(lefts[-1] + 0.2, 6), _LINE * len(names) + 1)) as ax:
        for k, (title, (parents, strengths)) in enumerate(trees.items()):
            colour = PALETTE[k % len(PALETTE)]
            at = {node: (lefts[k] + _INDENT * d, y) for y, (node, d) in enumerate(outlines[k])}
            corners = {node: (at[parents[node]][0], y) for node, (_, y) in at.items() if node}
            stems = [(at[parents[node]], corner) for node, corner in corners.items()]
            twigs = [(corner, at[node]) for node, corner in corners.items()]
            thickness = 0.7 + 5 * strengths[list(corners)] / strongest
            ax.add_collection(LineCollection(stems, colors=colour, linewidths=0.7))
            ax.add_collection(LineCollection(twigs, colors=colour, linewidths=thickness))
            ax.plot(*np.transpose(list(at.values())), "o", color=colour, mfc="white", ms=7)
            for node, (x, y) in at.items():
                ax.text(x + 0.1, y, names[node], va="center", size=9)
            ax.text(
                lefts[k] - 0.05, -1.1, printable(title), va="center", color=colour, weight="bold"
            )
        ax.set(xlim=(-0.1, max(lefts[-1], 5.8)), ylim=(len(names) - 0.4, -1.9))
        ax.set_title("Chow-Liu trees: a thicker link has more mutual information")
        ax.set_axis_off()
    return ax


def _outline(parents: Ints) -> Iterator[tuple[int, int]]:
    """Each node and its depth, every branch whole before the next."""
    waiting = [(0, 0)]
    while waiting:
        node, depth = waiting.pop()
        yield node, depth
        waiting += [(int(n), depth + 1) for n in np.flatnonzero(parents == node)[::-1] if n]

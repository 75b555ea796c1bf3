"""A plane coloured by predicted class, under the data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from modelsel.arrays import Floats, Ints
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import INK, PALETTE, PURPLE, canvas, legend, set_title, thin

_MARKERS = "o^sDv"


def boundary_chart(
    grid: Sequence[Floats],
    predicted: Floats,
    points: Floats,
    observed: Ints,
    *,
    classes: Sequence[str],
    labels: Sequence[str],
    title: str,
    truth: Floats | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`predicted` and `truth` hold class numbers, with a row for each of `grid[1]`."""
    colours = to_rgba_array([PALETTE[k % len(PALETTE)] for k in range(len(classes))])
    shown = thin(len(points))
    points, observed = points[shown], observed[shown]
    shades = colours[np.nan_to_num(predicted).astype(np.intp)]
    shades[..., 3] = np.where(np.isnan(predicted), 0, 0.14)
    extent = (grid[0][0], grid[0][-1], grid[1][0], grid[1][-1])
    with canvas(ax, size=(6.4, 5.2)) as ax:
        ax.imshow(shades, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
        for code, name in enumerate(classes):
            style: dict[str, Any] = {"marker": _MARKERS[code % len(_MARKERS)], "ls": "", "mew": 0}
            style |= {"ms": 5 if len(points) < 600 else 3, "alpha": 0.8, "clip_on": False}
            ax.plot(
                *points[observed == code].T, color=colours[code], label=printable(name), **style
            )
        _outline(ax, grid, predicted, "Model", INK, "solid")
        if truth is not None:
            _outline(ax, grid, truth, "Bayes boundary", PURPLE, "dashed")
        ax.set(xlabel=printable(labels[0]), ylabel=printable(labels[1]))
        set_title(ax, title)
        # The gap is in letter heights, so that it clears the axis's label at any size.
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.6}
        legend(ax, ncols=4, columnspacing=1.2, **below)
    return ax


def _outline(
    ax: Axes, grid: Sequence[Floats], classes: Floats, label: str, colour: str, dashes: str
) -> None:
    from scipy.ndimage import gaussian_filter

    # The last class's edges are all some other's too. A blur of one cell hides the grid's steps.
    present = np.unique(classes[~np.isnan(classes)])
    for code in present[:-1]:
        inside = gaussian_filter((classes == code).astype(float), 0.8)
        ax.contour(*grid, inside, levels=[0.5], colors=colour, linewidths=1.4, linestyles=dashes)
    if len(present) > 1:
        ax.plot([], [], color=colour, linestyle=dashes, linewidth=1.4, label=label)

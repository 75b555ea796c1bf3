"""A correlation matrix as coloured squares."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba

from modelsel.arrays import Floats
from modelsel.display.charts.canvas import BLUE, INK, LIGHT, RED, canvas, shortened
from modelsel.display.formats.widths import length
from modelsel.display.numbers import fixed

_MOST_NUMBERED = 14


def correlation_chart(
    correlations: Floats, names: Sequence[str], *, title: str, ax: Axes | None = None
) -> Axes:
    """Draw the lower triangle. Squares carry their number while there is room for it."""
    count = len(names)
    shown = list(map(shortened, names))
    side = 2.6 + min(0.42 * count, 3.2 + 0.09 * count) + 0.04 * max(map(length, shown))
    colours = LinearSegmentedColormap.from_list("correlation", [BLUE, "#F7F7F7", RED])
    below = np.tri(count - 1, dtype=bool)
    values = correlations[1:, :-1]
    with canvas(ax, size=(side + 1.2, side - 0.6)) as ax:
        shades = colours(np.nan_to_num(values) / 2 + 0.5)
        shades[np.isnan(values)] = to_rgba(LIGHT)
        shades[~below] = 0
        ax.imshow(shades, aspect="auto", interpolation="nearest")
        ticks, size = range(count - 1), 9 if count <= 25 else 7
        ax.set_xticks(ticks, shown[:-1], rotation=45, ha="right", rotation_mode="anchor", size=size)
        ax.set_yticks(ticks, shown[1:], size=size)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.set_title(title)
        key = ax.inset_axes((1.03, 0.4, 0.03, 0.6))
        scale = ScalarMappable(Normalize(-1, 1), colours)
        ax.figure.colorbar(scale, key, ticks=[-1, -0.5, 0, 0.5, 1], label="Pearson correlation")
        if count <= _MOST_NUMBERED:
            for row, column in np.argwhere(below & ~np.isnan(values)):
                value = values[row, column]
                ink = "white" if abs(value) > 0.75 else INK
                ax.text(column, row, fixed(value, 2), ha="center", va="center", size=8, color=ink)
    return ax

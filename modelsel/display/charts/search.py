"""The criterion along a stepwise search, and the grid of terms by model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from modelsel.arrays import Floats, Mask
from modelsel.display.charts.canvas import BLUE, GREY, RED, SIZE, canvas, set_title, shortened
from modelsel.display.formats.widths import length

_MOST_NAMED_STEPS = 40
_LINE = 0.24  # inches
_LETTER = 0.075
_SHADES = LinearSegmentedColormap.from_list("closeness", [BLUE, "#BFDCEC"])


def criterion_chart(
    values: Floats, moves: Sequence[str], chosen: int, *, axis: str, title: str, ax: Axes | None
) -> Axes:
    """Steps run down the page, so that each can be named in level text."""
    steps, named = np.arange(len(values)), len(values) <= _MOST_NAMED_STEPS
    height = max(1.4 + _LINE * len(values), 2.8) if named else SIZE[1]
    with canvas(ax, size=(SIZE[0], height)) as ax:
        ax.plot(values, steps, color=BLUE, marker="o" if named else "")
        ax.plot(values[chosen], chosen, "D", color=RED, markersize=7)
        if named:
            ax.set_yticks(steps, list(map(shortened, moves)))
            ax.grid(axis="y")
        else:
            ax.set_ylabel("Step")
        ax.xaxis.set_major_locator(MaxNLocator(6))
        ax.set_xlabel(f"{axis} (the diamond marks the chosen model)")
        ax.set_ylim(len(values) - 0.5, -0.5)
        set_title(ax, title)
    return ax


def subsets_chart(
    included: Mask,
    terms: Sequence[str],
    values: Sequence[str],
    *,
    axis: str,
    title: str,
    ax: Axes | None,
) -> Axes:
    """A row for each model, the best at the top and darkest, filled under the terms it holds."""
    names = list(map(shortened, terms))
    n_models, n_terms = included.shape
    longest = _LETTER * max(map(length, names), default=0)
    size = (max(SIZE[0], 1.5 + _LINE * n_terms), 1.0 + _LINE * max(n_models, 6) + 0.8 * longest)
    with canvas(ax, size=size) as ax:
        if n_terms:
            ranks = np.ma.masked_array(np.indices(included.shape)[0], ~included)
            ax.pcolormesh(
                ranks, cmap=_SHADES, vmin=0, vmax=max(n_models - 1, 1), edgecolor="white", lw=1.5
            )
        middles = np.arange(n_terms) + 0.5
        ax.set_xticks(middles, names, rotation=50, rotation_mode="anchor", ha="right", va="center")
        ax.set_yticks(np.arange(n_models) + 0.5, values)
        ax.tick_params(length=0, pad=6)
        ax.spines[:].set(visible=True, color=GREY, linewidth=0.6)
        set_title(ax, title)
        ax.set(ylabel=axis, xlim=(0, max(n_terms, 1)), ylim=(n_models, 0))
    return ax

"""The criterion against a model's size, and the grid of terms by model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from modelsel.arrays import Floats, Ints, Mask
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    LIGHT,
    RED,
    SIZE,
    canvas,
    legend,
    set_title,
    shortened,
)
from modelsel.display.formats.widths import length

_MOST_NAMED_STEPS = 40
_LINE = 0.24  # inches
_LETTER = 0.075
_SHADES = LinearSegmentedColormap.from_list("closeness", [BLUE, "#BFDCEC"])


def criterion_chart(
    sizes: Ints,
    values: Floats,
    moves: Sequence[str],
    chosen: int,
    *,
    axes: tuple[str, str],
    title: str,
    ax: Axes | None,
) -> Axes:
    """The criterion against size or, where a search comes back to a size, against its steps."""
    is_by_size, is_named = len(set(sizes)) == len(sizes), 0 < len(moves) <= _MOST_NAMED_STEPS
    x = sizes if is_by_size else np.arange(len(sizes))
    names = [f"{shortened(move)} ({size})" for move, size in zip(moves, sizes, strict=False)]
    names[:1] = moves[:1]
    longest = _LETTER * max(map(length, names), default=0) * is_named
    size = (max(SIZE[0], 1.5 + _LINE * len(x) * is_named), SIZE[1] + 0.6 * longest)
    with canvas(ax, size=size) as ax:
        ax.plot(x, values, color=BLUE, marker="o" if len(x) <= 100 else "", markersize=4)
        ax.plot(x[chosen], values[chosen], "D", color=RED, markersize=7, label="Chosen")
        if is_named:
            ax.set_xticks(x, names, rotation=50, rotation_mode="anchor", ha="right", va="center")
            ax.tick_params(axis="x", pad=6)
        else:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        if not moves:
            _show_the_turn(ax, x, values)
        by_step = f"Step ({axes[0].lower()})" if is_named else "Step"
        ax.set(xlabel=axes[0] if is_by_size and not is_named else by_step, ylabel=axes[1])
        legend(ax, frameon=True, edgecolor=LIGHT)
        set_title(ax, title)
    return ax


def _show_the_turn(ax: Axes, x: Ints, values: Floats) -> None:
    """Where the first terms gain so much that the rest would look level, cut them off."""
    finite = np.where(np.isfinite(values), values, np.nan)
    if np.isnan(finite).all():
        return
    sign = -1 if np.nanargmin(finite) == 0 and np.nanargmax(finite) < len(x) - 1 else 1
    turn = np.nanargmin(sign * finite)
    best, excess = finite[turn], sign * (finite - finite[turn])
    reach = 2.5 * np.nanmax(excess[turn:])
    if reach > 0 and np.nanmax(excess) > 2 * reach:
        edge, beyond = best + sign * reach, x[excess > reach]
        marker, label = "^" if sign > 0 else "v", "Off the scale"
        ax.plot(beyond, np.full(len(beyond), edge), marker, color=GREY, clip_on=False, label=label)
        ax.set_ylim(*sorted([best - sign * 0.06 * reach, edge]))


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

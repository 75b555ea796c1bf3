"""Charts along a path of penalties."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from modelsel.arrays import Floats, Ints, Mask
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    INK,
    LIGHT,
    PALETTE,
    canvas,
    legend,
    shortened,
)
from modelsel.display.numbers import number

_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)))
_ALWAYS_NAMED = 14
_MOST_LINES = 400


def cv_chart(
    penalties: Floats,
    curves: Mapping[float, Floats],
    gamma: float,
    errors: Floats,
    nonzero: Ints,
    marks: Mapping[str, float],
    label: str,
    ax: Axes | None = None,
) -> Axes:
    """A curve for each gamma, with bars of one standard error on that of `gamma`."""
    x = _positions(penalties)
    with canvas(ax) as ax:
        ax.vlines(x, curves[gamma] - errors, curves[gamma] + errors, color=LIGHT, linewidth=1.2)
        colours = iter(PALETTE[1:])
        for each, loss in curves.items():
            name = f"gamma {each:g}" if len(curves) > 1 else None
            if each == gamma:
                ax.plot(x, loss, "o", color=BLUE, markersize=3, label=name, zorder=3)
            else:
                ax.plot(x, loss, color=next(colours), linewidth=1, label=name)
        ax.set_ylabel(f"{label}, ± 1 SE")
        _penalty_axes(ax, x, nonzero, marks)
        legend(ax, frameon=True, edgecolor="none", framealpha=0.9)
    return ax


def path_chart(
    penalties: Floats,
    sizes: Floats,
    names: Sequence[str],
    notable: Mask,
    nonzero: Ints,
    marks: Mapping[str, float],
    ax: Axes | None = None,
) -> Axes:
    """A line for each column of `sizes`. The `notable` are named first, then the largest."""
    x = _positions(penalties)
    weight = (np.abs(sizes) / np.maximum(np.abs(sizes).sum(axis=1, keepdims=True), 1e-300)).sum(0)
    n_lines = int(np.count_nonzero((weight > 0) | notable))
    order = np.lexsort((-weight, ~notable))[: min(n_lines, _MOST_LINES)]
    styles = list(product(_DASHES, PALETTE))
    count = n_lines if n_lines <= _ALWAYS_NAMED else max(notable.sum(), len(PALETTE))
    named, rest = np.split(order, [min(count, len(styles))])
    with canvas(ax, size=(7.6, max(4.2, 1.6 + 0.21 * len(named)))) as ax:
        ax.axhline(0, color=GREY, linewidth=0.6)
        for at, (dashes, colour) in zip(named, styles, strict=False):
            ax.plot(x, sizes[:, at], color=colour, linestyle=dashes, label=shortened(names[at]))
        if len(rest):
            grey, others = [np.column_stack([x, sizes[:, at]]) for at in rest], n_lines - len(named)
            ax.add_collection(
                LineCollection(
                    grey, colors="#BBBBBB", linewidths=0.7, zorder=1, label=f"{others:,} more"
                )
            )
        ax.set_ylabel("Coefficient per standard deviation")
        _penalty_axes(ax, x, nonzero, marks)
        legend(ax, loc="upper left", bbox_to_anchor=(1.01, 1))
    return ax


def _positions(penalties: Floats) -> Floats:
    """The penalties, with a gap where a logarithmic axis has no room for zero."""
    return np.where(penalties > 0, penalties, np.nan)


def _penalty_axes(ax: Axes, x: Floats, nonzero: Ints, marks: Mapping[str, float]) -> None:
    ax.set_xscale("log")
    ax.set_xlabel("Penalty (lambda)")
    for (name, penalty), dashes in zip(marks.items(), (":", "--", "-"), strict=False):
        if penalty > 0:
            label = f"{name}: {number(penalty)}"
            ax.axvline(penalty, color=INK, linestyle=dashes, linewidth=0.9, label=label)
    shown = np.unique(np.linspace(0, np.isfinite(x).sum() - 1, 9).astype(int))
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[shown], [f"{size:,}" for size in nonzero[shown]])
    top.minorticks_off()
    top.set_xlabel("Non-zero coefficients")

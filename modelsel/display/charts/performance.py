"""Charts with a line for each model, term or class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import offset_copy

from modelsel.arrays import Floats, Mask
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    canvas,
    legend,
    panels,
    set_title,
    shortened,
)
from modelsel.display.formats.widths import length
from modelsel.display.numbers import fixed

_MOST_NUMBERED = 12
_LONGEST_NAME = 44
_PALE = "#BBBBBB"


def name_lines(ax: Axes, names: Sequence[str]) -> None:
    ax.set_yticks(range(len(names)), [shortened(name, _LONGEST_NAME) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def interval_chart(
    names: Sequence[str],
    intervals: Floats,
    reference: tuple[str, float],
    *,
    quantity: str,
    title: str,
    ax: Axes | None = None,
) -> Axes:
    """A dot and interval for each name, beside a labelled line."""
    estimate, low, high = intervals
    with canvas(ax, size=(6.4, 1.9 + 0.4 * len(names))) as ax:
        ax.axvline(reference[1], color=GREY, linewidth=1, linestyle="--", label=reference[0])
        ax.hlines(range(len(names)), low, high, color=BLUE)
        ax.plot(estimate, range(len(names)), "o", color=BLUE)
        name_lines(ax, names)
        ax.grid(axis="x")
        ax.set_xlabel(quantity)
        set_title(ax, title)
        _legend_below(ax)
    return ax


def stability_chart(
    names: Sequence[str],
    shares: Floats,
    is_kept: Mask,
    spread: Floats | None,
    *,
    title: str,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Bars for how often terms are chosen and, beside them, any `spread` of coefficients.

    `spread` has rows for the fit's own value, the median, and the low and high ends.
    """
    width = 0.075 * min(max(map(length, names), default=0), _LONGEST_NAME)
    height = 1.9 + 0.27 * len(names)
    if spread is None:
        with canvas(ax, size=(4.8 + width, height)) as ax:
            _inclusion_bars(ax, names, shares, is_kept, title)
        return ax
    with panels(1, 2, size=(7 + width, height), sharey=True) as (figure, (left, right)):
        _inclusion_bars(left, names, shares, is_kept, title)
        finite = np.abs(spread[np.isfinite(spread)])
        edge = 1.1 * finite.max(initial=0) or 1.0  # An infinite end runs to the edge.
        own, median, low, high = np.clip(spread, -edge, edge)
        lines = range(len(names))
        right.axvline(0, color=GREY, linewidth=1)
        right.hlines(lines, low, high, color=BLUE)
        right.plot(median, lines, "o", color=BLUE, label="Median, middle 95%")
        right.plot(own, lines, "|", color=RED, markersize=11, mew=1.8, label="Final model")
        right.tick_params(axis="y", length=0)
        right.set_xlabel("Coefficient per standard deviation")
        right.set_title("Coefficients over resamples")
        _legend_below(right)
    return figure


def _inclusion_bars(
    ax: Axes, names: Sequence[str], shares: Floats, is_kept: Mask, title: str
) -> None:
    for rows, colour, label in ((is_kept, BLUE, "In the final model"), (~is_kept, _PALE, "Not in")):
        if rows.any():
            ax.barh(np.flatnonzero(rows), shares[rows], 0.65, color=colour, label=label)
    name_lines(ax, names)
    ax.set(xlim=(0, 1), xlabel="Share of resamples that chose the term")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_title(title)
    _legend_below(ax)


def _legend_below(ax: Axes) -> None:
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-32, units="points")
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2)


def confusion_chart(
    counts: Floats, shares: Floats, classes: Sequence[str], *, title: str, ax: Axes | None = None
) -> Axes:
    """Squares for true classes by predicted ones, shaded by `shares`."""
    side = min(3.2 + 0.5 * len(classes), 9)
    shades = LinearSegmentedColormap.from_list("share", ["#F7F7F7", BLUE])
    names = [shortened(name, 22) for name in classes]
    with canvas(ax, size=(side + 0.6, side)) as ax:
        ax.imshow(shares, cmap=shades, vmin=0, vmax=1, aspect="auto")
        is_crowded = sum(map(length, names)) > 40
        ax.set_xticks(range(len(names)), names, rotation=90 * is_crowded)
        ax.set_yticks(range(len(names)), names)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.set(xlabel="Predicted", ylabel="True")
        set_title(ax, title)
        for (row, column), value in np.ndenumerate(counts if len(names) <= _MOST_NUMBERED else []):
            ink = "white" if shares[row, column] > 0.6 else INK
            text = fixed(value, int(counts.dtype.kind == "f"))
            ax.text(column, row, text, ha="center", va="center", color=ink)
    return ax

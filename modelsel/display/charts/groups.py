"""Forest plots of several centres, with their pooled value and the range for a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import BLUE, GREY, INK, RED, canvas, panels, set_title
from modelsel.display.charts.performance import name_lines

_TALLEST = 40.0  # inches


class Panel(NamedTuple):
    """Rows of an estimate and its limits: one for each centre, and two in `summary`."""

    quantity: str
    centres: Floats
    summary: Floats
    ideal: float | None


def group_forest(
    names: Sequence[str], shown: Sequence[Panel], *, title: str, ax: Axes | None = None
) -> Axes | Figure:
    """`names` are those of the centres, and then of the pooled value and the new centre."""
    height = min(1.4 + 0.28 * len(names), _TALLEST)
    if len(shown) == 1:
        with canvas(ax, size=(6.4, height)) as ax:
            _draw(ax, names, shown[0])
            set_title(ax, title)
        return ax
    size = (1.6 + 2.4 * len(shown), height)
    with panels(1, len(shown), size=size, sharey=True) as (figure, axes):
        for each, panel in zip(axes, shown, strict=True):
            _draw(each, names, panel)
        figure.suptitle(printable(title), x=0.01, ha="left", size=11)
    return figure


def _draw(ax: Axes, names: Sequence[str], panel: Panel) -> None:
    estimate, low, high = panel.centres.T
    lines, (mean, new) = np.arange(len(estimate)), panel.summary
    at = len(lines)
    if panel.ideal is not None:
        ax.axvline(panel.ideal, color=GREY, linewidth=1, linestyle="--")
    ax.axhline(at - 0.5, color=GREY, linewidth=0.5)
    ax.hlines(lines, low, high, color=BLUE)
    ax.plot(estimate, lines, "s", color=BLUE)
    ax.fill(mean[[1, 0, 2, 0]], at + np.array([0, -0.3, 0, 0.3]), color=INK)
    ax.plot(new[1:], [at + 1] * 2, "|-", color=RED, markersize=8, mew=1.6)
    name_lines(ax, names)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.grid(axis="x")
    ax.set_xlabel(panel.quantity)

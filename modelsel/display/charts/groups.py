"""Forest plots of groups: several centres' performance, and a mixed model's random effects."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    canvas,
    panels,
    panels_unless_given,
    set_title,
)
from modelsel.display.charts.performance import name_lines
from modelsel.display.charts.ratio_axis import effect_axis, limits

_TALLEST = 40.0  # inches
_MOST_NAMED, _MOST_DRAWN = 40, 400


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


def caterpillar(
    names: Sequence[str],
    effects: Mapping[str, Floats],
    *,
    is_ratio: bool,
    axis: str,
    group: str,
    title: str,
    ax: Any = None,
) -> Axes | Figure:
    """A panel for each of `effects`: three rows of estimates and limits, on the link's scale."""
    refusal = f"The plot needs {len(effects)} axes, one for each random effect."
    drawn = np.unique(np.linspace(0, len(names) - 1, _MOST_DRAWN).round().astype(int))
    is_named = len(names) <= _MOST_NAMED
    size = (3.2 + 3 * len(effects), 1.6 + 0.2 * len(names) if is_named else 5.5)
    frame = panels_unless_given(ax, len(effects), refusal, 1, len(effects), size=size, sharey=True)
    with frame as (figure, axes):
        for each, (name, values) in zip(axes, effects.items(), strict=True):
            with canvas(each):
                _draw_effects(each, values[:, drawn], is_ratio, is_named)
                if is_named:
                    name_lines(each, names)
                set_title(each, name if effects.keys() - {name} else title)
                each.set_xlabel("" if figure and len(effects) > 1 else axis)
        some = f"{len(drawn)} of " * (len(drawn) < len(names))
        counted = f"{some}{len(names):,} groups ({group}), in order"
        axes[0].set_ylabel(printable(group if is_named else counted))
        if figure and len(effects) > 1:
            figure.suptitle(printable(title), x=0.01, ha="left", size=11)
            figure.supxlabel(axis, size=10)
    return axes[0] if len(axes) == 1 else cast(Figure, axes[0].get_figure(root=True))


def _draw_effects(ax: Axes, values: Floats, is_ratio: bool, is_named: bool) -> None:
    with np.errstate(over="ignore"):
        values = np.exp(values) if is_ratio else values
    lines, (left, right) = np.arange(values.shape[1]), limits(values, is_ratio)
    effect_axis(ax, left, right, is_ratio)
    ax.hlines(lines, *values[1:], color=BLUE, linewidth=1.2, alpha=1 if is_named else 0.3)
    ax.plot(values[0], lines, "o", color=BLUE, markersize=4 if is_named else 1.5)
    ax.set(xlim=(left, right), ylim=(len(lines), -1), yticks=[])

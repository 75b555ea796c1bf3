"""The four plots of a regression's residuals."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    MOST_MARKS,
    RED,
    canvas,
    panels_unless_given,
    thin,
)

_TITLES = ("Residuals against fit", "Quantiles", "Scale and location", "Residuals against leverage")
_NAMED, _ALWAYS_DRAWN = 3, 100


class Panel(NamedTuple):
    """A point for each row. Those of greatest `extremity` are named."""

    x_label: str
    x: Floats
    y_label: str
    y: Floats
    extremity: Floats


def diagnostics_chart(
    plots: Sequence[Panel],
    names: Any,
    *,
    rank: int,
    robust: bool,
    ax: Any = None,
    groups: Any = None,
) -> Figure:
    """`names` labels the rows. `robust` lets the smoother discount outliers.

    Given the names of `groups`, the last panel has the quantiles of their effects.
    """
    refusal = "The diagnostics need four axes: give ax=plt.subplots(2, 2)[1]."
    with panels_unless_given(ax, len(plots), refusal, 2, 2, size=(8.4, 6.6)) as (_, axes):
        for at, plot in enumerate(plots):
            with canvas(axes[at]) as each:
                is_of_groups = at == 3 and groups is not None
                x, y = _scatter(each, plot, groups if is_of_groups else names)
                title = "Quantiles of the groups" if is_of_groups else _TITLES[at]
                each.set(title=title, xlabel=plot.x_label, ylabel=printable(plot.y_label))
                if at == 1 or is_of_groups:
                    quartiles = np.quantile([x, y], [0.25, 0.75], axis=1)
                    each.axline(*map(tuple, quartiles), color=GREY, linewidth=0.8, linestyle="--")
                else:
                    _smooth(each, x, y, robust)
                if at in (0, 3):
                    each.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
                if at == 3 and not is_of_groups:
                    _cooks_contours(each, rank)
    return cast(Figure, axes[0].get_figure(root=True))


def _scatter(ax: Axes, plot: Panel, names: Any) -> tuple[Floats, Floats]:
    """Draw a sample of the points, and all that stick out. Gives the sample."""
    usable = np.flatnonzero(np.isfinite(plot.x) & np.isfinite(plot.y))
    sample = usable[thin(len(usable), MOST_MARKS - 3 * _ALWAYS_DRAWN)]
    count = min(_ALWAYS_DRAWN, len(usable))
    sizes = (plot.extremity, np.abs(plot.y), np.abs(plot.x - plot.x[sample].mean()))
    outer = [usable[np.argpartition(-size[usable], count - 1)[:count]] for size in sizes]
    drawn = np.union1d(sample, np.concatenate(outer))
    alpha = 0.55 if len(drawn) < 1000 else 0.25
    ax.scatter(plot.x[drawn], plot.y[drawn], s=12, color=BLUE, alpha=alpha, linewidths=0)
    extreme = outer[0][np.argsort(-plot.extremity[outer[0]])[:_NAMED]]
    _name(ax, np.column_stack([plot.x[extreme], plot.y[extreme]]), names[extreme])
    if len(drawn) < len(usable):  # or the gap before the extremes would look like a finding
        ax.annotate(
            "A sample, and the extremes",
            (1, 0),
            (0, 2),
            "axes fraction",
            "offset points",
            ha="right",
            size=7,
            color=GREY,
        )
    return plot.x[sample], plot.y[sample]


def _name(ax: Axes, points: Floats, names: Sequence[Any]) -> None:
    """Write each name towards the middle, a line further for each earlier point nearby."""
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    places = (points - low) / (high - low)
    for at, name in enumerate(names):
        neighbours = (np.abs(places[:at] - places[at]) < (0.2, 0.06)).all(axis=1).sum()
        across, up = np.where(places[at] > 0.5, -1, 1)
        ax.annotate(
            printable(str(name))[:20],
            tuple(points[at]),
            (4 * across, 9 * up * neighbours),
            textcoords="offset points",
            ha="left" if across > 0 else "right",
            va="center",
            size=8,
        )


def _smooth(ax: Axes, x: Floats, y: Floats, robust: bool) -> None:
    from statsmodels.nonparametric.smoothers_lowess import lowess

    if np.ptp(x) > 1e-9 * np.abs(x).max():
        with np.errstate(all="ignore"):
            curve = lowess(y, x, it=3 * robust, delta=0.01 * np.ptp(x))
        ax.plot(*curve.T, color=RED, linewidth=1.3)


def _cooks_contours(ax: Axes, rank: int) -> None:
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    leverage = np.linspace(1e-3, 1, 200) * min(right, 1)
    for distance, style in ((0.5, "--"), (1, "-.")):
        edge = np.sqrt(distance * rank * (1 - leverage) / leverage)
        if edge.min() < max(top, -bottom):
            line: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": style}
            ax.plot(leverage, edge, label=f"Cook's distance {distance}", **line)
            ax.plot(leverage, -edge, **line)
            ax.legend(loc="best", fontsize=8)
    ax.set(xlim=(min(left, 0), right), ylim=(bottom, top))

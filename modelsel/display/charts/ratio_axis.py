"""An axis of effects, which is logarithmic for ratios."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from modelsel.arrays import Floats
from modelsel.display.charts.canvas import GREY

_WIDEST_RATIO = 1000.0


def effect_axis(ax: Axes, left: float, right: float, is_ratio: bool) -> None:
    """The horizontal axis, with a line at no effect."""
    if is_ratio:
        ax.set_xscale("log")
        mark_ratios(ax.xaxis, left, right)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.axvline(float(is_ratio), color=GREY, linewidth=0.8)


def mark_ratios(axis: Axis, low: float, high: float) -> None:
    """Round ticks, written in full."""
    axis.set_ticks(_ratio_ticks(low, high))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,g}"))


def limits(values: Floats, is_ratio: bool) -> tuple[float, float]:
    """Room for no effect and for every finite number, short of absurd ratios."""
    finite = values[np.isfinite(values)]
    if is_ratio:
        finite = np.log(np.clip(finite[finite > 0], 1 / _WIDEST_RATIO, _WIDEST_RATIO))
    low, high = finite.min(initial=0), finite.max(initial=0)
    pad = 0.05 * (high - low) or 1.0
    ends = np.array([low - pad, high + pad])
    left, right = np.exp(ends) if is_ratio else ends
    return left, right


def _ratio_ticks(left: float, right: float) -> list[float]:
    span = right / left
    if span < 6:
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(left, right))
    else:
        steps = [1, 2, 5] if span < 200 else [1, 3] if span < 2000 else [1]
        ticks = np.outer(10.0 ** np.arange(-4, 5), steps).ravel()
    return ticks[(left <= ticks) & (ticks <= right)].tolist()

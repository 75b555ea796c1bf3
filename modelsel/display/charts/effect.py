"""Predictions along one predictor, with their intervals and the data."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import (
    GREY,
    INK,
    MOST_MARKS,
    PALETTE,
    canvas,
    legend,
    shortened,
    thin,
)
from modelsel.display.charts.ratio_axis import limits, mark_ratios
from modelsel.display.formats.text import wrap
from modelsel.display.formats.widths import length

MOST_CURVES = len(PALETTE)
_MOST_TICKS = 40
_FEW_POINTS = 200
_MOST_IN_A_RUG = 1000


class Curve(NamedTuple):
    """A prediction and its limits at each `x`, and the observations that go with it."""

    label: str
    x: Floats
    estimate: Floats
    low: Floats
    high: Floats
    data_x: Floats
    data_y: Floats


def effect_chart(
    curves: Sequence[Curve],
    *,
    ticks: Sequence[str],
    x_label: str,
    y_label: str,
    legend_title: str,
    caption: str,
    is_share: bool,
    null: float | None = None,
    rug: Floats | None = None,
    is_dated: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """With `ticks`, x numbers a factor's levels, and each gets a point and a bar.

    Effects against a reference have a line at `null`, and a logarithmic axis if that is 1.
    If it `is_dated`, x counts days from 1970, as matplotlib does.
    """
    room = 0.7 / len(curves) if ticks else 0.0
    with canvas(ax, size=(6.4 + 1.0 * (len(curves) > 1), 4.4)) as ax:
        for at, (curve, colour) in enumerate(zip(curves, cycle(PALETTE))):
            shift, label = room * (at - (len(curves) - 1) / 2), printable(curve.label)
            shown = thin(len(curve.data_x), MOST_MARKS // len(curves))
            spread = -0.2 if is_share else np.random.default_rng(0).uniform(-0.3, 0.3, len(shown))
            is_sparse = len(shown) <= _FEW_POINTS
            ax.scatter(
                curve.data_x[shown] + shift + room * spread,
                curve.data_y[shown],
                s=20 if is_sparse else 10,
                color=colour if len(curves) > 1 else GREY,
                alpha=0.6 if is_sparse else 0.3,
                linewidths=0,
            )
            if ticks:
                ax.vlines(curve.x + shift, curve.low, curve.high, color=colour, linewidth=2)
                ax.plot(curve.x + shift, curve.estimate, "s", color=colour, label=label)
            else:
                ax.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.16, lw=0)
                ax.plot(curve.x, curve.estimate, color=colour, label=label)
        if ticks:
            _name_levels(ax, ticks)
        if is_dated:
            ax.xaxis.set_major_locator(dates := AutoDateLocator(maxticks=9))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(dates))
        if rug is not None and len(rug):
            marks, along = rug[thin(len(rug), _MOST_IN_A_RUG)], ax.get_xaxis_transform()
            ax.vlines(marks, 0, 0.025, transform=along, color=INK, alpha=0.3, linewidth=0.7)
        if null is not None:
            _frame_effects(ax, curves, null)
        if is_share:
            ax.set_ylim(-0.04, 1.03)
        ax.set(xlabel=_lines(x_label, 70), ylabel=_lines(y_label, 44))
        ax.set_title(_lines(caption, 78), size=9)
        if len(curves) > 1:
            legend(ax, title=_lines(legend_title, 18), loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _frame_effects(ax: Axes, curves: Sequence[Curve], null: float) -> None:
    """Room for the estimates and most of their bands, whose ends can flare without bound."""
    ends = np.hstack([(curve.low, curve.high) for curve in curves])
    ends = ends[:, np.isfinite(ends).all(axis=0)]
    if ends.shape[1] > _MOST_TICKS:
        ends = np.array([np.quantile(ends[0], 0.05), np.quantile(ends[1], 0.95)])
    low, high = limits(np.hstack([ends.ravel(), *(curve.estimate for curve in curves)]), null == 1)
    ax.axhline(null, color=GREY, linewidth=0.8, zorder=1)
    ax.set_ylim(low, high)
    if null == 1:
        ax.set_yscale("log")
        mark_ratios(ax.yaxis, low, high)


def _name_levels(ax: Axes, levels: Sequence[str]) -> None:
    named = range(0, len(levels), -(-len(levels) // _MOST_TICKS))
    texts = [_lines(levels[at], 24) for at in named]
    if len(texts) * max(map(length, texts)) > 64:
        texts = [shortened(levels[at]) for at in named]  # Second lines would overlap.
        ax.set_xticks(named, texts, rotation=45, ha="right", rotation_mode="anchor", size=8)
    else:
        ax.set_xticks(named, texts)
    ax.set_xlim(-0.5, len(levels) - 0.5)


def _lines(text: str, width: int) -> str:
    return "\n".join(wrap(printable(text), width)[:4])

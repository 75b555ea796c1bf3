"""Curves over follow-up with the numbers at risk, and hazard ratios over time."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from modelsel.arrays import Floats, Mask
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    RED,
    SIZE,
    canvas,
    legend,
    panels_unless_given,
    shortened,
    thin,
)
from modelsel.display.numbers import count, number, p_equals

_LINE = 13  # points, between rows of the numbers at risk
_MOST_TICKED = 300  # marks of censoring on a curve; more would only thicken it
_DASHES = ("-", "--", "-.", ":")  # so that curves can be told apart in grey


class Steps(NamedTuple):
    """`values` has a row for the curve, and maybe two for its limits, from each time on."""

    name: str
    times: Floats
    values: Floats
    is_censored: Mask
    at_risk: Floats | None


class Drift(NamedTuple):
    """A coefficient's scaled residuals, and their `smooth` with its limits."""

    name: str
    residuals: Floats
    smooth: Floats
    estimate: float
    p_value: float


def time_ticks(end: float) -> Floats:
    ticks = np.asarray(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, end or 1))
    return ticks[ticks <= end]


def survival_chart(
    curves: Sequence[Steps],
    ticks: Floats,
    end: float,
    *,
    x_label: str,
    y_label: str,
    legend_title: str,
    remark: str,
    is_rising: bool,
    ax: Axes | None = None,
) -> Axes:
    counted = [curve for curve in curves if curve.at_risk is not None]
    with canvas(ax, size=(SIZE[0], SIZE[1] + 0.2 * (len(counted) + bool(counted)))) as ax:
        for curve, colour, dashes in zip(curves, cycle(PALETTE), cycle(_DASHES)):
            _draw(ax, curve, colour, dashes)
        highest = max(np.nanmax(c.values[:, c.times <= end], initial=0.01) for c in curves)
        ax.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        ax.set(
            xlim=(0, (end or 1) * 1.01), ylim=(0, min(1.1 * highest, 1.02) if is_rising else 1.02)
        )
        ax.set(xlabel=printable(x_label), ylabel=printable(y_label))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(PercentFormatter(1, None if highest < 0.1 else 0))
        if len(curves) > 1:
            key = legend(
                ax,
                title=printable(legend_title),
                alignment="left",
                loc="upper left" if is_rising else "best",
            )
            key.get_title().set_fontsize(9)
        if remark:
            ax.set_title(remark, loc="right", fontsize=9)
        if counted:
            _numbers_at_risk(ax, counted, ticks)
    return ax


def _draw(ax: Axes, curve: Steps, colour: str, dashes: str) -> None:
    shown, marked = thin(len(curve.times)), np.flatnonzero(curve.is_censored)
    times, (values, *limits) = curve.times[shown], curve.values[:, shown]
    ax.step(
        times, values, where="post", color=colour, linestyle=dashes, label=printable(curve.name)
    )
    if limits:
        low, high = limits
        ax.fill_between(times, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
    if len(marked) <= _MOST_TICKED:
        ax.plot(
            curve.times[marked], curve.values[0, marked], "|", color=colour, markeredgewidth=0.8
        )


def _numbers_at_risk(ax: Axes, curves: Sequence[Steps], ticks: Floats) -> None:
    def write(text: str, x: float, line: int, shift: float = 0, **style: Any) -> None:
        style |= {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
        down = -48 - _LINE * line
        ax.annotate(text, (x, 0), (shift, down), size=9, annotation_clip=False, **style)

    widest = max(len(count(curve.at_risk[0])) for curve in curves if curve.at_risk is not None)
    margin = -14 - 3 * widest
    write("Number at risk", 0, 0, margin, ha="right", weight="bold")
    for line, (curve, colour) in enumerate(zip(curves, cycle(PALETTE)), 1):
        assert curve.at_risk is not None
        write(shortened(curve.name, 24), 0, line, margin, ha="right", color=colour)
        for tick, size in zip(ticks, curve.at_risk, strict=True):
            write(count(size), tick, line, ha="center", color=INK)


def drift_chart(
    drifts: Sequence[Drift],
    x: Floats,
    grid: Floats,
    clock: tuple[Floats, Floats],
    x_label: str,
    ax: Any = None,
) -> Figure:
    """`x` and `grid` run from 0 to 1, and `clock` pairs such places with their times."""
    refusal = f"This plot needs {len(drifts)} axes: give as many, or name a term."
    columns = min(len(drifts), 2 + (len(drifts) > 4))
    rows = -(-len(drifts) // columns)
    size = SIZE if len(drifts) == 1 else (3.2 * columns, 2.6 * rows)
    times = np.unique([float(f"{t:.2g}") for t in np.interp([0.1, 0.37, 0.63, 0.9], *clock)])
    with panels_unless_given(ax, len(drifts), refusal, rows, columns, size=size) as (_, axes):
        for drift, each in zip(drifts, axes, strict=False):
            with canvas(each):
                some = thin(len(x), 1000)
                each.scatter(
                    x[some], drift.residuals[some], s=8, color=BLUE, alpha=0.35, linewidths=0
                )
                each.plot(grid, drift.smooth[0], color=RED)
                each.fill_between(grid, *drift.smooth[1:], color=RED, alpha=0.15, linewidth=0)
                each.axhline(drift.estimate, color=GREY, linewidth=0.8, linestyle="--")
                each.set_xticks(np.interp(times, clock[1], clock[0]), [number(t, 2) for t in times])
                each.set(xlabel=printable(x_label), ylabel="Log hazard ratio")
                each.set_title(
                    f"{shortened(drift.name, 26)}, {p_equals(drift.p_value)}", fontsize=10
                )
        for spare in axes[len(drifts) :]:
            spare.set_visible(False)
    return cast(Figure, axes[0].get_figure(root=True))

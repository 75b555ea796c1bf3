"""Estimates and their intervals, a row each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import BLUE, GREY, canvas
from modelsel.display.charts.fonts import add_fallbacks
from modelsel.display.charts.ratio_axis import effect_axis, limits
from modelsel.display.formats.text import wrap
from modelsel.display.formats.widths import length

MOST_ROWS = 80
_LONGEST_LABEL = 44
_FONT, _INDENT, _GAP = 9, 10, 8  # points


class Mark(NamedTuple):
    """One row. A heading has NaN for its numbers, and a reference level for its limits."""

    label: str
    indent: int
    is_heading: bool
    text: str
    estimate: float
    low: float
    high: float
    is_reference: bool


def forest_chart(
    marks: Sequence[Mark], *, is_ratio: bool, axis: str, title: str, ax: Axes | None = None
) -> Axes:
    """Ratios get a logarithmic axis. An interval that runs off it ends in an arrow."""
    if len(marks) > MOST_ROWS:
        title, marks = f"{title}: the first {MOST_ROWS} of {len(marks):,} rows", marks[:MOST_ROWS]
    labels = [wrap(printable(mark.label), _LONGEST_LABEL, "  ")[:3] for mark in marks]
    heights = np.array([0.3 + 0.7 * len(lines) for lines in labels])
    y = np.cumsum(heights) - heights / 2
    values = np.array([(mark.estimate, mark.low, mark.high) for mark in marks])
    left, right = limits(values, is_ratio)
    longest = max(length(line) for lines in labels for line in lines)
    longest += max(len(mark.text) for mark in marks)
    with canvas(ax, size=(3.8 + 0.07 * longest, 1.1 + 0.235 * max(heights.sum(), 2))) as ax:
        effect_axis(ax, left, right, is_ratio)
        estimate, low, high = np.clip(values, left, right).T
        ax.hlines(y, low, high, color=BLUE, linewidth=1.4)
        is_reference = np.array([mark.is_reference for mark in marks])
        inside = (estimate == values[:, 0]) & ~is_reference
        ax.plot(estimate[inside], y[inside], "s", color=BLUE, markersize=4.5)
        ax.plot(estimate[is_reference], y[is_reference], "s", color=GREY, mfc="white", markersize=4)
        for edge, beyond, arrow in ((left, values < left, "<"), (right, values > right, ">")):
            rows = y[beyond.any(axis=1)]
            ax.plot(np.full(len(rows), edge), rows, arrow, color=BLUE, clip_on=False)
        ax.set(xlim=(left, right), ylim=(heights.sum() + 0.2, -0.2), yticks=[], xlabel=axis)
        ax.spines["left"].set_visible(False)
        margin = _write_rows(ax, marks, labels, y)
        heading = "\n".join(wrap(printable(title), 40 + longest)[:2])
        ax.annotate(heading, (0, 1), (-margin, 8), "axes fraction", "offset points", size=11)
    return ax


def _write_rows(ax: Axes, marks: Sequence[Mark], labels: list[list[str]], y: Floats) -> float:
    """Labels flush left of the axes and numbers to the right. Gives the left margin, in points."""
    beside = (ax.get_yaxis_transform(), "offset points")
    written = []
    for mark, lines, height in zip(marks, labels, y, strict=True):
        weight = "bold" if mark.is_heading else "normal"
        name = "\n".join(lines)
        written.append(
            ax.annotate(name, (0, height), (0, 0), *beside, va="center", size=_FONT, weight=weight)
        )
        add_fallbacks(written[-1])  # before it is measured
        ax.annotate(mark.text, (1, height), (_GAP, 0), *beside, va="center", size=_FONT)
    indents = [_INDENT * mark.indent for mark in marks]
    widths = [text.get_window_extent().width * 72 / ax.figure.dpi for text in written]
    margin = _GAP + float(np.add(widths, indents).max())
    for text, indent in zip(written, indents, strict=True):
        text.set_position((indent - margin, 0))
    return margin

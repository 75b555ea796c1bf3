"""ROC, calibration, decision and learning curves, and the parts of an error."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import (
    BLUE,
    GREY,
    INK,
    LIGHT,
    PALETTE,
    RED,
    canvas,
    legend,
    set_title,
    thin_curve,
)

_SQUARE = (5.2, 5.2)
_REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--", "zorder": 1}
_BAND: dict[str, Any] = {"alpha": 0.15, "linewidth": 0}
_MODEL = "model-curve"


def _next_curve(ax: Axes) -> tuple[bool, dict[str, Any]]:
    """Whether a model's curve is the first on these axes, and a style unlike the earlier ones."""
    drawn = sum(str(line.get_gid()).startswith(_MODEL) for line in ax.lines)
    return not drawn, {"color": PALETTE[drawn % len(PALETTE)], "gid": f"{_MODEL}-{drawn}"}


def _retitle(ax: Axes, title: str, is_first: bool, shared: str) -> None:
    """Curves that would be titled differently get a title that is true of all."""
    set_title(ax, title if is_first or ax.get_title("left") == printable(title) else shared)


def roc_chart(
    false_alarms: Floats, sensitivity: Floats, label: str, *, title: str, ax: Axes | None = None
) -> Axes:
    """Add one curve to `ax`, or start a chart with it."""
    with canvas(ax, size=_SQUARE) as ax:
        is_first, style = _next_curve(ax)
        ax.plot(*thin_curve(false_alarms, sensitivity), label=printable(label), **style)
        if is_first:
            ax.plot([0, 1], [0, 1], **_REFERENCE)
            ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
            ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
        _retitle(ax, title, is_first, "ROC curves")
        legend(ax, loc="lower right")
    return ax


def calibration_chart(
    curves: Mapping[str, Floats],
    spread: tuple[Floats, Floats] | None,
    *,
    quantity: str,
    is_risk: bool,
    title: str,
    ax: Axes | None = None,
) -> Axes:
    """Each curve has rows for predicted, observed and its band. `spread` is a histogram."""
    with canvas(ax, size=_SQUARE) as ax:
        for (label, (x, y, low, high)), colour in zip(curves.items(), cycle(PALETTE)):
            ax.fill_between(x, low, high, color=colour, **_BAND)
            ax.plot(x, y, color=colour, label=printable(label))
        if spread is not None:
            heights, edges = 0.1 * spread[0] / spread[0].max(), spread[1]
            along_the_axis = ax.get_xaxis_transform()
            ax.stairs(heights, edges, fill=True, color=LIGHT, zorder=0, transform=along_the_axis)
        drawn = np.concatenate([curve.ravel() for curve in curves.values()])
        ends = (0, 1) if is_risk else (drawn.min(), drawn.max()) if drawn.size else ax.get_xlim()
        ax.plot(ends, ends, label="Ideal", **_REFERENCE)
        ax.set(xlim=ends, ylim=ends, aspect="equal")
        quantity = printable(quantity)
        ax.set(xlabel=f"Predicted {quantity}", ylabel=f"Observed {quantity}, with 95% band")
        set_title(ax, title)
        legend(ax, loc="upper left")
    return ax


def decision_chart(
    thresholds: Floats,
    benefit: Floats,
    treat_all: Floats,
    label: str,
    *,
    title: str,
    ax: Axes | None = None,
) -> Axes:
    """Add one curve, whose rows are the net benefit and its band, or start a chart with it."""
    with canvas(ax) as ax:
        is_first, style = _next_curve(ax)
        if is_first:
            ax.plot(thresholds, treat_all, label="Treat all", **_REFERENCE)
            ax.axhline(0, color=INK, linewidth=1, label="Treat none", zorder=1)
            top = max(benefit[2].max(), treat_all.max(), 0.01)
            ax.set(ylim=(-0.15 * top, 1.05 * top), xlabel="Risk threshold", ylabel="Net benefit")
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.fill_between(thresholds, benefit[1], benefit[2], color=style["color"], **_BAND)
        ax.plot(thresholds, benefit[0], label=printable(label), **style)
        _retitle(ax, title, is_first, "Decision curves")
        legend(ax, loc="upper right")
    return ax


def learning_chart(
    sizes: Floats,
    training: Floats,
    held_out: Floats,
    *,
    quantity: str,
    title: str,
    ax: Axes | None = None,
) -> Axes:
    """`held_out` has rows for the estimate and its band."""
    with canvas(ax) as ax:
        ax.plot(sizes, training, "s--", color=RED, label="Training rows")
        ax.fill_between(sizes, held_out[1], held_out[2], color=BLUE, **_BAND)
        ax.plot(sizes, held_out[0], "o-", color=BLUE, label="Held-out rows, with 95% band")
        ax.set(xlabel="Number of training rows", ylabel=quantity)
        set_title(ax, title)
        legend(ax)
    return ax


def decomposition_chart(
    models: Sequence[Any], parts: Floats, *, xlabel: str, ax: Axes | None = None
) -> Axes:
    """`parts` has rows for squared bias, variance, noise and their sum."""
    bias, variance, noise, error = parts
    is_axis = all(isinstance(model, Real) for model in models)
    x = np.array(models, dtype=float) if is_axis else np.arange(len(models))
    order = np.argsort(x)
    with canvas(ax) as ax:
        ax.plot(x[order], error[order], "o-", color=INK, label="Error")
        ax.plot(x[order], bias[order], "s-", color=RED, label="Squared bias")
        ax.plot(x[order], variance[order], "^-", color=BLUE, label="Variance")
        ax.axhline(noise[0], label="Noise", **_REFERENCE)
        best = error.argmin()
        ax.plot(x[best], error[best], "o", color=INK, markersize=12, fillstyle="none")
        if is_axis:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        else:
            ax.set_xticks(x, [printable(str(model)) for model in models])
        if error.max() > 100 * error.min():  # One wild model would flatten the rest.
            ax.set_yscale("log")
            ax.set_ylim(bottom=noise[0] / 100)
        ax.set(xlabel=printable(xlabel), ylabel="Mean squared error")
        ax.set_title("Error = squared bias + variance + noise")
        legend(ax)
    return ax

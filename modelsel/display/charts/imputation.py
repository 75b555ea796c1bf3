"""The pattern of gaps in data, and the values that imputation put in them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from modelsel.arrays import Floats, Ints, Mask
from modelsel.display.charts.canvas import BLUE, LIGHT, RED, canvas, panels, shortened, thin_curve
from modelsel.display.numbers import count
from modelsel.errors import ModelselError

_MOST_COPIES = 20
_MOST_LEVELS = 15


class Values(NamedTuple):
    """A column's `observed` values, and a row of `imputed` ones for each copy.

    With `levels` they are positions among those.
    """

    title: str
    observed: Floats | Ints
    imputed: Floats | Ints
    levels: Sequence[str]


def pattern_chart(
    patterns: Mask, sizes: Ints, names: Sequence[str], *, title: str, ax: Axes | None = None
) -> Axes:
    """A line for each column of the data, and a stack of squares for each pattern of gaps."""
    size = (4.2 + 0.33 * len(patterns), 1.9 + 0.26 * len(names))
    with canvas(ax, size=size) as ax:
        colours = ListedColormap([LIGHT, RED])
        ax.pcolormesh(patterns.T, cmap=colours, vmin=0, vmax=1, edgecolor="white", linewidth=1.5)
        turn = 90 * (sizes.max() >= 1000)
        ax.set_xticks(np.arange(len(sizes)) + 0.5, map(count, sizes), size=9, rotation=turn)
        ax.set_yticks(np.arange(len(names)) + 0.5, names, size=9)
        ax.set(xlabel="Rows with this pattern", ylim=(len(names), 0))
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.set_title(title)
        key = [Patch(color=LIGHT, label="Known"), Patch(color=RED, label="Missing")]
        ax.legend(handles=key, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def chains_chart(traces: Sequence[tuple[str, str, Floats]], ax: Axes | None) -> Any:
    """Each trace has a title, the name of what is traced, and its values by cycle and chain."""
    with _grid(len(traces), ax, "Chains should cross freely, with no trend") as (drawing, axes):
        for own, (title, traced, values) in zip(axes, traces, strict=True):
            cycles = np.arange(1, len(values) + 1)
            own.plot(cycles, values[:, :_MOST_COPIES], "o-", color=BLUE, alpha=0.4, lw=0.8, ms=1.5)
            own.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
            own.set(xlabel="Cycle", ylabel=shortened(traced, 24))
            own.set_title(shortened(title), size=10)
    return drawing


def imputed_chart(columns: Sequence[Values], ax: Axes | None) -> Any:
    with _grid(len(columns), ax, "Imputed against observed values") as (drawing, axes):
        for own, values in zip(axes, columns, strict=True):
            (_shares if values.levels else _distributions)(own, values)
            own.set_title(shortened(values.title), size=10)
        key = [
            Line2D([], [], color=BLUE, label="Observed"),
            Line2D([], [], color=RED, lw=0.8, label="Each imputation"),
        ]
        place = {"loc": "outside lower center", "ncols": 2} if ax is None else {}
        drawing.legend(handles=key, **place)
    return drawing


def _distributions(ax: Axes, values: Values) -> None:
    """Cumulative, since a density of a few imputed values would show only its bandwidth."""
    lines = [(each, RED, 0.7, 0.35) for each in values.imputed[:_MOST_COPIES]]
    for own, colour, width, alpha in (*lines, (values.observed, BLUE, 2.0, 1.0)):
        x = np.sort(own).astype(float)
        steps = thin_curve(np.append(x[0], x), np.arange(len(x) + 1) / len(x), 400)
        ax.step(*steps, where="post", color=colour, lw=width, alpha=alpha)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel("At or below")


def _shares(ax: Axes, values: Values) -> None:
    def shares(codes: Any) -> Floats:
        return np.bincount(codes, minlength=len(values.levels)) / len(codes)

    observed = shares(values.observed)
    shown = np.sort(np.argsort(-observed, kind="stable")[:_MOST_LEVELS])
    places = np.arange(len(shown))
    ax.barh(places, observed[shown], 0.6, color=BLUE, alpha=0.8)
    for codes in values.imputed[:_MOST_COPIES]:
        ax.plot(shares(codes)[shown], places, "|", color=RED, ms=12, mew=1, alpha=0.6)
    ax.set_yticks(places, [shortened(values.levels[at], 16) for at in shown], size=9)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.invert_yaxis()


@contextmanager
def _grid(number: int, ax: Axes | None, title: str) -> Iterator[tuple[Any, list[Axes]]]:
    """A figure with so many panels, or else the one that was given."""
    if ax is not None:
        if number > 1:
            raise ModelselError("One ax holds one column: name it with columns=.")
        with canvas(ax) as own:
            yield own, [own]
        return
    across = 2 if number == 4 else min(number, 3)
    down = math.ceil(number / across)
    with panels(down, across, size=(max(3.1 * across, 5), 2.3 * down + 0.8)) as (figure, axes):
        for spare in axes[number:]:
            spare.remove()
        figure.suptitle(title, x=0.01, ha="left", size=11)
        yield figure, axes[:number]

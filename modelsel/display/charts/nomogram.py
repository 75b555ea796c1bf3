"""The rulers of a nomogram."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from modelsel.arrays import Floats
from modelsel.display.cells import printable
from modelsel.display.charts.canvas import BLUE, INK, LIGHT, canvas, shortened
from modelsel.display.formats.text import wrap
from modelsel.display.formats.widths import length

_LETTER = 1.65  # points of the top ruler that a letter of a mark takes up
_ROW_INCHES, _TICK, _LINE = 0.44, 0.1, 0.3


class _Stretch(NamedTuple):
    """Marks that stand in order along one line."""

    marks: Sequence[str]
    places: Floats
    keeps_all: bool = False


def nomogram_chart(
    rulers: Sequence[Any], totals: Floats, predictions: Sequence[Any], ax: Axes | None
) -> Axes:
    """Each ruler has a `name`, `marks` and their `points`, and says whether it `is_ordered`."""
    scale, tens = 100 / totals[-1], np.arange(0.0, 101, 10)
    rows = [("Points", [_Stretch([f"{x:g}" for x in tens], tens)], INK)]
    rows += [(each.name, list(_stretches(each, 1)), BLUE) for each in rulers]
    rows.append(("Total points", [_Stretch([f"{x:g}" for x in totals], totals * scale)], INK))
    rows += [(each.name, list(_stretches(each, scale)), BLUE) for each in predictions]
    heights = [sum(map(_height, stretches)) for _, stretches, _ in rows]
    heights[len(rulers)] += 0.4
    with canvas(ax, size=(7.5, _ROW_INCHES * sum(heights) + 0.2)) as ax:
        tops = np.cumsum([0, *heights])
        ax.vlines(tens, 0, tops[len(rulers) + 1] - 0.9, color=LIGHT, linewidth=0.5)
        for (_, stretches, colour), y in zip(rows, tops, strict=False):
            for stretch in stretches:
                _draw(ax, stretch, y, colour)
                y += _height(stretch)
        ax.set_yticks(tops[:-1], [_name(name) for name, _, _ in rows], fontsize=9)
        for at in (0, len(rulers) + 1):
            ax.get_yticklabels()[at].set_fontweight("bold")
        ax.set(xlim=(-8, 108), ylim=(tops[-1] - 0.4, -0.6), xticks=[])
        ax.tick_params(left=False)
        ax.spines[:].set_visible(False)
    return ax


def _name(text: str) -> str:
    lines = (line for part in text.split("\n") for line in wrap(shortened(part, 60), 32))
    return "\n".join(lines)


def _stretches(ruler: Any, scale: float) -> Iterator[_Stretch]:
    """A curve that turns back gets a line for each way."""
    places, marks = ruler.points * scale, [shortened(printable(mark), 18) for mark in ruler.marks]
    if not ruler.is_ordered:
        order = places.argsort(kind="stable")
        yield _Stretch([marks[at] for at in order], places[order], keeps_all=True)
        return
    moves = np.flatnonzero(np.abs(np.diff(places)) > 1e-9)
    turns = moves[1:][np.diff(np.sign(np.diff(places)[moves])) != 0]
    for first, last in pairwise([0, *turns, len(places) - 1]):
        yield _Stretch(*_without_plateaus(marks[first : last + 1], places[first : last + 1]))


def _without_plateaus(marks: list[str], places: Floats) -> tuple[list[str], Floats]:
    """Marks at one place become a single one, such as "40 to 60"."""
    edges = [0, *np.flatnonzero(np.abs(np.diff(places)) > 1e-9) + 1, len(places)]
    runs = [marks[start:stop] for start, stop in pairwise(edges)]
    return [f"{run[0]} to {run[-1]}" if run[1:] else run[0] for run in runs], places[edges[:-1]]


def _tiers(stretch: _Stretch) -> list[int | None]:
    """Where each mark's text stands: 0 is above the line, and 1 and on are below. None omits it."""
    marks, places = stretch.marks, stretch.places
    reach = [_LETTER * (length(mark) + 0.8) / 2 for mark in marks]
    tiers: list[int | None] = [None] * len(marks)
    for at in dict.fromkeys((0, len(marks) - 1, *range(len(marks)))):  # The ends come first.
        clashes = np.abs(places - places[at]) < np.add(reach, reach[at])
        taken = {tiers[other] for other in np.flatnonzero(clashes)}
        free = next(tier for tier in range(len(marks) + 1) if tier not in taken)
        tiers[at] = free if stretch.keeps_all or free < 1 + (at == len(marks) - 1) else None
    return tiers


def _height(stretch: _Stretch) -> float:
    return 1 + _LINE * max(tier or 0 for tier in _tiers(stretch))


def _draw(ax: Axes, stretch: _Stretch, y: float, colour: str) -> None:
    places = stretch.places
    lines = [[(places.min(), y), (places.max(), y)]]
    for mark, x, tier in zip(stretch.marks, places, _tiers(stretch), strict=True):
        lines.append([(x, y), (x, y + (_TICK if tier else -_TICK * (0.6 if tier is None else 1)))])
        if tier is not None:
            centre = y + (_TICK + _LINE * (tier - 0.35) if tier else -_TICK - _LINE * 0.55)
            ax.text(x, centre, mark, ha="center", va="center", fontsize=8, in_layout=False)
    ax.add_collection(LineCollection(lines, colors=colour, linewidths=1, capstyle="projecting"))

"""A decision tree as a flow chart: questions in open boxes, and outcomes in coloured ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from modelsel.display.cells import printable
from modelsel.display.charts.canvas import GREY, PALETTE, canvas, set_title, shortened
from modelsel.display.formats.text import wrap
from modelsel.display.formats.widths import length
from modelsel.process import caught_warnings

_LETTER, _LINE, _GAP = 0.063, 0.16, 0.3  # inches, for letters of `_POINTS`
_POINTS = 9
_LONGEST_LINE, _LONGEST_TEXT = 22, 60


@dataclass(frozen=True)
class Box:
    """A question with the box that each answer leads to, or an outcome.

    An outcome has the colour of its class, as deep as its `strength` from 0 to 1.
    """

    texts: tuple[str, ...]
    answers: tuple[tuple[str, "Box"], ...] = ()
    colour: int = 0
    strength: float = 0.0

    @property
    def lines(self) -> list[str]:
        cut = (shortened(text, _LONGEST_TEXT) for text in self.texts)
        return [line for text in cut for line in wrap(text, _LONGEST_LINE)]

    @cached_property
    def width(self) -> float:
        """In inches, with all that hangs from it."""
        own = max(map(_inches, self.lines)) + _GAP
        return max(own, sum(box.width for _, box in self.answers))


def _inches(line: str) -> float:
    """With a margin, since small letters snap to whole pixels. Wide scripts go by their count."""
    with caught_warnings():  # about glyphs that only a fallback font has
        font = FontProperties(size=_POINTS)
        points, *_ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
    return 1.1 * max(points / 72, _LETTER * length(line))


def flow_chart(root: Box, *, title: str, ax: Axes | None = None) -> Axes:
    """On axes that are given, the lettering shrinks until the tree fits them."""
    placed = list(_placed(root, 0, root.width, 0))
    levels = 1 + max(level for *_, level in placed)
    tallest = _LINE * max(len(box.lines) for box, *_ in placed) + 0.15
    step = tallest + 0.4
    size = np.array([root.width, step * (levels - 1) + tallest])
    is_given = ax is not None
    with canvas(ax, size=(max(size[0], 5) + 0.2, size[1] + 0.5)) as ax:
        room = np.divide(ax.bbox.size, ax.figure.dpi)
        points = _POINTS * (min(1.3, *(room / size)) if is_given else 1)
        centred: dict[str, Any] = {"ha": "center", "va": "center", "size": points}
        at = {id(box): np.array([x, step * level]) for box, x, level in placed}
        for box, *_ in placed:
            x, y = at[id(box)]
            for answer, below in box.answers:
                (to, bottom), turn = at[id(below)], y + step / 2
                ax.plot([x, x, to, to], [y, turn, turn, bottom], color=GREY, linewidth=1)
                blank = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
                ax.text(to, turn, printable(answer), bbox=blank, style="italic", **centred)
            ax.text(x, y, "\n".join(box.lines), bbox=_frame(box), **centred)
        ax.set(xlim=(0, size[0]), ylim=(size[1] - tallest / 2, -tallest / 2))
        set_title(ax, title)
        ax.set_axis_off()
    return ax


def _placed(box: Box, left: float, room: float, level: int) -> Iterator[tuple[Box, float, int]]:
    """Each box with its centre and level. Branches share the room in proportion to their widths."""
    yield box, left + room / 2, level
    needed = sum(below.width for _, below in box.answers)
    for _, below in box.answers:
        share = room * below.width / needed
        yield from _placed(below, left, share, level + 1)
        left += share


def _frame(box: Box) -> dict[str, Any]:
    if box.answers:
        return {"boxstyle": "square,pad=0.4", "facecolor": "white", "edgecolor": GREY}
    colour = PALETTE[box.colour % len(PALETTE)]
    tint = 1 - (0.08 + 0.37 * box.strength) * (1 - np.array(to_rgb(colour)))
    return {"boxstyle": "round,pad=0.4", "facecolor": tint, "edgecolor": colour}

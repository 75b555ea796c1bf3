"""The one style of every chart, applied without changing the user's own settings."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext
from rich.cells import chop_cells

from modelsel.arrays import Floats, Ints
from modelsel.display.cells import printable
from modelsel.display.charts.fonts import add_fallbacks
from modelsel.display.formats.text import wrap
from modelsel.display.formats.widths import length
from modelsel.errors import ModelselError
from modelsel.process import caught_warnings

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
INK, GREY, LIGHT = "#222222", "#767676", "#DDDDDD"
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, GREY)

SIZE = (6.4, 4.2)
MOST_MARKS = 4000
_LONGEST_LINE, _WRAPPED_LINE = 60, 45

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.facecolor": "white",
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.grid": False,
    "axes.labelcolor": INK,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "grid.color": LIGHT,
    "grid.linewidth": 0.6,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}
_SVG: dict[Any, Any] = {"svg.hashsalt": "modelsel", "svg.fonttype": "path"}
# matplotlib's settings and its list of figures are the whole process's, so threads take turns.
_TURN = threading.RLock()
_UNLABELLED = re.compile(r"_(child\d+|container\d+|no_?legend_)|")


@contextmanager
def canvas(ax: Axes | None = None, *, size: tuple[float, float] = SIZE) -> Iterator[Axes]:
    """Styled axes to draw on: `ax`, or else those of a new figure of `size` inches."""
    if ax is None:
        with panels(1, 1, size=size) as (_, axes):
            yield axes[0]
        return
    if not isinstance(ax, Axes):
        raise ModelselError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    with _styled(ax.get_figure(root=True), [ax]):
        yield ax


@contextmanager
def panels(
    rows: int, columns: int, *, size: tuple[float, float] = SIZE, **options: Any
) -> Iterator[tuple[Figure, list[Axes]]]:
    """A new figure and a flat list of its styled axes. `options` go to `Figure.subplots`."""
    # Made outside the style: a notebook's first figure turns on settings that must outlive it.
    with _TURN:
        figure = plt.figure(figsize=size, layout="constrained", facecolor="white")
    axes: list[Axes] = []
    try:
        with _styled(figure, axes):
            axes += list(figure.subplots(rows, columns, squeeze=False, **options).flat)
            yield figure, axes
    except BaseException:
        _close(figure)
        raise


def panels_unless_given(
    ax: Any, needed: int, refusal: str, *shape: int, **options: Any
) -> AbstractContextManager[tuple[Figure | None, list[Axes]]]:
    """New `panels`, or else no figure and the user's axes, of which so many are `needed`."""
    if ax is None:
        return panels(*shape, **options)
    if np.size(ax) != needed:
        raise ModelselError(refusal)
    return nullcontext((None, list(np.ravel(ax))))


@contextmanager
def _styled(figure: Any, axes: list[Axes]) -> Iterator[None]:
    earlier = [other for other in figure.axes if other not in axes]
    with _settings(_STYLE):
        yield
        for ax in figure.axes:  # Colour bars and twins are new axes too.
            if ax not in earlier:
                _settle(ax)


@contextmanager
def _settings(style: dict[Any, Any]) -> Iterator[None]:
    with _TURN, mpl.rc_context(style), caught_warnings() as caught:
        yield
    for warning in caught:
        if "missing from font" not in str(warning):  # No installed font has that glyph.
            warnings.warn(warning, stacklevel=1)


def _close(figure: Figure) -> None:
    with _TURN:
        plt.close(figure)


def _settle(ax: Axes) -> None:
    """Make now, as plain text, the tick labels that matplotlib would make when it draws."""
    for each in (ax, *ax.child_axes):
        for axis in (each.xaxis, each.yaxis):
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter(_PlainLog())
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(_PlainLog())
            axis.get_major_ticks()
    key = ax.get_legend()
    for text in (ax.xaxis.label, ax.yaxis.label, *(key.get_texts() if key else ())):
        lines = text.get_text().splitlines()  # A long one would squeeze the axes to nothing.
        if any(length(line) > _LONGEST_LINE for line in lines):
            text.set_text("\n".join(wrap(" ".join(lines), _WRAPPED_LINE)))
    for text in ax.findobj(Text):
        text.set(parse_math=False, usetex=False)
        add_fallbacks(text)


class _PlainLog(LogFormatter):
    """Labels the ticks that matplotlib would, as 0.01 and not as a power in mathtext."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:,g}" if super().__call__(x, pos) else ""


def set_title(ax: Axes, title: str) -> None:
    """A title that may hold the user's text, and runs on to more lines at the figure's edge."""
    ax.set_title(printable(title), wrap=True).__class__ = _PlainTitle


class _PlainTitle(Text):
    """To wrap a line, matplotlib measures what lies between two $ as mathtext, even when off."""

    def _get_rendered_text_width(self, text: str) -> int:
        return super()._get_rendered_text_width(text.replace("$", "S"))  # type: ignore[misc]


def legend(ax: Axes, **options: Any) -> Legend:
    """`ax.legend`, which also keeps the labels that start with an underscore."""
    drawn: list[Any] = [*ax.lines, *ax.collections, *ax.patches, *ax.containers]
    named = [each for each in drawn if not _UNLABELLED.fullmatch(str(each.get_label() or ""))]
    return ax.legend(named, [str(each.get_label()) for each in named], **options)


def shortened(name: str, most: int = 32) -> str:
    """Cut in the middle, since long names and interactions tend to differ at their ends."""
    name, half = printable(name), most // 2
    if length(name) <= most:
        return name
    return f"{chop_cells(name, half - 1)[0]}…{chop_cells(name[::-1], half)[0][::-1]}"


def thin(n: int, most: int = MOST_MARKS) -> Ints:
    """Positions of at most `most` of `n` points: the ends, and always the same sample between."""
    if n <= most:
        return np.arange(n)
    between = np.random.default_rng(0).choice(n - 2, most - 2, replace=False) + 1
    return np.concatenate([[0], np.sort(between), [n - 1]])


def thin_curve(x: Floats, y: Floats, most: int = MOST_MARKS) -> tuple[Floats, Floats]:
    """At most `most` of a finite curve's points, evenly spaced along it, so corners survive."""
    if len(x) <= most:
        return x, y
    steps = sum(np.abs(np.diff(v, prepend=v[0])) / (np.ptp(v) or 1) for v in (x, y))
    along = np.cumsum(steps)
    after = np.searchsorted(along, np.linspace(0, along[-1], most // 2 - 1))
    kept = np.unique(np.concatenate([after, np.maximum(after - 1, 0), [len(x) - 1]]))
    return x[kept], y[kept]


def image_bytes(drawing: Figure | Axes, format: str = "png", *, dpi: int = 200) -> bytes:
    """Render the figure of `drawing` as "png" or "svg", the same each time, and close it."""
    figure: Any = drawing.get_figure(root=True)
    image = io.BytesIO()
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type") if format == "svg" else ())
    try:
        with _settings(_STYLE | _SVG):
            if engine := figure.get_layout_engine():  # Left to savefig, this costs a second draw.
                figure.set_dpi(dpi)  # Text is wider at some resolutions than at others.
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(image, format=format, dpi=dpi, metadata=blank, facecolor="white")
    finally:
        _close(figure)
    return image.getvalue()

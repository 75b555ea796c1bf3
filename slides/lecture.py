"""What the decks share: figures, sliders, plain tables, and a font for formulas."""

import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from fontTools.ttLib import TTFont
from IPython import get_ipython
from IPython.display import Markdown
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import modelsel as ms
from modelsel.display import Header, Row
from modelsel.display.charts.canvas import BLUE, GREEN, GREY, INK, LIGHT, PALETTE, PURPLE, RED

__all__ = ["BLUE", "GREEN", "GREY", "INK", "LIGHT", "PURPLE", "RED"]
__all__ += ["begin", "chart", "embedded", "in_percent", "intervals", "named", "shares"]
__all__ += ["slider", "table", "wide"]

# In inches. A slide is 8.9 by 5, and its heading takes 0.6.
_BESIDE_TEXT, _ACROSS = 5.7, 8.8
_TALL, _UNDER_CODE = 4.1, 3.15  # with no code above it, and with three lines
_LINE_OF_CODE = 0.22
_PIXELS_PER_POINT = 2
_SIZED = "sized for its slide"
_ITALIC_GREEK = range(0x1D6FC, 0x1D71C)
# In ems. The font's own values set powers too high, and crowd fractions and sums.
_MATH_SPACING = {
    "SuperscriptShiftUp": 0.4,
    "SuperscriptShiftUpCramped": 0.33,
    "SuperscriptBaselineDropMax": 0.4,
    "SubscriptShiftDown": 0.22,
    "SubscriptBaselineDropMin": 0,
    "FractionNumDisplayStyleGapMin": 0.2,
    "FractionDenomDisplayStyleGapMin": 0.2,
    "UpperLimitGapMin": 0.2,
    "LowerLimitGapMin": 0.17,
}


def begin() -> Markdown:
    """Style the figures of a deck, and give the style sheet that holds its font for formulas."""
    plt.close(plt.figure())  # The first figure resets IPython's formatters.
    get_ipython().display_formatter.formatters["image/svg+xml"].for_type(Figure, _svg)
    mpl.rcParams.update(
        {
            "axes.edgecolor": GREY,
            "axes.prop_cycle": mpl.cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 11,
            "axes.titley": 1,  # spares matplotlib a search for room
            "figure.constrained_layout.use": True,
            "legend.frameon": False,
            "lines.markersize": 4.5,
        }
    )
    source = f"url({_stored(_math_font(), '.woff')})"
    return _html(f'<style>@font-face {{font-family: "Lecture Math"; src: {source}}}</style>')


def chart(height: float = _TALL, **settings: Any) -> Axes:
    """Axes for a figure that has text beside it, on a slide of class `side`."""
    return plt.figure(_SIZED, figsize=(_BESIDE_TEXT, height)).add_subplot(**settings)


def wide(panels: int, height: float = _UNDER_CODE, *, sharey: bool = False, **options: Any) -> Any:
    """Axes side by side, for a figure that spans the slide."""
    figure = plt.figure(_SIZED, figsize=(_ACROSS, height))
    return figure.subplots(1, panels, sharey=sharey, **options)


def in_percent(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def named(data: Any, columns: Iterable[str]) -> list[str]:
    """What a reader calls these columns."""
    return [data.attrs["labels"].get(column, column) for column in columns]


def shares(ax: Axes, x: Any, happened: Any, groups: int = 8) -> None:
    """A dot for the share with the event in each of some equal groups along `x`."""
    parts = np.array_split(np.argsort(np.asarray(x), kind="stable"), groups)
    centres, found = ([np.asarray(v)[rows].mean() for rows in parts] for v in (x, happened))
    ax.plot(centres, found, "o", color=INK, ms=5, zorder=3, label="Observed share", clip_on=False)
    in_percent(ax.yaxis)


def intervals(ax: Axes, rows: Mapping[str, Sequence[float]], colours: Sequence[str]) -> None:
    """A line for each name, from its estimate, low limit and high limit."""
    for at, ((estimate, low, high), colour) in enumerate(zip(rows.values(), colours, strict=True)):
        ax.plot([low, high], [at, at], color=colour, lw=2)
        ax.plot(estimate, at, "o", color=colour, ms=7)
        above = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
        ax.annotate(f"{estimate:.2f}".replace("-", "−"), (estimate, at), **above)
    ax.set_yticks(range(len(rows)), rows)
    ax.set_ylim(len(rows) - 0.5, -0.7)
    ax.tick_params(axis="y", length=0)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> ms.Table:
    headers = (Header(headings[0], "left"), *map(Header, headings[1:]))
    return ms.Table("", headers, tuple(Row(tuple(cells)) for cells in rows))


def slider(
    name: str,
    values: Sequence[Any],
    draw: Callable[[Any], str],
    *,
    alt: str,
    printed: Sequence[int],
) -> Markdown:
    """A range input over a frame for each value, starting at the first of those `printed`.

    The open figure is the background, and fixes the axes. `draw` adds one value's marks to it,
    and says in a few words what they show. A handout has the frames at the positions `printed`.
    """
    figure, frames, sayings = plt.gcf(), [], []
    for ax in figure.axes:
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    behind, background = _stored(_svg(figure).encode(), ".svg"), _visible(figure)
    for at, value in enumerate(values):
        sayings.append(said := escape(draw(value)))
        added = [artist for artist in _visible(figure) if artist not in background]
        for artist in added:
            artist.set_zorder(10 + artist.get_zorder())
        # Only a frame that is printed must repeat the background, which is most of its cost.
        for artist in (figure.patch, *background):
            artist.set_visible(at in printed)
        source = _stored(_svg(figure).encode(), ".svg")
        marks = ' class="printed"' * (at in printed) + " hidden" * (at != printed[0])
        frames.append(f'<img{marks} title="{said}" alt="{escape(alt)} {said}" src="{source}">')
        for artist in added:
            artist.remove()
    plt.close(figure)
    steps = f'min="0" max="{len(frames) - 1}" value="{printed[0]}" autocomplete="off"'
    control = f'<label>{escape(name)} <input type="range" {steps}></label>'
    reading = f"<output>{sayings[printed[0]]}</output>"
    own = f"slider-{Path(behind).stem}"
    style = f"<style>#{own} img {{background: url({behind}) 0 0 / cover}}</style>"
    parts = "\n".join([style, *frames, f'<div class="control">{control}{reading}</div>'])
    return _html(f'<div class="slider" id="{own}" data-prevent-swipe>\n{parts}\n</div>')


def embedded(page: str, title: str) -> Markdown:
    """A whole web page, at work inside a slide."""
    return _html(f'<iframe title="{escape(title)}" srcdoc="{escape(page)}"></iframe>')


def _visible(figure: Figure) -> list[Artist]:
    return [artist for ax in figure.axes for artist in ax.get_children() if artist.get_visible()]


def _stored(content: bytes, suffix: str) -> str:
    """The path of a file that Quarto embeds and then removes. As text it would slow every pass."""
    folder = Path(f"{Path(os.environ['QUARTO_DOCUMENT_FILE']).stem}_files", "figure-revealjs")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
    path.write_bytes(content)
    return path.as_posix()


def _html(markup: str) -> Markdown:
    return Markdown(f"```{{=html}}\n{markup}\n```")


def _svg(figure: Figure) -> str:
    """A plot that made its own figure is fitted under its code. The heading is its title."""
    if figure.get_label() != _SIZED:
        code = get_ipython().history_manager.input_hist_raw[-1].strip().splitlines()
        figure.set_size_inches(_BESIDE_TEXT, _UNDER_CODE + _LINE_OF_CODE * (3 - len(code)))
        figure.axes[0].set_title("")
    if engine := figure.get_layout_engine():  # Once only, so that a slider's axes stand still.
        engine.execute(figure)
    drawing = io.StringIO()
    with mpl.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        figure.savefig(drawing, format="svg", metadata={"Date": None})

    def enlarged(size: re.Match[str]) -> str:
        return f'"{float(size[1]) * _PIXELS_PER_POINT:.0f}"'

    return re.sub(r'"([\d.]+)pt"', enlarged, drawing.getvalue(), count=2)


def _math_font() -> bytes:
    """Browsers draw MathML well only with a font made for it, and matplotlib ships one."""
    font = TTFont(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSerif.ttf"), recalcBBoxes=False)
    glyphs = font.getBestCmap()
    for code in _ITALIC_GREEK:  # which it lacks: the upright letters stand in
        glyphs[code] = glyphs[ord(unicodedata.normalize("NFKC", chr(code)))]
    for name, ems in _MATH_SPACING.items():
        getattr(font["MATH"].table.MathConstants, name).Value = round(ems * font["head"].unitsPerEm)
    font.flavor, packed = "woff", io.BytesIO()
    font.save(packed)
    return packed.getvalue()

"""What the decks share: the size and style of figures, plain tables, and a font for formulas."""

import base64
import io
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from fontTools.ttLib import TTFont
from IPython import get_ipython
from IPython.display import Markdown
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import modelsel as ms
from modelsel.display import Header, Row
from modelsel.display.charts.canvas import BLUE, GREY, INK, PALETTE, RED

__all__ = ["BLUE", "GREY", "INK", "RED", "begin", "chart", "scatter", "table", "wide"]

# In inches. The theme enlarges a figure, and so its lettering, to about twice this size.
_SIDE, _TALL, _WIDE = (5.6, 3.15), (5.4, 3.35), (8.9, 3.15)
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
            "figure.constrained_layout.use": True,
            "legend.frameon": False,
            "lines.markersize": 4.5,
        }
    )
    source = f"url(data:font/woff;base64,{base64.b64encode(_math_font()).decode()})"
    style = f'<style>@font-face {{font-family: "Lecture Math"; src: {source}}}</style>'
    return Markdown(f"```{{=html}}\n{style}\n```")


def chart(*, tall: bool = False, **settings: Any) -> Axes:
    """Axes for a figure that has text beside it, on a slide of class `side`, or `side tall`."""
    return plt.figure(_SIZED, figsize=_TALL if tall else _SIDE).add_subplot(**settings)


def wide(panels: int, *, sharey: bool = True) -> Any:
    """Axes side by side, for a figure that spans the slide."""
    return plt.figure(_SIZED, figsize=_WIDE).subplots(1, panels, sharey=sharey)


def scatter(ax: Axes, data: Any, colour: str = INK, label: str | None = None) -> None:
    ax.plot(data["x"], data["y"], "o", color=colour, label=label, zorder=3)
    ax.set(xlabel="x", ylabel="y", xticks=range(0, 21, 5))
    ax.label_outer()


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> ms.Table:
    headers = (Header(headings[0], "left"), *map(Header, headings[1:]))
    return ms.Table("", headers, tuple(Row(tuple(cells)) for cells in rows))


def _svg(figure: Figure) -> str:
    """A plot that made its own figure is fitted to the slide, whose heading is its title."""
    if figure.get_label() != _SIZED:
        figure.set_size_inches(_SIDE)
        figure.axes[0].set_title("")
    drawing = io.StringIO()
    figure.savefig(drawing, format="svg", bbox_inches="tight", pad_inches=0.03)
    return drawing.getvalue()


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

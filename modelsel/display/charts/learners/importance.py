"""Named amounts as bars."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from modelsel.arrays import Floats
from modelsel.display.charts.canvas import BLUE, GREY, canvas, shortened


def importance_chart(
    names: Sequence[str], rises: Floats, measure: str, *, ax: Axes | None = None
) -> Axes:
    with canvas(ax, size=(6.8, 1.3 + 0.26 * len(names))) as ax:
        ax.barh(range(len(names)), rises, height=0.6, color=BLUE)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_yticks(range(len(names)), list(map(shortened, names)))
        ax.tick_params(axis="y", length=0)
        ax.locator_params(axis="x", nbins=5)
        ax.spines["left"].set_visible(False)
        ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"Rise in held-out {measure} when shuffled")
        ax.set_title("Importance of each term")
    return ax

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import modelsel as ms
from modelsel.display.charts.canvas import canvas, image_bytes, legend, panels, thin, thin_curve

BAD_MATH = r"_50% $\nonsense{$"


@pytest.mark.parametrize("own_axes", [False, True])
def test_text_is_never_mathtext_and_settings_are_untouched(own_axes):
    given = plt.subplots()[1] if own_axes else None
    before = dict(mpl.rcParams)
    with canvas(given) as ax:
        ax.plot([1, 10, 100], [0, 1, 2], label=BAD_MATH)
        ax.plot([1, 100], [0, 0])
        ax.set(xscale="log", title=BAD_MATH, xlabel=BAD_MATH)
        ax.set_yticks(range(15), [BAD_MATH] * 15)
        assert [text.get_text() for text in legend(ax).get_texts()] == [BAD_MATH]
    ax.figure.canvas.draw()
    assert {"1", "10", "100"} <= {label.get_text() for label in ax.get_xticklabels()}
    assert dict(mpl.rcParams) == before


def test_images_repeat_and_leave_no_figure_open():
    def draw():
        with panels(1, 2, size=(2, 1)) as (figure, axes):
            axes[1].set_title("年齢")
        return image_bytes(figure, "svg")

    assert draw() == draw()
    assert not plt.get_fignums()


def test_other_things_are_not_axes():
    with pytest.raises(ms.ModelselError, match="one matplotlib Axes"), canvas("forest"):
        pass


def test_thinning_keeps_ends_and_corners():
    kept = thin(1_000_000, 100)
    assert (len(set(kept)), kept[0], kept[-1]) == (100, 0, 999_999)
    x = np.linspace(0, 1, 100_001)
    y = (x > 0.3).astype(float)
    few_x, few_y = thin_curve(x, y, 100)
    assert len(few_x) <= 100
    np.testing.assert_allclose(np.interp(x, few_x, few_y), y)

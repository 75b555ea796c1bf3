import io
from functools import partial

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

import modelsel as ms
from modelsel.display.charts.canvas import (
    canvas,
    image_bytes,
    legend,
    panels,
    shortened,
    thin,
    thin_curve,
)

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


def test_a_character_that_the_font_lacks_comes_from_another(caplog):
    # DejaVu Sans has no script g, but the STIX fonts that come with matplotlib do.
    with canvas() as ax:
        ax.set_title("\N{SCRIPT SMALL G}", weight="bold")
        ax.set_xticks([0, 1], ["a", "\N{SCRIPT SMALL G}"])
    ax.figure.canvas.draw()  # A missing glyph would warn.
    assert not caplog.records


def test_a_character_that_no_font_has_raises_no_warning(liver):
    fit = ms.glm("disease ~ Age", liver)
    assert image_bytes(fit.plot("forest", labels={"Age": "\U0010fffd"}))


def test_wide_characters_count_double():
    assert shortened("一二三四五六七八九十", 12) == "一二…八九十"
    assert shortened("abcdefghijkl", 12) == "abcdefghijkl"


def test_a_long_title_stays_inside_the_figure(liver):
    name = "Death from any cause within one year of the first admission to hospital"
    ax = ms.roc(ms.glm(f"`{name}` ~ Age", liver.rename(columns={"disease": name}))).plot()
    ax.figure.canvas.draw()
    (title,) = (text for text in ax.findobj(mpl.text.Text) if name in text.get_text())
    assert all(ax.figure.bbox.contains(*corner) for corner in title.get_window_extent().corners())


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


def test_dollars_in_names_stay_text_in_every_plot():
    mixture, classes = ms.datasets.mixture(), [r"$\no{$ a", "b_$_c_$"]
    names = {"y": "cost_$_per_$", "x1": "$_1_$", "x2": "$^$ b"}
    data = mixture.assign(y=np.take(classes, mixture["y"])).rename(columns=names)
    formula, options = "`cost_$_per_$` ~ .", {"event": classes[1]}
    search, lasso = ms.step(formula, data, **options), ms.lasso(formula, data, **options)
    sites = np.resize([f"$_{k}_$" for k in range(4)], len(data))
    checked = ms.validate(search, groups=sites)
    plots = [
        *(partial(search.plot, kind) for kind in ("forest", "diagnostics", "boundary", "path")),
        partial(search.plot, "effect", term="$_1_$"),
        *(partial(checked.plot, kind) for kind in ("stability", "groups")),
        *(judge(search).plot for judge in (ms.roc, ms.calibration, ms.confusion)),
        ms.decision_curve(search).plot,
        ms.compare({"$_a_$": search, "$_b_$": search}, folds=2, repeats=1).plot,
        ms.learn(formula, data, "lda", **options).plot,
        ms.describe(data).plot,
        lasso.plot,
        checked.plot,
    ]
    for plot in plots:
        plot().get_figure(root=True).savefig(io.BytesIO(), dpi=30)
        plt.close("all")

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

import modelsel as ms
from modelsel.display.charts.canvas import MOST_MARKS, image_bytes
from tests.support import dataset, r_answers


def texts(drawing):
    return [text.get_text() for text in drawing.findobj(Text)]


def test_forest_draws_the_ratios_on_a_log_axis(heart):
    fit = ms.glm("AHD ~ Age + Sex", heart)
    ax = fit.plot(per={"Age": 10})
    limits = np.exp(fit.tidy()[["conf_low", "conf_high"]].to_numpy()[1:] * [[10], [1]])
    drawn = [segment[:, 0] for segment in ax.collections[0].get_segments() if len(segment)]
    np.testing.assert_allclose(drawn, limits)
    assert ax.get_xscale() == "log"
    assert {"Age, per 10", "Female", "Reference"} <= set(texts(ax))


def test_effect_matches_r(heart):
    ax = ms.glm("AHD ~ Age + Sex + Chol", heart).plot("effect", term="Age")
    estimate, low, high = r_answers("summary")["curve"]
    np.testing.assert_allclose(ax.lines[0].get_ydata()[[0, -1]], estimate, 1e-7)
    band = ax.collections[1].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(band[band[:, 0] == 77, 1]), [low[1], high[1]], 1e-6)


def test_multinomial_bands_equal_those_of_a_share(heart):
    ax = ms.glm("ChestPain ~ Sex", heart).plot("effect")
    women = heart.ChestPain[heart.Sex == "Female"] == "typical"
    bounds = ms.glm("y ~ 1", {"y": women}).predict(interval="confidence").iloc[0, 1:]
    np.testing.assert_allclose(ax.collections[-1].get_segments()[0][:, 1], bounds, 1e-6)


def test_effect_has_a_curve_for_each_level_of_a_modifier(heart):
    ax = ms.lm("MaxHR ~ ns(Age, 3) * Sex + factor(Ca)", heart).plot("effect", term="ns(Age,3)")
    assert [line.get_label() for line in ax.lines] == ["Female", "Male"]


def test_counts_are_drawn_at_the_typical_exposure():
    data = dataset("MASS/Insurance")
    ax = ms.glm("Claims ~ Age + offset(log(Holders))", data, family="poisson").plot("effect")
    expected = data.Claims / data.Holders * data.Holders.quantile(0.5, "lower")
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], expected)


def test_diagnostics_draw_r_numbers_on_given_axes():
    fit = ms.lm(
        "mpg ~ wt + hp", dataset("datasets/mtcars"), weights="carb", weight_type="precision"
    )
    figure, axes = plt.subplots(2, 2)
    assert fit.plot("diagnostics", ax=axes) is figure
    expected = r_answers("summary")["influence"]["weighted"]
    points = np.transpose([expected["leverage"], expected["std_pearson"]])
    np.testing.assert_allclose(axes[1, 1].collections[0].get_offsets(), points, 1e-7)


def test_many_rows_are_thinned_but_keep_their_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 30_000))
    y[12_345] = 40
    fit = ms.lm("y ~ x", {"x": x, "y": y})
    figure = fit.plot("diagnostics")
    for ax in (*figure.axes, fit.plot("effect")):
        assert len(ax.collections[0].get_offsets()) <= MOST_MARKS
    assert all("12345" in texts(ax) for ax in figure.axes)


@pytest.mark.parametrize("kind", ["forest", "effect"])
def test_names_stay_text(heart, kind):
    name = r"50% & $\x_1$ <b>"
    data = {"y": heart.Age, name: heart.Sex.map({"Female": "_$a^$", "Male": "$\\b$"})}
    ax = ms.lm("y ~ .", data).plot(kind)
    assert {name, "_$a^$"} <= set(texts(ax))
    assert image_bytes(ax, dpi=30).startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "forrest"}, "Did you mean 'forest'"),
        ({"kind": "effect", "term": "age"}, "Did you mean 'Age'"),
        ({"kind": "effect", "terms": "Age"}, "Did you mean 'term'"),
        ({"kind": "diagnostics", "ax": [None]}, "four axes"),
    ],
)
def test_bad_arguments(heart, arguments, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm("AHD ~ Age", heart).plot(**arguments)


def test_plots_of_rows_need_the_rows(heart):
    bare = replace(ms.glm("AHD ~ Age", heart), study=None)
    for kind in ("effect", "diagnostics"):
        with pytest.raises(ms.ModelselError, match="needs the training rows"):
            bare.plot(kind)

"""A spline's rows, sentences and plots, against rms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.inference.wald import wald_test
from tests.support import dataset, r_answers

R = r_answers("curves")
FIRST, *INNER, LAST = R["knots"]
SPLINE = f"ns(MaxHR, knots = c({INNER[0]}, {INNER[1]}), Boundary.knots = c({FIRST}, {LAST}))"
LOGISTIC = f"AHD ~ {SPLINE} + Age + Sex"


def curve(fit, **options):
    (found,) = fit.effects_shown(**options).curves.values()
    return found


def rows(table):
    return {row.cells[0]: row.cells[1:] for row in table.rows}


@pytest.mark.parametrize(
    ("case", "formula", "options"),
    [
        ("logistic", LOGISTIC, {}),
        ("robust", LOGISTIC, {"robust": "HC0"}),
        ("linear", f"Oldpeak ~ {SPLINE} + Age + Sex", {}),
        ("polynomial", "AHD ~ poly(MaxHR, 3) + Age + Sex", {}),
        ("polynomial", "AHD ~ poly(MaxHR, 3, raw = TRUE) + Age + Sex", {}),
        ("polynomial", "AHD ~ pol(MaxHR, 3) + Age + Sex", {}),
        ("logistic", "AHD ~ rcs(MaxHR, 4) + Age + Sex", {}),
        ("placed", "AHD ~ rms::rcs(MaxHR, 5) + Age + Sex", {}),
        ("joined", "AHD ~ lsp(MaxHR, c(130, 160)) + Age + Sex", {}),
        ("spanning", "AHD ~ cr(MaxHR, knots = c(130, 160)) + Age + Sex", {}),
        ("logistic", LOGISTIC, {"prepare": [ms.prep.scale()]}),
    ],
)
def test_rise_and_non_linearity_match_rms(heart, case, formula, options):
    fit = ms.glm(formula, heart, **options)
    found, (label,) = curve(fit), fit.shapes
    assert_allclose(found.rises[0, :3], R[case]["rise"], 1e-6)
    assert found.bend_p == pytest.approx(R[case]["bend"], 1e-6)
    # rms tests the whole term by Wald's method, and the table by leaving it out.
    span = next(term for term in fit.model.pipeline.layout.terms if term.label == label)
    own = fit.coef.iloc[span.start + 1 : span.stop + 1].dropna()
    whole = wald_test(fit.coefficients(), fit.coef.index.get_indexer(own.index))
    assert whole == pytest.approx(R[case]["whole"], 1e-5)


def test_the_table_forest_and_sentences_show_them(heart):
    fit, expected = ms.glm(LOGISTIC, heart), np.exp(R["logistic"]["rise"])
    label = "{1:g} vs {0:g}".format(*R["logistic"]["quartiles"])
    shown = rows(fit.table())
    assert shown[label][2:4] == (f"{expected[0]:.2f}", "{:.2f} to {:.2f}".format(*expected[1:]))
    assert shown["Non-linearity"][-1] == f"{R['logistic']['bend']:.3f}"
    assert (
        f"from 133.5 to 166, its quartiles, is associated with {expected[0]:.2f}" in fit.explain()
    )
    ax = fit.plot()
    assert_allclose(next(s for s in ax.collections[0].get_segments() if len(s))[:, 0], expected[1:])
    assert label in [text.get_text() for text in ax.findobj(Text)]
    (whole,) = fit.effects_shown(robust="HC0").term_p.values()
    assert whole == pytest.approx(R["robust"]["whole"], 1e-5)


def test_each_class_has_a_rise_and_all_share_a_test(heart):
    found = curve(ms.glm(f"Slope ~ {SPLINE}", heart))
    assert_allclose(found.rises[:, 0], R["classes"]["rise"], 1e-4)
    assert found.bend_p == pytest.approx(R["classes"]["bend"], 1e-3)


@given(st.integers(3, 6), st.sampled_from(["ns(x, {})", "bs(x, {})", "ns(log(x), {})"]))
def test_any_basis_gives_the_change_in_prediction_and_the_nested_test(df, term):
    heart = dataset("heart")
    data, term = {"x": heart.Chol, "y": heart.MaxHR}, term.format(df)
    fit, line = ms.lm(f"y ~ {term}", data), "log(x)" if "log" in term else "x"
    low, high = fit.predict({"x": np.quantile(heart.Chol, [0.25, 0.75])})
    assert curve(fit).rises[0, 0] == pytest.approx(high - low)
    nested = ms.anova(ms.lm(f"y ~ {line}", data), fit).tidy()["p_value"].iloc[-1]
    assert curve(fit).bend_p == pytest.approx(nested)


def test_a_basis_that_repeats_the_intercept_reads_the_same(heart):
    twice = curve(ms.glm(LOGISTIC.replace("ns(MaxHR,", "ns(MaxHR, intercept = TRUE,"), heart))
    assert_allclose(twice.rises[0, :3], R["logistic"]["rise"], 1e-6)
    assert twice.bend_p == pytest.approx(R["logistic"]["bend"], 1e-6)


def test_clusters_reach_the_rise(heart):
    fit = ms.glm(LOGISTIC, heart, cluster="RestBP", robust="HC0")
    weights = np.r_[0, next(iter(fit.shapes.values())).rise, 0, 0]
    estimate, _, high, _ = curve(fit).rises[0]
    error = np.sqrt(weights @ fit.vcov.to_numpy() @ weights)
    assert (high - estimate) / error == pytest.approx(2.0095752, 1e-6)  # qt(0.975, 49)


def test_a_search_widens_the_rise_and_the_file_keeps_that(liver, tmp_path):
    fit = ms.step("disease ~ ns(Age, 3) + Gender + Albumin + Direct_Bilirubin", liver)
    wide, plain = curve(fit), curve(fit, ci="wald")
    assert wide.rises[0, 1] <= plain.rises[0, 1] and wide.rises[0, 2] >= plain.rises[0, 2]
    assert wide.bend_p > plain.bend_p
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    for options in ({}, {"level": 0.8}, {"ci": "wald"}):
        assert loaded.table(digits=8, **options) == fit.table(digits=8, **options)


@pytest.mark.parametrize(
    "terms", ["ns(Age, 3) + I(Age > 60)", "ns(Chol / Age, 2)", "poly(tied, 2)", "ns(Age, 2):Sex"]
)
def test_no_number_where_two_values_do_not_settle_it(heart, terms):
    fit = ms.glm(f"AHD ~ {terms}", heart.assign(tied=heart.Oldpeak * (heart.Oldpeak > 2)))
    assert "Curve" in repr(fit) and " vs " not in repr(fit)


def test_a_rise_that_another_term_confounds_is_not_estimable(heart):
    shown = rows(ms.glm("AHD ~ twin + poly(Age, 2)", heart.assign(twin=heart.Age)).table())
    assert shown["61 vs 48"][0] == "Not estimable"


def test_a_profile_table_says_that_curves_are_walds(heart):
    assert "Curves: Wald." in ms.glm(LOGISTIC, heart, firth=True).table().footer[-1]


def test_models_side_by_side_share_the_first_ones_quartiles(heart):
    old = ms.glm("AHD ~ ns(MaxHR, 3)", heart, subset="Age > 55")
    both = ms.table([ms.glm("AHD ~ ns(MaxHR, 3)", heart), old], robust="HC0")
    assert list(rows(both.table())) == ["MaxHR (spline)", "166 vs 133.5", "Non-linearity"]
    low, high = old.predict({"MaxHR": [133.5, 166]}, "link")
    assert both.tidy()["estimate"][1] == pytest.approx(np.exp(high - low))


def test_the_plot_against_a_reference_matches_rms(heart):
    ax = ms.glm(LOGISTIC, heart).plot("effect", reference=150)
    (x, y), expected = ax.lines[0].get_data(), np.exp(R["against"])
    assert_allclose(y[[0, -1]], expected[:, 0], 1e-6)
    band = ax.collections[1].get_paths()[0].vertices
    assert_allclose(np.unique(band[band[:, 0] == 202, 1]), expected[1, 1:], 1e-6)
    assert y[x == 150] == 1 and ax.get_yscale() == "log"


def test_dates_read_as_dates(heart):
    heart["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(heart.Chol, "D")
    fit, days = (ms.glm(f"AHD ~ rcs({name}, 3) + Age", heart) for name in ("seen", "Chol"))
    assert rows(fit.table())["2020-10-02 vs 2020-07-30"] == rows(days.table())["275 vs 211"]
    assert "at seen 2020-08-29" in fit.plot("effect", term="Age").get_title("left")
    ax = fit.plot("effect", reference="2020-08-29")
    assert ax.get_ylabel() == "Odds ratio against 2020-08-29"
    assert "Sep" in [tick.get_text() for tick in ax.get_xticklabels()]
    crossed = ms.glm("AHD ~ seen * Sex", heart)
    assert "Sex, when seen is 1970-01-01" in rows(crossed.table())
    assert "an increase of 10 days in seen" in crossed.explain()


def test_outliers_do_not_rule_the_plot(heart):
    heart.loc[0, "Age"], heart.loc[1, "MaxHR"] = 5000, 9000
    ax = ms.lm("MaxHR ~ Age", heart).plot("effect")
    assert ax.get_xlim()[1] < 90 and ax.get_ylim()[1] < 250
    assert "2 extreme values" in ax.get_title("left").replace("\n", " ")
    rug = [mark[0, 0] for mark in ax.collections[-1].get_segments()]
    assert rug == heart.Age[1:].tolist()


@pytest.mark.parametrize("function", [ms.glm, ms.lasso])
def test_a_saved_model_draws_its_curve_without_data(heart, function, tmp_path):
    fit = function("AHD ~ ns(MaxHR, 3) + Sex", heart)
    ax = ms.load(ms.save(fit, tmp_path / "model.json")).plot("effect")
    x, y = ax.lines[0].get_data()
    assert_allclose(y, fit.predict({"MaxHR": x, "Sex": ["Male"] * len(x)}))
    assert heart.MaxHR.min() < x[0] and x[-1] < heart.MaxHR.max()
    assert len(ax.collections) == 2 and not len(ax.collections[0].get_offsets())


def test_a_file_does_not_list_names_that_the_model_never_shows(heart, tmp_path):
    heart["doctor"] = [f"Dr {at % 100}" for at in range(len(heart))]
    path = ms.save(ms.glm('AHD ~ Age + I(doctor == "Dr 1")', heart), tmp_path / "model.json")
    assert "Dr 2" not in path.read_text()


@pytest.mark.parametrize(
    ("term", "reference", "message"),
    [
        ("Age", "mean", 'a number or "median"'),
        ("Age", np.nan, "a number"),
        ("Sex", "male", "'Male'"),
    ],
)
def test_bad_references(heart, term, reference, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm("AHD ~ Age + Sex", heart).plot("effect", term=term, reference=reference)

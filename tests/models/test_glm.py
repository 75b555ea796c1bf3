"""What users of other tools have tripped over, with R's values."""

import pickle

import numpy as np
import pandas as pd
import polars
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms


@pytest.fixture
def d():
    return pd.DataFrame(
        {
            "x": range(1, 13),
            "y": [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1],
            "g": list("abcabcabcbca"),
            "z": [2.1, 3.4, 1.9, 5.6, 4.2, 6.8, 5.1, 8.3, 7.7, 6.0, 9.9, 9.1],
        }
    )


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1),
        (False, True),
        ("No", "Yes"),
        ("control", "Case"),
        ("ALIVE", "dead"),
        ("negative", "Positive"),
        ("benign", "malignant"),
    ],
)
def test_the_natural_event_is_modelled(d, pair):
    d["y"] = [pair[value] for value in d["y"]]
    fit = ms.glm("y ~ x", d)
    assert fit.event == pair[1]
    assert_allclose(fit.coef, [-2.14440, 0.32991], atol=1e-5)
    assert fit.predict({"x": [1, 12]}, type="class").tolist() == list(pair)


def test_a_known_pair_wins_over_category_order(d):
    d["y"] = pd.Categorical(d["y"].map({0: "no", 1: "yes"}), ["yes", "no", "unsure"])
    assert ms.glm("y ~ x", d).event == "yes"


def test_event_settles_other_codes(d):
    d["y"] += 1
    assert_allclose(ms.glm("y ~ x", d, event=2).coef["x"], 0.32991, atol=1e-5)
    assert_allclose(ms.glm("y ~ x", d, event="1").coef["x"], -0.32991, atol=1e-5)
    assert_allclose(ms.glm("g ~ x", d, event="b").coef, ms.glm('I(g == "b") ~ x', d).coef)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("I(y + 1) ~ x", {}, "event=1 or event=2"),
        ("g ~ x", {"family": "binomial"}, "multinomial.*event="),
        ("g ~ x", {"family": "gaussian"}, "needs numbers"),
        ("g ~ x", {"event": "d"}, "not a class"),
        ("I(y + (x > 9)) ~ x", {}, "classes, counts or a score"),
        ("I(y * 0) ~ x", {}, "every usable row"),
        ("I(x - 3) ~ z", {"family": "poisson"}, "holds -2"),
        ("z ~ x", {"family": "poisson"}, "quasipoisson"),
        ("y ~ x", {"family": "gamma"}, "positive numbers"),
        ("I(z / 10) ~ x", {"family": "binomial"}, "trials as weights="),
        ("y ~ x", {"family": "binomal"}, "Did you mean 'binomial'"),
        ("y ~ x", {"link": "sqrt"}, "no sqrt link"),
        ("z ~ x", {"firth": True}, "logistic"),
        ("y ~ x", {"weights": [-1] * 12}, "holds -1"),
        ("y ~ x", {"weights": [1, 2]}, "each of the 12 rows"),
        ("y ~ x", {"weights": "zz"}, "Did you mean 'z'"),
        ("y ~ x", {"weights": "g"}, "holds 'a'"),
        ("y ~ x", {"weights": [0] * 12}, "No row is left"),
        ("y ~ x", {"prepare": ["scale"]}, "not a preparation step"),
        ("y ~ x", {"seed": 1.5}, "whole number"),
        ("y ~ x + blank", {}, "Every value of 'blank' is missing"),
        ("y ~ endless", {}, "endless"),
        ("y ~ log(x - 5)", {}, "log"),
        ("y ~ xx", {}, "Did you mean 'x'"),
        ("cbind(y, -x) ~ z", {}, "negative"),
        ("g ~ x + offset(z)", {}, "offset"),
    ],
)
def test_bad_input_names_the_culprit_and_the_cure(d, formula, options, message):
    d = d.assign(blank=np.nan, endless=d["z"].replace(2.1, np.inf))
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm(formula, d, **options)


def test_empty_data(d):
    with pytest.raises(ms.ModelselError, match="no rows"):
        ms.glm("y ~ x", d[:0])


def test_an_empty_level_is_not_the_reference(d):
    row = ms.lm("z ~ g", d.astype({"g": "category"}).query("g != 'a'")).tidy().iloc[1]
    assert row["term"] == "gc"
    assert_allclose(row[["estimate", "p_value"]].tolist(), [1.100, 0.604], atol=5e-4)


def test_interval_and_p_value_come_from_one_method():
    frame = pd.DataFrame({"x": [0] * 40 + [1] * 10, "y": [1] * 17 + [0] * 23 + [1] + [0] * 9})
    fit, columns = ms.glm("y ~ x", frame), ["estimate", "conf_low", "conf_high", "p_value"]
    profile, wald = (
        fit.tidy(ci=ci, exponentiate=True)[columns].iloc[1] for ci in ("profile", "wald")
    )
    assert_allclose(profile, [0.150, 0.0078, 0.914, 0.0383], 7e-3)
    assert_allclose(wald, [0.150, 0.0174, 1.302, 0.0854], 4e-3)


def test_aic_counts_sigma(d):
    fit = ms.lm("z ~ x", d)
    assert_allclose([fit.aic, fit.bic], [43.730, 45.185], atol=5e-4)


def test_integer_powers(d):
    assert_allclose(ms.lm("z ~ x + I(x^2)", d).coef, [1.261364, 0.806019, -0.012163], atol=5e-7)


@pytest.mark.parametrize("name", ["age (y)", "bp.sys", "C", "Intercept", "µg"])
def test_any_column_name(d, name):
    fit = ms.glm("y ~ .", d[["x", "y"]].rename(columns={"x": name}))
    assert_allclose(fit.coef.iloc[1], 0.32991, atol=1e-5)


def test_a_fit_is_safe_from_later_edits_and_leaves_the_data_alone(d):
    before = d.copy()
    fit = ms.lm("x ~ z", d)
    pd.testing.assert_frame_equal(d, before)
    d.loc[:, "z"] = 0.0
    d.iloc[0, 0] = 99
    pd.testing.assert_series_equal(fit.fitted, ms.lm("x ~ z", before).fitted)


def test_predictions_stay_in_place_with_gaps_and_repeated_labels(d):
    new = pd.DataFrame({"x": [1, None, 12], "g": ["a", "b", None]}, index=[7, 7, 7])
    assert ms.glm("y ~ x", d).predict(new, "class").isna().tolist() == [False, True, False]
    assert ms.lm("z ~ x + g", d).predict(new).isna().tolist() == [False, True, True]
    assert ms.glm("g ~ x", d).predict(new).isna().all(axis=1).tolist() == [False, True, False]
    with pytest.raises(ms.ModelselError, match="'q'"):
        ms.lm("z ~ g", d).predict({"g": ["q"]})


def test_aliased_coefficients_are_missing_and_named(d):
    fit = ms.glm("y ~ x + twice + z", d.assign(twice=2 * d["x"]))
    assert_allclose(fit.coef.drop("twice"), ms.glm("y ~ x + z", d).coef)
    assert np.isnan(fit.coef["twice"]) and "twice" in fit.notes[0]
    assert fit.statsmodels.params.index.tolist() == ["(Intercept)", "x", "z"]


def test_zero_weights_drop_their_rows_and_a_series_is_matched_by_index(d):
    weights = pd.Series([0, 0] + [2] * 10)
    fit = ms.lm("z ~ x", d, weights=weights[::-1], weight_type="precision")
    assert fit.nobs == 10
    pd.testing.assert_frame_equal(fit.tidy(), ms.lm("z ~ x", d[2:]).tidy())


def test_the_weight_column_is_not_a_predictor(d):
    assert ms.lm("z ~ .", d, weights="x", weight_type="precision").terms == ["y", "g"]


def test_rows_without_trials_are_ignored():
    frame = pd.DataFrame({"yes": [1, 0, 4, 7], "no": [5, 0, 4, 1], "x": [1, 2, 3, 4]})
    fit = ms.glm("cbind(yes, no) ~ x", frame)
    assert fit.nobs == 3
    assert_allclose(fit.coef, ms.glm("cbind(yes, no) ~ x", frame.drop(1)).coef)


def test_other_frames_and_statsmodels_families(d):
    family = sm.families.Binomial(sm.families.links.Probit())
    theirs = sm.GLM(d["y"], sm.add_constant(d["x"]), family).fit(tol=1e-13)
    fit = ms.glm("y ~ x", polars.DataFrame(d.to_dict("list")), family=family)
    assert_allclose(pickle.loads(pickle.dumps(fit)).coef, theirs.params, 1e-6)


def test_models_must_be_nested_on_the_same_rows(d):
    with pytest.raises(ms.ModelselError, match="not nested"):
        ms.anova(ms.lm("z ~ x", d), ms.lm("z ~ g", d))
    with pytest.raises(ms.ModelselError, match="same complete rows"):
        ms.anova(ms.lm("z ~ x", d), ms.lm("z ~ x + g", d[1:]))


def test_overdispersion_is_pointed_out():
    frame = pd.DataFrame({"x": range(20), "y": [0, 30] * 10})
    assert "quasipoisson" in ms.glm("y ~ x", frame, family="poisson").notes[0]


@given(
    seed=st.integers(0, 10**6),
    family=st.sampled_from(["gaussian", "binomial", "poisson", "multinomial"]),
    unit=st.sampled_from([1e-9, 1e-3, 1e12]),
)
def test_row_order_and_units_do_not_matter(seed, family, unit):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc"))
    frame["y"] = rng.integers(0, 2 if family == "binomial" else 3, 120)
    changed = frame.assign(a=frame["a"] * unit).sample(frac=1, random_state=seed)
    one, other = (ms.glm("y ~ a * b + c", each, family=family) for each in (frame, changed))
    assert_allclose(one.tidy()["statistic"], other.tidy()["statistic"], atol=1e-6)
    assert_allclose(one.fitted, other.fitted.sort_index(), 1e-7)


def test_a_tall_fit_started_from_a_subsample_is_exact():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60_000), "rare": np.arange(60_000) % 4000 == 1})
    frame["y"] = rng.random(60_000) < 1 / (1 + np.exp(-frame["x"]))
    design = sm.add_constant(frame[["x", "rare"]].astype(float))
    theirs = sm.Logit(frame["y"], design).fit(disp=False)
    tidy = ms.glm("y ~ x + rare", frame).tidy()
    assert_allclose(tidy[["estimate", "std_error"]].T, [theirs.params, theirs.bse], 1e-6)


def test_threads_do_not_change_a_tall_fit(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80_000, 20))).add_prefix("x")
    frame["y"] = rng.random(80_000) < 1 / (1 + np.exp(-frame["x0"]))
    tables = []
    for count in (1, 3):
        monkeypatch.setattr("os.cpu_count", lambda count=count: count)
        tables.append(ms.glm("y ~ .", frame).tidy())
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("family", ["binomial", "quasibinomial"])
def test_statsmodels_fits_counted_trials_as_we_do(family):
    data = {"ill": [1, 3, 5, 7, 4], "well": [9, 6, 5, 2, 1], "x": [1, 2, 3, 4, 7]}
    fit = ms.glm(
        "cbind(ill, well) ~ x",
        data,
        family=family,
        weights=[1, 2, 1, 3, 1],
        weight_type="precision",
    )
    model = fit.statsmodels.model
    for theirs in (fit.statsmodels, model.fit(scale=model.scaletype, tol=1e-12)):
        assert_allclose(theirs.params, fit.coef, 1e-6)
        assert_allclose(theirs.bse, fit.tidy()["std_error"], 1e-6)
        assert family != "binomial" or theirs.aic == pytest.approx(fit.aic)

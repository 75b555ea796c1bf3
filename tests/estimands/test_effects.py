"""What `effects` and `means` promise beyond R's numbers."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.preprocessing import KBinsDiscretizer

import modelsel as ms
from modelsel.cli import main
from tests.support import dataset

BROOM = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]
FORMULA = "AHD ~ Sex * Age + ChestPain + Chol"


@pytest.fixture(scope="module")
def heart():
    return dataset("heart")


@pytest.fixture(scope="module")
def fit(heart):
    return ms.glm(FORMULA, heart)


def numbers(result):
    return result.tidy()[BROOM].to_numpy(float)


def test_columns_and_order(fit):
    found = ms.effects(fit, ["Sex", "Age"], by="ExAng", at={"Chol": [200, 300]}).tidy()
    assert list(found) == ["term", "contrast", "ExAng", "Chol", *BROOM]
    assert found["contrast"].tolist() == ["Male vs Female"] * 4 + ["slope"] * 4
    assert found["Chol"].tolist() == ["200", "300"] * 4
    assert list(ms.means(fit, "Sex").tidy()) == ["term", "level", *BROOM]


def test_a_group_named_like_a_column_of_the_result_keeps_both(heart):
    found = ms.means(ms.glm(FORMULA, heart.assign(level=heart["Fbs"])), "Sex", by="level").tidy()
    assert list(found)[:3] == ["term", "level", "level_group"]


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (ms.lm, {}),
        (ms.lm, {"cluster": "RestBP"}),
        (ms.lm, {"robust": "HC3"}),
        (ms.step, {}),
        (ms.step, {"keep": "Sex", "cluster": "RestBP"}),
    ],
)
def test_a_linear_models_effects_are_its_coefficients(heart, function, options):
    fit = function("MaxHR ~ Age + Sex + Chol + Oldpeak + Fbs", heart, **options)
    for ci in (None, "wald"):
        expected = fit.tidy(ci=ci, level=0.9)[BROOM][1:]
        assert_allclose(numbers(ms.effects(fit, ci=ci, level=0.9)), expected, rtol=1e-6)


def test_a_search_widens_a_risk_difference_and_its_p_value_agrees():
    fit = ms.step("disease ~ .", dataset("liver"), criterion="bic")
    found, plain = (ms.effects(fit, "Age", between=(40, 60), ci=ci) for ci in (None, "wald"))
    (row,), (wald,) = found.tidy().itertuples(), plain.tidy().itertuples()
    assert row.conf_low < 0 < wald.conf_low and row.conf_high >= wald.conf_high
    edge = ms.effects(fit, "Age", between=(40, 60), level=1 - row.p_value).tidy()
    assert abs(edge["conf_low"].item()) < 1e-4
    assert "allow for the search" in repr(found) and "ignore the search" in repr(plain)
    with pytest.raises(ms.ModelselError, match=r"left out 'Albumin'.*keep="):
        ms.effects(fit, "Albumin")


@pytest.mark.parametrize("scale", ["ratio", "odds_ratio"])
@pytest.mark.parametrize("outcome", ["AHD", "Slope"])
def test_a_slope_on_a_ratio_scale_is_the_limit_of_contrasts(heart, outcome, scale):
    fit = ms.glm(f"{outcome} ~ Sex * ns(Age, 2) + Chol", heart)
    slope = ms.effects(fit, "Age", at={"Age": 50}, scale=scale).tidy()
    step = ms.effects(fit, "Age", between=(49.995, 50.005), scale=scale).tidy()
    assert_allclose(slope["estimate"], step["estimate"] ** 100, rtol=1e-6)
    assert_allclose(slope["statistic"], step["statistic"], rtol=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-6, 6), st.sampled_from(["x", "log(x)", "ns(x, 3)", "poly(x, 2)", "sqrt(x)"]))
def test_a_slope_follows_its_units(power, term):
    heart = dataset("heart")
    one, other = (
        ms.effects(ms.glm(f"AHD ~ Sex * {term}", heart.assign(x=heart["Chol"] * unit)), "x").tidy()
        for unit in (1, 10**power)
    )
    assert_allclose(other[BROOM[:2]] * 10**power, one[BROOM[:2]], rtol=1e-5)


def test_counted_rows_are_the_rows_that_they_stand_for(heart):
    counts = 1 + heart["Age"] % 3
    counted = ms.glm(FORMULA, heart, weights=counts, weight_type="frequency")
    expanded = ms.glm(FORMULA, heart.loc[heart.index.repeat(counts)])
    for population in (False, True):
        ours, theirs = (ms.effects(x, population=population) for x in (counted, expanded))
        assert_allclose(numbers(ours), numbers(theirs), rtol=1e-6)
    assert ours.table().rows == theirs.table().rows


def test_the_populations_mean_has_the_error_of_a_mean(heart):
    fit = ms.lm("MaxHR ~ Sex * Age", heart, weights=np.ones(303), weight_type="sampling")
    own = ms.means(fit, "Sex", by="Sex").tidy().query("level == Sex")
    groups = heart.groupby("Sex", observed=True)["MaxHR"]
    assert_allclose(own["std_error"], groups.std(ddof=0) / np.sqrt(groups.size() * 302 / 303))


@pytest.mark.parametrize("step", [ms.prep.scale(), ms.prep.scale("range"), ms.prep.pca(7)])
def test_steps_leave_the_users_units(heart, fit, step):
    prepared = ms.glm(FORMULA, heart, prepare=[step])
    for options in ({}, {"between": {"Age": (40, 60)}, "at": {"Chol": 250}}):
        ours, plain = (ms.effects(each, **options) for each in (prepared, fit))
        assert_allclose(numbers(ours), numbers(plain), rtol=1e-5)
    assert ours.table().rows == plain.table().rows and not ours.notes


def test_filled_rows_are_averaged_over(heart):
    formula = "AHD ~ Thal + ns(Ca, knots = 1)"
    filled = ms.glm(formula, heart.fillna({"Ca": 0, "Thal": "normal"}))
    imputed = ms.glm(formula, heart, prepare=[ms.prep.impute("median")])
    assert_allclose(*(numbers(ms.effects(x, by="Thal", ci="wald")) for x in (imputed, filled)))


def test_a_cut_number_is_compared_by_its_groups_or_in_its_units(heart):
    stepped = ms.glm("AHD ~ Age", heart, prepare=[ms.prep.discretize(2)])
    written = ms.glm("AHD ~ I(Age > 56)", heart)
    expected = heart["AHD"].eq("Yes").groupby(heart["Age"] > 56).mean().diff().iloc[1]
    for fit in (stepped, written):
        for between in (None, (40, 70)):
            assert_allclose(ms.effects(fit, between=between).tidy()["estimate"], expected)


@pytest.mark.parametrize(
    ("terms", "steps"),
    [
        ("Oldpeak + I(Oldpeak > 1)", []),
        ("floor(Oldpeak)", []),
        ("trunc(Oldpeak)", []),
        ("sign(Oldpeak - 1)", []),
        ("rank(Oldpeak)", []),
        ("ifelse(Oldpeak, 2, 0)", []),
        ("Oldpeak + offset(round(Oldpeak))", []),
        ("sqrt(Oldpeak)", []),
        ("Oldpeak", [KBinsDiscretizer(3, encode="ordinal", strategy="uniform")]),
    ],
)
def test_a_number_without_a_slope_is_compared_at_its_quartiles(heart, terms, steps):
    found = ms.effects(ms.glm(f"AHD ~ {terms}", heart, prepare=steps))
    assert found.tidy()["contrast"].tolist() == ["1.6 vs 0"] and "no slope" in found.notes[0]


def test_a_learned_summary_is_no_jump(heart):
    found, plain = (
        ms.effects(ms.glm(f"AHD ~ {x}", heart)) for x in ("I(Age - median(Age))", "Age")
    )
    assert_allclose(found.tidy()["estimate"], plain.tidy()["estimate"], 1e-6)


def test_dates_are_given_and_shown_as_dates(heart):
    heart["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(heart["Chol"], "D")
    fit, days = (ms.glm(f"AHD ~ ns({name}, 2)", heart) for name in ("seen", "Chol"))
    found = ms.effects(fit, between=("2020-07-19", pd.Timestamp("2020-10-27"))).tidy()
    assert found["contrast"].item() == "2020-10-27 vs 2020-07-19"
    assert_allclose(found["estimate"], ms.effects(days, between=(200, 300)).tidy()["estimate"])
    assert ms.effects(fit).table().rows[0].cells[0] == "seen, per 10 days"
    assert ms.means(fit, "seen").tidy()["level"][1] == "2020-08-29"
    with pytest.raises(ms.ModelselError, match="2020-03-31"):
        ms.effects(fit, between=("3/4/2020", "5/6/2020"))


def test_the_formulas_reference_and_labels_are_kept(heart):
    coded = heart.assign(male=heart["Sex"].eq("Male") * 1)
    fit = ms.glm("AHD ~ relevel(Thal, 'normal') + factor(male, labels = c('F', 'M'))", coded)
    expected = ["fixed vs normal", "reversable vs normal", "M vs F"]
    assert ms.effects(fit).tidy()["contrast"].tolist() == expected
    by_label, by_code = (ms.effects(fit, "Thal", at={"male": value}) for value in ("M", 1))
    assert_allclose(numbers(by_label), numbers(by_code))


def test_what_the_rows_cannot_tell_has_no_number(heart):
    twice = ms.effects(ms.lm("MaxHR ~ Age + months + Sex", heart.assign(months=12 * heart["Age"])))
    assert twice.tidy()["estimate"].isna().tolist() == [True, True, False]
    empty = ms.means(ms.lm("MaxHR ~ RestECG * ChestPain", heart), "RestECG")
    assert empty.tidy()["estimate"].isna().tolist() == [False, False, True]
    assert empty.table().rows[3].cells[1] == "Not estimable" and "Not estimable" in empty.notes[0]


@pytest.mark.parametrize("options", [{}, {"robust": "HC0"}])
def test_a_site_without_events_spoils_only_its_own_estimates(options):
    trial = dataset("medicaldata/indo_rct")
    whole, others = (
        ms.glm("outcome ~ rx + site", rows, event="1_yes", **options)
        for rows in (trial, trial.query("site != '4_Case'"))
    )
    found, without = (numbers(ms.effects(each, "rx")) for each in (whole, others))
    assert_allclose(found[:, :2], without[:, :2] * 599 / 602, rtol=1e-5)
    for result in (ms.means(whole, "site"), ms.effects(whole, "rx", by="site")):
        assert result.tidy()["estimate"].isna().tolist() == [False, False, False, True]


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_rows_whose_risk_is_all_but_certain_add_nothing_to_a_slope(heart, link):
    sure = pd.DataFrame({"Oldpeak": [-1500, -150, -70, 70, 1500], "AHD": ["No"] * 3 + ["Yes"] * 2})
    both = pd.concat([heart[list(sure)].astype({"AHD": str}), sure], ignore_index=True)
    found, without = (
        numbers(ms.effects(ms.glm("AHD ~ Oldpeak", x, link=link))) for x in (both, heart)
    )
    assert_allclose(found[:, :2], without[:, :2] * 303 / 308, rtol=1e-5)


def test_a_slope_under_complete_separation_has_no_number(heart):
    found = ms.effects(ms.glm("I(Age > 55) ~ Age", heart))
    assert found.tidy()["estimate"].isna().all() and "firth=True" in found.notes[0]


def test_an_estimate_that_rests_on_one_cluster_has_no_interval(heart):
    fit = ms.lm("MaxHR ~ Age + factor(site)", heart.assign(site=heart.index % 8), cluster="site")
    assert ms.effects(fit, "Age").tidy().notna().all(axis=None)
    found = ms.effects(fit, "site")
    assert found.tidy()["conf_low"].isna().all() and "no interval" in found.notes[0]


def test_limits_of_a_risk_stay_between_0_and_1(heart):
    found = ms.means(ms.glm("AHD ~ RestECG + Oldpeak", heart), "Oldpeak", at={"Oldpeak": [0, 9]})
    assert found.tidy()[["conf_low", "conf_high"]].stack().between(0, 1).all()
    assert "outside its range" in found.notes[0]


def test_tables_give_slopes_per_a_readable_step(fit):
    found = ms.effects(fit, "Age")
    slope, labels = found.tidy()["estimate"].item(), {"Age": "Age, years"}
    assert found.table(digits=4).rows[0].cells[:2] == ("Age, per 10", f"{10 * slope:.4f}")
    assert found.table(per={"Age": 5}, labels=labels).rows[0].cells[0] == "Age, years, per 5"
    assert found.table(per=1).rows[0].cells[0] == "Age, per 1"
    assert pickle.loads(pickle.dumps(found)).table() == found.table()
    with pytest.raises(ms.ModelselError, match="no slope here"):
        found.table(per={"Sex": 2})


def test_people_are_not_called_rows(fit):
    for found in (ms.effects(fit), ms.means(fit, "Sex"), ms.subgroups(fit, "Sex", by="ExAng")):
        assert "303 participants" in str(found) and " row" not in str(found).lower()


def test_means_are_drawn_for_each_group(fit):
    found = ms.means(fit, "ChestPain", by="Sex")
    drawn = np.array([line.get_ydata() for line in found.plot().lines])
    assert_allclose(drawn.T.ravel(), found.tidy()["estimate"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "age"}, "Did you mean 'Age'"),
        ({"scale": "risk"}, "scale='risk' is not known"),
        ({"between": (40, 60)}, "whose values"),
        ({"variables": "Age", "between": (40, 40)}, "two different values"),
        ({"variables": "Sex", "between": ("Female", "male")}, "Did you mean 'Male'"),
        ({"variables": "Sex", "at": {"Sex": "Male"}}, "holds Sex still"),
        ({"at": {"Age": "old"}}, "Give a number"),
        ({"at": {"Age": np.nan}}, "Give a number"),
        ({"at": {"Age": []}}, "has no value"),
        ({"at": 50}, "at must map"),
        ({"by": "Age"}, 'such as "Age > 56"'),
        ({"by": "Sx"}, "Did you mean 'Sex'"),
        ({"by": [1]}, "by must name columns"),
        ({"level": 95}, "between 0 and 1"),
        ({"ci": "profile"}, "not known"),
        ({"type": "link"}, "has no option type="),
    ],
)
def test_bad_options_are_named(fit, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.effects(fit, **options)


def test_scales_that_mean_nothing_are_refused(heart):
    centred = ms.lm("I(MaxHR - 150) ~ Sex", heart)
    with pytest.raises(ms.ModelselError, match="has no ratio"):
        ms.effects(centred, scale="ratio")
    with pytest.raises(ms.ModelselError, match="compares risks"):
        ms.effects(centred, scale="odds_ratio")


def test_a_huge_grid_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 24))).add_prefix("x")
    with pytest.raises(ms.ModelselError, match="past the limit"):
        ms.means(ms.lm("x0 ~ .", frame), "x1", over="grid")


def test_fits_without_errors_or_rows_say_what_to_do(heart, fit, tmp_path):
    with pytest.raises(ms.ModelselError, match=r"fit\.refit\(\)"):
        ms.effects(ms.lasso(FORMULA, heart, lambdas=0.02))
    with pytest.raises(ms.ModelselError, match="saved model"):
        ms.means(ms.load(ms.save(fit, tmp_path / "fit.json")), "Sex")


@pytest.mark.parametrize(("link", "scale"), [("log", "ratio"), ("identity", "difference")])
def test_a_binomial_that_cannot_be_fitted_offers_the_same_effect(heart, link, scale):
    with pytest.raises(ms.ModelselError, match=rf'ms\.effects\(fit, scale="{scale}"\); ms\.means'):
        ms.glm("AHD ~ .", heart, link=link)


@pytest.mark.parametrize("verb", ["effects", "means", "subgroups"])
def test_the_command_line_gives_the_same_numbers(fit, verb, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([verb, "example:heart", FORMULA, "Sex", "--by", "Chol > 240", "--json"])
    printed = pd.DataFrame(json.loads(capsys.readouterr().out)["table"])
    assert_allclose(printed[BROOM], numbers(getattr(ms, verb)(fit, "Sex", by="Chol > 240")))

"""Ordinal models against MASS::polr, ordinal::clm, car::poTest and marginaleffects."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset, r_answers

R = r_answers("ordinal")
HEART = "Ca ~ Age + Sex + Oldpeak + Chol"


def fit_of(case):
    weights = {"weights": case["weights"], "weight_type": "frequency"} if case["weights"] else {}
    options = {"family": "ordinal", "link": case["link"], "cluster": False, **weights}
    return ms.glm(case["formula"], dataset(case["data"]), **options)


def name_of(case):
    return f"{case['data']}-{case['link']}"


@pytest.fixture(scope="module")
def heart():
    return ms.glm(HEART, dataset("heart"), family="ordinal")


@pytest.mark.parametrize("case", R["cases"], ids=name_of)
def test_estimates_errors_criteria_and_predictions(case):
    fit = fit_of(case)
    for found, expected in ((fit.coef, case["coef"]), (fit.thresholds, case["thresholds"])):
        assert list(found.index) == list(expected)
        assert_allclose(found, list(expected.values()), rtol=1e-6, atol=1e-6)
    assert_allclose(fit.tidy()["std_error"], case["std_error"], rtol=1e-6)
    assert_allclose([fit.aic, fit.bic], [case["aic"], case["bic"]], rtol=1e-9)
    assert fit.df_residual == case["df_residual"]
    assert_allclose(fit.predict().iloc[0], case["first_row"], atol=1e-6)
    assert_allclose(ms.anova(fit).tidy()["statistic"], case["dropped"], atol=1e-6)


@pytest.mark.parametrize("case", [each for each in R["cases"] if each["brant"]], ids=name_of)
def test_brants_test(case):
    """R stops its logistic fits at a relative change of 1e-8 in the deviance."""
    found, expected = ms.proportional_odds(fit_of(case), method="brant"), case["brant"]
    each = [found.slopes.test(np.array([at])).statistic for at in range(len(case["coef"]))]
    assert_allclose(each, expected["each"], rtol=1e-5)
    assert_allclose(found.by_cut["estimate"], expected["slopes"], atol=1e-6)
    last = found.tidy().iloc[-1]
    assert (last["term"], last["df"]) == ("GLOBAL", expected["df"])
    assert last["statistic"] == pytest.approx(expected["global"], rel=1e-5)


@pytest.mark.parametrize("case", [each for each in R["cases"] if each["brant"]], ids=name_of)
def test_the_score_test(case):
    found = ms.proportional_odds(fit_of(case))
    last = found.tidy().iloc[-1]
    assert (last["statistic"], last["df"]) == (pytest.approx(case["score"]), case["brant"]["df"])
    assert_allclose(found.by_cut["estimate"], case["brant"]["slopes"], atol=1e-6)


def test_the_second_cut_point_is_no_log_increment():
    sat = "factor(Sat, levels = c('Low', 'Medium', 'High'))"
    right = "relevel(Infl, 'Low') + relevel(Type, 'Tower') + relevel(Cont, 'Low')"
    counted = {"weights": "Freq", "weight_type": "frequency"}
    fit = ms.glm(f"{sat} ~ {right}", dataset("MASS/housing"), family="ordinal", **counted)
    assert_allclose(fit.thresholds, [-0.49613511, 0.69070825], atol=1e-6)
    high = fit.tidy().set_index("term").filter(regex="High$", axis=0).iloc[1]
    assert_allclose(high[["estimate", "std_error"]], [1.28881909, 0.12715615], atol=1e-6)


def test_profile_intervals(heart):
    """clm interpolates its profile."""
    found = heart.tidy(ci="profile")[["conf_low", "conf_high"]][3:]
    assert_allclose(found, R["profile"], atol=1e-5)


def test_clustered_errors():
    data = dataset("heart").dropna(subset="Ca")
    fit = ms.glm(HEART, data, family="ordinal", cluster=np.arange(len(data)) % 60)
    assert_allclose(fit.tidy()["std_error"], R["clustered"], rtol=1e-6)


def test_backward_search():
    formula = "Ca ~ Age + Sex + ChestPain + RestBP + Chol + Fbs + MaxHR + ExAng + Oldpeak"
    fit = ms.step(formula, dataset("heart"), family="ordinal", direction="backward")
    assert fit.terms == R["backward"]


@pytest.mark.parametrize(("variable", "key"), [("Age", "slopes"), ("Sex", "contrasts")])
def test_average_effects(heart, variable, key):
    """marginaleffects takes its derivatives by differences."""
    found = ms.effects(heart, variable).tidy()
    assert_allclose(found["estimate"], R[key]["estimate"], rtol=1e-5)
    assert_allclose(found["std_error"], R[key]["std.error"], rtol=1e-3)


def test_concordance(heart):
    """rms rounds its predictions before it ranks them."""
    apparent = ms.validate(heart, folds=2, repeats=1).apparent
    assert apparent["c_index"] == pytest.approx(R["concordance"], abs=1e-4)
    assert apparent["slope"] == pytest.approx(1)

"""`fit.statsmodels` as a formula model: R's tests, our own predictions, or a refusal."""

import pickle

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

import modelsel as ms
from tests.kinds import KINDS, data_of, fit_of, lasso_refit
from tests.support import r_answers

R = r_answers("statsmodels")
# statsmodels' models of these take a matrix, or predict without a group's own effects.
TESTED_APART = ("cox", "ordinal", "matched", "random")
BY_LIKELIHOOD = [
    k
    for k in KINDS
    if KINDS[k][0] in (ms.lm, ms.glm, ms.step, ms.subsets, lasso_refit)
    and not k.startswith(TESTED_APART)
]


def assert_by_term(found, expected):
    names = {"(Intercept)": "Intercept"}
    expected = {names.get(term, term): x for term, x in expected.items() if x is not None}
    assert found.dropna().to_dict() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", BY_LIKELIHOOD)
def test_it_predicts_as_the_fit_does(kind):
    fit, rows = fit_of(kind), data_of(kind).iloc[::-1, ::-1]
    rows = rows.set_axis(np.arange(len(rows)) // 2)
    try:
        theirs = fit.statsmodels
    except ms.ModelselError as error:
        assert "Firth" in str(error) or "balanc" in str(error) or "imput" in str(error)
        return
    ours = fit.predict(rows)
    for each in (theirs, pickle.loads(pickle.dumps(fit)).statsmodels):
        said = each.predict(rows)
        assert said.index.equals(rows.index)
        assert_allclose(said, ours, 1e-6, 1e-9)
    assert_allclose(theirs.predict(), fit.predict(), 1e-6, 1e-9)
    assert not fit.kind.compared or said.columns.equals(ours.columns)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("MaxHR ~ Thal + ns(Age, 2) + offset(RestBP / 2)", {}),
        ("MaxHR ~ Thal + Age", {"prepare": [ms.prep.scale()], "robust": "HC3"}),
        ("MaxHR ~ Thal + Age", {"cluster": "ChestPain", "robust": "HC1"}),
        ("AHD ~ Thal + Age", {"cluster": "RestBP", "robust": "HC0"}),
        ("Ca ~ Thal + offset(log(Age))", {"family": "poisson"}),
    ],
)
def test_its_intervals_are_the_fits(heart, formula, options):
    fit = ms.glm(formula, heart, **options)
    said, ours = fit.statsmodels.get_prediction(heart), fit.predict(heart, interval="confidence")
    assert_allclose(said.summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]], ours, 1e-6)
    assert_allclose(fit.statsmodels.fittedvalues, fit.fitted)


def test_one_patient_in_any_form(heart):
    fit, patient = ms.lm("MaxHR ~ log(Age) + Sex", heart), {"Sex": "Male", "Age": 50}
    for given in (patient, pd.Series(patient), {"Sex": ["Male"], "Age": [50]}):
        assert_allclose(fit.statsmodels.predict(given), fit.predict(pd.DataFrame([patient])))
    with pytest.raises(ms.ModelselError, match="transform=False"):
        fit.statsmodels.predict(np.ones((1, 3)))
    assert_allclose(fit.statsmodels.predict(np.ones((1, 3)), transform=False), fit.coef.sum())


def test_an_offset_is_never_lost_or_counted_twice(heart):
    fit = ms.glm("Ca ~ Sex + offset(log(Age))", heart, family="poisson")
    assert_allclose(fit.statsmodels.predict(heart, exposure=heart.Age), fit.predict(heart))
    with pytest.raises(ms.ModelselError, match="offset"):
        fit.statsmodels.model.fit().predict(heart)


def test_patsy_builds_our_design(heart):
    fit = ms.lm("MaxHR ~ ChestPain * poly(Age, 2)", heart)
    model = fit.statsmodels.model
    assert_allclose(patsy.dmatrix(model.data.design_info, heart), model.exog)
    assert_allclose(model.fit().predict(heart), fit.predict(heart))


@pytest.mark.parametrize("r", R["linear"], ids=lambda r: r["formula"])
def test_anova_equals_rs(heart, r):
    theirs = ms.lm(r["formula"], heart, weights=r["weights"], weight_type="precision").statsmodels
    for typ in r.keys() & {"I", "II", "III"}:
        assert_by_term(anova_lm(theirs, typ=typ)["F"], r[typ])
    if "III" in r:
        assert_by_term(theirs.wald_test_terms().table["statistic"], r["III"])


@pytest.mark.parametrize("r", R["general"], ids=lambda r: r["family"])
def test_wald_tests_equal_rs(heart, r):
    theirs = ms.glm(r["formula"], heart, family=r["family"]).statsmodels
    assert_by_term(theirs.wald_test_terms().table["statistic"], r["wald"])
    with pytest.raises(ms.ModelselError, match="linear models"):
        anova_lm(theirs)


def test_terms_that_share_columns_are_tested_in_order_only(heart):
    theirs = ms.lm(R["aliased"]["formula"], heart).statsmodels
    assert_by_term(anova_lm(theirs)["F"], R["aliased"]["I"])
    for test in (theirs.wald_test_terms, lambda: anova_lm(theirs, typ=2)):
        with pytest.raises(ms.ModelselError, match=r"Age and I\(2 \* Age\)"):
            test()


def test_robust_errors_reach_the_tests(heart):
    theirs = ms.lm("MaxHR ~ Age + ChestPain", heart, robust="HC3").statsmodels
    assert_by_term(anova_lm(theirs, typ=2)["F"], R["robust"])
    with pytest.raises(ms.ModelselError, match="typ=2"):
        anova_lm(theirs)


def test_frequencies_give_the_tests_of_the_expanded_rows(heart):
    counted = ms.lm("MaxHR ~ Sex * Age", heart, weights="Ca", weight_type="frequency")
    whole = ms.lm("MaxHR ~ Sex * Age", heart.loc[heart.index.repeat(heart.Ca.fillna(0))])
    for typ in (1, 2):
        assert_allclose(*(anova_lm(fit.statsmodels, typ=typ) for fit in (counted, whole)), 1e-6)

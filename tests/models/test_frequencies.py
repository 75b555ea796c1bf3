"""Under frequency weights every result is that of the expanded rows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.resamples import deal_counts
from modelsel.solvers.observations import Response

COUNTED = {"weights": "n", "weight_type": "frequency"}
CASES = {
    "linear": (ms.lm, "MaxHR ~ Age * Sex + Thal", {}),
    "logistic": (ms.glm, "AHD ~ Age + Thal", {}),
    "curves": (ms.glm, "AHD ~ ns(Age, 3) + poly(Chol, 2) + scale(MaxHR)", {}),
    "robust": (ms.glm, "AHD ~ Age + Thal", {"robust": "HC3"}),
    "hc1": (ms.lm, "MaxHR ~ Age + Thal", {"robust": "HC1"}),
    "clustered": (ms.glm, "AHD ~ Age + Thal", {"cluster": "RestBP"}),
    "firth": (ms.glm, "AHD ~ Age + Thal", {"firth": True}),
    "trials": (ms.glm, "cbind(Age, Chol) ~ Thal", {}),
    "quasi": (ms.glm, "Ca ~ Age + Thal", {"family": "quasipoisson"}),
    "gamma": (ms.glm, "Chol ~ Age + Thal", {"family": "gamma"}),
    "theta": (ms.glm, "Chol ~ Age + Thal", {"family": "negative_binomial"}),
    "classes": (ms.glm, "Thal ~ Age + Sex", {}),
    "prepared": (ms.glm, "AHD ~ Age + Ca", {"prepare": [ms.prep.impute("mean"), ms.prep.scale()]}),
    "pruned": (ms.glm, "AHD ~ Age + Fbs + Chol", {"prepare": [ms.prep.prune(), ms.prep.screen(2)]}),
    "step": (ms.step, "AHD ~ Age + Thal + Fbs + Chol + RestBP", {"criterion": "bic"}),
    "subsets": (ms.subsets, "MaxHR ~ Age + Thal + Fbs + Chol + RestBP", {"criterion": "cp"}),
    "lasso": (ms.lasso, "AHD ~ Age + Thal + Fbs", {"lambdas": 0.02}),
    "chow_liu": (ms.chow_liu, "AHD ~ Sex + Thal + Fbs", {}),
}


@pytest.fixture
def tallied(heart):
    return heart.assign(n=np.random.default_rng(0).integers(0, 5, len(heart)))


def expanded(data):
    return data.loc[data.index.repeat(data["n"])].drop(columns="n").reset_index(drop=True)


def words(result):
    return re.sub(r"Frequency weights: n\.\s", "", str(result))


@pytest.mark.parametrize("case", CASES)
def test_every_result_is_that_of_the_expanded_rows(tallied, case):
    function, formula, options = CASES[case]
    ours, whole = (
        function(formula, tallied, **COUNTED, **options),
        function(formula, expanded(tallied), **options),
    )
    assert words(ours) == words(whole)
    pd.testing.assert_frame_equal(ours.tidy(), whole.tidy(), rtol=1e-4 if case == "step" else 1e-6)
    assert_allclose(ours.predict(tallied), whole.predict(tallied), 1e-6)
    if function is not ms.chow_liu and case not in ("prepared",):
        assert words(ours.table(per="iqr")) == words(whole.table(per="iqr"))
        assert words(ms.table(ours, crude=True)) == words(ms.table(whole, crude=True))
    if function not in (ms.chow_liu, ms.lasso):
        assert_allclose(ours.glance(), whole.glance(), 1e-6)
        assert str(ms.anova(ours)) == str(ms.anova(whole))
        assert (
            ours.summary().split("\n\n", 1)[1].split("Number of")[0]
            == whole.summary().split("\n\n", 1)[1].split("Number of")[0]
        )
    if case in ("linear", "logistic", "gamma"):
        assert_allclose(ours.statsmodels.bse, whole.statsmodels.bse, 1e-6)
        each = ours.influence()
        assert_allclose(
            each.loc[each.index.repeat(tallied["n"][each.index])], whole.influence(), 1e-6
        )


def test_a_table_of_counts_is_never_expanded():
    data = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": np.array([60, 40, 48, 52])}
    fit = ms.glm("y ~ x", data, **COUNTED)
    assert "92 events (46.0%)" in str(fit) and fit.nobs == 200
    data["n"] = data["n"] * 4_000_000
    for function in (ms.step, ms.lasso):
        assert function("y ~ x", data, **COUNTED).terms == ["x"]
    assert ms.subsets("y ~ x", data, criterion="cv", **COUNTED).terms == ["x"]


def test_a_report_counts_patients(tallied, tmp_path):
    fit = ms.glm("AHD ~ Age + Sex", tallied, **COUNTED)
    page = ms.report(fit, tmp_path / "r.html", validation=False).read_text("utf-8")
    ill = tallied["n"][tallied["AHD"] == "Yes"].sum()
    assert f"Yes (n={ill})" in page and "each row once" not in page


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 2)), min_size=5), st.integers(2, 5))
def test_folds_split_the_counts_evenly(rows, folds):
    counts, strata = np.array(rows).T
    dealt = deal_counts(counts, folds, 0, strata)
    assert (dealt.sum(axis=1) == counts).all() and np.ptp(dealt.sum(axis=0)) <= 1
    assert all(np.ptp(dealt[strata == each].sum(axis=0)) <= 1 for each in set(strata))


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 6)), min_size=1), st.floats(0, 1))
def test_quantiles_are_those_of_the_repeated_values(rows, share):
    values, counts = np.array(rows, dtype=float).T
    found = Response(values, counts, None, "frequency").quantiles(values, [share])
    assert_allclose(found, np.quantile(values.repeat(counts.astype(int)), share), atol=1e-9)


@pytest.mark.parametrize("learner", ["knn", "lda", "naive_bayes"])
def test_other_learners_see_the_expanded_rows(tallied, learner):
    formula = "AHD ~ log(Age) + log(Chol)"  # Among whole numbers, rounding would settle ties.
    ours = ms.learn(formula, tallied, learner, **COUNTED)
    whole = ms.learn(formula, expanded(tallied), learner)
    assert_allclose(ours.predict(tallied), whole.predict(tallied))

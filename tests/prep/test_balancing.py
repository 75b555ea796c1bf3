import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import ADASYN
from imblearn.under_sampling import NearMiss, RandomUnderSampler
from numpy.testing import assert_allclose
from scipy.special import expit, logit

import modelsel as ms
from modelsel.prep import balance

METHODS = ["over", "under", "smote", "weights"]


def rare(n, seed=0, effect=1.0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(n, 2)), columns=["x", "noise"])
    return data.assign(y=random.random(n) < expit(effect * data["x"] - 2.5))


@pytest.mark.parametrize("fitter", [ms.glm, ms.step, ms.subsets, ms.lasso])
@pytest.mark.parametrize("step", [*map(balance, METHODS), RandomUnderSampler(), ADASYN()], ids=str)
def test_probabilities_are_real_and_classes_are_balanced(fitter, step):
    data = rare(1500)
    options = {"lambdas": [0.01]} if fitter is ms.lasso else {}
    fit = fitter("y ~ .", data, prepare=step, **options)
    risk, prevalence = fit.predict(), data["y"].mean()
    assert fit.nobs == 1500
    assert risk.mean() == pytest.approx(prevalence, rel=0.15)
    assert_allclose(logit(risk), fit.coef.iloc[0] + data[fit.coef.index[1:]] @ fit.coef.iloc[1:])
    assert (fit.predict(type="class") == (risk > prevalence)).mean() > 0.97


def test_correction_can_be_turned_off():
    kept, raw = (ms.glm("y ~ .", rare(800), prepare=balance(correct=c)) for c in (True, False))
    assert raw.predict().mean() > 3 * kept.predict().mean()
    assert raw.predict(type="class").equals(kept.predict(type="class"))


def test_several_classes_are_corrected():
    data = ms.datasets.fetal_health()
    formula = "fetal_health ~ histogram_mean + abnormal_short_term_variability"
    fit = ms.glm(formula, data, prepare=balance("weights"))
    assert_allclose(fit.predict().mean(), np.array([1655, 295, 176]) / 2126, atol=0.02)
    assert (fit.tidy().std_error > 0.9 * ms.glm(formula, data).tidy().std_error).all()


@pytest.mark.parametrize("method", METHODS)
def test_standard_errors_match_the_sampling_spread(method):
    fits = [ms.glm("y ~ .", rare(500, seed), prepare=balance(method)) for seed in range(100)]
    tables = np.array([fit.tidy()[["estimate", "std_error"]] for fit in fits])
    ratios = tables[..., 1].mean(axis=0) / tables[..., 0].std(axis=0)
    assert ratios.min() > 0.8  # three standard errors of a spread from 100 draws
    assert ratios[1:].max() < 1.25


@pytest.mark.parametrize("method", METHODS)
def test_neither_errors_nor_likelihood_beat_the_real_rows(method):
    data = rare(3000, effect=2)
    plain, fit = ms.glm("y ~ .", data), ms.glm("y ~ .", data, prepare=balance(method))
    assert (fit.tidy().std_error > 0.97 * plain.tidy().std_error).all()
    assert fit.loglik == pytest.approx(np.log(abs(1 - data["y"] - fit.predict())).sum())
    assert len(fit.residuals()) == 3000


def test_a_search_sees_no_more_evidence_in_copies():
    random, chosen = np.random.default_rng(0), 0
    for _ in range(20):
        data = pd.DataFrame(random.normal(size=(400, 10))).add_prefix("x")
        chosen += len(ms.step("y ~ .", data.assign(y=np.arange(400) < 40), prepare=balance()).terms)
    assert chosen / 200 == pytest.approx(0.157, abs=0.08)  # the chance that chi-squared exceeds 2


def test_held_out_rows_are_real_and_weighted_like_the_training_rows():
    sample = ms.glm("y ~ .", rare(1000), prepare=balance("smote")).sample
    held_out = sample.inner_folds(4, 0)[1] == 0
    held = sample.split(held_out, 0)[1]
    assert_allclose(held.x, rare(1000)[["x", "noise"]][held_out])
    assert np.average(held.y, weights=held.weights) == pytest.approx(0.5, abs=0.02)


def test_smote_makes_whole_categories(heart):
    x = ms.glm("AHD ~ Age + ChestPain", heart, prepare=balance("smote")).sample.data.x
    assert len(x) == 2 * 164
    assert set(x[:, 1:].ravel()) == {0, 1}


def test_a_forest_is_not_overcorrected():
    data = rare(800)
    fit = ms.learn("y ~ .", data, "forest", options={"n_estimators": 20}, prepare=balance())
    assert fit.predict(rare(4000, seed=1)).mean() == pytest.approx(data["y"].mean(), rel=0.2)
    assert "falls short" in ms.learn("y ~ .", data, "tree", prepare=balance("under")).notes[1]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda d: ms.lm("x ~ y", d, prepare=balance()), "a class in each row"),
        (lambda d: ms.glm("y ~ x", d, link="probit", prepare=balance()), "logit"),
        (lambda d: ms.glm("y ~ 0 + x", d, prepare=NearMiss()), "intercept"),
        (lambda d: ms.glm("y ~ x", d, firth=True, prepare=balance()), "Firth"),
        (lambda d: ms.glm("y ~ x", d, prepare=balance()).tidy(ci="profile"), "balanc"),
        (lambda d: ms.anova(ms.glm("y ~ x", d, prepare=balance())), "balanc"),
        (lambda d: ms.learn("y ~ x", d, "knn", prepare=balance("weights")), "cannot weight"),
    ],
)
def test_what_cannot_be_corrected_is_refused(attempt, message):
    with pytest.raises(ms.ModelselError, match=message):
        attempt(rare(200))

"""Every family, link and option against R's stored answers."""

from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.inference.distributions import critical_value
from tests.support import dataset, r_answers

R = r_answers("glm")


def floats(values):
    return np.array(values, dtype=float)


@cache
def fit_case(number):
    r = R["models"][number]
    options = {name: r[name] for name in ("family", "link", "weights")}
    options |= {"weight_type": "precision", "cluster": False}  # R ignores repeated subjects
    return ms.glm(r["formula"], dataset(r["data"]), **options)


def cases(having="terms"):
    return pytest.mark.parametrize(
        "case",
        [
            pytest.param(number, id=f"{r['data']}-{r['family']}-{r['link']}")
            for number, r in enumerate(R["models"])
            if r.get(having)
        ],
        indirect=True,
    )


@pytest.fixture
def case(request):
    return fit_case(request.param), R["models"][request.param]


@cases()
def test_coefficients_and_likelihood(case):
    fit, r = case
    tidy = fit.tidy()
    assert tidy["term"].tolist() == r["terms"]
    assert_allclose(tidy[["estimate", "std_error", "statistic"]], floats(r["table"])[:, :3], 1e-6)
    assert_allclose(tidy["p_value"], floats(r["table"])[:, 3], atol=1e-6)
    for name in ("nobs", "deviance", "loglik", "aic", "bic"):
        assert_allclose(getattr(fit, name), floats(r[name]), 1e-8, err_msg=name)
    for name in ("null_deviance", "theta"):
        if r[name]:
            assert_allclose(fit.glance()[name], r[name], 1e-6)


@cases()
def test_predictions_and_residuals(case):
    fit, r = case
    assert_allclose(fit.predict(dataset(r["data"]).iloc[r["rows"]]), r["predicted"], 1e-6)
    for kind, expected in r["residuals"].items():
        assert_allclose(fit.residuals(kind).head(4), expected, 1e-6, 1e-6, err_msg=kind)


@cases()
def test_robust_errors_equal_sandwich(case):
    fit, r = case
    for kind, expected in r["robust"].items():
        assert_allclose(fit.tidy(robust=kind)["std_error"], expected, 1e-6, err_msg=kind)
    clusters = pd.Series(np.arange(1, fit.nobs + 1) % 7, index=fit.fitted.index)
    clusters = clusters.reindex(dataset(r["data"]).index)
    as_vcov_cl = "HC1" if fit.family.is_linear else "HC0"
    assert_allclose(
        fit.tidy(cluster=clusters, robust=as_vcov_cl)["std_error"], r["clustered"], 1e-6
    )


@cases()
def test_anova_equals_drop1(case):
    fit, r = case
    tidy = ms.anova(fit).tidy()
    assert tidy["term"].tolist() == r["drop1"]["terms"]
    assert tidy["df"].tolist() == r["drop1"]["df"]
    assert_allclose(tidy["p_value"], r["drop1"]["p"], 1e-6, 1e-12)


@cases("vif")
def test_vif_equals_car(case):
    fit, r = case
    assert_allclose(ms.vif(fit).tidy()["vif"], r["vif"], 1e-6)


@cases("profile")
def test_profile_interval(case):
    fit, r = case
    assert_allclose(fit.tidy(ci="profile").iloc[1, -2:].astype(float), r["profile"], 1e-6)


@cases("link_se")
def test_confidence_band_of_a_glm(case):
    fit, r = case
    band = fit.predict(dataset(r["data"]).iloc[r["rows"]], "link", interval="confidence")
    half = (band["conf_high"] - band["conf_low"]) / 2
    assert_allclose(half / critical_value(0.95, fit.statistics.df), r["link_se"], 1e-6)
    means = fit.predict(interval="confidence")
    assert (means["conf_low"] <= means["estimate"]).all()
    assert (means["estimate"] <= means["conf_high"]).all()


@cases("confint")
def test_linear_model_intervals(case):
    fit, r = case
    assert_allclose(fit.tidy()[["conf_low", "conf_high"]], r["confint"], 1e-8)
    figures = fit.glance()[["r_squared", "adj_r_squared", "sigma", "statistic"]].iloc[0]
    assert_allclose(figures, r["r_squared"], 1e-8)
    for kind in ("confidence", "prediction"):
        band = fit.predict(dataset(r["data"]).iloc[r["rows"]], interval=kind)
        assert_allclose(band, r[kind], 1e-8)


@cases()
def test_statsmodels_holds_the_same_model(case):
    fit, r = case
    theirs = fit.statsmodels
    assert theirs.params.index.tolist() == r["terms"]
    assert_allclose(theirs.params, fit.coef, 1e-6)
    assert_allclose(theirs.bse, fit.tidy()["std_error"], 1e-6)
    assert "coef" in str(theirs.summary())
    if fit.family.name in ("binomial", "poisson"):
        assert_allclose(theirs.aic, r["aic"], 1e-8)


@pytest.mark.parametrize("r", R["multinomial"], ids=lambda r: r["data"])
def test_multinomial_equals_nnet(r):
    fit = ms.glm(
        r["formula"],
        dataset(r["data"]),
        weights=r["weights"],
        weight_type="precision",
    )
    assert fit.coef.columns.tolist() == r["classes"]
    assert_allclose(fit.coef.T, r["coef"], atol=1e-6)
    assert_allclose(fit.tidy()["std_error"], np.ravel(r["std_error"]), 1e-6)
    assert_allclose([fit.deviance, fit.aic], [r["deviance"], r["aic"]], 1e-10)
    assert_allclose(fit.predict().head(3), r["predicted"], 1e-6)
    if not r["weights"]:
        assert_allclose(fit.statsmodels.params, fit.coef, 1e-8)


@pytest.mark.parametrize("r", R["firth"], ids=lambda r: r["data"])
def test_firth_equals_logistf(r):
    tidy = ms.glm(r["formula"], dataset(r["data"]), firth=True).tidy()
    columns = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
    assert_allclose(tidy[columns], r["table"], 1e-6)


@pytest.mark.parametrize("r", R["nested"], ids=lambda r: r["family"])
def test_nested_models(r):
    fits = [ms.glm(r[size], dataset(r["data"]), family=r["family"]) for size in ("small", "large")]
    assert_allclose(ms.anova(*fits).tidy()["p_value"].iloc[1], r["p"], 1e-6)


def exact_least_squares(x, y):
    design = np.array([[Fraction(1), *map(Fraction, row)] for row in x], dtype=object)
    system = design.T @ np.column_stack([design, [Fraction(value) for value in y]])
    for pivot in range(len(system)):
        system[pivot] /= system[pivot, pivot]
        for other in set(range(len(system))) - {pivot}:
            system[other] -= system[other, pivot] * system[pivot]
    return system[:, -1].astype(float)


@pytest.mark.parametrize("name", R["ill_conditioned"])
def test_ill_conditioned_fits_keep_as_many_digits_as_r_within_one(name):
    r = R["ill_conditioned"][name]
    exact = exact_least_squares(r["x"], r["y"])
    frame = pd.DataFrame(r["x"], dtype=float).add_prefix("x").assign(y=r["y"])
    ours = np.abs(ms.lm("y ~ .", frame).coef.to_numpy() / exact - 1).max()
    theirs = np.abs([float.fromhex(value) for value in r["coef"]] / exact - 1).max()
    assert ours <= 10 * theirs

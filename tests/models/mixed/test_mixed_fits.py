"""Mixed models against lme4, lmerTest and emmeans, and against dense algebra and integration."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import modelsel as ms
from tests.support import dataset, r_answers

R = r_answers("mixed")
CASES = R["linear"] | R["general"]


@cache
def fitted(name):
    case = CASES[name]
    weights = (
        {"weights": case["weights"], "weight_type": "precision"} if case.get("weights") else {}
    )
    family = {"family": case.get("family", "gaussian"), "link": case.get("link")}
    return ms.glm(case["formula"], dataset(case["data"]), **family, **weights)


def grouped(seed, groups=12, spread=1.0, most=9):
    random = np.random.default_rng(seed)
    g = random.permutation(np.repeat(np.arange(groups), random.integers(3, most + 1, groups)))
    x, effects = random.normal(size=len(g)), spread * random.normal(size=(2, groups))
    eta = 0.5 * x + effects[0, g] + 0.5 * effects[1, g] * x
    outcomes = {
        "y": eta + random.normal(size=len(g)),
        "event": random.binomial(1, special.expit(eta)),
        "count": random.poisson(np.exp(eta)),
    }
    return pd.DataFrame({"g": g, "x": x, "arm": g % 2, **outcomes})


@pytest.mark.parametrize("name", CASES)
def test_estimates_and_effects_are_lme4s(name):
    case, fit = CASES[name], fitted(name)
    close = 1e-5 if name in R["linear"] else 1e-4
    found, expected = (
        fit.tidy().set_index("term").loc[case["terms"]],
        np.array(case["coefficients"]),
    )
    assert_allclose(found[["estimate", "std_error"]], expected[:, :2], rtol=close)
    covariance = np.array(case["covariance"])
    assert_allclose(fit.group_covariance, covariance, atol=close * covariance.max() + 1e-12)
    effects = fit.random_effects.rename(index=str).loc[case["groups"]]
    assert_allclose(effects, case["effects"], atol=close * covariance.max() ** 0.5 + 1e-12)
    assert_allclose(fit.fitted[:12], case["fitted"], rtol=close)
    assert_allclose(fit.residuals()[:12], case["residuals"], rtol=close, atol=1e-7)
    known = fit.known_groups
    variances = known.effects.covariances[list(map(known.labels.index, case["groups"])), 0, 0]
    assert_allclose(variances, case["effect_variances"], rtol=close, atol=1e-12)
    # On the edge, R's search by maximum likelihood stops short.
    assert -1e-4 < fit.loglik - case["loglik"] < (1 if name == "on_the_edge" else 1e-4)


def test_a_singular_fit_with_slopes_has_about_kenward_and_rogers_intervals():
    fit, expected = fitted("on_the_edge"), np.array(R["singular"])
    found = fit.tidy()
    assert "lowered for uncertain slopes" in " ".join(fit.table().footer)
    assert ((found["conf_high"] - found["estimate"]) / expected).between(1, 1.1).all()


@pytest.mark.parametrize("name", [name for name in R["linear"] if name != "on_the_edge"])
def test_linear_tests_are_lmertests(name):
    case, fit = CASES[name], fitted(name)
    found, expected = (
        fit.tidy().set_index("term").loc[case["terms"]],
        np.array(case["coefficients"]),
    )
    assert_allclose(found["df"], expected[:, 2], rtol=1e-5)
    assert_allclose(np.log(found["p_value"] + 1e-300), np.log(expected[:, 4] + 1e-300), rtol=1e-5)
    assert_allclose(fit.glance()["reml"], case["reml"], rtol=1e-9)
    assert_allclose(fit.variances["variance"].iloc[-1], case["residual"], rtol=1e-5)
    assert_allclose(fit.bic - fit.aic, case["bic"] - case["aic"], rtol=1e-9)
    assert_allclose(fit.aic + 2 * fit.loglik, case["aic"] + 2 * case["loglik"], rtol=1e-9)
    tests = ms.anova(fit).tidy().set_index("term").loc[case["tested"]].astype(float)
    assert_allclose(tests["statistic"], case["f"], rtol=1e-5)
    assert_allclose(np.log(tests["p_value"]), np.log(case["f_p"]), rtol=1e-5)


def test_nested_models_are_compared_by_maximum_likelihood():
    middle, large = fitted("sleep_intercept"), fitted("sleep_slope")
    found, expected = ms.anova(large, middle.update(". ~ . - Days"), middle).tidy(), R["ladder"]
    assert found["statistic"][1] == pytest.approx(116.46242, abs=1e-5)  # REML's would be 117.86
    for name in ("statistic", "df", "aic"):
        assert_allclose(found[name], np.array(expected[name], float), rtol=1e-6)
    assert found["p_value"][2] == pytest.approx(expected["p"][2], rel=1e-5)
    assert ms.anova(middle).tidy()["aic"][0] == pytest.approx(expected["aic"][0])


def test_a_model_without_random_effects_is_nested_in_one_with_them():
    plain, mixed = ms.lm("Reaction ~ Days", dataset("lme4/sleepstudy")), fitted("sleep_intercept")
    last = ms.anova(plain, mixed).tidy().iloc[-1]
    assert last["df"] == 1 and last["statistic"] == pytest.approx(2 * (mixed.loglik - plain.loglik))
    for other in (
        fitted("slope_alone"),
        mixed.update("Reaction ~ Days + (1 | Days)", cluster=False),
    ):
        with pytest.raises(ms.ModelselError, match="not nested"):
            ms.anova(other, mixed)


def test_slopes_are_tested_against_an_intercept_under_the_same_approximation():
    large = fitted("seizure_slopes")
    small = large.update(". ~ . - (1 + period | subject) + (1 | subject)")
    found = ms.anova(small, large).tidy()["statistic"][1]
    assert found == pytest.approx(R["slopes_ratio"], rel=1e-5)
    assert found != pytest.approx(2 * (large.loglik - small.loglik), rel=1e-3)


def test_means_on_a_grid_are_emmeans():
    fit = ms.lm("weight ~ Treatment * sex + Lsize + (1 | Litter)", dataset("nlme/RatPupWeight"))
    found = ms.means(fit, "Treatment", over="grid").tidy()
    assert_allclose(
        found[["estimate", "std_error", "conf_low", "conf_high"]], R["means"], rtol=1e-6
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3, 3.0, 300.0]))
def test_a_linear_fit_is_generalised_least_squares_under_its_variances(seed, spread):
    data = grouped(seed, spread=min(spread, 3)).eval("y = y + @spread * sin(g)")
    fit = ms.lm("y ~ x + arm + (x | g)", data)
    x, z = np.column_stack([np.ones(len(data)), data[["x", "arm"]]]), data.assign(i=1)[["i", "x"]]
    v = z.to_numpy() @ fit.group_covariance.to_numpy() @ z.to_numpy().T
    v = v * np.equal.outer(*[data["g"].to_numpy()] * 2) + fit.dispersion * np.eye(len(data))
    covariance = np.linalg.inv(x.T @ np.linalg.solve(v, x))
    assert_allclose(
        fit.coef, covariance @ x.T @ np.linalg.solve(v, data["y"]), rtol=1e-6, atol=1e-8
    )
    assert_allclose(fit.vcov, covariance, rtol=1e-6, atol=1e-10)
    assert fit.loglik >= stats.multivariate_normal(x @ fit.coef, v).logpdf(data["y"]) - 1e-6
    assert fit.loglik >= ms.lm("y ~ x + arm + (1 | g)", data).loglik - 1e-6


@pytest.mark.parametrize("spread", [0.7, 5.0, 12.0])
def test_the_likelihood_of_events_is_the_integral_over_each_groups_effect(spread):
    data = grouped(3, groups=30, spread=spread)
    fit = ms.glm("event ~ x + (1 | g)", data)
    sd, total = fit.variances["variance"][0] ** 0.5, 0.0
    for _, rows in data.groupby("g"):
        eta, sign = (
            fit.coef.iloc[0] + fit.coef["x"] * rows["x"].values,
            2 * rows["event"].values - 1,
        )

        def density(u, eta=eta, sign=sign):
            return special.expit(sign * (eta + sd * u)).prod() * np.exp(-u * u / 2)

        total += np.log(integrate.quad(density, -9, 9, epsabs=0)[0] / np.sqrt(2 * np.pi))
    assert fit.loglik == pytest.approx(total, abs=1e-4)


@pytest.mark.parametrize("outcome", ["y", "event"])
def test_units_and_the_order_of_rows_change_nothing(outcome):
    data = grouped(5, groups=25, most=20)
    fit = ms.glm(f"{outcome} ~ x + (x | g)", data)
    moved = data.assign(x=data["x"] * 1e4 + 2e6, g=data["g"].map("n{}".format))[::-1]
    other = fit.update(data=moved)
    assert other.loglik == pytest.approx(fit.loglik, abs=1e-6)
    assert_allclose(other.fitted[::-1], fit.fitted, rtol=1e-5, atol=1e-6)
    assert other.tidy()["p_value"][1] == pytest.approx(fit.tidy()["p_value"][1], rel=1e-3)


@pytest.mark.parametrize("outcome", ["y", "event"])
def test_frequency_weights_give_the_fit_of_the_expanded_rows(outcome):
    data = grouped(6).assign(n=lambda d: 1 + np.arange(len(d)) % 3)
    formula = f"{outcome} ~ x + arm + (1 | g)"
    counted = ms.glm(formula, data, weights="n", weight_type="frequency")
    expanded = ms.glm(formula, data.loc[data.index.repeat(data["n"])])
    pd.testing.assert_frame_equal(counted.tidy(), expanded.tidy(), rtol=1e-5)
    pd.testing.assert_frame_equal(counted.glance(), expanded.glance(), rtol=1e-6)


def test_huge_counts_with_slopes_and_three_groups_have_answers():
    data = grouped(4, groups=20, spread=4.0, most=20)
    fit = ms.glm("count ~ x + (x | g)", data, family="poisson")
    assert data["count"].max() > 1e4 and fit.loglik > fit.update("count ~ x + (1 | g)").loglik
    few = fit.update(subset="g < 3").tidy()
    assert (few["df"] > 0).all() and np.isfinite(few["conf_high"]).all()


def test_a_variance_of_zero_is_an_answer():
    fit = fitted("no_variance")
    assert fit.variances["variance"][0] == 0 == fit.icc and "estimated as 0" in fit.notes[0]
    assert "vary in only 1 way" in fitted("on_the_edge").notes[0]
    alike = {"x": [0, 0, 0, 1, 1, 1] * 10, "y": [0, 0, 1, 1, 0, 1] * 10}
    data = pd.DataFrame({"g": np.arange(60) // 6, **alike})
    events, plain = ms.glm("y ~ x + (1 | g)", data), ms.glm("y ~ x", data)
    assert events.icc == 0 and "estimated as 0" in events.notes[0]
    assert_allclose(events.tidy().iloc[:, 1:3], plain.tidy().iloc[:, 1:3], rtol=1e-5)


def test_the_intraclass_correlation():
    variances = fitted("sleep_intercept").variances
    assert variances[["group", "term"]].values.tolist() == [
        ["Subject", "(Intercept)"],
        ["Residual", ""],
    ]
    case = CASES["sleep_intercept"]
    assert fitted("sleep_intercept").icc == pytest.approx(
        1 / (1 + case["residual"] / case["covariance"][0][0])
    )
    between = CASES["bacteria"]["covariance"][0][0]
    assert fitted("bacteria").icc == pytest.approx(between / (between + np.pi**2 / 3), rel=1e-5)


def test_few_groups_of_events_are_tested_as_a_balanced_linear_model_would_be():
    """With large equal groups, that is the t test of their log odds."""
    events = np.array([300, 420, 510, 380, 560, 640, 470, 600]) * 100
    data = pd.DataFrame({"g": range(8), "arm": [0] * 4 + [1] * 4, "a": events, "b": 10**5 - events})
    found = ms.glm("cbind(a, b) ~ arm + (1 | g)", data).tidy().iloc[1]
    exact = ms.lm("log(a / b) ~ arm", data).tidy().iloc[1]
    limits = ["conf_low", "conf_high"]
    assert_allclose(found[limits].astype(float), exact[limits].astype(float), atol=1e-3)


def test_aliased_and_separated_terms_are_reported():
    data = grouped(7, groups=20).assign(twice=lambda d: 2 * d["x"])
    fit = ms.lm("y ~ x + twice + arm + (1 | g)", data)
    assert_allclose(fit.tidy().dropna().iloc[:, 1:], fit.update(". ~ . - twice").tidy().iloc[:, 1:])
    data["rare"] = (data["event"] == 1) & (data["x"] > 1)
    separated = ms.glm("event ~ x + rare + (1 | g)", data)
    assert separated.coef.iloc[-1] == np.inf and "Separation" in separated.notes[0]
    rest = ms.glm("event ~ x + (1 | g)", data[~data["rare"]])
    assert_allclose(separated.tidy().iloc[:2, 1:3], rest.tidy().iloc[:, 1:3], rtol=1e-3)


def test_statsmodels_holds_the_same_linear_model():
    fit = fitted("jaws")
    theirs = fit.statsmodels
    assert type(theirs.model).__name__ == "MixedLM"
    assert_allclose(theirs.fe_params, fit.coef)
    assert_allclose(theirs.cov_re, fit.group_covariance, rtol=1e-5)
    assert_allclose(theirs.fittedvalues, fit.fitted, rtol=1e-6)
    assert -2 * theirs.llf == pytest.approx(CASES["jaws"]["reml"])
    assert_allclose(fitted("no_variance").statsmodels.fe_params, fitted("no_variance").coef)
    for other in ("herds", "weighted", "milk"):
        with pytest.raises(ms.ModelselError, match="linear, without weights or an offset"):
            _ = fitted(other).statsmodels

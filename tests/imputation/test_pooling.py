"""Rubin's rules, against mice on the same imputations."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import modelsel as ms
from modelsel.inference.pooling import Pooled
from modelsel.solvers.imputation.pooled import between_rows
from tests.support import dataset, r_answers

R = r_answers("imputation")
MODELS = {
    "logistic": ("died ~ age + protime + ascites + band", {}),
    "linear": ("age ~ albumin + protime + band", {}),
    "imputed_outcome": ("albumin ~ age + protime + band", {}),
    "quasi": ("age ~ albumin + band", {"family": "quasipoisson"}),
}


@cache
def copies():
    data = dataset("hepatitis")
    data["band"] = pd.cut(data["bilirubin"], [0, 0.8, 1.5, 9], labels=["low", "mid", "high"])
    completed = [data.copy() for _ in R["filled"]]
    for copy, filled in zip(completed, R["filled"], strict=True):
        for name, values in filled.items():
            copy.loc[data[name].isna(), name] = values
    return completed


def pooled(formula, **options):
    return ms.pool(ms.glm(formula, copy, **options) for copy in copies())


@pytest.mark.parametrize("name", MODELS)
def test_every_column_is_that_of_mice(name):
    formula, options = MODELS[name]
    found = pooled(formula, **options).tidy()
    assert list(found.columns[-2:]) == ["df", "fmi"]
    for column in found.columns[1:]:
        assert_allclose(found[column], R[name][column], rtol=1e-9, atol=1e-9, err_msg=column)


@pytest.mark.parametrize("name", MODELS)
def test_a_whole_term_gets_d1_alone_or_between_nested_models(name):
    formula, options = MODELS[name]
    large, small = pooled(formula, **options), pooled(formula.removesuffix(" + band"), **options)
    for table in (ms.anova(large), ms.anova(small, large)):
        assert_allclose(table.tidy().iloc[-1][["statistic", "p_value"]].tolist(), R[name]["d1"])
    assert large.whole_terms.p_values["band"] == pytest.approx(R[name]["d1"][1])


def test_a_term_of_one_coefficient_has_the_same_test_everywhere():
    fit = pooled(MODELS["logistic"][0])
    assert_allclose(ms.anova(fit).tidy()["p_value"][:3], fit.tidy()["p_value"][1:4])


def test_robust_errors_are_found_in_each_imputation():
    found = pooled("age ~ albumin + protime", robust="HC3").tidy().iloc[2]
    assert_allclose(found[list(R["robust"])].tolist(), list(R["robust"].values()), rtol=1e-9)


@pytest.mark.parametrize(("complete", "df"), [(np.inf, 128.444444), (18, 12.1437523)])
def test_degrees_of_freedom_are_those_of_pool_scalar(complete, df):
    estimates, variances = np.array([1, 1.4, 0.8, 1.2, 1.1]), [0.25, 0.3, 0.28, 0.26, 0.31]
    within = np.sqrt([[np.mean(variances)]])
    rules = Pooled(within, between_rows(estimates[:, None]).T, np.array([complete]))
    assert_allclose([np.square(rules.root).sum(), *rules.dfs], [0.34, df], rtol=1e-8)


def test_a_pooled_profile_limit_is_a_quantile_of_the_copies_mixture():
    def signed_root(copy, value):
        full = ms.glm("died ~ age + protime", copy)
        held = ms.glm("died ~ age + offset(held)", copy.assign(held=value * copy["protime"]))
        return np.sign(value - full.coef["protime"]) * np.sqrt(held.deviance - full.deviance)

    def share_below(value):
        return np.mean([stats.norm.cdf(signed_root(copy, value)) for copy in copies()])

    found = pooled("died ~ age + protime").tidy(ci="profile").iloc[2]
    low = optimize.brentq(lambda value: share_below(value) - 0.025, -0.2, -0.06, xtol=1e-7)
    assert found["conf_low"] == pytest.approx(low, rel=1e-4)
    assert found["p_value"] == pytest.approx(2 * (1 - share_below(0.0)), rel=1e-5)


def test_crude_estimates_are_pooled_too():
    both = ms.table(pooled("died ~ age + protime"), crude=True).tidy()
    crude = both[(both["model"] == "Crude") & (both["term"] == "protime")]
    assert crude["p_value"].item() == pytest.approx(pooled("died ~ protime").tidy()["p_value"][1])


def test_adjusted_means_follow_rubins_rules_for_the_means_of_each_copy():
    formula = "age ~ ascites + albumin + protime"
    each = [ms.means(ms.lm(formula, copy), "ascites").tidy() for copy in copies()]
    estimates, errors = (np.array([x[name] for x in each]) for name in ("estimate", "std_error"))
    total = np.mean(errors**2, axis=0) + 1.2 * estimates.var(axis=0, ddof=1)
    found = ms.means(pooled(formula), "ascites").tidy()
    # They differ in the second order, as a product of means does from a mean of products.
    assert (abs(found["estimate"] - estimates.mean(axis=0)) < 0.05 * np.sqrt(total)).all()
    assert_allclose(found["std_error"], np.sqrt(total), rtol=0.02)


def test_counted_rows_pool_as_the_rows_that_they_stand_for():
    counts = np.arange(155) % 3
    options = {"weights": counts, "weight_type": "frequency"}
    counted = pooled("died ~ age + protime", **options)
    long = ms.pool(ms.glm("died ~ age + protime", x.loc[x.index.repeat(counts)]) for x in copies())
    pd.testing.assert_frame_equal(counted.tidy(), long.tidy())
    pd.testing.assert_frame_equal(ms.effects(counted).tidy(), ms.effects(long).tidy())
    pd.testing.assert_frame_equal(counted.influence(), long.influence())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda a, b: ms.glm("died ~ age", a), "list of fits"),
        (lambda a, b: [ms.glm("died ~ age", a)], "list of fits"),
        (lambda a, b: [a, b], "needs a result of"),
        (lambda a, b: [ms.glm("died ~ age", a), ms.glm("died ~ albumin", b)], "terms or levels"),
        (lambda a, b: [ms.glm("died ~ age", a), ms.glm("died ~ age", b[1:])], "their rows"),
        (lambda a, b: [ms.step("died ~ age + sex", x) for x in (a, b)], "no search"),
    ],
)
def test_fits_that_cannot_be_pooled_are_refused(make, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.pool(make(*copies()[:2]))


def test_given_imputations_are_judged_only_on_new_rows():
    fit = pooled("died ~ age + protime")
    with pytest.raises(ms.ModelselError, match="have seen every outcome"):
        ms.validate(fit)
    other = dataset("hepatitis").assign(age=lambda data: data["age"] + 1)
    assert 0.6 < ms.validate(fit, data=other).estimates["auc"].estimate < 0.9
    with pytest.raises(ms.ModelselError, match="outcomes were imputed"):
        pooled("albumin ~ age").residuals()


def test_a_stored_pooled_model_still_prints_the_numbers_of_mice():
    found = ms.load(Path(__file__).parents[1] / "storage/version2/pooled.json").tidy()
    assert_allclose(found["conf_low"], R["logistic"]["conf_low"], rtol=1e-9, atol=1e-9)

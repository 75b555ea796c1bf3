"""Sampling weights and clusters belong to the fit, and reach all that it says."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import modelsel as ms
from tests.support import r_answers

R = r_answers("designs")
SAMPLED = {"weights": "Chol", "weight_type": "sampling"}
TESTS = ["estimate", "std_error", "statistic", "p_value"]


@pytest.fixture
def sites(heart):
    return heart.assign(site=heart["RestBP"] % 9, ill=(heart["AHD"] == "Yes").astype(int))


@pytest.mark.parametrize(
    ("outcome", "family"), [("MaxHR", "gaussian"), ("ill", "binomial"), ("RestBP", "poisson")]
)
def test_sampling_weights_equal_svyglm(sites, outcome, family):
    found = ms.glm(f"{outcome} ~ Age + ChestPain", sites, family=family, **SAMPLED).tidy()
    assert_allclose(found[TESTS], R["survey"][family]["table"], 1e-6)
    assert_allclose(found[["conf_low", "conf_high"]], R["survey"][family]["limits"], 1e-6)


def test_hc0_gives_the_errors_of_a_clustered_survey(sites):
    fit = ms.glm("ill ~ Age + ChestPain", sites, cluster="site", robust="HC0", **SAMPLED)
    assert_allclose(fit.tidy()[TESTS[:3]], np.array(R["survey"]["clustered"]["table"])[:, :3], 1e-6)


@pytest.mark.parametrize("function", [ms.glm, ms.step, ms.subsets, ms.lasso])
def test_nothing_depends_on_the_scale_of_sampling_weights(sites, function):
    small, large = (
        function("ill ~ Age + ChestPain + Fbs", sites.assign(Chol=sites["Chol"] * k), **SAMPLED)
        for k in (1e-3, 1e3)
    )
    assert str(small) == str(large) and "Sampling weights: Chol." in str(small)


def test_unequal_weights_must_say_what_they_mean(sites):
    with pytest.raises(ms.ModelselError, match=r'"frequency".*"sampling".*"precision"'):
        ms.glm("ill ~ Age", sites, weights="Chol")
    with pytest.raises(ms.ModelselError, match="describes weights="):
        ms.glm("ill ~ Age", sites, weight_type="sampling")
    with pytest.raises(ms.ModelselError, match=r"2\.3 cannot be one"):
        ms.glm("ill ~ Age", sites, weights="Oldpeak", weight_type="frequency")
    assert ms.glm("I(Age / Chol) ~ Sex", sites, weights="Chol", family="binomial").nobs == 303


def test_cr2_equals_estimatr(sites):
    fit = ms.lm("MaxHR ~ Age + ChestPain + I(site > 5)", sites, cluster="site")
    for name, expected in R["cr2"]["plain"].items():
        found = fit.coefficients().dfs if name == "df" else fit.tidy()[name.replace(".", "_")]
        assert_allclose(found, expected, 1e-7)


def test_what_rests_on_one_cluster_has_no_error(sites):
    fit = ms.lm("MaxHR ~ Age + Sex + factor(site)", sites, cluster="site")
    assert_allclose(fit.tidy()["p_value"][1:3], R["cr2"]["fixed"]["p.value"][1:3], 1e-7)
    assert fit.tidy()[3:][["std_error", "p_value", "conf_low"]].isna().all(axis=None)
    assert "single cluster" in fit.notes[-1]


@pytest.mark.parametrize("robust", ["HC0", "HC3"])
def test_what_rests_on_one_row_or_an_exact_fit_has_no_robust_error(robust):
    data = {"g": list("aaaabbbbc"), "y": [1.0, 3, 2, 5, 4, 6, 9, 7, 20], "x": np.arange(9) ** 2}
    fit = ms.lm("y ~ g", data, robust=robust)
    assert fit.tidy()["p_value"].isna().tolist() == [False, False, True]
    assert "for gc:" in fit.notes[-1]
    assert ms.lm("I(0.1 * x) ~ x", data, robust=robust).tidy()["std_error"].isna().all()


def test_few_clusters_of_several_classes_get_their_jackknife(sites):
    formula = "Thal ~ Age"
    fit = ms.glm(formula, sites, cluster="site")
    others = [ms.glm(formula, sites[sites["site"] != k]).tidy()["estimate"] for k in range(9)]
    found = fit.tidy()
    error = np.sqrt(np.square(np.array(others) - found["estimate"].to_numpy()).sum(axis=0) * 8 / 9)
    assert_allclose(found["std_error"], error, 1e-6)
    assert_allclose(found["conf_high"] - found["estimate"], stats.t.ppf(0.975, 8) * error, 1e-6)


def test_one_fit_gives_one_answer_everywhere(sites, tmp_path):
    fit = ms.glm("ill ~ Age + ChestPain", sites, cluster="site")
    plain = ms.glm("ill ~ Age + ChestPain", sites)
    interval = fit.table().rows[0].cells[-2]
    assert interval != plain.table().rows[0].cells[-2]
    assert str(plain.table(cluster="site")) == str(fit)
    assert str(fit.table(cluster=False)) == str(plain)
    assert interval in fit.explain() and "Clustered by site: 9 clusters." in str(fit)
    assert any(
        interval in text.get_text() for text in fit.plot().figure.findobj(type(fit.plot().title))
    )
    errors = fit.tidy()["std_error"].to_numpy()
    assert_allclose(np.sqrt(np.diag(fit.vcov)), errors)
    assert_allclose(fit.statsmodels.bse, errors)
    assert f"{errors[1]:.5f}" in fit.summary() and "CR2" in fit.summary()
    p_value = ms.anova(fit).tidy()["p_value"][1]
    assert fit.whole_terms.p_values["ChestPain"] == p_value
    assert ms.anova(fit.update(". ~ Age"), fit).tidy()["p_value"][1] == pytest.approx(p_value)
    new = {"Age": [0], "ChestPain": ["asymptomatic"]}
    band = fit.predict(new, "link", interval="confidence").iloc[0]
    assert band["conf_high"] >= fit.tidy()["conf_high"][0] - 1e-9
    page = ms.report(fit, tmp_path / "r.html", validation=False).read_text("utf-8")
    assert interval.replace(" to ", "–") in page and "CR2" in page
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    assert str(loaded) == str(fit) and str(loaded.table(level=0.8)) == str(fit.table(level=0.8))


def test_one_column_gets_the_same_test_as_a_term_and_as_a_coefficient(sites):
    fit = ms.lm("MaxHR ~ Age + Sex", sites, cluster="site")
    assert_allclose(ms.anova(fit).tidy()["p_value"], fit.tidy()["p_value"][1:])


def test_too_few_clusters_are_refused(sites):
    with pytest.raises(ms.ModelselError, match="2 clusters cannot support any test"):
        ms.lm("MaxHR ~ Age", sites, cluster="Sex")


@pytest.mark.parametrize("name", ["patient_id", "USUBJID", "PatientNo"])
def test_repeated_patients_are_clusters_unasked(heart, name):
    data = heart.assign(**{name: np.arange(303) // 3})
    fit = ms.lm("MaxHR ~ Age", data)
    assert f"Clustered by {name}: 101 clusters." in str(fit)
    assert fit.tidy().equals(ms.lm("MaxHR ~ Age", heart, cluster=data[name]).tidy())
    assert (
        ms.lm("MaxHR ~ Age", data, cluster=False).tidy().equals(ms.lm("MaxHR ~ Age", heart).tidy())
    )
    assert "Clustered" not in str(ms.lm(f"MaxHR ~ Age + factor({name})", data))
    with pytest.raises(ms.ModelselError, match=f"clusters by {name}.*cluster=False"):
        ms.glm("AHD ~ Age", data, firth=True)


def test_a_few_repeats_only_share_a_fold(heart):
    fit = ms.lm("MaxHR ~ Age", heart.assign(patient=np.arange(303) % 295))
    groups = fit.study.grouped().groups
    assert "Clustered" not in str(fit) and (groups[:8] == groups[295:]).all()


def test_copies_share_a_fold_only_where_chance_cannot_explain_them(heart):
    def groups(data):
        return ms.glm("AHD ~ Sex", data).study.grouped().groups

    twice = groups(pd.concat([heart, heart[:40]]))
    assert (twice[:40] == twice[303:]).all() and len(set(twice)) == 303
    assert groups(heart) is None and groups(heart[["AHD", "Sex", "Age"]]) is None
    assert groups(pd.concat([heart.astype(str)] * 2)) is None


def clustered_noise(seed, clusters=30, size=10, columns=5):
    random = np.random.default_rng(seed)
    site = np.repeat(np.arange(clusters), size)
    x = random.normal(size=(clusters, columns))[site] * np.linspace(0, 2, columns)
    frame = pd.DataFrame(x + random.normal(size=x.shape)).add_prefix("x")
    return frame.assign(
        site=site, y=random.normal(size=clusters)[site] + random.normal(size=len(x))
    )


@pytest.mark.parametrize("clusters", [6, 20])
def test_false_positives_stay_near_five_in_a_hundred(clusters):
    fits = (ms.lm("y ~ x4", clustered_noise(seed, clusters), cluster="site") for seed in range(200))
    assert np.mean([fit.tidy()["p_value"][1] < 0.05 for fit in fits]) <= 0.07 + 2 * 0.018


@pytest.mark.parametrize("seed", range(4))
def test_searches_divide_by_each_terms_design_effect(seed):
    data, names = clustered_noise(seed).eval("y = y + 0.2 * x0"), [f"x{k}" for k in range(5)]
    full = ms.lm("y ~ .", data, cluster="site")
    errors = full.tidy()["std_error"] / full.tidy(cluster=False)["std_error"]
    effects = dict(zip(names, errors[1:] ** 2, strict=True))

    def misfit(terms):
        return -2 * ms.lm(f"y ~ {' + '.join(terms) or 1}", data).loglik

    subsets = [each for size in range(6) for each in combinations(names, size)]
    best = min(subsets, key=lambda terms: misfit(terms) + np.log(30) * sum(map(effects.get, terms)))
    assert ms.subsets(full).terms == list(best)
    chosen = []
    for step in ms.step(full).path["terms"][1:]:
        others = [name for name in names if name not in chosen]
        gains = {
            name: (misfit(chosen) - misfit([*chosen, name])) / effects[name] for name in others
        }
        chosen.append(max(gains, key=gains.get))
        assert set(step) == set(chosen) and gains[chosen[-1]] > 2


def test_a_search_among_more_candidates_than_rows_allows_for_clusters():
    data = clustered_noise(0, columns=400)
    effects = ms.step("y ~ .", data, cluster="site", max_terms=2).record.design_effects
    # Moulton's factor: 1 + (size - 1) times the intraclass correlations of x and of y.
    shared = np.linspace(0, 2, 400) ** 2
    expected = 1 + 9 * shared / (1 + shared) * 0.5
    assert_allclose(effects.reshape(4, -1).mean(axis=1), expected.reshape(4, -1).mean(axis=1), 0.25)


@pytest.mark.parametrize(
    ("outcome", "family"), [("MaxHR", "gaussian"), ("ill", "binomial"), ("MaxHR", "gamma")]
)
def test_influence_equals_r(sites, outcome, family):
    found = ms.glm(f"{outcome} ~ Age + Sex", sites, family=family).influence()
    assert_allclose(found[:12], pd.DataFrame(R["influence"][family]), 1e-6)

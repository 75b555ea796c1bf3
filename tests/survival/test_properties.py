"""Brute force, and identities that any right answer obeys."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.assess.judging.judged_rows import rows_of_fit
from modelsel.metrics.measures import measure
from modelsel.selection.search.problem import SearchProblem
from modelsel.solvers.survival.concordance import concordance
from modelsel.solvers.survival.risk_sets import RiskSets
from tests.survival.studies import simulated

FORMULA = "Surv(time, status) ~ a + b"
LATE = "Surv(entry, time, status) ~ a + b + strata(site)"
seeds = st.integers(0, 10_000)
COUNTED = {"weights": "count", "weight_type": "frequency"}


def expanded(data):
    return data.loc[data.index.repeat(data["count"])].reset_index(drop=True)


def efron(data, eta):
    total = 0.0
    for (site, time), tied in data[data["status"] == 1].groupby(["site", "time"]):
        at_risk = (data["site"] == site) & (data["entry"] < time) & (data["time"] >= time)
        whole, ending = np.exp(eta[at_risk]).sum(), np.exp(eta[tied.index]).sum()
        total += (
            eta[tied.index].sum() - np.log(whole - np.arange(len(tied)) / len(tied) * ending).sum()
        )
    return total


@settings(max_examples=10)
@given(seeds)
def test_the_likelihood_and_the_concordance_are_those_of_their_definitions(seed):
    data = simulated(60, seed)
    fit = ms.cox(LATE, data)
    eta = fit.predict(type="link")
    assert_allclose(fit.loglik, efron(data, eta))
    time, entry, status, site, score = (
        x.to_numpy() for x in (*map(data.get, ["time", "entry", "status", "site"]), eta)
    )
    outlives = (time > time[:, None]) | ((time == time[:, None]) & (status == 0))
    pairs = (status[:, None] == 1) & outlives & (entry < time[:, None]) & (site == site[:, None])
    assert_allclose(fit.concordance, (score[:, None] > score)[pairs].mean())


@settings(max_examples=10)
@given(seeds)
def test_cutting_follow_up_in_two_changes_nothing(seed):
    data = simulated(60, seed)
    middle = (data["entry"] + data["time"]) / 2
    cut = pd.concat([data.assign(time=middle, status=0), data.assign(entry=middle)])
    whole, pieces = ms.cox(LATE, data), ms.cox(LATE, cut)
    assert_allclose(pieces.vcov, whole.vcov, 1e-6)
    asked = {"new": data[:5], "horizon": 5, "interval": "confidence"}
    assert_allclose(pieces.predict(**asked), whole.predict(**asked), 1e-6, 1e-9)


@pytest.mark.parametrize("causes", [1, 2])
def test_frequencies_are_their_expanded_rows(causes):
    data = simulated(causes=causes)
    fits = ms.cox(FORMULA, data, event=1, **COUNTED), ms.cox(FORMULA, expanded(data), event=1)
    curves = [
        ms.kaplan_meier("Surv(time, status) ~ site", rows, event=1, **options)
        for rows, options in ((data, COUNTED), (expanded(data), {}))
    ]
    for pair, verb in [
        (fits, lambda fit: fit.tidy()),
        (fits, lambda fit: fit.tidy(robust="HC0")),
        (fits, lambda fit: fit.glance()),
        (fits, lambda fit: fit.predict(data[:3], horizon=8, interval="confidence")),
        (fits, lambda fit: ms.proportional_hazards(fit).tidy()),
        (fits, lambda fit: ms.effects(fit, horizon=8, population=True).tidy()),
        (fits, lambda fit: ms.calibration(fit, horizon=8).tidy()),
        (fits, lambda fit: ms.roc(fit, horizon=8).tidy()),
        (curves, lambda curve: curve.tidy().assign(p=curve.p_value)),
    ]:
        pd.testing.assert_frame_equal(*map(verb, pair), rtol=1e-5)
    assert fits[0].horizon == fits[1].horizon
    lassos = [
        ms.lasso(FORMULA, rows, event=1, lambdas=0.05, **o)
        for rows, o in ((data, COUNTED), (expanded(data), {}))
    ]
    assert_allclose(*(each.coef for each in lassos), 1e-5)


def test_the_scale_of_sampling_weights_means_nothing():
    data = simulated()
    one, other = (
        ms.cox(FORMULA, data, weights=data["count"] * k, weight_type="sampling") for k in (1, 0.01)
    )
    pd.testing.assert_frame_equal(one.tidy(), other.tidy())
    assert_allclose(*(fit.predict(interval="confidence") for fit in (one, other)))


def test_influences_are_the_slopes_of_the_metrics():
    data = simulated(causes=2)
    card = rows_of_fit(ms.cox(FORMULA, data, event=1).at_horizon(8), None).scorecard
    card = replace(card, weights=card.weights * 1.37)
    found = measure(card)
    for row in range(0, 80, 7):
        moved = measure(replace(card, weights=card.weights + 1e-6 * (np.arange(80) == row)))
        for name, tolerance in {
            "c_index": 1e-4,
            "brier": 1e-4,
            "observed_expected": 1e-4,
            "auc": 0.03,
        }.items():
            slope = (moved[name].value - found[name].value) / 1e-6
            assert_allclose(found[name].influence[row], slope, tolerance, 1e-7, err_msg=name)


def test_the_observed_risk_is_the_curves():
    data = simulated(causes=2)
    fit, curve = (
        ms.cox(FORMULA, data, event=1),
        ms.kaplan_meier("Surv(time, status) ~ 1", data, event=1),
    )
    ratio = ms.calibration(fit, horizon=9).observed_expected
    assert_allclose(ratio * fit.predict(horizon=9).mean(), curve.tidy(times=9)["estimate"])


def test_a_study_that_ends_at_the_horizon_can_be_judged_there():
    data = simulated(200)
    closed = data.assign(
        status=data["status"] * (data["time"] <= 10), time=data["time"].clip(upper=10)
    )
    closed = closed[(closed["status"] == 1) | (closed["time"] == 10)]
    fit = ms.cox(FORMULA, closed).at_horizon(10)
    assert_allclose(ms.roc(fit).auc, ms.roc(closed["status"], fit.predict()).auc)


@pytest.mark.parametrize("causes", [1, 2])
def test_robust_errors_of_curves_are_the_infinitesimal_jackknife(causes):
    data = simulated(40, causes=causes).assign(pair=np.arange(40) // 2)

    def figures(weights):
        curves = ms.kaplan_meier(
            "Surv(entry, time, status) ~ I(a > 0)",
            data,
            event=1,
            cluster="pair",
            weights=weights,
            weight_type="sampling",
        )
        return pd.concat([curves.tidy(times=4), curves.restricted_means(6).tidy()])

    found = figures(data["count"])
    slopes = [
        (
            figures(data["count"] * (1 + 1e-6 * (data["pair"] == pair)))["estimate"]
            - found["estimate"]
        )
        / 1e-6
        for pair in range(20)
    ]
    assert_allclose(found["std_error"], np.linalg.norm(slopes, axis=0), 1e-4)


@pytest.mark.parametrize("causes", [1, 2])
def test_effects_are_differences_of_averaged_risks(causes):
    data = simulated(causes=causes)
    fit = ms.cox(f"{FORMULA} + strata(site)", data, event=1).at_horizon(6)
    low, high = (fit.predict(data.assign(a=a)).mean() for a in (-1, 1))
    assert_allclose(ms.effects(fit, "a", between=(-1, 1)).tidy()["estimate"], high - low)
    slope = (fit.predict(data.assign(a=data["a"] + 1e-6)) - fit.predict()).mean() / 1e-6
    assert_allclose(ms.effects(fit, "a").tidy()["estimate"], slope, 1e-4)
    # An average over rows that are all alike has one row's error.
    alone = ms.cox(FORMULA, data, event=1).at_horizon(6)
    mean = ms.means(alone, "a", at={"a": 1, "b": 0}).tidy().iloc[0]
    risk, _, high = alone.predict({"a": [1], "b": [0]}, interval="confidence").iloc[0]
    total, most = -np.log1p(-risk), -np.log1p(-high)
    reach = total * np.log(most / total)
    assert_allclose(
        [mean["estimate"], mean["std_error"]], [risk, reach * (1 - risk) / 1.959964], 1e-6
    )


@settings(max_examples=5)
@given(seeds, st.sampled_from(["aic", "bic"]))
def test_subsets_finds_the_best_of_all_models(seed, criterion):
    data = simulated(70, seed, effects=(0.6, -0.3, 0.2, 0))
    terms = ["a", "b", "c", "d", "factor(count)"]
    formula = "Surv(entry, time, status) ~ {} + strata(site)".format
    models = [each for size in range(6) for each in combinations(terms, size)]
    best = min(getattr(ms.cox(formula(" + ".join(m) or 1), data), criterion) for m in models)
    found = ms.subsets(formula(" + ".join(terms)), data, criterion=criterion)
    assert_allclose(getattr(found, criterion), best)


@settings(max_examples=15)
@given(seeds, st.sampled_from([40, 400]))
def test_no_move_beats_its_price(seed, n):
    data = simulated(n, seed, effects=(0.8, -0.3, 0.1, 0))
    fit = ms.cox("Surv(entry, time, status) ~ a + b + c + exp(d) + site", data)
    scorer = SearchProblem(fit.sample, (), None).scorer
    model = scorer.fit((0, 2, 4))
    for term, price in zip(
        (1, 3), scorer.price_additions(model, np.array([1, 3])).misfit, strict=True
    ):
        assert price <= scorer.fit((0, 2, 4, term)).misfit + 1e-9
    for term, price in zip(
        (0, 2, 4), scorer.price_drops(model, np.array([0, 2, 4])).misfit, strict=True
    ):
        assert price <= scorer.fit(tuple({0, 2, 4} - {term})).misfit + 1e-9


@pytest.mark.parametrize("left", ["time, status", "entry, time, status"])
def test_monotone_likelihood_is_named(left):
    data = simulated()
    data["spared"] = (data["status"] == 0) & (data.index % 2 == 0)
    fit = ms.cox(f"Surv({left}) ~ a + spared", data)
    assert fit.coef["sparedTRUE"] == -np.inf and fit.notes[0].startswith("Monotone likelihood")
    assert_allclose(fit.coef["a"], ms.cox(f"Surv({left}) ~ a", data[~data["spared"]]).coef, 1e-6)
    assert np.isfinite(fit.tidy(ci="profile")["conf_high"]).all()


def test_a_predictor_that_orders_every_time():
    data = simulated().assign(time=lambda d: 10 - d["a"])
    fit = ms.cox("Surv(time, status) ~ a", data)
    assert fit.coef["a"] == np.inf and fit.concordance == 1 and "Monotone" in str(fit)


def test_what_no_risk_set_varies_in_is_aliased():
    data = simulated().assign(is_north=lambda d: d["site"] == "north", early=0.0)
    data.loc[0, ["time", "status", "early"]] = 0.5, 0, 1
    fit = ms.cox(f"{FORMULA} + is_north + early + strata(site)", data)
    assert fit.coef.isna().tolist() == [False, False, True, True]
    assert_allclose(fit.coef[:2], ms.cox(f"{FORMULA} + strata(site)", data).coef)
    assert fit.predict().notna().all() and ms.step(fit).terms == ["a", "b"]


def test_far_predictors_change_nothing():
    data = simulated()
    near, far = ms.cox(FORMULA, data), ms.cox(FORMULA, data.assign(a=data["a"] + 1e4))
    assert_allclose(far.vcov, near.vcov, 1e-6)
    assert_allclose(*(fit.predict(interval="confidence") for fit in (near, far)), 1e-5, 1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 0}, {"whole_terms": True}, {"l1_ratio": 0.3, "ties": "breslow"}]
)
def test_a_lasso_without_a_penalty_is_the_cox_model(options):
    data, formula = simulated(), f"{LATE} + factor(count) + offset(c / 2)"
    plain = ms.cox(formula, data, ties=options.get("ties", "efron"))
    lasso = ms.lasso(formula, data, lambdas=0, **options)
    assert_allclose(lasso.coef, plain.coef, 1e-5)
    assert_allclose(lasso.predict(horizon=5), plain.predict(horizon=5), 1e-5)


@pytest.mark.parametrize("l1_ratio", [1, 0])
def test_a_wide_lasso_meets_its_conditions(l1_ratio):
    data, random = simulated(50), np.random.default_rng(1)
    x = pd.DataFrame(random.normal(size=(50, 300))).add_prefix("x")
    frame = pd.concat([data[["time", "status"]], x], axis=1)
    fit = ms.lasso("Surv(time, status) ~ .", frame, lambdas=0.1, l1_ratio=l1_ratio)
    residuals = ms.cox(
        "Surv(time, status) ~ offset(lp)", frame.assign(lp=fit.predict(type="link"))
    ).residuals()
    slopes, coef = x.T @ residuals / 50 / x.std(ddof=0) / 0.1, fit.coef * x.std(ddof=0)
    assert_allclose(slopes[coef != 0], (np.sign(coef) if l1_ratio else coef)[coef != 0], 0, 1e-4)
    assert (slopes[coef == 0].abs() <= 1 + 1e-4).all()


def test_each_penalty_has_its_own_baseline():
    data = simulated(causes=2)
    fit = ms.lasso(f"{FORMULA} + c + d", data, event=1, measure="c_index")
    alone = ms.lasso(f"{FORMULA} + c + d", data, event=1, lambdas=fit.lambda_min)
    assert_allclose(fit.at("min").predict(), alone.predict(), 1e-5)
    refit = fit.at("min").refit()
    assert_allclose(refit.predict(), ms.cox(refit.formula, data, event=1).predict())


def test_imputed_copies_are_strata_of_their_own():
    data = simulated(causes=2)
    copies = [data.assign(b=data["b"] + shift * (data.index < 20)) for shift in (0, 0.5, -1)]
    fits = [ms.cox(f"{FORMULA} + strata(site)", each, event=1) for each in copies]
    pooled = ms.pool(fits)
    assert_allclose(pooled.coef, np.mean([fit.coef for fit in fits], axis=0))
    at_mean = [each.assign(entry=0) for each in copies]
    assert_allclose(
        pooled.loglik, np.mean([efron(x, x[["a", "b"]] @ pooled.coef) for x in at_mean])
    )
    alike = ms.pool([fits[0]] * 2)
    assert_allclose(alike.predict(), fits[0].predict())


def test_screening_ranks_by_the_score_test():
    data = simulated(effects=(0.1, 0.9, 0, -0.7))
    for by in ("test", "mutual_information"):
        fit = ms.cox(f"{FORMULA} + c + d", data, prepare=[ms.prep.screen(2, by=by)])
        assert fit.terms == ["b", "d"]


def test_noise_validates_at_one_half():
    found = []
    for seed in range(12):
        data = simulated(150, seed, effects=[0] * 8).drop(columns=["entry", "site", "count"])
        checked = ms.validate(ms.step("Surv(time, status) ~ .", data), folds=5, repeats=1, n_jobs=1)
        found.append([checked.apparent["c_index"], checked.estimates["c_index"].estimate])
    apparent, validated = np.mean(found, axis=0)
    error = np.std(found, axis=0, ddof=1)[1] / len(found) ** 0.5
    assert abs(validated - 0.5) < 2 * error < apparent - 0.5


@pytest.mark.parametrize("first", [1, 2, 5])
@pytest.mark.parametrize("rows", [60, 1000])
def test_a_rare_level_whose_rows_fail_first_leaves_the_other_estimates_right(rows, first):
    """In the limit those rows are a stratum of their own."""
    for seed in range(5):
        random = np.random.default_rng(seed)
        x, z = random.normal(size=(2, rows))
        data = pd.DataFrame({"x": x, "z": z, "t": pd.Series(random.exponential(np.exp(-x))).rank()})
        data["rare"] = data["t"] <= first
        data["died"] = data["rare"] | (random.random(rows) < 0.7)
        fit = ms.cox("Surv(t, died) ~ x + z + rare", data)
        limit = ms.cox("Surv(t, died) ~ x + z + strata(rare)", data)
        assert fit.coef["rareTRUE"] == np.inf
        numbers = ["estimate", "std_error"]
        assert_allclose(fit.tidy()[numbers][:2], limit.tidy()[numbers], rtol=1e-5)


def test_validation_needs_no_censored_row_in_each_fold():
    random = np.random.default_rng(0)
    x = random.normal(size=60)
    data = {"x": x, "t": random.exponential(np.exp(-x)), "died": np.arange(60) > 0}
    checked = ms.validate(ms.cox("Surv(t, died) ~ x", data), repeats=1).tidy().set_index("metric")
    assert checked["estimate"]["c_index"] == pytest.approx(checked["apparent"]["c_index"], abs=0.1)


def test_scores_that_differ_by_rounding_are_tied():
    data = simulated(60, 0)
    sets = RiskSets.of(ms.cox(LATE, data).own_sample.data.response)
    score = np.arange(60) % 3 * 0.7
    rounded = np.where(np.arange(60) % 2, score, np.nextafter(score, np.inf))
    assert concordance(sets, rounded)[0] == concordance(sets, score)[0]

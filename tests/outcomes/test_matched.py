"""Conditional logistic regression, against survival::clogit, glmnet and brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import nchypergeom_fisher

import modelsel as ms
from modelsel.cli import main
from modelsel.core.sample import prepare
from modelsel.metrics.measures import measure
from modelsel.solvers.matched.sets import MatchedSets
from modelsel.solvers.observations import Response
from tests.outcomes.prices import least_margin_over_prices
from tests.support import dataset, r_answers

R = r_answers("matched")
INFERT = "case ~ spontaneous + induced + strata(stratum)"


def simulated(seed, sets=60, size=4, cases=1, p=4):
    """Each set has a level of x0 of its own, which would confound an unmatched analysis."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(sets * size, p))).add_prefix("x")
    frame["x0"] += 3 * random.normal(size=sets).repeat(size)
    latent = frame["x0"] - 0.5 * frame["x1"] + random.gumbel(size=len(frame))
    frame["s"] = frame.index // size
    frame["y"] = (latent.groupby(frame["s"]).rank(ascending=False) <= cases) * 1
    return frame.sample(frac=1, random_state=seed)


@pytest.fixture(scope="module")
def infert():
    return ms.glm(INFERT, dataset("datasets/infert"))


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["data"])
def test_against_clogit(case):
    fit = ms.glm(case["formula"], dataset(case["data"]))
    assert_allclose(fit.coef, case["coef"], rtol=1e-6)
    assert_allclose(fit.tidy()["std_error"], case["std_error"], rtol=1e-6)
    assert_allclose([fit.loglik, fit.aic, fit.bic], [case["loglik"][1], case["aic"], case["bic"]])
    row = fit.glance().iloc[0]
    assert fit.nobs == case["nobs"] and row["null_deviance"] == pytest.approx(
        -2 * case["loglik"][0]
    )
    assert_allclose(row[["concordance", "concordance_std_error"]], case["concordance"], rtol=1e-6)


def test_residuals_and_robust_errors_are_by_set(infert):
    assert_allclose(infert.residuals(), R["residuals"], atol=1e-8)
    assert_allclose(infert.tidy(robust="HC0")["std_error"], R["robust"], rtol=1e-6)
    assert_allclose(np.linalg.norm(infert.residuals("dfbeta"), axis=0), R["robust"], rtol=1e-6)
    assert_allclose(infert.statsmodels.params, infert.coef, rtol=1e-5)


def test_the_lasso_against_glmnet():
    formula = "case ~ factor(spontaneous) + factor(induced) + strata(stratum)"
    fit = ms.lasso(formula, dataset("datasets/infert"), lambdas=[0.08, 0.03, 0.005], l1_ratio=0.7)
    assert_allclose(fit.coef_path, R["lasso"], atol=1e-5)


def test_backward_search():
    fit = ms.step(R["wide"], dataset("heart").dropna(), direction="backward")
    assert [*fit.terms, "strata(Age)"] == R["backward"]


@pytest.mark.parametrize("seed", range(12))
def test_the_recursion_against_every_choice_of_cases(seed):
    random = np.random.default_rng(seed)
    n = random.integers(2, 10)
    cases, z = random.integers(1, n), random.normal(size=(n, 3))
    eta = random.normal(size=n) * [1, 5, 400][seed % 3]
    choices = np.array([np.isin(range(n), own) for own in combinations(range(n), cases)]) * 1.0
    y, chances = choices[random.integers(len(choices))], softmax(choices @ eta)
    found = MatchedSets.of(Response(y, np.ones(n), stratum=np.zeros(n))).at(eta)
    assert found.loglik == pytest.approx(y @ eta - logsumexp(choices @ eta), abs=1e-10)
    assert_allclose(found.chances, chances @ choices, atol=1e-12)
    totals = choices @ z - chances @ choices @ z
    assert_allclose(found.information(z), totals.T * chances @ totals, atol=1e-11)
    assert found.largest_falls(z.T[:1])[0] >= -totals[:, 0].min() - 1e-12


@pytest.mark.parametrize("log_odds", [0.0, 1.5, -4.0])
def test_a_large_set_has_fishers_noncentral_distribution(log_odds):
    x, y = np.random.default_rng(0).random((2, 1500)) < [[0.3], [0.45]]
    found = MatchedSets.of(Response(y * 1.0, np.ones(1500), stratum=np.zeros(1500))).at(
        x * log_odds
    )
    exposed = nchypergeom_fisher(1500, x.sum(), y.sum(), np.exp(log_odds))
    assert found.chances @ x == pytest.approx(exposed.mean(), rel=1e-8)
    assert found.information(x[:, None] * 1.0)[0, 0] == pytest.approx(exposed.var(), rel=1e-6)


def test_pairs_give_mcnemars_ratio():
    exposures = [(1, 0)] * 30 + [(0, 1)] * 10 + [(1, 1)] * 25 + [(0, 0)] * 7
    data = pd.DataFrame({"x": np.ravel(exposures), "y": [1, 0] * 72, "s": np.arange(144) // 2})
    found = ms.glm("y ~ x + strata(s)", data).tidy().iloc[0]
    assert_allclose([found["estimate"], found["std_error"]], [np.log(3), (1 / 30 + 1 / 10) ** 0.5])
    assert any("write strata(s)" in note for note in ms.glm("y ~ x + factor(s)", data).notes)


def test_a_large_set_does_not_overflow():
    data = simulated(0, sets=2, size=3000, cases=1200)
    exact, plain = (ms.glm(f"y ~ x0 + x1 + {own}(s)", data) for own in ("strata", "factor"))
    assert_allclose(exact.coef, plain.coef[["x0", "x1"]], rtol=2e-3)


def test_too_large_a_set_is_refused():
    with pytest.raises(ms.ModelselError, match=r"too large.*factor"):
        ms.glm("y ~ x0 + strata(s)", simulated(0, sets=1, size=10_000, cases=5000))


def test_sets_without_a_case_or_a_control_are_named():
    data = simulated(1)
    data.loc[(data["s"] < 3) & (data["y"] == 1), "x1"] = np.nan
    fit = ms.glm("y ~ x0 + x1 + strata(s)", data)
    assert "3 matched sets (9 rows)" in fit.notes[0] and "60 sets" in str(fit)
    assert_allclose(fit.coef, fit.update(subset="s >= 3").coef)
    assert not ms.validate(fit, repeats=1).failures


def test_a_matching_variable_has_no_estimate_but_may_modify_one():
    fit = ms.glm("case ~ age * induced + strata(stratum)", dataset("datasets/infert"))
    assert fit.coef.isna().tolist() == [True, False, False] and "matching" in fit.notes[0]


@pytest.mark.parametrize("cases", [1, 3])
def test_separation_is_named(cases):
    data = simulated(2, size=6, cases=cases)
    data["rare"] = (data["y"] == 1) & (data["s"] < 4)
    fit, rest = ms.glm("y ~ x0 + rare + strata(s)", data), data[data["s"] >= 4]
    assert fit.coef["rareTRUE"] == np.inf and "no case is outranked on rareTRUE" in fit.notes[0]
    assert fit.coef["x0"] == pytest.approx(ms.glm("y ~ x0 + strata(s)", rest).coef["x0"], rel=1e-5)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x0 + strata(x1)", {}, "No set has both"),
        ("y ~ x0 + strata(y)", {}, "No set has both"),
        ("y ~ x0", {"family": "conditional"}, "add strata"),
        ("y ~ x0 + strata(s)", {"link": "probit"}, "logit link"),
        ("y ~ x0 + strata(s)", {"family": "poisson"}, "no conditional likelihood"),
        ("x1 ~ x0 + strata(s)", {}, "no conditional likelihood"),
        ("cbind(y, 1 - y) ~ x0 + strata(s)", {}, "no conditional likelihood"),
        ("I(y + 1) ~ x0 + strata(s)", {}, "either could be the event"),
        ("y ~ x0 + strata(s)", {"weights": "s"}, "no weights"),
        ("y ~ x0 + strata(s)", {"firth": True}, "for logistic regression"),
        ("y ~ x0 + strata(s)", {"cluster": np.arange(240) % 7}, "cluster splits a matched set"),
        ("y ~ x0 + strata(s)", {"prepare": [ms.prep.balance()]}, "break up"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.glm(formula, simulated(0), **options)


def test_nothing_passes_for_a_risk(infert):
    data = dataset("datasets/infert")
    verbs = (ms.roc, ms.calibration, ms.confusion, ms.decision_curve, ms.effects)
    for verb in (*verbs, type(infert).predict, lambda fit: fit.predict(interval="confidence")):
        with pytest.raises(ms.ModelselError, match="no risks"):
            verb(infert)
    with pytest.raises(ms.ModelselError, match="cannot allow for matched sets"):
        ms.learn(INFERT, data, learner="tree")
    with pytest.raises(ms.ModelselError, match="same matched sets"):
        ms.compare({"matched": infert, "not": ms.glm("case ~ induced", data)})
    new = {"spontaneous": [0, 1], "induced": [0, 0]}
    assert_allclose(infert.predict(new, type="link"), [0, infert.coef["spontaneous"]])


def test_nobody_may_split_a_set(infert):
    data, halves = dataset("datasets/infert"), np.arange(248) % 5
    for split in (
        lambda: ms.validate(infert, groups=halves),
        lambda: ms.validate(infert, data=data, groups=halves),
        lambda: ms.lasso(INFERT, data, folds=halves),
    ):
        with pytest.raises(ms.ModelselError, match="splits a matched set"):
            split()


@pytest.mark.parametrize("options", [{}, {"cluster": False}, {"cluster": "pooled.stratum"}])
def test_folds_keep_sets_whole(options):
    data = dataset("datasets/infert")
    fit = ms.glm(INFERT, data, **options)
    for labels in ms.validate(fit, repeats=2).scheme.plan.labels:
        assert pd.Series(labels).groupby(data["stratum"]).nunique().max() == 1


def test_a_set_drawn_twice_is_two_sets_in_one_inner_fold(infert):
    data = dataset("datasets/infert")
    again = data[data["stratum"] <= 30]
    rows = np.r_[data.index, again.index]
    sample = prepare(infert.procedure.steps, infert.study.task, rows, 0)
    both = ms.glm(INFERT, pd.concat([data, again.assign(stratum=-again["stratum"])]))
    assert_allclose(infert.procedure.learner.learn(sample, 0).coefficients().values, both.coef)
    folds = pd.Series(sample.inner_folds(5, 0)[1])
    assert folds.groupby(data["stratum"].to_numpy()[rows]).nunique().max() == 1

    def card_of(fit):
        seen, _, own = fit.predicted_rows(None)
        return fit.kind.scorecard(seen, own, infert.model.predict(fit.study.task.columns))

    twice = measure(card_of(infert).reweighted(np.bincount(rows)))
    for name, found in measure(card_of(both)).items():
        assert twice[name].value == pytest.approx(found.value)


def test_the_error_of_a_concordance_in_pairs_is_binomial():
    fit = ms.glm("y ~ x0 + strata(s)", simulated(3, size=2))
    found = ms.validate(fit, data=simulated(4, sets=2000, size=2)).estimates["c_index"]
    error = (found.estimate * (1 - found.estimate) / 2000) ** 0.5
    assert found.conf_high - found.conf_low == pytest.approx(2 * 1.96 * error, rel=0.01)


def test_people_are_clusters_only_if_they_hold_whole_sets():
    data, formula = simulated(5), "y ~ x0 + strata(s)"
    reused = ms.glm(formula, data.assign(patient_id=data.index % 101))
    crossover = ms.glm(formula, data.assign(patient_id=data["s"] // 2))
    assert (reused.cohort.cluster, crossover.cohort.cluster) == (None, "patient_id")
    assert "keeping matched sets together" in ms.validate(reused, repeats=1).describe()


@pytest.mark.parametrize("seed", range(6))
def test_the_exact_search_finds_the_best_of_all_models(seed):
    data = simulated(seed, sets=30, size=6, cases=1 + seed % 3, p=5)
    every = [own for size in range(6) for own in combinations(data.columns[:5], size)]
    aic = {own: ms.glm(" + ".join(["y ~ strata(s)", *own]), data).aic for own in every}
    fit = ms.subsets("y ~ . + strata(s)", data, criterion="aic")
    assert tuple(fit.terms) == min(aic, key=aic.get)


@pytest.mark.parametrize("seed", range(6))
def test_no_move_costs_less_than_its_price(seed):
    data = simulated(seed, sets=12 + 10 * seed, size=12, cases=1 + seed)
    assert least_margin_over_prices(ms.glm("y ~ . + strata(s)", data).sample) >= 0


def test_the_adaptive_lasso_is_coxs_where_sets_have_one_case():
    data = simulated(8, p=6).assign(t=1.0)
    options = {"penalty": "adaptive", "lambdas": [0.08, 0.04, 0.02], "folds": data["s"] % 3}
    ours = ms.lasso("y ~ . - t + strata(s)", data, **options)
    coxs = ms.lasso("Surv(t, y) ~ . + strata(s)", data, **options)
    assert_allclose(ours.coef_path, coxs.coef_path, atol=1e-4)


def test_mcp_leaves_large_effects_unshrunk():
    data = simulated(8, sets=300, cases=2).assign(x0=lambda frame: frame.groupby("s")["x0"].rank())
    fit = ms.lasso("y ~ x0 + x2 + strata(s)", data, penalty="mcp", lambdas=0.025)
    assert_allclose(fit.coef, [*ms.glm("y ~ x0 + strata(s)", data).coef, 0], atol=1e-5)


def test_the_swap_search_finds_the_true_terms():
    fit = ms.subsets("y ~ . + strata(s)", simulated(9, sets=200, cases=2, p=30), method="swap")
    assert fit.terms == ["x0", "x1"]


@pytest.mark.parametrize("right", ["x0 + x1", "x0 * x1"])
def test_imputation_keeps_the_association_and_each_copy_its_sets(right):
    data, formula = simulated(6, sets=200), f"y ~ {right} + strata(s)"
    gappy = data.assign(x1=data["x1"].mask(data.index % 5 == 0))
    found, whole = ms.glm(formula, gappy, prepare=[ms.prep.impute()]), ms.glm(formula, data)
    assert (abs(found.coef - whole.coef).to_numpy() < found.tidy()["std_error"]).all()
    assert found.deviance == pytest.approx(whole.deviance, rel=0.1)


def test_the_command_line_and_a_file_that_names_no_set(tmp_path, capsys):
    data = simulated(7).assign(s=lambda frame: "household" + frame["s"].astype(str))
    data.to_csv(path := tmp_path / "pairs.csv", index=False)
    model = tmp_path / "model.json"
    with pytest.raises(SystemExit, match="0"):
        main(["select", str(path), "y ~ . + strata(s)", "--save", str(model)])
    assert "Conditional logistic" in capsys.readouterr().out
    assert "household" not in model.read_text(encoding="utf-8")

"""Cox models, curves and their validation equal R's, on twenty public data sets."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.assess.judging.judged_rows import rows_of_fit
from modelsel.formula import parse
from modelsel.metrics.measures import estimate, measure
from tests.support import dataset, r_answers

R = r_answers("survival")
CASES, COMPETING, DESIGNS = R["cases"], R["competing"], R["designs"]
SOME = [0, 6, 19]
every_case = pytest.mark.parametrize("name", CASES)


def cases_with(answer):
    return pytest.mark.parametrize("name", [name for name in CASES if answer in CASES[name]])


def close(found, expected, tolerance=1e-6):
    assert_allclose(np.array(found, float), np.array(expected, float), tolerance, tolerance / 100)


def complete(name, formula):
    data = dataset(name)
    parsed = parse(formula, data.columns)
    return data.dropna(subset=[*parsed.predictors, *parsed.response_variables])


@cache
def study(name):
    case = CASES[name]
    formula = f"Surv({case['left']}) ~ {case['right']}"
    return formula, complete(case["data"], formula)


@cache
def fit_of(name):
    return ms.cox(*study(name), cluster=False)


def same_fit(fit, known):
    assert list(fit.coef.index) == list(known["coef"])
    close(fit.coef, list(known["coef"].values()))
    close(fit.tidy()["std_error"], known["se"])
    close(fit.loglik, known["loglik"])


@every_case
def test_estimates_and_criteria(name):
    fit, known = fit_of(name), CASES[name]["cox"]
    same_fit(fit, known)
    same_fit(fit.update(ties="breslow"), known["breslow"])
    close([fit.aic, fit.bic, *fit.ranking], [known["aic"], known["bic"], *known["concordance"]])
    close(fit.tidy(robust="HC0")["std_error"], known["robust"])


@every_case
def test_residuals(name):
    fit, known = fit_of(name), CASES[name]["cox"]
    for kind in ("martingale", "deviance", "score"):
        close(fit.residuals(kind).iloc[SOME], known[kind])
    close((fit.residuals("schoenfeld") ** 2).sum(), known["schoenfeld"])


@every_case
def test_proportional_hazards(name):
    for transform, table in CASES[name]["cox"]["zph"].items():
        found = ms.proportional_hazards(fit_of(name), transform=transform).tidy()
        close(found[["statistic", "df", "p_value"]], table)


@every_case
def test_predicted_risks(name):
    case, rows = CASES[name], study(name)[1].iloc[SOME]
    found = fit_of(name).predict(rows, horizon=case["horizon"], interval="confidence")
    close(found, case["cox"]["risks"])


def same_curves(curves, known, horizon):
    found = curves.tidy(times=[horizon / 2, horizon])
    for column in ("estimate", "conf_low", "conf_high"):
        close(found[column], known[column])
    close(curves.medians, [row[:3] for row in known["table"]])
    means = curves.restricted_means(horizon).tidy()[: len(known["table"])]
    close(means["estimate"], [row[3] for row in known["table"]])
    if not curves.study.cohort.has_design_effects:  # R's error is Greenwood's even then.
        close(means["std_error"], [row[4] for row in known["table"]])
    return found


@every_case
def test_kaplan_meier(name):
    case = CASES[name]
    curves = ms.kaplan_meier(f"Surv({case['left']}) ~ {case['by']}", study(name)[1], cluster=False)
    found = same_curves(curves, case["curves"], case["horizon"])
    if "log_rank" in case:
        close(curves.test.statistic, case["log_rank"])
        close(found["at_risk"], case["curves"]["at_risk"])


def same_scores(fit, known):
    card = rows_of_fit(fit, None).scorecard
    for metric, (value, error) in known.items():
        found = estimate(card, measure(card)[metric])
        close(found.value, value)
        # riskRegression has a factor n / (n - 1), where DeLong's has one for each class.
        close(found.std_error, error, 1 / card.at_horizon().rarest)


@cases_with("scores")
def test_auc_and_brier_score_at_a_horizon(name):
    same_scores(fit_of(name).at_horizon(CASES[name]["horizon"]), CASES[name]["scores"])


def same_lasso(formula, data, known, **options):
    fit = ms.lasso(formula, data, folds=np.arange(1, len(data) + 1) % 5, cluster=False, **options)
    at = [1, 9, 19]
    assert len(fit.cv) == known["count"]
    close(fit.cv["penalty"][at], known["lambda"])
    assert_allclose(fit.coef_path.iloc[at], known["coef"], 1e-4, 1e-6)
    close(fit.cv[["loss", "std_error"]].iloc[at].T, [known["loss"], known["std_error"]], 1e-4)


@cases_with("lasso")
def test_lasso(name):
    same_lasso(*study(name), CASES[name]["lasso"])


@pytest.mark.parametrize("name", COMPETING)
def test_competing_risks(name):
    case = COMPETING[name]
    data = dataset(case["data"])
    if name == "melanoma":
        data["status"] = data["status"].map({1: 2, 2: 0, 3: 1})
    left = f"Surv({case['time']}, {'status' if name == 'melanoma' else case['status']})"
    data = data.loc[complete(case["data"], f"{left} ~ {case['right']}").index]
    fit = ms.cox(f"{left} ~ {case['right']}", data, event=2).at_horizon(case["horizon"])
    same_fit(fit, case["cox"])
    close(fit.predict().iloc[SOME], case["risks"])
    same_scores(fit, case["scores"])
    curves = ms.kaplan_meier(f"{left} ~ {case['by']}", data, event=2)
    found = curves.tidy(times=[case["horizon"] / 2, case["horizon"]])
    for column, known in case["curves"].items():
        close(found[column], known)
    close(curves.test.statistic, case["gray"])
    by_age = ms.kaplan_meier(f"{left} ~ {case['by']} + strata(age > 55)", data, event=2)
    close(by_age.test.statistic, case["gray_by_age"])


EYES = "Surv(futime, status) ~ trt + age"


def test_clusters():
    eyes = dataset("survival/retinopathy")
    fit = ms.cox(EYES, eyes)
    assert fit.cohort.cluster == "id"
    same_fit(fit, DESIGNS["clustered"])
    close(fit.ranking, DESIGNS["clustered_concordance"])
    recurrent = ms.cox("Surv(tstart, tstop, status) ~ treat + age", dataset("survival/cgd"))
    same_fit(recurrent, DESIGNS["recurrent"])
    curves = ms.kaplan_meier("Surv(futime, status) ~ laser", eyes)
    same_curves(curves, DESIGNS["clustered_curves"], 36)
    curves = ms.kaplan_meier("Surv(futime, status) ~ trt", eyes)
    close(curves.test.statistic, DESIGNS["robust_log_rank"])


def test_weights():
    eyes = dataset("survival/retinopathy")
    as_in_r = {"weight_type": "precision", "cluster": False}
    same_fit(ms.cox(EYES, eyes, weights="risk", **as_in_r), DESIGNS["whole_weights"])
    shares = eyes["risk"] / 7
    same_fit(ms.cox(EYES, eyes, weights=shares, **as_in_r), DESIGNS["fractional_weights"])
    sampled = ms.cox(EYES, eyes, weights="risk", weight_type="sampling")
    close(sampled.tidy()["std_error"], DESIGNS["survey"])
    curves = ms.kaplan_meier(
        "Surv(futime, status) ~ trt", eyes, weights="risk", weight_type="sampling", cluster=False
    )
    same_curves(curves, DESIGNS["weighted_curves"], 36)


def test_searches_and_tests_of_terms():
    veteran, formula = dataset("survival/veteran"), "Surv(time, status) ~ ."
    tests = ms.anova(ms.cox(formula, veteran)).tidy()
    close(tests[["aic", "statistic", "p_value"]], DESIGNS["drop1"])
    assert ms.step(formula, veteran, direction="backward").terms == DESIGNS["backward"]
    stratified = ms.kaplan_meier("Surv(time, status) ~ trt + strata(celltype)", veteran)
    close(stratified.test.statistic, DESIGNS["stratified_log_rank"])
    options = {"l1_ratio": 0.5, "weights": "age", "weight_type": "precision", "keep": "trt"}
    same_lasso("Surv(time, status) ~ . + age", veteran, DESIGNS["elastic_net"], **options)

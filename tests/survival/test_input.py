"""What a status and its times mean, what is refused, and faults that other tools have had."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset
from tests.survival.studies import simulated

FORMULA = "Surv(time, status) ~ a"
EIGHT = {"t": [2, 4, 5, 7, 9, 12, 15, 20], "e": [1, 1, 1, 1, 0, 1, 0, 0]}


def test_a_status_of_one_and_two_asks_for_the_event():
    lung = dataset("survival/cancer")
    for verb in (ms.cox, ms.kaplan_meier, ms.step, ms.lasso):
        with pytest.raises(ms.ModelselError, match="give event=1 or event=2"):
            verb("Surv(time, status) ~ sex", lung)
    fit = ms.cox("Surv(time, status) ~ sex", lung, event=2)
    assert fit.glance()["events"][0] == 165
    assert_allclose(fit.tidy()[["estimate", "std_error"]], [[-0.53102354, 0.16717858]], 1e-7)
    curve = ms.kaplan_meier("Surv(time, status) ~ 1", lung, event=2)
    assert curve.median == 310 and curve.medians.to_numpy().tolist() == [[310, 285, 363]]


def test_a_curve_that_rests_at_one_half_and_is_unknown_beyond_its_end():
    curve = ms.kaplan_meier("Surv(t, e) ~ 1", EIGHT)
    assert_allclose(curve.medians, [[9.5, 5, np.nan]])
    assert_allclose(curve.tidy(times=[6, 30])["estimate"], [0.625, np.nan])
    assert "9.5 (5 to NR)" in str(curve) and "unknown" in str(curve.table(times=30))
    everyone = ms.kaplan_meier("Surv(t) ~ 1", EIGHT)
    assert everyone.tidy(times=30)["estimate"][0] == 0


def test_efron_is_the_default_and_reaches_robust_errors_and_tests():
    data = {
        "t": [1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5],
        "e": [1, 1, 1, 1, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0],
        "x": [1, 1, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 0, 1],
    }
    fit = ms.cox("Surv(t, e) ~ x", data)
    errors = [fit.tidy(robust=robust)["std_error"][0] for robust in ("HC0", None)]
    found = [fit.coef["x"], *errors, ms.proportional_hazards(fit).p_value]
    assert_allclose(found, [0.26699487, 0.60215624, 0.63931915, 0.21603209], 1e-7)
    gehan = ms.cox("Surv(time, cens) ~ treat", dataset("MASS/gehan"))
    assert_allclose(gehan.tidy()[["estimate", "std_error"]], [[1.57212515, 0.41239672]], 1e-7)
    assert_allclose(gehan.update(ties="breslow").coef, 1.50919141, 1e-7)


def test_other_causes_are_not_taken_for_censoring():
    data = {"t": [1, 2, 3, 4], "why": ["other", "other", "relapse", "censored"]}
    curve = ms.kaplan_meier("Surv(t, why) ~ 1", data, event="relapse")
    assert curve.tidy(times=3)["estimate"][0] == 0.25  # One minus Kaplan-Meier would be a half.
    data = simulated(causes=2)
    risks = [ms.cox(FORMULA, data, event=cause).predict(horizon=20) for cause in (1, 2)]
    assert (sum(risks) <= 1 + 1e-12).all()


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([False, True], {}),
        (["no", "yes"], {}),
        (["alive", "dead"], {}),
        (["Censored", "Relapse"], {}),
        (["Survived", "Died"], {}),
        ([1, 0], {"event": 0}),
        ([1, 2], {"event": "2"}),
        ([2, 1], {"censored": 2}),
        (["C", "D"], {"event": "D"}),
    ],
)
def test_spellings_of_a_status(values, options):
    data = simulated()
    spelt = data.assign(status=np.array(values)[data["status"]])
    assert_allclose(ms.cox(FORMULA, spelt, **options).coef, ms.cox(FORMULA, data).coef)


def test_the_censored_value_among_several_causes():
    data = simulated(causes=2)
    known = ms.cox(FORMULA, data, event=1).predict()
    coded = data.assign(status=data["status"].map({0: "C", 1: "D", 2: "T"}))
    assert_allclose(ms.cox(FORMULA, coded, event="D", censored="C").predict(), known)
    as_in_r = "Surv(time, factor(status, levels = c('C', 'T', 'D'))) ~ a"
    assert_allclose(ms.cox(as_in_r, coded, event="D").predict(), known)
    merged = ms.cox(FORMULA, coded, event="D", censored=["C", "T"])
    assert_allclose(merged.predict(), ms.cox("Surv(time, status == 1) ~ a", data).predict())
    with pytest.raises(ms.ModelselError, match="name that one with censored="):
        ms.cox(FORMULA, coded, event="D")
    with pytest.raises(ms.ModelselError, match="competing causes 1 and 2"):
        ms.cox(FORMULA, data)


@pytest.mark.parametrize("unit", [0.1, 1 / 365.25, 1e-12])
def test_times_that_differ_by_rounding_are_tied(unit):
    data = simulated()
    noisy = data.assign(time=((data["time"] + data["a"]) * unit - data["a"] * unit))
    assert noisy["time"].nunique() > data["time"].nunique()
    assert_allclose(ms.cox(FORMULA, noisy).coef, ms.cox(FORMULA, data).coef)


@pytest.mark.parametrize(
    ("formula", "change", "options", "message"),
    [
        (FORMULA, {"time": lambda d: d["time"] - 3}, {}, "negative time -2"),
        ("Surv(time, entry, status) ~ a", {}, {}, "stop that is not after its start"),
        (FORMULA, {"status": 0}, {}, "no events"),
        (FORMULA, {"status": 0}, {"event": 1}, "no events"),
        ("Surv(status, time) ~ a", {}, {}, "with the time first"),
        ("Surv(site, status) ~ a", {}, {}, "holds text"),
        (FORMULA, {"time": lambda d: pd.to_datetime(d["time"], unit="D")}, {}, "holds dates"),
        ("Surv(time, CNSR) ~ a", {"CNSR": lambda d: 1 - d["status"]}, {}, "event=0 or event=1"),
        (FORMULA, {}, {"event": 3}, "not a value of 'status'"),
        (FORMULA, {}, {"ties": "exact"}, "ties='exact' is not known"),
        ("time ~ a", {}, {}, r"write the outcome as Surv\(time, status\)"),
        (FORMULA + " + cluster(site)", {}, {}, "cluster="),
        (FORMULA, {}, {"prepare": [ms.prep.balance()]}, "Balancing needs"),
    ],
)
def test_bad_input(formula, change, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.cox(formula, simulated().assign(**change), **options)


def test_what_has_no_answer_is_refused():
    data = simulated()
    fit, late = ms.cox(FORMULA, data), ms.cox("Surv(entry, time, status) ~ a", data)
    for verb, message in [
        (lambda: ms.lm(FORMULA, data), "use ms.cox"),
        (lambda: ms.learn(FORMULA, data, "forest"), "ms.cox"),
        (lambda: fit.predict(horizon=500), "beyond the follow-up"),
        (lambda: ms.validate(fit, horizon=500), "beyond the follow-up"),
        (lambda: ms.validate(fit, horizon=0.5), "No row has the event by"),
        (lambda: ms.roc(fit, data[data["time"] < 4], horizon=10), "beyond these rows"),
        (lambda: ms.roc(ms.validate(fit, repeats=1), horizon=7), "by one horizon"),
        (lambda: fit.predict(horizon="1 year"), "in the units of time"),
        (lambda: ms.validate(ms.lm("a ~ b", data), horizon=5), "for times to an event"),
        (lambda: late.predict(), "give horizon="),
        (lambda: ms.validate(late, horizon=5), "followed from time 0"),
        (lambda: ms.kaplan_meier(FORMULA, data), "past the limit of 50"),
        (lambda: ms.proportional_hazards(ms.lasso(FORMULA, data)), "refit"),
        (lambda: ms.lasso(FORMULA, data, measure="auc"), "c_index"),
    ]:
        with pytest.raises(ms.ModelselError, match=message):
            verb()
    assert set(ms.validate(late, repeats=1).estimates) == {"c_index", "slope"}


def test_strata_that_are_unknown_or_end_early():
    data = simulated().query("site != 'west' or time < 9")
    fit = ms.cox(f"{FORMULA} + strata(site)", data)
    risks = fit.predict({"a": [0, 0, 0], "site": ["north", "west", None]}, horizon=12)
    assert risks.isna().tolist() == [False, True, True]
    with pytest.raises(ms.ModelselError, match="no baseline hazard for the stratum 'east'"):
        fit.predict({"a": [0], "site": ["east"]})
    with pytest.raises(ms.ModelselError, match="beyond the follow-up in west"):
        ms.validate(fit, horizon=12)


def test_people_are_clusters_only_where_their_rows_overlap_or_events_recur():
    heart = ms.cox("Surv(start, stop, event) ~ age + transplant", dataset("survival/heart"))
    assert heart.cohort.cluster is None and heart.study.task.groups is not None
    assert ms.cox("Surv(tstart, tstop, status) ~ treat", dataset("survival/cgd")).cohort.cluster


@pytest.mark.parametrize("kind", [list, set, np.array, pd.Series])
def test_any_collection_names_the_censored(kind):
    ended = kind(["censored", "transplant"])
    fit = ms.cox("Surv(days, status) ~ age", ms.datasets.cirrhosis(), censored=ended)
    assert fit.cohort.class_sizes == (257, 161)


def test_zero_as_typed_on_a_command_line_may_mean_censored_where_nobody_is():
    data = EIGHT | {"e": [1] * 8}
    assert ms.kaplan_meier("Surv(t, e) ~ 1", data, censored="0").median == 8


def test_update_keeps_a_chosen_horizon_and_no_horizons_are_refused():
    fit = ms.cox("Surv(days, status) ~ age", ms.datasets.cirrhosis(), event="death")
    assert fit.at_horizon(3650).update(". ~ . + sex").update(". ~ . - age").horizon == 3650
    with pytest.raises(ms.ModelselError, match="horizon must be a time"):
        fit.predict(horizon=[])

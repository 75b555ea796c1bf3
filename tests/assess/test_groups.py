"""Rows that belong together: patients, copies and centres."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import modelsel as ms
from modelsel.metrics.pooling import pooled
from tests.support import r_answers

JUDGES = (ms.roc, ms.confusion, ms.calibration, ms.decision_curve)


def visits(seed=0, patients=60, times=5):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(patients, 10))).add_prefix("x")
    data = data.assign(y=random.random(patients) < 0.5, patient_id=np.arange(patients) + 70_100)
    return data.loc[data.index.repeat(times)].reset_index(drop=True)


def centres(n=4000, baselines=(-3, -1, 0.5, 2), seed=0):
    random = np.random.default_rng(seed)
    at, x = random.integers(len(baselines), size=n), random.normal(size=n)
    mean = np.array(baselines)[at] + 0.6 * x
    return pd.DataFrame(
        {
            "site": [f"Site {each + 1}" for each in at],
            "x": x,
            "y": random.logistic(size=n) < mean,
            "level": mean + random.normal(size=n),
            "grade": np.array(["a", "b", "c"])[
                np.digitize(mean + random.logistic(size=n), [-1, 1])
            ],
        }
    )


def width(result):
    return result.tidy().eval("conf_high - conf_low").dropna().iloc[0]


def test_repeated_patients_stay_together_unasked():
    fit = ms.glm("y ~ . - patient_id", visits())
    found = ms.validate(fit, repeats=2)
    assert found.tidy().equals(ms.validate(fit, repeats=2, groups="patient_id").tidy())
    assert found.estimates["auc"].conf_low < 0.5 and not any("groups=" in n for n in found.notes)
    curve = ms.learning_curve(fit, shares=[1], repeats=2)
    for text in (found.table().subtitle[1], found.describe(), curve.method):
        assert "of 60 groups (patient_id)" in text
    apart = ms.validate(ms.glm("y ~ x0", visits().assign(z=range(300)), cluster=False), repeats=1)
    assert apart.scheme.groups is None


def test_a_comparison_respects_every_fits_groups():
    data = visits().assign(z=range(300), ward=np.arange(300) // 20, bed=np.arange(300) % 7)
    loose, by_patient = ms.glm("y ~ x0", data, cluster=False), ms.glm("y ~ x1", data)
    by_ward, by_bed = (ms.glm("y ~ x2", data, cluster=name) for name in ("ward", "bed"))
    assert "60 groups (patient_id)" in str(ms.compare({"a": loose, "b": by_patient}, repeats=1))
    for options in ({"repeats": 1}, {"data": data[100:]}):
        assert "groups (ward)" in str(ms.compare({"a": by_patient, "b": by_ward}, **options))
    with pytest.raises(ms.ModelselError, match="clusters cross"):
        ms.compare({"a": by_ward, "b": by_bed})


def test_a_few_copies_share_a_fold_and_change_nothing_else(liver):
    found = ms.validate(ms.glm("disease ~ .", liver), repeats=2)
    assert "stratified 10-fold cross-validation, repeated 2 times, keeping copied" in found.how
    assert "group" not in f"{found} {found.describe()} {ms.roc(found)}"
    rows = liver.dropna().reset_index(drop=True).assign(fold=found.scheme.plan.labels[0])
    assert rows.groupby([*liver], observed=True)["fold"].nunique().max() == 1
    assert np.ptp(pd.crosstab(rows["fold"], rows["disease"]).to_numpy(), axis=0).max() <= 3


@pytest.mark.parametrize("judge", [*JUDGES, ms.validate])
def test_clusters_reach_the_intervals_of_a_fit(judge):
    fit, once = (ms.glm("y ~ x0 + x1", visits(times=times)) for times in (5, 1))
    expected = width(judge(once, data=visits(1, times=1)))
    for each in (fit, replace(fit, study=None), once):
        assert width(judge(each, data=visits(1))) == pytest.approx(expected, rel=0.1)
    assert "60 groups (patient_id)" in str(judge(fit, data=visits(1)))
    assert "count as independent" in judge(fit, data=visits(1).drop(columns="patient_id")).notes[0]
    if judge is not ms.validate:
        assert width(judge(fit)) == pytest.approx(width(judge(once)), rel=0.1)


def test_clusters_reach_delongs_test():
    def statistic(times):
        one, two = (ms.roc(ms.glm(f"y ~ x{at}", visits(times=times))) for at in (0, 1))
        return one.test(two).statistic

    assert statistic(5) == pytest.approx(statistic(1), rel=0.03)


@pytest.mark.parametrize("outcome", ["y", "level", "grade"])
def test_the_slope_is_within_centres(outcome):
    fit = ms.glm(f"{outcome} ~ x", centres(8000))
    found = ms.validate(fit, groups="site")
    own = found.by_group.tidy().query("metric == 'slope'")["estimate"]
    # Odds ratios that ignore the centres are attenuated, so the true slope is above 1.
    assert found.estimates["slope"].estimate > 0.9 and "too extreme" not in found.reading
    assert found.estimates["slope"].estimate == pytest.approx(own.mean(), abs=0.1)
    assert "within groups" in found.reading and "groups" in found.plot_kinds
    curve = ms.calibration(found).curve
    assert outcome == "grade" or curve["observed"].is_monotonic_increasing


def test_the_slope_within_centres_is_rs(heart):
    found = ms.validate(ms.glm("AHD ~ Age + MaxHR", heart[::2]), data=heart[1::2], groups="Sex")
    expected = r_answers("validation")["slope_within"]
    assert found.estimates["slope"].estimate == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", ["plain", "logit"])
@pytest.mark.parametrize("case", ["varied", "alike"])
def test_pooling_is_metafors(case, scale):
    answer = r_answers("validation")["pooling"][case]
    found = pooled(np.array(answer["values"]), np.array(answer["errors"]), scale)
    expected = [*answer[scale]["mean"], *answer[scale]["new"], answer[scale]["tau"]]
    assert [*found.mean, *found.new[1:], found.tau] == pytest.approx(expected, abs=1e-7)


def test_centres_that_agree_exactly_pool_to_their_value():
    found = pooled(np.zeros(3), np.full(3, 0.05), "plain")
    reach = special.stdtrit(2, 0.975) * 0.05 / 3**0.5
    assert [*found.mean, found.tau] == pytest.approx([0, -reach, reach, 0])


def test_a_new_centre_is_covered_when_centres_differ_widely():
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        errors = random.uniform(0.05, 0.15, 6)
        values = random.normal(size=6) + errors * random.normal(size=6)
        found = pooled(values, errors, "plain")
        assert found.tau**2 == pytest.approx(values.var(ddof=1), abs=0.03)
        covered.append(found.new.conf_low < random.normal() < found.new.conf_high)
    assert np.mean(covered) > 0.93


def test_each_centre_is_judged_by_a_model_that_never_saw_it():
    data = centres()
    found = ms.validate(ms.glm("y ~ x", data), groups="site")
    table = found.by_group.tidy().set_index(["group", "metric"])
    for site, own in data.groupby("site"):
        alone = ms.validate(ms.glm("y ~ x", data.drop(own.index)), data=own).estimates
        for name in found.by_group.metrics:
            assert table.loc[(site, name), "estimate"] == pytest.approx(alone[name].estimate)
    summary = found.by_group.pooled
    assert (summary["pred_low"] < summary["conf_low"]).all()
    assert len(found.plot("groups").axes) == 3 and found.by_group.plot("auc").get_xlabel() == "AUC"
    assert max(map(len, str(found.by_group).splitlines())) <= 80
    assert str(pickle.loads(pickle.dumps(found)).by_group) == str(found.by_group)


@pytest.mark.parametrize(
    "options", [{"repeats": 2}, {"method": "bootstrap", "resamples": 20}, {"data": 1}]
)
def test_many_centres_with_a_small_one(options):
    def rows(seed):
        data = centres(2400, special.logit(np.linspace(0.2, 0.7, 12)), seed)
        return data.assign(site=data["site"].mask(data.index < 8, "Tiny"))

    options = {"data": rows(1)} if "data" in options else options
    found = ms.validate(ms.glm("y ~ x", rows(0), cluster="site"), **options).by_group
    assert found.tidy()["group"].nunique() == 12 and "Tiny" not in str(found)
    assert "intercepts run from" in found.notes[0]
    assert found.notes[1:] == ("Not shown or pooled, for being too small: 1 group.",)
    slope = found.pooled.set_index("metric").loc["slope"]
    assert slope.conf_low < 1 < slope.conf_high


def test_a_report_shows_centres_and_never_patients(tmp_path):
    by_site = ms.glm("y ~ x", centres(1000), cluster="site")
    text = ms.report(by_site, tmp_path / "sites.html").read_text()
    assert "Performance by site" in text and "A new group" in text
    hourly = visits(times=40).assign(y=np.random.default_rng(0).normal(size=2400))
    for data in (visits(), hourly):
        fit = ms.glm("y ~ x0", data)
        found = ms.validate(fit, repeats=1)
        with pytest.raises(ms.ModelselError, match="people, or too small"):
            found.plot("groups")
    assert "Performance by patient" not in ms.report(fit, tmp_path / "people.html").read_text()
    with pytest.raises(ms.ModelselError, match="needs groups"):
        ms.validate(ms.glm("y ~ x", centres(200)), repeats=1).plot("groups")

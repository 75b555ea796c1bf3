"""What leaves the session: files, reports and summaries."""

import html
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.survival.studies import simulated

TERM = r"([+-] [\d.]+) \* (\w)\n"
RISK = r"Risk = 1 - S0\^exp\(LP - ([\d.]+)\), of the event by time = 7\nS0 = ([\d.]+)"


@pytest.mark.parametrize("right", ["a + b", "a + b + strata(site)"])
def test_a_file_predicts_at_any_horizon_and_has_intervals_at_its_own(right, tmp_path):
    frame = simulated(200)
    fit = ms.cox(f"Surv(time, status) ~ {right}", frame).at_horizon(6)
    ms.save(fit, tmp_path / "model.json")
    loaded = ms.load(tmp_path / "model.json")
    assert loaded.horizon == 6
    assert_allclose(loaded.predict(frame, horizon=9), fit.predict(frame, horizon=9))
    assert_allclose(*(each.predict(frame, interval="confidence") for each in (loaded, fit)))
    with pytest.raises(ms.ModelselError, match="only by 6"):
        loaded.predict(frame, horizon=9, interval="confidence")


def test_the_reports_equation_gives_the_risks_at_its_validations_horizon(tmp_path):
    frame = simulated(200)
    fit = ms.cox("Surv(time, status) ~ a + b", frame)
    ms.report(fit, tmp_path / "report.html", validation=ms.validate(fit, horizon=7, repeats=1))
    text = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    predictor = sum(float(c.replace(" ", "")) * frame[x] for c, x in re.findall(TERM, text))
    centre, baseline = map(float, re.findall(RISK, text)[0])
    assert_allclose(1 - baseline ** np.exp(predictor - centre), fit.predict(frame, horizon=7))


@pytest.mark.parametrize("options", [{}, {"robust": "HC0"}, {"prepare": ms.prep.impute(m=5)}])
def test_the_whole_models_test_is_that_of_its_only_term(options):
    frame = simulated(120)
    fit = ms.cox("Surv(time, status) ~ b", frame.assign(b=frame["b"].iloc[10:]), **options)
    assert_allclose(fit.glance()["p_value"].item(), ms.anova(fit).tidy()["p_value"].iloc[-1])
    assert "Concordance" in str(fit.summary())


def test_statsmodels_holds_the_fit():
    fit = ms.cox("Surv(entry, time, status) ~ a + b + strata(site)", simulated(120))
    theirs = fit.statsmodels
    assert_allclose(theirs.bse, fit.tidy()["std_error"])
    assert_allclose(theirs.llf, fit.loglik)
    assert "HR" in str(theirs.summary())


def test_a_reference_level_without_events_is_the_whole_explanation():
    frame = simulated(200)
    is_spared = (frame["status"] == 0) & (frame.index % 2 == 0)
    fit = ms.cox("Surv(time, status) ~ arm", frame.assign(arm=np.where(is_spared, "a", "b")))
    assert "has no events, so comparisons with it have no finite estimate. Merge" in fit.notes[0]


def test_a_summary_names_the_pooled_test_that_it_shows():
    frame = simulated(200)
    frame.loc[:30, "a"] = np.nan
    said = ms.cox("Surv(time, status) ~ a + b", frame, prepare=[ms.prep.impute()]).summary()
    assert "pooled Wald F test=" in said and "Likelihood ratio" not in said


def test_a_bootstrap_measures_the_slope_in_samples_that_miss_some_rows():
    fit = ms.cox("Surv(days, status) ~ age + albumin", ms.datasets.cirrhosis(), event="death")
    checked = ms.validate(fit, method="bootstrap", resamples=20)
    assert checked.tidy().set_index("metric")["estimate"]["slope"] == pytest.approx(1, abs=0.15)

"""What leaves the session: files, reports and the commands' output."""

import html
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.cli import main
from tests.survival.studies import simulated

MAYO = "Surv(days, status) ~ age + log(bilirubin) + albumin"
TERM = r"([+-] [\d.]+) \* (\w)\n"
RISK = r"Risk = 1 - S0\^exp\(LP - ([\d.]+)\), of the event by time = 7\nS0 = ([\d.]+)"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return err if code else out

    return command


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


def test_commands_fit_save_and_predict(run, tmp_path):
    options = ("--event", "death", "--horizon", "1000", "--ties", "breslow", "--folds", "3")
    out = run("select", "example:cirrhosis", MAYO, *options, "--save", "m.json")
    assert "Hazard ratio" in out and "risks by days = 1000" in out and "Breslow" in out
    assert max(map(len, out.splitlines())) <= 80
    data = ms.datasets.cirrhosis()
    fit = ms.step(MAYO, data, event="death", ties="breslow")
    for horizon, asked in ((1000, ()), (2000, ("--horizon", "2000"))):
        risks = pd.read_csv(io.StringIO(run("predict", "m.json", "example:cirrhosis", *asked)))
        assert_allclose(risks["probability"], fit.predict(data, horizon=horizon))
    assert "--event=" in run("fit", "example:cirrhosis", MAYO, code=2)


def test_the_command_for_curves(run, tmp_path):
    formula = "Surv(days, status) ~ drug"
    command = ("kaplan-meier", "example:cirrhosis", formula, "--event", "death")
    out = run(*command, "--time", "1000", "--time", "2000", "--plot", "curves.png")
    assert "Gray's test" in out and max(map(len, out.splitlines())) <= 80
    assert (tmp_path / "curves.png").stat().st_size > 0
    printed = pd.DataFrame(json.loads(run(*command, "--time", "1000", "--json"))["table"])
    curves = ms.kaplan_meier(formula, ms.datasets.cirrhosis(), event="death")
    assert_allclose(printed["estimate"], curves.tidy(times=1000)["estimate"])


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

"""What a calculator and a report of several cohorts hold. Chromium checks the arithmetic."""

import html
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.cli import main
from modelsel.reporting.report import blocks
from tests.clinic.test_published import SIMPLE, SURVIVAL
from tests.kinds import FOREIGN, fit_of
from tests.support import dataset

LIVER = dataset("liver")
QUICK = {"folds": 3, "repeats": 1}


@pytest.fixture(autouse=True)
def no_rendering(monkeypatch):
    monkeypatch.setattr(blocks, "image_bytes", lambda x, *_, **__: plt.close(x.figure) or b"")


def text_of(path):
    page = re.sub(r"(?s)<(script|style).*?</\1>", "", path.read_text(encoding="utf-8"))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_a_report_sets_cohorts_side_by_side(tmp_path):
    own, north, south = LIVER[:300], LIVER[300:450], LIVER[450:]
    fit = ms.glm("disease ~ Age + Gender", own)
    each = [ms.validate(fit, **QUICK), ms.validate(fit, data=north), ms.validate(fit, data=south)]
    text = text_of(ms.report(fit, tmp_path / "r.html", validation=each))
    assert "Development (n=300) External 1 (n=150) External 2 (n=133)" in text
    ages = (f"{rows['Age'].mean():.1f} ({rows['Age'].std():.1f})" for rows in (own, north, south))
    assert " ".join(ages) in text and "no validation on data from another" not in text
    ratio = (south["disease"] == "yes").mean() / fit.predict(south).mean()
    assert re.search(rf"Observed/expected ratio [^A-Z]+\) {ratio:.2f} \(", text)
    assert "Nomogram" in text
    by_name = text_of(ms.report(fit, tmp_path / "n.html", validation={"N": each[1], "S": each[2]}))
    assert "N (n=150) S (n=133)" in by_name


@pytest.mark.parametrize(("given", "data"), [(SIMPLE, "liver"), (SURVIVAL, "cirrhosis")])
def test_a_published_equation_is_reported_on_a_cohort(given, data, tmp_path):
    model = ms.published(**given)
    text = text_of(
        ms.report(model, tmp_path / "r.html", validation=ms.validate(model, data=dataset(data)))
    )
    assert "by a published" in text and "Cohorts External:" in text and "LP = " in text
    assert "No value was missing" not in text and not re.search(r"\b0 (rows|participants)", text)


def test_the_report_judges_the_sample_size_by_rileys_criteria(tmp_path):
    fit = ms.glm("disease ~ .", LIVER)
    checked, share = ms.validate(fit, **QUICK), fit.cohort.class_sizes[1] / fit.nobs
    needed = ms.sample_size(
        parameters=10, prevalence=share, auc=checked.estimates["auc"].estimate
    ).n
    text = text_of(ms.report(fit, tmp_path / "r.html", validation=checked))
    assert f"or {needed:,} at the validated AUC" in text
    assert ("overfitting or imprecise" in text) == (needed > fit.nobs)


def test_validations_that_do_not_belong_together_are_refused(tmp_path):
    fit, path = fit_of("cox_step"), tmp_path / "r.html"
    each = [ms.validate(fit, data=dataset("cirrhosis"), horizon=h) for h in (1000, 2000)]
    for given, message in ((each, "one horizon="), ([], "1 to 6"), ([each[0], 3], "not int")):
        with pytest.raises(ms.ModelselError, match=message):
            ms.report(fit, path, validation=given)
    with pytest.raises(ms.ModelselError, match="another fit"):
        ms.calculator(fit_of("cox"), path, validation=each[0])


def test_a_calculator_holds_no_row_and_no_address(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(100, 900, (80, 3)), columns=["time", "x", "z"])
    frame = frame.assign(patient=[f"P{at:04}" for at in range(80)], cause=random.integers(0, 3, 80))
    fit = ms.cox("Surv(time, cause) ~ x + z", frame, event=1, prepare=[ms.prep.impute("median")])
    page = ms.calculator(fit, tmp_path / "c.html", validation=False).read_text(encoding="utf-8")
    secrets = [f"{value:.9f}"[:9] for value in frame[["time", "x", "z"]].to_numpy().ravel()]
    assert not [each for each in (*secrets, *frame["patient"], "://") if each in page]


def test_a_calculator_describes_its_fields_and_its_model(tmp_path):
    fit = ms.glm("AHD ~ Age + Chol", ms.datasets.heart())
    checked = ms.validate(fit, **QUICK)
    text = text_of(
        ms.calculator(fit, tmp_path / "c.html", validation=checked, population="Adults.")
    )
    assert text.startswith("Probability of heart disease") and "Adults." in text
    assert "Age Usually 35 to 71 years" in text and "303 participants" in text
    assert f"AUC {checked.estimates['auc'].estimate:.3f}" in text


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_model_that_cannot_be_saved_has_no_calculator(kind, tmp_path):
    with pytest.raises(ms.ModelselError, match=r"equation|holds neither"):
        ms.calculator(fit_of(kind), tmp_path / "c.html", validation=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "name", "message"),
    [
        ("Age ~ rank(Albumin)", "c.html", "holds no row"),
        ("Albumin ~ factor(Alkaline_Phosphotase)", "c.html", "identify people"),
        ("Age ~ 1", "c.html", "1 to 100 predictors"),
        ("Age ~ Albumin", "c.pdf", "in .html"),
        ("Age ~ Albumin", "none/c.html", "does not exist"),
    ],
)
def test_refusals(formula, name, message, tmp_path):
    with pytest.raises(ms.ModelselError, match=message):
        ms.calculator(ms.lm(formula, LIVER), tmp_path / name, validation=False)


def test_from_the_command_line(tmp_path):
    model, direct = tmp_path / "risk.json", tmp_path / "direct.html"
    LIVER[:200].to_csv(new := tmp_path / "new.csv", index=False)
    for words in (
        ["fit", "example:liver", "disease ~ Age", "--save", model, "--calculator", direct],
        ["calculator", model],
        ["calculator", model, tmp_path / "new.html", "--data", new, "--title", "Liver"],
    ):
        with pytest.raises(SystemExit, match="0"):
            main(list(map(str, words)))
    assert "Internal: 583" in text_of(direct) and "No validation" in text_of(tmp_path / "risk.html")
    assert "External: 200" in text_of(tmp_path / "new.html")


def test_strata_that_are_as_good_as_names_are_not_listed(tmp_path):
    data = dataset("cirrhosis")[:60].assign(family=[f"Smith{at // 3}" for at in range(60)])
    fit = ms.cox("Surv(days, status == 'death') ~ age + strata(family)", data).at_horizon(100)
    text = text_of(ms.report(fit, tmp_path / "r.html", validation=False))
    assert "Smith" not in text and "Hazard ratio" in text and "LP = " in text
    with pytest.raises(ms.ModelselError, match="levels of family"):
        ms.calculator(fit, tmp_path / "c.html", validation=False)


def test_a_report_tells_recalibration_from_development_and_old_rows_from_new(tmp_path):
    own, north, south = LIVER[:300], LIVER[300:450], LIVER[450:]
    updated = ms.recalibrate(ms.glm("disease ~ Age + Gender", own), north, what="slope")
    each = [ms.validate(updated, data=rows) for rows in (north, south)]
    text = text_of(ms.report(updated, tmp_path / "r.html", validation=each))
    assert "Recalibration (n=150) External (n=133)" in text and "Crude" not in text
    assert "on its own training data (Apparent)" in text and "new data (Apparent)" not in text
    assert "150 participants of its own training data" in text

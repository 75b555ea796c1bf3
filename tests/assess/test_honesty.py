"""Figures that must not flatter: comparisons, stability, thresholds, curves and cautions."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.stats.multitest import multipletests

import modelsel as ms
from benchmarks import comparison_study
from modelsel.assess.validation.reselection import Reselection
from tests.support import dataset, r_answers


@pytest.mark.parametrize("line", comparison_study.LINES)
def test_the_comparison_study_in_brief(line):
    found = pd.DataFrame(map(comparison_study.LINES[line], range(12)))
    assert not comparison_study.misses(found)


def test_the_verdict_allows_for_the_number_of_models(heart):
    names = ("Age", "Chol", "RestBP", "MaxHR")
    found = ms.compare({name: ms.glm(f"AHD ~ {name}", heart) for name in names}, repeats=1)
    gaps = found.differences.query("metric == 'auc' and model != 'baseline'")
    for family in ("reference == 'baseline'", "reference != 'baseline' and model < reference"):
        own = gaps.query(family)
        expected = multipletests(own["p_value"], method="holm")[1]
        assert own["p_adjusted"].tolist() == pytest.approx(expected)
    assert found.leader == "MaxHR"


def test_stability_is_the_bootstraps_whatever_the_method(liver):
    fit = ms.step("disease ~ .", liver)
    folds, boot = ms.validate(fit, repeats=1), ms.validate(fit, method="bootstrap")
    assert boot.stability.same_model == pytest.approx(0.15, abs=0.06)
    assert len(boot.stability.models) == pytest.approx(85, abs=12)
    ours, theirs = ([model.terms for model in each.stability.chosen] for each in (folds, boot))
    assert ours == theirs[:100] and folds.failures == 0
    assert folds.stability.summary() in folds.reading
    assert folds.stability.summary() in folds.stability_table().footer


def test_only_a_search_or_a_question_pays_for_stability(heart, monkeypatch, tmp_path):
    monkeypatch.setattr(Reselection, "models", None)
    plain = ms.glm("AHD ~ Age + Chol", heart)
    screened = ms.learn("AHD ~ Age + Chol + MaxHR", heart, "lda", prepare=[ms.prep.screen(2)])
    for fit in (plain, screened):
        found = ms.validate(fit, repeats=1)
        assert str(found) and found.describe() and found.plot_kinds
    assert str(ms.compare({"a": plain, "b": ms.step("AHD ~ Age + Chol", heart)}, repeats=1))
    ms.report(plain, tmp_path / "plain.html")


def test_every_seed_gives_one_calibration_curve(liver):
    fit = ms.step("disease ~ .", liver)
    curves = [ms.calibration(ms.validate(fit, seed=seed)).curve for seed in range(4)]
    at = [np.interp([0.5, 0.7, 0.8, 0.9], each["predicted"], each["observed"]) for each in curves]
    assert np.ptp(at, axis=0).max() < 0.03


def test_a_curve_exists_where_the_classes_do_not_overlap():
    risk = np.linspace(0.01, 0.99, 200)
    curve = ms.calibration(risk > 0.5, risk).curve
    assert curve["observed"].iloc[[10, -10]].tolist() == pytest.approx([0, 1], abs=0.01)


def test_a_bootstraps_curve_is_corrected_as_by_rms():
    formula = "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv"
    found = ms.validate(ms.glm(formula, dataset("MASS/birthwt")), method="bootstrap")
    curve, rms = ms.calibration(found).curve, r_answers("validation")["calibrate"]
    ours = np.interp(rms["predicted"], curve["predicted"], curve["observed"])
    assert ours == pytest.approx(rms["corrected"], abs=0.03)  # Its smoother is lowess.


def test_the_choice_of_threshold_is_validated():
    y, shift, found = np.arange(100) < 50, 0.5, []
    for seed in range(100):
        best = ms.roc(y, np.random.default_rng(seed).normal(size=100) + shift * y).best()
        true = special.ndtr(best.threshold) - special.ndtr(best.threshold - shift)
        found.append([true, *(e.sensitivity + e.specificity - 1 for e in (best, best.apparent))])
    true, validated, apparent = np.mean(found, axis=0)
    assert validated == pytest.approx(true, abs=0.03) and apparent > true + 0.08
    assert best.matrix.equals(best.apparent.matrix) and "cross-validated" in str(best)


def test_an_auc_of_one_has_an_interval():
    y = np.arange(40) < 10
    found = ms.roc(y, y + np.arange(40) / 100)
    assert found.auc == 1 and found.ci == pytest.approx((0.7225, 1), abs=1e-4) and not found.notes


@pytest.mark.parametrize("judge", [ms.validate, ms.roc])
def test_filled_values_are_counted_and_an_empty_column_refused(judge, heart):
    fit = ms.glm("AHD ~ Age + Chol", heart[:150], prepare=[ms.prep.impute("median")])
    new = heart[150:]
    found = judge(fit, data=new.assign(Chol=new["Chol"].mask(new.index < 190)))
    assert "Imputation filled 40 values here: 40 of Chol." in found.notes
    with pytest.raises(ms.ModelselError, match="Every value of 'Chol' is missing in data"):
        judge(fit, data=new.assign(Chol=np.nan))


def test_a_clearly_wrong_slope_and_one_that_hangs_on_a_row_are_cautions(tmp_path):
    def rows(seed, n, effect):
        random = np.random.default_rng(seed)
        x = random.normal(size=n)
        return pd.DataFrame({"x": x, "y": random.logistic(size=n) < effect * x})

    fit, outlier = ms.glm("y ~ x", rows(0, 3000, 1)), pd.DataFrame({"x": [25], "y": False}, [999])
    for new, words in (
        (rows(1, 600, 1.5), "is clearly above 1"),
        (pd.concat([rows(1, 200, 1), outlier]), "hangs on one row"),
    ):
        found = ms.validate(fit, data=new)
        assert all(words in " ".join(each.notes) for each in (found, ms.calibration(found)))
        text = ms.report(fit, tmp_path / "slope.html", validation=found).read_text()
        assert words in text[text.rindex(">Cautions<") :]
    assert "labelled 999" in " ".join(found.notes) and "labelled 999" not in text
    assert not ms.validate(fit, data=rows(1, 200, 1)).notes

"""Confusion matrices, decision curves, and weights in every judge."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics

import modelsel as ms

DOSES = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6], "dead": [1, 4, 9, 7, 18, 20], "n": 20})


@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), min_size=8))
def test_confusion_agrees_with_scikit_learn(pairs):
    y, said = map(list, zip(*pairs, strict=True))
    assume(len(set(y)) == len(set(said)) == 3)
    found = ms.confusion(y, said)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, said)
    assert found.matrix.to_numpy().tolist() == metrics.confusion_matrix(y, said).tolist()
    rates = np.array([found.precision, found.sensitivity, found.f1])
    assert rates == pytest.approx(np.array([precision, recall, f1]))
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(y, said))
    assert found.balanced_accuracy == pytest.approx(recall.mean())
    assert found.geometric_mean == pytest.approx(recall.prod() ** (1 / 3))
    rows = found.tidy().dropna()
    assert rows["estimate"].between(rows["conf_low"], rows["conf_high"]).all()


def test_accuracy_stands_beside_the_majority_rate(liver):
    text = str(ms.confusion(ms.validate(ms.glm("disease ~ .", liver), method="loo")))
    assert "Accuracy 72.2%" in text and "71.5%" in text and "not clearly better" in text


def test_thresholds_and_flags():
    y, score = ["no", "yes", "yes", "no", None], np.array([0.1, 0.3, 0.9, 0.6, 0.2])
    for found in (ms.confusion(y, score, 0.3), ms.confusion(y, score >= 0.3)):
        assert found.matrix.to_numpy().tolist() == [[1, 1], [0, 2]]
    assert ms.confusion(y, ["no"] * 5, event="no").sensitivity == 1
    assert np.isnan(ms.confusion(y, ["no"] * 5).precision)
    assert ms.confusion([1, 2, 2], [1, 2, 1]).sensitivity.to_dict() == {1: 1, 2: 0.5}
    assert ms.confusion(["no"] * 2, ["no"] * 2).accuracy == 1
    with pytest.raises(ms.ModelselError, match="threshold="):
        ms.confusion(y, score)
    with pytest.raises(ms.ModelselError, match="same labels"):
        ms.confusion(y, [0, 1, 1, 0, 0])
    with pytest.raises(ms.ModelselError, match="from 0 to 1"):
        ms.confusion(ms.glm("cbind(dead, n - dead) ~ dose", DOSES), threshold=50)


def test_net_benefit_by_its_definition(heart):
    fit = ms.glm("AHD ~ Age + MaxHR", heart)
    ill, risk = heart["AHD"] == "Yes", fit.predict()
    for row in ms.decision_curve(fit).tidy()[::9].itertuples():
        worth = np.where(ill, 1, -row.threshold / (1 - row.threshold))
        gains = worth * (risk >= row.threshold)
        assert (row.net_benefit, row.treat_all) == pytest.approx((gains.mean(), worth.mean()))
        reach = 1.959964 * gains.std(ddof=0) / len(gains) ** 0.5
        assert row.conf_high - row.net_benefit == pytest.approx(reach)


def test_a_lead_in_net_benefit_is_clear_only_by_both_score_tests(heart):
    fit = ms.glm("AHD ~ Age + MaxHR", heart)
    ill, risk, verdicts = heart["AHD"] == "Yes", fit.predict(), []
    for t in np.arange(2, 9) / 10:
        above, below = (
            (rows.mean() - t) / np.sqrt(t * (1 - t) / len(rows))
            for rows in (ill[risk >= t], ill[risk < t])
        )
        verdicts.append(above > 1.96 and below < -1.96)
        assert ("is clear" in ms.decision_curve(fit, thresholds=[t]).reading) == verdicts[-1]
    assert any(verdicts) and not all(verdicts)


def test_noise_has_no_clear_net_benefit():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(300, 3)), columns=list("abc"))
    fit = ms.glm("y ~ .", noise.assign(y=random.random(300) < 0.3))
    assert "nowhere clear" in ms.decision_curve(ms.validate(fit, repeats=1)).reading


def _tallied():
    counts = np.concatenate([DOSES["dead"], DOSES["n"] - DOSES["dead"]])
    return pd.DataFrame({"dose": [*DOSES["dose"]] * 2, "y": np.repeat([1, 0], 6), "w": counts})


@pytest.mark.parametrize("judge", [ms.roc, ms.confusion, ms.calibration, ms.decision_curve])
def test_counts_are_judged_as_the_patients_they_stand_for(judge):
    tallied = _tallied()
    patients = tallied.loc[tallied.index.repeat(tallied["w"])]
    expected = judge(ms.glm("y ~ dose", patients)).tidy().select_dtypes(float).to_numpy()
    for fit in (
        ms.glm("y ~ dose", tallied, weights="w", weight_type="precision"),
        ms.glm("cbind(dead, n - dead) ~ dose", DOSES),
        ms.glm("I(dead / n) ~ dose", DOSES, weights="n", family="binomial"),
    ):
        found = judge(fit).tidy().select_dtypes(float).to_numpy()
        assert found == pytest.approx(expected, abs=1e-7, nan_ok=True)


def test_the_scale_of_fractional_weights_does_not_matter(heart):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(heart))
    small, large = (
        ms.glm("AHD ~ Age", heart, weights=k * weights, weight_type="precision") for k in (1, 100)
    )
    expected = metrics.roc_auc_score(heart["AHD"] == "Yes", heart["Age"], sample_weight=weights)
    assert ms.roc(small).auc == pytest.approx(expected)
    assert ms.roc(small).ci == pytest.approx(ms.roc(large).ci)


@pytest.mark.parametrize("judge", [ms.roc, ms.confusion, ms.calibration, ms.decision_curve])
def test_results_show_and_draw(judge, heart):
    result = judge(ms.glm("AHD ~ Age + Sex", heart))
    assert max(map(len, str(result).splitlines())) <= 80
    assert "AHD (apparent)" in result.plot().get_title("left")


def test_constant_predictions_have_no_slope_or_curve(heart):
    found = ms.calibration(ms.glm("AHD ~ 1", heart))
    assert np.isnan(found.slope) and found.curve.empty and "no slope" in found.notes[-1]
    assert found.plot().get_xlim() == (0, 1)

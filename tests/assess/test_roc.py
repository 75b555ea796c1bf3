from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import modelsel as ms
from tests.support import dataset, r_answers

CASES = r_answers("assess")["delong"]
X = np.arange(1.0, 13)
Y = [0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1]


@cache
def fits(name):
    case = CASES[name]
    data = dataset(name)[case["columns"]].dropna()
    return data, *(ms.glm(formula, data, event=case["event"]) for formula in case["formulas"])


@pytest.mark.parametrize("name", CASES)
def test_delong_is_procs(name):
    (data, *models), case = fits(name), CASES[name]
    large, small = map(ms.roc, models)
    for curve, expected in ((large, case["large"]), (small, case["small"])):
        assert [curve.ci[0], curve.auc, curve.ci[1]] == pytest.approx(expected, abs=1e-9)
    paired = large.test(small)
    assert [paired.statistic, paired.p_value] == pytest.approx(case["paired"], abs=1e-9)
    assert paired.ci == pytest.approx(case["paired_ci"], abs=1e-9)
    unpaired = ms.roc(models[0], data[::2]).test(ms.roc(models[1], data[1::2]))
    assert not unpaired.paired
    assert [unpaired.statistic, unpaired.p_value] == pytest.approx(case["unpaired"], abs=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_thresholds_are_procs(name):
    curve, case = ms.roc(fits(name)[1]), CASES[name]
    for chosen, expected in ((curve.best(), "youden"), (curve.best(cost_fn=3.1), "costly")):
        best = chosen.apparent
        assert chosen.matrix.equals(best.matrix) and chosen.threshold == best.threshold
        found = [best.threshold, best.sensitivity, best.specificity, best.precision, best.npv]
        found = [value if np.isfinite(value) else None for value in found]  # as JSON has them
        assert found == pytest.approx(list(case[expected].values()), abs=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_calibration_is_rs(name):
    data, case = fits(name)[0], CASES[name]
    found = ms.calibration(ms.glm(case["formulas"][0], data[::2], event=case["event"]), data[1::2])
    expected = [case["slope"], case["intercept"], case["brier"]]
    assert [found.slope, found.intercept, found.brier] == pytest.approx(expected, abs=1e-6)


def test_a_backwards_score_is_not_flipped():
    forward, backward = ms.roc(Y, X), ms.roc(Y, -X)
    assert (forward.auc, *forward.ci) == pytest.approx((0.77778, 0.49384, 1), abs=1e-5)
    assert backward.auc == pytest.approx(2 / 9)
    assert "not flipped" in backward.notes[0] and not forward.notes


@pytest.mark.parametrize(
    ("name", "formula", "expected", "p_value"),
    [
        ("heart", "AHD ~ .", (0.9328, 0.9038, 0.9619), 0.47369),
        ("liver", "disease ~ .", (0.7679, 0.7292, 0.8066), 0.78909),
    ],
)
def test_selected_against_full(name, formula, expected, p_value):
    data = dataset(name)
    selected = ms.roc(ms.step(formula, data, direction="backward"))
    assert (selected.auc, *selected.ci) == pytest.approx(expected, abs=5e-5)
    assert selected.test(ms.roc(ms.glm(formula, data))).p_value == pytest.approx(p_value, abs=5e-6)


def test_a_wanted_rate_is_reached_with_the_most_of_the_other():
    curve = ms.roc(Y, X)
    best = curve.best(sensitivity=0.8).apparent
    assert (best.threshold, best.sensitivity, best.specificity) == (5.5, 5 / 6, 4 / 6)
    best = curve.best(specificity=0.8).apparent
    assert (best.threshold, best.sensitivity, best.specificity) == (7.5, 4 / 6, 5 / 6)


def test_labels_gaps_and_indexes():
    text = pd.Series(np.where(Y, "Dead", "alive"), index=range(100, 112))
    score = pd.Series(X, text.index)
    assert ms.roc(text, score[::-1]).auc == pytest.approx(7 / 9)
    assert ms.roc(text, score, event="alive").auc == pytest.approx(2 / 9)
    gappy = ms.roc([*text, None, "Dead"], [*X, 0.0, None])
    assert gappy.auc == pytest.approx(7 / 9)
    assert "12 rows (2 left out)" in str(gappy)
    assert ms.roc(pd.array([*Y, None], "boolean"), pd.array([*X, 3], "Int64")).auc == gappy.auc


def test_a_frame_of_one_column_is_matched_by_index():
    frame = pd.DataFrame({"y": Y, "x": X})
    shuffled = frame.sample(frac=1, random_state=0)
    for y, score in ((shuffled["y"], shuffled[["x"]]), (shuffled[["y"]], frame["x"])):
        assert ms.roc(y, score).auc == pytest.approx(7 / 9)
    assert ms.confusion(shuffled["y"], shuffled[["y"]]).accuracy == 1


def test_predictions_for_the_rows_used_line_up(liver):
    fit = ms.glm("disease ~ .", liver)
    own, given = ms.roc(fit), ms.roc(liver["disease"], fit.predict())
    assert given.auc == own.auc
    assert own.test(given).paired and own.test(given).p_value == 1
    assert "apparent" in str(own) and "apparent" in str(ms.roc(fit, liver))
    assert "apparent" not in str(ms.roc(fit, liver.assign(Age=liver.Age + 1)))


def test_curves_with_most_rows_in_common_are_paired_on_those(liver):
    full, age = (ms.glm(formula, liver) for formula in ("disease ~ .", "disease ~ Age"))
    found = ms.roc(full).test(ms.roc(age))
    shared = liver.dropna()
    assert found.p_value == pytest.approx(ms.roc(full, shared).test(ms.roc(age, shared)).p_value)
    assert "579 rows" in found.notes[0]


def test_the_same_rows_under_other_weights_are_not_taken_for_another_study(liver):
    plain, weighted = (
        ms.roc(ms.glm("disease ~ Age", liver, **options))
        for options in ({}, {"weights": "Albumin", "weight_type": "precision"})
    )
    with pytest.raises(ms.ModelselError, match="same rows but different weights"):
        plain.test(weighted)


def test_a_line_fitted_to_two_levels_has_a_curve(liver):
    liver["ill"] = (liver["disease"] == "yes") * 1
    for outcome in ("disease", "ill"):
        fit = ms.lm(f"{outcome} ~ Age + Albumin", liver)
        assert ms.roc(fit).auc == pytest.approx(roc_auc_score(liver["ill"], fit.predict()))


def test_each_class_against_the_rest(heart):
    fit = ms.glm("ChestPain ~ Age + MaxHR", heart)
    found, risks = ms.roc(fit), fit.predict()
    for name, curve in found.by_class.items():
        assert curve.auc == pytest.approx(roc_auc_score(heart["ChestPain"] == name, risks[name]))
    assert found.auc == pytest.approx(np.mean([each.auc for each in found.by_class.values()]))
    assert ms.roc(heart["ChestPain"], risks.iloc[:, ::-1]).auc == pytest.approx(found.auc)
    legend = found.plot(label="Model").get_legend().texts
    assert [text.get_text().partition(":")[0] for text in legend] == [f"Model, {c}" for c in risks]
    with pytest.raises(ms.ModelselError, match="by_class"):
        found.best()


def test_curves_share_a_plot():
    ax = ms.roc(Y, -X).plot(ax=ms.roc(Y, X).plot(label="x"), label="$minus$")
    labels = [text.get_text() for text in ax.get_legend().texts]
    assert labels == ["x: AUC 0.778 (0.494 to 1.000)", "$minus$: AUC 0.222 (0.000 to 0.506)"]
    assert len({line.get_color() for line in ax.lines}) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ms.roc(Y), "needs a fit, or outcomes"),
        (lambda: ms.roc(Y, X[1:]), "12 values but score has 11"),
        (lambda: ms.roc([1] * 12, X), "1 in every row"),
        (lambda: ms.roc([1, 0], [1, None]), "more than one class"),
        (lambda: ms.roc(np.add(Y, 1), X), "event=1 or event=2"),
        (lambda: ms.roc(list("abc") * 4, X), "give event="),
        (lambda: ms.roc(np.arange(60), np.arange(60) % 2), "outcomes first"),
        (lambda: ms.roc([0, 1], ["low", "high"]), "'low'"),
        (lambda: ms.roc([0, 1], np.eye(2)), "one value for each row"),
        (lambda: ms.roc(pd.Series(Y), pd.Series(X, range(5, 17))), "indexes"),
        (lambda: ms.roc(ms.lm("x ~ y", {"x": X, "y": Y})), "modelled as a number"),
        (lambda: ms.roc(Y, X).best(cost_fp=0), "positive"),
        (lambda: ms.roc(Y, X).best(cost_fp=2, sensitivity=0.9), "only one"),
        (lambda: ms.roc(Y, X).test(ms.roc(Y[::-1], X), paired=True), "same rows"),
        (lambda: ms.roc(Y, X).test(ms.roc(Y, X), paired="no"), "True or False"),
        (lambda: ms.roc(Y, X, data={"x": X}), "leave out data="),
        (lambda: ms.confusion(Y, Y, data={"x": X}), "leave out data="),
        (lambda: ms.roc(ms.glm("y ~ x", {"x": X, "y": Y}), X, data={}), "its own predictions"),
        (
            lambda: ms.bias_variance(
                {1: ms.lm("y ~ x", {"x": X, "y": X**2}, weights=X, weight_type="precision")}, abs
            ),
            "alike",
        ),
        (lambda: ms.calibration(Y, X), "between 0 and 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ms.ModelselError, match=message):
        call()


@pytest.mark.parametrize("seed", range(40))
def test_equal_rows_get_equal_predictions_and_so_stay_tied(seed):
    random = np.random.default_rng(seed)
    rows, width = random.integers(30, 400), random.integers(2, 9)
    x = pd.DataFrame(random.integers(0, 2, (rows, width)) * random.normal(size=width)).add_prefix(
        "x"
    )
    data = x.assign(y=random.integers(0, 2, rows))
    rotated = ms.glm("y ~ .", data, prepare=[ms.prep.pca(1)])
    for fit in (ms.glm("y ~ .", data), ms.lasso("y ~ .", data, lambdas=0.001), rotated):
        assert fit.predict().groupby([x[name] for name in x]).nunique().max() == 1

"""Promises that hold only if several parts agree."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms


def test_training_rows_are_not_called_new(liver):
    formula = "disease ~ Age + Albumin_and_Globulin_Ratio"
    train, test = ms.split(liver)
    fit = ms.glm(formula, train)
    for own in (train[::-1], train[:99], train.dropna().reset_index(drop=True)):
        assert "apparent" in ms.roc(fit, own).table().title
    assert "new data" in ms.roc(fit, test).table().title and not ms.roc(fit, test).notes
    assert f"include the {fit.nobs} that" in ms.validate(fit, data=liver).notes[0]


def test_new_patients_who_share_values_with_old_ones_are_new(liver):
    fit = ms.glm("disease ~ Gender", liver[:400])
    assert "new data" in ms.roc(fit, liver[400:].reset_index(drop=True)).table().title


def test_an_event_spelt_otherwise_is_not_one_of_the_rest(heart):
    fit = ms.glm("ChestPain ~ Age", heart, event=heart["ChestPain"][0])
    in_capitals = heart.assign(ChestPain=heart["ChestPain"].str.upper())
    assert ms.confusion(fit, in_capitals).tidy().equals(ms.confusion(fit, heart).tidy())
    with pytest.raises(ms.ModelselError, match="Did you mean"):
        ms.confusion(fit, in_capitals.astype({"ChestPain": "category"}))


def test_outcomes_can_be_given_by_name():
    y, score = [0, 0, 1, 1], [0.1, 0.5, 0.4, 0.9]
    assert ms.roc(y=y, score=score).auc == 0.75
    assert ms.confusion(y=y, predicted=[0, 1, 1, 1]).accuracy == 0.75
    assert ms.calibration(y=y, probability=score).brier == pytest.approx(0.1575)


def test_text_does_not_turn_a_switch_on(heart):
    for function, switch in ((ms.glm, "firth"), (ms.lasso, "relax"), (ms.lasso, "whole_terms")):
        with pytest.raises(ms.ModelselError, match=f"{switch} must be True or False"):
            function("AHD ~ Age", heart, **{switch: "no"})
    assert isinstance(ms.glm("AHD ~ Age", heart, firth=np.True_), ms.Fit)


def test_compare_ranks_by_the_metric_asked_for_and_speaks_only_of_what_it_shows(heart):
    fits = {
        "glm": ms.glm("AHD ~ Age", heart),
        "tree": ms.learn("AHD ~ MaxHR + Chol", heart, "tree"),
    }
    found = ms.compare(fits, metric="accuracy", folds=3, repeats=2)
    scores = found.tidy().query("metric == 'accuracy' and model != 'baseline'")
    assert found.ranking == scores.sort_values("estimate", ascending=False)["model"].tolist()
    assert "By accuracy" in str(found) and "AIC" not in str(found) and "chance" not in str(found)
    assert "no chance" in str(ms.compare(fits, metric="log_loss", folds=3, repeats=1))
    with pytest.raises(ms.ModelselError, match="use 'auc'"):
        ms.compare(fits, metric="rmse", folds=3, repeats=1)


def test_rows_given_no_chance_are_counted_for_one_repeat(heart):
    data = heart.assign(x=np.random.default_rng(0).random(len(heart)))
    checked = ms.validate(ms.learn("AHD ~ x", data, "knn", options={"n_neighbors": 1}), folds=3)
    errors = round(len(heart) * (1 - checked.estimates["accuracy"].estimate))
    assert f" {errors} rows the model gave no chance" in checked.notes[0]


@pytest.mark.parametrize("search", [ms.step, ms.subsets, ms.lasso])
def test_a_reports_labels_reach_every_table_and_chart(search, heart, tmp_path, monkeypatch):
    drawn = []

    def read(drawing, *_, **__):
        texts = drawing.get_figure(root=True).findobj(lambda each: hasattr(each, "get_text"))
        drawn.extend(each.get_text() for each in texts)
        return b""

    monkeypatch.setattr("modelsel.reporting.report.blocks.image_bytes", read)
    labels = {"AHD": "Disease", "ChestPain": "Pain", "MaxHR": "Pulse", "Fbs": "Sugar"}
    fit = search("AHD ~ ChestPain + MaxHR + Fbs", heart)
    checked = ms.validate(fit, folds=3, repeats=1)
    path = ms.report(fit, tmp_path / "r.html", validation=checked, labels=labels)
    before_equation = path.read_text(encoding="utf-8").rpartition(">Prediction equation<")[0]
    assert "Stability of the model for Disease" in before_equation
    assert [name for name in labels if name in before_equation + " ".join(drawn)] == []


def test_a_learners_table_takes_labels(heart):
    for fit in (ms.learn("AHD ~ Sex", heart, "lda"), ms.chow_liu("AHD ~ Sex + Fbs", heart)):
        assert fit.table(labels={"Sex": "Sex at birth"}).rows[0].cells[0] == "Sex at birth"


def test_the_baseline_does_not_depend_on_the_order_of_the_models(heart):
    formulas = ("Ca ~ Sex", "Ca ~ Sex + offset(log(Age))")
    fits = [(text, ms.glm(text, heart, family="poisson")) for text in formulas]
    one, two = (ms.compare(dict(order), folds=3, repeats=1) for order in (fits, fits[::-1]))
    assert one.estimates["baseline"]["rmse"] == two.estimates["baseline"]["rmse"]


@pytest.mark.parametrize("is_saved", [False, True])
def test_dates_and_numbers_cannot_stand_in_for_each_other(heart, tmp_path, is_saved):
    data = heart.assign(seen=pd.to_datetime(heart.Chol + 18_000, unit="D"))
    fit = ms.glm("AHD ~ Age + seen", data)
    fit = ms.load(ms.save(fit, tmp_path / "model.json")) if is_saved else fit
    with pytest.raises(ms.ModelselError, match=r"'Age' holds dates, but .* fitted to numbers"):
        fit.predict(data.assign(Age=data.seen))
    with pytest.raises(ms.ModelselError, match=r"'seen' holds numbers, but .* fitted to dates"):
        ms.validate(fit, data=data.assign(seen=2020))
    assert fit.predict(data.assign(seen=np.nan)).isna().all()
    as_objects = data.assign(seen=data.seen.dt.date)
    np.testing.assert_array_equal(fit.predict(as_objects), fit.predict(data))


@pytest.mark.parametrize(("fitted", "new"), [(int, bool), (bool, int)])
def test_an_outcome_of_ones_matches_one_of_trues(heart, fitted, new):
    ill = heart.AHD == "Yes"
    fit = ms.glm("ill ~ Age", heart.assign(ill=ill.astype(fitted)))
    assert ms.roc(fit, heart.assign(ill=ill.astype(new))).auc == ms.roc(fit).auc


def test_a_value_that_is_no_word_gets_no_spelling_hint(heart):
    fit = ms.glm("state ~ Age", heart.assign(state=np.where(heart.AHD == "Yes", "dead", "alive")))
    with pytest.raises(ms.ModelselError, match="Choose from 'alive' or 'dead'"):
        ms.roc(fit, heart.assign(state=False))

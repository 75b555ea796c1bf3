"""What every kind of fit promises: each verb gives its answer, or a refusal that is listed."""

import html
import io
import pickle
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.cli import main
from modelsel.reporting.report import blocks
from tests.kinds import KINDS, SAVABLE, data_of, fit_of, lasso_refit, said, saved, three_terms

pytestmark = pytest.mark.parametrize("kind", KINDS)


def predicted(fit, new=None):
    has_classes = fit.outcome.classes and not fit.cohort.n_sets
    return fit.predict(new, type="class") if has_classes else said(fit, new)


def n_rows(kind):
    """A counted row is one row of the data, but several observations."""
    return (data_of(kind)["Ca"] > 0).sum() if kind == "counted" else fit_of(kind).nobs


def test_predictions_follow_the_rows_and_need_only_the_models_columns(kind):
    fit, data = fit_of(kind), data_of(kind)
    own = predicted(fit)
    assert len(own) == n_rows(kind) and own.notna().all()
    needed = [*fit.model.pipeline.inputs, *fit.procedure.formula.grouping]
    shuffled = data.loc[own.index, needed].sample(frac=1, random_state=0)
    pd.testing.assert_series_equal(predicted(fit, shuffled), own[shuffled.index])
    pd.testing.assert_series_equal(predicted(fit, shuffled[:1]), own[shuffled.index[:1]])


def test_probabilities_are_probabilities(kind):
    fit = fit_of(kind)
    if kind == "perceptron":
        with pytest.raises(ms.ModelselError, match='type="class"'):
            fit.predict()
    elif fit.kind.has_many_classes:
        assert_allclose(fit.predict().sum(axis=1), 1)
    elif fit.kind.gives_risks:
        assert fit.predict().between(0, 1).all()
    else:
        assert np.isfinite(said(fit)).all()


def test_pickles(kind):
    fit = fit_of(kind)
    pd.testing.assert_series_equal(predicted(pickle.loads(pickle.dumps(fit))), predicted(fit))


def test_displays(kind):
    fit = fit_of(kind)
    assert max(map(len, repr(fit).splitlines())) <= 80
    assert fit.outcome.label in fit.table().title
    assert "<table" in fit._repr_mimebundle_()["text/html"]
    assert len(fit.tidy()) > 0
    assert all(note.endswith(".") for note in fit.notes)


def test_compare_gives_the_figures_of_validate(kind):
    fit, options = fit_of(kind), {"folds": 3, "repeats": 1}
    alone = ms.validate(fit, **options).tidy().set_index("metric")["estimate"]
    together = ms.compare({"one": fit, "other": fit}, **options).tidy()
    together = together.query("model == 'one'").set_index("metric")["estimate"]
    shared = alone.index.intersection(together.index)
    assert len(shared) >= 2 and alone.notna().all()
    assert_allclose(together[shared], alone[shared])


def refused(verb, *arguments, **options):
    try:
        verb(*arguments, **options)
    except ms.ModelselError as error:
        return str(error).endswith((".", "?"))
    return False


def is_by_likelihood(kind):
    return KINDS[kind][0] in (ms.lm, ms.glm, ms.cox, ms.step, ms.subsets, lasso_refit, three_terms)


def has_equation_alone(kind):
    return KINDS[kind][0] is ms.lasso or kind in ("shrunk", "recalibrated")


def is_balanced(kind):
    return kind in ("step", "step_classes", "lasso_balanced", "tree_balanced")


def test_tables_and_sentences_of_effects(kind):
    fit = fit_of(kind)
    if KINDS[kind][0] in (ms.learn, ms.chow_liu):
        assert refused(ms.table, fit)
        return
    both = ms.table({"one": fit, "other": fit}, crude=True)
    shown = both.tidy().query("model == 'one'")
    derived = shown["term"][~shown["term"].isin(fit.tidy()["term"])]  # a curve's rise, or a level's
    assert len(shown) and {term.rpartition(": ")[0] for term in derived} <= set(fit.terms)
    assert "Crude" in both.to_text() and "<table" in both.to_html()
    assert fit.explain().endswith(".")


def test_intervals_and_tests(kind):
    fit = fit_of(kind)
    if not is_by_likelihood(kind):
        assert refused(ms.anova, fit) and refused(ms.vif, fit) and refused(fit.table, ci="wald")
        return
    found = fit.tidy().dropna()
    assert (found["conf_low"] < found["estimate"]).all()
    assert (found["estimate"] < found["conf_high"]).all()
    assert "Coefficients" in fit.summary() and len(fit.residuals()) == n_rows(kind)
    if is_balanced(kind):
        assert refused(ms.anova, fit) and refused(fit.tidy, ci="profile")
    else:
        assert set(ms.anova(fit).tidy()["term"]) <= set(fit.terms)
        if fit.statistics.is_robust or fit.model.mixed:
            assert refused(fit.tidy, ci="profile")
        else:
            assert len(fit.tidy(ci="profile")) == len(fit.tidy())
    assert refused(ms.vif, fit) if kind in ("separated", "empty_cell") else len(ms.vif(fit).tidy())


def test_effects_and_means(kind):
    fit, data = fit_of(kind), data_of(kind)
    if not is_by_likelihood(kind):
        assert refused(ms.effects, fit) and refused(ms.means, fit, "Age")
        assert refused(ms.subgroups, fit, "Age", by="Sex")
        return
    if fit.cohort.n_sets:
        assert refused(ms.effects, fit) and refused(ms.means, fit, "Sex")
        assert_allclose(ms.effects(fit, scale="link").tidy()["estimate"], fit.coef)
        return
    found = ms.effects(fit, ci="wald" if kind == "filled_once" else None)
    numbers, name = found.tidy().dropna(), found.tidy()["term"].iloc[0]
    assert (numbers["conf_low"] < numbers["estimate"]).all() and len(numbers) + (
        kind == "empty_cell"
    )
    assert max(map(len, repr(found).splitlines())) <= 80 and found.plot().has_data()
    rows, value = data.loc[predicted(fit).index], data[name].iloc[0]
    weights = rows.eval(
        {"sampled": "Chol", "counted": "Ca", "trials": "ncases + ncontrols"}.get(kind, "1")
    )
    each = fit.predict(rows.assign(**{name: value}).drop(columns=[*fit.procedure.formula.grouping]))
    expected = np.average(each, axis=0, weights=weights * np.ones(len(rows)))
    if kind not in ("neighbours", "imputed"):  # whose filled values would follow the one set
        assert_allclose(ms.means(fit, name, at={name: value}).tidy()["estimate"], expected)


def test_plots(kind):
    fit, function = fit_of(kind), KINDS[kind][0]
    kinds = {ms.step: ["grid"], ms.subsets: ["path"]}.get(function, [])
    if is_by_likelihood(kind):
        kinds += ["forest", "effect"]
        if is_balanced(kind) or fit.kind.has_many_classes or fit.cohort.n_sets:
            assert refused(fit.plot, "diagnostics")
        else:
            kinds.append("diagnostics")
    if function is ms.lasso and len(fit.cv) == 1:
        assert refused(fit.plot)
        return
    kinds += ["groups"] * bool(fit.model.mixed)
    kinds += ["path"] * (function is ms.lasso)
    for drawing in (fit.plot(), *map(fit.plot, kinds)):
        assert any(axes.has_data() for axes in drawing.get_figure(root=True).axes)
    assert refused(fit.plot, "pie")


def test_judging_on_new_rows(kind):
    fit, data = fit_of(kind), data_of(kind)
    has_classes = fit.kind.gives_risks or (fit.event is not None and not fit.cohort.n_sets)
    has_risks = (fit.kind.gives_risks and kind != "perceptron") or fit.horizon
    works = {
        ms.roc: has_classes,
        ms.confusion: has_classes,
        ms.calibration: kind != "perceptron" and not fit.cohort.n_sets,
        ms.decision_curve: has_risks and not fit.kind.has_many_classes,
    }
    for verb, is_possible in works.items():
        assert len(verb(fit, data).tidy()) if is_possible else refused(verb, fit, data)
    assert np.isfinite(ms.validate(fit, data=data).tidy()["estimate"]).any()


def test_reports(kind, tmp_path, monkeypatch):
    def close(drawing, *_, **__):
        plt.close(drawing.get_figure(root=True))
        return b""

    monkeypatch.setattr(blocks, "image_bytes", close)  # rendering would take most of the time
    fit = fit_of(kind)
    path = ms.report(fit, tmp_path / "r.html", validation=ms.validate(fit, folds=3, repeats=1))
    text = html.unescape(re.sub("<[^>]*>", "", path.read_text(encoding="utf-8")))
    assert f"We modelled {fit.outcome.label}" in text and "Validation of the model" in text
    assert not re.search(r"\bms\.[a-z]|\bnan\b", text.partition("Summary")[2])
    has_equation = kind != "transformer" and KINDS[kind][0] not in (ms.learn, ms.chow_liu)
    expected = {
        "section on the prediction equation": not has_equation,
        "forest plot": has_equation_alone(kind) or kind == "filled_once",
        "chart of the penalty": KINDS[kind][0] is ms.lasso and len(fit.cv) == 1,
        "decision curve": fit.kind.has_many_classes or kind == "perceptron",
        "calibration curve": kind == "perceptron" or fit.cohort.n_sets,
    }
    assert set(re.findall(r"There is no (.*?)\.", text)) == {x for x in expected if expected[x]}


def test_the_command_line_predicts_as_the_fit_does(kind, tmp_path, capsys):
    fit, data = fit_of(kind), data_of(kind)
    if kind not in SAVABLE:
        assert refused(ms.save, fit, tmp_path / "model.json")
        return
    data.to_parquet(tmp_path / "new.parquet")
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(saved(fit, tmp_path / "model.json")), str(tmp_path / "new.parquet")])
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert_allclose(
        printed.filter(regex="probability|estimate|log_odds").squeeze(), said(fit, data)
    )

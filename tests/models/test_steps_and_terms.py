"""What a table shows by default of each number, and tables of the exposure alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from tests.support import dataset


def rows(table):
    return {row.cells[0]: row.cells[1:] for row in table.rows}


@given(st.floats(-5, 5))
def test_the_step_is_the_largest_power_of_ten_within_the_quartiles(power):
    heart = dataset("heart")
    x = heart.Age * 10**power
    fit = ms.lm("y ~ x", {"y": heart.MaxHR, "x": x})
    label, estimate, *_ = fit.table(digits=9).rows[1].cells
    step, width = (
        float(label.partition("per ")[2].replace(",", "") or 1),
        np.ptp(x.quantile([0.25, 0.75])),
    )
    assert step <= width * (1 + 1e-8) < 10 * step and np.log10(step).round(9) % 1 == 0
    assert float(estimate) == pytest.approx(step * fit.coef["x"])


def test_what_stays_per_one(heart):
    heart = heart.assign(rare=heart.Chol * (heart.Age > 68), one=np.tile([2.3, 2.3, 3.3], 101))
    fit = ms.glm("AHD ~ Age + I(Chol) + rare + one", heart)
    assert list(rows(fit.table())) == ["Age, per 10", "I(Chol)", "rare", "one"]
    assert next(iter(rows(fit.table(per=1)))) == "Age"
    assert "increase of 10 in Age" in fit.explain() and "of 1 in Age" in fit.explain(per=1)
    assert fit.tidy()["estimate"][1] == fit.coef["Age"]


def test_a_given_step_leaves_the_others_suited(heart):
    table = ms.glm("AHD ~ Age + Chol", heart).table(per={"Age": 5})
    assert list(rows(table)) == ["Age, per 5", "Chol, per 10"]


def test_models_share_steps_but_not_with_prepared_units(heart):
    narrow = ms.glm("AHD ~ Age", heart, subset="Age > 50 & Age < 60")
    scaled = ms.glm("AHD ~ Age", heart, prepare=[ms.prep.scale()])
    both = ms.table([ms.glm("AHD ~ Age", heart), narrow, scaled], digits=4)
    shown = rows(both.table())
    assert shown["Age, per 10"][2].startswith(f"{np.exp(10 * narrow.coef['Age']):.4f}")
    assert shown["Age, rescaled"][4].startswith(f"{np.exp(scaled.coef['Age']):.4f}")
    assert both.tidy()["estimate"][1] == pytest.approx(np.exp(narrow.coef["Age"]))


@pytest.mark.parametrize("formula", ["AHD ~ male + Age", "MaxHR ~ male * Age", "Slope ~ male"])
def test_a_column_of_zeros_and_ones_reads_as_its_factor(heart, formula, tmp_path):
    male = (heart.Sex == "Male").astype(int)
    number, factor = (
        ms.glm(formula, heart.assign(male=x)) for x in (male, male.astype("category"))
    )
    assert repr(number) == repr(factor) and number.explain() == factor.explain()
    assert repr(ms.load(ms.save(number, tmp_path / "model.json"))) == repr(factor)
    assert rows(number.table())["0"][0] == "97"
    assert [tick.get_text() for tick in number.plot("effect").get_xticklabels()] == ["0", "1"]


def test_the_exposure_alone(heart):
    fit = ms.lm("MaxHR ~ Sex * Age + ns(Chol, 2) + Thal", heart)
    table = fit.table(terms="Sex")
    assert set(table.rows) < set(fit.table().rows)
    assert [row.cells[0] for row in table.rows if not row.indent] == [
        "Sex, when Age is 0",
        "Sex × Age, per 10 of Age",
    ]
    assert "Adjusted for Age, Chol and Thal." in table.footer
    assert fit.table(terms=["Chol"]) == fit.table(terms="ns(Chol,2)")
    assert "Sex being" not in fit.explain(terms="Thal")
    assert "Adjusted for" in fit.plot(terms="Thal").get_xlabel().replace("\n", " ")


def test_the_exposure_across_models(heart):
    fits = {"Alone": ms.glm("AHD ~ Sex", heart), "Full": ms.glm("AHD ~ Sex + Age + Chol", heart)}
    both = ms.table(fits, terms="Sex", crude=True)
    assert list(rows(both.table())) == ["Sex", "Female", "Male"]
    assert both.tidy()["term"].tolist() == ["SexMale"] * 3
    assert both.table().footer[:2] == ("Alone: unadjusted.", "Full: adjusted for Age and Chol.")


@pytest.mark.parametrize(
    ("terms", "message"), [("sex", "Did you mean 'Sex'"), ([], "empty"), ("Fbs", "keep=")]
)
def test_bad_terms(heart, terms, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.step("AHD ~ Sex + Fbs", heart).table(terms=terms)


def test_a_lasso_says_that_it_is_shrunk(heart):
    fit = ms.lasso("AHD ~ Age + Sex", heart, lambdas=0.02)
    assert fit.table(terms="Sex").headers[-1].text == "Odds ratio (shrunk)"
    both = ms.table({"Lasso": fit, "Plain": ms.glm("AHD ~ Age + Sex", heart)})
    assert "Odds ratio (shrunk)" in [header.text for header in both.table().headers]
    assert both.notes[0].endswith("no intervals or p-values (Lasso).")


@pytest.mark.parametrize("name", ["liver", "heart", "fetal_health", "breast_cancer", "hepatitis"])
def test_example_data_label_only_their_own_columns(name):
    frame = getattr(ms.datasets, name)()
    assert set() < set(frame.attrs["labels"]) <= set(frame)

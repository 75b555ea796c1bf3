import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.interpretation.nomogram import Nomogram
from tests.kinds import fit_of
from tests.support import dataset, r_answers

HEART = dataset("heart").dropna()
AS_IN_R = {
    "logistic": ("AHD ~ Age + Sex + ChestPain + rcs(MaxHR, 4) + Ca", HEART, {}),
    "interaction": ("MaxHR ~ Age * Sex + pol(RestBP, 2) + log(Chol)", HEART, {}),
    "ordinal": ("Ca ~ Age + Thal + Oldpeak", HEART, {"family": "ordinal"}),
    "cox": (
        "Surv(days, status == 'death') ~ age + rcs(albumin, 3) + sex",
        dataset("cirrhosis"),
        {"family": "cox"},
    ),
}


def model(name):
    formula, data, options = AS_IN_R[name]
    return ms.glm(formula, data, **options)


@pytest.mark.parametrize("name", AS_IN_R)
def test_marks_and_points_are_those_of_rms(name):
    found, expected = Nomogram.of(model(name)), r_answers("clinic")["nomograms"][name]
    for ours, theirs in zip(found.rulers, expected["rulers"], strict=True):
        assert ours.name.startswith(theirs["name"])
        points = dict(zip(theirs["values"], theirs["points"], strict=True))
        assert dict(zip(ours.values, ours.points, strict=True)) == pytest.approx(points, abs=1e-4)
    assert found.per_unit == pytest.approx(expected["per_unit"], rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("AHD ~ Age + Sex", {}),
        ("Chol ~ Age + Sex", {"family": "gamma"}),
        ("AHD ~ Age + Sex + (1 | ChestPain)", {}),
        ("Surv(MaxHR, AHD) ~ Age + Sex", {"family": "cox"}),
        ("Ca ~ Age + Sex", {"family": "ordinal"}),
    ],
)
def test_a_total_stands_at_its_own_prediction(formula, options):
    """Each mark of a prediction is reached by some age, whose points then add up to its place."""
    fit = ms.glm(formula, HEART, **options)
    found, ages = Nomogram.of(fit), np.linspace(-400, 400, 80_001)
    (age, sex), ruler = found.rulers, found.predictions[-1]
    totals = np.polyval(np.polyfit(age.values, age.points, 1), ages) + sex.points[1]
    said = fit.predict(pd.DataFrame({"Age": ages, "Sex": sex.values[1]})).to_numpy()
    said, order = said.reshape(len(ages), -1)[:, -1], totals.argsort()
    assert len(ruler.values) > 3
    assert_allclose(np.interp(ruler.points, totals[order], said[order]), ruler.values, rtol=1e-4)


def test_a_logarithm_starts_above_zero_and_a_cut_is_marked_by_its_groups():
    terms = "log(Total_Bilirubin) + cut(Albumin, c(0, 3, 6)) + I(Age > 65)"
    bilirubin, albumin, age = Nomogram.of(ms.glm(f"disease ~ {terms}", dataset("liver"))).rulers
    assert bilirubin.values[:4] == (0.2, 0.5, 1, 2)
    assert albumin.marks == ("(0,3]", "(3,6]") and age.marks == ("otherwise", "> 65")


def test_two_numbers_that_interact_need_the_values_of_one():
    fit = ms.lm("MaxHR ~ Age * Chol", HEART)
    with pytest.raises(ms.ModelselError, match=r"at=\{'Chol'"):
        fit.plot("nomogram")
    names = [x.get_text() for x in fit.plot("nomogram", at={"Chol": [200, 300]}).get_yticklabels()]
    assert names[:4] == ["Points", "Age\n(Chol = 200)", "Age\n(Chol = 300)", "Total points"]


@pytest.mark.parametrize("kind", ["multinomial", "random_slopes", "separated"])
def test_models_that_have_none_are_refused(kind):
    with pytest.raises(ms.ModelselError, match="nomogram"):
        fit_of(kind).plot("nomogram")


@pytest.mark.parametrize("kind", ["lasso", "cox", "cox_step", "matched", "dates", "components"])
def test_a_loaded_model_of_any_other_kind_has_one(kind, tmp_path):
    loaded = ms.load(ms.save(fit_of(kind), tmp_path / "model.json"))
    assert max(ruler.points.max() for ruler in Nomogram.of(loaded).rulers) == pytest.approx(100)
    assert loaded.plot("nomogram").has_data()

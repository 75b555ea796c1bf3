"""Every result names a column by the label that the data carries."""

import pytest

import modelsel as ms

QUICK = {"folds": 3, "repeats": 1}
VERBS = {
    "roc": ms.roc,
    "calibration": ms.calibration,
    "decision_curve": ms.decision_curve,
    "confusion": ms.confusion,
    "validated": lambda fit: ms.roc(ms.validate(fit, **QUICK)),
    "compare": lambda fit: ms.compare({"a": fit, "b": fit.update(". ~ Age")}, **QUICK),
    "learning_curve": ms.learning_curve,
    "arrays": lambda fit: ms.roc(ms.datasets.heart()["AHD"], fit.predict()),
}


@pytest.mark.parametrize("verb", VERBS)
def test_titles(verb):
    found = VERBS[verb](ms.glm("AHD ~ Age + Chol", ms.datasets.heart()))
    assert "for heart disease" in found.table().title and "AHD" not in str(found)
    assert "for heart disease" in found.plot().get_title("left")


def test_a_measurement_and_its_axes():
    fit = ms.lm("MaxHR ~ Age", ms.datasets.heart())
    assert ms.calibration(fit).plot().get_xlabel() == "Predicted Peak heart rate"
    assert ms.validate(fit, **QUICK).table().title.endswith("for Peak heart rate")
    assert ms.anova(fit).table().title.endswith("for Peak heart rate")
    with pytest.raises(ms.ModelselError, match="'MaxHR' is modelled as a number"):
        ms.roc(fit)


@pytest.mark.parametrize("verb", [ms.proportional_hazards, ms.anova, ms.vif])
def test_tables_of_terms(verb):
    formula = "Surv(days, status) ~ log(bilirubin) + rcs(albumin, 3)"
    found = verb(ms.cox(formula, ms.datasets.cirrhosis(), event="death"))
    names = [row.cells[0] for row in found.table().rows]
    assert names[:2] == ["log(Bilirubin (mg/dL))", "Albumin (g/dL)"]
    assert found.tidy()["term"][0] == "log(bilirubin)"

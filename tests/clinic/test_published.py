from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import modelsel as ms
from tests.support import dataset

HEART, LIVER, COHORT = dataset("heart").dropna(), dataset("liver"), dataset("cirrhosis")
LEVELS = {name: list(HEART[name].cat.categories) for name in ("Sex", "Thal", "Slope")}
SIMPLE = {
    "formula": "disease ~ Age + Gender",
    "coefficients": {"(Intercept)": -0.3, "Age": 0.02, "GenderMale": 0.4},
    "family": "binomial",
    "levels": {"Gender": ["Female", "Male"]},
}
SURVIVAL = {
    "formula": "Surv(days, status) ~ age + log(bilirubin)",
    "coefficients": {"age": 0.04, "log(bilirubin)": 0.9},
    "family": "cox",
    "event": "death",
    "censored": ["censored", "transplant"],
    "survival": {365: 0.97, 1825: 0.8},
    "centre": 2.5,
}
TERMS = [
    "Age * Sex",
    "log(Chol):Thal",
    "I(RestBP > 140)",
    "cut(Oldpeak, c(-1, 1, 2, Inf))",
    "rcs(Age, c(40, 55, 70))",
    "ns(Chol, knots = 240, Boundary.knots = c(150, 350))",
    "I((RestBP - 130) / 10) + pol(Oldpeak, 2)",
    "offset(Ca / 5)",
]


@given(st.sets(st.sampled_from(TERMS), min_size=1, max_size=3))
def test_a_fits_own_coefficients_give_its_predictions(terms):
    formula = " + ".join(["MaxHR ~ Slope", *sorted(terms)])
    fit = ms.lm(formula, HEART)
    levels = {name: own for name, own in LEVELS.items() if name in formula}
    model = ms.published(formula, fit.coef.fillna(0), family="gaussian", levels=levels)
    assert_allclose(model.predict(HEART), fit.predict(HEART), rtol=1e-10)


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_several_classes(family):
    fit = ms.glm("Ca ~ Age + Sex", HEART, family=family)
    coef = pd.concat([fit.thresholds, fit.coef]) if family == "ordinal" else fit.coef
    levels = {"Ca": [0, 1, 2, 3], "Sex": LEVELS["Sex"]}
    model = ms.published("Ca ~ Age + Sex", coef, family=family, levels=levels)
    theirs, ours = (ms.validate(each, data=HEART).tidy()["estimate"] for each in (model, fit))
    assert_allclose(theirs, ours)


@pytest.mark.parametrize(
    "spelling", [{"yes": "yes", "no": "no"}, {"yes": 1, "no": 0}, {"yes": "died", "no": "survived"}]
)
def test_the_cohort_says_how_the_outcome_is_spelt(spelling):
    cohort = LIVER.assign(disease=LIVER["disease"].astype(str).map(spelling))
    risks = special.expit(-0.3 + 0.02 * LIVER["Age"] + 0.4 * (LIVER["Gender"] == "Male"))
    events = (LIVER["disease"] == "yes").to_numpy()
    found = ms.validate(ms.published(**SIMPLE), data=cohort).estimates
    assert found["observed_expected"].estimate == pytest.approx(events.sum() / risks.sum())
    assert found["brier"].estimate == pytest.approx(np.mean((events - risks) ** 2))
    assert ms.recalibrate(ms.published(**SIMPLE), cohort).event == spelling["yes"]


def test_an_unclear_event_is_asked_for():
    cohort = LIVER.assign(disease=np.where(LIVER["disease"] == "yes", 1, 2))
    with pytest.raises(ms.ModelselError, match="give event=1 or event=2"):
        ms.roc(ms.published(**SIMPLE), cohort)
    assert ms.roc(ms.published(**SIMPLE, event=1), cohort).auc > 0.55


def test_survival_is_known_only_at_the_times_given():
    model, patient = ms.published(**SURVIVAL), {"age": [60], "bilirubin": [2]}
    relative = np.exp(0.04 * 60 + 0.9 * np.log(2) - 2.5)
    found = model.predict(patient, horizon=[365, 1825]).iloc[0]
    assert_allclose(found, 1 - np.array([0.97, 0.8]) ** relative)
    with pytest.raises(ms.ModelselError, match="known only by 365 and 1825"):
        model.predict(patient, horizon=1000)
    assert ms.validate(model, data=COHORT).estimates["c_index"].estimate > 0.8
    with pytest.raises(ms.ModelselError, match="competing transplant"):
        ms.validate(ms.published(**SURVIVAL | {"censored": None}), data=COHORT)


def test_recalibration_supplies_a_baseline_that_the_paper_lacks():
    bare = ms.published(**SURVIVAL | {"survival": None, "centre": 0})
    with pytest.raises(ms.ModelselError, match="survival="):
        bare.predict(COHORT)
    updated = (ms.recalibrate(x, COHORT) for x in (bare, ms.published(**SURVIVAL)))
    assert_allclose(*(each.predict(horizon=1000) for each in updated))


@pytest.mark.parametrize(
    ("name", "given", "data"), [("published", SIMPLE, LIVER), ("published_cox", SURVIVAL, COHORT)]
)
def test_files_open_whole(name, given, data, tmp_path):
    model = ms.published(**given)
    stored = Path(__file__).parents[1] / "storage" / "version2" / f"{name}.json"
    for loaded in map(ms.load, (stored, ms.save(model, tmp_path / "model.json"))):
        assert repr(loaded) == repr(model)
        assert repr(ms.validate(loaded, data=data)) == repr(ms.validate(model, data=data))


def with_coefficients(**changes):
    return {"coefficients": SIMPLE["coefficients"] | changes}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"coefficients": {"Age": 0.02}}, r"lacks '\(Intercept\)' and 'GenderMale'"),
        ({"coefficients": [1, 2, 3]}, "must be a dict"),
        (with_coefficients(age=1), "Did you mean 'Age'"),
        (with_coefficients(Intercept=1), "twice"),
        (with_coefficients(GenderFemale=0), "is the reference"),
        (with_coefficients(Age="0.02"), "must be a number"),
        (with_coefficients(Age=np.nan), "must be a number"),
        ({"levels": None}, "If Gender is a factor"),
        ({"levels": {"Sex": ["f", "m"]}}, "levels has 'Sex'"),
        ({"levels": {"Gender": ["Male", "Male"]}}, "two or more different"),
        ({"formula": "disease ~ ."}, "each term written out"),
        ({"formula": "disease ~ Gender + (1 | Age)"}, "random effects"),
        ({"formula": "disease ~ Gender + ns(Age, 3)"}, "depends on the data"),
        ({"formula": "disease ~ Gender + scale(Age)"}, "depends on the data"),
        ({"formula": "disease ~ Gender + I(Age - mean(Age))"}, "depends on the data"),
        ({"formula": "disease ~ Gender + factor(Age)"}, "list its levels"),
        ({"formula": "disease ~ Age + I(Gender == 'male')"}, "compares Gender with 'male'"),
        ({"formula": "disease ~ I(Gender == 'Male')", "levels": None}, "list all"),
        ({"family": "cox"}, "Surv"),
        ({"family": "ordinal"}, "List the classes"),
        ({"survival": {5: 0.9}}, 'for family="cox"'),
        ({"ranges": {"Age": (80, 20)}}, "a lower and a higher"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.published(**SIMPLE | changes)


def test_what_needs_rows_or_ranges_says_so():
    model = ms.published(**SIMPLE)
    with pytest.raises(ms.ModelselError, match="a published equation does not have"):
        ms.validate(model)
    with pytest.raises(ms.ModelselError, match="does not list"):
        model.predict({"Age": [50], "Gender": ["Other"]})
    with pytest.raises(ms.ModelselError, match="ranges="):
        model.plot()
    ranged = ms.published(**SIMPLE, ranges={"Age": (20, 80)})
    assert ranged.plot().has_data() and ranged.plot("effect").has_data()


def test_a_comparison_refuses_values_that_are_spelt_otherwise():
    coefficients = {"Intercept": 0, "I(Gender == 'Male')": 1}
    formula = "disease ~ I(Gender == 'Male')"
    model = ms.published(**SIMPLE | {"formula": formula, "coefficients": coefficients})
    assert model.predict({"Gender": ["Male", "Female"]}, type="link").tolist() == [1, 0]
    with pytest.raises(ms.ModelselError, match="'F', which the equation's levels="):
        ms.validate(model, data=LIVER.assign(Gender=LIVER["Gender"].str[0]))


def test_an_interaction_may_be_named_in_either_order():
    changes = with_coefficients(**{"GenderMale:Age": 0.01}) | {"formula": "disease ~ Age * Gender"}
    assert ms.published(**SIMPLE | changes).coef["Age:GenderMale"] == 0.01

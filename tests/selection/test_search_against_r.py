import numpy as np
import pytest

import modelsel as ms
from tests.support import dataset, r_answers

STEPS = r_answers("search")["step"]


def unordered(terms):
    return {frozenset(term.split(":")) for term in terms}


@pytest.mark.parametrize("name", STEPS)
def test_step_takes_the_steps_that_r_takes(name):
    case = STEPS[name]
    data = dataset(case["data"])
    for expected in case["searches"]:
        fit = ms.step(
            case["formula"],
            data,
            **{key: case[key] for key in ("family", "weights", "keep")},
            weight_type="precision",
            **{key: expected[key] for key in ("direction", "criterion")},
        )
        assert unordered(fit.terms) == unordered(expected["terms"]), expected
        assert fit.aic == pytest.approx(expected["aic"], abs=1e-6)
        assert fit.path["aic"].iloc[-1] == pytest.approx(expected["aic"], abs=1e-6)
        assert fit.path["deviance"].tolist() == pytest.approx(expected["deviances"], rel=1e-8)


@pytest.mark.parametrize("case", r_answers("search")["leaps"])
def test_subsets_finds_the_models_that_leaps_finds(case):
    options = {key: case[key] for key in ("method", "n_best")}
    fit = ms.subsets(case["formula"], dataset(case["data"]), **options)
    null, path = fit.path.iloc[0], fit.path.iloc[1:]
    for ours, theirs in {"deviance": "rss", "cp": "cp", "adjr2": "adjr2"}.items():
        np.testing.assert_allclose(path[ours], case[theirs], rtol=1e-8)
    np.testing.assert_allclose(path["bic"] - null["bic"] + np.log(fit.nobs), case["bic"], atol=1e-7)
    assert fit.bic == pytest.approx(path["bic"].min())


@pytest.mark.parametrize(
    ("name", "aic", "n_terms", "by_bic"),
    [
        ("heart", 223.9832, 9, ["ChestPain", "Oldpeak", "Ca", "Thal"]),
        ("liver", 584.6696, 7, ["Age", "Direct_Bilirubin", "Alamine_Aminotransferase"]),
    ],
)
def test_backward_elimination_from_a_fitted_model(name, aic, n_terms, by_bic):
    data = dataset(name)
    full = ms.glm(f"{data.columns[-1]} ~ .", data)
    fit = ms.step(full, direction="backward")
    assert (round(fit.aic, 4), len(fit.terms)) == (aic, n_terms)
    assert not any("eparat" in note for note in fit.notes)
    assert ms.step(full, direction="backward", criterion="bic").terms == by_bic


def test_the_courses_forward_path_and_the_better_model_that_it_misses():
    options = {"family": "gaussian", "criterion": "cp"}
    forward = ms.subsets("disease ~ .", dataset("liver"), method="forward", **options)
    course = [30.517, 21.371, 13.888, 8.138, 6.645, 6.999, 8.749, 7.364, 9.0, 11.0]
    assert forward.path["cp"][1:].round(3).tolist() == course
    first = {"Direct_Bilirubin", "Age", "Alamine_Aminotransferase", "Alkaline_Phosphotase"}
    assert set(forward.terms) == first | {"Albumin_and_Globulin_Ratio"}
    best = ms.subsets("disease ~ .", dataset("liver"), **options)
    assert round(best.path["cp"].min(), 3) == 5.087
    assert set(best.terms) == first | {"Total_Protiens", "Albumin"}

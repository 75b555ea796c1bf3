"""The figures printed in the course that inspired the project."""

import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import r_answers

COURSE = r_answers("course")


@pytest.mark.parametrize(
    ("data", "formula", "table", "figures"),
    [
        ("curved", "y ~ x", [[2.330674, 0.203023], [0.027944, 0.003456]], [1.008, 0.4002, 65.38]),
        ("curved", "y ~ log(x)", [[0.09628, 0.36746], [1.00346, 0.09767]], [0.9028, 0.5186, 105.6]),
        ("straight", "y ~ x", [[-2.4583, 1.4386], [1.1478, 0.1145]], [3.108, 0.8481, 100.5]),
    ],
)
def test_linear_models(data, formula, table, figures):
    fit = ms.lm(formula, COURSE[data])
    assert_allclose(fit.tidy()[["estimate", "std_error"]], table, 5e-4)
    assert_allclose(fit.glance()[["sigma", "r_squared", "statistic"]].iloc[0], figures, 5e-4)


def test_the_polynomial_overfits():
    fit = ms.lm("y ~ poly(x, 16)", COURSE["straight"])
    on_new_points = ((fit.fitted - COURSE["straight"]["z"]) ** 2).sum()
    assert_allclose([fit.deviance, on_new_points], [13.70, 254.16], atol=5e-3)


def test_logistic_model_of_the_liver_data(liver):
    complete = liver.dropna()
    test = complete.iloc[COURSE["test_rows"]]
    fit = ms.glm("disease ~ .", complete.drop(test.index))
    # The course models the healthy, so its signs are the opposite of ours.
    printed = [
        *(2.8904434188, -0.0158011781, -0.2204567561, 0.3586522972, -1.2288995719, -0.0020527280),
        *(-0.0128842926, -0.0006870516, -0.6322783415, 1.2469796192, -1.4459331894),
    ]
    assert_allclose(-fit.coef, printed, 1e-6)
    assert (fit.predict(test, type="class") == test["disease"]).sum() == 85

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from modelsel.models.glm import r_printing
from modelsel.solvers.residuals import influence
from tests.support import dataset, r_answers

CARS = "datasets/mtcars"
MODELS = {
    "linear": ("MaxHR ~ Age * Sex + ChestPain + Ca", "heart", {}),
    "weighted": ("mpg ~ wt + hp", CARS, {"weights": "carb", "weight_type": "precision"}),
    "aliased": ("mpg ~ wt + I(2 * wt) + hp", CARS, {}),
    "mean": ("mpg ~ 1", CARS, {}),
    "no_intercept": ("mpg ~ 0 + factor(cyl)", CARS, {}),
    "scientific": ("mpg ~ I(disp^3) + wt", CARS, {}),
    "no_stars": ("I(qsec - 18) ~ drat", CARS, {}),
    "few_rows": ("mpg ~ wt", CARS, {"family": "gaussian"}),
    "long_names": (
        "Age ~ Alamine_Aminotransferase:Aspartate_Aminotransferase + Gender",
        "liver",
        {},
    ),
    "logistic": ("disease ~ .", "liver", {}),
    "trials": ("cbind(ncases, ncontrols) ~ alcgp", "datasets/esoph", {}),
    "poisson": ("Claims ~ Age + offset(log(Holders))", "MASS/Insurance", {"family": "poisson"}),
    "quasi": ("Days ~ Eth + Age", "MASS/quine", {"family": "quasipoisson"}),
    "gamma": ("mpg ~ wt + hp", CARS, {"family": "gamma"}),
    "negative_binomial": ("Days ~ Eth + Age", "MASS/quine", {"family": "negative_binomial"}),
    "multinomial": ("ChestPain ~ Oldpeak + Sex", "heart", {}),
}


def fitted(name):
    formula, source, options = MODELS[name]
    data = dataset(source)
    return ms.glm(formula, data.head(6) if name == "few_rows" else data, **options)


def body(lines):
    """From after the call to before any notes, without the count of iterations."""
    text = "\n".join(lines).strip("\n").split("\n\n", 1)[1].split("\n\nNote:")[0]
    return re.sub(r"iterations: \d+", "iterations:", text).splitlines()


@pytest.mark.parametrize("name", [name for name in MODELS if name != "multinomial"])
def test_summary_is_r_line_for_line(name):
    assert body(fitted(name).summary().splitlines()) == body(r_answers("summary")["printed"][name])


def test_multinomial_summary_has_r_layout():
    """nnet's optimiser stops short of the seventh digit, so digits are compared as numbers."""
    ours = "\n".join(body(fitted("multinomial").summary().splitlines()))
    theirs = "\n".join(body(r_answers("summary")["printed"]["multinomial"]))
    assert re.sub(r" +|\d+", "", ours) == re.sub(r" +|\d+", "", theirs)
    numbers = [list(map(float, re.findall(r"-?\d+\.\d+", text))) for text in (ours, theirs)]
    np.testing.assert_allclose(*numbers, atol=1e-5)
    block = theirs.splitlines()[1:5]
    names, *columns = zip(*map(str.split, block[1:]), strict=True)
    shown = [r_printing.together(map(float, column)) for column in columns]
    assert list(r_printing.matrix(names, block[0].split(), shown)) == block


def test_summary_names_the_event_and_keeps_the_notes():
    assert 'event = "yes"' in fitted("logistic").summary()
    assert "Note: No estimate for I(2 * wt)" in fitted("aliased").summary()


def test_summary_without_rows_leaves_out_only_the_residuals():
    fit = fitted("linear")
    full, bare = fit.summary(), replace(fit, study=None).summary()
    assert "Residuals:" not in bare
    assert bare.partition("Coefficients")[2] == full.partition("Coefficients")[2]


@pytest.mark.parametrize("name", ["weighted", "trials", "gamma", "poisson"])
def test_influence_matches_r(name):
    found = fitted(name).statistics
    rows = influence(found.solution, found.data, found.dispersion)
    for measure, expected in r_answers("summary")["influence"][name].items():
        np.testing.assert_allclose(getattr(rows, measure), expected, rtol=1e-6)


@given(st.lists(st.floats(-1e12, 1e12, allow_subnormal=False), min_size=1), st.integers(1, 7))
def test_formatted_numbers_share_a_width_and_keep_their_digits(values, digits):
    texts = r_printing.together(values, digits)
    assert len(set(map(len, texts))) == 1
    np.testing.assert_allclose(list(map(float, texts)), values, rtol=0.51 * 10.0 ** (1 - digits))

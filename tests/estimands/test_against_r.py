"""marginaleffects', emmeans', estimatr's and survey's answers, from tests/reference/effects.R."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.support import dataset, r_answers

R = r_answers("effects")
RISK = "low ~ race * age + smoke + ns(lwt, 2)"
WEIGHT = "bwt ~ race * smoke + poly(age, 2) + log(lwt)"
CLAIMS = "Claims ~ factor(District) + Group + Age + offset(log(Holders))"
MODELS = {
    "linear": (WEIGHT, {}),
    "logistic": (RISK, {}),
    "probit": (RISK, {"link": "probit"}),
    "cloglog": (RISK, {"link": "cloglog"}),
    "gamma": (WEIGHT, {"family": "gamma", "link": "log"}),
    "spline": ("ftv ~ race + ns(age, 3) + offset(log(lwt))", {"family": "quasipoisson"}),
    "negative_binomial": ("ftv ~ race + age", {"family": "negative_binomial"}),
    "precision": (WEIGHT, {"weights": "w", "weight_type": "precision"}),
    "frequency": ("low ~ race * age + smoke", {"weights": "w", "weight_type": "frequency"}),
    "sampling": (RISK, {"weights": "w", "weight_type": "sampling"}),
    "robust": (RISK, {"robust": "HC3"}),
    "clustered": (RISK, {"robust": "HC0", "cluster": "site"}),
    "trials": ("cbind(ncases, ncontrols) ~ alcgp + tobgp", {"data": "datasets/esoph"}),
    "rates": (CLAIMS, {"family": "poisson", "data": "MASS/Insurance"}),
    "multinomial": ("size ~ race + age * smoke", {}),
}


def births():
    frame = dataset("MASS/birthwt")
    return frame.assign(
        race=frame["race"].map({1: "white", 2: "black", 3: "other"}),
        w=1 + frame["ftv"] + frame["lwt"] % 3,
        site=np.arange(1, len(frame) + 1) % 9,
        size=pd.cut(frame["bwt"], [0, 2500, 3200, np.inf], labels=list("abc")).astype(str),
    )


@cache
def fit_of(model):
    formula, options = MODELS[model]
    data = dataset(options["data"]) if "data" in options else births()
    return ms.glm(formula, **options | {"data": data})


def assert_matches(found, expected):
    for column, values in expected.items():
        assert_allclose(found[column], values, rtol=1e-6 if column == "estimate" else 1e-4)


@pytest.mark.parametrize(
    ("model", "asked"), [(model, asked) for model in MODELS for asked in R["models"][model]]
)
def test_averages_are_those_of_r(model, asked):
    fit, factor = fit_of(model), {"trials": "alcgp", "rates": "District"}.get(model, "race")
    verb, variable, options = {
        "means": (ms.means, factor, {}),
        "grid": (ms.means, factor, {"over": "grid"}),
        "difference": (ms.effects, factor, {}),
        "ratio": (ms.effects, factor, {"scale": "ratio"}),
        "slope": (ms.effects, "age", {}),
        "between": (ms.effects, "age", {"between": (20, 30)}),
    }[asked]
    found = verb(fit, variable, population=False, **options).tidy()
    assert_matches(found, R["models"][model][asked])


@pytest.mark.parametrize(
    ("name", "variable", "options"),
    [
        ("by", "smoke", {"by": "race"}),
        ("at", "race", {"at": {"age": 30}}),
        ("link", "race", {"scale": "link"}),
        ("odds_ratio", "race", {"scale": "odds_ratio"}),
    ],
)
def test_options(name, variable, options):
    assert_matches(ms.effects(fit_of("logistic"), variable, **options).tidy(), R["options"][name])


@pytest.mark.parametrize(("name", "compare"), [("tukey", "pairwise"), ("trend", "trend")])
def test_pairs_and_trends_are_those_of_emmeans(name, compare):
    found = ms.effects(ms.lm("bwt ~ race + age", births()), "race", compare=compare)
    assert_matches(found.tidy(), R["options"][name])


@pytest.mark.parametrize(
    "term", ["rcs(age, 4)", "pol(age, 2)", "lsp(age, 22.5)", "cr(age, knots = 22)"]
)
def test_effects_through_a_curve_are_those_of_rms(term):
    fit, expected = ms.glm(f"low ~ {term} * smoke + lwt", births()), R["curves"][term.split("(")[0]]
    found = {
        "link": ms.effects(fit, "age", between=(20, 30), at={"smoke": [0, 1]}, scale="link"),
        "means": ms.means(fit, "smoke"),
        "difference": ms.effects(fit, "smoke"),
        "ratio": ms.effects(fit, "smoke", scale="ratio"),
        "slope": ms.effects(fit, "age"),
        "between": ms.effects(fit, "age", between=(20, 30)),
    }
    for asked, answer in expected.items():
        assert_matches(found[asked].tidy(), answer)


def test_a_clustered_contrast_has_its_own_degrees_of_freedom():
    fit = ms.lm("bwt ~ smoke * age", births(), cluster="site")
    assert_matches(ms.effects(fit, "smoke").tidy(), R["cr2"])


def test_sampling_weights_give_errors_for_the_population():
    fit = fit_of("sampling")
    found = [
        *ms.means(fit, "smoke").tidy()["std_error"],
        *ms.effects(fit, "smoke").tidy().std_error,
    ]
    assert_allclose(found, R["population"], rtol=1e-6)


@pytest.mark.parametrize(("name", "by"), [("race", "race"), ("older", "age >= 25")])
def test_subgroups_are_the_coefficients_of_the_nested_model(name, by):
    found = ms.subgroups(ms.glm("low ~ smoke + lwt", births()), "smoke", by=by).tidy()
    assert_matches(found[1:], R["subgroups"][name])


@pytest.mark.parametrize("square", ["x + I(x^2)", "poly(x, 2)", "poly(x, 2, raw = TRUE)"])
def test_the_way_a_square_is_written_changes_nothing(square):
    y = [2.1, 2.9, 4.2, 4.8, 6.1, 7, 2, 5.1, 9.8, 17.2, 25.9, 37.1]
    frame = pd.DataFrame({"g": list("aaaaaabbbbbb"), "x": [*range(1, 7)] * 2, "y": y})
    fit = ms.lm(f"y ~ g * ({square})", frame)
    over_rows, on_grid = ms.effects(fit, "g"), ms.means(fit, "g", over="grid")
    assert_allclose(over_rows.tidy()["estimate"], 11.666667)
    assert_allclose(np.diff(on_grid.tidy()["estimate"]), 8.75)
    assert_allclose(ms.effects(fit, "g", at={"x": 3.5}).tidy()["estimate"], 8.75)
    assert "over the 12 observations" in over_rows.table().footer[0]
    assert "at the mean" in on_grid.table().footer[0]


def test_a_rate_is_for_one_holder():
    fit = fit_of("rates")
    rates, counts = ms.means(fit, "District", over="grid"), ms.means(fit, "District")
    assert_allclose(rates.tidy()["estimate"][0], 0.1635710, rtol=1e-6)
    assert [each.table().headers[1].text for each in (rates, counts)] == ["Rate", "Mean"]
    assert "not per unit of Holders" in counts.table().footer[0]

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import modelsel as ms

EXPOSED = pd.DataFrame({"x": [0] * 8 + [1] * 4, "y": [1] * 3 + [0] * 5 + [1] * 4})


def test_quasi_separation_is_infinite_and_named():
    fit = ms.glm("y ~ x", EXPOSED)
    row = fit.tidy().iloc[1]
    assert row["estimate"] == np.inf
    assert row[["std_error", "p_value", "conf_low", "conf_high"]].isna().all()
    assert_allclose(fit.coef["(Intercept)"], np.log(3 / 5))
    assert_allclose(fit.tidy()["std_error"][0], np.sqrt(1 / 3 + 1 / 5), 1e-6)
    assert "by x" in fit.notes[0] and "firth=True" in fit.notes[0]
    assert_allclose(fit.predict({"x": [0, 1]}), [3 / 8, 1], 1e-6)


def test_firth_mends_it():
    row = ms.glm("y ~ x", EXPOSED, firth=True).tidy(exponentiate=True).iloc[1]
    expected = [14.1429, 1.0002, 2109.1, 0.04998]
    assert_allclose(row[["estimate", "conf_low", "conf_high", "p_value"]].tolist(), expected, 5e-5)


def test_profile_interval_is_one_sided():
    row = ms.glm("y ~ x", EXPOSED).tidy(ci="profile").iloc[1]
    assert row["conf_high"] == np.inf
    held = ms.glm("y ~ offset(held)", EXPOSED.assign(held=EXPOSED["x"] * row["conf_low"]))
    assert_allclose(held.deviance - ms.glm("y ~ x", EXPOSED).deviance, 3.841459, 1e-6)


def test_complete_separation_blames_the_separating_term_alone():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["marker", "noise"])
    frame["marker"] += np.sign(frame["marker"])
    fit = ms.glm("y ~ .", frame.assign(y=frame["marker"] > 0))
    assert fit.coef["marker"] == np.inf
    assert "by marker," in fit.notes[0]


def test_a_group_of_zero_counts():
    frame = pd.DataFrame({"g": list("aaabbbccc"), "y": [2, 3, 4, 0, 0, 0, 9, 1, 8]})
    fit = ms.glm("y ~ g", frame, family="poisson")
    assert_allclose(fit.coef, [np.log(3), -np.inf, np.log(2)])


def test_extreme_probabilities_raise_no_false_alarm(liver):
    assert ms.glm("disease ~ .", liver).notes == ()
    far = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 1e7], "y": [0, 1, 0, 0, 1, 1, 1]})
    assert_allclose(ms.glm("y ~ x", far).coef, ms.glm("y ~ x", far[:-1]).coef, 1e-8)


def is_separated(x, y, classes):
    """Albert and Anderson's definition, as one linear programme over every row."""
    design, codes = np.column_stack([np.ones(len(x)), x]), np.eye(classes)[:, 1:]
    constraints = np.array(
        [
            np.kron(codes[own] - codes[rival], row)
            for row, own in zip(design, y, strict=True)
            for rival in range(classes)
        ]
    )
    best = linprog(
        -constraints.sum(axis=0), -constraints, np.zeros(len(constraints)), bounds=(-1, 1)
    )
    return -best.fun > 1e-7


@settings(max_examples=150)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(["logit", "probit", "cloglog", "multinomial"]),
    coarse=st.booleans(),
)
def test_detection_agrees_with_the_definition(seed, kind, coarse):
    rng = np.random.default_rng(seed)
    n, classes = rng.integers(8, 30), 3 if kind == "multinomial" else 2
    x = rng.normal(size=(n, 3))
    x = x.round() if coarse else x
    scores = x @ rng.normal(size=(3, classes)) + rng.gumbel(size=(n, classes))
    y = np.r_[np.arange(classes), scores.argmax(axis=1)[classes:]]
    options = {"family": kind} if kind == "multinomial" else {"link": kind}
    fit = ms.glm("y ~ .", pd.DataFrame(x).add_prefix("x").assign(y=y), **options)
    assert np.isinf(fit.coef.to_numpy()).any() == is_separated(x, y, classes)


def test_a_fit_on_the_edge_of_its_link_is_refused():
    frame = pd.DataFrame({"x": range(10), "y": [0, 0, 0, 1, 0, 1, 1, 1, 1, 1]})
    with pytest.raises(ms.ModelselError, match=r'did not converge.*ms.effects.*"ratio"'):
        ms.glm("y ~ x", frame, link="log")

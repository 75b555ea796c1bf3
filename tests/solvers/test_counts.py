import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import modelsel as ms
from tests.support import r_answers

R = r_answers("counts")


def fit_to(y, family):
    return ms.glm("y ~ x", pd.DataFrame({"x": R["x"], "y": y}), family=family)


def assert_agrees(fit, expected):
    assert_allclose(fit.coef, expected["coef"], rtol=1e-6)
    errors = np.linalg.norm(fit.statistics.solution.root, axis=1)
    assert_allclose(errors, expected["std_error"], rtol=1e-5)
    assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-4)


@pytest.mark.parametrize("expected", R["negative_binomial"])
def test_large_counts_agree_with_glm_nb(expected):
    fit = fit_to(expected["y"], "negative_binomial")
    assert_agrees(fit, expected)
    assert_allclose(fit.family.theta, expected["theta"], rtol=1e-5)
    assert_allclose(fit.statistics.theta_std_error, expected["theta_std_error"], rtol=1e-4)
    assert_allclose(fit.deviance, expected["deviance"], rtol=1e-5)
    assert fit.statistics.solution.iterations < 10


@pytest.mark.parametrize("expected", R["poisson"])
def test_large_counts_agree_with_the_poisson_glm(expected):
    assert_agrees(fit_to(expected["y"], "poisson"), expected)


@pytest.mark.parametrize("level", [2, 14, 20])
def test_counts_that_vary_too_little_get_the_poisson_fit_at_any_size(level):
    mean = np.exp(level + np.array(R["x"]) / 3)
    y = np.round(mean + np.sqrt(mean) * np.resize([-0.5, 0.5], len(mean)))
    fit, poisson = fit_to(y, "negative_binomial"), fit_to(y, "poisson")
    assert_allclose(fit.statistics.solution.root, poisson.statistics.solution.root, rtol=1e-5)
    assert_allclose(fit.residuals(), poisson.residuals(), atol=1e-5)
    assert fit.loglik == pytest.approx(poisson.loglik, abs=1e-4)
    assert "vary no more than Poisson" in fit.notes[0]


def test_a_theta_of_many_millions_is_estimated():
    mean = np.exp(20 + np.array(R["x"]) / 3)
    y = np.random.default_rng(0).negative_binomial(1e8, 1e8 / (1e8 + mean))
    fit = fit_to(y, "negative_binomial")
    thetas = fit.family.theta * np.array([[0.99], [1], [1.01]])
    logliks = np.log(stats.nbinom.pmf(y, thetas, thetas / (thetas + fit.statistics.means()))).sum(
        axis=1
    )
    assert logliks.argmax() == 1
    assert fit.loglik == pytest.approx(logliks[1], abs=1e-5)

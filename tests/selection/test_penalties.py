"""The adaptive lasso against glmnet, and MCP against its definition."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import special

import modelsel as ms
from tests.selection.test_exact_search import wide
from tests.selection.test_search_properties import SEEDS, examples, simulate
from tests.support import r_answers

GAMMA = 3
MEANS = {"gaussian": lambda eta: eta, "binomial": special.expit, "poisson": np.exp}
VARIANCES = {"gaussian": np.ones_like, "binomial": lambda mu: mu * (1 - mu), "poisson": np.abs}


@pytest.mark.parametrize("name", r_answers("adaptive"))
def test_the_adaptive_lasso_is_glmnet_with_factors_from_a_tuned_ridge(heart, name):
    r, rows = r_answers("adaptive")[name], heart.dropna()
    options = {"family": r["family"], "keep": r["keep"], "folds": np.arange(len(rows)) % 5}
    fit = ms.lasso(r["formula"], rows, penalty="adaptive", **options)
    assert_allclose(fit.penalty_factors, r["factors"], rtol=1e-4)
    penalties = fit.cv["penalty"][r["shown"]]
    assert_allclose(penalties, r["lambdas"], rtol=1e-4)
    for penalty, coef in zip(penalties, r["coef"], strict=True):
        assert_allclose(np.asarray(fit.at(penalty).coef).T.ravel(), coef, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("prepare", [(), ms.prep.scale()])
def test_the_adaptive_lasso_is_not_tuned_on_rows_that_set_its_factors(prepare):
    data = wide(0, "gaussian", 60, 100).assign(y=np.random.default_rng(1).normal(size=60))
    fit = ms.lasso("y ~ .", data, penalty="adaptive", folds=5, prepare=prepare)
    assert fit.cv["loss"].min() > 0.85 * data.y.var()


def standardised(fit):
    x, weights = fit.sample.data.x, fit.sample.data.weights / fit.sample.data.weights.sum()
    spread = np.sqrt(weights @ (x - weights @ x) ** 2)
    return (x - weights @ x) / spread, spread, weights


def coordinate_descent(z, y, family, penalty):
    """Breheny and Huang's (2011) firm threshold, with their adaptive rescaling."""
    intercept, b = 0.0, np.zeros(z.shape[1])
    for _ in range(2000):
        before, mu = b.copy(), MEANS[family](intercept + z @ b)
        w, residual = VARIANCES[family](mu), y - mu
        intercept += (move := residual.sum() / w.sum())
        residual -= w * move
        for j, column in enumerate(z.T):
            v = np.mean(w * column**2)
            u = np.mean(column * residual) + v * b[j]
            firm = np.sign(u) * max(abs(u) - penalty, 0) / (1 - 1 / GAMMA)
            new = (firm if abs(u) <= GAMMA * penalty else u) / v
            residual -= w * column * (new - b[j])
            b[j] = new
        if np.abs(b - before).max() + abs(move) < 1e-11:
            return b
    raise AssertionError("no convergence")


@pytest.mark.parametrize("family", MEANS)
def test_mcp_equals_coordinate_descent_where_the_problem_is_convex(family):
    data = wide(0, family, 500, 10, correlation=0.2)
    fit = ms.lasso("y ~ .", data, family=family, penalty="mcp")
    z, spread, _ = standardised(fit)
    assert np.linalg.eigvalsh(z.T @ z / 500)[0] > 1 / GAMMA
    assert fit.cv["penalty"].iloc[-1] == pytest.approx(fit.cv["penalty"][0] / 1000)
    for penalty, coef in fit.coef_path.iloc[5:70:12].iterrows():
        expected = coordinate_descent(z, data.y.to_numpy(float), family, penalty)
        assert_allclose(coef.iloc[1:] * spread, expected, atol=2e-6)


@pytest.mark.parametrize("family", [*MEANS, "multinomial"])
@examples(4)
@given(seed=SEEDS)
def test_mcp_meets_its_optimality_conditions(family, seed):
    data = simulate(seed, family, n=120)
    data = data.join(wide(seed, "gaussian", 120, [6, 150][seed % 2], 0.8).drop(columns="y"))
    options = {"weights": "w", "weight_type": "precision", "keep": "b", "folds": 3}
    fit = ms.lasso("y ~ . - w", data, family=family, penalty="mcp", **options)
    z, spread, weights = standardised(fit)
    y = fit.sample.data.y[:, None]
    y = y == np.arange(3) if family == "multinomial" else y
    for penalty in fit.cv["penalty"][::7]:
        own = fit.at(penalty)
        mu = own.predict().to_numpy().reshape(120, -1)
        b = own.coef.to_numpy().reshape(len(spread) + 1, -1)[1:] * spread[:, None]
        v = (weights * z.T**2) @ VARIANCES.get(family, VARIANCES["binomial"])(mu)
        score, most = (weights * z.T) @ (y - mu), penalty * fit.penalty_factors.to_numpy()[:, None]
        slope = np.maximum(most - v * np.abs(b) / GAMMA, 0)
        assert_allclose(score[b != 0], (np.sign(b) * slope)[b != 0], atol=2e-6)
        assert (np.abs(score) <= slope + 2e-6).all()


def test_group_mcp_keeps_factors_whole_and_leaves_large_ones_unshrunk(heart):
    formula = "MaxHR ~ ChestPain + Thal + Age"
    fit = ms.lasso(formula, heart, penalty="mcp", whole_terms=True)
    used = fit.coef_path.filter(like="ChestPain") != 0
    assert (used.all(axis=1) == used.any(axis=1)).all()
    assert_allclose(fit.coef_path.iloc[-1], ms.lm(formula, heart).coef, rtol=1e-5)


def test_each_fold_of_mcp_is_a_fit_to_its_own_rows():
    data, folds, lambdas = wide(1, "gaussian", 200, 8, 0.2), np.arange(200) % 4, [0.4, 0.2, 0.1]
    errors = np.zeros(3)
    for fold in range(4):
        fit = ms.lasso("y ~ .", data[folds != fold], penalty="mcp", lambdas=lambdas)
        held = data[folds == fold]
        errors += [np.mean((held.y - fit.at(each).predict(held)) ** 2) / 4 for each in lambdas]
    fit = ms.lasso("y ~ .", data, penalty="mcp", lambdas=lambdas, folds=folds)
    assert_allclose(fit.cv["loss"], errors, rtol=1e-4)


def test_the_path_of_mcp_ends_before_the_classes_separate():
    data = wide(0, "binomial", 60, 20)
    fit = ms.lasso("y ~ .", data.assign(y=(data.x0 + data.x5 > 0).astype(int)), penalty="mcp")
    assert len(fit.cv) < 100 and np.isfinite(fit.cv["loss"]).all() and fit.terms == ["x0", "x5"]


def test_the_path_names_a_near_copy_that_was_dropped():
    data = wide(0, "gaussian", 300, 60, correlation=0).eval("y = y + 2 * x0")
    fit = ms.lasso("y ~ .", data.eval("twin = x0 + x1 / 3"), lambdas=[1, 0.5, 0.3, 0.1, 0.05])
    names = {text.get_text() for text in fit.plot("path").get_legend().get_texts()}
    assert "twin" not in fit.terms and names >= {"twin", *fit.terms}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": 0.1}, "give lambdas=0.1"),
        ({"penalty": "scad"}, "penalty='scad'"),
        ({"penalty": "mcp", "relax": True}, "leave out relax"),
        ({"penalty": "mcp", "l1_ratio": 0.5}, "l1_ratio=0.5"),
        ({"penalty": "adaptive", "l1_ratio": 0}, "l1_ratio=0"),
    ],
)
def test_bad_input_names_its_cure(heart, options, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.lasso("AHD ~ .", heart, **options)


def test_a_cox_models_mcp_meets_its_optimality_conditions():
    data = wide(0, "gaussian", 200, 12).assign(died=np.arange(200) % 4 > 0)
    data["y"] = np.exp(-data.y)
    fit = ms.lasso("Surv(y, died) ~ .", data, penalty="mcp")
    z, spread, _ = standardised(fit)
    at_risk = data.y.to_numpy() >= data.y[data.died].to_numpy()[:, None]
    for penalty, coef in fit.coef_path.iloc[3:60:8].iterrows():
        b = coef.to_numpy() * spread
        shares = at_risk * np.exp(z @ b)
        expected = (shares / shares.sum(axis=1, keepdims=True)).sum(axis=0)
        score, v = (data.died.to_numpy() - expected) @ z / 200, expected @ z**2 / 200
        slope = np.maximum(penalty - v * np.abs(b) / GAMMA, 0)
        assert_allclose(score[b != 0], (np.sign(b) * slope)[b != 0], atol=2e-6)
        assert (np.abs(score) <= slope + 2e-6).all()

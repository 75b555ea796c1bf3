from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from modelsel.solvers.lasso import path as path_module
from modelsel.solvers.lasso.design import FAMILIES, Problem, lay_out
from modelsel.solvers.lasso.path import paths
from modelsel.solvers.lasso.walker import Walker
from modelsel.solvers.observations import Response


def simulate(seed, family, n, p, *, shared=0.5, signal=1.0, **options):
    rng = np.random.default_rng(seed)
    x = np.sqrt(shared) * rng.normal(size=(n, 1)) + np.sqrt(1 - shared) * rng.normal(size=(n, p))
    eta = signal * (x[:, 0] - x[:, 1] / 2)
    classes = 3 + seed % 2 if family == "multinomial" else 1
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": rng.random(n) < special.expit(eta),
        "poisson": rng.poisson(np.exp(eta.clip(-5, 5))),
        "multinomial": (np.outer(eta, range(classes)) + rng.gumbel(size=(n, classes))).argmax(1),
        "cox": np.arange(n) % 4 > 0,
    }[family].astype(float)
    offset = rng.normal(size=n) / 4 * (classes == 1)
    x = x * rng.lognormal(size=p) + rng.normal(size=p)
    weights = rng.uniform(0.5, 2, n)
    if family == "cox":
        seen = Response(rng.exponential(np.exp(-eta)), weights, status=y)
        options |= {"follow_up": seen, "ties": "efron", "intercept": True}
    return replace(
        Problem(x, y, weights, offset, family, classes, True, np.ones(p, bool)), **options
    )


def dense(problem, path, coef=None):
    coef = path.coef if coef is None else coef
    full = np.zeros((len(coef), problem.x.shape[1] + 1, problem.classes))
    full[:, np.append(0, path.columns + 1)] = coef
    return full


def expected_events(problem, risks):
    at_risk = problem.follow_up.y >= problem.follow_up.y[:, None]
    totals = at_risk @ (problem.weights[:, None] * risks)
    return risks * (at_risk.T @ ((problem.weights * problem.y)[:, None] / totals))


def scores(problem, coef):
    """The loss's gradient for the intercept, and for the slopes."""
    eta = problem.x @ coef[1:] + coef[0] + problem.offset[:, None]
    mean = {
        "cox": lambda: expected_events(problem, np.exp(eta - eta.max())),
        "gaussian": lambda: eta,
        "binomial": lambda: special.expit(eta),
        "poisson": lambda: np.exp(eta),
        "multinomial": lambda: special.softmax(eta, axis=1),
    }[problem.family]()
    residual = (mean - problem.outcomes().T) * (problem.weights / problem.weights.sum())[:, None]
    return residual.sum(axis=0), problem.x.T @ residual


def assert_optimal(problem, path):
    """The optimality conditions of the objective as the manual states it."""
    assert path.converged.all()
    p, ratio = problem.x.shape[1], problem.l1_ratio
    covariance = np.cov(problem.x.T, aweights=problem.weights, ddof=0)
    spread = 1.0
    if problem.family == "gaussian":
        y = problem.y - problem.offset
        y = y - problem.intercept * np.average(y, weights=problem.weights)
        spread = np.sqrt(np.average(y**2, weights=problem.weights))
    groups = np.arange(p) if problem.groups is None else problem.groups
    for penalty, coef in list(zip(path.penalties, dense(problem, path), strict=True))[::-9]:
        level, gradient = scores(problem, coef)
        assert np.abs(level if problem.intercept else coef[0]).max() < 1e-6
        for group in np.unique(groups):
            own = groups == group
            root = np.linalg.cholesky(covariance[np.ix_(own, own)])
            b, g = root.T @ coef[1:][own], np.linalg.solve(root, gradient[own])
            strength = penalty * problem.penalised[own][0] / problem.penalised.mean()
            g += strength * (1 - ratio) / spread * b
            b, g = (v.T if problem.groups is None else v.reshape(1, -1) for v in (b, g))
            bound = strength * ratio * np.sqrt(own.sum())
            for block, pull in zip(b, g, strict=True):
                if block.any():
                    assert np.abs(pull + bound * block / np.linalg.norm(block)).max() < 1e-6
                else:
                    assert np.linalg.norm(pull) < bound + 1e-6


def test_the_heaviest_ridge_is_optimal():
    problem = simulate(0, "gaussian", 60, 6, shared=0, signal=4, l1_ratio=0.0)
    assert_optimal(problem, *paths(problem))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 999),
    family=st.sampled_from(FAMILIES),
    shape=st.sampled_from([(60, 6), (600, 5), (30, 20), (24, 40)]),
    shared=st.sampled_from([0, 0.5, 0.95]),
    signal=st.sampled_from([0, 1, 4]),
    l1_ratio=st.sampled_from([1.0, 0.5, 0.1, 0.05, 0.0]),
    variant=st.sampled_from(["plain", "keep", "groups", "no intercept"]),
)
def test_every_solution_is_optimal(seed, family, shape, shared, signal, l1_ratio, variant):
    columns = np.arange(shape[1])
    options = {
        "plain": {},
        "keep": {"penalised": columns != 4},
        "groups": {"groups": (columns + 2) // 3},
        "no intercept": {"intercept": False},
    }[variant]
    problem = simulate(seed, family, *shape, shared=shared, signal=signal, **options)
    problem = replace(problem, l1_ratio=l1_ratio)
    assert_optimal(problem, *paths(problem))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.05, 0.1, 1.0])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_far_more_columns_than_rows(family, l1_ratio):
    problem = simulate(1, family, 20, 300, l1_ratio=l1_ratio, penalised=np.arange(300) != 4)
    assert_optimal(problem, *paths(problem))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("shape", "l1_ratio"), [((90, 5), 0.8), ((30, 50), 0.8), ((30, 50), 0)])
def test_a_fold_equals_a_fit_to_its_training_rows(family, shape, l1_ratio):
    problem = simulate(2, family, *shape, l1_ratio=l1_ratio)
    fold = np.arange(shape[0]) % 3
    problem.x[:, 3] = fold == 1  # constant when that fold is left out
    full, _, second, _ = paths(problem, None, fold)
    names = ("x", "y", "weights", "offset")
    training = replace(problem, **{name: getattr(problem, name)[fold != 1] for name in names})
    if problem.follow_up:
        training = replace(training, follow_up=problem.follow_up.take(np.flatnonzero(fold != 1)))
    (alone,) = paths(training, full.penalties)
    assert_allclose(dense(problem, second), dense(problem, alone), atol=1e-3)
    assert not dense(problem, second)[:, 4].any()


def test_threads_and_batches_do_not_change_the_answer(monkeypatch):
    problem, fold = simulate(3, "binomial", 700, 40), np.arange(700) % 6
    together = list(paths(problem, None, fold))
    monkeypatch.setattr(path_module, "_WORTH_THREADS", 0)
    monkeypatch.setattr(path_module, "_LEAST_MEMORY", 0)
    for one, other in zip(together, paths(problem, None, fold, threads=3), strict=True):
        assert_array_equal(one.coef, other.coef)


def test_an_interruption_halts_the_workers(monkeypatch):
    def interrupt(jobs, timeout):
        raise KeyboardInterrupt

    problem = simulate(3, "binomial", 50, 4)
    with ThreadPoolExecutor(1) as pool:
        walker = Walker(problem, lay_out(problem, np.zeros(50, int), 0), np.arange(1), pool, 1)
        monkeypatch.setattr("modelsel.solvers.lasso.walker.wait", interrupt)
        with pytest.raises(KeyboardInterrupt):
            walker.solve(walker.all, 0.1, 0.1)
    before = walker.state.beta.copy()
    walker.pool = None
    walker.solve(walker.all, 0.001, 0.001)
    assert_array_equal(walker.state.beta, before)


def test_a_repeated_column_changes_no_prediction():
    problem = simulate(4, "binomial", 80, 5)
    (plain,) = paths(problem)
    twice = replace(problem, x=problem.x[:, [0, 1, 2, 3, 4, 0]], penalised=np.ones(6, bool))
    (path,) = paths(twice, plain.penalties)
    coef = dense(twice, path)
    coef[:, 1] += coef[:, 6]
    assert path.converged.all()
    assert_allclose(coef[:, :6], dense(problem, plain), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_relaxed_fits_maximise_the_likelihood_of_their_columns(family):
    problem = simulate(6, family, 150, 6)
    (path,) = paths(problem, relax=True)
    for shrunk, refit in zip(dense(problem, path), dense(problem, path, path.relaxed), strict=True):
        used = shrunk[1:].any(axis=1)
        assert_array_equal(refit[1:].any(axis=1), used)
        assert np.abs(scores(problem, refit)[1][used]).max(initial=0) < 1e-6


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gaussian", {"intercept": False}),
        ("binomial", {"groups": np.arange(70) // 2}),
        ("poisson", {}),
        ("multinomial", {"penalised": np.arange(70) != 4}),
    ],
)
def test_wide_ridge_is_the_same_through_its_components(monkeypatch, family, options):
    problem, fold = simulate(2, family, 30, 70, l1_ratio=0.0, **options), np.arange(30) % 3
    problem.x[0] = problem.x[3]
    problem.x[:, 7] = fold == 1
    narrowed = list(paths(problem, None, fold))
    assert_optimal(problem, narrowed[0])
    monkeypatch.setattr(path_module, "can_narrow", lambda _: False)
    for first, second in zip(narrowed, paths(problem, None, fold), strict=True):
        assert_allclose(dense(problem, first), dense(problem, second), atol=1e-3)

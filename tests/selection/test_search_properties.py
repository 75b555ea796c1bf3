"""The searches against brute force, in which `regress` fits every model on its own."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import modelsel as ms
from modelsel.core.procedure import train
from modelsel.selection.search.problem import SearchProblem
from modelsel.solvers import criteria
from modelsel.solvers.likelihoods import loglik_of_deviance
from modelsel.solvers.regression import regress
from modelsel.solvers.search import branching
from modelsel.solvers.search.space import without
from modelsel.solvers.search.tree import handover

SEEDS = st.integers(0, 10_000)
FORMULAS = [
    "y ~ a * g + h + b + c",
    "y ~ g * h + a * b",
    "y ~ a + b + I(a + b) + g + I(2 * b)",
    "y ~ 0 + a + b + c + g",
    "y ~ 0 + g + h + a + b",
    "y ~ a:b + a:g + h + c",
]
FAMILIES = [
    ("gaussian", None),
    ("binomial", None),
    ("poisson", None),
    ("multinomial", None),
    ("binomial", "probit"),
    ("gamma", "log"),
    ("negative_binomial", None),
]


def examples(count):
    """Shrinking a seed makes nothing simpler."""
    return settings(max_examples=count, phases=[Phase.explicit, Phase.generate])


def simulate(seed, family, n=90):
    rng = np.random.default_rng(seed)
    a, b, c = rng.standard_t(5, (3, n)) + rng.normal(size=n)
    g, h = rng.integers(0, 4, n), rng.integers(0, 3, n)
    eta = rng.normal(0, 0.25, 6) @ [a, b, c, g == 1, h == 2, a * (g == 2)]
    mean = np.exp(np.clip(eta, -3, 3))
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": (eta + rng.logistic(size=n) > 0).astype(int),
        "poisson": rng.poisson(2 * mean),
        "multinomial": np.digitize(eta + rng.logistic(size=n), [-0.7, 0.7]),
        "gamma": rng.gamma(4, mean / 4),
        "negative_binomial": rng.poisson(rng.gamma(2, mean)),
    }[family]
    labels = {"g": np.array(list("pqrs"))[g], "h": np.array(list("uvw"))[h]}
    return pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "w": rng.integers(1, 3, n), **labels})


class BruteForce:
    def __init__(self, fit):
        self.sample, self.labels = fit.sample, fit.sample.layout.labels
        self.fit = cache(self._fit)

    def _fit(self, terms):
        """Rank and AIC."""
        family, data = self.sample.family, self.sample.restrict(terms).data
        solution = regress(family, data)
        loglik = loglik_of_deviance(solution.family, data)(solution.deviance)
        return solution.rank, criteria.aic(family, loglik, solution.rank)

    def is_same(self, first, second):
        return np.allclose(self.fit(first), self.fit(second), rtol=0, atol=1e-5)

    def is_marginal(self, terms):
        parts = {label: set(label.split(":")) for label in self.labels}
        return all(t in terms for t in self.labels for held in terms if parts[t] < parts[held])

    def neighbours(self, terms, among):
        moved = (terms ^ {label} for label in among)
        return [model for model in moved if self.is_marginal(model)]

    def step(self, direction):
        terms = frozenset(self.labels if direction == "backward" else ())
        while True:
            yield self.fit(terms)[1]
            drops = self.neighbours(terms, [t for t in self.labels if t in terms])
            additions = self.neighbours(terms, [t for t in self.labels if t not in terms])
            drops, additions = (
                drops * (direction != "forward"),
                additions * (direction != "backward"),
            )
            idle = [model for model in drops if self.is_same(model, terms)]
            moves = [model for model in drops + additions if not self.is_same(model, terms)]
            best = (
                idle[-1] if idle else min([terms, *moves], key=lambda m: round(self.fit(m)[1], 6))
            )
            if best == terms:
                return
            terms = best

    def leaders(self, n_best, keep, max_terms):
        by_rank = {}
        for size in range(max_terms + 1):
            for terms in map(frozenset, combinations(self.labels, size)):
                if self.is_marginal(terms) and terms >= set(keep):
                    rank, aic = self.fit(terms)
                    smaller = self.neighbours(terms, terms - set(keep))
                    if not any(self.is_same(model, terms) for model in smaller):
                        by_rank.setdefault(rank, []).append(aic)
        return [(rank, aic) for rank in sorted(by_rank) for aic in sorted(by_rank[rank])[:n_best]]


def assert_exhaustive(formula, data, *, n_best, keep, max_terms, **options):
    fit = ms.subsets(
        formula, data, criterion="aic", n_best=n_best, keep=keep, max_terms=max_terms, **options
    )
    expected = BruteForce(fit).leaders(n_best, keep, max_terms)
    np.testing.assert_allclose(fit.path[["df", "aic"]], expected, atol=1e-5)
    assert fit.aic == pytest.approx(min(aic for _, aic in expected), abs=1e-5)


@pytest.mark.parametrize(("family", "link"), FAMILIES)
@examples(4)
@given(seed=SEEDS, direction=st.sampled_from(["forward", "backward", "both"]))
def test_pruned_stepwise_equals_refitting_every_candidate(family, link, seed, direction):
    formula, data = FORMULAS[seed % len(FORMULAS)], simulate(seed, family)
    options = {
        "family": family,
        "link": link,
        "weights": "w",
        "weight_type": "precision",
        "max_terms": 9,
    }
    fit = ms.step(formula, data, direction=direction, **options)
    np.testing.assert_allclose(fit.path["aic"], list(BruteForce(fit).step(direction)), atol=1e-5)


@pytest.mark.parametrize(("family", "link"), FAMILIES)
@examples(3)
@given(seed=SEEDS, n_best=st.integers(1, 3), max_terms=st.sampled_from([9, 3]))
def test_exhaustive_search_equals_brute_force(family, link, seed, n_best, max_terms):
    formula, data = FORMULAS[seed % len(FORMULAS)], simulate(seed, family)
    limits = {"n_best": n_best, "keep": (), "max_terms": max_terms}
    assert_exhaustive(formula, data, family=family, link=link, **limits)


@pytest.mark.parametrize(("family", "link"), FAMILIES)
@examples(3)
@given(seed=SEEDS, criterion=st.sampled_from(["aic", "bic"]))
def test_a_resample_skips_the_runners_up_and_finds_the_same_winner(family, link, seed, criterion):
    formula, data = FORMULAS[seed % len(FORMULAS)], simulate(seed, family)
    fit = ms.subsets(formula, data, family=family, link=link, criterion=criterion, n_best=2)
    task = fit.study.task
    assert train(fit.procedure, task, task.rows, 0).terms == fit.model.terms


@examples(8)
@given(SEEDS, st.integers(1, 3), st.sampled_from([(), ("b",)]), st.sampled_from([9, 4]))
def test_the_compiled_tree_equals_brute_force_however_often_it_pauses(
    seed, n_best, keep, max_terms
):
    formula = ["y ~ a * g + b * h + offset(c / 2)", "y ~ 0 + a * b * c + g", FORMULAS[2]][seed % 3]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branching, "_FEWEST_COMPILED", 0)
        patch.setattr(handover, "_WORK_PER_CALL", 1 + seed % 500)
        limits = {"n_best": n_best, "keep": keep, "max_terms": max_terms}
        assert_exhaustive(
            formula, simulate(seed, "gaussian"), weights="w", weight_type="precision", **limits
        )


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_more_candidates_than_rows_equals_refitting_every_candidate(family):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(50, 60))).add_prefix("x")
    data = simulate(1, family, n=50).join(noise)
    fit = ms.step("y ~ .", data, family=family, max_terms=3)
    expected = BruteForce(fit).step("forward")
    np.testing.assert_allclose(fit.path["aic"], [next(expected) for _ in range(4)], atol=1e-5)


@pytest.mark.parametrize("search", [ms.step, ms.subsets])
@examples(5)
@given(seed=SEEDS, family=st.sampled_from(["gaussian", "binomial", "poisson"]))
def test_row_order_and_units_do_not_matter(search, seed, family):
    data, formula = simulate(seed, family), "y ~ a * g + h + b + c + I(3 * b)"
    changed = data.sample(frac=1, random_state=seed)
    changed = changed.assign(a=changed.a * 1e12, b=changed.b * 1e-9, c=changed.c + 1e5)
    first, second = (search(formula, rows, family=family).path for rows in (data, changed))
    assert first["terms"].tolist() == second["terms"].tolist()
    np.testing.assert_allclose(first["aic"], second["aic"], atol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_raw_powers_are_searched_as_well_as_any_columns(family):
    data = simulate(3, family).assign(t=np.linspace(10, 14, 90))
    formula = "y ~ t + I(t^2) + I(t^3) + I(t^4) + I(t^5) + a"
    assert_exhaustive(formula, data, family=family, n_best=1, keep=(), max_terms=9)
    fit = ms.step(formula, data, family=family, direction="backward")
    np.testing.assert_allclose(fit.path["aic"], list(BruteForce(fit).step("backward")), atol=1e-5)


@examples(20)
@given(seed=SEEDS, family=st.sampled_from(["gaussian", "binomial", "poisson"]))
def test_no_price_exceeds_the_exact_fit_even_near_separation(seed, family):
    data = simulate(seed, family, n=20 + seed % 50).assign(c=lambda rows: np.exp(rows.c))
    problem = SearchProblem(ms.glm("y ~ g + h + a * b + c", data, family=family).sample, (), None)
    order = np.random.default_rng(seed).permutation(6)
    inside, outside = np.split(order, [1 + seed % 5])
    scorer, terms = problem.scorer, tuple(inside.tolist())
    model = scorer.fit(terms)
    moves = [(*terms, term) for term in outside] + [without(terms, term) for term in inside]
    exact = np.array([problem.careful.fit(move).misfit for move in moves])
    bounds = [
        *scorer.price_additions(model, outside).misfit,
        *scorer.price_drops(model, inside).misfit,
    ]
    assert (bounds <= exact + 1e-6).all()
    np.testing.assert_allclose([scorer.fit(move, model).misfit for move in moves], exact, atol=1e-5)


@pytest.mark.parametrize(("family", "link"), [*FAMILIES[1:], ("gamma", "inverse")])
@examples(6)
@example(seed=260)  # where plain Fisher scoring of a Gamma model never settles
@given(seed=SEEDS)
def test_prices_and_warm_fits_hold_in_every_family(family, link, seed):
    data = simulate(seed, family, n=40 + seed % 80).assign(c=lambda rows: np.exp(rows.c / 2))
    if family == "gamma":
        data["y"] **= 0.1 ** (seed % 4)  # down to a dispersion of about 1e-6
        data["y"] *= 1e4 ** (seed % 3 - 1)
    fit = ms.glm(
        "y ~ g + h + a * b + c",
        data,
        family=family,
        link=link,
        weights="w",
        weight_type="precision",
    )
    problem, order = SearchProblem(fit.sample, (), None), np.random.default_rng(seed).permutation(6)
    inside, outside = np.split(order, [1 + seed % 5])
    scorer, terms = problem.scorer, tuple(inside.tolist())
    model = scorer.fit(terms)
    moves = [(*terms, term) for term in outside] + [without(terms, term) for term in inside]
    exact = np.array([problem.careful.fit(move).misfit for move in moves])
    prices = scorer.price_additions(model, outside), scorer.price_drops(model, inside)
    assert (np.concatenate([each.misfit for each in prices]) <= exact * (1 + 1e-8)).all()
    np.testing.assert_allclose([scorer.fit(move, model).misfit for move in moves], exact, 1e-7)

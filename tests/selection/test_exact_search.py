"""The search for the best model alone: its bounds, criteria and sizes against brute force."""

from itertools import combinations
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import modelsel as ms
from modelsel.core.procedure import train
from modelsel.display import progress
from modelsel.selection.search.best_subsets import BestSubsets
from modelsel.solvers.regression import regress
from modelsel.solvers.search import branching
from modelsel.solvers.search.tree import dropping_tree, handover
from tests.selection.test_search_properties import SEEDS, BruteForce, examples, simulate

COMPILED = ["gaussian", "binomial", "poisson"]
FORMULAS = [
    "y ~ a * g + b * h + c + offset(c / 9)",
    "y ~ 0 + a * b * c + g",
    "y ~ a + b + I(a + b) + g + I(2 * b) + h + c",
    "y ~ a + b + c + I(a^2) + I(b^2) + exp(c / 3) + h",
]
WEIGHTS = [
    {},
    {"weights": "w", "weight_type": "precision"},
    {"weights": "w", "weight_type": "frequency"},
    {"weights": "w", "weight_type": "sampling"},
    {"cluster": "site"},
]


def wide(seed, family, n, p, correlation=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    for at in range(1, p):
        x[:, at] = correlation * x[:, at - 1] + (1 - correlation**2) ** 0.5 * x[:, at]
    eta = x[:, rng.choice(p, 5, replace=False)] @ [0.8, -0.6, 0.5, -0.3, 0.2]
    y = {
        "gaussian": eta + rng.normal(size=n),
        "binomial": (eta + rng.logistic(size=n) > 0).astype(int),
        "poisson": rng.poisson(np.exp(eta / 2)),
    }[family]
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def every_score(fit, keep):
    """The criterion of every model that respects marginality and has no idle term."""
    brute, scores = BruteForce(fit), {}
    labels, effects, n = brute.labels, fit.record.design_effects, fit.nobs
    widths = dict(zip(labels, fit.sample.layout.widths, strict=True))
    penalty = 2 if "aic" in fit.criterion else log(fit.cohort.n_clusters or n)
    for size in range(len(labels) + 1):
        for terms in map(frozenset, combinations(labels, size)):
            if not (brute.is_marginal(terms) and terms >= set(keep)):
                continue
            if any(brute.is_same(m, terms) for m in brute.neighbours(terms, terms - set(keep))):
                continue
            rank, aic = brute.fit(terms)
            k = rank + (fit.family.name in ("gaussian", "gamma"))
            score = aic + (penalty - 2) * k
            if fit.criterion == "aicc":
                score += 2 * k * (k + 1) / (n - k - 1)
            if fit.criterion == "ebic":
                score += 2 * log(comb(len(labels) - len(keep), size - len(keep)))
            for term in terms if effects is not None else ():
                score += penalty * (effects[labels.index(term)] - 1) * widths[term]
            scores[terms] = score
    return scores


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("family", COMPILED)
@examples(8)
@given(
    seed=SEEDS,
    criterion=st.sampled_from(["aic", "aicc", "bic", "ebic"]),
    keep=st.sampled_from([(), ("b",)]),
    max_terms=st.sampled_from([9, 3]),
)
def test_the_near_best_and_the_best_of_a_size_equal_brute_force(
    compiled, family, seed, criterion, keep, max_terms
):
    data = simulate(seed, family, n=150).assign(site=np.arange(150) % 30)
    options = {"criterion": criterion, "keep": keep, "max_terms": max_terms, **WEIGHTS[seed % 5]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branching, "_FEWEST_COMPILED", 0 if compiled else 99)
        patch.setattr(handover, "_WORK_PER_CALL", 1 + seed % 500)
        fit = ms.subsets(FORMULAS[seed % 4], data, family=family, **options)
        three, path = fit.at(3), fit.path
    scores = {terms: x for terms, x in every_score(fit, keep).items() if len(terms) <= max_terms}
    expected = sorted(scores.values())[:10]
    np.testing.assert_allclose(fit.near_best[criterion], expected, atol=1e-5)
    assert path[criterion].min() == pytest.approx(expected[0], abs=1e-5)
    best = min(score for terms, score in scores.items() if len(terms) == 3)
    assert scores[frozenset(three.terms)] == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(("family", "link"), [("binomial", "probit"), ("gamma", "log")])
@pytest.mark.parametrize("criterion", ["aicc", "ebic"])
def test_the_new_criteria_serve_families_that_are_not_compiled(family, link, criterion):
    data = simulate(5, family)
    fit = ms.subsets("y ~ a * g + h + b + c", data, family=family, link=link, criterion=criterion)
    expected = sorted(every_score(fit, ()).values())[:10]
    np.testing.assert_allclose(fit.near_best[criterion], expected, atol=1e-5)


@pytest.mark.parametrize("family", COMPILED)
@examples(6)
@given(seed=SEEDS)
def test_no_bound_or_sum_of_tolls_exceeds_an_exact_fit(family, seed):
    data = simulate(seed, family, n=60 + seed % 300)
    data["d"] = data.a + np.random.default_rng(seed).normal(size=len(data)) / (1 + seed % 9)
    formula, advance, checked = "y ~ a + b + exp(c / 3) + d + g + h", dropping_tree.advance, []
    options = {"family": family, "weights": "w", "weight_type": "precision"}
    sample = ms.glm(formula, data, **options).sample

    def deviance(terms):
        labels = [sample.layout.labels[term] for term in sorted(terms)]
        return regress(sample.family, sample.restrict(labels).data).deviance + 1e-7

    def checking(race, stack, linear, rows, level, work):
        is_new = work and stack.nodes[level]["cursor"] < 0 and len(checked) < 4
        reached = advance(race, stack, linear, rows, level, min(work, 1))
        if is_new and len(race.widths) == 6 and reached != dropping_tree.FAILED:
            node, present = stack.nodes[level], set(np.flatnonzero(stack.present[level, :-1]))
            free = stack.free[level, : node["n_free"]]
            for size in range(len(free) + 1):
                for gone in map(list, combinations(range(len(free)), size)):
                    bound = max([node["base"] + free["toll"][gone].sum(), *free["bound"][gone]])
                    assert bound <= deviance(present - set(free["term"][gone]))
            checked.append(level)
        return reached

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branching, "_FEWEST_COMPILED", 0)
        patch.setattr(dropping_tree, "advance", checking)
        ms.subsets(formula, data, criterion=["aic", "bic"][seed % 2], **options)
    assert checked


@pytest.mark.parametrize("family", COMPILED)
@pytest.mark.parametrize(("seed", "correlation"), [(0, 0.5), (1, 0.95)])
def test_the_compiled_tree_equals_the_plain_one_where_it_skips_most(
    family, seed, correlation, monkeypatch
):
    data = wide(seed, family, 200, 16, correlation)
    compiled = ms.subsets("y ~ .", data, family=family, criterion="aic")
    task = compiled.study.task
    assert train(compiled.procedure, task, task.rows, 0).terms == compiled.model.terms
    monkeypatch.setattr(branching, "_FEWEST_COMPILED", 99)
    plain = ms.subsets("y ~ .", data, family=family, criterion="aic")
    pd.testing.assert_frame_equal(compiled.near_best, plain.near_best)


def test_a_level_without_events_does_not_mislead_the_compiled_tree(monkeypatch):
    data = wide(2, "binomial", 200, 13)
    data["rare"] = (data.y == 0) & (np.arange(200) < 12)
    compiled = ms.subsets("y ~ .", data, criterion="aic").near_best
    monkeypatch.setattr(branching, "_FEWEST_COMPILED", 99)
    plain = ms.subsets("y ~ .", data, criterion="aic").near_best
    pd.testing.assert_frame_equal(compiled, plain, atol=1e-5)


def test_a_hundred_terms_are_searched_and_no_other_search_does_better():
    data = wide(0, "gaussian", 1000, 100)
    others = ms.step("y ~ .", data, criterion="bic"), ms.subsets("y ~ .", data, method="swap")
    assert ms.subsets("y ~ .", data).bic <= min(fit.bic for fit in others) + 1e-8


def test_weights_are_those_of_the_ten_best_models(liver):
    fit = ms.subsets("disease ~ .", liver, criterion="aic")
    shares = np.exp(-(fit.near_best["aic"] - fit.aic) / 2)
    np.testing.assert_allclose(fit.near_best["weight"], shares / shares.sum())
    first = f"{1 / shares.sum():.0%}"
    assert (
        fit.table().footer[-1].startswith(f"Akaike weights among the 10 best models found: {first}")
    )
    assert fit.near_best_table().rows[0].cells[-1] == first


def test_only_the_path_and_its_plots_look_for_every_size(tmp_path, monkeypatch):
    fit = ms.subsets("y ~ .", wide(0, "gaussian", 200, 14))
    with monkeypatch.context() as patch:
        patch.delattr(BestSubsets, "_every_size")
        loaded = ms.load(ms.save(fit, tmp_path / "before.json"))
        assert str(loaded) == str(fit)
        assert "Weight" in ms.report(fit, tmp_path / "r.html", validation=False).read_text("utf-8")
    assert len(loaded.plot().get_yticklabels()) == 10
    with pytest.raises(ms.ModelselError, match="saved without the best model of every size"):
        _ = loaded.path
    assert fit.path["n_terms"].tolist() == list(range(15))
    pd.testing.assert_frame_equal(ms.load(ms.save(fit, tmp_path / "after.json")).path, fit.path)


def test_a_long_search_says_so_once(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LONG", 0)
    ms.subsets("y ~ .", wide(0, "gaussian", 100, 8))
    assert capsys.readouterr().err.count('method="swap"') == 1


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
def test_a_stepwise_search_goes_on_to_a_size_that_it_stopped_short_of(liver, direction):
    fit, way = (
        ms.step("disease ~ .", liver, direction=direction),
        direction.replace("both", "forward"),
    )
    whole = ms.subsets("disease ~ .", liver, method=way, criterion="aic")
    assert fit.at(len(fit.terms)).terms == fit.terms
    for size in (0, 2, 9):
        expected = list(whole.path["terms"][size])
        assert fit.at(size).terms == whole.at(size).terms == expected
    task, two = fit.study.task, fit.at(2)
    assert len(train(two.procedure, task, task.rows[::2], 0).terms) == 2
    assert "held to 2 terms" in str(two) and two.tidy()["p_value"].notna().all()


@pytest.mark.parametrize("criterion", ["aicc", "ebic"])
def test_a_stepwise_search_stops_where_no_move_lowers_a_new_criterion(criterion):
    fit = ms.step("y ~ a + b + c + g + h", simulate(4, "gaussian", 30), criterion=criterion)
    scores = every_score(fit, ())
    steps = [frozenset(terms) for terms in fit.path["terms"]]
    np.testing.assert_allclose(fit.path[criterion], [scores[terms] for terms in steps])
    for terms, then in zip(steps, [*steps[1:], steps[-1]], strict=True):
        assert then == min((m for m in scores if m >= terms and len(m - terms) < 2), key=scores.get)


def test_a_backward_search_leaves_a_model_too_large_for_aicc():
    fit = ms.step("y ~ .", wide(0, "gaussian", 12, 10), direction="backward", criterion="aicc")
    assert fit.path["aicc"][0] == np.inf and np.isfinite(fit.path["aicc"].iloc[-1])

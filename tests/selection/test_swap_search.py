import numpy as np
import pytest
from hypothesis import given

import modelsel as ms
from modelsel.solvers.search import branching
from tests.selection.test_exact_search import every_score, wide
from tests.selection.test_search_properties import FAMILIES, FORMULAS, SEEDS, examples, simulate


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_it_finds_the_exact_optimum_of_nearly_all_small_problems(family):
    hits = []
    for seed in range(20):
        data, criterion = wide(seed, family, 150, 20, 0.9), ["aic", "bic"][seed % 2]
        options = {"family": family, "criterion": criterion}
        swapped = ms.subsets("y ~ .", data, method="swap", **options)
        hits.append(swapped.terms == ms.subsets("y ~ .", data, **options).terms)
    assert np.mean(hits) >= 0.95


@pytest.mark.parametrize(("family", "link"), FAMILIES[:6])
@examples(3)
@given(seed=SEEDS)
def test_it_keeps_to_whole_terms_margins_and_limits_in_any_family(family, link, seed):
    formula, data = FORMULAS[seed % 4], simulate(seed, family, 150)
    options = {"keep": "b", "max_terms": 4, "criterion": "aic", "family": family, "link": link}
    fit = ms.subsets(formula, data, method="swap", **options)
    scores = {terms: x for terms, x in every_score(fit, ("b",)).items() if len(terms) <= 4}
    found = [scores[frozenset(terms)] for terms in fit.near_best["terms"]]
    np.testing.assert_allclose(fit.near_best["aic"], found, atol=1e-5)
    assert found[0] == pytest.approx(min(scores.values()), abs=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_among_more_candidates_than_rows_no_exchange_helps(family):
    data = wide(3, family, 120, 150, 0.8)
    fit = ms.subsets("y ~ .", data, family=family, method="swap", max_terms=3)
    assert "not exact" in str(fit)
    for gone in fit.terms:
        rest = [term for term in fit.terms if term != gone]
        rival = ms.step("y ~ .", data, family=family, keep=rest, max_terms=3, criterion="bic")
        assert fit.bic <= rival.bic + 1e-6


def test_its_path_and_sizes_equal_the_exact_ones_of_a_small_problem(liver):
    exact, swapped = (ms.subsets("disease ~ .", liver, method=m) for m in ("exhaustive", "swap"))
    assert swapped.path["terms"].tolist() == exact.path["terms"].tolist()
    assert swapped.at(5).terms == exact.at(5).terms


def test_cross_validation_chooses_its_size():
    data = wide(1, "gaussian", 100, 8)
    fits = [ms.subsets("y ~ .", data, method=m, criterion="cv") for m in ("exhaustive", "swap")]
    np.testing.assert_allclose(fits[0].path["cv"], fits[1].path["cv"])


def test_a_term_that_separates_the_classes_does_not_hide_the_other_models():
    data = wide(0, "binomial", 80, 15).eval("leak = y + x0 / 100")
    exact, swapped = (ms.subsets("y ~ .", data, method=m).at(2) for m in ("exhaustive", "swap"))
    assert swapped.terms == exact.terms and "leak" not in exact.terms


@pytest.mark.parametrize("criterion", ["aicc", "ebic"])
def test_it_finds_the_best_cox_model_within_strata(criterion):
    data = wide(0, "gaussian", 200, 14).assign(s=np.arange(200) % 3, died=np.arange(200) % 4 > 0)
    formula, data = "Surv(y, died) ~ . - s + strata(s)", data.assign(y=np.exp(-data.y))
    fits = [
        ms.subsets(formula, data, method=m, criterion=criterion) for m in ("exhaustive", "swap")
    ]
    assert fits[0].terms == fits[1].terms and len(fits[0].terms) > 2


def test_imputed_copies_give_one_model_by_any_exact_or_local_search(monkeypatch):
    data = wide(0, "binomial", 200, 14)
    data.loc[::5, "x3"] = np.nan
    options = {"prepare": ms.prep.impute(m=5), "criterion": "aicc"}
    found = [ms.subsets("y ~ .", data, method=m, **options) for m in ("exhaustive", "swap")]
    monkeypatch.setattr(branching, "_FEWEST_COMPILED", 99)
    plain = ms.subsets("y ~ .", data, **options)
    np.testing.assert_allclose(found[0].near_best["aicc"], plain.near_best["aicc"])
    assert found[1].terms == plain.terms

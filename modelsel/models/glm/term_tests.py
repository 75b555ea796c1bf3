"""Tests of a fitted model's whole terms."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from modelsel.arrays import Ints
from modelsel.core.model import Model
from modelsel.display.progress import progress
from modelsel.formula import Layout, TermLayout
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import deviance_test
from modelsel.inference.wald import wald_statistic, wald_test
from modelsel.models.glm.statistics import Statistics
from modelsel.solvers.regression import regress

# Refitting without each term may cost about this many multiplications a pass: a second or two.
_REFITTING_BUDGET = 2e9
_COST_OF_A_ROW = 500


class WholeTerms(NamedTuple):
    """A p-value for each term that has several coefficients, and the name of their test."""

    p_values: dict[str, float]
    test: str


class TermTest(NamedTuple):
    """A model against a smaller one. `statistic` is F if the dispersion is estimated, else χ²."""

    df: int
    deviance: float
    statistic: float
    p_value: float


def droppable_terms(layout: Layout) -> list[TermLayout]:
    """The terms that no other term contains."""
    contained = {position for margins in layout.margins for position in margins}
    return [term for position, term in enumerate(layout.terms) if position not in contained]


def term_tests(statistics: Statistics, terms: Sequence[TermLayout]) -> dict[str, TermTest]:
    """Test each term by leaving it out, as `drop1` does."""
    deviance, spare, tests = statistics.deviance, statistics.df_residual, {}
    scale = deviance / spare if spare > 0 else np.nan
    with progress(len(terms), "Testing terms") as advance:
        for term in terms:
            rank, rise = _cost_of_dropping(statistics, term)
            test = deviance_test(rise, rank, scale, statistics.df)
            if statistics.tests_by_covariance:
                tested = statistics.selector(_places(statistics.fit.model, term))
                # With aliasing, other columns may stand in for some of the term's own.
                is_own = rank == len(tested)
                test = statistics.covariance_test(rise, tested) if is_own else (np.nan, np.nan)
            tests[term.label] = TermTest(rank, deviance + rise, *test)
            advance()
    return tests


def whole_terms(statistics: Statistics) -> WholeTerms:
    """Tests by leaving each term out, or Wald's where that is unsound or would hold up printing."""
    fit, solution = statistics.fit, statistics.solution
    terms = _wide_terms(fit.model)
    is_exact = solution.is_quadratic and not statistics.tests_by_covariance
    cost = len(terms) * fit.nobs * (solution.rank**2 + _COST_OF_A_ROW)
    is_costly = cost > _REFITTING_BUDGET and not fit.cohort.has_design_effects
    if fit.cohort.imputations > 1:  # A pooled test needs no refit.
        tested = {t.label: statistics.selector(_places(fit.model, t)) for t in terms}
        p_values = {label: statistics.covariance_test(0, at)[1] for label, at in tested.items()}
        return WholeTerms(p_values, statistics.test_name)
    if not terms or is_exact or is_costly or not statistics.is_maximum:
        tests = wald_tests(fit.model, statistics.coefficients())
        return tests._replace(test="F") if is_exact else tests
    p_values = {label: test.p_value for label, test in term_tests(statistics, terms).items()}
    return WholeTerms(p_values, statistics.test_name)


def wald_tests(model: Model, coefficients: Coefficients) -> WholeTerms:
    terms = _wide_terms(model)
    return WholeTerms({t.label: wald_test(coefficients, _places(model, t)) for t in terms}, "Wald")


def _wide_terms(model: Model) -> list[TermLayout]:
    return [
        term
        for term in droppable_terms(model.pipeline.layout)
        if (term.stop - term.start) * model.slots.equations > 1
        or any(part.kind == "basis" for part in term.parts)
    ]


def _places(model: Model, term: TermLayout) -> Ints:
    return model.slots.of_columns(np.arange(term.start, term.stop))


def _cost_of_dropping(statistics: Statistics, term: TermLayout) -> tuple[int, float]:
    fit, solution = statistics.fit, statistics.solution
    layout, positions = fit.model.pipeline.layout, _places(fit.model, term)
    if layout.sliceable and solution.is_quadratic:
        rise = wald_statistic(solution.coef[positions], solution.root[positions])
        if not np.isnan(rise):
            return len(positions), rise
    if statistics.is_firth:
        positions = positions[~solution.aliased[positions]]
        rises = (each.profile().rise_at_zero(positions) for each in statistics.each_copy())
        return len(positions), fmean(rises) if len(positions) else 0.0
    others = [other for other in layout.labels if other != term.label]
    smaller = regress(solution.family, fit.own_sample.restrict(others).data)
    rise = statistics.deviance_of(smaller) - statistics.deviance_of(solution)
    rise = max(rise, 0.0) if smaller.converged else np.nan
    return solution.rank - smaller.rank, rise

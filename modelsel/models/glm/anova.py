"""Tests of whole terms, and of nested models."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from modelsel.arrays import Floats
from modelsel.core.fit import require_fit
from modelsel.display import Header, Row, Table, numbers
from modelsel.display.result import Tabulated
from modelsel.errors import ModelselError, choice, listing
from modelsel.inference.distributions import deviance_test
from modelsel.interpretation.heading import outcome_name
from modelsel.interpretation.rows import table_names
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.intervals import method_for, selective_term_tests
from modelsel.models.glm.mixed import nesting
from modelsel.models.glm.term_tests import droppable_terms, term_tests
from modelsel.prep.multiple.given import GivenImputations
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.regression import pose


def anova(fit: LinearFit, *larger: LinearFit, ci: str | None = None) -> Tabulated:
    """Test each term by leaving it out (R's `drop1`), or test nested models (R's `anova`).

    The test is F where the dispersion is estimated, and otherwise the likelihood ratio. With
    clusters or sampling weights it is Rao and Scott's, with `robust=` alone Wald's, and under
    multiple imputation mice's D1. A linear mixed model's terms get lmerTest's F, and nested mixed
    models the likelihood ratio. After a search the p-values allow for it.

    Parameters
    ----------
    fit
        A result of `lm`, `glm`, `cox`, `step` or `subsets`.
    *larger : more such fits
        Each must contain the one before it, on the same rows.
    ci : {"selective", "wald"}, optional
        Either gives p-values even where many gaps were filled in once, and "wald" ignores a search.

    Returns
    -------
    Tabulated
        Its `tidy()` has `term` (or `model`), `df`, `deviance`, `aic`, `statistic` and `p_value`.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.glm("AHD ~ Age + ChestPain", ms.datasets.heart())
    >>> ms.anova(fit).tidy()[["term", "df"]].values.tolist()
    [['Age', 1], ['ChestPain', 3]]
    """
    fits = [fit, *larger]
    for each in fits:
        require_fit(each, "ms.anova", LinearFit)
        each.statistics.require_maximum("ms.anova")
    ci = ci and choice("ci", ci, ("selective", "wald"))
    methods = {method_for(each.statistics, ci) for each in fits}
    rows, notes = _nested(fits) if larger else _each_term(fit, "selective" in methods)
    if "none" in methods:
        rows = [(*row[:-1], np.nan) for row in rows]
        notes.append(
            "No p-values: many gaps were filled in once. prepare=[ms.prep.impute()] gives valid "
            'ones, and ci="wald" shows the usual ones.'
        )
    elif ci == "wald" and any(each.statistics.after_selection for each in fits):
        notes.append("The p-values ignore the search, so they overstate the evidence.")
    elif larger and "selective" in methods:
        rows = [(*row[:-1], np.nan) for row in rows]
        notes.append(
            "No p-values: a search chose the terms, and no test of two models allows for that. "
            "ms.anova of the chosen model alone does."
        )
    what = "Nested models" if larger else "Leaving out each term"
    is_mixed = any(each.family.random for each in fits)
    name = "likelihood-ratio" if larger and is_mixed else fits[-1].statistics.test_name
    test = "LR chi-sq" if name == "likelihood-ratio" else name
    columns = ["model" if larger else "term", "df", "deviance", "aic", "statistic", "p_value"]
    first = Header(columns[0].capitalize(), "left")
    headers = (first, *map(Header, ("df", "Deviance", "AIC", test, "p-value")))
    names = table_names(fit)
    lines = tuple(_row(names.get(name, name), *figures) for name, *figures in rows)
    table = Table(f"{what} for {outcome_name(fit)}", headers, lines, notes=tuple(notes))
    return Tabulated(pd.DataFrame(rows, columns=columns), table)


def _row(name: str, df: float, deviance: float, aic: float, statistic: float, p: float) -> Row:
    fit = (numbers.number(deviance, 5), numbers.fixed(aic, 2))
    if np.isnan(df):
        return Row((name, "", *fit, "", ""))
    return Row((name, numbers.count(df), *fit, numbers.fixed(statistic, 2), numbers.p_value(p)))


def _each_term(fit: LinearFit, is_selective: bool) -> tuple[list[tuple], list[str]]:
    terms, found = droppable_terms(fit.model.pipeline.layout), fit.statistics
    loglik = found.loglik_of
    rows, tests = [], term_tests(found, terms)
    p_values = {label: test.p_value for label, test in tests.items()}
    if after := is_selective and found.after_selection:
        p_values = selective_term_tests(found, p_values)
    is_charged = fit.cohort.has_design_effects or fit.cohort.imputations > 1
    has_aic = not (found.is_firth or is_charged)
    for label, (df, deviance, statistic, _) in tests.items():
        aic = fit.aic + 2 * (loglik(fit.deviance) - loglik(deviance) - df)
        rows.append((label, df, deviance, aic if has_aic else np.nan, statistic, p_values[label]))
    notes = [
        f"With every term, the deviance is {numbers.number(fit.deviance, 5)} "
        f"and the AIC {numbers.fixed(fit.aic, 2)}."
    ]
    if after:
        is_valid = after.method != "none"
        notes.append(
            f"{'The' if is_valid else 'No'} p-values allow for the search that chose the terms."
        )
    notes += [nesting.REFERENCE] * bool(fit.family.random)
    if inside := [name for label, name in table_names(fit).items() if label not in tests]:
        notes.append(f"Not tested, being part of an interaction: {listing(inside)}.")
    return rows, notes


def _nested(fits: list[LinearFit]) -> tuple[list[tuple], list[str]]:
    fits = sorted(fits, key=lambda each: nesting.n_parameters(each.statistics))
    if any(each.family.random for each in fits):
        return _nested_among_groups(fits)
    fits = [_on_imputations_of(fits[-1], each) for each in fits]
    largest = fits[-1]
    rows = [(fits[0].formula, np.nan, fits[0].deviance, fits[0].aic, np.nan, np.nan)]
    for small, large in pairwise(fits):
        _require_nested(small, large)
        df = large.statistics.solution.rank - small.statistics.solution.rank
        rise = large.statistics.rise_to(small.statistics)
        test = deviance_test(max(rise, 0.0), df, largest.dispersion, largest.statistics.df)
        if large.statistics.tests_by_covariance:
            test = large.statistics.covariance_test(max(rise, 0.0), _restrictions(small, large))
        rows.append((large.formula, df, large.deviance, large.aic, *test))
    return rows, ["Each model is tested against the one above it."]


def _nested_among_groups(fits: list[LinearFit]) -> tuple[list[tuple], list[str]]:
    """The deviance is minus twice the log-likelihood, even of a model without random effects."""
    if sum(not each.family.random for each in fits) > 1:
        raise ModelselError(
            "A test of two models without random effects would ignore the groups: give at most one."
        )
    fits = [each._under(robust=False, cluster=False) for each in fits]
    rows: list[tuple] = [
        (fits[0].formula, np.nan, -2 * fits[0].loglik, fits[0].aic, np.nan, np.nan)
    ]
    for small, large in pairwise(fits):
        _require_nested(small, large)
        tested = _restrictions(small, large)
        count, *test = nesting.ratio_test(large.statistics, small.statistics, tested)
        rows.append((large.formula, count, large.deviance, large.aic, *test))
    notes = ["Each model is tested against the one above it, by maximum likelihood."]
    differ = len({each.outcome.family for each in fits}) > 1
    return rows, [*notes, nesting.REFERENCE, *[nesting.BOUNDARY] * differ]


def _on_imputations_of(large: LinearFit, small: LinearFit) -> LinearFit:
    """Models are nested only in the same data, and the larger one's imputations suit both."""
    if small is large or large.cohort.imputations == 1:
        return small
    study, whole = small.require_study("ms.anova"), large.require_study("ms.anova").task
    names, imputed = study.formula.predictors, whole.imputed
    is_inside = set(names) <= set(whole.columns.names) and not small.method.selects
    is_given = study.steps.imputer and study.steps.imputer.is_given
    if is_given or not (imputed and is_inside and study.task.observed.matches(whole.observed)):
        return small
    task = replace(study.task, imputed=replace(imputed, filling=imputed.filling.select(names)))
    study = replace(study, task=task, steps=replace(study.steps, imputer=GivenImputations()))
    return type(small).trained(study, small.procedure.learner, small.seed)


def _restrictions(small: LinearFit, large: LinearFit) -> Floats:
    """The combinations of the larger model's coefficients that the smaller one holds at 0."""
    if not np.array_equal(small.statistics.data.offset, large.statistics.data.offset):
        raise ModelselError("This test needs the same offset in both models: give both one.")
    inner, outer = (likelihood(each.family, each.statistics.data).z for each in (small, large))
    slots = large.model.slots
    kept = ~large.statistics.solution.aliased[slots.width - outer.shape[1] : slots.width]
    free = null_space(np.linalg.lstsq(outer[:, kept], inner)[0].T, rcond=1e-10).T
    rows = np.pad(free @ np.eye(len(kept))[kept], ((0, 0), (slots.width - len(kept), 0)))
    return np.kron(np.eye(slots.equations), rows)


def _require_nested(small: LinearFit, large: LinearFit) -> None:
    if small.statistics.is_firth or large.statistics.is_firth:
        raise ModelselError("Firth's penalty differs between models: test terms with anova(fit).")
    if small.outcome.family.without_groups != large.outcome.family.without_groups:
        raise ModelselError("The models differ in family or link: set them beside with ms.compare.")
    ours, theirs = small.cohort, large.cohort
    same_errors = (ours.robust, ours.weight_type) == (theirs.robust, theirs.weight_type)
    if not (same_errors and (ours.cluster, ours.n_clusters) == (theirs.cluster, theirs.n_clusters)):
        raise ModelselError(
            "The models differ in cluster=, robust= or weight_type=: give both the same."
        )
    inner, outer = small.own_sample.data, large.own_sample.data
    few, many = (each.require_study().task.origins for each in (small, large))
    same_rows = small.row_labels.equals(large.row_labels) or np.array_equal(few, many)
    if not (same_rows and inner.response.matches(outer.response)):
        raise ModelselError(
            f"The models were fitted to different outcomes, weights or rows ({small.nobs:,} and "
            f"{large.nobs:,}): fit both to the same complete rows."
        )
    span = pose(large.family, outer)[1].z
    needed = np.column_stack([pose(small.family, inner)[1].z, inner.offset - outer.offset])
    orthonormal = np.linalg.qr(span)[0]
    left_over = needed - orthonormal @ (orthonormal.T @ needed)
    is_outside = np.linalg.norm(left_over, axis=0) > 1e-6 * np.linalg.norm(needed, axis=0)
    if is_outside.any() or not nesting.has_random_part_of(large.statistics, small.statistics):
        raise ModelselError(
            f"{small.formula!r} is not nested in {large.formula!r}: "
            "compare them by AIC or with ms.compare."
        )

"""`pool`: one fit from those to imputations that were made elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from modelsel.arrays import Ints, Mask
from modelsel.core.fit import require_fit
from modelsel.core.imputed import Imputed
from modelsel.core.sample import Steps
from modelsel.core.study import Study
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, listing
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.factors import as_factor
from modelsel.models.glm.after_selection import may_select
from modelsel.models.glm.fit import LinearFit
from modelsel.prep.multiple.coding import codings_of
from modelsel.prep.multiple.conditional_means import ConditionalMeans
from modelsel.prep.multiple.given import GivenImputations
from modelsel.solvers.observations import Response


def pool(fits: Iterable[LinearFit]) -> LinearFit:
    """Pool fits of one model to several imputations, by Rubin's rules, as `mice::pool` does.

    This is for imputations made elsewhere. ``prepare=[ms.prep.impute()]`` makes and pools its own,
    and can also be searched and validated.

    Parameters
    ----------
    fits : list of results of `lm`, `glm` or `cox`
        One for each completed data set, with the same rows in the same order. Whatever the formula
        learns from data, such as a spline's knots, is taken from the first.

    Returns
    -------
    LinearFit
        One fit, whose `tidy()` adds `df` and `fmi`.

    Examples
    --------
    >>> import modelsel as ms
    >>> copies = [{"y": [1, 3, 2, 5, 4], "x": [1, 2, 3, 4, guess]} for guess in (4, 5, 6)]
    >>> ms.pool([ms.lm("y ~ x", data) for data in copies]).nobs
    5
    """
    given = list(fits.values() if isinstance(fits, Mapping) else fits) if np.iterable(fits) else []
    if len(given) < 2:
        raise ModelselError("ms.pool needs a list of fits, one for each of several imputations.")
    studies = [_plain_study(fit) for fit in given]
    _require_alike(given)
    return type(given[0]).trained(_joined(studies), given[0].procedure.learner, given[0].seed)


def _plain_study(fit: LinearFit) -> Study:
    require_fit(fit, "ms.pool", LinearFit)
    if fit.model.mixed:
        raise ModelselError(
            "ms.pool cannot pool random effects: fit each data set with the groups as cluster=."
        )
    if may_select(fit.procedure) or fit.procedure.steps:
        raise ModelselError(
            "ms.pool takes fits with no search and no prepare=, since those may differ between "
            "imputations: give the incomplete data and prepare=[ms.prep.impute(), ...] instead."
        )
    return fit.require_study("ms.pool")


def _require_alike(fits: Sequence[LinearFit]) -> None:
    def traits(fit: LinearFit) -> dict[str, object]:
        cohort, task = fit.cohort, fit.require_study().task
        return {
            "outcome or family": (fit.outcome, fit.procedure.learner),
            "terms or levels": (fit.formula, fit.model.coefficient_names),
            "rows": (cohort.nobs, task.rows.tobytes()),
            "weights": (cohort.weight_type, cohort.weights, task.observed.counts.tobytes()),
            "cluster= or robust=": (cohort.robust, np.asarray(task.clusters).tolist()),
        }

    first = traits(fits[0])
    for number, other in enumerate(map(traits, fits[1:]), 2):
        if differing := [name for name in first if first[name] != other[name]]:
            raise ModelselError(
                f"Fits 1 and {number} differ in their {listing(differing)}: fit the same model to "
                "each completed data set, with the rows in the same order."
            )


def _joined(studies: Sequence[Study]) -> Study:
    """The first study, with gaps where the copies differ, and all of them as its imputations."""
    first, m = studies[0], len(studies)
    task, tasks = first.task, [study.task.one_by_one(study.task.rows) for study in studies]
    copies = [each.columns.take(rows) for each, rows in tasks]
    stacked = {name: _stacked([copy[name] for copy in copies]) for name in task.columns.names}
    completed = Columns.from_arrays(stacked, m * copies[0].n_rows)
    differs = {name: marks for name, x in stacked.items() if (marks := _differs(x, m)).any()}
    missing = {name: int(marks.sum()) for name, marks in differs.items()}
    each = listing(f"{name} ({count(n)})" for name, n in missing.items())
    note = f"Pooled {m} imputations, which differ in {plural(sum(missing.values()), 'value')}"
    notes = [f"{note}: {each}." if missing else f"{note}."]
    if not first.task.encoding.is_static:
        notes.append("The formula's knots, cuts and scales are those of the first imputation.")
    codings = codings_of(completed, first.formula.predictors, first.formula)
    filling = ConditionalMeans.learn(codings, completed, m, tuple(notes))
    seen = Response.stacked([each.response.take(rows) for each, rows in tasks])
    task = replace(task, imputed=Imputed(completed, seen, filling))
    blanked = {
        name: _blanked(task.columns[name], task.origins[marks])
        for name, marks in differs.items()
        if name in first.formula.predictors
    }
    task = replace(task, columns=task.columns.replace(blanked))
    cohort = replace(first.cohort, missing=first.cohort.missing | missing)
    steps = Steps(imputer=GivenImputations())
    return replace(first, steps=steps, task=task, cohort=cohort, call=None)


def _stacked(copies: Sequence[Column]) -> Column:
    if not any(isinstance(copy, Factor) for copy in copies):
        return np.concatenate(copies)  # type: ignore[arg-type]
    factors = list(map(as_factor, copies))
    starts = np.cumsum([0, *(len(factor.values) for factor in factors)])
    codes = np.concatenate([f.codes + start for f, start in zip(factors, starts, strict=False)])
    whole = Factor.of(codes, [value for factor in factors for value in factor.values])
    return replace(whole, zero_and_one=factors[0].zero_and_one)


def _differs(stacked: Column, m: int) -> Mask:
    by_copy = (stacked.codes if isinstance(stacked, Factor) else stacked).reshape(m, -1)
    return (by_copy != by_copy[0]).any(axis=0)


def _blanked(column: Column, rows: Ints) -> Column:
    if isinstance(column, Factor):
        codes = column.codes.copy()
        codes[rows] = -1
        return replace(column, codes=codes)
    return np.where(np.isin(np.arange(len(column)), rows), np.nan, column)

"""`kaplan_meier`: curves of survival or of cumulative incidence, by group."""

from dataclasses import replace
from typing import Any

import numpy as np

from modelsel.core.row_options import RowOptions
from modelsel.core.study import Cohort, Study
from modelsel.errors import ModelselError, checks_options, fraction, listing
from modelsel.formula import Factor, strata_in
from modelsel.formula.evaluator import Evaluator
from modelsel.formula.factors import as_factor, joined
from modelsel.models.survival.curves import SurvivalCurves

MOST_GROUPS = 50


@checks_options("ms.kaplan_meier")
def kaplan_meier(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    censored: Any = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    subset: str | None = None,
    level: float = 0.95,
) -> SurvivalCurves:
    """Kaplan and Meier's curves, with medians and the log-rank test: R's `survfit` and `survdiff`.

    Where other causes compete, the curves are Aalen and Johansen's cumulative incidence of
    `event`, and the test is Gray's.

    Parameters
    ----------
    formula : str
        Such as ``"Surv(time, status) ~ arm"``, or ``~ 1`` for one curve. There is a curve for each
        combination of the variables. ``strata(centre)`` stratifies the test.
    data, event, censored, weights, weight_type, cluster, subset
        As in `cox`. Clusters and sampling weights make the intervals and the test robust.
    level : float
        The coverage of the intervals.

    Returns
    -------
    SurvivalCurves
        The curves, with their `median` and the test's `p_value`.

    Examples
    --------
    >>> import modelsel as ms
    >>> trial = ms.datasets.cirrhosis()
    >>> curves = ms.kaplan_meier("Surv(days, status != 'censored') ~ drug", trial)
    >>> curves.median.to_dict(), round(curves.p_value, 2)
    ({'penicillamine': 2598.0, 'placebo': 3170.0}, 0.73)
    """
    rows = RowOptions(weights, weight_type, cluster, None, subset)
    study = Study.of(formula, data, rows, family="cox", event=event, censored=censored)
    if study.formula.offsets:
        raise ModelselError("Kaplan and Meier's curves cannot use offset(): leave it out.")
    return SurvivalCurves(study, _groups(study), fraction("level", level))


def overall_curve(study: Study, cohort: Cohort) -> SurvivalCurves:
    """One curve for all the rows of a model, under the labels of its `cohort`."""
    alone = replace(study.formula.restrict(()), strata=(), offsets=())
    return SurvivalCurves(replace(study, formula=alone, cohort=cohort), _everyone(study), 0.95)


def _everyone(study: Study) -> Factor:
    return Factor(np.zeros_like(study.task.rows), ("All",))


def _groups(study: Study) -> Factor:
    """The combinations that occur. Strata with nothing else to compare are the groups."""
    task, variables = study.task, study.formula.variables
    evaluator = Evaluator(task.columns, dict(task.encoding.learned))
    factors = [as_factor(evaluator.column(each).take(task.rows)) for each in variables.values()]
    if not factors:
        strata = strata_in(task.encoding, task.columns)
        factors = [strata.take(task.rows) if strata else _everyone(study)]
    groups = joined(factors, ", ", first_slowest=True) if factors[1:] else factors[0]
    if not (occurs := groups.counts() > 0).all():
        groups = Factor(
            (occurs.cumsum() - 1)[groups.codes], tuple(np.compress(occurs, groups.levels).tolist())
        )
    if len(groups.levels) > MOST_GROUPS:
        raise ModelselError(
            f"{listing(variables) or 'strata()'} would give {len(groups.levels):,} curves, past "
            f"the limit of {MOST_GROUPS}: group the values with cut(), or use ms.cox."
        )
    return groups

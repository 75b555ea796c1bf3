"""`lasso`: the checks of its arguments."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from modelsel.core.row_options import RowOptions
from modelsel.core.study import Study
from modelsel.core.updating import remembers_call
from modelsel.errors import (
    ModelselError,
    check_jobs,
    checks_options,
    choice,
    flag,
    fraction,
    whole_number,
)
from modelsel.outcomes.kind import Kind
from modelsel.prep.steps import as_steps
from modelsel.selection.kept_terms import checked_limits
from modelsel.selection.lasso.cross_validation import MEASURES
from modelsel.selection.lasso.fit import RULES, LassoFit
from modelsel.selection.lasso.learner import KINDS, LassoLearner
from modelsel.solvers.lasso.design import BY_NEWTON, lasso_family

_GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)


@remembers_call
@checks_options("ms.lasso")
def lasso(
    formula: str,
    data: Any,
    *,
    family: Any = None,
    link: str | None = None,
    event: Any = None,
    censored: Any = None,
    ties: str | None = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    robust: str | None = None,
    subset: str | None = None,
    penalty: str = "lasso",
    l1_ratio: float = 1,
    folds: Any = 10,
    rule: str = "1se",
    measure: str = "deviance",
    lambdas: Any = None,
    keep: Any = (),
    whole_terms: bool = False,
    relax: bool = False,
    prepare: Any = (),
    seed: int = 0,
    n_jobs: int | None = None,
    alpha: None = None,
) -> LassoFit:
    """Fit a lasso, elastic net or ridge model, tuned by cross-validation: R's `cv.glmnet`.

    Parameters
    ----------
    formula, data, family, link, event, weights, weight_type, cluster, robust, subset, prepare
        As in `glm`. The family is gaussian, binomial, Poisson or multinomial, with its usual link;
        or it is ordinal, or conditional on `strata()`.
    censored, ties
        As in `cox`, where the outcome is a `Surv()`.
    penalty : {"lasso", "adaptive", "mcp"}
        The last two shrink large effects less, and keep fewer false ones. "adaptive" divides each
        column's penalty by its size in a cross-validated ridge fit. "mcp" is that of R's ncvreg.
    l1_ratio : float
        1 for the lasso, 0 for ridge, and between them the elastic net. glmnet calls it `alpha`.
    folds : int, str or array
        The number of folds, stratified for classes; or a fold label for each row of `data`, or
        the name of a column of them.
    rule : {"1se", "min"}
        The largest penalty within one standard error of the best, or the best.
    measure : {"deviance", "mse", "mae", "class", "auc", "c_index"}
        What cross-validation scores. A Cox model has the first and the last.
    lambdas : float or sequence, optional
        The penalties to try, in place of glmnet's grid. One value skips cross-validation.
    keep : str or list of str
        Terms to leave unpenalised.
    whole_terms : bool
        Keep or drop all columns of a factor or spline together (the group lasso).
    relax : bool
        Blend each model with its unpenalised refit, and cross-validate the blend too.
    seed : int
        For the folds, and for steps that draw at random.
    n_jobs : int, optional
        Threads for a large problem; by default one for each core. The answer is the same.
    alpha
        An error, since the name means one thing in R and another in Python.

    Returns
    -------
    LassoFit
        The model at the chosen penalty, with its `coef_path` and the `cv` that chose it.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.lasso("disease ~ .", ms.datasets.liver())
    >>> fit.lambda_min < fit.lambda_1se, "Direct_Bilirubin" in fit.terms
    (True, True)
    """
    if alpha is not None:
        raise ModelselError(
            "alpha= means the mix of penalties in glmnet but their strength in scikit-learn: "
            "give l1_ratio= for the mix (1 is the lasso, 0 is ridge) or lambdas= for the strength."
        )
    l1_ratio, penalties = fraction("l1_ratio", l1_ratio, ends=True), _penalties(lambdas)
    if flag("relax", relax) and l1_ratio == 0:
        raise ModelselError("Ridge drops no term, so it has none to refit: leave out relax=True.")
    kind = _kind(penalty, l1_ratio, relax)
    check_jobs(n_jobs)
    rows, steps = RowOptions(weights, weight_type, cluster, robust, subset), as_steps(prepare)
    outcome = {"family": family, "link": link, "event": event, "censored": censored, "ties": ties}
    study = Study.of(formula, data, rows, steps=steps, **outcome)
    if random := study.formula.random:
        raise ModelselError(
            f"The lasso cannot fit random effects: use ms.step, or leave out {random.text} and "
            f"give cluster={random.group!r}."
        )
    is_tuned = penalties is None or len(penalties) > 1
    study, n_folds = _with_folds(study.for_search(), folds, is_tuned or kind == "adaptive")
    learner = LassoLearner(
        l1_ratio=l1_ratio,
        folds=n_folds,
        rule=choice("rule", rule, RULES),
        measure=_measure(measure, study.task.kind),
        lambdas=penalties,
        keep=checked_limits(study, keep, None)[0],
        whole_terms=flag("whole_terms", whole_terms),
        gammas=(_GAMMAS if is_tuned else (0.0,)) if relax else (1.0,),
        n_jobs=None if n_jobs is None else int(n_jobs),
        kind=kind,
    )
    return LassoFit.trained(study, learner, seed)


def _kind(penalty: Any, l1_ratio: float, relax: bool) -> str:
    if isinstance(penalty, Real):
        raise ModelselError(
            f"penalty= names a kind of penalty: for its size, give lambdas={penalty}."
        )
    kind = choice("penalty", penalty, KINDS)
    if kind == "mcp" and relax:
        raise ModelselError("MCP already leaves large effects unshrunk: leave out relax=True.")
    if (kind == "mcp" and l1_ratio != 1) or (kind == "adaptive" and l1_ratio == 0):
        raise ModelselError(
            f"penalty={kind!r} does not take l1_ratio={l1_ratio:g}: leave that out."
        )
    return kind


def _penalties(lambdas: Any) -> tuple[float, ...] | None:
    if lambdas is None:
        return None
    try:
        values = np.unique(np.asarray(lambdas, dtype=float))[::-1]
    except (TypeError, ValueError):
        values = np.empty(0)
    if not (len(values) and np.isfinite(values).all() and values[-1] >= 0):
        raise ModelselError(
            "lambdas must be one or more finite numbers from 0 up, such as 0.1 or [0.1, 0.01]."
        )
    return tuple(values.tolist())


def _measure(measure: Any, kind: Kind) -> str:
    loss = lasso_family(family := kind.outcome.family)
    name = choice("measure", measure, MEASURES)
    if name != "deviance" and loss in BY_NEWTON:
        raise ModelselError(
            f"The lasso tunes {family.model_name} by its deviance alone: leave out measure=."
        )
    if name != "deviance" and (name == "c_index") != bool(kind.outcome.follow_up):
        raise ModelselError(
            f"measure={name!r} does not suit {kind.outcome.label}: times to an event, and only "
            'they, have "c_index". Any outcome has "deviance".'
        )
    if (name in ("auc", "class") and not kind.gives_risks) or (name == "auc" and kind.compared):
        needs = "two classes" if name == "auc" else "classes"
        raise ModelselError(
            f"measure={name!r} needs {needs}, which the {family.name} family does not have: "
            'use "deviance", "mse" or "mae".'
        )
    return name


def _with_folds(study: Study, folds: Any, is_tuned: bool) -> tuple[Study, int]:
    """The study with any fold labels tied to its rows, and the number of folds."""
    rows = study.task.rows
    if not isinstance(folds, str) and np.ndim(folds) == 0:
        if whole_number("folds", folds, least=2) > study.cohort.nobs and is_tuned:
            raise ModelselError(
                f"Cannot make {folds} folds from {study.cohort.nobs} rows: give a smaller folds=."
            )
        return replace(study, task=study.grouped()) if is_tuned else study, int(folds)
    if isinstance(folds, str) and folds in study.formula.predictors:
        raise ModelselError(
            f"{folds!r} is both the folds and a predictor: subtract it in the formula, "
            f"as in y ~ . - {folds}."
        )
    codes = pd.factorize(study.per_row("folds", folds))[0]
    if (codes[rows] < 0).any():
        raise ModelselError("folds is missing for some rows: give every row a fold.")
    return replace(
        study, task=replace(study.task, folds=study.task.keeping_sets("folds", codes))
    ), len(np.unique(codes[rows]))

"""The table that a linear or generalised linear fit prints."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.display import numbers
from modelsel.display.table import Table
from modelsel.interpretation.rows import Per, Wording
from modelsel.interpretation.table import Effects, tabulate
from modelsel.models.glm import inference

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit

# Refitting without each term may cost about this many multiplications a pass: a second or two.
_REFITTING_BUDGET = 2e9
_COST_OF_A_ROW = 500


class WholeTerms(NamedTuple):
    """A p-value for each term that has several coefficients, and the name of their test."""

    p_values: dict[str, float]
    test: str


def set_out(fit: "LinearFit", effects: Effects, labels: Any, per: Per, digits: int | None) -> Table:
    wording = Wording.of(fit, labels, per)
    method = "Firth's logistic regression" if fit.is_firth else None
    return tabulate(wording, effects, digits, method, [fit_statistics(fit)])


def infer(
    fit: "LinearFit",
    ci: str | None = None,
    level: float = 0.95,
    robust: str | None = None,
    cluster: Any = None,
) -> Effects:
    """`tidy`'s numbers, with tests of whole terms to match."""
    tidy = fit.tidy(ci=ci, level=level, robust=robust, cluster=cluster)
    values = tidy[["estimate", "conf_low", "conf_high", "p_value"]].to_numpy()
    is_profile = (ci or ("profile" if fit.is_firth else "wald")).lower() == "profile"
    methods = "profile likelihood" if is_profile else "Wald"
    if fit.family.is_linear:
        methods = "Student's t"
    if robust is None and cluster is None:
        whole = fit.whole_terms
    else:
        whole = _wald_tests(fit, inference.covariance_root(fit, robust, cluster))
        errors = "cluster-robust" if cluster is not None else f"robust ({str(robust).upper()})"
        by = f" by {cluster}" if isinstance(cluster, str) else ""
        methods += f", with {errors} errors{by}"
    said = (f"Intervals and p-values: {methods}.", f"Whole terms: {whole.test} test.")
    return Effects(fit, values, float(level), whole.p_values, said[: 1 + bool(whole.p_values)])


def whole_terms(fit: "LinearFit") -> WholeTerms:
    """Tests by leaving each term out, or Wald's where that is unsound or would hold up printing."""
    labels, solution = _wide_terms(fit), fit.solution
    is_exact = fit.family.is_linear and not solution.aliased.any()
    cost = len(labels) * fit.nobs * (solution.rank**2 + _COST_OF_A_ROW)
    if not labels or is_exact or cost > _REFITTING_BUDGET or fit.model.correction:
        tests = _wald_tests(fit, inference.covariance_root(fit, None, None))
        return tests._replace(test="F") if is_exact else tests
    p_values = {label: test.p_value for label, test in inference.term_tests(fit, labels).items()}
    return WholeTerms(p_values, "F" if fit.family.has_dispersion else "likelihood-ratio")


def _wide_terms(fit: "LinearFit") -> list[str]:
    droppable = set(inference.droppable_terms(fit))
    return [
        term.label
        for term in fit.model.pipeline.layout.terms
        if term.label in droppable
        and (
            (term.stop - term.start) * fit.family.n_equations > 1
            or any(part.kind == "basis" for part in term.parts)
        )
    ]


def _wald_tests(fit: "LinearFit", root: Floats) -> WholeTerms:
    layout, solution = fit.model.pipeline.layout, fit.solution
    positions = np.arange(len(root)).reshape(fit.family.n_equations, -1)
    p_values = {}
    for label in _wide_terms(fit):
        at = positions[:, layout.columns_of([label]) + layout.intercept].ravel()
        at = at[~solution.aliased[at]]
        statistic = (
            np.nan
            if solution.limits[at].any()
            else inference.wald_statistic(solution.coef[at], root[at])
        )
        p_values[label] = inference.deviance_test(fit, statistic, len(at), 1.0)[1]
    return WholeTerms(p_values, "Wald")


def fit_statistics(fit: "LinearFit") -> str:
    row, number = fit.glance().iloc[0], numbers.number
    df = f"on {numbers.count(fit.df_residual)} df"
    if fit.family.is_linear:
        r2, adjusted = (numbers.fixed(row[name], 3) for name in ("r_squared", "adj_r_squared"))
        parts = [f"R² {r2} (adjusted {adjusted})", f"residual SD {number(row['sigma'])} {df}"]
    else:
        deviance, null = number(fit.deviance, 4), number(row["null_deviance"], 4)
        parts = [f"Deviance {deviance} {df} (null {null})"]
        parts += [f"{name} {number(row[name])}" for name in ("dispersion", "theta") if name in row]
    if np.isfinite(fit.aic):
        parts += [f"AIC {numbers.fixed(fit.aic, 1)}", f"BIC {numbers.fixed(fit.bic, 1)}"]
    return "; ".join(parts) + "."

"""Standard errors, intervals and tests for the coefficients and terms of a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from modelsel.arrays import Floats
from modelsel.core.study import per_row
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, choice
from modelsel.solvers.basis import triangle_of
from modelsel.solvers.blocks import blas_suited_to
from modelsel.solvers.regression import regress
from modelsel.solvers.sandwich import robust_root

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit


class Inference(NamedTuple):
    """The columns of `tidy`, with an entry for each coefficient."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_low: Floats
    conf_high: Floats


class TermTest(NamedTuple):
    """A model against a smaller one. `statistic` is F if the dispersion is estimated, else χ²."""

    df: int
    deviance: float
    statistic: float
    p_value: float


def critical_value(fit: "LinearFit", level: float) -> float:
    """How many standard errors a Wald interval reaches each way."""
    tail = (1 + level) / 2
    if fit.family.has_dispersion:
        return float(special.stdtrit(fit.df_residual, tail)) if fit.df_residual > 0 else np.nan
    return float(special.ndtri(tail))


def covariance_root(fit: "LinearFit", robust: str | None, cluster: Any) -> Floats:
    """R, where R R' is the covariance behind every Wald interval and test."""
    if robust is None and cluster is None:
        return fit.solution.root * np.sqrt(fit.dispersion)
    return _robust_root(fit, robust, cluster)


def wald(fit: "LinearFit", level: float, robust: str | None, cluster: Any) -> Inference:
    estimate, root = fit.estimate.coefficients(), covariance_root(fit, robust, cluster)
    std_error = np.where(np.isfinite(estimate), np.sqrt(np.einsum("ij,ij->i", root, root)), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimate / std_error
    if fit.family.has_dispersion:
        tail = special.stdtr(max(fit.df_residual, 1), -np.abs(statistic))
    else:
        tail = special.ndtr(-np.abs(statistic))
    reach = critical_value(fit, level) * std_error
    return Inference(estimate, std_error, statistic, 2 * tail, estimate - reach, estimate + reach)


def _robust_root(fit: "LinearFit", robust: str | None, cluster: Any) -> Floats:
    if isinstance(robust, str) and robust.lower() == "cluster":
        if cluster is None:
            raise ModelselError('Name the clusters with cluster=, such as cluster="hospital".')
        robust = None
    usual = "hc1" if fit.family.is_linear else "hc0"  # as in sandwich::vcovCL
    kind = choice("robust", usual if robust is None else robust, ("hc0", "hc1", "hc2", "hc3"))
    fit.refuse_if_balanced("A robust error")
    if fit.is_firth:
        raise ModelselError("Firth's fit has no robust errors: use its profile intervals.")
    if kind in ("hc2", "hc3") and (cluster is not None or fit.family.is_multinomial):
        raise ModelselError(
            f'robust="{kind.upper()}" needs the leverage of single rows, which clusters and '
            'multinomial models lack: use "HC0" or "HC1".'
        )
    sample, codes = fit.own_sample, None
    if cluster is not None:
        codes = pd.factorize(
            per_row("cluster", cluster, fit.require_study().frame).iloc[sample.rows]
        )[0]
        if codes.min() < 0 or codes.max() < 1:
            raise ModelselError("cluster needs a value in every row used, and at least two values.")
    return robust_root(fit.solution, sample.data, kind, codes)


def profile(fit: "LinearFit", level: float) -> Inference:
    """Profile intervals. `statistic` is the signed root of the likelihood ratio."""
    from modelsel.solvers.profile import Profile

    fit.refuse_if_balanced("A profile interval")
    plain = wald(fit, level, None, None)
    if fit.family.is_linear or np.isnan(fit.dispersion):
        return plain  # for least squares, the t interval is the exact profile
    curve = Profile(fit.solution, fit.own_sample.data, firth=fit.is_firth)
    rise = special.chdtri(1, 1 - level) * fit.dispersion
    ratio, low, high = np.full((3, len(plain.estimate)), np.nan)
    positions = np.flatnonzero(~fit.solution.aliased)
    with progress(len(positions), "Profiling") as advance, blas_suited_to(curve.objective.z):
        for position in positions.tolist():
            ratio[position] = curve.rise_at_zero(np.array([position])) / fit.dispersion
            low[position], high[position] = curve.interval(position, rise)
            advance()
    statistic = np.sign(plain.estimate) * np.sqrt(ratio)
    return plain._replace(
        statistic=statistic, p_value=special.chdtrc(1, ratio), conf_low=low, conf_high=high
    )


def droppable_terms(fit: "LinearFit") -> list[str]:
    """The terms that no other term contains."""
    layout = fit.model.pipeline.layout
    contained = {position for margins in layout.margins for position in margins}
    return [label for position, label in enumerate(layout.labels) if position not in contained]


def term_tests(fit: "LinearFit", labels: Sequence[str]) -> dict[str, TermTest]:
    """Test each term by leaving it out, as `drop1` does."""
    scale = fit.deviance / fit.df_residual if fit.df_residual > 0 else np.nan
    tests = {}
    with progress(len(labels), "Testing terms") as advance:
        for label in labels:
            df, rise = _cost_of_dropping(fit, label)
            tests[label] = TermTest(df, fit.deviance + rise, *deviance_test(fit, rise, df, scale))
            advance()
    return tests


def deviance_test(fit: "LinearFit", rise: float, df: int, scale: float) -> tuple[float, float]:
    """The statistic and p-value for a model whose deviance is `rise` above that of `fit`."""
    if df <= 0:
        return np.nan, np.nan
    if not fit.family.has_dispersion:
        return rise, float(special.chdtrc(df, rise))
    statistic = rise / df / scale if scale > 0 else np.nan
    return statistic, float(special.fdtrc(df, max(fit.df_residual, 1), statistic))


def wald_statistic(coef: Floats, root: Floats) -> float:
    """NaN if the covariance is singular, as it is with fewer clusters than coefficients."""
    if not 0 < len(coef) <= root.shape[1]:
        return np.nan
    triangle = triangle_of(root.T)
    if not (np.abs(triangle.diagonal()) > 1e-7 * np.linalg.norm(root, axis=1)).all():
        return np.nan
    return float(np.square(np.linalg.solve(triangle.T, coef)).sum())


def _cost_of_dropping(fit: "LinearFit", label: str) -> tuple[int, float]:
    solution, layout = fit.solution, fit.model.pipeline.layout
    positions = layout.columns_of([label]) + layout.intercept
    if fit.family.is_linear and layout.sliceable and not solution.aliased.any():
        rise = wald_statistic(solution.coef[positions], solution.root[positions])
        if not np.isnan(rise):  # for least squares it is exact, and saves a refit
            return len(positions), rise
    if fit.is_firth:
        from modelsel.solvers.profile import Profile

        positions = positions[~solution.aliased[positions]]
        curve = Profile(solution, fit.own_sample.data, firth=True)
        return len(positions), curve.rise_at_zero(positions) if len(positions) else 0.0
    others = [other for other in layout.labels if other != label]
    smaller = regress(solution.family, fit.own_sample.restrict(others).data)
    rise = max(smaller.deviance - solution.deviance, 0.0) if smaller.converged else np.nan
    return solution.rank - smaller.rank, rise

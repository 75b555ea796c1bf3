"""The ways to a fitted model's intervals, and the checks of what a user asks for."""

from typing import Any

import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.row_options import per_row
from modelsel.errors import ModelselError, choice, fraction
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.sandwich import robust_root
from modelsel.inference.wald import Inference, wald
from modelsel.models.glm.statistics import Statistics


def infer(
    statistics: Statistics, ci: str | None, level: float, robust: str | None, cluster: Any
) -> tuple[Inference, Coefficients, str]:
    """The intervals that `tidy`'s options ask for, the covariance behind them, and their name."""
    usual = "profile" if statistics.is_firth else "wald"
    method, level = choice("ci", ci or usual, ("wald", "profile")), fraction("level", level)
    is_linear, coefficients = statistics.family.is_linear, statistics.coefficients()
    name = "Student's t" if is_linear else "profile likelihood" if method == "profile" else "Wald"
    if robust is not None or cluster is not None:
        if method == "profile" and not statistics.is_firth:
            raise ModelselError('Robust errors give Wald intervals: leave out ci="profile".')
        coefficients = coefficients.with_root(_robust_root(statistics, robust, cluster))
        errors = "cluster-robust" if cluster is not None else f"robust ({str(robust).upper()})"
        name += f", with {errors} errors" + (f" by {cluster}" if isinstance(cluster, str) else "")
        return wald(coefficients, level), coefficients, name
    if (method, level) == (usual, 0.95):
        return statistics.usual_inference, coefficients, name
    return statistics.inference(method, level), coefficients, name


def _robust_root(statistics: Statistics, robust: str | None, cluster: Any) -> Floats:
    fit, family = statistics.fit, statistics.family
    if isinstance(robust, str) and robust.lower() == "cluster":
        if cluster is None:
            raise ModelselError('Name the clusters with cluster=, such as cluster="hospital".')
        robust = None
    usual = "hc1" if family.is_linear else "hc0"  # as in sandwich::vcovCL
    kind = choice("robust", usual if robust is None else robust, ("hc0", "hc1", "hc2", "hc3"))
    statistics.require_maximum("A robust error")
    if statistics.is_firth:
        raise ModelselError("Firth's fit has no robust errors: use its profile intervals.")
    if kind in ("hc2", "hc3") and (cluster is not None or "diagnostics" not in fit.kind.supports):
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
    return robust_root(statistics.solution, sample.data, kind, codes)

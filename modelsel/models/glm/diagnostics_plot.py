"""A fitted model's residuals, in the four panels of `plot.lm` in R 4.4."""

from typing import Any

import numpy as np
from scipy import special

from modelsel.arrays import Floats
from modelsel.errors import ModelselError, checks_options
from modelsel.models.glm.statistics import Statistics
from modelsel.solvers.residuals import influence, residuals


def influence_columns(found: Statistics) -> Floats:
    """Each row's fitted value, residual, leverage, studentized residual and Cook's distance."""
    rows, means = influence(found.solution, found.data, found.dispersion), found.means()
    own = residuals(found.family, found.data.response, means, None)
    return np.column_stack([means, own, rows.leverage, rows.studentized, rows.cooks_distance])


@checks_options("The diagnostics plot")
def plot_diagnostics(found: Statistics, *, ax: Any = None) -> Any:
    """Of the first imputation, if there are several."""
    from modelsel.display.charts.diagnostics import Panel, diagnostics_chart

    (fit := found.fit).require_study("A plot of residuals")
    found = found.each_copy()[0]
    found.require_maximum("A plot of leverage")
    if not found.solution.rank:
        raise ModelselError("The model has no coefficients to diagnose: add a term.")
    fit.kind.require("diagnostics")
    rows, is_linear = (
        influence(found.solution, found.data, found.dispersion),
        found.family.is_linear,
    )
    usable = np.isfinite(rows.std_pearson)
    if usable.sum() < 2:
        raise ModelselError("The model fits its rows exactly, so it has no residuals to plot.")
    ordered = rows.std_pearson if is_linear else np.abs(rows.std_deviance)
    n = int(usable.sum())
    shift = 3 / 8 if n <= 10 else 1 / 2  # as in R's ppoints
    shares = np.full(len(usable), np.nan)
    shares[np.argsort(ordered)[:n]] = (np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift)
    expected = special.ndtri(shares if is_linear else (1 + shares) / 2)
    fitted = "Fitted value" if is_linear else "Linear predictor"
    residual = "Residual" if is_linear else "Pearson residual"
    standard = f"Standardised {'residual' if is_linear else residual}"
    quantile = "Normal quantile" if is_linear else "Half-normal quantile"
    sorted_name = standard if is_linear else "|Standardised deviance residual|"
    size = np.abs(rows.std_pearson)
    panels = (
        Panel(fitted, rows.predictor, residual, rows.residual, np.abs(rows.residual)),
        Panel(quantile, expected, sorted_name, ordered, np.abs(ordered)),
        Panel(fitted, rows.predictor, f"√|{standard}|", np.sqrt(size), size),
        Panel("Leverage", rows.leverage, standard, rows.std_pearson, rows.cooks_distance),
    )
    names = fit.row_labels
    return diagnostics_chart(panels, names, rank=found.solution.rank, robust=is_linear, ax=ax)

"""The numbers behind a linear fit's plots."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from modelsel.display.charts.diagnostics import Panel, diagnostics_chart
from modelsel.display.charts.forest import Mark, forest_chart
from modelsel.errors import ModelselError, choice
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.heading import title
from modelsel.interpretation.rows import Per, Wording
from modelsel.models.glm.coefficient_table import infer
from modelsel.models.glm.effect_plot import plot_effect
from modelsel.models.glm.influence import influence
from modelsel.options import checks_options

if TYPE_CHECKING:
    from modelsel.models.glm.fit import LinearFit


def plot(fit: "LinearFit", kind: str, ax: Any, options: dict[str, Any]) -> Any:
    drawers: dict[str, Callable[..., Any]] = {
        "forest": plot_forest,
        "diagnostics": plot_diagnostics,
        "effect": plot_effect,
        "boundary": plot_boundary,
    }
    return drawers[choice("kind", kind, drawers)](fit, ax=ax, **options)


@checks_options("The forest plot")
def plot_forest(
    fit: "LinearFit",
    *,
    ax: Any = None,
    labels: Any = None,
    per: Per = None,
    ci: str | None = None,
    level: float = 0.95,
    robust: str | None = None,
    cluster: Any = None,
) -> Any:
    if not fit.terms:
        raise ModelselError("The model has no predictors, so it has no effects to plot.")
    wording, effects = Wording.of(fit, labels, per), infer(fit, ci, level, robust, cluster)
    scale, marks = effects.scale, []
    for entry in wording.outline():
        estimate, interval, _ = effects.cells(entry, None)
        text = f"{estimate} ({interval})" if interval else estimate
        effect = effects.effect(entry)
        limits = effect[:3] if effect else (scale.null if entry.line else np.nan, np.nan, np.nan)
        is_reference = entry.line is not None and effect is None
        marks.append(Mark(entry.label, entry.indent, entry.is_heading, text, *limits, is_reference))
    axis = f"{scale.name} ({effects.interval_name})"
    return forest_chart(
        marks, is_ratio=scale.is_ratio, axis=axis, title=title(fit, wording.labels), ax=ax
    )


@checks_options("The diagnostics plot")
def plot_diagnostics(fit: "LinearFit", *, ax: Any = None) -> Any:
    """The four panels of `plot.lm` in R 4.4."""
    study = fit.require_study("A plot of residuals")
    fit.refuse_if_balanced("A plot of leverage")
    if not fit.solution.rank:
        raise ModelselError("The model has no coefficients to diagnose: add a term.")
    if fit.family.is_multinomial:
        raise ModelselError('A multinomial model has no residual plots: use kind="effect".')
    rows, is_linear = influence(fit), fit.family.is_linear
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
    names = study.frame.index[fit.own_sample.rows]
    return diagnostics_chart(panels, names, rank=fit.solution.rank, robust=is_linear, ax=ax)

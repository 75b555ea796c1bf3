"""The residuals, intervals, diagnostics and statsmodels object that suit each kind of model."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from modelsel.arrays import Floats
from modelsel.display import Text
from modelsel.errors import ModelselError, checks_options
from modelsel.formula import Columns
from modelsel.inference.wald import predict_at
from modelsel.models.glm.mixed.output import to_mixed_lm
from modelsel.models.glm.mixed.plots import plot_checks
from modelsel.models.glm.statistics import Statistics
from modelsel.models.glm.summary import summary
from modelsel.models.glm.to_statsmodels import to_statsmodels
from modelsel.models.matched import matched_residuals
from modelsel.models.survival.proportional_hazards import proportional_hazards
from modelsel.models.survival.residuals import cox_residuals
from modelsel.models.survival.risks import risk_intervals
from modelsel.models.survival.to_phreg import to_phreg
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.residuals import influence, residuals


class Asked(NamedTuple):
    """Intervals for the `columns` of the rows `new`, on the "link" or "response" `scale`."""

    new: Any
    columns: Columns
    scale: str
    level: float
    widening: float
    is_for_one_value: bool


@dataclass(frozen=True)
class Outputs:
    """Those of a generalised linear model."""

    fit: Any  # a LinearFit
    found: Statistics

    def residuals(self, kind: str | None) -> pd.Series | pd.DataFrame:
        fit = self.fit
        fit.kind.require("glm_output", "residuals()")
        seen, said, rows = fit.predicted_rows(None)
        values = residuals(fit.family, seen, self._means(said), kind)
        return fit._labelled(values, fit.require_study().frame.index[rows])

    def _means(self, said: Prediction) -> Floats:
        return said.main

    def limits(self, asked: Asked) -> Floats:
        """The predictions, and then their lower and upper limits."""
        pipeline, solution = self.fit.model.pipeline, self.found.solution
        coefficients = self.fit.coefficients().widened(asked.widening)

        def on_link(columns: Columns) -> Floats:
            x, offset = pipeline.design(columns)
            eta = solution.predictor(x, offset)
            return predict_at(coefficients, x, eta, asked.level, new_value=asked.is_for_one_value)

        values = np.hstack(pipeline.in_blocks(on_link, asked.columns))
        return self.found.family.mean_limits(values) if asked.scale == "response" else values

    def summary(self) -> Text:
        self.fit.kind.require("glm_output", "summary()")
        return summary(self.found)

    def statsmodels(self) -> Any:
        self.fit.kind.require("glm_output", "A statsmodels object")
        return to_statsmodels(self.found)

    def diagnostics(self, **options: Any) -> Any:
        return plot_diagnostics(self.found, **options)


class MatchedOutputs(Outputs):
    def residuals(self, kind: str | None) -> pd.Series | pd.DataFrame:
        return matched_residuals(self.fit, kind, self.found.solution)


class MixedOutputs(Outputs):
    def _means(self, said: Prediction) -> Floats:
        return self.found.means()  # given each group's own effects

    def limits(self, asked: Asked) -> Floats:
        coefficients = self.fit.coefficients().widened(asked.widening)
        rows = self.fit._among_groups(asked.new, asked.columns)
        return rows.limits(coefficients, asked.level, asked.scale, asked.is_for_one_value)

    def statsmodels(self) -> Any:
        return to_mixed_lm(self.fit)

    def diagnostics(self, **options: Any) -> Any:
        return plot_checks(self.fit, **options)


class CoxOutputs(Outputs):
    def residuals(self, kind: str | None) -> pd.Series | pd.DataFrame:
        return cox_residuals(self.fit, kind, self.found.solution.root)

    def limits(self, asked: Asked) -> Floats:
        if asked.scale == "link":
            return super().limits(asked)
        saved = self.fit.risk_errors
        return risk_intervals(self.fit, asked.columns, asked.level, asked.widening, saved)

    def summary(self) -> Text:
        return summary(self.found)

    def statsmodels(self) -> Any:
        return to_phreg(self.fit)

    @checks_options("The diagnostics plot")
    def diagnostics(self, *, ax: Any = None, term: str | None = None) -> Any:  # type: ignore[override]
        return proportional_hazards(self.fit).plot(term, ax)


def outputs_of(found: Statistics) -> Outputs:
    fit = found.fit
    if fit.outcome.follow_up:
        return CoxOutputs(fit, found)
    if fit.outcome.family.random:
        return MixedOutputs(fit, found)
    return (MatchedOutputs if fit.cohort.n_sets else Outputs)(fit, found)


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

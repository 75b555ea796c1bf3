"""The result of `lm`, `glm` and the searches among them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.fit import remembered
from modelsel.core.predictor_shapes import Shape
from modelsel.core.procedure import Learner, Method
from modelsel.core.study import Study
from modelsel.display import Prose, Table, Text
from modelsel.errors import ModelselError, checks_options, choice, flag, fraction
from modelsel.inference.after_selection.selection import Selection
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.wald import wald_sum
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.curves import as_shown
from modelsel.interpretation.effect_plot import plot_effect
from modelsel.interpretation.forest_plot import plot_forest
from modelsel.interpretation.imputation_plots import IMPUTATION_PLOTS
from modelsel.interpretation.nomogram import plot_nomogram
from modelsel.interpretation.rows import Per, Terms, Wording
from modelsel.interpretation.sentences import explain, summed_pairs
from modelsel.interpretation.table import Effects, tabulate
from modelsel.models.glm.curves import (
    SelectiveCurve,
    curve_effects,
    curve_methods,
    selective_curves,
)
from modelsel.models.glm.intervals import (
    band_widening,
    infer,
    interval_notes,
    search_remark,
    selective_term_tests,
)
from modelsel.models.glm.mixed.members import MixedMembers
from modelsel.models.glm.mixed.plots import plot_groups
from modelsel.models.glm.mixed.statistics import MixedStatistics
from modelsel.models.glm.notes import glm_notes
from modelsel.models.glm.outputs import Asked, Outputs, influence_columns, outputs_of
from modelsel.models.glm.pooled_statistics import PooledStatistics
from modelsel.models.glm.statistics import Statistics
from modelsel.models.glm.term_tests import WholeTerms, whole_terms
from modelsel.models.survival.predicted_curves import plot_survival
from modelsel.models.survival.risks import RiskErrors
from modelsel.solvers.families import Family


class LinearFit(MixedMembers):
    """A linear, generalised linear, mixed or Cox model, with R's numbers."""

    _wanted = "a result of ms.lm, ms.glm, ms.cox, ms.step or ms.subsets"
    _internal = "effects_shown risk_errors selective_curves selective_sums statistics whole_terms"

    @classmethod
    def trained(cls, study: Study, learner: Learner, seed: int) -> Self:
        fit = super().trained(study, learner, seed)
        fit.statistics.check_errors()
        return fit

    def _under(self, robust: Any, cluster: Any) -> Self:
        """The same model with other errors, where a table or plot asks for them."""
        if robust is None and cluster is None:
            return self
        study = self.require_study("Changing robust= or cluster=").with_errors(robust, cluster)
        cohort = replace(study.cohort, labels=self.cohort.labels)
        fit = replace(self, cohort=cohort, study=study, summaries={})
        fit.statistics.check_errors()
        return fit

    @property
    def statistics(self) -> Statistics:
        if self.outcome.family.random:
            return MixedStatistics(self)
        return (PooledStatistics if self.cohort.imputations > 1 else Statistics)(self)

    @property
    def _outputs(self) -> Outputs:
        return outputs_of(self.statistics)

    @property
    def method(self) -> Method:
        return self.statistics.method()

    def coefficients(self) -> Coefficients:
        return self.statistics.coefficients()

    @property
    def family(self) -> Family:
        """Its `name` and `link`, and a negative binomial's estimated `theta`."""
        return self.statistics.family

    @property
    def formula(self) -> str:
        """The model's own formula, with `.` written out."""
        return self.model.pipeline.formula

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients: NaN if aliased, infinite under separation.

        A multinomial model has a column for each class but the first. An ordinal model's
        cut-points are its `thresholds`.
        """
        return self._named_coefficients()

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance behind `std_error`: robust or clustered, if the fit is."""
        found = self.coefficients()
        root = np.where(np.isfinite(found.values)[:, None], found.root, np.nan)
        names = pd.DataFrame(found.keys).set_index(list(found.keys)).index
        return pd.DataFrame(root @ root.T, names, names)

    @property
    def deviance(self) -> float:
        """The residual deviance; for a linear model, the residual sum of squares."""
        return self.statistics.deviance

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.statistics.df_residual

    @property
    def dispersion(self) -> float:
        """1 where the family fixes it, and otherwise Pearson's estimate, as in R's `summary`."""
        return self.statistics.dispersion

    @property
    def loglik(self) -> float:
        """R's `logLik`. NaN for the quasi families."""
        return self.statistics.goodness.loglik

    @property
    def aic(self) -> float:
        """R's `AIC`. NaN for the quasi families."""
        return self.statistics.aic

    @property
    def bic(self) -> float:
        """R's `BIC`. NaN for the quasi families."""
        return self.statistics.bic

    @property
    def notes(self) -> tuple[str, ...]:
        return (*super().notes, *glm_notes(self.statistics), *interval_notes(self.statistics))

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        """The predictions for the rows used in fitting: `predict()`."""
        return self.predict()

    def residuals(self, type: str | None = None) -> pd.Series | pd.DataFrame:
        """R's "deviance", "pearson", "working" or "response" residuals.

        The default is "response" for linear and multinomial models, and otherwise "deviance". A Cox
        model has "martingale", the default, "deviance", "score", "dfbeta" and "schoenfeld".
        Ordinal models have "response" alone, and matched ones that and each set's "dfbeta".
        """
        return self._outputs.residuals(type)

    def influence(self) -> pd.DataFrame:
        """For each row, R's `fitted`, `residuals`, `hatvalues`, `rstudent` and `cooks.distance`.

        The columns are `fitted`, `residual`, `leverage`, `studentized` and `cooks_distance`.
        Under multiple imputation each is the mean over the imputations.
        """
        self.require_study("influence()")
        self.kind.require("diagnostics")
        self.statistics.require_maximum("A row's influence")
        by_copy = [influence_columns(each) for each in self.statistics.each_copy()]
        names = ["fitted", "residual", "leverage", "studentized", "cooks_distance"]
        return pd.DataFrame(np.mean(by_copy, axis=0), self.row_labels, names)

    def band_widening(self, level: float) -> float:
        return band_widening(self.statistics, None, level)

    def predict(
        self,
        new: Any = None,
        type: str = "response",
        *,
        interval: str | None = None,
        level: float = 0.95,
        ci: str | None = None,
        horizon: Any = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict as every fit does, or with an interval.

        `interval` is "confidence" for the mean (a Wald interval on the link's scale) or, for a
        linear model, "prediction" for one new value of weight 1. Either gives a frame with the
        columns `estimate`, `conf_low` and `conf_high`. After a search it is widened, unless
        `ci="wald"`. For several of a Cox model's horizons, the frame has an outer index of them.
        """
        if interval is None:
            return super().predict(new, type, horizon=horizon)
        if horizon is not None:
            options: Any = {"interval": interval, "level": level, "ci": ci}
            if not (np.ndim(horizon) and len(horizon)):
                return self.at_horizon(horizon).predict(new, type, **options)
            each = {h: self.predict(new, type, horizon=h, **options) for h in horizon}
            return pd.concat(each, names=["horizon"])
        interval = choice("interval", interval, ("confidence", "prediction"))
        kind = choice("type", type, ("response", "link"))
        self.kind.require("intervals")
        if kind == "response":
            self.kind.require_predictions()
        if interval == "prediction":
            self.statistics.require_normal_errors()
        # Asking for an interval is asking for one, whatever was filled in.
        usual = "selective" if self.statistics.after_selection else "wald"
        ci, level = choice("ci", ci or usual, ("wald", "selective")), fraction("level", level)
        widening = band_widening(self.statistics, ci, level)
        (columns, index), names = self._inputs(new), ["estimate", "conf_low", "conf_high"]
        asked = Asked(new, columns, kind, level, widening, interval == "prediction")
        return pd.DataFrame(self._outputs.limits(asked).T, index=index, columns=names)

    @remembered
    def risk_errors(self) -> dict[str, Any] | None:
        """What the intervals of a Cox model's risks need of its rows, at its own horizon."""
        follow_up = self.outcome.follow_up
        if not (self.study and follow_up) or follow_up.competing or follow_up.horizon is None:
            return None
        return {
            "horizon": follow_up.horizon,
            "errors": RiskErrors(self).cumulative(),
        }

    @checks_options("tidy")
    def tidy(
        self,
        *,
        ci: str | None = None,
        level: float = 0.95,
        exponentiate: bool = False,
        robust: str | None = None,
        cluster: Any = None,
    ) -> pd.DataFrame:
        """A row for each coefficient, as broom's `tidy` gives.

        Parameters
        ----------
        ci : {"selective", "wald", "profile"}
            The method of both interval and p-value. The default allows for any search or screen
            that chose the terms, and is otherwise Wald's, or the profile for Firth's fit.
        level : float
            The coverage of the intervals.
        exponentiate : bool
            Give estimates and limits as ratios. Standard errors stay on the link's scale.
        robust, cluster : optional
            As in `glm`, in place of the fit's own. False takes either away.
        """
        found = self._under(robust, cluster).statistics
        columns = infer(found, ci, level).numbers._asdict() | found.information_columns()
        if flag("exponentiate", exponentiate):
            with np.errstate(over="ignore"):
                columns |= {
                    name: np.exp(columns[name]) for name in ("estimate", "conf_low", "conf_high")
                }
        return pd.DataFrame(self.model.coefficients().keys | columns)

    def glance(self) -> pd.DataFrame:
        """One row of the statistics that describe the whole model."""
        return pd.DataFrame([self.statistics.glance()])

    @cached_property
    def statsmodels(self) -> Any:
        """The statsmodels results object of this model, without its aliased columns."""
        self.statistics.require_maximum("A statsmodels object")
        if self.cohort.imputations > 1:
            raise ModelselError(
                "statsmodels has no model of several imputations: use tidy(), vcov or ms.effects."
            )
        return self._outputs.statsmodels()

    def summary(self) -> Text:
        """The model as R's `summary` prints it, followed by any notes."""
        return self._outputs.summary()

    def explain(
        self, *, labels: Mapping[str, str] | None = None, per: Per = None, terms: Terms = None
    ) -> Prose:
        """One plain sentence for each effect, a line each. The options are those of `table`.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.lm("MaxHR ~ Age", ms.datasets.heart()).explain()[:73]
        'An increase of 10 in Age (years) is associated with a difference of -9.97'
        """
        return explain(self, Wording.of(self, labels, per, terms), self.effects_shown())

    def plot(self, kind: str = "forest", ax: Any = None, **options: Any) -> Any:
        """Draw the model, and return the matplotlib Axes, or a Figure that has several.

        Parameters
        ----------
        kind : str
            "forest" is the effects with their intervals, "effect" the prediction along one
            predictor, and "boundary" a classifier's regions on two. "diagnostics" is the four
            panels of R's `plot.lm`, or a Cox model's hazard ratios over time. "survival" is a Cox
            model's curves for the rows of `new=`, and "groups" each group's random effects. After
            multiple imputation there are its "chains", and the "imputed" values against the
            observed ones, for some `columns`. "nomogram" is rms's.
        ax : Axes, optional
            Where to draw. "diagnostics" takes four.
        **options
            For "forest", those of `table` but `digits`. For "effect", `term`, `labels`,
            `level`, `observed=False` to leave out the data, and `reference` (a value, or
            "median") to draw the ratio or difference against that value. For "nomogram",
            `labels` and `at`, a dict of the values to mark for some predictors.
        """
        return PLOTS[choice("kind", kind, PLOTS)](self, ax=ax, **options)

    @checks_options("The forest plot")
    def _plot_forest(
        self,
        *,
        ax: Any = None,
        labels: Any = None,
        per: Per = None,
        terms: Terms = None,
        ci: str | None = None,
        level: float = 0.95,
        robust: str | None = None,
        cluster: Any = None,
    ) -> Any:
        wording = Wording.of(self, labels, per, terms)
        return plot_forest(wording, self.effects_shown(ci, level, robust, cluster), ax)

    @remembered
    def whole_terms(self) -> WholeTerms:
        return whole_terms(self.statistics)

    def effects_shown(
        self,
        ci: str | None = None,
        level: float = 0.95,
        robust: str | None = None,
        cluster: Any = None,
        shapes: Mapping[str, Shape] | None = None,
    ) -> Effects:
        """`tidy`'s numbers, with tests of whole terms and the curves' `shapes` to match."""
        fit = self._under(robust, cluster)
        shapes, searched = shapes or fit.shapes, {}
        found, method, name = infer(statistics := fit.statistics, ci, level)
        if method == "none":
            return Effects.bare(fit, shapes)
        whole = fit.whole_terms
        # A sum of coefficients has no profile interval, and Firth's fit trusts no other.
        sum_of = None if statistics.is_firth else fit._wald_sum
        if method == "selective":
            whole = WholeTerms(selective_term_tests(statistics, whole.p_values), "selective")
            sum_of = sum_of and fit._selective_sum
            is_own = shapes is fit.shapes
            searched = fit.selective_curves if is_own else selective_curves(statistics, shapes)
        curves = curve_effects(statistics, shapes, level, searched)
        said = [f"Intervals and p-values: {name}."]
        said += [f"Whole terms: {whole.test} test."] * bool(whole.p_values)
        said += curve_methods(curves, whole.p_values, method)
        values, remark = as_shown(found), search_remark(statistics, method)
        return Effects(fit, values, float(level), whole.p_values, (*said,), sum_of, remark, curves)

    @remembered
    def selective_curves(self) -> dict[str, SelectiveCurve]:
        return selective_curves(self.statistics, self.shapes)

    def _wald_sum(self, first: int, second: int) -> Floats:
        return wald_sum(self.coefficients(), [first, second], 0.95)

    def _selective_sum(self, first: int, second: int) -> Floats:
        return self.selective_sums[f"{first}+{second}"]

    @remembered
    def selective_sums(self) -> dict[str, Floats]:
        """After a search, each sum of two coefficients that `explain` reads, with its limits."""
        sums: dict[str, Floats] = {}
        if self.statistics.after_selection and (pairs := list(summed_pairs(self))):
            selection = cast(Selection, self.statistics.selection())
            for first, second in pairs:
                weights = np.bincount([first, second], minlength=self.model.slots.size)
                found = selection.contrast(weights.astype(float), 0.95)
                sums[f"{first}+{second}"] = np.hstack([found.estimate, *found[-2:]])
        return sums

    def _search_lines(self) -> tuple[str, ...]:
        """For the head of the table."""
        return ()

    @checks_options("The table")
    def table(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        per: Per = None,
        terms: Terms = None,
        digits: int | None = None,
        ci: str | None = None,
        level: float = 0.95,
        robust: str | None = None,
        cluster: Any = None,
    ) -> Table:
        """The coefficients, set out for a reader, as `gtsummary::tbl_regression` does.

        Parameters
        ----------
        labels : dict, optional
            Text to show in place of a column's name, besides the labels that the data carries.
        per : dict, "iqr" or 1, optional
            The increase that a number's effect refers to, such as ``{"age": 5}``. By default
            it is the largest power of ten that does not exceed the interquartile range.
        terms : str or list of str, optional
            Show only these terms or variables, such as the exposure, and name the rest below.
        digits : int, optional
            Decimals. By default each row has enough to show the width of its interval.
        ci, level, robust, cluster
            As in `tidy`.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.glm("disease ~ Age", ms.datasets.liver())
        >>> fit.table().rows[0].cells
        ('Age (years), per 10', '1.21', '1.08 to 1.36', '0.001')
        """
        fit = self._under(robust, cluster)
        wording, effects = Wording.of(fit, labels, per, terms), fit.effects_shown(ci, level)
        name = "Firth's logistic regression" if fit.statistics.is_firth else None
        table = tabulate(wording, effects, digits, name, [fit.statistics.describe()])
        above = (*table.subtitle, *self._search_lines(), effects.remark)
        return replace(table, subtitle=tuple(filter(None, above)))


PLOTS: dict[str, Callable[..., Any]] = {
    "forest": LinearFit._plot_forest,
    "diagnostics": lambda fit, **given: fit._outputs.diagnostics(**given),
    "survival": plot_survival,
    "effect": plot_effect,
    "boundary": plot_boundary,
    "groups": plot_groups,
    "nomogram": plot_nomogram,
    **IMPUTATION_PLOTS,
}

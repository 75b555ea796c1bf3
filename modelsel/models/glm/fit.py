"""The result of `lm`, `glm` and the searches among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core import predictor_summaries
from modelsel.core.balancing import sandwich_root
from modelsel.core.fit import Fit, remembered
from modelsel.core.sample import Sample
from modelsel.display.result import Text
from modelsel.display.table import Table
from modelsel.errors import ModelselError, choice, flag, fraction
from modelsel.interpretation.rows import Per, Wording
from modelsel.interpretation.sentences import explain
from modelsel.models.glm import coefficient_table, inference
from modelsel.models.glm.learner import LinearEstimate
from modelsel.models.glm.notes import glm_notes
from modelsel.models.glm.summary import summary, theta_std_error
from modelsel.options import checks_options
from modelsel.solvers import criteria
from modelsel.solvers.families import Family
from modelsel.solvers.regression import Solution, regress

_BLOCK_ROWS = 1024  # few enough to stay in the processor's cache


class Goodness(NamedTuple):
    loglik: float
    null_deviance: float
    rounds_weights: bool


@dataclass(frozen=True, repr=False, eq=False)
class LinearFit(Fit):
    """A linear or generalised linear model, with R's numbers."""

    _wanted = "a result of ms.lm, ms.glm, ms.step or ms.subsets"

    @property
    def estimate(self) -> LinearEstimate:
        return cast(LinearEstimate, self.model.estimate)

    @property
    def solution(self) -> Solution:
        solution = self.estimate.solution
        return replace(solution, root=self.real_root) if self.model.correction else solution

    @remembered
    def real_root(self) -> Any:
        """After balancing, the root of a covariance that the real rows can support."""
        balancing = self.sample.balancing
        return balancing and sandwich_root(self.estimate.solution, self.own_sample.data, balancing)

    @property
    def family(self) -> Family:
        """The family and link, with the negative binomial's estimated `theta`."""
        return self.solution.family

    @property
    def is_firth(self) -> bool:
        return getattr(self.procedure.learner, "firth", False)

    @cached_property
    def own_sample(self) -> Sample:
        """The training rows, with this model's terms alone."""
        chosen, sample = self.model.terms, self.sample
        return (sample if chosen == sample.layout.labels else sample.restrict(chosen)).unbalanced()

    @property
    def formula(self) -> str:
        """The model's own formula, with `.` written out."""
        return self.model.pipeline.encoding.formula.restrict(
            self.model.pipeline.encoding.layout.labels
        ).text

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients: NaN if aliased, infinite under separation.

        A multinomial model has a column for each class but the first.
        """
        return self.labelled_coefficients(self.estimate.coefficients())

    @property
    def deviance(self) -> float:
        """The residual deviance; for a linear model, the residual sum of squares."""
        return self.real_deviance if self.model.correction else self.solution.deviance

    @remembered
    def real_deviance(self) -> float:
        """Of the real rows, whereas after balancing the solution's is of the balanced ones."""
        data = self.own_sample.data
        return self.family.deviance(data.y, self.means(), data.weights)

    @property
    def df_residual(self) -> int:
        return self.nobs * self.family.n_equations - self.solution.rank

    @property
    def dispersion(self) -> float:
        """1 where the family fixes it, else Pearson's estimate."""
        if not self.family.has_dispersion:
            return 1.0
        if self.family.is_linear:
            return self.deviance / self.df_residual if self.df_residual > 0 else np.nan
        return self.pearson_dispersion

    @remembered
    def pearson_dispersion(self) -> float:
        if self.family.is_multinomial:
            return np.nan
        data = self.own_sample.data
        return criteria.pearson_dispersion(self.family, data, self.means(), self.solution.rank)

    @remembered
    def goodness(self) -> Goodness:
        family, data = self.family, self.own_sample.data
        deviance, whole = self.deviance, data.weights.round()
        # R's binomial likelihood takes the weight of a 0/1 outcome as a whole number of trials.
        rounds = family.name == "binomial" and data.trials is None
        rounds = rounds and not np.allclose(whole, data.weights)
        if rounds:
            deviance = family.deviance(data.y, self.means(), whole)
        null = regress(family, data.with_columns(slice(0, 0)))
        loglik = float(criteria.loglik_of_deviance(family, data)(deviance))
        return Goodness(loglik, null.deviance if null.converged else np.nan, rounds)

    @property
    def loglik(self) -> float:
        """R's `logLik`. NaN for the quasi families."""
        return self.goodness.loglik

    @property
    def aic(self) -> float:
        return float(criteria.aic(self.outcome.family, self.loglik, self.solution.rank))

    @property
    def bic(self) -> float:
        return float(criteria.bic(self.outcome.family, self.loglik, self.solution.rank, self.nobs))

    @property
    def notes(self) -> tuple[str, ...]:
        return (*super().notes, *glm_notes(self))

    def means(self) -> Floats:
        """The fitted means of `own_sample`, as an array."""
        data = self.own_sample.data
        return self.family.mean(self.solution.predictor(data.x, data.offset))

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        return self.predict()

    def residuals(self, type: str | None = None) -> pd.Series | pd.DataFrame:
        """R's "deviance", "pearson", "working" or "response" residuals.

        The default is "response" for linear and multinomial models, and otherwise "deviance".
        """
        family, rows = self.family, self.evidence()
        usual = "response" if family.is_linear or family.is_multinomial else "deviance"
        kinds = (
            ("response",)
            if family.is_multinomial
            else ("deviance", "pearson", "working", "response")
        )
        kind = choice("type", type or usual, kinds)
        mu: Any = rows.prediction.response
        values = (np.eye(family.n_classes)[rows.y.astype(int)] if mu.ndim > 1 else rows.y) - mu
        with np.errstate(all="ignore"):
            if kind == "deviance":
                values = family.deviance_residuals(rows.y, mu, rows.weights)
            elif kind == "pearson":
                values *= np.sqrt(rows.weights / family.statsmodels.variance(mu))
            elif kind == "working":
                values *= family.statsmodels.link.deriv(mu)
        return self._labelled(values, self.require_study().frame.index[rows.rows])

    def predict(
        self,
        new: Any = None,
        type: str = "response",
        *,
        interval: str | None = None,
        level: float = 0.95,
    ) -> pd.Series | pd.DataFrame:
        """Predict as every fit does, or with an interval.

        `interval` is "confidence" for the mean (a Wald interval on the link's scale) or, for a
        linear model, "prediction" for one new value of weight 1. Either gives a frame with the
        columns `estimate`, `conf_low` and `conf_high`.
        """
        if interval is None:
            return super().predict(new, type)
        interval = choice("interval", interval, ("confidence", "prediction"))
        kind = choice("type", type, ("response", "link"))
        if self.family.is_multinomial:
            raise ModelselError("A multinomial model predicts without intervals: omit interval=.")
        if interval == "prediction" and not self.family.is_linear:
            raise ModelselError(
                'Prediction intervals are for linear models: use interval="confidence".'
            )
        columns, index = self._inputs(new)
        x, offset = self.model.pipeline.design(columns)
        blocks = map(self.solution.whiten, np.array_split(x, len(x) // _BLOCK_ROWS + 1))
        variance = np.hstack([np.vecdot(z[0], z[0]) for z in blocks]) + (interval == "prediction")
        reach = inference.critical_value(self, fraction("level", level))
        spread = reach * np.sqrt(variance * self.dispersion)
        values = self.solution.predictor(x, offset) + np.outer([0, -1, 1], spread)
        if kind == "response":
            falling = self.family.link in ("inverse", "1/mu^2")
            if (falling and self.family.name != "gaussian") or self.family.link == "sqrt":
                values[1:] = np.maximum(values[1:], 0)  # these links cover positive values alone
            values = self.family.mean(values[[0, 2, 1]] if falling else values)
        return pd.DataFrame(values.T, index=index, columns=["estimate", "conf_low", "conf_high"])

    @remembered
    def usual_inference(self) -> inference.Inference:
        if self.is_firth:
            return inference.profile(self, 0.95)
        return inference.wald(self, 0.95, None, None)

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
        ci : {"wald", "profile"}
            The method of both interval and p-value. Wald's, except for Firth's fit.
        level : float
            The coverage of the intervals.
        exponentiate : bool
            Give estimates and limits as ratios. Standard errors stay on the link's scale.
        robust : {"HC0", "HC1", "HC2", "HC3"}, optional
            Robust errors, as `sandwich::vcovHC`.
        cluster : str or array, optional
            Cluster-robust errors, as `sandwich::vcovCL`: a column name, or a label for each row.
        """
        usual = "profile" if self.is_firth else "wald"
        method, level = choice("ci", ci or usual, ("wald", "profile")), fraction("level", level)
        if robust is not None or cluster is not None:
            if method == "profile" and not self.is_firth:
                raise ModelselError('Robust errors give Wald intervals: leave out ci="profile".')
            result = inference.wald(self, level, robust, cluster)
        elif (method, level) == (usual, 0.95):
            result = self.usual_inference
        elif method == "profile":
            result = inference.profile(self, level)
        else:
            result = inference.wald(self, level, None, None)
        columns = result._asdict()
        if flag("exponentiate", exponentiate):
            with np.errstate(over="ignore"):
                columns |= {
                    name: np.exp(columns[name]) for name in ("estimate", "conf_low", "conf_high")
                }
        return pd.DataFrame(self.coefficient_keys() | columns)

    def glance(self) -> pd.DataFrame:
        """One row of the statistics that describe the whole model."""
        null, rank = self.goodness.null_deviance, self.solution.rank
        intercept = self.model.pipeline.layout.intercept
        row = {
            "nobs": self.nobs,
            "df": rank,
            "df_residual": self.df_residual,
            "null_deviance": null,
            "deviance": self.deviance,
            "loglik": self.loglik,
            "aic": self.aic,
            "bic": self.bic,
        }
        if self.family.is_linear:
            gain = max(null - self.deviance, 0.0)
            statistic, p_value = inference.deviance_test(
                self, gain, rank - intercept, self.dispersion
            )
            adjusted = criteria.adjusted_r2(self.deviance, rank, self.nobs, null, intercept)
            row |= {"r_squared": gain / null if null else np.nan, "adj_r_squared": float(adjusted)}
            row |= {"sigma": self.dispersion**0.5, "statistic": statistic, "p_value": p_value}
        elif self.family.has_dispersion:
            row["dispersion"] = self.dispersion
        elif self.family.theta is not None:
            row["theta"] = self.family.theta
        return pd.DataFrame([row])

    @cached_property
    def statsmodels(self) -> Any:
        """The statsmodels results object of this model, without its aliased columns."""
        from modelsel.models.glm.to_statsmodels import to_statsmodels

        self.refuse_if_balanced("A statsmodels object")
        return to_statsmodels(self)

    def summary(self) -> Text:
        """The model as R's `summary` prints it, followed by any notes."""
        return summary(self)

    def explain(self, *, labels: Mapping[str, str] | None = None, per: Per = None) -> Text:
        """One plain sentence for each effect, a line each. The options are those of `table`.

        Examples
        --------
        >>> import modelsel as ms
        >>> ms.lm("MaxHR ~ Age", ms.datasets.heart()).explain(per={"Age": 10})[:68]
        'An increase of 10 in Age is associated with a difference of -9.97 in'
        """
        return explain(self, Wording.of(self, labels, per), coefficient_table.infer(self))

    def plot(self, kind: str = "forest", ax: Any = None, **options: Any) -> Any:
        """Draw the model, and return the matplotlib Axes, or the Figure for "diagnostics".

        Parameters
        ----------
        kind : {"forest", "diagnostics", "effect", "boundary"}
            The effects with their intervals; the four panels of R's `plot.lm`; the prediction
            along one predictor; or a classifier's regions on two predictors.
        ax : Axes, optional
            Where to draw. "diagnostics" takes four.
        **options
            For "forest", those of `table` but `digits`. For "effect", `term`, `labels`,
            `level`, and `observed=False` to leave out the data.
        """
        from modelsel.models.glm.plots import plot

        return plot(self, kind, ax, options)

    level_counts = remembered(predictor_summaries.level_counts)
    quartile_ranges = remembered(predictor_summaries.quartile_ranges)
    whole_terms = remembered(coefficient_table.whole_terms)
    theta_std_error = remembered(theta_std_error)

    @checks_options("The table")
    def table(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        per: Per = None,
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
        per : dict or "iqr", optional
            The increase that a number's effect refers to, such as ``{"age": 10}``. By default
            it is 1, or a smaller power of ten where a ratio for a whole unit would be absurd.
        digits : int, optional
            Decimals. By default each row has enough to show the width of its interval.
        ci, level, robust, cluster
            As in `tidy`.

        Examples
        --------
        >>> import modelsel as ms
        >>> fit = ms.glm("disease ~ Age", ms.datasets.liver())
        >>> fit.table(per={"Age": 10}).rows[0].cells
        ('Age, per 10', '1.21', '1.08 to 1.36', '0.001')
        """
        estimates = coefficient_table.infer(self, ci, level, robust, cluster)
        return coefficient_table.set_out(self, estimates, labels, per, digits)

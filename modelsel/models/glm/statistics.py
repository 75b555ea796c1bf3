"""The numbers of a fitted model, from which its tables, tests and notes are made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit, remembered
from modelsel.core.model import Model
from modelsel.core.procedure import Method
from modelsel.display.numbers import capitalised, count, fixed, number
from modelsel.display.progress import progress
from modelsel.errors import ModelselError
from modelsel.inference.after_selection.result import AfterSelection
from modelsel.inference.after_selection.selection import Selection
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import deviance_test
from modelsel.inference.pooling import Pooled
from modelsel.inference.profile import Profile
from modelsel.inference.sandwich import Robust, design_effects, rao_scott, robust_covariance
from modelsel.inference.wald import Inference, wald, wald_statistic
from modelsel.models.glm.after_selection import may_select, selection_of
from modelsel.models.glm.learner import GlmLearner, LinearEstimate
from modelsel.solvers import criteria
from modelsel.solvers.blocks import blas_suited_to
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import loglik_of_deviance
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress, theta_std_error


class Goodness(NamedTuple):
    loglik: float
    null_deviance: float
    rounds_weights: bool


@dataclass(frozen=True, eq=False)
class Statistics:
    """A view of a `fit` whose estimate is a `LinearEstimate`. Each figure is found when asked."""

    fit: Fit

    @property
    def summaries(self) -> dict[str, Any]:
        return self.fit.summaries

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def data(self) -> Observations:
        return self.fit.own_sample.data

    @property
    def is_firth(self) -> bool:
        return self.fit.procedure.learner == GlmLearner(firth=True)

    @property
    def is_maximum(self) -> bool:
        """Whether the estimates maximise the likelihood of the real rows."""
        return not self.model.correction

    def require_maximum(self, purpose: str) -> None:
        if not self.is_maximum:
            raise ModelselError(
                f"{purpose} needs the maximum of the real rows' likelihood, which a fit to "
                "balanced classes is not: fit without balancing, or use its Wald intervals."
            )

    @property
    def _as_trained(self) -> Solution:
        return cast(LinearEstimate, self.model.estimate).solution

    def coefficients(self) -> Coefficients:
        solution, alone = self.solution, self.model.coefficients()
        spread = solution.root, self.dispersion, self.df
        usual = Coefficients(alone.keys, alone.slots, alone.values, solution.aliased, *spread)
        return usual.with_root(self.robust.root, self.robust.dfs) if self.robust else usual

    @property
    def is_robust(self) -> bool:
        return self.fit.cohort.has_design_effects or self.fit.cohort.robust is not None

    def check_errors(self) -> None:
        """Refuse robust or clustered errors where there are none to give."""
        cohort = self.fit.cohort
        if self.is_robust and (self.is_firth or not self.is_maximum):
            method = "Firth's fit" if self.is_firth else "A fit to balanced classes"
            other = "firth=True" if self.is_firth else "the balancing"
            if cohort.cluster is None:
                raise ModelselError(f"{method} has no robust errors: leave out {other}.")
            by = f" by {cohort.cluster}" * bool(cohort.cluster)
            raise ModelselError(
                f"{method} has no robust errors, which rows in clusters{by} need: leave out "
                f"{other}, or give cluster=False if the rows are independent."
            )
        has_leverage = cohort.cluster is None and "diagnostics" in self.fit.kind.supports
        if cohort.robust in ("HC2", "HC3") and not has_leverage:
            raise ModelselError(
                f'robust="{cohort.robust}" needs the leverage of single rows, which clusters and '
                'this kind of model lack: use "HC0" or "HC1", or leave it out.'
            )

    @remembered
    def robust(self) -> Robust | None:
        """The covariance that the fit's clusters, sampling weights or `robust=` call for."""
        if not (self.is_robust and self.solution.rank):
            return None
        return robust_covariance(
            self.solution,
            self.data,
            np.nan if self.is_exact else self.dispersion,
            name=self.fit.cohort.robust,
            clusters=self.fit.own_sample.clusters,
            has_leverage="diagnostics" in self.fit.kind.supports,
            df=self.df,
        )

    @property
    def is_exact(self) -> bool:
        """Whether nothing is left from which to estimate a variance."""
        if self.df_residual <= 0:
            return True
        return self.family.has_dispersion and self.deviance <= 1e-20 * self.goodness.null_deviance

    @remembered
    def pooled(self) -> Pooled | None:
        """The variances within and between imputations, if there are several."""
        return None

    def each_copy(self) -> "list[Statistics]":
        """Those of the fit to each imputation, or else these alone."""
        return [self]

    def information_columns(self) -> dict[str, Floats]:
        """What `tidy` adds under multiple imputation, even if there proved to be no gap."""
        if not self.fit.procedure.steps.imputer:
            return {}
        found = self.coefficients()
        known = np.where(np.isfinite(found.values), 1, np.nan)
        return {"df": (found.df if found.dfs is None else found.dfs) * known, "fmi": 0 * known}

    @property
    def tests_by_covariance(self) -> bool:
        """Whether a change in deviance is no test as it stands."""
        return bool(self.robust)

    def covariance_test(self, rise: float, tested: Floats) -> tuple[float, float]:
        """The statistic and p-value, for combinations whose being 0 makes the deviance `rise`."""
        if not self.robust or not len(tested):
            return np.nan, np.nan
        used = np.abs(tested).max(axis=0) > 1e-8
        root, df = tested[:, used] @ self.robust.root[used], float(self.robust.dfs[used].min())
        if self.solution.limits[used].any():  # Separated rows have no residual to vary.
            return np.nan, np.nan
        if self.fit.cohort.has_design_effects:
            return rao_scott(rise, design_effects(tested @ self.solution.root, root), df)
        is_finite = np.isfinite(root).all()
        squares = wald_statistic(tested @ self.solution.coef, root) if is_finite else np.nan
        return deviance_test(squares, len(tested), 1.0, df)

    @property
    def test_name(self) -> str:
        if self.robust:
            return "Rao-Scott F" if self.fit.cohort.has_design_effects else "Wald"
        return "likelihood-ratio" if np.isinf(self.df) else "F"

    def selector(self, positions: Ints) -> Floats:
        """A row that picks each of these coefficients, unless it is aliased."""
        aliased = self.solution.aliased
        return (positions[~aliased[positions], None] == np.arange(len(aliased))).astype(float)

    @property
    def df(self) -> float:
        """Those of its t and F tests. They are infinite where the family fixes the dispersion."""
        return self.df_residual if self.family.has_dispersion else np.inf

    @property
    def solution(self) -> Solution:
        solution = self._as_trained
        return solution if self.is_maximum else replace(solution, root=self.real_root)

    @remembered
    def real_root(self) -> Any:
        """After balancing, the root of a covariance that the real rows can support."""
        balancing = self.fit.sample.balancing
        return balancing and balancing.sandwich_root(self._as_trained, self.data)

    @property
    def family(self) -> Family:
        return self.solution.family

    def means(self) -> Floats:
        """The fitted means of the training rows."""
        data = self.data
        return self.family.mean(self.solution.predictor(data.x, data.offset))

    @property
    def deviance(self) -> float:
        return self.solution.deviance if self.is_maximum else self.real_deviance

    def deviance_of(self, solution: Solution) -> float:
        """That of another model of the same rows, on the scale of `deviance`."""
        return solution.deviance

    @property
    def loglik_of(self) -> Callable[[Any], Any]:
        """The log-likelihood that goes with a deviance on that scale."""
        return loglik_of_deviance(self.family, self.data)

    @remembered
    def real_deviance(self) -> float:
        """Of the real rows, whereas after balancing the solution's is of the balanced ones."""
        if self.is_maximum:
            return self.solution.deviance
        data = self.data
        return self.family.deviance(data.y, self.means(), data.weights)

    @property
    def df_residual(self) -> int:
        return self.fit.nobs * self.model.slots.equations - self.solution.rank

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
        if "diagnostics" not in self.fit.kind.supports:
            return np.nan
        return criteria.pearson_dispersion(self.family, self.data, self.means(), self.solution.rank)

    @remembered
    def goodness(self) -> Goodness:
        family, data = self.family, self.data
        weights, counts = data.response.unit_weights, data.response.counts
        deviance, whole = self.deviance, weights.round()
        # R's binomial likelihood takes the weight of a 0/1 outcome as a whole number of trials.
        rounds = family.name == "binomial" and data.response.trials is None
        rounds = rounds and data.response.weight_type == "precision"
        rounds = rounds and not np.allclose(whole, weights)
        if rounds:
            deviance = family.deviance(data.y, self.means(), whole * counts)
        null = regress(family, data.with_columns(slice(0, 0)))
        loglik = float(loglik_of_deviance(family, data)(deviance))
        return Goodness(loglik, null.deviance if null.converged else np.nan, rounds)

    @property
    def _charged_rank(self) -> float:
        """Among clustered or sampled rows, a coefficient costs its design effect."""
        is_designed = self.fit.cohort.has_design_effects
        return self.robust.effective_rank if self.robust and is_designed else self.solution.rank

    @property
    def aic(self) -> float:
        return float(
            criteria.aic(self.fit.outcome.family, self.goodness.loglik, self._charged_rank)
        )

    @property
    def bic(self) -> float:
        family, cohort = self.fit.outcome.family, self.fit.cohort
        n = min(
            cohort.n_clusters or cohort.nobs, self.fit.kind.evidence(cohort.class_sizes) or np.inf
        )
        return float(criteria.bic(family, self.goodness.loglik, self._charged_rank, n))

    def glance(self) -> dict[str, Any]:
        null, rank = self.goodness.null_deviance, self.solution.rank
        intercept = self.model.slots.intercept
        row = {
            "nobs": self.fit.nobs,
            "df": rank,
            "df_residual": self.df_residual,
            "null_deviance": null,
            "deviance": self.deviance,
            "loglik": self.goodness.loglik,
            "aic": self.aic,
            "bic": self.bic,
        }
        if self.family.is_linear:
            gain = max(null - self.deviance, 0.0)
            statistic, p_value = deviance_test(gain, rank - intercept, self.dispersion, self.df)
            if self.tests_by_covariance:
                slopes = np.arange(int(intercept), len(self.solution.coef))
                statistic, p_value = self.covariance_test(gain, self.selector(slopes))
            adjusted = criteria.adjusted_r2(self.deviance, rank, self.fit.nobs, null, intercept)
            row |= {"r_squared": gain / null if null else np.nan, "adj_r_squared": float(adjusted)}
            row |= {"sigma": self.dispersion**0.5, "statistic": statistic, "p_value": p_value}
        elif ranking := self.family.is_conditional and self.fit.ranking:
            gain = max(null - self.deviance, 0.0)
            statistic, p_value = deviance_test(gain, rank, 1.0, np.inf)
            if self.tests_by_covariance:
                slopes = np.arange(len(self.solution.coef))
                statistic, p_value = self.covariance_test(gain, self.selector(slopes))
            row |= {"events": self.fit.cohort.class_sizes[1], "concordance": ranking[0]}
            row |= {"concordance_std_error": ranking[1], "statistic": statistic, "p_value": p_value}
        elif self.family.has_dispersion:
            row["dispersion"] = self.dispersion
        elif self.family.theta is not None:
            row["theta"] = self.family.theta
        return row

    @remembered
    def theta_std_error(self) -> float:
        """The standard error of a negative binomial's estimated theta, or else NaN."""
        if self.family.theta is None or self.fit.outcome.family.theta is not None:
            return np.nan
        return theta_std_error(self.family.theta, self.data.y, self.means(), self.data.weights)

    @property
    def usual_method(self) -> str:
        return "profile" if self.is_firth else "wald"

    @remembered
    def usual_inference(self) -> Inference:
        """At 95%, for a model that was fixed in advance."""
        return self.inference(self.usual_method, 0.95)

    def selection(self) -> Selection | None:
        """The means to allow for any step or search that chose the terms by the outcome."""
        return selection_of(self.fit, self.coefficients(), self.is_robust)

    @remembered
    def after_selection(self) -> AfterSelection | None:
        if (selection := self.selection()) is None:
            return None
        with blas_suited_to(self.fit.sample.data.x):
            return selection.result

    @property
    def predates_selective(self) -> bool:
        """Whether a search chose the terms, and the model's file does not say how."""
        return (
            self.fit.study is None and may_select(self.fit.procedure) and not self.after_selection
        )

    def inference(self, method: str, level: float) -> Inference:
        coefficients = self.coefficients()
        if method == "profile":
            self.require_maximum("A profile interval")
        # For least squares, the t interval is the exact profile.
        if method == "wald" or self.family.is_linear or np.isnan(self.dispersion):
            return wald(coefficients, level)
        with progress(self.solution.rank, "Profiling") as advance:
            return self._profiled(coefficients, level, advance)

    def profile(self) -> Profile:
        return Profile(self.solution, self.data, firth=self.is_firth)

    def _profiled(
        self, coefficients: Coefficients, level: float, tick: Callable[[], None]
    ) -> Inference:
        return self.profile().inference(coefficients, level, tick)

    def require_normal_errors(self) -> None:
        if not self.family.is_linear:
            raise ModelselError(
                'Prediction intervals are for linear models: use interval="confidence".'
            )

    def rise_to(self, smaller: "Statistics") -> float:
        """How much worse a nested model fits. Each theta puts the deviance on its own scale."""
        if self.family.theta is None:
            return smaller.deviance - self.deviance
        return 2 * (self.goodness.loglik - smaller.goodness.loglik)

    def method(self) -> Method:
        family = self.family
        estimator = "quasi-likelihood" if family.is_quasi else "maximum likelihood"
        if family.ties:
            estimator = (
                f"maximum partial likelihood, with {family.ties.capitalize()}'s method for ties"
            )
        elif family.is_conditional:
            estimator = "exact conditional maximum likelihood"
        estimator = "least squares" if family.is_linear else estimator
        intervals = "the t distribution" if family.has_dispersion else "Wald's method"
        intervals = "Wald's method" if self.robust else intervals
        if self.is_firth:
            estimator = self.fit.procedure.learner.describe()
            intervals = "the profile penalised likelihood"
        if after := self.after_selection:
            kind = "hybrid" if after.method == "hybrid" else "the outer bound of"
            intervals = f"{kind} selective inference, which allows for the choice of terms"
        intervals += ", with sandwich errors over the real rows" * (not self.is_maximum)
        intervals += (
            self.errors_phrase + ", and do not allow for the selection" * self.predates_selective
        )
        intervals *= not (self.fit.overfilled or (after and after.method == "none"))
        return Method(capitalised(family.model_name), family.model_phrase, estimator, intervals)

    @property
    def errors_phrase(self) -> str:
        """Such as ", with robust (HC3) errors"; nothing for the model's own."""
        if not self.robust:
            return ""
        name, cohort = self.robust.name, self.fit.cohort
        if cohort.cluster is None:
            return f", with {f'robust ({name})' if cohort.robust else name} errors"
        df = "Satterthwaite's" if name == "CR2" else count(cohort.n_clusters - 1)
        by = f" by {cohort.cluster}" * bool(cohort.cluster)
        return f", with cluster-robust errors{by} ({name}, on {df} degrees of freedom)"

    def describe(self) -> str:
        """The line under a table."""
        row, df = self.glance(), f"on {count(self.df_residual)} df"
        if self.family.is_linear:
            r2, adjusted = fixed(row["r_squared"], 3), fixed(row["adj_r_squared"], 3)
            parts = [f"R² {r2} (adjusted {adjusted})", f"residual SD {number(row['sigma'])} {df}"]
        elif "concordance" in row:
            value, error = (
                fixed(row[name], 3) for name in ("concordance", "concordance_std_error")
            )
            parts = [
                f"Concordance {value} (SE {error})",
                f"log-likelihood {fixed(row['loglik'], 1)}",
            ]
        else:
            deviance, null = number(self.deviance, 4), number(row["null_deviance"], 4)
            parts = [f"Deviance {deviance} {df} (null {null})"]
            parts += [f"{key} {number(row[key])}" for key in ("dispersion", "theta") if key in row]
        if np.isfinite(self.aic):
            parts += [f"AIC {fixed(self.aic, 1)}", f"BIC {fixed(self.bic, 1)}"]
        return "; ".join(parts) + "."

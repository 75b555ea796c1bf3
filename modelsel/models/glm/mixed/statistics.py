"""The numbers of a mixed model, where they differ from those of any other."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import remembered
from modelsel.core.procedure import Method
from modelsel.display.numbers import fixed, plural
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.distributions import deviance_test
from modelsel.inference.wald import wald_statistic
from modelsel.models.glm.statistics import Goodness, Statistics
from modelsel.solvers import criteria
from modelsel.solvers.families import Variation
from modelsel.solvers.likelihoods import loglik_of_deviance
from modelsel.solvers.mixed.uncertainty import Uncertainty
from modelsel.solvers.regression import Solution


class MixedStatistics(Statistics):
    """The deviance is minus twice the maximum log-likelihood, whatever estimated the variances."""

    @property
    def variation(self) -> Variation:
        return cast(Variation, self.family.random)

    @property
    def uncertainty(self) -> Uncertainty:
        return cast(Uncertainty, self.solution.uncertainty)

    @property
    def is_restricted(self) -> bool:
        """Whether it is a linear model, whose estimates are REML's."""
        return not self.uncertainty.nodes

    def coefficients(self) -> Coefficients:
        usual, live = super().coefficients(), ~self.solution.aliased
        dfs = np.where(live, self.uncertainty.dfs(np.eye(len(live))), np.nan)
        least = np.fmin.reduce(dfs, initial=np.inf)
        return replace(usual, df=least, dfs=dfs, uncertainty=self.uncertainty)

    def information_columns(self) -> dict[str, Floats]:
        found = self.coefficients()
        return {"df": np.where(np.isfinite(found.values), cast(Floats, found.dfs), np.nan)}

    def means(self) -> Floats:
        """With each group's own effects."""
        return np.asarray(self.fit.predict())

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def dispersion(self) -> float:
        return self.variation.residual

    @property
    def df_residual(self) -> int:
        return self.fit.nobs - criteria.n_parameters(self.family, self.solution.rank)

    @property
    def deviance(self) -> float:
        return -2 * self.goodness.loglik

    def deviance_of(self, solution: Solution) -> float:
        return -2 * float(loglik_of_deviance(self.family, self.data)(solution.deviance))

    @property
    def loglik_of(self) -> Callable[[Any], Any]:
        return lambda deviance: -deviance / 2

    @remembered
    def goodness(self) -> Goodness:
        return Goodness(-self.deviance_of(self.solution) / 2, np.nan, rounds_weights=False)

    @remembered
    def pearson_dispersion(self) -> float:
        """Of the rows about their groups' means, which have used up some degrees of freedom."""
        known, root = cast(Any, self.fit).known_groups, self.variation.root
        kept = np.einsum("ij,gji->", np.linalg.pinv(root @ root.T), known.effects.covariances)
        used = len(known.labels) * np.count_nonzero(root.any(axis=0)) - kept
        rank = round(self.solution.rank + used)
        return criteria.pearson_dispersion(self.family, self.data, self.means(), rank)

    @property
    def tests_by_covariance(self) -> bool:
        return True

    def covariance_test(self, rise: float, tested: Floats) -> tuple[float, float]:
        """lmerTest's F for a linear model, and otherwise the likelihood ratio."""
        if not len(tested):
            return np.nan, np.nan
        if not self.is_restricted:
            return rise, self.ratio_p_value(rise, len(tested), tested)
        squares = wald_statistic(tested @ self.solution.coef, tested @ self.solution.root)
        df = self.uncertainty.joint_df(tested)
        return deviance_test(squares, len(tested), self.dispersion, df)

    def ratio_p_value(self, rise: float, count: int, tested: Floats) -> float:
        """For a likelihood ratio on `count` parameters, of which `tested` are coefficients.

        Chi-squared is far too lenient with few groups, and F on Satterthwaite's df is not.
        """
        unbiased = replace(self.uncertainty.firm, bias=0 * self.uncertainty.bias)
        return deviance_test(
            rise, count, 1.0, unbiased.joint_df(tested) if len(tested) else np.inf
        )[1]

    @property
    def test_name(self) -> str:
        return "F" if self.is_restricted else "likelihood-ratio"

    @property
    def errors_phrase(self) -> str:
        cause = "uncertain slopes" if self.is_restricted else "the bias of maximum likelihood"
        allowance = f", lowered for {cause}" * bool(self.uncertainty.bias.any())
        return f", on Satterthwaite's degrees of freedom{allowance}"

    def require_normal_errors(self) -> None:
        if not self.is_restricted:
            super().require_normal_errors()

    @property
    def estimator(self) -> str:
        if self.is_restricted:
            return "restricted maximum likelihood (REML)"
        if self.uncertainty.nodes == 1:
            return "maximum likelihood, with Laplace's approximation"
        nodes = plural(self.uncertainty.nodes, "node")
        return f"maximum likelihood, with adaptive quadrature on {nodes}"

    def method(self) -> Method:
        usual = super().method()
        intervals = usual.intervals.replace("Wald's method", "the t distribution")
        return replace(usual, estimator=self.estimator, intervals=intervals)

    def glance(self) -> dict[str, Any]:
        row = {name: x for name, x in super().glance().items() if name not in _NOT_DEFINED}
        row |= {"n_groups": self.fit.cohort.n_groups, "icc": self.fit.intraclass}
        if self.is_restricted:
            row |= {"sigma": self.dispersion**0.5, "reml": self.uncertainty.restricted}
        return row

    def describe(self) -> str:
        by = ", by maximum likelihood" * self.is_restricted
        return (
            f"Fitted by {self.estimator}. AIC {fixed(self.aic, 1)}; BIC {fixed(self.bic, 1)}{by}."
        )


_NOT_DEFINED = ("null_deviance", "dispersion")

"""The numbers of a model that was fitted to several imputations of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.fit import remembered
from modelsel.core.model import Model
from modelsel.inference.coefficients import Coefficients
from modelsel.inference.pooling import Pooled, pooled_profile
from modelsel.inference.sandwich import Robust
from modelsel.inference.wald import Inference
from modelsel.models.glm.learner import LinearEstimate
from modelsel.models.glm.statistics import Statistics
from modelsel.solvers.blocks import blas_suited_to
from modelsel.solvers.imputation.pooled import regress_copies
from modelsel.solvers.observations import Observations


@dataclass(frozen=True, eq=False)
class _Copy(Statistics):
    """Of the fit to one imputation."""

    own_model: Model
    own_data: Observations
    own_summaries: dict[str, Any] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.own_model

    @property
    def data(self) -> Observations:
        return self.own_data

    @property
    def summaries(self) -> dict[str, Any]:
        return self.own_summaries


class PooledStatistics(Statistics):
    """Each imputation gets the errors that the fit asks for, and Rubin's rules join them."""

    @cached_property
    def _copies(self) -> list[Statistics]:
        fit, real = self.fit, self.fit.own_sample
        trained = fit.sample.restrict(fit.model.terms) if fit.sample.balancing else real
        solutions = regress_copies(trained.family, trained.data, firth=self.is_firth)
        return [
            _Copy(fit, trained.model(LinearEstimate(solution)), real.data.copy(number))
            for number, solution in enumerate(solutions)
        ]

    def each_copy(self) -> list[Statistics]:
        return self._copies

    @remembered
    def pooled(self) -> Pooled:
        with blas_suited_to(self.data.x):
            copies = self._copies
            return Pooled.of([each.coefficients() for each in copies], copies[0].df_residual)

    @remembered
    def robust(self) -> Robust | None:
        """Within an imputation."""
        if not (self.is_robust and self.solution.rank):
            return None
        each = [robust for copy in self._copies if (robust := copy.robust)]
        rank = float(np.mean([robust.effective_rank for robust in each]))
        return Robust(each[0].name, self.pooled.within, self.pooled.complete_dfs, rank)

    @remembered
    def real_root(self) -> Floats | None:
        return None if self.is_maximum else self.pooled.within

    def coefficients(self) -> Coefficients:
        return super().coefficients().with_root(self.pooled.root, self.pooled.dfs)

    def information_columns(self) -> dict[str, Floats]:
        known = np.where(np.isfinite(self.fit.model.coefficients().values), 1, np.nan)
        return {"df": self.pooled.dfs * known, "fmi": self.pooled.missing_information * known}

    @property
    def tests_by_covariance(self) -> bool:
        return True

    def covariance_test(self, rise: float, tested: Floats) -> tuple[float, float]:
        values = self.fit.model.coefficients().values
        return self.pooled.test(values, tested) if len(tested) else (np.nan, np.nan)

    @property
    def test_name(self) -> str:
        return "pooled Wald F"

    @property
    def _charged_rank(self) -> float:
        """A coefficient costs more by as much as the gaps add to its variance."""
        solution = self.solution
        tested = self.selector(np.flatnonzero(solution.limits == 0))
        increase = self.pooled.increase(tested) if len(tested) else 0.0
        return super()._charged_rank * (1 + float(np.nan_to_num(increase)))

    def _profiled(
        self, coefficients: Coefficients, level: float, tick: Callable[[], None]
    ) -> Inference:
        with blas_suited_to(self.data.x):
            curves = [each.profile() for each in self._copies]
            return pooled_profile(curves, coefficients, level, tick)

    @property
    def errors_phrase(self) -> str:
        return f"{super().errors_phrase}, pooled over {self.pooled.m} imputations"

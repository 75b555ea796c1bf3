"""The rows that an average runs over, and the ways to set and split them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit, require_fit
from modelsel.errors import ModelselError
from modelsel.estimands.risk_margin import RiskMargin
from modelsel.formula import Column, Columns, Factor
from modelsel.inference.margins import Margin, Units
from modelsel.inference.over_groups import MarginOverGroups
from modelsel.memory import require_memory
from modelsel.models.glm.fit import LinearFit
from modelsel.models.survival.risks import RiskErrors
from modelsel.solvers.observations import Response

AnyMargin = Margin | MarginOverGroups | RiskMargin


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of a `fit`, with their `columns` as its formula sees them.

    They stand `at` these places among the task's completed rows, and `weights` are their shares in
    an average, on any scale. The offset comes from the columns, unless predictions are `per_unit`
    of exposure.
    """

    fit: LinearFit
    columns: Columns
    at: Ints
    weights: Floats
    per_unit: bool = False

    @property
    def positions(self) -> Ints:
        """In the fit's task."""
        return self.fit.require_study().task.origins.take(self.at, mode="wrap")

    @property
    def response(self) -> Response:
        task = self.fit.require_study().task
        return (task.imputed.response if task.imputed else task.observed).take(self.at)

    @property
    def copies(self) -> Units | None:
        """The imputation that each row is in, if there are several."""
        m, task = self.fit.cohort.imputations, self.fit.require_study().task
        return Units(self.at // len(task.origins), m) if m > 1 else None

    @property
    def units(self) -> Units:
        """The clusters, or else the rows of the data."""
        task = self.fit.require_study().task
        if task.clusters is None:
            return Units(task.rows.searchsorted(self.positions), len(task.rows))
        return Units(task.clusters[self.positions], self.fit.cohort.n_clusters)

    def take(self, rows: Ints) -> "Rows":
        if len(rows) == len(self.at):
            return self
        at, weights = self.at[rows], self.weights[rows]
        return replace(self, columns=self.columns.take(rows), at=at, weights=weights)

    def set(self, values: Mapping[str, Column]) -> "Rows":
        """With each of these columns at one value, which is a column of one row."""
        everywhere = np.zeros(len(self.at), dtype=np.intp)
        columns = {name: value.take(everywhere) for name, value in values.items()}
        return replace(self, columns=self.columns.replace(columns))

    def numbers(self, name: str) -> Floats | None:
        """A predictor in the user's units, even if a step has cut it. None for categories."""
        column = self.columns[name]
        if isinstance(column, Factor):
            column = self.fit.require_study().task.completed()[0][name].take(self.at)
        return None if isinstance(column, Factor) else column

    def quantiles(self, name: str, shares: list[float]) -> Floats:
        """Values of a predictor that occur, under the rows' weights."""
        column = self.columns.numeric(name)
        known = ~np.isnan(column)
        return np.quantile(
            column[known], shares, weights=self.weights[known], method="inverted_cdf"
        )

    def design(self) -> tuple[Floats, Floats | None]:
        x, offset = replace(self.fit.model.pipeline, column_maps=()).design(self.columns)
        return x, None if self.per_unit else offset

    def margin(self, *, on_link: bool, as_sample: bool) -> AnyMargin:
        """The model's predictions here. `as_sample` keeps each unit's pull on their averages."""
        solution, slots = self.fit.statistics.solution, self.fit.model.slots
        require_memory(4 * len(self.weights) * slots.predictors**2, "Averaging over these rows")
        weights, units = self.weights / self.weights.sum(), self.units if as_sample else None
        if solution.family.random and not on_link:
            varying = self.fit.model.pipeline.encoding.varying(self.columns)
            return MarginOverGroups(solution, slots, *self.design(), varying, weights)
        if (follow_up := self.fit.outcome.follow_up) and not on_link:
            follow_up.require_reached(self.fit.require_horizon("An average risk"), in_each=True)
            rows = *self.design(), self.fit.model.strata_of(self.columns), weights
            return RiskMargin(
                RiskErrors(self.fit), solution, *rows, self.copies, self.units, as_sample
            )
        return Margin(solution, slots, *self.design(), weights, (self.copies, units), on_link)


def rows_of(fit: LinearFit) -> Rows:
    """The rows used in fitting. Every trial counts, but a precise row is no more than one."""
    columns, seen = fit.require_study().task.completed()
    weights = seen.weights if seen.weight_type == "sampling" else fit.kind.tally(seen)[0]
    return Rows(fit, fit.model.pipeline.prepared(columns), np.arange(len(weights)), weights)


def with_covariance(given: Any, verb: str) -> LinearFit:
    """The fit, provided that it has the coefficients, errors and rows that an average needs."""
    fit: Fit = require_fit(given, verb)
    if not isinstance(fit, LinearFit):
        if fit.method.penalty is not None:
            raise ModelselError(
                f"{verb} needs standard errors, which shrunken coefficients lack: give it "
                "fit.refit(), whose intervals allow for the lasso's choice."
            )
        raise ModelselError(
            f"{verb} needs coefficients with standard errors, which this model lacks: "
            "fit the model with ms.glm."
        )
    if fit.study is None:
        raise ModelselError(
            f"{verb} averages over the training rows, which a saved model does not hold: "
            "fit the model again."
        )
    return fit

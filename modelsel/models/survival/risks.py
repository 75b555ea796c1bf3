"""The sampling error of a Cox model's risks, by the delta method.

A risk depends on each cause's coefficients and on each step of its baseline hazard. Given the
coefficients, the steps have errors of their own, independent of theirs (Tsiatis 1981).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit
from modelsel.core.hazards import (
    Hazards,
    competing_fit,
    hazard_scale,
    hazard_steps,
    merged,
    partials,
)
from modelsel.errors import ModelselError
from modelsel.formula import Columns
from modelsel.inference.distributions import critical_value
from modelsel.solvers.imputation.pooled import between_rows
from modelsel.solvers.observations import Observations

_CELLS = 1 << 20  # of rows by times, worked on at once


class Sensitivity(NamedTuple):
    """How some estimates move: with the event's coefficients, and by all other `deviations`.

    The squares of a row of those add up to that estimate's variance, were the coefficients known.
    """

    gradients: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class RiskErrors:
    """For a fit that has its rows."""

    fit: Fit

    @property
    def _hazards(self) -> Hazards:
        return self.fit.model.baseline

    @property
    def _horizon(self) -> float:
        return self.fit.require_horizon("A risk")

    @property
    def _data(self) -> Observations:
        return self.fit.own_sample.data

    @cached_property
    def _partials(self) -> list[Any]:
        data, hazards = self._data, self._hazards
        etas = hazards.coef @ data.x.T + data.offset - hazards.centre[:, None]
        return partials(self.fit.outcome.family, data.response, etas)

    @cached_property
    def _step_slopes(self) -> Floats:
        """By cause, time and coefficient, how fast the steps fall."""
        return np.array(
            [
                each.hazard_slopes(self._data.x) * hazard_scale(each)[:, None]
                for each in self._partials
            ]
        )

    @cached_property
    def _units(self) -> Ints | None:
        cohort, clusters = self.fit.cohort, self.fit.own_sample.clusters
        if not (cohort.has_design_effects or cohort.robust):
            return None
        seen = self._data.response
        return np.tile(
            np.arange(len(seen.y) // seen.copies) if clusters is None else clusters, seen.copies
        )

    @cached_property
    def _places(self) -> Ints:
        return merged(self._partials[0].sets, self._data.response)[2]

    @cached_property
    def _competing_roots(self) -> list[Floats]:
        """For each other cause, a root of its coefficients' covariance."""
        roots = []
        causes = self.fit.kind.each_cause(self._data.response)
        for seen, fitted in zip(causes[1:], self._partials[1:], strict=True):
            root = competing_fit(self.fit.outcome.family, replace(self._data, response=seen)).root
            if self._units is not None:
                root = root @ root.T @ self._by_unit(fitted.row_scores(self._data.x).T)
            roots.append(root)
        return roots

    def _by_unit(self, by_row: Floats) -> Floats:
        assert self._units is not None
        count = self._units.max() + 1
        if self.fit.cohort.cluster is None:
            by_row = by_row / np.sqrt(self._data.response.counts * self._data.response.copies)
        totals = np.array([np.bincount(self._units, each, count) for each in by_row])
        return totals.reshape(len(by_row), count) * np.sqrt(count / (count - 1))

    def of(self, by_step: Floats, by_coef: Floats) -> Sensitivity:
        """From derivatives by cause and estimate: in each step, and in each coefficient."""
        copies = self._data.response.copies
        by_step = by_step[..., self._places] / copies
        gradients = by_coef - by_step @ self._step_slopes
        parts = [self._of_steps(*each) for each in zip(self._partials, by_step, strict=True)]
        parts += [
            own @ root for own, root in zip(gradients[1:], self._competing_roots, strict=True)
        ]
        deviations = np.hstack(parts) if self._units is None else np.sum(parts, axis=0)
        if copies > 1:
            deviations = np.hstack([deviations, self._between_copies(by_step * copies)])
        return Sensitivity(gradients[0], deviations)

    def _between_copies(self, by_step: Floats) -> Floats:
        sets, copies = self._partials[0].sets, self._data.response.copies
        copy = np.empty(len(sets), dtype=np.intp)
        for each in self._partials:
            copy[each.sets.event_sets] = each.sets.events * copies // len(self._data)
        steps = np.array([hazard_steps(each) for each in self._partials])
        totals = (by_step * steps[:, None]).sum(axis=0) @ (copy[:, None] == np.arange(copies))
        return between_rows(totals.T).T

    def _of_steps(self, fitted: Any, slopes: Floats) -> Floats:
        hazard, _, square, late, _ = fitted.sums
        sets, slopes = fitted.sets, slopes * hazard_scale(fitted)
        if self._units is None:
            return slopes * np.sqrt(square)
        own = (
            np.append(hazard / np.maximum(sets.failing, 1e-300), 0)[sets.spans.last] * sets.observed
        )
        each = (
            own * np.append(row, 0)[sets.spans.last] - fitted.exposure(row * square, row * late)
            for row in slopes
        )
        return self._by_unit(np.array(list(each)))

    def cumulative(self) -> Floats:
        """For one cause, a row for each stratum: its total step's error, then its slopes."""
        hazards, found = self._hazards, []
        for stratum in range(len(hazards.ends)):
            ones = np.zeros((1, 1, len(hazards.times)))
            ones[..., hazards.until(stratum, self._horizon)] = 1
            gradient, deviations = self.of(ones, np.zeros((1, 1, hazards.coef.shape[1])))
            found.append(np.append(np.linalg.norm(deviations), gradient))
        return np.array(found)

    def of_average(
        self, x: Floats, offset: Floats | None, strata: Ints, weights: Floats
    ) -> tuple[Floats, Sensitivity]:
        """Some rows' risks, and how their weighted sum moves."""
        hazards, relative = self._hazards, self._hazards.relative(x, offset)
        risks = hazards.risk(relative, strata, self._horizon)
        by_step, by_eta = np.zeros(hazards.steps.shape), np.zeros(relative.shape)
        if len(relative) == 1:
            rates = weights * relative[0] * (1 - risks)
            for stratum, rows in hazards.known(strata, self._horizon):
                by_step[:, span := hazards.until(stratum, self._horizon)] = rates[rows].sum()
                by_eta[:, rows] = rates[rows] * hazards.steps[0, span].sum()
        else:
            for rows, slopes in self._competing_slopes(relative, strata):
                by_step += weights[rows] @ slopes
                by_eta[:, rows] = weights[rows] * (slopes @ hazards.steps[..., None])[..., 0]
        return risks, self.of(by_step[:, None], (by_eta @ x)[:, None])

    def among_causes(self, x: Floats, relative: Floats, strata: Ints, root: Floats) -> Floats:
        """The standard error of each row's risk. `root` is that of the event's coefficients."""
        steps, found = self._hazards.steps, np.full(len(x), np.nan)
        for rows, slopes in self._competing_slopes(relative, strata):
            gradients, deviations = self.of(slopes, slopes @ steps[..., None] * x[rows])
            found[rows] = np.linalg.norm(np.hstack([gradients @ root, deviations]), axis=1)
        return found

    def _competing_slopes(self, relative: Floats, strata: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Blocks of rows and, by cause, row and time, the slope of the risk in each step."""
        hazards = self._hazards
        for stratum, own in hazards.known(strata, self._horizon):
            span = hazards.until(stratum, self._horizon)
            blocks = len(own) * max(len(hazards.times), len(self._data)) // _CELLS + 1
            for rows in np.array_split(own, min(blocks, len(own))):
                scaled = relative[:, rows, None]
                slopes = np.zeros((len(relative), len(rows), len(hazards.times)))
                slopes[..., span] = scaled * _in_hazards(scaled * hazards.steps[:, None, span])
                yield rows, slopes


def _in_hazards(hazards: Floats) -> Floats:
    """The slopes of the first cause's incidence in hazards that run by cause, row and time."""
    total = hazards.sum(axis=0)
    staying = np.maximum(1 - total, 0)
    free = np.cumprod(np.pad(staying, ((0, 0), (1, 0)), constant_values=1), axis=1)[:, :-1]
    gains = free * hazards[0] / np.maximum(total, 1)
    later = gains.sum(axis=1, keepdims=True) - gains.cumsum(axis=1)
    slopes = np.tile(-later / np.where(staying > 0, staying, np.inf), (len(hazards), 1, 1))
    slopes[0] += free * (staying > 0)
    return slopes


def risk_intervals(
    fit: Fit, columns: Columns, level: float, widening: float, saved: dict[str, Any] | None
) -> Floats:
    """Each row's risk by the fit's horizon, then its limits. A loaded fit uses what was `saved`.

    They are symmetric in log(-log(1 - risk)). `survfit`'s usual ones are too short for small risks.
    """
    horizon, model, coefficients = fit.require_horizon("A risk"), fit.model, fit.coefficients()
    if not has_intervals(fit, saved):
        kept = f"only by {saved['horizon']:g}" if saved else "only for one cause, by its horizon"
        raise ModelselError(
            f"A saved model has intervals for risks {kept}, since more would reveal its rows: "
            "leave out interval=, or fit the model again."
        )
    (x, offset), strata = model.pipeline.design(columns), model.strata_of(columns)
    relative = model.baseline.relative(x, offset)
    risk = model.baseline.risk(relative, strata, horizon)
    root = np.where(coefficients.aliased[:, None], 0, coefficients.root)
    reach = widening * critical_value(level, coefficients.df) * np.array([[-1.0], [1.0]])
    with np.errstate(all="ignore"):
        if len(relative) == 1:
            total = relative[0] * model.baseline.totals(horizon)[strata]
            own = relative.T * (saved["errors"] if saved else RiskErrors(fit).cumulative())[strata]
            moves = (total[:, None] * x + own[:, 1:]) @ root
            error = np.hypot(np.linalg.norm(moves, axis=1), own[:, 0])
        else:
            total = -np.log1p(-risk)
            error = RiskErrors(fit).among_causes(x, relative, strata, root) / (1 - risk)
        limits = total * np.exp(reach * np.where(total == 0, 0, error / total))
    return np.vstack([risk, -np.expm1(-limits) * (np.nan if coefficients.diverge else 1)])


def has_intervals(fit: Fit, saved: dict[str, Any] | None) -> bool:
    return fit.study is not None or (saved is not None and saved["horizon"] == fit.horizon)

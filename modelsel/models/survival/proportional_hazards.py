"""`proportional_hazards`: whether each hazard ratio holds throughout follow-up."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.fit import Fit, require_fit
from modelsel.display import Table
from modelsel.errors import ModelselError, checks_options, choice, hint
from modelsel.inference.curve_tests import ChiSquare, chi_square
from modelsel.interpretation.heading import column_names, outcome_name
from modelsel.metrics.intervals import Z
from modelsel.models.assumptions import GLOBAL, AssumptionTests
from modelsel.models.survival.residuals import fitted_partial
from modelsel.notes import Note
from modelsel.solvers.survival.curves import Curve

_SCALES = {"km": "Kaplan-Meier", "rank": "rank", "identity": "plain", "log": "log"}
_MOST_PANELS = 12


@dataclass(frozen=True, repr=False, eq=False)
class ProportionalHazards(AssumptionTests):
    """Score tests that each term's log hazard ratio moves in line with a `transform` of time.

    Attributes
    ----------
    transform
        The scale of time on which a trend was sought.
    """

    transform: str

    @cached_property
    def _fitted(self) -> tuple[Any, Floats, Ints]:
        """The partial likelihood, the columns that have estimates, and their positions."""
        fitted, z = fitted_partial(self.fit, "ms.proportional_hazards")
        kept = np.flatnonzero(~self.fit.model.coefficients().aliased)
        return fitted, np.asfortranarray(z[:, kept]), kept

    @cached_property
    def _clock(self) -> Floats:
        """The transformed time of each risk set, from 0 to 1."""
        times, seen = self._fitted[0].sets.times, self.fit.own_sample.data.response
        if self.transform in ("km", "rank"):
            curve = Curve.of(replace(seen, weights=seen.counts, status=seen.happened()))
            ended, at = curve.ended.sum(axis=0), curve.times.searchsorted(times)
            times = (1 - curve.free if self.transform == "km" else ended.cumsum() - ended / 2)[at]
        elif self.transform == "log":
            if times.min() <= 0:
                raise ModelselError('An event at time 0 has no logarithm: use transform="km".')
            times = np.log(times)
        return (times - times.min()) / (np.ptp(times) or 1)

    @cached_property
    def tests(self) -> dict[str, ChiSquare]:
        """By term, with the global test last."""
        (fitted, z, kept), layout = self._fitted, self.fit.model.pipeline.layout
        timed = fitted.weighted_by(self._clock)
        cross = timed.information(z)
        explained = np.linalg.solve(fitted.information(z), cross)
        score = timed.residuals @ z - fitted.residuals @ z @ explained
        variance = fitted.weighted_by(self._clock**2).information(z) - cross @ explained
        # What the model has already, such as a time-varying term, cannot be tested again.
        is_new = variance.diagonal() > 1e-9 * cross.diagonal()
        if self._is_robust:
            scores, clusters = (
                timed.row_scores(z) - fitted.row_scores(z) @ explained,
                self.fit.own_sample.clusters,
            )
            scores = scores.reshape(self.fit.own_sample.copies, -1, len(kept)).sum(axis=0)
            if clusters is not None:
                scores = np.column_stack([np.bincount(clusters, each) for each in scores.T])
            variance = scores.T @ scores
        owners = layout.owners[kept]
        tested = {label: owners == at for at, label in enumerate(layout.labels) if at in owners}
        tested = {name: own & is_new for name, own in (tested | {GLOBAL: owners >= 0}).items()}
        return {
            name: chi_square(score[own], variance[np.ix_(own, own)]) for name, own in tested.items()
        }

    @property
    def _is_robust(self) -> bool:
        return self.fit.cohort.has_design_effects

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.p_value < 0.05:
            return ()
        fact = (
            f"The effect of {self._culprits} changes over time, so its hazard ratio is an average."
        )
        return (
            Note(fact, "Plot it; then use strata(), or split follow-up into periods.", joint=". "),
        )

    def table(self) -> Table:
        how = "Robust score tests" if self._is_robust else "Score tests"
        how += " of a trend in each log hazard ratio"
        how += f", over time on the {_SCALES[self.transform]} scale."
        return self._table(f"Proportional hazards for {outcome_name(self.fit)}", how)

    def plot(self, term: str | None = None, ax: Any = None) -> Any:
        """Each log hazard ratio over time: the scaled Schoenfeld residuals and their smooth.

        It gives the Figure, of the twelve coefficients that drift most if there are more. With
        `term`, only that one's are drawn; `ax` takes as many axes.
        """
        from modelsel.display.charts.survival import Drift, drift_chart

        (fitted, z, kept), model = self._fitted, self.fit.model
        sets, layout = fitted.sets, model.pipeline.layout
        labels = [layout.labels[at] for at in layout.owners[kept]]
        if term is not None and term not in labels:
            raise ModelselError(f"term={term!r} is not in the model. {hint(term, labels)}")
        wanted = [at for at, label in enumerate(labels) if term in (None, label)]
        shown = sorted(sorted(wanted, key=lambda at: self.tests[labels[at]].p_value)[:_MOST_PANELS])
        weights, coef = sets.weights[sets.events], model.baseline.coef[0, kept]
        covariance = np.linalg.inv(fitted.information(z)) * weights.sum()
        scaled = (z[sets.events] - fitted.means(z)[sets.event_sets]) @ covariance + coef
        x = self._clock[sets.event_sets]
        grid, smoother = _smoother(x, weights)
        reach = Z * np.sqrt(
            np.square(smoother) @ (1 / self.fit.own_sample.data.response.counts[sets.events])
        )
        names = column_names(self.fit, ((labels[at], layout.names[kept[at]]) for at in shown))
        drifts = [
            Drift(
                name,
                scaled[:, at],
                smoother @ scaled[:, at] + np.outer([0, -1, 1], reach) * covariance[at, at] ** 0.5,
                coef[at],
                self.tests[labels[at]].p_value,
            )
            for name, at in zip(names, shown, strict=True)
        ]
        order, time = sets.times.argsort(), self.fit.outcome.follow_up.time  # type: ignore[union-attr]
        clock = self._clock[order], sets.times[order]
        return drift_chart(drifts, x, grid, clock, self.fit.cohort.labels.get(time, time), ax)


def _smoother(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A grid, and the matrix that takes values at `x` to their natural spline on it."""
    from scipy.interpolate import CubicSpline

    knots, grid = np.linspace(0, 1, 4 if len(np.unique(x)) > 20 else 2), np.linspace(0, 1, 60)
    basis, root = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), np.sqrt(weights)
    return grid, basis(grid) @ np.linalg.pinv(basis(x) * root[:, None]) * root


@checks_options("ms.proportional_hazards")
def proportional_hazards(fit: Fit, *, transform: str = "km") -> ProportionalHazards:
    """Test whether each hazard ratio of a Cox model is constant over time, as R's `cox.zph` does.

    Parameters
    ----------
    fit : result of `cox`, of a search among Cox models, or of a lasso's `refit`
        Under clusters or sampling weights the tests are robust, which R's are not.
    transform : {"km", "rank", "identity", "log"}
        The scale of time on which a trend is sought.

    Returns
    -------
    ProportionalHazards
        A test for each term, and the global test, whose `p_value` it has.

    Examples
    --------
    >>> import modelsel as ms
    >>> fit = ms.cox("Surv(days, status) ~ age + edema", ms.datasets.cirrhosis(), event="death")
    >>> ms.proportional_hazards(fit).tidy()["term"].tolist()
    ['age', 'edema', 'GLOBAL']
    """
    require_fit(fit, "ms.proportional_hazards").require_study("ms.proportional_hazards")
    if not fit.outcome.follow_up or fit.method.penalty is not None:
        raise ModelselError(
            "ms.proportional_hazards needs an unpenalised Cox model: "
            "give it a result of ms.cox, or a lasso's refit()."
        )
    found = fit.model.coefficients()
    if found.diverge or found.aliased.all():
        raise ModelselError("The test needs finite hazard ratios: add or merge terms.")
    return ProportionalHazards(fit, choice("transform", transform, _SCALES))

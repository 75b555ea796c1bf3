"""A model whose slopes were settled elsewhere, and at most multiplied by one factor here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from modelsel.arrays import Floats
from modelsel.core.fit import Fit, require_fit
from modelsel.core.model import LinearPredictor, Model
from modelsel.core.procedure import Learner, Method
from modelsel.display import Prose, Table
from modelsel.errors import ModelselError, checks_options, choice, flag, listing
from modelsel.interpretation.boundary_plot import plot_boundary
from modelsel.interpretation.effect_plot import plot_effect
from modelsel.interpretation.nomogram import plot_nomogram
from modelsel.interpretation.rows import Per, Terms, Wording
from modelsel.interpretation.sentences import explain
from modelsel.interpretation.table import INTERVAL_OPTIONS, Effects, tabulate
from modelsel.models.glm.learner import LinearEstimate
from modelsel.models.glm.mixed.members import MixedMembers
from modelsel.models.survival.predicted_curves import plot_survival
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods import likelihood
from modelsel.solvers.newton import newton
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress


@dataclass(frozen=True, eq=False)
class AdjustedEstimate(LinearEstimate):
    """Its slopes are `factor` times the earlier ones. Competing causes keep theirs, as `others`."""

    factor: float = 1.0
    others: Floats | None = None

    @classmethod
    def given(cls, family: Family, coef: Floats) -> "AdjustedEstimate":
        """With no covariance. A coefficient that is NaN is aliased."""
        none = np.empty((len(coef), 0)), np.isnan(coef), np.zeros(len(coef))
        return cls(Solution(family, np.nan_to_num(coef), *none, np.nan, 0, True))

    @classmethod
    def of(cls, model: Model) -> "AdjustedEstimate":
        """The equation of any model that has one."""
        estimate = model.estimate
        assert isinstance(estimate, LinearPredictor)
        coef = np.where(np.isnan(estimate.coefficients()), np.nan, estimate.equation())
        solution = cls.given(model.outcome.family, coef).solution
        if isinstance(estimate, LinearEstimate):
            solution = replace(solution, null_space=estimate.null_space)
        return cls(solution, others=model.hazards.coef[1:] if model.hazards else None)

    def of_other_causes(self, causes: Iterable[Observations]) -> Iterable[Floats]:
        return () if self.others is None else self.others

    def refitted(self, data: Observations, factor: float | None) -> "AdjustedEstimate":
        """With the intercepts that suit `data` under this `factor`, or else under the best."""
        family = self.solution.family
        slots = family.slots(data.intercept, data.x.shape[1])
        slopes = slots.slopes(self.solution.coef)
        scores = replace(data, x=data.x @ slopes.T)
        fit = _of_one_score if slots.equations == 1 else _of_each_class
        family, leads, factor = fit(family, scores, factor)
        coef = np.hstack([leads, factor * slopes]).ravel()
        return replace(
            self, solution=replace(self.solution, family=family, coef=coef), factor=factor
        )


def _of_one_score(
    family: Family, scores: Observations, factor: float | None
) -> tuple[Family, Floats, float]:
    if factor is not None:
        scores = replace(scores, x=scores.x[:, :0], offset=scores.offset + factor * scores.x[:, 0])
    found = regress(family, scores)
    _require_answer(found.converged and not (found.is_separated or found.aliased.any()))
    leads = family.slots(scores.intercept, scores.x.shape[1]).leads(found.coef)
    return found.family, leads, float(found.coef[-1]) if factor is None else factor


def _of_each_class(
    family: Family, scores: Observations, factor: float | None
) -> tuple[Family, Floats, float]:
    """Each class has an intercept of its own, and all share the factor on their own scores."""
    model, size = likelihood(family, scores), scores.x.shape[1]
    own = np.eye(size, size + 1, 1).ravel()
    free = [*np.eye(len(own))[:: size + 1], *[own] * (factor is None)]
    start, held = own * (1 if factor is None else factor), null_space(np.array(free)).T
    best = newton(model, start, held=held, drift_weight=model.drift_weight)
    _require_answer(best.status == "converged")
    return family, model.slots.leads(best.coef), float(best.coef[1]) if factor is None else factor


def _require_answer(is_found: bool) -> None:
    if not is_found:
        raise ModelselError(
            "These rows cannot adjust the model, since they lack a class, or its predictions do "
            "not vary in them, separate the classes or leave the link's range: use more rows."
        )


def require_equation(given: Any, function: str) -> Fit:
    """A fit whose slopes can be multiplied, and whose intercept can be estimated again."""
    fit = require_fit(given, function)
    if not fit.has_coefficients:
        raise ModelselError(f"{function} needs a model with coefficients, such as ms.glm's.")
    if not fit.procedure.formula.has_constant:
        raise ModelselError(f"{function} needs an intercept: take the 0 or -1 out of the formula.")
    if (found := fit.model.coefficients()).diverge:
        names = fit.model.names_of(~np.isfinite(found.values) & ~found.aliased)
        raise ModelselError(
            f"Separation makes the coefficient of {listing(names)} infinite, and no factor can "
            "mend that: fit with firth=True or ms.lasso first."
        )
    return fit


class Adjusting(Learner, Protocol):
    def method(self, fit: "AdjustedFit") -> Method: ...

    def account(self, fit: "AdjustedFit") -> str:
        """What was done to the coefficients, for the foot of their table."""

    def cautions(self, fit: "AdjustedFit") -> tuple[str, ...]: ...


class AdjustedFit(MixedMembers, Fit[Adjusting, AdjustedEstimate]):
    """The result of `shrink` or `recalibrate`. Its coefficients have no intervals."""

    @property
    def factor(self) -> float:
        """What every slope was multiplied by."""
        return self._estimate.factor

    @property
    def method(self) -> Method:
        """What was fitted and how."""
        return self._learner.method(self)

    @property
    def formula(self) -> str:
        """The model's own formula, with `.` written out."""
        return self.model.pipeline.formula

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The coefficients, set out as `glm`'s are."""
        return self._named_coefficients()

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the model must know."""
        return (*super().notes, *self._learner.cautions(self))

    @checks_options("tidy", *INTERVAL_OPTIONS, cure="These coefficients have no intervals.")
    def tidy(self, *, exponentiate: bool = False) -> pd.DataFrame:
        """The coefficients, as ratios if `exponentiate`.

        Returns
        -------
        DataFrame
            A frame of `term` and `estimate`, after `class` if there are several.
        """
        found = self.model.coefficients()
        values = np.exp(found.values) if flag("exponentiate", exponentiate) else found.values
        return pd.DataFrame(found.keys | {"estimate": values})

    @checks_options("This table", *INTERVAL_OPTIONS, cure="These coefficients have no intervals.")
    def table(
        self,
        *,
        labels: Mapping[str, str] | None = None,
        per: Per = None,
        terms: Terms = None,
        digits: int | None = None,
    ) -> Table:
        """The coefficients, with the options of a `glm` fit's table."""
        wording, effects = Wording.of(self, labels, per, terms), Effects.bare(self, self.shapes)
        return tabulate(wording, effects, digits, self.method.name, [self._learner.account(self)])

    def explain(
        self, *, labels: Mapping[str, str] | None = None, per: Per = None, terms: Terms = None
    ) -> Prose:
        """One plain sentence for each effect. The options are those of `table`.

        Returns
        -------
        Prose
            Text, with a line for each.
        """
        return explain(self, Wording.of(self, labels, per, terms), Effects.bare(self, self.shapes))

    def plot(self, kind: str = "nomogram", ax: Any = None, **options: Any) -> Any:
        """Draw the "nomogram", "effect", "boundary" or "survival" plot of a `glm` fit.

        Returns
        -------
        Axes
            The matplotlib Axes.
        """
        drawers: dict[str, Any] = {"nomogram": plot_nomogram, "effect": plot_effect}
        drawers |= {"boundary": plot_boundary, "survival": plot_survival}
        return drawers[choice("kind", kind, drawers)](self, ax=ax, **options)

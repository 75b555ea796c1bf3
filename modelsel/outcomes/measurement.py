"""A number whose mean is modelled. Counts and events are special cases."""

from typing import Any, ClassVar

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.formula import Column, Factor
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.kind import EffectScale, Kind
from modelsel.outcomes.prediction import Prediction, likeliest_class
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import regress

_INVERSE_LINKS = {
    "identity": "LP",
    "log": "exp(LP)",
    "inverse": "1 / LP",
    "1/mu^2": "1 / sqrt(LP)",
    "sqrt": "LP^2",
    "logit": "1 / (1 + exp(-LP))",
    "probit": "pnorm(LP)",
    "cloglog": "1 - exp(-exp(LP))",
    "cauchit": "0.5 + atan(LP) / pi",
}


class Measurement(Kind):
    supports: ClassVar[tuple[str, ...]] = (
        *("offset", "intervals", "diagnostics", "glm_output", "effect_plot"),
        *("screening", "learners", "means", "imputation"),
    )
    scales: ClassVar = {
        "identity": EffectScale("Coefficient", "mean"),
        "log": EffectScale("Mean ratio", "mean", True),
    }
    tallied: ClassVar[tuple[str, ...]] = ("Rows",)
    mean = "mean"

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        (column,) = left
        if not isinstance(column, Factor):
            self.check_range(column)
            return Response(column, prior)
        if set(column.levels) <= {"FALSE", "TRUE"}:
            return Response(np.equal(column.levels, "TRUE").astype(float)[column.codes], prior)
        raise ModelselError(
            f"The {self.outcome.family.name} family needs numbers, but the outcome "
            f"{self.outcome.label!r} holds text such as {column.levels[0]!r}: convert it, or "
            "leave out family=."
        )

    def check_range(self, y: Floats) -> None:
        if self.outcome.family.name != "gaussian":
            self.refuse(y[y <= 0], "positive numbers")

    def refuse(self, wrong: Floats, needs: str) -> None:
        if len(wrong):
            raise ModelselError(
                f"The {self.outcome.family.name} family needs {needs}, but the outcome "
                f"{self.outcome.label!r} holds {wrong[0]:g}: correct the data or choose another "
                "family."
            )

    def tally(self, seen: Response) -> list[Floats]:
        size = seen.counts if seen.trials is None else seen.counts * seen.trials
        return [size, seen.y * size][: len(self.tallied)]

    def imputation_predictors(self, seen: Response) -> list[Floats]:
        y = seen.y
        if seen.trials is not None:
            return [y, y * seen.trials, seen.trials]
        is_skewed = self.outcome.family.name != "gaussian" and not self.outcome.classes
        return [y, np.log(y + (y.min() <= 0))] if is_skewed else [y]

    def row_deviances(self, family: Family, seen: Response, by_equation: Floats) -> Floats:
        with np.errstate(all="ignore"):
            mu = family.mean(by_equation[:, 0])
            return family.deviance_residuals(seen.y, mu, seen.weights) ** 2

    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        if offset is None:
            return Prediction(np.full(len(seen.y), seen.weights @ seen.y / seen.weights.sum()))
        family = self.outcome.family.without_groups
        null = regress(family, Observations(np.empty((len(offset), 0)), seen, offset))
        return Prediction(null.family.mean(null.coef[0] + offset))

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        y, weights, grain = seen.y, seen.weights, seen.unit_weights
        score = said.response if self.judged_classes(y) else None
        classes = None if score is None else likeliest_class(score)
        return Scorecard(y, weights, grain, rows, None, score, classes, said.response, **labels)

    def judged_classes(self, y: Floats) -> tuple[Any, ...]:
        """A line fitted to 0 and 1 ranks and classes its rows too."""
        is_flag = not self.outcome.family.is_count and ((y == 0) | (y == 1)).all()
        return self.outcome.classes or ((0, 1) if is_flag else ())

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        return f"the {self.quantity(scale)} of {name}"

    def quantity(self, scale: EffectScale) -> str:
        link = self.outcome.family.link
        return scale.quantity if link in self.scales else f"{link} transform of the {self.mean}"

    def inverse_link(self, predictors: list[str]) -> list[str]:
        return [f"{self.symbol} = {self.mean_formula}"]

    @property
    def mean_formula(self) -> str:
        """The prediction in terms of LP, in the formulas' dialect."""
        return _INVERSE_LINKS[self.outcome.family.link]

    @property
    def symbol(self) -> str:
        return f"Mean of {self.outcome.label}"

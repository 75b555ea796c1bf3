"""Unordered classes, with an equation for each against the first."""

from typing import Any, ClassVar

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import count
from modelsel.errors import listing
from modelsel.formula import Column
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.kind import ODDS_RATIO, EffectScale, Kind
from modelsel.outcomes.prediction import Prediction, likeliest_class, risk_scorecard
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Response


class Classes(Kind):
    supports: ClassVar[tuple[str, ...]] = (
        *("glm_output", "effect_plot", "boundary", "means"),
        *("screening", "learners", "balancing", "imputation"),
    )
    refusals: ClassVar = {
        "offset": "One offset cannot shift several classes' odds: remove offset() from the "
        "multinomial formula, or enter its variable as a predictor.",
        "intervals": "A multinomial model predicts without intervals: omit interval=.",
        "diagnostics": 'A multinomial model has no leverages or residual plots: plot "effect".',
        "net_benefit": "Net benefit is for one event, and this outcome has several.",
    }
    scales: ClassVar = {"logit": ODDS_RATIO}
    tallied: ClassVar[tuple[str, ...]] = ("Rows", "Events")
    gives_risks = True
    level = "the intercepts"

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        return Response(self.outcome.codes(*left), prior)

    def tally(self, seen: Response) -> list[Floats]:
        codes = range(1, len(self.outcome.classes))
        return [seen.counts, *((seen.y == code) * seen.counts for code in codes)]

    @property
    def compared(self) -> tuple[Any, ...]:
        return self.outcome.classes[1:]

    def imputation_predictors(self, seen: Response) -> list[Floats]:
        return [(seen.y == code).astype(float) for code in range(1, len(self.outcome.classes))]

    def row_deviances(self, family: Family, seen: Response, by_equation: Floats) -> Floats:
        said = family.mean(by_equation)[np.arange(len(seen.y)), seen.y.astype(np.intp)]
        return -2 * seen.weights * np.log(np.maximum(said, 1e-300))

    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        totals = np.bincount(seen.y.astype(np.intp), seen.weights, len(self.outcome.classes))
        response = np.tile(totals / seen.weights.sum(), (len(seen.y), 1))
        return Prediction(response, None, likeliest_class(response))

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        return risk_scorecard(self.outcome, seen, rows, said, **labels)

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        classes = (f"{c} ({count(n)})" for c, n in zip(self.outcome.classes, sizes, strict=True))
        return [f"Classes: {listing(classes, most=12)}."]

    def scarcest(self, sizes: tuple[int, ...], nobs: int) -> tuple[int, str]:
        return min(sizes), "{rows} in the smallest class"

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        first = self.outcome.classes[0]
        return f"the odds that {name} is {self.compared[equation]} rather than {first}"

    def predicted(self, name: str) -> str:
        return "Probability"

    def inverse_link(self, predictors: list[str]) -> list[str]:
        odds = ["1", *(f"exp({name})" for name in predictors)]
        pairs = zip(self.outcome.classes, odds, strict=True)
        shares = (f"P({self.outcome.label} = {name}) = {each} / D" for name, each in pairs)
        return [f"D = {' + '.join(odds)}", *shares]

"""Ordered levels, with one set of slopes and a cut-point between each level and the next."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import count
from modelsel.errors import ModelselError, listing
from modelsel.formula import Column, Factor, Formula
from modelsel.formula.expressions import Call, Expression, calls, label
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.classes import Classes
from modelsel.outcomes.kind import EffectScale
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.prediction import Prediction, likeliest_class
from modelsel.outcomes.ranked_cards import OrdinalCard
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.regression import regress

_ABOVE = {"logit": "1 / (1 + exp(-({})))", "probit": "Phi({})", "cloglog": "exp(-exp(-({})))"}
_MOST_NAMED, _MOST_INDICATED = 12, 10


class Ordinal(Classes):
    supports = (
        *("offset", "glm_output", "effect_plot", "boundary", "means"),
        *("screening", "imputation"),
    )
    refusals: ClassVar = {
        "intervals": "An ordinal model predicts without intervals: omit interval=, or use "
        "ms.means for each level's probability with its interval.",
        "diagnostics": "An ordinal model has no leverages or residual plots: check it with "
        "ms.proportional_odds(fit).",
        "learners": "{purpose} cannot use the order of the levels: leave out family=.",
        "balancing": "Balancing would break an ordinal model's proportional odds: leave it out.",
        "net_benefit": "Net benefit is for one event, and this outcome has several levels.",
    }
    on_metrics = (
        "The concordance is over pairs of rows at different levels, and the calibration slope is "
        "that of an ordinal model. The AUC is the mean for each level against the rest.",
    )
    tallied = ("Rows",)
    compared = ()
    level = "the cut-points"

    @property
    def cuts(self) -> tuple[str, ...]:
        return tuple(f"{low}|{high}" for low, high in pairwise(self.outcome.classes))

    def tally(self, seen: Response) -> list[Floats]:
        return [seen.counts]

    def imputation_predictors(self, seen: Response) -> list[Floats]:
        """An indicator for each level or, where they are many, a parabola in the rank."""
        if len(self.outcome.classes) <= _MOST_INDICATED:
            return super().imputation_predictors(seen)
        sizes = np.bincount(codes := seen.y.astype(np.intp))
        ranks = (sizes.cumsum() - sizes / 2)[codes] / len(codes) - 0.5
        return [ranks, ranks**2]

    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        family, x = self.outcome.family, np.empty((len(seen.y), 0))
        offset = np.zeros(len(x)) if offset is None else offset
        eta = regress(family, Observations(x, seen, offset)).predictor(x, offset)
        return Prediction(chances := family.mean(eta), eta, likeliest_class(chances))

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        """Rows are located against the cut nearest the median, which any resample fixes well."""
        assert said.link is not None
        card = super().scorecard(seen, rows, said, **labels)
        totals = np.bincount(seen.y.astype(np.intp), seen.weights, len(self.outcome.classes))
        middle = np.abs(totals.cumsum()[:-1] - totals.sum() / 2).argmin()
        return OrdinalCard(**vars(card), location=said.link[:, middle], family=self.outcome.family)

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        levels = [f"{c} ({count(n)})" for c, n in zip(self.outcome.classes, sizes, strict=True)]
        if len(levels) > _MOST_NAMED:
            levels[_MOST_NAMED - 2 : -1] = ["..."]
        return [f"Levels: {' < '.join(levels)}."]

    def model_line(self) -> str:
        ratios = "; odds ratios are for a higher level" * self.scale(False).is_ratio
        return f"Cumulative {self.outcome.family.link} link{ratios}."

    def scarcest(self, sizes: tuple[int, ...], nobs: int) -> tuple[int, str]:
        """Whitehead's (1993) size of a sample without ties that has the same information."""
        shares = np.divide(sizes, sum(sizes))
        return round(nobs * (1 - (shares**3).sum())), "effective {rows} (allowing for ties)"

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        return f"the {scale.quantity} of a higher level of {name}"

    def inverse_link(self, predictors: list[str]) -> list[str]:
        (name,), above = predictors, _ABOVE[self.outcome.family.link]
        return [f"P({self.outcome.label} > a) = {above.format(f'{name} - cut a|b')}"]


def ordinal_outcome(
    formula: Formula, column: Column, found: Outcome, ordered: Collection[str]
) -> Outcome:
    """From the classes as `found`. `ordered` names the columns whose categories have an order."""
    name, classes = found.label, found.classes
    if not formula.intercept and not formula.strata:
        raise ModelselError(
            "An ordinal model's cut-points take the place of an intercept, so none can be left "
            "out: remove the 0 or -1 from the formula."
        )
    if isinstance(column, Factor) and not _states_order(formula.response, ordered):
        if any(isinstance(value, str) for value in classes):
            bare = label(formula.response_variables[0])
            raise ModelselError(
                f"The outcome {name!r} has the levels {listing(map(repr, classes))}, in no known "
                f"order: write the outcome as ordered({bare}, levels = c('lowest', ..., 'highest'))"
                ", or make the column an ordered Categorical."
            )
        classes = tuple(sorted(classes))
    if len(classes) == 2:
        raise ModelselError(
            f"The outcome {name!r} has two levels, for which an ordinal model is a binomial one: "
            f"leave out family=, and give event={classes[1]!r}."
        )
    return replace(found, classes=classes)


def _states_order(left: Expression, ordered: Collection[str]) -> bool:
    if not isinstance(left, Call):
        return left in ordered
    if calls(left, "cut") or (calls(left, "factor", "ordered") and "levels" in left.arguments):
        return True
    keeps = calls(left, "(", "I", "factor", "ordered", "as.factor", "as.ordered", "droplevels")
    return keeps and _states_order(left.args[0], ordered)

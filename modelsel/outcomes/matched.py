"""Cases and controls in matched sets, each of which has a baseline that is never estimated."""

from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
from scipy.special import logit

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError
from modelsel.formula import Column, Factor
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.event import Event
from modelsel.outcomes.kind import ODDS_RATIO
from modelsel.outcomes.prediction import Prediction
from modelsel.outcomes.ranked_cards import MatchedCard
from modelsel.solvers.families import Family
from modelsel.solvers.matched.sets import MatchedSets
from modelsel.solvers.observations import Observations, Response

NO_RISKS = "Matching fixes each set's share of cases, so the model gives odds ratios but no risks"


class Matched(Event):
    supports = (
        *("offset", "strata", "intervals", "glm_output", "effect_plot"),
        *("screening", "imputation"),
    )
    refusals: ClassVar = {
        "diagnostics": 'A model of matched sets has no leverages: use fit.residuals("dfbeta").',
        "means": f'{NO_RISKS} to average: use scale="link", or the table.',
        "boundary": f'{NO_RISKS} to draw: plot "effect".',
        "net_benefit": f"{NO_RISKS}, which net benefit needs.",
        "learners": "{purpose} cannot allow for matched sets: use ms.glm, ms.step or ms.lasso.",
        "balancing": "Balancing would break up the matched sets: leave the step out.",
    }
    on_metrics = (
        "The concordance compares each case with the controls of its own set. The calibration "
        "slope and the log loss, which is for one set, are those of the conditional likelihood.",
    )
    scales: ClassVar = {"logit": ODDS_RATIO}
    gives_risks = False
    level = ""

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        stratum = cast(Factor, left[1]).codes.astype(float)
        return Response(self.outcome.codes(left[0]), prior, stratum=stratum)

    def check_training(self, seen: Response) -> None:
        if not len(MatchedSets.of(seen)):
            raise ModelselError(
                f"No set has both a row in which {self.outcome.label} is {self.outcome.event} and "
                "one in which it is not: give strata() the column that names the matched sets."
            )

    check_judged = check_training

    def require_predictions(self) -> None:
        raise ModelselError(f'{NO_RISKS}: for log odds within a set, predict with type="link".')

    def sets(self, seen: Response) -> Ints:
        return cast(Floats, seen.stratum).astype(np.intp)

    def as_times(self, seen: Response) -> Response:
        return replace(seen, y=np.ones(len(seen.y)), status=seen.y)

    def cautions(self, seen: Response) -> list[str]:
        if not (is_idle := MatchedSets.of(seen).codes < 0).any():
            return []
        sets = plural(len(np.unique(self.sets(seen)[is_idle])), "matched set")
        rows = plural(int(is_idle.sum()), "row")
        return [f"The estimates owe nothing to {sets} ({rows}) with no case or no control."]

    def evidence(self, sizes: tuple[int, ...]) -> int:
        return sizes[1]

    def are_independent(self, seen: Response, people: Ints) -> bool:
        """Someone who is a control in several sets, or a case later on, was sampled while at risk.

        That leaves the likelihood right. A person who has whole sets is a cluster.
        """
        sets = self.sets(seen)
        pairs = np.unique(sets * (people.max() + 1) + people)
        n_sets = len(np.unique(sets))
        return len(pairs) > n_sets or n_sets == len(np.unique(people))

    def given_nuisance(self, data: Observations, coef: Floats) -> Floats:
        """Given the rest of its set, a row's likelihood is logistic, with this intercept."""
        eta = data.x @ coef + data.offset
        return logit(MatchedSets.of(data.response).at(eta).chances.clip(1e-12, 1 - 1e-12)) - eta

    def row_deviances(self, family: Family, seen: Response, by_equation: Floats) -> Floats:
        return super().row_deviances(Family.named("binomial"), seen, by_equation)

    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        return Prediction(None, np.zeros(len(seen.y)) if offset is None else offset)

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        labels.setdefault("clusters", np.unique(self.sets(seen), return_inverse=True)[1])
        return MatchedCard(
            *(seen.y, seen.weights, seen.unit_weights, rows),
            score=said.link,
            stratum=cast(Floats, seen.stratum),
            family=self.outcome.family,
            **labels,
        )

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        return [super().headline(sizes)[0], f"{plural(sizes[1], 'event')}."]

    def model_line(self) -> str:
        return "Exact conditional likelihood."

    def inverse_link(self, predictors: list[str]) -> list[str]:
        return ["Odds ratio of two rows in one set = exp(the difference in LP)"]

"""The time to an event, which censoring or a competing cause may hide."""

from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.display.numbers import count, plural
from modelsel.errors import ModelselError, listing
from modelsel.formula import Column, Factor
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.kind import EffectScale, Kind
from modelsel.outcomes.outcome import FollowUp
from modelsel.outcomes.prediction import Prediction
from modelsel.outcomes.survival.card import FollowUpCard
from modelsel.outcomes.survival.times import checked_times
from modelsel.solvers.families import Family
from modelsel.solvers.likelihoods.cox import log_exposures
from modelsel.solvers.observations import Observations, Response
from modelsel.solvers.survival.risk_sets import RiskSets


class Survival(Kind):
    supports = (
        *("offset", "strata", "intervals", "effect_plot", "means", "net_benefit"),
        *("screening", "imputation"),
    )
    refusals: ClassVar = {
        "diagnostics": "A Cox model has no leverages: use ms.proportional_hazards(fit), "
        'fit.plot("diagnostics") or fit.residuals("dfbeta").',
        "learners": "{purpose} cannot allow for the censoring in {label}: use ms.cox or ms.lasso.",
    }
    scales: ClassVar = {"log": EffectScale("Hazard ratio", "hazard", True)}
    tallied = ("Rows", "Events")
    level = "the baseline hazard"

    @property
    def follow_up(self) -> FollowUp:
        return cast(FollowUp, self.outcome.follow_up)

    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        follow_up, at = self.follow_up, 1 + self.follow_up.has_start
        *start, stop = checked_times(self.outcome.label, *cast(Any, left[:at]))
        stratum = (
            follow_up.stratum(cast(Factor, left[-1])).astype(float) if follow_up.strata else None
        )
        seen = Response(stop, prior, stratum=stratum, status=follow_up.codes(left[at]))
        return replace(seen, start=start[0]) if start else seen

    def check_training(self, seen: Response) -> None:
        if not seen.happened().any():
            raise ModelselError(
                f"No training row of {self.outcome.label} has the event: use more rows."
            )

    def check_judged(self, seen: Response) -> None:
        follow_up, horizon = self.follow_up, self.follow_up.horizon
        if horizon is None:
            return
        if follow_up.has_start:
            raise ModelselError(
                "Risks at a horizon can be judged only where each row is one person, followed from "
                "time 0: leave out horizon=, for the concordance and the calibration slope."
            )
        follow_up.require_reached(horizon, in_each=True)
        if horizon > seen.y.max():
            raise ModelselError(
                f"The horizon {horizon:g} is beyond these rows' follow-up, which ends at "
                f"{seen.y.max():g}: give an earlier horizon=."
            )
        if not (seen.y[seen.status == 1] <= horizon).any():
            raise ModelselError(f"No row has the event by {horizon:g}: give a later horizon=.")

    def strata(self, seen: Response) -> Ints:
        return seen.happened().astype(np.intp)

    def every_fold_needs(self, stratum: int) -> bool:
        return stratum == 1  # Nobody need be censored.

    def class_sizes(self, seen: Response) -> tuple[int, ...]:
        """The censored, the events, and each competing cause."""
        codes = range(2 + len(self.follow_up.competing))
        if not seen.is_counted and seen.copies == 1:
            return tuple(int(np.count_nonzero(seen.status == code)) for code in codes)
        return tuple(round(float(seen.counts @ seen.happened(code))) for code in codes)

    def tally(self, seen: Response) -> list[Floats]:
        return [seen.counts, seen.counts * seen.happened()]

    def evidence(self, sizes: tuple[int, ...]) -> int:
        return sizes[1]

    def usual_robust(self, seen: Response) -> str | None:
        """As in R, weights that are no whole numbers make the errors robust."""
        is_fractional = (
            seen.weight_type == "precision" and (seen.weights != np.floor(seen.weights)).any()
        )
        return "HC0" if is_fractional else None

    def are_independent(self, seen: Response, people: Ints) -> bool:
        """A person's start-stop rows count once in each risk set, unless events recur."""
        events = np.bincount(people, seen.happened())
        if seen.start is None or events.max() > 1:
            return False
        order = np.lexsort((seen.start, people))
        overlap = (np.diff(people[order]) == 0) & (seen.start[order][1:] < seen.y[order][:-1])
        return not overlap.any()

    def imputation_predictors(self, seen: Response) -> list[Floats]:
        """Each cause's indicator and Nelson-Aalen hazard (White and Royston 2009)."""
        columns = []
        for each in self.each_cause(seen):
            sets = RiskSets.of(each)
            columns += [
                cast(Floats, each.status),
                sets.over_time(sets.failing / sets.of_rows(seen.weights)),
            ]
        return columns

    def each_cause(self, seen: Response) -> list[Response]:
        causes = range(1, 2 + len(self.follow_up.competing))
        return [replace(seen, status=seen.happened(cause)) for cause in causes]

    def given_nuisance(self, data: Observations, coef: Floats) -> Floats:
        return log_exposures(self.outcome.family, data, coef)

    def row_deviances(self, family: Family, seen: Response, by_equation: Floats) -> Floats:
        """Given the baseline hazards, each cause's event is a Poisson count."""
        happened = cast(Floats, seen.status)[:, None] == 1 + np.arange(by_equation.shape[1])
        with np.errstate(over="ignore"):
            return 2 * seen.weights * (np.exp(by_equation) - happened * by_equation).sum(axis=1)

    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        self.check_judged(seen)
        flat = Prediction(None, np.zeros(len(seen.y)))
        if self.follow_up.horizon is None:
            return flat
        card = self.scorecard(seen, np.arange(len(seen.y)), replace(flat, response=flat.link))
        judged = card.at_horizon()
        risk = judged.weights @ judged.y / seen.weights.sum()
        return replace(flat, response=np.full(len(seen.y), risk))

    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        return FollowUpCard(
            *(seen.happened(), seen.weights, seen.unit_weights, rows),
            score=said.link,
            time=seen.y,
            is_censored=seen.happened(0) > 0,
            start=seen.start,
            stratum=seen.stratum,
            risk=said.response,
            horizon=self.follow_up.horizon,
            ties=self.outcome.family.ties,
            **labels,
        )

    def judged_classes(self, y: Floats) -> tuple[Any, ...]:
        return "no event", self.follow_up.what

    def scale(self, has_offset: bool) -> EffectScale:
        if self.follow_up.competing:
            return EffectScale("Hazard ratio", "cause-specific hazard", True)
        return super().scale(has_offset)

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        follow_up = self.follow_up
        causes = zip(follow_up.competing, sizes[2:], strict=True)
        others = listing(f"{cause} ({count(size)})" for cause, size in causes)
        is_evident = [str(value).casefold() for value in follow_up.censored] in ([], ["censored"])
        censored = "" if is_evident else f" ({listing(follow_up.censored)})"
        return [
            f"{plural(sizes[1], 'event')} ({follow_up.status} = {follow_up.event}).",
            *[f"Competing: {others}."] * bool(others),
            f"{count(sizes[0])} censored{censored}.",
        ]

    def model_line(self) -> str:
        return f"Ties: {str(self.outcome.family.ties).capitalize()}."

    def scarcest(self, sizes: tuple[int, ...], nobs: int) -> tuple[int, str]:
        return sizes[1], "events"

    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        return (
            f"the {scale.quantity} of {self.follow_up.what if name == self.outcome.label else name}"
        )

    def predicted(self, name: str) -> str:
        return f"Risk of {self.follow_up.what} by {self.follow_up.when}"

    def inverse_link(self, predictors: list[str]) -> list[str]:
        return ["Relative hazard = exp(LP)"]

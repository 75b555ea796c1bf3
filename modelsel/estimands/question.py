"""The options that the three verbs share, checked once, and the words for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.data.frames import labels_of
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError, choice, flag, fraction, listing
from modelsel.estimands.groups import Group, groupings, split
from modelsel.estimands.intervals import intervals
from modelsel.estimands.rows import AnyMargin, Rows, rows_of, with_covariance
from modelsel.estimands.variables import Level, beyond_the_data, settings
from modelsel.formula import Factor
from modelsel.formula.expressions import sources
from modelsel.inference.margins import Estimates
from modelsel.inference.wald import Inference
from modelsel.interpretation.heading import UNIT, usual_unit, with_labels
from modelsel.interpretation.random_effects import group_name
from modelsel.interpretation.rows import Wording
from modelsel.models.glm.fit import LinearFit
from modelsel.models.glm.intervals import method_for


@dataclass(frozen=True, eq=False)
class Question:
    """Which `rows` to average over, and how sure to be.

    With `population` the intervals are for the one that the rows were drawn from.
    """

    rows: Rows
    by: Mapping[str, Factor]
    at: Mapping[str, list[Level]]
    level: float
    ci: str
    population: bool

    @classmethod
    def of(
        cls,
        fit: Any,
        verb: str,
        level: Any,
        ci: Any,
        population: Any,
        by: Any = None,
        at: Any = None,
    ) -> "Question":
        rows = rows_of(with_covariance(fit, verb))
        method = method_for(fit.statistics, ci and choice("ci", ci, ("wald", "selective")))
        is_sampled = fit.cohort.weight_type == "sampling"
        wider = is_sampled if population is None else flag("population", population)
        if wider and fit.family.random:
            raise ModelselError(
                "Random effects already stand for the population of groups: leave out population=."
            )
        splits = groupings(rows, by), settings(rows, at)
        return cls(rows, *splits, fraction("level", level), method, wider)

    @property
    def fit(self) -> LinearFit:
        return self.rows.fit

    @cached_property
    def noun(self) -> str:
        """What one row is."""
        return usual_unit(self.fit).removesuffix("s")

    def wording(self, labels: Any) -> Wording:
        """With the data's labels for every column, since `by` need not be in the model."""
        wording = Wording.of(self.fit, labels)
        return replace(wording, labels=labels_of(self.fit.require_study().frame) | wording.labels)

    def named(self, labels: dict[str, str]) -> LinearFit:
        """The fit, to be described under these labels and with that noun."""
        return with_labels(self.fit, labels | {UNIT: f"{self.noun}s"})

    @property
    def splits(self) -> tuple[str, ...]:
        return (*self.by, *self.at)

    def groups(self) -> Iterator[Group]:
        return split(self.rows, list(self.by.values()), self.at)

    def margin(self, rows: Rows, *, on_link: bool) -> AnyMargin:
        if not on_link:
            self.fit.kind.require("means")
        return rows.margin(on_link=on_link, as_sample=self.population)

    def answer(self, parts: Sequence[Estimates], n_means: Sequence[int] = ()) -> Inference:
        return intervals(self.rows, Estimates.stacked(parts), self.level, self.ci, n_means)

    def averaged_over(self) -> str:
        """Such as "the 602 participants"."""
        fit, noun = self.fit, self.noun
        rows = f"each group's own {noun}s" if self.by else f"the {plural(fit.nobs, noun)}"
        if fit.cohort.weight_type == "sampling":
            return f"{rows}, by their sampling weights"
        return rows + ", by their trials" * (fit.require_study().task.response.trials is not None)

    def set_in_turn(self, what: str) -> str:
        over = self.averaged_over()
        return f"{what} were averaged over {over}, with all set to each level in turn."

    def predictions_said(self) -> Iterator[str]:
        """What a reader must know of the predictions: their horizon, and any offsets."""
        if follow_up := self.fit.outcome.follow_up:
            yield f"Risks are those of {follow_up.what} by {follow_up.when}."
        if own := [x for x in sources(*self.fit.procedure.formula.offsets) if x not in self.at]:
            yield f"Offsets are as observed, so these are not per unit of {listing(own)}."

    def groups_said(self, on_link: bool) -> Iterator[str]:
        """Whether a mixed model's figures are a typical group's, or averages over groups."""
        if self.fit.family.random:
            name = group_name(self.fit)
            if on_link:
                yield f"These are for a typical group ({name}), whose random effects are 0."
            else:
                yield f"These are averages over all groups ({name}), seen or not."

    def intervals_said(self, on_grid: bool = False) -> str:
        if self.ci == "none":
            return 'No intervals or p-values: gaps were filled in once. ci="wald" gives them.'
        target = "the population sampled" if self.population else "the predictors as observed"
        target = "" if on_grid else f"; they are for {target}"
        return f"Intervals: delta method{self.fit.statistics.errors_phrase}{target}."

    def notes(self) -> Iterator[str]:
        yield from beyond_the_data(self.rows, self.at)
        for name, factor in self.by.items():
            if len(gaps := np.flatnonzero(factor.codes < 0)):
                lost = round(self.rows.take(gaps).response.counts.sum())
                yield f"{name} is missing in {plural(lost, self.noun)}, which no group includes."

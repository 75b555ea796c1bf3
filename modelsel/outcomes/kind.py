"""The questions that every kind of outcome answers, so that nothing else asks which it is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.formula import Column
from modelsel.metrics.scorecard import Scorecard
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.prediction import Prediction
from modelsel.solvers.families import Family
from modelsel.solvers.observations import Observations, Response

# What a kind may support, and the refusal of one that does not.
_REFUSALS = {
    "offset": "A model of {label} cannot use offset(): enter its variable as a predictor.",
    "strata": "A model of {label} has no conditional likelihood, which strata() asks for: "
    "give each stratum an intercept, by factor().",
    "intervals": "A model of {label} predicts without intervals: omit interval=.",
    "diagnostics": "A model of {label} has no leverages or residual plots.",
    "glm_output": "{purpose} is for generalised linear models: use tidy() instead.",
    "effect_plot": 'A model of {label} has no effect plot: use kind="forest".',
    "means": 'A model of {label} predicts no mean or risk to average: use scale="link".',
    "boundary": "The boundary plot needs an outcome of classes, which {label!r} is not.",
    "learners": "{purpose} needs one number or class in each row, which {label!r} is not.",
    "balancing": "Balancing needs an outcome with a class in each row, which {label!r} lacks: "
    "leave the step out.",
    "net_benefit": "Net benefit is for the risk of one event, which {label!r} is not.",
    "imputation": 'Multiple imputation cannot use {label!r}: give ms.prep.impute("median").',
    "screening": "{purpose} cannot judge terms by {label!r}: leave the step out.",
}
_REFUSED_AMONG_GROUPS = {
    "diagnostics": 'A mixed model has no leverages: plot "diagnostics" or "groups".',
    "learners": "{purpose} cannot fit random effects: leave them out, and give the groups as "
    "cluster=.",
    "balancing": "Balancing would break up the groups of the random effects: leave the step out.",
    "screening": "{purpose} would ignore the groups of the random effects: leave the step out, "
    "and choose terms with ms.step.",
}


class EffectScale(NamedTuple):
    """What a coefficient is shown as, and the quantity that it multiplies or adds to."""

    name: str
    quantity: str
    is_ratio: bool = False

    @property
    def null(self) -> float:
        """The value that means no association."""
        return float(self.is_ratio)


ODDS_RATIO = EffectScale("Odds ratio", "odds", True)
RATE_RATIO = EffectScale("Rate ratio", "rate", True)


@dataclass(frozen=True)
class Kind(ABC):
    """An outcome's behaviour. It refuses whatever it does not list in `supports`."""

    outcome: Outcome

    supports: ClassVar[tuple[str, ...]] = ()
    refusals: ClassVar[dict[str, str]] = {}  # better wording than the usual
    on_metrics: ClassVar[tuple[str, ...]] = ()  # sentences for the methods of a validation
    scales: ClassVar[dict[str, EffectScale]]  # by link
    tallied: ClassVar[tuple[str, ...]]  # what a table shows of `tally`
    level: ClassVar[str] = "the intercept"  # what sets the overall level of the predictions
    can_overdisperse: ClassVar[bool] = False  # whether single rows can show a variance of their own

    def require(self, feature: str, purpose: str = "") -> None:
        refusal = self.refusals.get(feature, _REFUSALS[feature])
        if self.outcome.family.random and feature in _REFUSED_AMONG_GROUPS:
            raise ModelselError(_REFUSED_AMONG_GROUPS[feature].format(purpose=purpose))
        if feature not in self.supports:
            raise ModelselError(refusal.format(label=self.outcome.label, purpose=purpose))

    @abstractmethod
    def encode(self, left: tuple[Column, ...], prior: Floats) -> Response:
        """From the formula's `left_side`, with any strata, and the prior weights. None has gaps."""

    def check_training(self, seen: Response) -> None:
        """Refuse rows from which nothing can be learned."""
        if seen.y.min() == seen.y.max():
            raise ModelselError(
                f"The outcome {self.outcome.label!r} has one value in all of the training rows: "
                "use data in which it varies."
            )

    def require_predictions(self) -> None:  # noqa: B027 (most kinds have them)
        """Refuse if nothing but the linear predictor can be predicted."""

    def check_judged(self, seen: Response) -> None:  # noqa: B027 (most kinds can judge any rows)
        """Refuse rows on which predictions cannot be judged."""

    def evidence(self, sizes: tuple[int, ...]) -> int | None:
        """What BIC counts among the `class_sizes`, where that is not the rows."""
        return None

    def usual_robust(self, seen: Response) -> str | None:
        """The robust errors that these rows get unasked."""
        return None

    def are_independent(self, seen: Response, people: Ints) -> bool:
        """Whether the likelihood holds although each person has several rows."""
        return False

    def sets(self, seen: Response) -> Ints | None:
        """Each row's matched set, which no fold, group or cluster may split."""
        return None

    def as_times(self, seen: Response) -> Response:
        """For the concordance of a conditional likelihood, as times to an event."""
        return seen

    def cautions(self, seen: Response) -> list[str]:
        """What a reader must know of these rows."""
        return []

    def strata(self, seen: Response) -> Ints | None:
        """What inner folds should share out evenly, if anything."""
        return seen.y.astype(np.intp) if self.outcome.classes else None

    def every_fold_needs(self, stratum: int) -> bool:
        """Whether a fold cannot be judged without one of these `strata`."""
        return not self.cuts  # Ordered levels may be as rare as they like.

    def class_sizes(self, seen: Response) -> tuple[int, ...]:
        """How many fall in each class, or are non-events and events; nothing for a number."""
        if (strata := self.strata(seen)) is None:
            return ()
        return tuple(map(int, np.bincount(strata, seen.counts, len(self.outcome.classes))))

    @abstractmethod
    def tally(self, seen: Response) -> list[Floats]:
        """What each row adds to its level's size, and then to any events of each equation."""

    @property
    def gives_risks(self) -> bool:
        """Whether its predictions are judged as probabilities."""
        return False

    @property
    def compared(self) -> tuple[Any, ...]:
        """Where each equation sets a class against the first, those classes."""
        return ()

    def imputation_predictors(self, seen: Response) -> list[Floats]:
        """The columns by which the outcome enters the regressions that fill a predictor's gaps."""
        raise NotImplementedError

    def each_cause(self, seen: Response) -> list[Response]:
        """The outcomes that have a model each. Their linear predictors are as equations."""
        return [seen]

    def given_nuisance(self, data: Observations, coef: Floats) -> Floats | float:
        """What a row's linear predictor needs added, for `row_deviances` to judge it alone."""
        return 0.0

    def row_deviances(self, family: Family, seen: Response, by_equation: Floats) -> Floats:
        """How badly each row's linear predictors suit its outcome, which weighs imputations."""
        raise NotImplementedError

    @property
    def has_many_classes(self) -> bool:
        """Whether a prediction has a probability for each class, rather than for one event."""
        return self.outcome.family.n_classes > 0

    @property
    def cuts(self) -> tuple[str, ...]:
        """The names of any cut-points between ordered classes."""
        return ()

    @abstractmethod
    def baseline(self, seen: Response, offset: Floats | None) -> Prediction:
        """The best prediction for these rows that ignores the predictors."""

    @abstractmethod
    def scorecard(self, seen: Response, rows: Ints, said: Prediction, **labels: Any) -> Scorecard:
        """A prediction in the metrics' form. `labels` are any folds and clusters."""

    def judged_classes(self, y: Floats) -> tuple[Any, ...]:
        """The names of a scorecard's classes, if it has any."""
        return self.outcome.classes

    def scale(self, has_offset: bool) -> EffectScale:
        link = self.outcome.family.link
        return self.scales.get(link, EffectScale("Coefficient", f"{link} scale"))

    def headline(self, sizes: tuple[int, ...]) -> list[str]:
        """Sentences on the `class_sizes`, to stand under a table's title."""
        return []

    def model_line(self) -> str:
        """A sentence on the model, to follow the `headline`."""
        family = self.outcome.family
        return f"Family: {family.name.replace('_', ' ')}, {family.link} link."

    def scarcest(self, sizes: tuple[int, ...], nobs: int) -> tuple[int, str]:
        """The count that limits how many parameters can be learned, and what it counts."""
        return nobs, "{rows}"

    @abstractmethod
    def target(self, name: str, scale: EffectScale, equation: int) -> str:
        """What an effect multiplies or adds to, such as "the odds that disease is yes"."""

    def predicted(self, name: str) -> str:
        """What a prediction is, as an axis would say it."""
        return name

    @abstractmethod
    def inverse_link(self, predictors: list[str]) -> list[str]:
        """The equations that turn the linear predictors of these names into a prediction."""

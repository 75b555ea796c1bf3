"""The recipe for a model, the words for it, and the one way to carry it out."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from modelsel.arrays import Ints
from modelsel.core.model import Model
from modelsel.core.sample import Sample, Steps, prepare
from modelsel.core.task import Task
from modelsel.formula import Formula
from modelsel.solvers.blocks import blas_suited_to


class Learner(Protocol):
    """A frozen description of how to get a model from a sample."""

    def learn(self, sample: Sample, seed: int) -> Model: ...

    def describe(self) -> str:
        """What it does, as a phrase for a methods paragraph."""


class Pools:
    """Marks a learner that makes one model of a sample with several imputed copies."""


@dataclass(frozen=True)
class Procedure:
    """Everything that was done to get a model, and none of the data."""

    formula: Formula
    steps: Steps
    learner: Learner

    @classmethod
    def of(cls, formula: Formula, steps: Steps, learner: Learner) -> "Procedure":
        if steps.imputer and not isinstance(learner, Pools):
            steps = replace(steps, imputer=steps.imputer.singly())
        return cls(formula, steps, learner)


def train(procedure: Procedure, task: Task, rows: Ints | None, seed: int) -> Model:
    """Carry out the whole procedure on `rows`, or on every usable row if that is None."""
    sample = prepare(procedure.steps, task, rows, seed)
    with blas_suited_to(sample.data.x):
        return sample.with_hazards(procedure.learner.learn(sample, seed))


@dataclass(frozen=True)
class Method:
    """Phrases for others to build their sentences from. One that does not apply is empty."""

    name: str  # in a title: "Logistic regression"
    model: str  # in prose: "Poisson regression with the log link"
    estimator: str = ""  # of the coefficients: "maximum likelihood"
    intervals: str = ""  # their source: "Wald's method"
    search: str = ""  # "forward selection by AIC"
    penalty: float | None = None
    charts: dict[str, str] = field(default_factory=dict)  # captions, by kind of plot
    memorises: bool = False  # whether it can learn its training rows by heart

    @property
    def selects(self) -> bool:
        return bool(self.search) or self.penalty is not None

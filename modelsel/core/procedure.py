"""The recipe for a model, and the one way to carry it out."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Procedure:
    """Everything that was done to get a model, and none of the data."""

    formula: Formula
    steps: Steps
    learner: Learner


def train(procedure: Procedure, task: Task, rows: Ints | None, seed: int) -> Model:
    """Carry out the whole procedure on `rows`, or on every usable row if that is None."""
    sample = prepare(procedure.steps, task, rows, seed)
    with blas_suited_to(sample.data.x):
        return procedure.learner.learn(sample, seed)

"""The recipe for a model, and the protocols that its parts follow."""

import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from modelsel.core.foreign import as_steps
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Formula

if TYPE_CHECKING:
    from modelsel.core.model import ColumnMap, Model
    from modelsel.core.sample import Sample


class Learner(Protocol):
    """A frozen description of how to get a model from a sample."""

    def learn(self, sample: "Sample", seed: int) -> "Model": ...

    def describe(self) -> str:
        """What it does, as a phrase for a methods paragraph."""


class ColumnStep(Protocol):
    """Preparation of the data's columns, before the formula. It never sees the outcome."""

    @property
    def fills_gaps(self) -> bool:
        """Whether rows with a missing predictor stay usable."""

    def learn_columns(self, columns: Columns, formula: Formula, seed: int) -> "ColumnMap": ...

    def describe(self) -> str: ...


class SampleStep(Protocol):
    """Preparation of the design matrix or of its rows."""

    def transform_sample(self, sample: "Sample", seed: int) -> "Sample": ...

    def describe(self) -> str: ...


@dataclass(frozen=True)
class Steps:
    """A user's `prepare=`, with the steps on columns first, each kind in the order given."""

    on_columns: tuple[ColumnStep, ...] = ()
    on_sample: tuple[SampleStep, ...] = ()

    @classmethod
    def of(cls, prepare: Any) -> "Steps":
        given = prepare if isinstance(prepare, list | tuple) else [prepare]
        on_columns, on_sample = [], []
        for step in (step for each in given for step in as_steps(each)):
            if inspect.isroutine(step) or isinstance(step, type):
                raise ModelselError(f"The step {step.__name__} must be called: add () after it.")
            if hasattr(step, "learn_columns"):
                on_columns.append(step)
            elif hasattr(step, "transform_sample"):
                on_sample.append(step)
            elif step is not None:
                raise ModelselError(
                    f"{step!r} is not a preparation step: write, for example, "
                    "prepare=[ms.prep.impute(), ms.prep.scale()]."
                )
        return cls(tuple(on_columns), tuple(on_sample))

    def __bool__(self) -> bool:
        return bool(self.on_columns or self.on_sample)


@dataclass(frozen=True)
class Procedure:
    """Everything that was done to get a model, and none of the data."""

    formula: Formula
    steps: Steps
    learner: Learner

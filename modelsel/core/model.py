"""What training learns: plain data that turns columns into predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.balancing import Correction, HasIntercepts, tilted
from modelsel.formula import Columns, Encoding, Layout
from modelsel.outcomes.outcome import Outcome


class LearnedStep(Protocol):
    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the model must know of it."""

    def definitions(self) -> tuple[str, ...]:
        """Sentences that give its constants at full precision."""


class ColumnMap(LearnedStep, Protocol):
    """A learned step on the data's columns. It acts on those of its columns that are present."""

    def apply(self, columns: Columns) -> Columns: ...

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        """The columns from which it produces `names`."""

    def select(self, names: Sequence[str]) -> "ColumnMap":
        """The map without what these columns do not need."""


class MatrixMap(LearnedStep, Protocol):
    """A learned step on the design matrix."""

    @property
    def layout(self) -> Layout:
        """The columns that it produces."""

    def apply(self, x: Floats) -> Floats: ...

    def select(self, labels: Sequence[str]) -> "tuple[MatrixMap, tuple[str, ...]]":
        """The map that produces these terms alone, and the terms that it then takes in."""


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The way from the data's columns to the matrix that a learner sees."""

    column_maps: tuple[ColumnMap, ...]
    encoding: Encoding
    matrix_maps: tuple[MatrixMap, ...] = ()

    @property
    def layout(self) -> Layout:
        return self.matrix_maps[-1].layout if self.matrix_maps else self.encoding.layout

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that new data must have."""
        names = self.encoding.formula.predictors
        for column_map in reversed(self.column_maps):
            names = column_map.needs(names)
        return names

    def design(self, columns: Columns) -> tuple[Floats, Floats | None]:
        """The matrix, without an intercept column, and any offset."""
        for column_map in self.column_maps:
            columns = column_map.apply(columns)
        x = self.encoding.matrix(columns)
        for matrix_map in self.matrix_maps:
            x = matrix_map.apply(x)
        return x, self.encoding.offset(columns)

    def select(self, labels: Iterable[str]) -> "Pipeline":
        """The pipeline that produces these terms alone, each coded as it is now."""
        needed = tuple(labels)
        narrowed: list[MatrixMap] = []
        for matrix_map in reversed(self.matrix_maps):
            matrix_map, needed = matrix_map.select(needed)
            narrowed.insert(0, matrix_map)
        encoding = self.encoding.select(needed)
        column_maps: list[ColumnMap] = []
        needed = encoding.formula.predictors if self.column_maps else ()
        for column_map in reversed(self.column_maps):
            column_maps.insert(0, column_map.select(needed))
            needed = column_map.needs(needed)
        return Pipeline(tuple(column_maps), encoding, tuple(narrowed))

    def definitions(self) -> tuple[str, ...]:
        """Every learned constant at full precision, in the order in which they are used."""
        stages: tuple[Any, ...] = (*self.column_maps, self.encoding, *self.matrix_maps)
        return tuple(sentence for stage in stages for sentence in stage.definitions())


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model says of some rows, with NaN where an input was missing.

    `response` is the mean, the event's probability, or a column of probabilities for each
    class. `link` is the linear predictor or another score that rises with the event. `classes`
    are positions in the outcome's classes. A model leaves None what it cannot give.
    """

    response: Floats | None
    link: Floats | None = None
    classes: Floats | None = None

    def take(self, rows: Ints | slice) -> "Prediction":
        return Prediction(*(None if part is None else part[rows] for part in vars(self).values()))


class Estimate(Protocol):
    """What a learner found."""

    def predict(self, x: Floats, offset: Floats | None) -> Prediction: ...


@dataclass(frozen=True, eq=False)
class Model:
    """It has a `correction` if it was trained on balanced classes."""

    outcome: Outcome
    pipeline: Pipeline
    estimate: Estimate
    correction: Correction | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        steps: list[Any] = [*self.pipeline.column_maps, *self.pipeline.matrix_maps, self.correction]
        return tuple(note for step in steps if step for note in step.notes)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pipeline.layout.labels

    def predict(self, columns: Columns) -> Prediction:
        prediction = self.estimate.predict(*self.pipeline.design(columns))
        if self.correction:
            return self._corrected(prediction, self.correction.shift)
        if self.outcome.classes and prediction.classes is None and prediction.response is not None:
            return replace(prediction, classes=likeliest_class(prediction.response))
        return prediction

    def _corrected(self, prediction: Prediction, shift: Floats) -> Prediction:
        """Probabilities for the real prevalence, and classes by the balanced threshold."""
        response, link, classes = prediction.response, prediction.link, prediction.classes
        if response is None:
            return prediction
        if isinstance(self.estimate, HasIntercepts):
            return Prediction(response, link, likeliest_class(tilted(response, -shift)))
        classes = likeliest_class(response) if classes is None else classes
        return Prediction(tilted(response, shift), None, classes)


def likeliest_class(probabilities: Floats) -> Floats:
    """Class positions. As in R, the event needs a probability above one half."""
    if probabilities.ndim == 1:
        return np.where(np.isnan(probabilities), np.nan, probabilities > 0.5)
    return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))

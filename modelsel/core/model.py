"""What training learns: plain data that turns columns into predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.outcome import Outcome
from modelsel.formula import Columns, Encoding, Layout


class ColumnMap(Protocol):
    """A learned step on the data's columns. It acts on those of its columns that are present."""

    def apply(self, columns: Columns) -> Columns: ...

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        """The columns from which it produces `names`."""


class MatrixMap(Protocol):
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
        return Pipeline(self.column_maps, self.encoding.select(needed), tuple(narrowed))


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


class Estimate(Protocol):
    """What a learner found."""

    def predict(self, x: Floats, offset: Floats | None) -> Prediction: ...


@dataclass(frozen=True, eq=False)
class Model:
    outcome: Outcome
    pipeline: Pipeline
    estimate: Estimate

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pipeline.layout.labels

    def predict(self, columns: Columns) -> Prediction:
        prediction = self.estimate.predict(*self.pipeline.design(columns))
        if self.outcome.classes and prediction.classes is None and prediction.response is not None:
            return replace(prediction, classes=likeliest_class(prediction.response))
        return prediction


def likeliest_class(probabilities: Floats) -> Floats:
    """Class positions. As in R, the event needs a probability above one half."""
    if probabilities.ndim == 1:
        return np.where(np.isnan(probabilities), np.nan, probabilities > 0.5)
    return np.where(np.isnan(probabilities[:, 0]), np.nan, probabilities.argmax(axis=1))

"""What training learns: plain data that turns columns into predictions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, pairwise
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.balancing import Correction
from modelsel.core.hazards import Hazards
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Encoding, Layout, Part, strata_in
from modelsel.formula.expressions import calls, sources
from modelsel.inference.coefficients import Coefficients
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.prediction import Prediction, likeliest_class
from modelsel.outcomes.table import kind_of
from modelsel.solvers.mixed.effects import mean_over_groups
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution
from modelsel.solvers.slots import Slots

Answer = TypeVar("Answer")

_BLOCK_CELLS, _FEWEST_ROWS = 1 << 20, 20_000


class LearnedStep(Protocol):
    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the model must know of it."""

    def definitions(self) -> tuple[str, ...]:
        """Sentences that give its constants at full precision."""


class ColumnMap(LearnedStep, Protocol):
    """A learned step on the data's columns. It acts on those of its columns that are present."""

    @property
    def fills_gaps(self) -> bool: ...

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
        formula = self.encoding.formula  # Only a Cox model has a baseline for each stratum.
        strata = formula.strata if calls(formula.response, "Surv") else ()
        return tuple(dict.fromkeys((*names, *sources(*strata))))

    @property
    def formula(self) -> str:
        return self.encoding.formula.restrict(self.encoding.layout.labels).text

    @property
    def parts(self) -> list[Part]:
        """The variables of the formula, once each."""
        terms = self.encoding.layout.terms
        return list({part.label: part for term in terms for part in term.parts}.values())

    @property
    def predictors(self) -> list[str]:
        """The columns that those variables read."""
        return list(dict.fromkeys(name for part in self.parts for name in part.sources))

    def predictor(self, given: Any) -> str | None:
        """The one that a user names, itself or through a variable such as ``ns(age, 3)``."""
        if str(given) in self.predictors:
            return str(given)
        wanted = str(given).replace(" ", "")
        named = (part.sources for part in self.parts if part.label.replace(" ", "") == wanted)
        return next((own[0] for own in named if len(own) == 1), None)

    def prepared(self, columns: Columns) -> Columns:
        """`columns` as the formula sees them."""
        for column_map in self.column_maps:
            columns = column_map.apply(columns)
        return columns

    def design(self, columns: Columns) -> tuple[Floats, Floats | None]:
        """The matrix, without an intercept column, and any offset."""
        columns = self.prepared(columns)
        x = self.encoding.matrix(columns)
        for matrix_map in self.matrix_maps:
            x = matrix_map.apply(x)
        return x, self.encoding.offset(columns)

    def in_blocks(self, work: Callable[[Columns], Answer], columns: Columns) -> list[Answer]:
        """`work` of each block of rows. A tall design would cost more to allocate than to use."""
        n_rows, width = columns.n_rows, len(self.encoding.layout.names)
        if (count := min(n_rows * width // _BLOCK_CELLS, n_rows // _FEWEST_ROWS)) < 2:
            return [work(columns)]
        edges = np.linspace(0, n_rows, count + 1).astype(int)
        try:
            return [work(columns.view(slice(*ends))) for ends in pairwise(edges)]
        except ModelselError:
            self.design(columns)  # raises the same, but counts the culprits in all rows
            raise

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


class Estimate(Protocol):
    """What a learner found."""

    def predict(self, x: Floats, offset: Floats | None) -> Prediction: ...


class LinearPredictor(ABC):
    """An estimate that predicts through coefficients."""

    @abstractmethod
    def coefficients(self) -> Floats:
        """In the order of the model's `slots`: NaN if aliased, and infinite under separation."""

    @abstractmethod
    def equation(self) -> Floats:
        """The finite values that `predict` uses, in the same order."""

    @abstractmethod
    def shifted(self, shift: Floats) -> Self:
        """With `shift` added to the intercepts, one for each equation."""

    def likewise(self, data: Observations) -> Floats:
        """The `equation` of a competing cause, fitted to the same columns in the same way."""
        raise NotImplementedError

    def of_other_causes(self, causes: Iterable[Observations]) -> Iterable[Floats]:
        return map(self.likewise, causes)

    @property
    def mixed(self) -> Solution | None:
        """Its solution, if it has random effects."""
        return None


@dataclass(frozen=True, eq=False)
class Model:
    """It has a `correction` if it was trained on balanced classes, and `hazards` if it is Cox's."""

    outcome: Outcome
    pipeline: Pipeline
    estimate: Estimate
    correction: Correction | None = None
    hazards: Hazards | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        steps: list[Any] = [*self.pipeline.column_maps, *self.pipeline.matrix_maps, self.correction]
        return tuple(note for step in steps if step for note in step.notes)

    @property
    def terms(self) -> tuple[str, ...]:
        return self.pipeline.layout.labels

    @property
    def kind(self) -> Kind:
        return kind_of(self.outcome)

    @property
    def slots(self) -> Slots:
        layout = self.pipeline.layout
        return self.outcome.family.slots(layout.intercept, len(layout.names))

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        """Those of one equation."""
        layout = self.pipeline.layout
        return (*(self.kind.cuts or ("(Intercept)",) * layout.intercept), *layout.names)

    @property
    def varying_names(self) -> tuple[str, ...]:
        """Those of a group's random effects."""
        layout = (random := self.pipeline.encoding.random) and random.layout
        return (*["(Intercept)"] * layout.intercept, *layout.names) if layout else ()

    def names_of(self, marks: Mask) -> list[str]:
        """The coefficients that are marked in any equation."""
        return list(compress(self.coefficient_names, self.slots.by_equation(marks).any(axis=0)))

    def sources_of(self, names: Collection[str]) -> set[str]:
        """The columns of the data behind the coefficients with these names."""
        layout, wanted = self.pipeline.layout, set(names)
        terms = (t for t in layout.terms if not wanted.isdisjoint(layout.names[t.start : t.stop]))
        return {name for term in terms for part in term.parts for name in part.sources}

    def cut_points(self) -> Floats:
        """The finite ones that `predict` uses, which go with the `equation`'s slopes."""
        assert isinstance(self.estimate, LinearPredictor)
        return self.estimate.equation()[: self.slots.cuts]

    def coefficients(self) -> Coefficients:
        """The estimates alone. A fit that has a covariance adds it."""
        assert isinstance(self.estimate, LinearPredictor)
        names, values = list(self.coefficient_names), self.estimate.coefficients()
        keys = {"term": names}
        if classes := self.kind.compared:
            keys = {
                "class": [each for each in classes for _ in names],
                "term": names * len(classes),
            }
        return Coefficients(keys, self.slots, values, np.isnan(values))

    @property
    def mixed(self) -> Solution | None:
        return self.estimate.mixed if isinstance(self.estimate, LinearPredictor) else None

    @property
    def baseline(self) -> Hazards:
        """The `hazards`, which must have been learned for this very estimate."""
        assert self.hazards and isinstance(self.estimate, LinearPredictor)
        assert np.array_equal(self.hazards.coef[0], self.estimate.equation())
        return self.hazards

    def strata_of(self, columns: Columns) -> Ints:
        """Each row's baseline hazard, by number, or -1."""
        follow_up, found = self.outcome.follow_up, strata_in(self.pipeline.encoding, columns)
        assert follow_up
        return np.zeros(columns.n_rows, np.intp) if found is None else follow_up.stratum(found)

    def predict(self, columns: Columns) -> Prediction:
        """Under random effects every row is a new group's, and gets the mean over groups."""
        return Prediction.joined(self.pipeline.in_blocks(self._predict, columns))

    def _predict(self, columns: Columns) -> Prediction:
        x, offset = self.pipeline.design(columns)
        prediction = self.estimate.predict(x, offset)
        if follow_up := self.outcome.follow_up:
            if follow_up.horizon is None:
                return Prediction(None, prediction.link)
            hazards, strata = self.baseline, self.strata_of(columns)
            risk = hazards.risk(hazards.relative(x, offset), strata, follow_up.horizon)
            return Prediction(risk, prediction.link)
        if self.pipeline.encoding.formula.is_conditional:
            return Prediction(None, prediction.link)
        if (mixed := self.mixed) and (eta := prediction.link) is not None:
            varying = self.pipeline.encoding.varying(columns)
            prediction = Prediction(mean_over_groups(mixed.family, eta, varying).value, eta)
        if self.correction:
            is_shifted = isinstance(self.estimate, LinearPredictor)
            return self.correction.apply(prediction, is_shifted=is_shifted)
        if self.outcome.classes and prediction.classes is None and prediction.response is not None:
            return replace(prediction, classes=likeliest_class(prediction.response))
        return prediction

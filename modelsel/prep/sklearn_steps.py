"""scikit-learn's imputers and transformers as preparation steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError
from modelsel.formula import Columns, Formula, Layout
from modelsel.prep.filling import Filling
from modelsel.prep.sklearn_fitting import class_labels, fit_on, parts, sow
from modelsel.process import caught_warnings, one_thread

# On a busy machine, OpenMP's waiting threads make small jobs tens of times slower.
_WORTH_THREADS = 20_000


def seeded(estimator: Any, seed: int | None = None) -> Any:
    """An unfitted copy, with `seed` in each `random_state` that the user left open."""
    from sklearn.base import clone

    with running(estimator):
        copy = clone(estimator)
        if seed is not None:
            sow(copy, seed % 2**32)
        return copy


def name_of(estimator: Any) -> str:
    """The call that makes it, on one line."""
    return " ".join(repr(estimator).split())


@cache
def _openmp() -> Any:
    import sklearn  # noqa: F401 (it must have loaded the library for that to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


@contextmanager
def running(estimator: Any, rows: int = 0) -> Iterator[list[Warning]]:
    """Run scikit-learn's code on so many rows, collecting its warnings and rewording its errors."""
    threads = one_thread(_openmp()) if rows < _WORTH_THREADS else nullcontext()
    try:
        with threads, caught_warnings() as caught:
            yield caught
    except ModelselError:
        raise
    except (ValueError, TypeError, RuntimeError, IndexError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise ModelselError(
            f"{type(estimator).__name__} failed, so check its settings: {reason}."
        ) from error


def dense(x: Any) -> Floats:
    return np.asarray(x.toarray() if hasattr(x, "toarray") else x, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class SklearnImputer:
    """An imputer for the numeric columns. Factors get their commonest level."""

    imputer: Any
    method: str
    fills_gaps = True

    def learn_columns(self, columns: Columns, formula: Formula, seed: int) -> "SklearnFilling":
        rest = Filling.learn(columns, formula, np.mean, self.method)
        numeric = (name for name in rest.numbers if name not in formula.categorical)
        names = tuple(name for name in numeric if not np.isnan(columns.numeric(name)).all())
        imputer = seeded(self.imputer, seed)
        if names:
            with running(imputer):
                imputer.fit(np.array(columns.stack(names)))
        others = sorted(set(formula.predictors).difference(names))
        return SklearnFilling(imputer, names, rest.select(others), self.method, rest.notes)

    def describe(self) -> str:
        return f"imputation by {self.method}"


@dataclass(frozen=True, eq=False)
class SklearnFilling:
    """A fitted imputer. It may hold training rows, and it reads all of its columns."""

    imputer: Any
    names: tuple[str, ...]
    rest: Filling
    method: str
    notes: tuple[str, ...]
    fills_gaps = True

    def apply(self, columns: Columns) -> Columns:
        columns = self.rest.apply(columns)
        if not (self.names and columns.n_rows and all(name in columns for name in self.names)):
            return columns
        x = columns.stack(self.names)
        with running(self.imputer):
            filled = dense(self.imputer.transform(np.array(x)))
        if filled.shape != x.shape:
            raise ModelselError(
                f"{self.method} changes the number of columns: leave out add_indicator=True."
            )
        return columns.replace(dict(zip(self.names, filled.T, strict=True)))

    def needs(self, names: Sequence[str]) -> tuple[str, ...]:
        extra = () if set(self.names).isdisjoint(names) else self.names
        return tuple(dict.fromkeys((*names, *extra)))

    def select(self, names: Sequence[str]) -> "SklearnFilling":
        return replace(self, rest=self.rest.select(names))

    def definitions(self) -> tuple[str, ...]:
        ours = f"Missing numbers are filled by {self.method}, which no equation can state."
        return (ours, *self.rest.definitions())


@dataclass(frozen=True, eq=False)
class SklearnTransformer:
    transformer: Any

    def transform_sample(self, sample: Sample, seed: int) -> Sample:
        from sklearn.base import ClassifierMixin
        from sklearn.utils import get_tags

        sample.task.kind.require("screening", "A scikit-learn step")
        if sample.task.outcome.follow_up and get_tags(self.transformer).target_tags.required:
            sample.task.kind.require("learners", "A scikit-learn step that reads the outcome")
        transformer, data, source = (
            seeded(self.transformer, seed),
            sample.single_rows,
            sample.layout,
        )
        y, classes = data.y, sample.task.outcome.classes
        if classes and any(isinstance(part, ClassifierMixin) for part in parts(transformer)):
            y = class_labels(transformer, classes)[y.astype(np.intp)]
        with running(transformer):
            fit_on(transformer, np.array(data.x), y, sample, seed)
            width = dense(transformer.transform(np.array(data.x[:1]))).shape[1]
        try:
            names = tuple(map(str, transformer.get_feature_names_out(np.array(source.names))))
        except (AttributeError, ValueError):
            names = tuple(f"{type(transformer).__name__}{k + 1}" for k in range(width))
        layout = _recoded(source) if names == source.names else Layout.plain(names, data.intercept)
        note = f"Any coefficients are for the columns that {self.describe()} gives."
        selects = hasattr(transformer, "score_func") or hasattr(transformer, "estimator")
        if selects or get_tags(transformer).target_tags.required:
            note += " It saw the outcome, which any p-values and intervals ignore."
        return sample.mapped(
            SklearnMap(transformer, source.labels, np.arange(width), layout, (note,))
        )

    def describe(self) -> str:
        return name_of(self.transformer)


def _recoded(layout: Layout) -> Layout:
    """The same terms, no longer claiming that a factor's columns are zeros and ones."""
    terms = []
    for term in layout.terms:
        parts = tuple(
            part._replace(kind="basis", levels=(), reference=None) if part.levels else part
            for part in term.parts
        )
        terms.append(term._replace(parts=parts))
    return replace(layout, terms=tuple(terms))


@dataclass(frozen=True, eq=False)
class SklearnMap:
    """A fitted transformer, which takes in the terms `source`, and its columns that are `kept`."""

    transformer: Any
    source: tuple[str, ...]
    kept: Ints
    layout: Layout
    notes: tuple[str, ...]

    def apply(self, x: Floats) -> Floats:
        result = np.full((len(x), len(self.kept)), np.nan)
        complete = ~np.isnan(x).any(axis=1)
        if complete.any():
            with running(self.transformer):
                result[complete] = dense(self.transformer.transform(x[complete]))[:, self.kept]
        if not np.isfinite(result[complete]).all():
            raise ModelselError(
                f"{name_of(self.transformer)} gave a missing or infinite value: "
                "use a step that suits these numbers."
            )
        return result

    def select(self, labels: Sequence[str]) -> "tuple[SklearnMap, tuple[str, ...]]":
        kept = self.kept[self.layout.columns_of(labels)]
        return replace(self, kept=kept, layout=self.layout.select(labels)), self.source

    def definitions(self) -> tuple[str, ...]:
        return (f"The columns first pass through the fitted {name_of(self.transformer)}.",)

"""A scikit-learn estimator as a learner."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import Model
from modelsel.core.sample import Sample
from modelsel.errors import ModelselError
from modelsel.formula import Layout
from modelsel.outcomes.prediction import Prediction
from modelsel.prep.sklearn_fitting import class_labels, codes_in, fit_on
from modelsel.prep.sklearn_steps import running, seeded
from modelsel.solvers.observations import Observations

_ENOUGH_HELD_OUT = 2_000
_DELEGATES = ("best_estimator_", "final_estimator_", "estimators_", "estimator_")


@dataclass(frozen=True, eq=False)
class Recoding:
    """From the design to an estimator's columns, each with a name and any level.

    Each span of dummies in `factors` gains a column for its reference level, at the end.
    """

    factors: tuple[tuple[int, int], ...]
    centre: Floats
    spread: Floats
    names: tuple[tuple[str, str | None], ...]

    @classmethod
    def learn(cls, x: Floats, layout: Layout, *, scales: bool, every_level: bool) -> "Recoding":
        centre, spread = np.zeros(x.shape[1]), np.ones(x.shape[1])
        if scales:
            numeric = np.ptp(x, axis=0) > 0
            for term in layout.terms:
                numeric[term.start : term.stop] &= not all(part.levels for part in term.parts)
            centre, spread = x.mean(axis=0) * numeric, np.where(numeric, x.std(axis=0), 1.0)
        factors = []
        names: list[tuple[str, str | None]] = [(name, None) for name in layout.names]
        for _, start, stop, (part, *others) in layout.terms:
            if part.kind == "factor" and not others:
                names[start:stop] = [(part.label, level) for level in part.suffixes]
                if every_level and part.reference is not None:
                    factors.append((start, stop))
                    names.append((part.label, part.reference))
        return cls(tuple(factors), centre, spread, tuple(names))

    def apply(self, x: Floats) -> Floats:
        references = [1 - x[:, start:stop].sum(axis=1) for start, stop in self.factors]
        return np.column_stack([(x - self.centre) / self.spread, *references])


@dataclass(frozen=True, eq=False)
class SklearnEstimate:
    """A fitted estimator, which may hold training rows. Its classes are called `labels`."""

    estimator: Any
    recoding: Recoding
    labels: Any
    is_binary: bool
    has_own_rule: bool
    notes: tuple[str, ...]

    @property
    def n_classes(self) -> int:
        """0 for a regression."""
        return 0 if self.labels is None else len(self.labels)

    def predict(self, x: Floats, offset: Floats | None) -> Prediction:
        complete = ~np.isnan(x).any(axis=1)
        # An estimator refuses an empty matrix, and yet must show the shape of its answer.
        z = self.recoding.apply(x[complete] if complete.any() else np.zeros((1, x.shape[1])))

        def ask(method: str, absent: float = 0.0) -> Floats:
            with running(self.estimator, len(x)):
                said = getattr(self.estimator, method)(z)
            if method != "predict":
                said = self._by_class(said, absent)
            else:
                said = codes_in(self.labels, said.ravel()) if self.n_classes else said.ravel()
            answer = np.full((len(x), *said.shape[1:]), np.nan)
            answer[complete] = said
            return answer

        if not self.n_classes:
            return Prediction(ask("predict"))
        if hasattr(self.estimator, "predict_proba"):
            classes = ask("predict") if self.has_own_rule else None
            return Prediction(ask("predict_proba"), None, classes)
        has_scores = hasattr(self.estimator, "decision_function")
        return Prediction(
            None, ask("decision_function", -np.inf) if has_scores else None, ask("predict")
        )

    def _by_class(self, said: Floats, absent: float) -> Floats:
        """The event's column, or one for every class, even those that training lacked."""
        said = np.column_stack([-said, said]) if said.ndim == 1 else said
        if said.shape[1] != len(self.estimator.classes_):
            name = type(self.estimator).__name__
            raise ModelselError(f"{name} does not give one score for each class: use another.")
        full = np.full((len(said), self.n_classes), absent)
        full[:, codes_in(self.labels, self.estimator.classes_)] = said
        return full[:, 1] if self.is_binary else full


@dataclass(frozen=True, eq=False)
class SklearnLearner:
    """With `has_own_rule`, classes come from the estimator, which may use its own threshold."""

    estimator: Any
    title: str
    settings: dict[str, Any]
    scales: bool = False
    every_level: bool = False
    has_own_rule: bool = False

    def learn(self, sample: Sample, seed: int) -> Model:
        model = sample.model(estimate := self.estimate(sample, seed))
        if not hasattr(estimate.estimator, "predict_proba"):
            return model
        return sample.recalibrated(model, self.held_out(sample, 3, seed))

    def describe(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        text = f"{self.title} ({settings})" if settings else self.title
        return f"{text} on standardised columns" if self.scales else text

    def estimate(self, sample: Sample, seed: int) -> SklearnEstimate:
        sample = replace(sample, data=sample.single_rows)
        data, kind = sample.data, sample.task.kind
        recoding = Recoding.learn(
            data.x, sample.layout, scales=self.scales, every_level=self.every_level
        )
        estimator = seeded(self.estimator, seed)
        labels = class_labels(estimator, sample.task.outcome.classes) if kind.gives_risks else None
        y = data.y if labels is None else labels[data.y.astype(np.intp)]
        weights = None if np.allclose(sample.case_weights, 1) else sample.case_weights
        with running(estimator, len(y)) as caught:
            fit_on(estimator, recoding.apply(data.x), y, sample, seed, weights)
            if not hasattr(estimator, "predict_proba"):
                _score_each_class(estimator)
        said = (w for w in caught if not isinstance(w, DeprecationWarning | FutureWarning))
        notes = {f"scikit-learn warned: {' '.join(str(w).split())}": None for w in said}
        return SklearnEstimate(
            estimator, recoding, labels, not kind.compared, self.has_own_rule, tuple(notes)
        )

    def held_out(
        self, sample: Sample, folds: int, seed: int
    ) -> Iterator[tuple[Sample, SklearnEstimate, Observations]]:
        """Inner folds until they hold enough rows. One that is too small to fit is passed over."""
        (sample, labels), seen = sample.inner_folds(folds, seed), 0
        for fold in np.unique(labels):
            try:
                training, held = sample.split(labels == fold, seed)
                estimate = self.estimate(training, seed)
                estimate.predict(held.x[:1], None)
            except ModelselError:
                continue
            chosen = np.random.default_rng(seed).permutation(len(held))[:_ENOUGH_HELD_OUT]
            yield training, estimate, held.take(chosen)
            if (seen := seen + len(held)) >= _ENOUGH_HELD_OUT:
                return


def _score_each_class(fitted: Any) -> None:
    """Have whatever gives the scores give one for each class, and not one for each pair."""
    if getattr(fitted, "decision_function_shape", None) == "ovo":
        fitted.set_params(decision_function_shape="ovr")
    elif hasattr(fitted, "steps"):
        _score_each_class(fitted.steps[-1][1])
    elif name := next((name for name in _DELEGATES if hasattr(fitted, name)), None):
        inner = getattr(fitted, name)
        for each in inner if isinstance(inner, list) else [inner]:
            _score_each_class(each)

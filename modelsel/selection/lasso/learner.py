"""From a sample to a penalised model: the path, its cross-validation and the choice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from modelsel.arrays import Floats, Ints, Mask
from modelsel.core.model import Estimate, LinearPredictor, Model, Pipeline
from modelsel.core.procedure import Pools
from modelsel.core.sample import Sample
from modelsel.display.numbers import number
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, listing
from modelsel.inference.after_selection.lasso import LassoRule
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.notes import Note
from modelsel.outcomes.prediction import Prediction
from modelsel.resamples import spawn_seeds
from modelsel.selection.lasso.cross_validation import MEASURES, CrossValidation
from modelsel.solvers.blocks import by_rows, cores
from modelsel.solvers.families import Family
from modelsel.solvers.lasso.adaptive import adaptive_factors, ridge_sizes
from modelsel.solvers.lasso.charges import charges
from modelsel.solvers.lasso.design import BY_NEWTON, Problem
from modelsel.solvers.lasso.held_out import held_out_follow_up, held_out_loss
from modelsel.solvers.lasso.newton import held_out_deviance, newton_paths
from modelsel.solvers.lasso.path import Path, paths
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import diverging

KINDS = ("lasso", "adaptive", "mcp")
_MCP_GAMMA = 3  # ncvreg's default


class Adaptation(NamedTuple):
    """An adaptive lasso's `factors`: the `scale` over the sizes of a fit at the `ridge` penalty."""

    factors: Floats
    scale: float
    ridge: float


@dataclass(frozen=True, eq=False)
class TunedPath:
    """The solutions for all candidates, and how each did in cross-validation."""

    candidates: Pipeline
    path: Path
    lambdas: tuple[float, ...] | None
    gammas: tuple[float, ...]
    curve: CrossValidation | None
    notes: tuple[str, ...]
    adaptation: Adaptation | None = None

    def choose(self, rule: str) -> tuple[float, int]:
        """The gamma that a rule picks, and the position of its penalty."""
        row, column = self.curve.choose(rule) if self.curve else (0, 0)
        return self.gammas[row], column

    def pick(
        self, family: Family, gamma: float, at: int, keep: tuple[str, ...]
    ) -> tuple[Pipeline, "LassoEstimate"]:
        """The model at one place on the path, which needs only the terms that it uses."""
        layout, path = self.candidates.layout, self.path
        penalty = float(path.penalties[at])
        if not path.converged[at]:
            raise ModelselError(
                f"The fit at penalty {number(penalty)} did not converge: "
                "use larger lambdas=, or leave out predictors that nearly repeat others."
            )
        solution = path.blend(gamma)[at]
        coef = np.zeros((len(layout.names) + 1, solution.shape[1]))
        coef[np.append(0, path.columns + 1)] = solution
        used = np.count_nonzero(coef[1:], axis=1).tolist()
        labels = [t.label for t in layout.terms if any(used[t.start : t.stop]) or t.label in keep]
        own = coef[np.append(0, layout.columns_of(labels) + 1)]
        return self.candidates.select(labels), LassoEstimate(family, own, penalty, gamma, self)


@dataclass(frozen=True, eq=False)
class LassoEstimate(LinearPredictor):
    """`coef` has the intercept (0 if there is none), then the model's columns; a column a class."""

    family: Family
    coef: Floats
    penalty: float
    gamma: float
    record: TunedPath

    @property
    def adaptation(self) -> Adaptation | None:
        return self.record.adaptation

    def contrasts(self) -> Floats:
        """The coefficients as `glm` has them, where each class is compared with the first."""
        return self.coef[:, 1:] - self.coef[:, :1] if self.family.n_equations > 1 else self.coef

    def coefficients(self) -> Floats:
        intercept = self.record.candidates.layout.intercept
        slots = self.family.slots(intercept, len(self.coef) - 1)
        return slots.joined(self.contrasts()[int(not intercept) :])

    equation = coefficients

    def predict(self, x: Floats, offset: Floats | None) -> Prediction:
        coef = self.contrasts()
        eta = self.family.predictor(by_rows(x, coef[1:]) + coef[0], offset)
        return Prediction(self.family.mean(eta), eta)

    def likewise(self, data: Observations) -> Floats:
        """By a lasso at the same penalty or, if that was adapted, at its lightest columns' mean."""
        coef, seen = np.zeros(data.x.shape[1]), data.response
        if len(coef) and seen.happened().any():
            problem = Problem.of(self.family, data, 1, np.ones(len(coef), dtype=bool))
            factor = np.sort(self.adaptation.factors)[: len(coef)].mean() if self.adaptation else 1
            (path,) = paths(problem, np.array([self.penalty * factor]))
            coef[path.columns] = path.coef[0, 1:, 0]
        return coef

    def shifted(self, shift: Floats) -> "LassoEstimate":
        """With `shift` added to the intercepts, all along the path."""
        by_class = np.append(0, shift)[-self.coef.shape[1] :]

        def moved(coef: Floats) -> Floats:
            return np.concatenate([coef[..., :1, :] + by_class, coef[..., 1:, :]], axis=-2)

        path = self.record.path
        relaxed = None if path.relaxed is None else moved(path.relaxed)
        record = replace(self.record, path=replace(path, coef=moved(path.coef), relaxed=relaxed))
        return replace(self, coef=moved(self.coef), record=record)


@dataclass(frozen=True)
class LassoLearner(Pools):
    """The arguments of `lasso`. `gammas` are the shares of the penalised fit in a relaxed one."""

    l1_ratio: float
    folds: int
    rule: str
    measure: str
    lambdas: tuple[float, ...] | None
    keep: tuple[str, ...]
    whole_terms: bool
    gammas: tuple[float, ...]
    n_jobs: int | None
    kind: str = "lasso"

    @property
    def is_relaxed(self) -> bool:
        return self.gammas != (1.0,)

    @property
    def is_tuned(self) -> bool:
        return self.lambdas is None or len(self.lambdas) > 1

    @property
    def name(self) -> str:
        mix = {0.0: "ridge", 1.0: "lasso"}.get(self.l1_ratio, "elastic net")
        words = "relaxed " * self.is_relaxed + "adaptive " * (self.kind == "adaptive")
        return words + "group " * self.whole_terms + ("MCP" if self.kind == "mcp" else mix)

    def describe(self) -> str:
        parts = [f"the {self.name}" + " penalty" * (self.l1_ratio == 0)]
        if self.kind == "mcp":
            parts = [f"the minimax concave penalty ({self.name}, gamma {_MCP_GAMMA})"]
        if 0 < self.l1_ratio < 1:
            parts[0] += f" (L1 ratio {self.l1_ratio:g})"
        if self.kind == "adaptive":
            parts.append("weighted by a cross-validated ridge fit")
        if self.keep:
            parts.append(f"leaving {listing(self.keep)} unpenalised")
        if self.lambdas and not self.is_tuned:
            return ", ".join([*parts, f"at a penalty of {number(self.lambdas[0])}"])
        rule = "the one-standard-error rule" if self.rule == "1se" else "the best score"
        tuning = f"{self.folds}-fold cross-validation ({MEASURES[self.measure]}, {rule})"
        return ", ".join([*parts, f"with the penalty chosen by {tuning}"])

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        """The penalty is held at the value that was given or tuned."""
        layout, penalty = candidates.layout, cast(LassoEstimate, estimate).penalty
        if penalty * self.l1_ratio == 0:
            return None
        keep = tuple(at for at, label in enumerate(layout.labels) if label in self.keep)
        problem = self._problem(candidates)
        if problem.spans():
            return Unreplayable("group_lasso", keep)
        if problem.classes > 1:
            return Unreplayable("multinomial_lasso", keep)
        absolute, squared = charges(problem, penalty)
        rule = LassoRule(absolute, squared, keep, layout.margins, self.is_tuned)
        if not (adaptation := cast(LassoEstimate, estimate).adaptation):
            return replace(rule, concavity=problem.concavity)
        if self.l1_ratio < 1 or len(adaptation.factors) != len(absolute):
            return Unreplayable("adaptive_lasso", keep)
        # A standardised size has the column's spread in it, as its charge has.
        absolute = penalty * adaptation.scale * problem.weights.sum() * problem.penalised
        ridge = charges(replace(problem, l1_ratio=0.0), adaptation.ridge)[1]
        return replace(rule, absolute=absolute, ridge=ridge)

    def learn(self, sample: Sample, seed: int) -> Model:
        problem = self._problem(sample)
        if not problem.penalised.any():
            advice = "add candidates to the formula, keep fewer, or use ms.glm."
            raise ModelselError(Note("No term is left to penalise.", advice))
        free = ~problem.penalised | (self.lambdas is not None and self.lambdas[-1] == 0)
        if names := separating(sample, free):
            raise ModelselError(
                f"Without a penalty {listing(names)} would have an infinite coefficient "
                "(separation): penalise it, through keep= and a positive lambdas=."
            )
        with progress(None, "Penalties") as tick:
            factors, own = self._adapt(sample, seed, tick)
            path, curve, notes = self._trace(sample, seed, tick, factors)
        record = TunedPath(sample.pipeline, path, self.lambdas, self.gammas, curve, notes, own)
        pipeline, estimate = record.pick(sample.family, *record.choose(self.rule), self.keep)
        return replace(sample, pipeline=pipeline).model(estimate)

    def _problem(self, sample: Sample, factors: Sequence[Floats] | None = None) -> Problem:
        data, layout, family = sample.data, sample.layout, sample.family
        penalised = np.ones(data.x.shape[1], dtype=bool)
        penalised[layout.columns_of(label for label in self.keep if label in layout.labels)] = False
        groups = layout.owners if self.whole_terms else None
        classes = len(sample.task.kind.compared) + 1
        problem = Problem.of(family, data, classes, penalised, groups, self.l1_ratio)
        concavity = (self.kind == "mcp") / _MCP_GAMMA
        return replace(problem, factors=np.array(factors) if factors else None, concavity=concavity)

    def _adapt(
        self, sample: Sample, seed: int, tick: Callable[[], None]
    ) -> tuple[list[Floats] | None, Adaptation | None]:
        """Any factors for all rows, and then for each fold from its own training rows."""
        if self.kind != "adaptive":
            return None, None
        plain: dict[str, Any] = {"lambdas": None, "gammas": (1.0,), "whole_terms": False}
        ridge, sizes = replace(self, kind="lasso", l1_ratio=0.0, measure="deviance", **plain), []

        def seen(own: Sample, path: Path) -> None:
            sizes.append(ridge_sizes(self._problem(own), path))

        path, curve, _ = ridge._trace(sample, seed, tick, seen=seen)
        best = cast(CrossValidation, curve).choose("min")[1]
        factors, scale = adaptive_factors([each[best] for each in sizes])
        return factors, Adaptation(factors[0], scale, float(path.penalties[best]))

    def _trace(
        self,
        sample: Sample,
        seed: int,
        tick: Callable[[], None],
        factors: Sequence[Floats] | None = None,
        seen: Callable[[Sample, Path], None] = lambda sample, path: None,
    ) -> tuple[Path, CrossValidation | None, tuple[str, ...]]:
        """`factors` are for all rows and then for each fold, and so are the calls of `seen`."""

        def trace(own: Sample, problem: Problem, *grid_and_folds: Any) -> Iterator[Path]:
            options: Any = {"relax": self.is_relaxed, "tick": tick}
            if problem.family in BY_NEWTON:
                return newton_paths(own.family, own.data, problem, *grid_and_folds, **options)
            return paths(problem, *grid_and_folds, threads=_threads(self.n_jobs), **options)

        given = None if self.lambdas is None else np.array(self.lambdas)
        if not self.is_tuned:
            (full,) = trace(sample, self._problem(sample, factors and factors[:1]), given, None)
            return full, None, ()
        dealt, fold = self._folds(sample, seed)
        problem = self._problem(
            sample if sample.steps else dealt, factors and factors[: 1 if sample.steps else None]
        )
        sample = dealt
        held = np.split(np.argsort(fold, kind="stable"), np.cumsum(np.bincount(fold))[:-1])
        measure, notes = _usable_measure(self.measure, sample.task.response.y[sample.rows], held)
        by_row = sample.task.response.take(sample.rows).size < 3 * len(held)
        shared = trace(sample, problem, given, None if sample.steps else fold)
        seen(sample, full := next(shared))

        def fits() -> Iterator[tuple[Path, Observations, Ints]]:
            if not sample.steps:
                for path, rows in zip(shared, held, strict=True):
                    seen(sample, path)
                    yield path, sample.data, rows
                return
            for label, own_seed in enumerate(spawn_seeds(seed, len(held))):
                training, data = sample.split(fold == label, own_seed)
                own = self._problem(training, factors and [factors[label + 1]])
                (path,) = trace(training, own, full.penalties, None)
                seen(training, path)
                if problem.follow_up:
                    yield path, *training.data.followed_by(data)
                else:
                    yield path, data, np.arange(len(data))

        parts, converged = [], full.converged.copy()
        for path, data, rows in fits():
            converged &= path.converged
            parts.append(
                held_out_follow_up(path, self.gammas, measure, data, rows)
                if problem.follow_up
                else held_out_deviance(path, self.gammas, sample.family, data.take(rows))
                if problem.family in BY_NEWTON
                else held_out_loss(path, self.gammas, problem.family, measure, data, rows, by_row)
            )
        curve = CrossValidation.pooled(measure, len(held), parts)
        if self.kind == "mcp" and converged[0] and not converged.all():
            return _cut_short(full, curve, int(converged.argmin()), notes)
        if not converged.all():
            notes += ("Some fits did not converge, so part of the path and curve is approximate.",)
        return full, curve, notes

    def _folds(self, sample: Sample, seed: int) -> tuple[Sample, Ints]:
        if sample.task.folds is None:
            return sample.inner_folds(self.folds, seed)
        labels, fold = np.unique(sample.task.folds[sample.rows], return_inverse=True)
        if len(labels) < 2:
            raise ModelselError("folds puts all training rows in one fold: give more labels.")
        return sample, fold


def _cut_short(
    path: Path, curve: CrossValidation, count: int, notes: tuple[str, ...]
) -> tuple[Path, CrossValidation, tuple[str, ...]]:
    """MCP's path ends, as in ncvreg, where any fold separates the classes or fails to settle."""
    some = slice(count)
    curve = replace(curve, loss=curve.loss[:, some], std_error=curve.std_error[:, some])
    if curve.choose("min")[1] == count - 1:
        notes += (
            "The smallest penalty at which every fold could be fitted did best, "
            'so a smaller one might do better: compare with penalty="adaptive".',
        )
    kept = {name: getattr(path, name)[some] for name in ("penalties", "coef", "converged")}
    return replace(path, **kept), curve, notes


def _usable_measure(measure: str, y: Floats, held: Sequence[Ints]) -> tuple[str, tuple[str, ...]]:
    """glmnet's rule for small folds, and the same for a fold that has one class."""
    if measure != "auc":
        return measure, ()
    if len(y) >= 10 * len(held) and all(y[r].max() > 0 and y[r].min() < 1 for r in held):
        return measure, ()
    return "deviance", (
        "The folds are too small for an AUC, so deviance chose the penalty: use fewer folds.",
    )


def separating(sample: Sample, columns: Mask) -> list[str]:
    """The names of those of these columns whose unpenalised coefficients are infinite."""
    infinite = diverging(sample.family, sample.data, np.flatnonzero(columns))
    return [sample.layout.names[at] for at in infinite]


def _threads(n_jobs: int | None) -> int:
    wanted = n_jobs or -1
    return min(wanted, cores()) if wanted > 0 else max(cores() + 1 + wanted, 1)

"""A sample set up for a search: its scorer, its rules and its criteria."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Model, Pipeline
from modelsel.core.sample import Sample
from modelsel.core.task import Task
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError, choice, listing
from modelsel.formula import Columns
from modelsel.models.glm.learner import LinearEstimate, solve_sample
from modelsel.notes import Note
from modelsel.selection.search.design_effects import candidates_design_effects
from modelsel.solvers import criteria
from modelsel.solvers.basis import GLM_TOLERANCE, LM_TOLERANCE
from modelsel.solvers.likelihoods import compared, loglik_of_deviance
from modelsel.solvers.likelihoods.cox import added_deviance
from modelsel.solvers.mixed.effects import mean_over_groups
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.search.charged import Charged
from modelsel.solvers.search.convex import Convex
from modelsel.solvers.search.deviances import convex_deviance
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.least_squares import LeastSquares
from modelsel.solvers.search.partial_likelihood import PartialScorer
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Scope, Scorer, Submodel, Terms
from modelsel.solvers.search.stepping import Score, walk

CRITERIA = {"aic": "AIC", "bic": "BIC", "cp": "Cp", "adjr2": "adjusted R²"}
_CHARGED = ("aic", "bic", "cp")
MOST_LINEAR_TERMS = 60
MOST_GLM_TERMS = 30
MOST_UNNESTED_TERMS = 14
_SEPARATED = 1e-4  # a deviance, in units of the lightest row, that only a separated fit reaches


@dataclass(frozen=True, eq=False)
class SearchPath:
    """The models that a search reports, and the position of the `chosen` one.

    `figures` holds the deviance and each criterion by name. `notes` are sentences on where
    the search stopped. Among clustered or sampled rows, each candidate has a design effect.
    """

    candidates: tuple[str, ...]
    terms: tuple[tuple[str, ...], ...]
    df: Ints
    figures: dict[str, Floats]
    chosen: int
    notes: tuple[str, ...]
    design_effects: Floats | None = None


@dataclass(frozen=True, eq=False)
class SearchEstimate(LinearEstimate):
    path: SearchPath


def _data_of(sample: Sample, geometry: Geometry, terms: Terms) -> Observations:
    if not sample.is_sliceable:
        return sample.restrict([sample.layout.labels[term] for term in terms]).data
    return sample.data.with_columns(geometry.live[geometry.columns(np.sort(terms))])


class SearchProblem:
    """Terms are known here by their positions in the sample's layout."""

    def __init__(
        self, sample: Sample, keep: Sequence[str], max_terms: int | None, criterion: str = "aic"
    ) -> None:
        self.sample, self.family, self.data = sample, sample.family, sample.data
        layout, trials = sample.layout, self.data.response.trials
        widths, counts = layout.widths, self.data.response.counts
        tolerance = LM_TOLERANCE if self.family.is_linear else GLM_TOLERANCE
        seen = compared(self.family, self.data)
        self.geometry = Geometry.of(seen, widths, layout.margins, tolerance)
        # Not a method: that would be a cycle, and keep the design in memory after the search.
        self.careful = Refitter(self.family, partial(_data_of, sample, self.geometry))
        self.plain = self._scorer(seen)
        self.nobs = sample.nobs
        self.n_units = max(0 if trials is None else round(float(counts @ trials)), self.nobs)
        kind = sample.task.kind
        self.evidence = kind.evidence(kind.class_sizes(self.data.response))
        self.n_units = self.evidence or self.n_units
        self.is_guarded = max_terms is None
        kept, equations = self._kept(keep), self.family.n_equations
        if max_terms is None:
            floor = _SEPARATED * self.data.response.unit_weights.min() * self._has_classes()
            limits = (len(widths), self.n_units // 2, floor)
        else:
            limits = (max_terms, self.n_units * equations - 1, 0.0)
        most, base = self._most_columns() * equations, layout.intercept * equations
        self.scope = Scope(layout.margins, most, base, kept, *limits)
        self.n_clusters = 0 if (clusters := sample.clusters) is None else int(clusters.max()) + 1
        self.scorer, self.score, self.effects = self.plain, self._score(criterion), None
        if sample.task.has_design_effects or (sample.copies > 1 and criterion != "adjr2"):
            self.effects = candidates_design_effects(sample)
            penalty = self._penalty(criterion)
            charged = Charged(self.plain, self.score, penalty, self.effects, self.scope.widths)
            self.scorer, self.score = charged, charged.score

    def _scorer(self, seen: Observations) -> Scorer:
        family, careful = self.family, self.careful
        if not self.sample.is_sliceable:
            return careful
        if family.is_linear:
            return LeastSquares(self.geometry, self.data)
        if family.is_cox:
            return PartialScorer(self.geometry, seen, careful)
        if deviance := convex_deviance(family, self.data):
            return Convex(self.geometry, self.data, deviance, careful)
        return careful

    def _most_columns(self) -> Ints:
        """Where the coding depends on the other terms, a factor may get all of its levels."""
        if self.sample.is_sliceable:
            return self.geometry.widths
        parts = (term.parts for term in self.sample.layout.terms)
        return np.array([math.prod(len(p.levels or p.suffixes) for p in each) for each in parts])

    def _has_classes(self) -> bool:
        kind, y = self.sample.task.kind, self.data.y
        return kind.gives_risks and (bool(kind.compared) or not (y * (1 - y)).any())

    def _kept(self, keep: Sequence[str]) -> Terms:
        layout = self.sample.layout
        for label in keep:
            if label not in layout.labels:
                raise ModelselError(
                    f"keep names {label!r}, which a step in prepare= removed: "
                    "leave out one or the other."
                )
        return tuple(map(layout.labels.index, keep))

    def labels(self, terms: Terms) -> tuple[str, ...]:
        return tuple(map(self.sample.layout.labels.__getitem__, sorted(terms)))

    @cached_property
    def _full(self) -> Submodel | None:
        """The model with every candidate, if it can be fitted with rows to spare."""
        if len(self.geometry.live) >= 2 * len(self.data):
            return None
        full = self.plain.fit(self.scope.everything)
        spare = full.rank < self.n_units * self.family.n_equations
        return full if spare and full.misfit < np.inf else None

    @cached_property
    def _cp_scale(self) -> tuple[float, float]:
        """The shift from misfit to deviance, and the dispersion, of the full model."""
        family = self.family
        if family.random:
            return 0.0, np.nan
        if not (family.has_dispersion or family.estimates_theta):
            return 0.0, 1.0
        if (full := self._full) is None:
            return 0.0, np.nan
        if family.estimates_theta:
            return full.deviance - full.misfit, 1.0
        if family.is_linear:
            return 0.0, full.deviance / (self.data.response.size - full.rank) or np.nan
        data = self.careful.data_of(full.terms)
        mu = family.mean(regress(family, data).predictor(data.x, data.offset))
        return 0.0, criteria.pearson_dispersion(family, data, mu, full.rank) or np.nan

    @cached_property
    def _loglik(self) -> Callable[[Any], Any]:
        if self.family.estimates_theta:
            return lambda misfit: -misfit / 2
        return loglik_of_deviance(self.family, self.data)

    def figure(self, name: str, misfit: Any, rank: Any) -> Any:
        """A criterion, for one model or for arrays of them."""
        family, n = self.family, self.nobs
        if name == "aic":
            return criteria.aic(family, self._loglik(misfit), rank)
        if name == "bic":
            return criteria.bic(family, self._loglik(misfit), rank, self.bic_size(n))
        if name == "cp":
            shift, dispersion = self._cp_scale
            return criteria.cp(misfit + shift, rank, n, dispersion)
        null = float(self.geometry.target @ self.geometry.target) if family.is_linear else np.nan
        return criteria.adjusted_r2(misfit, rank, n, null, self.data.intercept)

    def bic_size(self, n: Any) -> Any:
        """What BIC counts among `n` rows."""
        return min(self.n_clusters or n, self.evidence or np.inf)

    def _penalty(self, criterion: str) -> float:
        """What a coefficient adds to a criterion."""
        return math.log(self.bic_size(self.nobs)) if criterion == "bic" else 2.0

    def _score(self, criterion: str) -> Score:
        """The criterion as something to minimise. Under "cv" it ranks models of one size."""
        n, usual = self.nobs, "cp" if self.family.is_quasi else "aic"
        criterion = usual if criterion == "cv" else criterion
        if criterion == "cp" and np.isnan(self._cp_scale[1]):
            cure = "fewer candidates" if self.family.is_quasi else 'criterion="aic" or "bic"'
            raise ModelselError(
                "Cp needs the dispersion of the model with every candidate, which these "
                f"{n:,} rows cannot estimate: use {cure}."
            )
        if criterion == "adjr2":
            return lambda misfit, rank: np.fmin(-n * self.figure(criterion, misfit, rank), np.inf)
        return lambda misfit, rank: self.figure(criterion, misfit, rank)

    def held_out_loss(self, model: Submodel, held: Observations, columns: Columns) -> float:
        pipeline, solution = self.solve(model)
        family, (x, offset) = solution.family, pipeline.design(columns)
        if family.is_cox:
            own = self.sample.restrict(self.labels(model.terms)).data
            return added_deviance(family, own, replace(held, x=x), solution.coef)
        eta = solution.predictor(x, offset)
        varying = held.response.varying
        mu = family.mean(eta) if varying is None else mean_over_groups(family, eta, varying).value
        with np.errstate(all="ignore"):
            loss = family.deviance(held.y, mu, held.weights) if family.admits(eta, mu) else np.inf
            if self.family.estimates_theta:  # deviances under different thetas are not comparable
                loss = -2 * loglik_of_deviance(family, held)(loss)
        return float(np.fmin(loss, np.inf))

    def walk(
        self, direction: str, tick: Callable[[], None], *, to_the_end: bool = False
    ) -> tuple[list[Submodel], list[str]]:
        """The models along a stepwise search, and any reason why it stopped early."""
        if direction == "backward" and not self.geometry.is_regular and self._full is None:
            fact = (
                "A backward search starts from the model with every candidate, which these "
                f"{self.nobs:,} rows cannot fit."
            )
            raise ModelselError(Note(fact, "search forward, or use ms.lasso."))
        path: list[Submodel] = []
        options: dict[str, Any] = {"to_the_end": to_the_end, "divisors": self.effects}
        for model in walk(self.scorer, self.scope, self.score, direction, tick, **options):
            if path and model.rank > path[-1].rank and self.scope.overfits(model):
                return path, [self.overfitting_note(model, stopped=True)]
            path.append(model.bare())
        return path, []

    def overfitting_note(self, model: Submodel, *, stopped: bool) -> str:
        """Why the search `stopped` short of a model that overfits, or else passed over it."""
        if not self.is_guarded:
            return "Models with a coefficient for every row were left out: they fit exactly."
        flaw = "separate the classes completely"
        if model.rank > self.scope.max_rank:
            units = "rows" if self.n_units == self.nobs else "trials"
            units = "events" if self.evidence else units
            flaw = f"have more coefficients than half the {self.n_units:,} {units}"
        if not stopped:
            if model.rank <= self.scope.max_rank:
                flaw += f", such as the one with {listing(self.labels(model.terms))},"
            return f"Models that {flaw} were left out. Give max_terms= to include them."
        (last,) = self.labels(model.terms[-1:])
        fact = f"The search stopped before adding {last}, because the model would {flaw}."
        return Note(fact, "Give max_terms= to go further, or use ms.lasso.", joint=". ")

    def solve(self, model: Submodel) -> tuple[Pipeline, Solution]:
        """A model fitted in full."""
        labels, geometry = self.labels(model.terms), self.geometry
        if isinstance(self.plain, LeastSquares) and geometry.is_regular and self.sample.copies == 1:
            pipeline = self.sample.pipeline.select(labels)
            if model.rank == len(pipeline.layout.names) + self.data.intercept:
                return pipeline, self.plain.solution(self.family, model.terms)
        sample = self.sample.restrict(labels)
        is_enough = (
            sample.is_resample and sample.copies == 1 and model.rank == sample.data.x.shape[1]
        )
        if is_enough and isinstance(self.plain, PartialScorer):
            return sample.pipeline, self.plain.solution(model.terms) or solve_sample(sample)
        return sample.pipeline, solve_sample(sample)

    def model(
        self, path: Sequence[Submodel], chosen: int, notes: Sequence[str], **more: Floats
    ) -> Model:
        """The chosen model with the path beside it. `more` are further figures."""
        pipeline, solution = self.solve(path[chosen])
        sample = replace(self.sample, pipeline=pipeline)
        if sample.is_resample:
            return sample.model(LinearEstimate(solution))
        if self.effects is not None:
            path = [self.plain.fit(model.terms) for model in path]
        misfit, deviance, rank = np.array([(m.misfit, m.deviance, m.rank) for m in path]).T
        with np.errstate(all="ignore"):
            figures = {name: self.figure(name, misfit, rank) for name in CRITERIA}
        if self.effects is not None:
            surcharges = (self.effects - 1) * self.scope.widths
            extra = np.array([surcharges[list(model.terms)].sum() for model in path])
            figures |= {name: figures[name] + self._penalty(name) * extra for name in _CHARGED}
        if failed := len(self.careful.failures):
            passed_over = f"The search passed over {plural(failed, 'model')} that did not converge."
            notes = [*notes, passed_over]
        record = SearchPath(
            self.sample.layout.labels,
            tuple(self.labels(model.terms) for model in path),
            rank.astype(np.intp),
            {
                "deviance": -2 * self._loglik(misfit) if self.family.random else deviance,
                **figures,
                **more,
            },
            chosen,
            tuple(notes),
            self.effects,
        )
        return sample.model(SearchEstimate(solution, record))


def checked_criterion(criterion: Any, known: Iterable[str], task: Task) -> str:
    name, family = choice("criterion", criterion, tuple(known)), task.outcome.family
    if name == "adjr2" and task.has_design_effects:
        raise ModelselError(
            'Adjusted R² cannot allow for clusters or sampling weights: use criterion="aic".'
        )
    if family.random and name in ("cp", "adjr2"):
        raise ModelselError(f'Mixed models have no {CRITERIA[name]}: use criterion="aic" or "bic".')
    if family.is_quasi and name in ("aic", "bic", "adjr2"):
        raise ModelselError(
            f"The {family.name} family has no likelihood, so criterion={name!r} is not defined: "
            'use criterion="cp".'
        )
    if name == "adjr2" and not family.is_linear:
        raise ModelselError(
            f"Adjusted R² is for linear models, not the {family.name} family with the "
            f'{family.link} link: use criterion="aic" or "bic".'
        )
    return name


def is_nested(sample: Sample) -> bool:
    """Whether each model spans its submodels. Without margins, R's coding can break this."""
    layout = sample.layout
    return sample.is_sliceable or all(
        len(inside) == 2 ** len(term.parts) - 2
        for term, inside in zip(layout.terms, layout.margins, strict=True)
    )


def check_term_count(sample: Sample, n_kept: int) -> None:
    if not is_nested(sample):
        most, kind = MOST_UNNESTED_TERMS, "when interactions lack their margins"
    elif sample.has_design_effects:
        most, kind = MOST_GLM_TERMS, "with clusters, sampling weights or imputations"
    elif sample.family.is_linear:
        most, kind = MOST_LINEAR_TERMS, "for a linear model"
    else:
        most, kind = MOST_GLM_TERMS, f"for a {sample.family.name} model"
    if (count := len(sample.layout.terms) - n_kept) > most:
        fact = f"An exhaustive search of {count:,} terms is past the limit of {most} {kind}."
        raise ModelselError(Note(fact, 'use method="forward", or ms.lasso.'))

"""A sample set up for a search: its scorer, its rules and its criteria."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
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
from modelsel.selection.search.record import SearchEstimate, SearchPath
from modelsel.solvers import criteria
from modelsel.solvers.basis import GLM_TOLERANCE, LM_TOLERANCE
from modelsel.solvers.likelihoods import compared, deviance_at, loglik_of_deviance
from modelsel.solvers.likelihoods.cox import added_deviance
from modelsel.solvers.mixed.effects import mean_over_groups
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import Solution, regress
from modelsel.solvers.scorers.linear_mixed import LinearMixedScorer
from modelsel.solvers.scorers.ordinal import OrdinalScorer
from modelsel.solvers.scorers.partial_likelihood import PartialScorer
from modelsel.solvers.search.convex import Convex
from modelsel.solvers.search.criterion import Criterion
from modelsel.solvers.search.deviances import convex_deviance
from modelsel.solvers.search.expansion import misfit_is_logarithmic
from modelsel.solvers.search.geometry import Geometry
from modelsel.solvers.search.iterating import Iterate
from modelsel.solvers.search.least_squares import LeastSquares
from modelsel.solvers.search.refitting import Refitter
from modelsel.solvers.search.space import Scope, Scorer, Submodel, Terms
from modelsel.solvers.search.stepping import walk

CRITERIA = {
    **{"aic": "AIC", "bic": "BIC", "cp": "Cp", "adjr2": "adjusted R²"},
    **{"aicc": "AICc", "ebic": "extended BIC"},
}
LIKELIHOOD_CRITERIA = ("aic", "aicc", "bic", "ebic")
_PROHIBITIVE = 1e7  # a charge
_SEPARATED = 1e-4  # a deviance, in units of the lightest row, that only a separated fit reaches


def _data_of(sample: Sample, geometry: Geometry, terms: Terms) -> Observations:
    if not sample.is_sliceable:
        return sample.restrict([sample.layout.labels[term] for term in terms]).data
    return sample.data.with_columns(geometry.live[geometry.columns(np.sort(terms))])


class SearchProblem:
    """Terms are known here by their positions in the sample's layout."""

    def __init__(
        self,
        sample: Sample,
        keep: Sequence[str],
        max_terms: int | None,
        criterion: str = "aic",
        size: int | None = None,
    ) -> None:
        self.sample, self.family, self.data = sample, sample.family, sample.data
        layout, trials = sample.layout, self.data.response.trials
        widths, counts = layout.widths, self.data.response.counts
        tolerance = LM_TOLERANCE if self.family.is_linear else GLM_TOLERANCE
        self._seen = compared(self.family, self.data)
        self.geometry = Geometry.of(self._seen, widths, layout.margins, tolerance)
        # Not a method: that would be a cycle, and keep the design in memory after the search.
        self.careful = Refitter(self.family, partial(_data_of, sample, self.geometry))
        self.nobs = sample.nobs
        self.n_units = max(0 if trials is None else round(float(counts @ trials)), self.nobs)
        kind = sample.task.kind
        self.evidence = kind.evidence(kind.class_sizes(self.data.response))
        self.n_units = self.evidence or self.n_units
        self.is_guarded, self.reports_cp = max_terms is None, True
        kept, equations = self._kept(keep), self.family.n_equations
        if max_terms is None:
            floor = _SEPARATED * self.data.response.unit_weights.min() * self._has_classes()
            limits = (len(widths), self.n_units // 2, floor)
        else:
            limits = (max_terms, self.n_units * equations - 1, 0.0)
        most, base = self._most_columns() * equations, self.family.slots(layout.intercept, 0).size
        self.scope = Scope(layout.margins, most, base, kept, *limits, size)
        self.n_clusters = 0 if (clusters := sample.clusters) is None else int(clusters.max()) + 1
        self.ranked_by, self.effects = criterion, None
        if sample.task.has_design_effects or (sample.copies > 1 and criterion != "adjr2"):
            self.effects = candidates_design_effects(sample)

    @cached_property
    def scorer(self) -> Scorer:
        family, careful = self.family, self.careful
        if not self.sample.is_sliceable:
            return careful
        if family.is_linear:
            return LeastSquares(self.geometry, self.data)
        if family.without_groups.is_linear:
            return LinearMixedScorer.where_sound(self.geometry, self.data, careful)
        if family.is_conditional:
            return PartialScorer(self.geometry, self._seen, careful)
        if family.is_ordinal and family.is_canonical:
            return OrdinalScorer(self.geometry, self.data, careful)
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
        return kind.gives_risks and (kind.has_many_classes or not (y * (1 - y)).any())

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
        full = self.scorer.fit(self.scope.everything)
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

    def figures(self, models: Sequence[Submodel]) -> dict[str, Floats]:
        """Each criterion of each model, as it is reported."""
        misfit, rank = np.array([(model.misfit, model.rank) for model in models]).T
        target, figures = self.geometry.target, {}
        for name in CRITERIA:
            if name == "adjr2":
                null = float(target @ target) if self.family.is_linear else np.nan
                figures[name] = criteria.adjusted_r2(
                    misfit, rank, self.nobs, null, self.data.intercept
                )
                continue
            if name == "cp" and not self.reports_cp:
                figures[name] = np.full(len(models), np.nan)
                continue
            criterion = self._criterion(name)
            charges = criterion.charge(rank)
            extras = [criterion.extra(model.terms) for model in models]
            charges[charges >= _PROHIBITIVE] = np.inf
            figures[name] = criterion.scale(misfit) + charges + extras
        return figures

    @property
    def lacks_dispersion(self) -> bool:
        return self.ranked_by == "cp" and bool(np.isnan(self._cp_scale[1]))

    @cached_property
    def criterion(self) -> Criterion:
        if self.lacks_dispersion:
            cure = "fewer candidates" if self.family.is_quasi else 'criterion="aic" or "bic"'
            raise ModelselError(
                "Cp needs the dispersion of the model with every candidate, which these "
                f"{self.nobs:,} rows cannot estimate: use {cure}."
            )
        criterion, scope = self._criterion(self.ranked_by), self.scope
        if criterion.charge(scope.base + scope.widths[list(scope.keep)].sum()) >= _PROHIBITIVE:
            raise ModelselError(
                f"AICc is not defined for even the smallest model of these {self.nobs:,} rows: "
                'use criterion="aic", or keep fewer terms.'
            )
        return criterion

    def _criterion(self, name: str) -> Criterion:
        # The functions must not hold `self`: that cycle would keep the design in memory.
        family, n, scope, loglik = self.family, self.nobs, self.scope, self._loglik
        shift, dispersion = self._cp_scale if name == "cp" else (0.0, 1.0)
        size, is_bayesian = self.data.response.size, name in ("bic", "ebic")
        units = min(self.n_clusters or n, self.evidence or np.inf)  # what BIC counts
        penalty = math.log(units) if is_bayesian else 1.0 if name == "adjr2" else 2.0
        rows = self.evidence or n

        def scale(misfit: Any) -> Any:
            if name == "cp":
                return criteria.cp(misfit + shift, 0, n, dispersion)
            return -2 * loglik(misfit)

        def charge(rank: Any) -> Any:
            if name == "adjr2":  # Its order is that of the residual mean square.
                return -size * np.log(np.maximum(n - rank, 1e-3))
            usual = penalty * (rank if name == "cp" else criteria.n_parameters(family, rank))
            if name != "aicc":
                return usual
            # It stays finite and rises, so that a backward search can leave too large a model.
            most = _PROHIBITIVE + 1e3 * rank
            return usual + np.minimum(criteria.small_sample_charge(family, rank, rows), most)

        return Criterion(
            scale,
            charge,
            log_rows=size * (name != "cp" and misfit_is_logarithmic(family)),
            dispersion=dispersion,
            penalty=penalty,
            effects=np.ones(len(scope.widths)) if self.effects is None else self.effects,
            widths=scope.widths,
            is_extended=name == "ebic",
            n_kept=len(scope.keep),
            n_offered=len(scope.widths),
        )

    def held_out_loss(self, model: Submodel, held: Observations, columns: Columns) -> float:
        pipeline, solution = self.solve(model)
        family, (x, offset) = solution.family, pipeline.design(columns)
        if family.is_cox:
            own = self.sample.restrict(self.labels(model.terms)).data
            return added_deviance(family, own, replace(held, x=x), solution.coef)
        if (varying := held.response.varying) is not None:
            mu = mean_over_groups(family, solution.predictor(x, offset), varying).value
            return family.deviance(held.y, mu, held.weights)
        with np.errstate(all="ignore"):
            loss = deviance_at(family, held.response)(solution.predictor(x, offset))
            if self.family.estimates_theta:  # deviances under different thetas are not comparable
                loss = -2 * loglik_of_deviance(family, held)(loss)
        return float(np.fmin(loss, np.inf))

    def walk(
        self, direction: str, tick: Callable[[], None], until: int | None = None, **options: Any
    ) -> tuple[list[Submodel], list[str]]:
        """The models of a stepwise search, `until` so many terms; and why it stopped early."""
        if direction == "backward" and not self.geometry.is_regular and self._full is None:
            fact = (
                "A backward search starts from the model with every candidate, which these "
                f"{self.nobs:,} rows cannot fit."
            )
            raise ModelselError(Note(fact, "search forward, or use ms.lasso."))
        path: list[Submodel] = []
        for model in walk(self.scorer, self.scope, self.criterion, direction, tick, **options):
            if path and model.rank > path[-1].rank and self.scope.overfits(model):
                return path, [self.overfitting_note(model, stopped=True)]
            path[-1:] = [*map(Submodel.bare, path[-1:]), model]  # Only the last keeps its arrays.
            if len(model.terms) == until:
                break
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
        labels, geometry, intercept = self.labels(model.terms), self.geometry, self.data.intercept
        if (
            isinstance(self.scorer, LeastSquares)
            and geometry.is_regular
            and self.sample.copies == 1
        ):
            pipeline = self.sample.pipeline.select(labels)
            if model.rank == len(pipeline.layout.names) + intercept:
                return pipeline, self.scorer.solution(self.family, model.terms)
        sample, state = self.sample.restrict(labels), model.state
        if (
            sample.is_resample  # It only predicts, for which the search's own fit will do.
            and sample.copies == 1
            and isinstance(state, Iterate)
            and 0 < model.rank == len(state.columns) == len(sample.layout.names) + intercept
            and state.is_settled
        ):
            centre = geometry.centre[geometry.live[geometry.columns(np.sort(model.terms))]]
            return sample.pipeline, state.solution(self.family, centre if intercept else None)
        return sample.pipeline, solve_sample(sample)

    def record(
        self, models: Sequence[Submodel], chosen: Submodel, notes: Sequence[str], **more: Floats
    ) -> SearchPath | None:
        """Models set out for keeping, unless this is a resample. `more` are further figures."""
        if self.sample.is_resample:
            return None
        with np.errstate(all="ignore"):
            figures = self.figures(models)
        if failed := len(self.careful.failures):
            passed_over = f"The search passed over {plural(failed, 'model')} that did not converge."
            notes = [*notes, passed_over]
        terms = tuple(self.labels(model.terms) for model in models)
        deviance = np.array([model.deviance for model in models])
        deviance = -2 * self._loglik(deviance) if self.family.random else deviance
        return SearchPath(
            self.sample.layout.labels,
            terms,
            np.array([model.rank for model in models], dtype=np.intp),
            {"deviance": deviance, **figures, **more},
            terms.index(self.labels(chosen.terms)),
            tuple(notes),
            self.effects,
        )

    def model(
        self, chosen: Submodel, path: SearchPath | None, near_best: SearchPath | None = None
    ) -> Model:
        pipeline, solution = self.solve(chosen)
        sample = replace(self.sample, pipeline=pipeline)
        if sample.is_resample:
            return sample.model(LinearEstimate(solution))
        return sample.model(SearchEstimate(solution, path, near_best))

    def require_size(self, models: Sequence[Submodel]) -> list[Submodel]:
        """Those of the size that was asked for."""
        if found := [model for model in models if len(model.terms) == self.scope.size]:
            return found
        raise ModelselError(
            f"The search reaches no model of {plural(self.scope.size or 0, 'term')} that these "
            "rows can support: ask for another size."
        )


def checked_criterion(criterion: Any, known: Iterable[str], task: Task) -> str:
    name, family = choice("criterion", criterion, tuple(known)), task.outcome.family
    if name == "adjr2" and task.has_design_effects:
        raise ModelselError(
            'Adjusted R² cannot allow for clusters or sampling weights: use criterion="aic".'
        )
    if family.random and name in ("cp", "adjr2"):
        raise ModelselError(f'Mixed models have no {CRITERIA[name]}: use criterion="aic" or "bic".')
    if family.is_quasi and name in (*LIKELIHOOD_CRITERIA, "adjr2"):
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

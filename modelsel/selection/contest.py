"""A sample set up for a search: its scorer, its rules and its criteria."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.model import Model
from modelsel.core.sample import Sample
from modelsel.display.progress import progress
from modelsel.errors import ModelselError
from modelsel.models.linear import LinearEstimate, solve_sample
from modelsel.solvers import criteria
from modelsel.solvers.basis import GLM_TOLERANCE, LM_TOLERANCE
from modelsel.solvers.observations import Observations
from modelsel.solvers.regression import regress
from modelsel.solvers.search.canonical import Canonical
from modelsel.solvers.search.design import Design
from modelsel.solvers.search.least_squares import LeastSquares
from modelsel.solvers.search.refitting import Refitter, estimates_theta
from modelsel.solvers.search.space import Fitted, Scope, Scorer, Terms
from modelsel.solvers.search.stepping import Score, walk

CRITERIA = {"aic": "AIC", "bic": "BIC", "cp": "Cp", "adjr2": "adjusted R²"}
_SEPARATED = 1e-4  # a deviance, in units of the lightest row, that only a separated fit reaches


@dataclass(frozen=True, eq=False)
class SearchPath:
    """The models that a search reports, and the position of the `chosen` one.

    `figures` holds the deviance and each criterion by name. `cautions` are sentences on where
    the search stopped.
    """

    candidates: tuple[str, ...]
    terms: tuple[tuple[str, ...], ...]
    df: Ints
    figures: dict[str, Floats]
    chosen: int
    cautions: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class SearchEstimate(LinearEstimate):
    path: SearchPath


class Contest:
    def __init__(self, sample: Sample, keep: Sequence[str], max_terms: int | None) -> None:
        self.sample, self.family, self.data = sample, sample.family, sample.data
        layout, n = sample.layout, len(sample.data)
        widths = np.array([term.stop - term.start for term in layout.terms], dtype=np.intp)
        tolerance = LM_TOLERANCE if self.family.is_linear else GLM_TOLERANCE
        self.design = Design.of(self.data, widths, layout.margins(), tolerance)
        self.scorer = self._scorer()
        empty = (
            tuple((self.design.widths == 0).nonzero()[0].tolist()) if sample.is_sliceable else ()
        )
        if max_terms is None:
            trials = self.data.trials
            rank = n // 2 if trials is None else int(trials.sum()) // 2
            limits = (len(widths), rank, _SEPARATED * self.data.weights.min() * self._has_classes())
        else:
            limits = (max_terms, n * self.family.n_equations - self.family.has_dispersion, 0.0)
        self.scope = Scope(layout.margins(), self._kept(keep), empty, *limits)

    def _scorer(self) -> Scorer:
        family = self.family
        careful = Refitter(family, self._data_of)
        if not self.sample.is_sliceable:
            return careful
        if family.is_linear:
            return LeastSquares(self.design, self.data)
        if family.is_canonical and (family.is_binomial or family.is_count):
            return Canonical(self.design, self.data, careful)
        return careful

    def _data_of(self, terms: Terms) -> Observations:
        if not self.sample.is_sliceable:
            return self.sample.restrict(self.labels(terms)).data
        return self.data.with_columns(self.design.live[self.design.columns(np.sort(terms))])

    def _has_classes(self) -> bool:
        y = self.data.y
        return self.family.is_multinomial or (self.family.is_binomial and not (y * (1 - y)).any())

    def _kept(self, keep: Sequence[str]) -> Terms:
        layout = self.sample.layout
        for label in keep:
            if label not in layout.labels:
                raise ModelselError(
                    f"keep names {label!r}, which a step in prepare= removed: "
                    "leave out one or the other."
                )
        named = [layout.labels.index(label) for label in keep]
        return tuple(sorted(set(named).union(*(layout.margins()[term] for term in named))))

    def labels(self, terms: Terms) -> tuple[str, ...]:
        return tuple(map(self.sample.layout.labels.__getitem__, sorted(terms)))

    @cached_property
    def _full(self) -> Fitted | None:
        """The model with every candidate, if it can be fitted with rows to spare."""
        if len(self.design.live) + self.data.intercept >= len(self.data):
            return None
        full = self.scorer.fit(self.scope.everything)
        return full if full.misfit < np.inf else None

    @cached_property
    def _cp_scale(self) -> tuple[float, float]:
        """The shift from misfit to deviance, and the dispersion, of the full model."""
        family = self.family
        if not (family.has_dispersion or estimates_theta(family)):
            return 0.0, 1.0
        if (full := self._full) is None:
            return 0.0, np.nan
        if estimates_theta(family):
            return full.deviance - full.misfit, 1.0
        if family.is_linear:
            return 0.0, full.deviance / (len(self.data) - full.rank) or np.nan
        data = self._data_of(full.terms)
        mu = family.mean(regress(family, data).predictor(data.x, data.offset))
        return 0.0, criteria.pearson_dispersion(family, data, mu, full.rank) or np.nan

    @cached_property
    def _loglik(self) -> Any:
        if estimates_theta(self.family):
            return lambda misfit: -misfit / 2
        return criteria.loglik_of_deviance(self.family, self.data)

    def figure(self, name: str, misfit: Any, rank: Any) -> Any:
        """A criterion, for one model or for arrays of them."""
        family, n = self.family, len(self.data)
        if name == "aic":
            return criteria.aic(family, self._loglik(misfit), rank)
        if name == "bic":
            return criteria.bic(family, self._loglik(misfit), rank, n)
        if name == "cp":
            shift, dispersion = self._cp_scale
            return criteria.cp(misfit + shift, rank, n, dispersion)
        null = self.design.target @ self.design.target if family.is_linear else np.nan
        return criteria.adjusted_r2(misfit, rank, n, null, self.data.intercept)

    def score(self, criterion: str) -> Score:
        """The criterion as something to minimise."""
        if criterion == "cp" and np.isnan(self._cp_scale[1]):
            cure = "fewer candidates" if self.family.is_quasi else 'criterion="aic" or "bic"'
            raise ModelselError(
                "Cp needs the dispersion of the model with every candidate, which these "
                f"{len(self.data):,} rows cannot estimate: use {cure}."
            )
        if criterion == "adjr2":
            return lambda misfit, rank: -len(self.data) * self.figure(criterion, misfit, rank)
        return lambda misfit, rank: self.figure(criterion, misfit, rank)

    def walk(
        self, direction: str, score: Score, *, to_the_end: bool = False
    ) -> tuple[list[Fitted], list[str]]:
        """The models along a stepwise search, and any reason why it stopped early."""
        if direction == "backward":
            self._require_full_model()
        path: list[Fitted] = []
        with progress(None, "Fitting candidate models") as tick:
            for model in walk(
                self.scorer, self.scope, score, direction, tick, to_the_end=to_the_end
            ):
                if path and model.rank > path[-1].rank and self.scope.overfits(model):
                    return path, [self.caution(model, path[-1])]
                path.append(model.bare())
        return path, []

    def _require_full_model(self) -> None:
        """Refuse to search backward from a model that leaves no residual."""
        columns = len(self.design.live) + self.data.intercept
        if columns > len(self.data) - self.family.has_dispersion and self.data.trials is None:
            raise ModelselError(
                f"A backward search starts from every candidate, and {len(self.data):,} rows "
                f"cannot support their {columns:,} coefficients: search forward, or use ms.lasso."
            )

    def caution(self, model: Fitted, previous: Fitted | None = None) -> str:
        """Why a model that overfits was not reached from `previous`, or else not considered."""
        if model.rank <= self.scope.max_rank:
            flaw = "separate the classes completely"
        elif self.scope.max_rank < len(self.data) - 1:
            flaw = f"have more coefficients than half the {len(self.data):,} rows"
        else:
            return "The search stopped short of models that fit every row exactly."
        if previous is None:
            return f"Models that {flaw} were left out. Give max_terms= to include them."
        (added,) = self.labels(model.terms[-1:])
        return (
            f"The search stopped before adding {added}, because the model would {flaw}. "
            "Give max_terms= to go further, or use ms.lasso."
        )

    def model(
        self, path: Sequence[Fitted], chosen: int, cautions: Sequence[str], **more: Floats
    ) -> Model:
        """The chosen model fitted in full, with the path beside it. `more` are further figures."""
        misfit, deviance, rank = np.array([model[1:4] for model in path]).T
        figures = {name: self.figure(name, misfit, rank) for name in CRITERIA}
        record = SearchPath(
            self.sample.layout.labels,
            tuple(self.labels(model.terms) for model in path),
            rank.astype(np.intp),
            {"deviance": deviance, **figures, **more},
            chosen,
            tuple(cautions),
        )
        sample = self.sample.restrict(record.terms[chosen])
        whole = path[chosen].rank == sample.data.x.shape[1] + sample.data.intercept
        if isinstance(self.scorer, LeastSquares) and self.design.is_regular and whole:
            solution = self.scorer.solution(self.family, path[chosen].terms)
        else:
            solution = solve_sample(sample)
        return sample.model(SearchEstimate(solution, record))

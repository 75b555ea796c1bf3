"""`subsets`: the best model by a criterion, its near rivals, and the best of each size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import Model
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Sample
from modelsel.core.updating import remembers_call
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, checks_options, choice, whole_number
from modelsel.inference.after_selection.exhaustive import ExhaustiveRule
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.inference.after_selection.stepwise import StepwiseRule
from modelsel.models.glm.fit import LinearFit
from modelsel.notes import Note
from modelsel.selection.kept_terms import checked_limits
from modelsel.selection.search.arguments import study_to_search
from modelsel.selection.search.fit import SearchFit
from modelsel.selection.search.learner import Search
from modelsel.selection.search.limits import (
    LONG_PATH,
    LONG_SEARCH,
    check_term_count,
    excess,
    is_nested,
)
from modelsel.selection.search.problem import CRITERIA, SearchProblem, checked_criterion
from modelsel.selection.search.record import NEAR_BEST, SearchPath
from modelsel.solvers.blocks import blas_suited_to, one_blas_thread
from modelsel.solvers.search.branching import Branching
from modelsel.solvers.search.criterion import Criterion
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Scope, Submodel
from modelsel.solvers.search.swapping import Swapping

MOST_BEST = 1000
_FOLDS = 10
_SWAPS_EXACTLY = 20  # candidates, among which an exact search replays a swap search
_NAMES = {
    "exhaustive": "exhaustive best-subsets search",
    "forward": "forward best-subsets search",
    "backward": "backward best-subsets search",
    "swap": "swap search",
}
_NOT_EXACT = "The swap search is local, not exact: a better model may exist."
_MANY = 100  # candidates
_TOO_LAX = Note(
    "Among so many candidates, this criterion lets some in by chance.",
    'criterion="ebic" allows for their number.',
)

Tick = Callable[[], None]


class _Found(NamedTuple):
    models: list[Submodel]
    notes: list[str]


@dataclass(frozen=True)
class BestSubsets(Search):
    method: str
    n_best: int

    def learn(self, sample: Sample, seed: int) -> Model:
        problem, is_cv = self.problem(sample), self.criterion == "cv"
        if self.method == "exhaustive":
            check_term_count(problem, every_size=is_cv)
        is_long = self.method == "exhaustive" and not sample.is_resample
        with progress(None, "Searching subsets", if_long=LONG_SEARCH * is_long) as tick:
            if is_cv:
                path, notes = self._every_size(problem, tick)
                losses = self._cross_validate(sample, [model.rank for model in path], seed, tick)
                chosen = path[np.nanargmin(losses)]
                return problem.model(chosen, problem.record(path, chosen, notes, cv=losses))
            leaders = self._leaders(problem, 1 if sample.is_resample else NEAR_BEST, by_rank=False)
            if has_path := self.method in ("forward", "backward"):
                path, notes = self._every_size(problem, tick, leaders)
            else:
                notes = self._search(problem, leaders, tick)
        near_best = leaders.models() or [problem.scorer.fit(problem.scope.keep)]
        chosen = (near_best if self.size is None else problem.require_size(near_best))[0]
        whole = problem.record(_including(path, chosen), chosen, notes) if has_path else None
        return problem.model(chosen, whole, problem.record(near_best, chosen, notes))

    def whole_path(self, sample: Sample, chosen: tuple[str, ...]) -> SearchPath | None:
        with blas_suited_to(sample.data.x), progress(None, "Every size", LONG_PATH) as tick:
            problem = self.problem(sample)
            if self.method == "exhaustive":
                check_term_count(problem, every_size=True)
            model = problem.scorer.fit(tuple(map(sample.layout.labels.index, chosen)))
            path, notes = self._every_size(problem, tick)
            return problem.record(_including(path, model), model, notes)

    def can_find_path(self, sample: Sample) -> bool:
        return self.method != "exhaustive" or not excess(self.problem(sample), every_size=True)

    def replay(self, scope: Scope, criterion: Criterion) -> Rule | Unreplayable:
        if self.method == "swap" and len(scope.margins) > _SWAPS_EXACTLY:
            # Its first descent, which is most often its last, stands in for it.
            is_sized = self.size is not None
            direction = "forward" if is_sized else "both"
            return StepwiseRule(scope, criterion, direction, is_sized, is_stand_in=True)
        if self.method in ("exhaustive", "swap"):
            return ExhaustiveRule(scope, criterion)
        return StepwiseRule(scope, criterion, self.method, to_the_end=True)

    @property
    def name(self) -> str:
        return _NAMES[self.method]

    def problem(self, sample: Sample) -> SearchProblem:
        problem = super().problem(sample)
        if self.method == "swap" and len(problem.scope.margins) > _MANY:
            # Cp needs the model of every candidate, which would cost many times the search.
            problem.reports_cp = problem.ranked_by == "cp"
        return problem

    def ranked_by(self, sample: Sample) -> str:
        usual = super().ranked_by(sample)
        # AIC would take a cross-validated search of thousands of candidates to hundreds of terms.
        return "bic" if (self.method, self.criterion, usual) == ("swap", "cv", "aic") else usual

    def _leaders(self, problem: SearchProblem, count: int, *, by_rank: bool) -> Leaders:
        scope = replace(problem.scope, size=None) if by_rank else problem.scope
        return Leaders(problem.scorer, scope, problem.criterion, count, by_rank=by_rank)

    def _search(self, problem: SearchProblem, leaders: Leaders, tick: Tick) -> list[str]:
        """Fill `leaders` by an exhaustive or a swap search, and say what was left out."""
        with one_blas_thread():  # More would spend these small products waiting for each other.
            if self.method == "exhaustive":
                Branching(leaders, is_nested(problem.sample), tick).search()
                return _left_out(problem, leaders)
            swapping = Swapping(problem.family, problem.data, problem.geometry, tick)
            if leaders.by_rank:
                swapping.search_sizes(leaders, self.max_terms)
            else:
                swapping.search(leaders)
        is_lax = len(problem.scope.margins) > _MANY and self.criterion not in ("ebic", "cv")
        return [
            _NOT_EXACT,
            *[_TOO_LAX] * (is_lax and self.size is None),
            *_left_out(problem, leaders),
        ]

    def _every_size(
        self, problem: SearchProblem, tick: Tick, overall: Leaders | None = None
    ) -> _Found:
        """The leading models in rising order of rank, which any `overall` leaders see too."""
        scorer, n_best = problem.scorer, 1 if problem.sample.is_resample else self.n_best
        leaders = self._leaders(problem, n_best, by_rank=True)
        if self.method in ("exhaustive", "swap"):
            notes = self._search(problem, leaders, tick)
        else:
            path, notes = problem.walk(self.method, tick, to_the_end=True)
            for model in path:
                leaders.offer(scorer.fit(model.terms) if model.has_aliases else model)
            for model in path[:-1] if n_best > 1 else ():
                adding = self.method == "forward"
                leaders.offer_moves(scorer.fit(model.terms), adding=adding, tick=tick)
            notes = notes or _left_out(problem, leaders)
        models = leaders.models() or [scorer.fit(problem.scope.keep)]
        if overall:
            for model in models:
                overall.offer(scorer.fit(model.terms) if model.has_aliases else model)
        return _Found(models, notes)

    def _cross_validate(self, sample: Sample, ranks: list[int], seed: int, tick: Tick) -> Floats:
        """The mean held-out deviance of searching for a model of each rank.

        A fold that has no model of some rank offers its next smaller one. Runners-up get NaN.
        """
        sample, folds = sample.inner_folds(_FOLDS, seed)
        losses, total = np.zeros(len(ranks)), 0.0
        for fold in np.unique(folds):
            training, held = sample.split(folds == fold, seed)
            columns = sample.task.columns.take(sample.rows[folds == fold])
            if training.data.y.min() == training.data.y.max():
                raise ModelselError(
                    "The outcome varies in too few rows to cross-validate: use another criterion."
                )
            problem = self.problem(training)
            path = replace(self, n_best=1)._every_size(problem, tick).models
            own = np.empty(len(path))
            for at, model in enumerate(path):
                own[at] = problem.held_out_loss(model, held, columns)
                tick()
            nearest = np.searchsorted([model.rank for model in path], ranks, side="right") - 1
            losses += own[np.maximum(nearest, 0)]
            total += held.weights.sum()
        return np.where(np.diff(ranks, prepend=-1) > 0, losses / total, np.nan)


def _left_out(problem: SearchProblem, leaders: Leaders) -> list[str]:
    overfitted = leaders.overfitted
    return [problem.overfitting_note(overfitted, stopped=False)] if overfitted else []


def _including(path: list[Submodel], chosen: Submodel) -> list[Submodel]:
    """A model of a given size, or one that a local search found, need not lead its rank."""
    if any(set(model.terms) == set(chosen.terms) for model in path):
        return path
    return sorted([*path, chosen], key=lambda model: (model.rank, model.misfit))


@remembers_call
@checks_options("ms.subsets")
def subsets(
    formula: str | LinearFit,
    data: Any = None,
    *,
    method: str = "exhaustive",
    criterion: str = "bic",
    keep: str | Iterable[str] = (),
    max_terms: int | None = None,
    n_best: int = 1,
    family: Any = None,
    link: str | None = None,
    event: Any = None,
    censored: Any = None,
    ties: str | None = None,
    weights: Any = None,
    weight_type: str | None = None,
    cluster: Any = None,
    robust: str | None = None,
    subset: str | None = None,
    prepare: Any = (),
    seed: int = 0,
) -> SearchFit:
    """Find the subset of terms with the best criterion, as `leaps::regsubsets` does.

    Unlike leaps it fits any family, moves whole terms and respects marginality.

    Parameters
    ----------
    formula : str, or a result of `lm` or `glm`
        Lists the candidate terms. A fitted model stands in for formula, data and settings.
    data : data frame
        Every model uses the rows that have all of the candidates.
    method : {"exhaustive", "swap", "forward", "backward"}
        "exhaustive" is exact, for up to 100 terms in a linear model, 50 in a logistic or Poisson
        one and 30 in any other. "swap" is a local search by exchanges, for thousands.
    criterion : {"bic", "ebic", "aic", "aicc", "cp", "adjr2", "cv"}
        "ebic" suits hundreds of candidates or more. "cv" chooses the size by ten-fold
        cross-validation, searching again in each fold.
    keep, max_terms
        As for `step`.
    n_best : int
        How many models `path` holds for each number of coefficients.
    family, link, event, weights, weight_type, cluster, robust, subset, prepare, seed
        As for `glm`. `seed` also draws the folds.
    censored, ties
        As for `cox`, where the outcome is a `Surv()`.

    Returns
    -------
    SearchFit
        The chosen model. Its `near_best` has the ten best, and its `path` the best of every size.

    Examples
    --------
    >>> import modelsel as ms
    >>> best = ms.subsets("disease ~ .", ms.datasets.liver(), family="gaussian", criterion="cp")
    >>> len(best.terms), round(float(best.path["cp"].min()), 3)
    (6, 5.087)
    """
    method = choice("method", method, _NAMES)
    if whole_number("n_best", n_best, least=1) > MOST_BEST:
        raise ModelselError(f"n_best={n_best} is past the limit of {MOST_BEST:,}: ask for fewer.")
    rows = RowOptions(weights, weight_type, cluster, robust, subset)
    outcome = {"family": family, "link": link, "event": event, "censored": censored, "ties": ties}
    study = study_to_search(formula, data, rows, prepare, **outcome)
    criterion = checked_criterion(criterion, [*CRITERIA, "cv"], study.task)
    study = replace(study, task=study.grouped()) if criterion == "cv" else study
    learner = BestSubsets(criterion, *checked_limits(study, keep, max_terms), method, int(n_best))
    return SearchFit.trained(study, learner, seed)

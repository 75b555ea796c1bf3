"""`subsets`: the best models of each size, and the best among them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from modelsel.arrays import Floats
from modelsel.core.model import Model
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Sample
from modelsel.core.updating import remembers_call
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, checks_options, choice, whole_number
from modelsel.models.glm.fit import LinearFit
from modelsel.selection.kept_terms import checked_limits
from modelsel.selection.search.arguments import study_to_search
from modelsel.selection.search.fit import Search, SearchFit
from modelsel.selection.search.problem import (
    CRITERIA,
    SearchProblem,
    check_term_count,
    checked_criterion,
    is_nested,
)
from modelsel.solvers.search.branching import Branching
from modelsel.solvers.search.leaders import Leaders
from modelsel.solvers.search.space import Submodel
from modelsel.solvers.search.stepping import TIE

MOST_BEST = 1000
_FOLDS = 10
_NAMES = {
    "exhaustive": "exhaustive best-subsets search",
    "forward": "forward best-subsets search",
    "backward": "backward best-subsets search",
}

Tick = Callable[[], None]


@dataclass(frozen=True)
class BestSubsets(Search):
    method: str
    n_best: int

    def learn(self, sample: Sample, seed: int) -> Model:
        if self.method == "exhaustive":
            check_term_count(sample, len(self.keep))
        problem = SearchProblem(sample, self.keep, self.max_terms, self.criterion)
        with progress(None, "Searching subsets") as tick:
            path, notes = self._search(problem, self.n_best, tick)
            if self.criterion == "cv":
                losses = self._cross_validate(sample, [model.rank for model in path], seed, tick)
                return problem.model(path, int(np.nanargmin(losses)), notes, cv=losses)
        scores = np.array([problem.score(model.misfit, model.rank) for model in path])
        return problem.model(path, int(np.argmax(scores <= scores.min() + TIE)), notes)

    @property
    def way(self) -> str:
        return self.method

    @property
    def name(self) -> str:
        return _NAMES[self.method]

    def _search(
        self, problem: SearchProblem, n_best: int, tick: Tick
    ) -> tuple[Sequence[Submodel], list[str]]:
        """The leading models in rising order of rank, and what was left out."""
        scorer, scope, score = problem.scorer, problem.scope, problem.score
        # A resample needs only the winner, unless cross-validation is to choose among the sizes.
        only_winner = problem.sample.is_resample and self.criterion != "cv"
        n_best = 1 if only_winner else n_best
        leaders = Leaders(scorer, scope, n_best, score if only_winner else None)
        notes: list[str] = []
        if self.method == "exhaustive":
            Branching(scorer, scope, leaders, is_nested(problem.sample), tick).search()
        else:
            path, notes = problem.walk(self.method, tick, to_the_end=True)
            for model in path:
                leaders.offer(scorer.fit(model.terms) if model.has_aliases else model)
            for model in path[:-1] if n_best > 1 else ():
                adding = self.method == "forward"
                leaders.offer_moves(scorer.fit(model.terms), adding=adding, tick=tick)
        if leaders.overfitted and not notes:
            notes = [problem.overfitting_note(leaders.overfitted, stopped=False)]
        return leaders.models() or [scorer.fit(scope.keep)], notes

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
            problem = SearchProblem(training, self.keep, self.max_terms, self.criterion)
            path = self._search(problem, 1, tick)[0]
            own = np.empty(len(path))
            for at, model in enumerate(path):
                own[at] = problem.held_out_loss(model, held, columns)
                tick()
            nearest = np.searchsorted([model.rank for model in path], ranks, side="right") - 1
            losses += own[np.maximum(nearest, 0)]
            total += held.weights.sum()
        return np.where(np.diff(ranks, prepend=-1) > 0, losses / total, np.nan)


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
    """Find the best model of each size and choose among them, as `leaps::regsubsets` does.

    Unlike leaps it fits any family, moves whole terms and respects marginality. The result is
    the chosen model, whose `path` has a row for each model retained.

    Parameters
    ----------
    formula : str, or a result of `lm` or `glm`
        Lists the candidate terms. A fitted model stands in for formula, data and settings.
    data : data frame
    method : {"exhaustive", "forward", "backward"}
        "exhaustive" is exact, for up to 60 terms in a linear model and 30 in any other.
    criterion : {"bic", "aic", "cp", "adjr2", "cv"}
        "cv" chooses the size by ten-fold cross-validation, searching again in each fold.
    keep, max_terms
        As for `step`.
    n_best : int
        How many models to retain for each number of coefficients.
    family, link, event, weights, weight_type, cluster, robust, subset, prepare, seed
        As for `glm`. `seed` also draws the folds.
    censored, ties
        As for `cox`, where the outcome is a `Surv()`.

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

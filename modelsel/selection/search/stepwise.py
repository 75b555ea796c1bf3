"""`step`: add or drop one term at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from modelsel.core.model import Model
from modelsel.core.row_options import RowOptions
from modelsel.core.sample import Sample
from modelsel.core.updating import remembers_call
from modelsel.display.progress import progress
from modelsel.errors import checks_options, choice
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.inference.after_selection.stepwise import StepwiseRule
from modelsel.models.glm.fit import LinearFit
from modelsel.selection.kept_terms import checked_limits
from modelsel.selection.search.arguments import study_to_search
from modelsel.selection.search.fit import SearchFit
from modelsel.selection.search.learner import Search
from modelsel.selection.search.problem import CRITERIA, checked_criterion
from modelsel.solvers.search.criterion import Criterion
from modelsel.solvers.search.space import Scope

_NAMES = {
    "forward": "forward selection",
    "backward": "backward elimination",
    "both": "stepwise selection in both directions",
}


@dataclass(frozen=True)
class Stepwise(Search):
    direction: str

    is_stepwise = True

    def learn(self, sample: Sample, seed: int) -> Model:
        problem = self.problem(sample)
        with progress(None, "Fitting candidate models") as tick:
            path, notes = problem.walk(self.direction, tick)
            if self.size is not None and all(len(model.terms) != self.size for model in path):
                onward = "backward" if self.direction == "backward" else "forward"
                more, notes = problem.walk(
                    onward, tick, self.size, to_the_end=True, start=path[-1].terms
                )
                path += more[1:]
        chosen = path[-1]
        if self.size is not None:
            chosen = min(problem.require_size(path), key=problem.criterion.of)
        return problem.model(chosen, problem.record(path, chosen, notes))

    def replay(self, scope: Scope, criterion: Criterion) -> Rule | Unreplayable:
        if self.size is not None and self.direction == "both":
            return Unreplayable("fixed_size", scope.keep)
        return StepwiseRule(scope, criterion, self.direction, to_the_end=self.size is not None)

    @property
    def name(self) -> str:
        return _NAMES[self.direction]


@remembers_call
@checks_options("ms.step")
def step(
    formula: str | LinearFit,
    data: Any = None,
    *,
    direction: str = "forward",
    criterion: str = "aic",
    keep: str | Iterable[str] = (),
    max_terms: int | None = None,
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
    """Choose a model by adding or dropping one whole term at a time, as R's `step` does.

    An interaction is only ever in a model together with its margins, and all models use the same
    rows.

    Parameters
    ----------
    formula : str, or a result of `lm` or `glm`
        Lists the candidate terms. A fitted model stands in for formula, data and settings.
    data : data frame
        Every model uses the rows that have all of the candidates.
    direction : {"forward", "backward", "both"}
        "backward" starts from every candidate, the others from the kept terms alone.
    criterion : {"aic", "aicc", "bic", "ebic", "cp", "adjr2"}
        "aicc" suits few rows, and "ebic" many candidates. Quasi families need "cp". "adjr2" is
        for linear models.
    keep : str or list of str
        Terms that every model holds, with their margins.
    max_terms : int, optional
        The most terms in the chosen model, kept ones included. Without it, terms stop entering
        before the model has more coefficients than half the rows or separates the classes.
    family, link, event, weights, weight_type, cluster, robust, subset, prepare, seed
        As for `glm`.
    censored, ties
        As for `cox`, where the outcome is a `Surv()`.

    Returns
    -------
    SearchFit
        The chosen model, whose `path` has a row for each step.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.step("disease ~ .", ms.datasets.liver(), direction="backward", criterion="bic").terms
    ['Age', 'Direct_Bilirubin', 'Alamine_Aminotransferase']
    """
    direction = choice("direction", direction, _NAMES)
    rows = RowOptions(weights, weight_type, cluster, robust, subset)
    outcome = {"family": family, "link": link, "event": event, "censored": censored, "ties": ties}
    study = study_to_search(formula, data, rows, prepare, **outcome)
    criterion = checked_criterion(criterion, CRITERIA, study.task)
    learner = Stepwise(criterion, *checked_limits(study, keep, max_terms), direction)
    return SearchFit.trained(study, learner, seed)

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
from modelsel.models.glm.fit import LinearFit
from modelsel.selection.kept_terms import checked_limits
from modelsel.selection.search.arguments import study_to_search
from modelsel.selection.search.fit import Search, SearchFit
from modelsel.selection.search.problem import CRITERIA, SearchProblem, checked_criterion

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
        problem = SearchProblem(sample, self.keep, self.max_terms, self.criterion)
        with progress(None, "Fitting candidate models") as tick:
            path, notes = problem.walk(self.direction, tick)
        return problem.model(path, len(path) - 1, notes)

    @property
    def way(self) -> str:
        return self.direction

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
    rows. The result is a fitted model whose `path` has a row for each step.

    Parameters
    ----------
    formula : str, or a result of `lm` or `glm`
        Lists the candidate terms. A fitted model stands in for formula, data and settings.
    data : data frame
    direction : {"forward", "backward", "both"}
        "backward" starts from every candidate, the others from the kept terms alone.
    criterion : {"aic", "bic", "cp", "adjr2"}
        Quasi families need "cp". "adjr2" is for linear models.
    keep : str or list of str
        Terms that every model holds, with their margins.
    max_terms : int, optional
        The most terms in the chosen model, kept ones included. Without it, terms stop entering
        before the model has more coefficients than half the rows or separates the classes.
    family, link, event, weights, weight_type, cluster, robust, subset, prepare, seed
        As for `glm`.
    censored, ties
        As for `cox`, where the outcome is a `Surv()`.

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

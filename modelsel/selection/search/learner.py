"""The settings that every search has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from modelsel.core.model import Estimate, Model
from modelsel.core.procedure import Pools
from modelsel.core.sample import Sample
from modelsel.display.numbers import plural
from modelsel.errors import listing
from modelsel.inference.after_selection.rules import Rule, Unreplayable
from modelsel.selection.search.problem import CRITERIA, SearchProblem
from modelsel.selection.search.record import SearchPath
from modelsel.solvers.search.criterion import Criterion
from modelsel.solvers.search.space import Scope


@dataclass(frozen=True)
class Search(Pools, ABC):
    """Given a `size`, it chooses its best model with that many terms."""

    criterion: str
    keep: tuple[str, ...]
    max_terms: int | None
    size: int | None = field(default=None, kw_only=True)

    is_stepwise = False

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def learn(self, sample: Sample, seed: int) -> Model: ...

    @abstractmethod
    def replay(self, scope: Scope, criterion: Criterion) -> Rule | Unreplayable:
        """The search as a plain rule, for inference."""

    def whole_path(self, sample: Sample, chosen: tuple[str, ...]) -> SearchPath | None:
        """The path, of a search that chose its terms without one."""
        return None

    def can_find_path(self, sample: Sample) -> bool:
        return True

    def ranked_by(self, sample: Sample) -> str:
        """The criterion that orders models. Cross-validation only chooses among their sizes."""
        usual = "cp" if sample.family.is_quasi else "aic"
        return usual if self.criterion == "cv" else self.criterion

    def problem(self, sample: Sample) -> SearchProblem:
        return SearchProblem(sample, self.keep, self.max_terms, self.ranked_by(sample), self.size)

    def selection_rule(
        self, candidates: Sample, estimate: Estimate, n: float
    ) -> Rule | Unreplayable | None:
        problem = self.problem(candidates)
        scope = problem.scope
        if len(scope.margins) in (len(scope.keep), self.size) or self.size == len(scope.keep):
            return None
        if self.criterion == "cv":
            return Unreplayable("cross_validation", scope.keep)
        if problem.lacks_dispersion:  # as when screening left the search fewer candidates
            return Unreplayable("no_full_model", scope.keep, 2.0)
        return self.replay(scope, problem.criterion)

    def describe(self) -> str:
        parts = [f"{self.name} by {CRITERIA.get(self.criterion, 'cross-validation')}"]
        if self.keep:
            parts.append(f"always keeping {listing(self.keep)}")
        if self.size is not None:
            parts.append(f"held to {plural(self.size, 'term')}")
        elif self.max_terms is not None:
            parts.append(f"with at most {plural(self.max_terms, 'term')}")
        return ", ".join(parts)

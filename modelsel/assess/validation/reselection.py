"""The models that a procedure gives on bootstrap samples, which are drawn only if asked for."""

from dataclasses import dataclass
from functools import cached_property

from modelsel.assess import parallel
from modelsel.assess.validation.replicates import FAILURES, Trainer, failure_notes
from modelsel.assess.validation.scheme import Request, Scheme
from modelsel.assess.validation.stability import Chosen
from modelsel.resamples import AnyBootstrap

# Every printed validation of a search waits for these. They are the first of the bootstrap's own.
SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Reselection:
    """Folds share most of their rows, so they agree far more than new studies would."""

    trainer: Trainer
    seed: int
    n_jobs: int | None

    @cached_property
    def _scheme(self) -> Scheme:
        request = Request("bootstrap", self.seed, resamples=SAMPLES)
        return Scheme.of(self.trainer.task, self.trainer.groups, request)

    def __call__(self, index: int) -> Chosen | str:
        plan, seed = self._scheme.plan, self._scheme.seeds[index]
        assert isinstance(plan, AnyBootstrap)
        try:
            return Chosen.of(self.trainer.trained(plan.draw(index).training, seed))
        except FAILURES as error:
            return error.args[0]

    @cached_property
    def _results(self) -> list[Chosen | str]:
        return parallel.run(self, len(self._scheme.plan), self.n_jobs, "Stability")

    def models(self) -> tuple[tuple[Chosen, ...], tuple[str, ...]]:
        """The models, and a count of the samples that gave none."""
        chosen = tuple(each for each in self._results if not isinstance(each, str))
        return chosen, failure_notes(self._results)

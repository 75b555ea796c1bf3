"""Imputations that were made elsewhere."""

from dataclasses import dataclass

from modelsel.arrays import Ints
from modelsel.core.imputed import Imputed
from modelsel.core.model import Pipeline
from modelsel.core.task import Task
from modelsel.errors import ModelselError


@dataclass(frozen=True)
class GivenImputations:
    auxiliary = ()
    is_given = True

    def singly(self) -> "GivenImputations":
        return self

    def describe(self) -> str:
        return "multiple imputation, done beforehand"

    def impute(
        self, task: Task, rows: Ints, analysis: Pipeline, seed: int, *, is_resample: bool
    ) -> Imputed:
        raise ModelselError(
            "These imputations have seen every outcome, and cannot be made again without the "
            "held-out ones: fit the incomplete data with prepare=[ms.prep.impute()], or judge "
            "the model on new rows with data=."
        )

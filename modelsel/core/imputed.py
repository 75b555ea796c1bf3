"""Rows whose gaps were filled several times over."""

from dataclasses import dataclass, field

from modelsel.arrays import Floats
from modelsel.core.model import ColumnMap
from modelsel.formula import Columns
from modelsel.solvers.observations import Response


@dataclass(frozen=True, eq=False)
class Imputed:
    """The completed copies of some rows, one after another, in the data's own `columns`.

    `filling` is what fills new rows. For each incomplete column, `chains` names a summary of its
    imputed values, and has that by cycle and copy. `methods` are sentences for a paper.
    """

    columns: Columns
    response: Response
    filling: ColumnMap
    chains: dict[str, tuple[str, Floats]] = field(default_factory=dict)
    methods: tuple[str, ...] = ()

    @property
    def has_imputed_outcomes(self) -> bool:
        """As only imputations made elsewhere can."""
        by_copy = self.response.y.reshape(self.response.copies, -1)
        return bool((by_copy != by_copy[0]).any())

"""The arrays that training needs, fixed once from all usable rows."""

from dataclasses import dataclass
from functools import cached_property

from modelsel.arrays import Ints
from modelsel.formula import Columns, Encoding
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.table import kind_of
from modelsel.solvers.observations import Response


@dataclass(frozen=True, eq=False)
class Task:
    """The plain arrays that training needs. Each has an entry for every row of the frame.

    `rows` lists the usable ones. Rows that share a code in `groups` are never split between folds.
    """

    outcome: Outcome
    encoding: Encoding
    columns: Columns
    response: Response
    rows: Ints
    groups: Ints | None = None
    folds: Ints | None = None  # the user's own, for a learner that tunes itself

    def usable_columns(self) -> Columns:
        """The usable rows of `columns`, which are copied only if some rows are not usable."""
        is_whole = len(self.rows) == self.columns.n_rows
        return self.columns if is_whole else self.columns.take(self.rows)

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.outcome)

    @property
    def observed(self) -> Response:
        """The response in the usable rows."""
        return self.response.take(self.rows)

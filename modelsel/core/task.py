"""The arrays that training needs, fixed once from all usable rows."""

from dataclasses import dataclass

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.formula import Columns, Encoding
from modelsel.outcomes.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Task:
    """The plain arrays that training needs. Each has an entry for every row of the frame.

    `rows` lists the usable ones. `weights` include any `trials`. Rows that share a code in
    `groups` are never split between folds.
    """

    outcome: Outcome
    encoding: Encoding
    columns: Columns
    y: Floats
    weights: Floats
    trials: Floats | None
    rows: Ints
    groups: Ints | None = None
    folds: Ints | None = None  # the user's own, for a learner that tunes itself

    def usable_columns(self) -> Columns:
        """The usable rows of `columns`, which are copied only if some rows are not usable."""
        is_whole = len(self.rows) == self.columns.n_rows
        return self.columns if is_whole else self.columns.take(self.rows)

    def strata(self, rows: Ints) -> Ints | None:
        """The classes of `rows`, for an outcome whose folds should be stratified."""
        return self.y[rows].astype(np.intp) if self.outcome.classes else None

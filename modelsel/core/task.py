"""The arrays that training needs, fixed once from all usable rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.core.grouping import require_whole_sets
from modelsel.core.imputed import Imputed
from modelsel.formula import Columns, Encoding
from modelsel.memory import repeated
from modelsel.outcomes.kind import Kind
from modelsel.outcomes.outcome import Outcome
from modelsel.outcomes.table import kind_of
from modelsel.solvers.observations import Response


@dataclass(frozen=True, eq=False)
class Task:
    """The plain arrays that training needs. Each has an entry for every row of the frame.

    `rows` lists the usable ones. Rows that share a code in `groups` are never split between
    folds, and those that share one in `clusters` are not independent. `imputed` completes all of
    `rows`, and is of no use to a resample, since it has seen every outcome.
    """

    outcome: Outcome
    encoding: Encoding
    columns: Columns
    response: Response
    rows: Ints
    groups: Ints | None = None
    folds: Ints | None = None  # the user's own, for a learner that tunes itself
    clusters: Ints | None = None
    imputed: Imputed | None = None

    def usable_columns(self) -> Columns:
        """The usable rows of `columns`, which are copied only if some rows are not usable."""
        is_whole = len(self.rows) == self.columns.n_rows
        return self.columns if is_whole else self.columns.take(self.rows)

    def completed(self) -> tuple[Columns, Response]:
        """The usable rows, to summarise or to average over: every copy of them, if imputed."""
        if self.imputed:
            return self.imputed.columns, self.imputed.response
        return self.usable_columns(), self.observed

    @property
    def origins(self) -> Ints:
        """The position of each row of one `completed` copy. Imputation repeats a counted row."""
        is_repeated = self.imputed and self.response.is_counted
        return np.repeat(self.rows, self.observed.counts.astype(int)) if is_repeated else self.rows

    def clusters_of(self, rows: Ints) -> Ints | None:
        """Numbered from 0. A cluster that a bootstrap sample drew twice is two."""
        return None if self.clusters is None else _drawn_apart(self.clusters[rows], rows)

    def response_of(self, rows: Ints) -> Response:
        """Likewise, a matched set or a group of random effects that was drawn twice is two."""
        seen = self.response.take(rows)
        if (sets := self.kind.sets(seen)) is not None:
            return replace(seen, stratum=_drawn_apart(sets, rows).astype(float))
        if seen.group is not None:
            return replace(seen, group=_drawn_apart(seen.group, rows).astype(float))
        return seen

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.outcome)

    @property
    def observed(self) -> Response:
        """The response in the usable rows."""
        return self.response.take(self.rows)

    @property
    def has_design_effects(self) -> bool:
        return self.clusters is not None or self.response.weight_type == "sampling"

    def keeping_sets(self, argument: str, codes: Ints) -> Ints:
        """The user's `codes` for the rows, provided that they split no matched set."""
        if (sets := self.kind.sets(self.observed)) is not None:
            require_whole_sets(argument, sets, codes[self.rows])
        return codes

    def pieces(self, rows: Ints, counts: Floats | Ints) -> "Task":
        """A task of just these `rows`, which may repeat, each with a new frequency above 0."""
        seen = self.response.take(rows)
        labels: Any = {name: vars(self)[name] for name in ("groups", "folds", "clusters")}
        return replace(
            self,
            columns=self.columns.take(rows),
            response=replace(seen, weights=seen.unit_weights * counts),
            rows=np.arange(len(rows)),
            **{name: codes[rows] for name, codes in labels.items() if codes is not None},
        )

    def one_by_one(self, rows: Ints) -> "tuple[Task, Ints]":
        """With a row of its own for each that these `rows` stand for, and those rows."""
        if not self.response.is_counted:
            return self, rows
        at = repeated(self.response.take(rows).counts, len(self.columns.names))
        task, clusters = self.pieces(rows[at], np.ones(len(at))), self.clusters_of(rows)
        return replace(task, clusters=None if clusters is None else clusters[at]), task.rows


def _drawn_apart(codes: Ints | Floats, rows: Ints) -> Ints:
    order = np.argsort(rows, kind="stable")
    copy = np.empty(len(order), dtype=np.intp)
    copy[order] = np.arange(len(order)) - rows[order].searchsorted(rows[order])
    return np.unique(codes * (copy.max() + 1) + copy, return_inverse=True)[1]

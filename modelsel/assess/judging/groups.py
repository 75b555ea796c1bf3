"""Which rows belong together, and whether their groups are centres, each fit to be judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Ints, Mask
from modelsel.core.fit import Fit
from modelsel.core.grouping import FEWEST_CLUSTERS, codes_of, repeated_people
from modelsel.core.row_options import per_row
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError
from modelsel.formula import is_named_for_people
from modelsel.metrics.scorecard import Scorecard

FEWEST_ROWS = 30
FEWEST_IN_CLASS = 5
AS_NEW_GROUPS = "Each row is predicted as a new group's, without its own group's random effects."


@dataclass(frozen=True, eq=False)
class Groups:
    """`codes` gives each row's group, and `labels` each group's name, unless they are people.

    `name` is the column, or "" for an array. Groups that only keep a few stray rows together say
    what those are in `strays`. Of centres, `is_large` marks the ones that can be judged.
    """

    codes: Ints
    name: str = ""
    labels: tuple[Any, ...] = ()
    strays: str = ""
    is_large: Mask | None = None

    @classmethod
    def of(cls, given: Any, labels: pd.Series) -> "Groups":
        """From a label for each row. A row without one is a group of its own."""
        known = labels.notna().to_numpy()
        codes = codes_of("groups", labels, np.flatnonzero(known))
        first = np.flatnonzero(known)[np.unique(codes[known], return_index=True)[1]]
        codes[~known] = len(first) + np.arange((~known).sum())
        name = given if isinstance(given, str) else ""
        are_people = is_named_for_people(name or str(getattr(given, "name", "")))
        return cls(codes, name, () if are_people else tuple(labels.iloc[first]))

    def count(self, card: Scorecard | None = None) -> int:
        return len(np.unique(self.codes if card is None else self.codes[card.rows]))

    def describe(self, card: Scorecard | None = None) -> str:
        """``12 groups (hospital)``, counting those of the `card` if there is one."""
        return plural(self.count(card), "group") + (f" ({self.name})" if self.name else "")

    def sized_by(self, card: Scorecard) -> "Groups":
        """As centres, if they are not people and most rows are in several large ones."""
        if not self.labels:
            return self
        codes, size = self.codes[card.rows], self.codes.max() + 1
        rows = card.weights / card.grain
        sizes = np.bincount(codes, rows, size)
        is_large = sizes.round() >= FEWEST_ROWS
        if card.value is None and is_large.any():
            classes = [np.bincount(codes, rows * (card.y == y), size) for y in np.unique(card.y)]
            is_large &= (np.round(classes) >= FEWEST_IN_CLASS).sum(axis=0) > 1
        are_centres = is_large.sum() > 1 and 2 * sizes[is_large].sum() > sizes.sum()
        return replace(self, is_large=is_large if are_centres else None)

    def marked(self, card: Scorecard) -> Scorecard:
        """The card with its clusters and any centres. Small centres share one baseline."""
        codes = self.codes[card.rows]
        centres = None if self.is_large is None else (self.is_large.cumsum() * self.is_large)[codes]
        return replace(card, clusters=codes, centres=centres)


def joined(groupings: Sequence[Ints]) -> Ints:
    """Codes from 0 for the smallest groups that split no group of any of these."""
    codes, *others = (np.unique(each, return_inverse=True)[1] for each in groupings)
    for other in others:
        if not np.array_equal(codes, other):
            from scipy.sparse import coo_array, csgraph

            size = codes.max() + other.max() + 2
            links = coo_array((np.ones(len(codes)), (codes, codes.max() + 1 + other)), (size, size))
            codes = csgraph.connected_components(links, directed=False)[1][codes].astype(np.intp)
            if not codes.any():
                raise ModelselError(
                    "The fits' clusters cross, and so link every row: give the fits one cluster=."
                )
    return codes


def given_groups(groups: Any, frame: pd.DataFrame, rows: Ints) -> Groups:
    labels = per_row("groups", groups, frame)
    if labels.iloc[rows].isna().any() or labels.iloc[rows].nunique() < 2:
        raise ModelselError("groups must give every row of data a group, and have more than one.")
    return Groups.of(groups, labels)


def own_clusters(fit: Fit) -> Groups | None:
    """Those of the fit's training rows, for every row of its frame."""
    study, name = fit.require_study(), fit.cohort.cluster
    if random := study.formula.random:
        return Groups.of(random.group, study.per_row("groups", random.group))
    if (codes := study.task.clusters) is None:
        return None
    if name:
        return Groups.of(name, study.per_row("cluster", name))
    given: Any = study.call[1].get("cluster") if study.call else None
    if np.ndim(given) == 1:
        return Groups.of(given, study.per_row("cluster", given))
    return Groups.of(None, pd.Series(codes + 1))


def clusters_in(fit: Fit, frame: pd.DataFrame, rows: Ints) -> tuple[Groups | None, tuple[str, ...]]:
    """The fit's clusters among new rows, or else their repeated people, and any caution."""
    name, call = fit.cohort.cluster, fit.study and fit.study.call
    if random := fit.procedure.formula.random:
        name = random.group
    if name is None and not fit.cohort.n_sets and not (call and call[1].get("cluster") is False):
        name = repeated_people(frame, rows, fit.procedure.formula.predictors).name
    if name is None:
        return None, ()
    if name not in map(str, frame.columns):
        lacking = f"data has no column {name!r}" if name else "they are not a column of data"
        return None, (f"The fit has clusters, but {lacking}: rows count as independent.",)
    groups = Groups.of(name, per_row("cluster", name, frame))
    found = len(np.unique(groups.codes[rows]))
    if found == len(rows) and fit.cohort.weight_type != "frequency":
        return None, ()
    if found < FEWEST_CLUSTERS:
        return None, (
            f"These rows have only {plural(found, 'value')} of {name}, so the intervals hold for "
            "more rows from there, and not for others.",
        )
    return groups, ()

"""Finding the rows that belong together: a cluster's, a person's, and copies of one row."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from modelsel.arrays import Ints
from modelsel.display.numbers import plural
from modelsel.errors import ModelselError
from modelsel.formula import is_named_for_people

FEWEST_CLUSTERS = 4
_FEWEST_PEOPLE = 15
_REPEATING = 0.05  # of the rows; fewer repeats hardly change a standard error
_MOST_CATEGORIES = 10


class Grouping(NamedTuple):
    """`name` is the column of `clusters`, or "" for an array."""

    name: str | None = None
    clusters: Ints | None = None
    groups: Ints | None = None


def codes_of(argument: str, labels: pd.Series, rows: Ints) -> Ints:
    """A code from 0 for each label that `rows` have, and -1 elsewhere."""
    codes = np.full(len(labels), -1, dtype=np.intp)
    codes[rows] = _factorized(labels.iloc[rows])
    if (codes[rows] < 0).any():
        raise ModelselError(f"{argument} is missing for some rows: give every row a value.")
    return codes


def given_clusters(cluster: Any, labels: pd.Series, rows: Ints) -> Grouping:
    codes = codes_of("cluster", labels, rows)
    if (found := codes.max() + 1) < FEWEST_CLUSTERS:
        raise ModelselError(
            f"{plural(found, 'cluster')} cannot support any test, which needs at least "
            f"{FEWEST_CLUSTERS}: leave out cluster=, and enter the column as a factor."
        )
    return Grouping(cluster if isinstance(cluster, str) else "", codes, codes)


def require_whole_sets(argument: str, sets: Ints, codes: Ints) -> None:
    of_set = np.empty(sets.max() + 1, dtype=np.intp)
    of_set[sets] = codes
    if (of_set[sets] != codes).any():
        raise ModelselError(
            f"{argument} splits a matched set: give all rows of a set one value, or leave out "
            f"{argument}=."
        )


def repeated_people(frame: pd.DataFrame, rows: Ints, used: Collection[str]) -> Grouping:
    """By the column named for people that repeats most, unless the formula has it already."""
    best, fewest = Grouping(), len(rows)
    for at, name in enumerate(map(str, frame.columns.tolist())):
        if not is_named_for_people(name) or name in used:
            continue
        known = _factorized(frame.iloc[rows, at])
        # A row without an identifier is a person of its own.
        own = np.where(known < 0, known.max() + np.cumsum(known < 0), known)
        if known.max() + 1 >= _FEWEST_PEOPLE and (people := own.max() + 1) < fewest:
            codes, fewest = np.full(len(frame), -1, dtype=np.intp), people
            codes[rows] = own
            is_common = len(rows) - people > _REPEATING * len(rows)
            best = Grouping(name, codes, codes) if is_common else Grouping(groups=codes)
    return best


def copies(frame: pd.DataFrame, rows: Ints) -> Ints | None:
    """Codes that rows share if they match in every column, and chance cannot explain that."""
    twins, match = rows, np.zeros(len(rows), dtype=np.intp)
    for at in range(frame.shape[1]):
        values = _factorized(frame.iloc[twins, at]) + 1
        match = pd.factorize(match * (values.max() + 1) + values)[0]
        repeats = np.bincount(match)[match] > 1
        twins, match = twins[repeats], match[repeats]
        if not len(twins):
            return None
    codes = np.arange(len(frame))
    _, first, match = np.unique(match, return_index=True, return_inverse=True)
    codes[twins] = twins[first][match]
    distinct = frame.iloc[np.unique(codes[rows])]
    tallies = [np.bincount(_factorized(column) + 1) for _, column in distinct.items()]
    by_chance = np.prod([np.square(each / len(distinct)).sum() for each in tallies])
    is_measured = any(
        dtype.kind in "iufmM" and len(each) > _MOST_CATEGORIES + 1
        for dtype, each in zip(distinct.dtypes, tallies, strict=True)
    )
    return codes if is_measured and by_chance * math.comb(len(rows), 2) < 1 else None


def _factorized(values: pd.Series) -> Ints:
    """A cell may hold anything, even a list, which cannot be hashed."""
    is_plain = values.dtype != object
    return pd.factorize(values if is_plain else values.map(str, na_action="ignore"))[0]

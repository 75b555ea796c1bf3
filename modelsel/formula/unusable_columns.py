"""Columns that would give a meaningless model: empty ones, identifiers, numbers read as text."""

from collections.abc import Iterable, Set

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.data.identifiers import (
    is_named_for_people,
    is_named_for_quantity,
    is_named_for_rows,
)
from modelsel.errors import ModelselError
from modelsel.formula.columns import Columns
from modelsel.formula.expressions import label
from modelsel.formula.factors import Factor, as_factor, gaps, spelt_number
from modelsel.formula.terms import Formula

_SAMPLE = 24  # rows, enough to clear nearly every column without reading the rest
_FEWEST_PEOPLE = 15  # as text, fewer "subjects" may be those of a school
_FEWEST_COUNTED = 20
_YEARS = (1800, 2100)


def check_present(columns: Columns, names: Iterable[str]) -> None:
    if not columns.n_rows:
        raise ModelselError("The data has no rows; check how it was read or filtered.")
    for name in sorted(columns.gappy.intersection(names)):
        if gaps(columns[name]).all():
            raise ModelselError(
                f"Column {name!r} is missing in every row; leave it out of the formula "
                f"(after a dot, write - {label(name)})."
            )


def check_codes(formula: Formula, columns: Columns) -> None:
    """Refuse to take for a quantity what may be a code for a missing value."""
    for name, question in columns.doubts.items():
        is_used = name in formula.predictors or name in formula.response_variables
        if (
            is_used
            and name in columns
            and (name in formula.bare or name not in formula.categorical)
        ):
            raise ModelselError(question)


def check_text(columns: Columns, name: str, *, most_levels: int) -> None:
    """Refuse text that could not be read, or is mostly numbers of over `most_levels` kinds."""
    column = columns[name]
    if name not in columns.text or not isinstance(column, Factor):
        return
    if columns.text[name]:
        raise ModelselError(columns.text[name])
    if len(column.levels) <= most_levels or name in columns.declared:
        return
    words = np.isnan([spelt_number(level) for level in column.levels])
    if words.all() or (counts := column.counts())[words].sum() >= counts[~words].sum():
        return
    as_categories = f"write factor({label(name)}) if they are categories"
    if not counts[words].any():
        raise ModelselError(
            f"Column {name!r} holds numbers stored as text; write as.numeric({label(name)}), "
            f"or {as_categories}."
        )
    row = int(np.isin(column.codes, np.flatnonzero(words)).argmax())
    raise ModelselError(
        f"Column {name!r} is mostly numbers, but row {row + 1:,} has "
        f"{column.levels[column.codes[row]]!r}; correct such cells, or {as_categories}."
    )


def check_factor(formula: Formula, columns: Columns, name: str, rows: Ints) -> None:
    """Check a categorical column that the formula uses as it stands."""
    if name not in formula.categorical:
        check_text(columns, name, most_levels=2)
    factor = as_factor(columns[name])
    if name in formula.typed_set or len(factor.levels) < 5:
        return
    counts = factor.take(rows).counts()
    distinct, total = np.count_nonzero(counts), counts.sum()
    is_of_people = distinct >= _FEWEST_PEOPLE and is_named_for_people(name)
    if 5 <= distinct == total or distinct > max(20, total / 2) or is_of_people:
        raise _identifier(name, int(distinct), int(total))


def screen_numbers(
    formula: Formula, columns: Columns, rows: Ints, *, skip: Set[str]
) -> tuple[list[str], list[str]]:
    """The bare numeric columns that may be constant, and notes on any that count the rows."""
    names = [name for name in formula.bare if name not in skip]
    sample = columns.take(rows[:: max(1, len(rows) // _SAMPLE)]).stack(names)
    flat = ~(np.fmin.reduce(sample) < np.fmax.reduce(sample))
    whole = np.flatnonzero(~(sample > np.floor(sample)).any(axis=0))
    for name in filter(is_named_for_people, (names[at] for at in whole.tolist())):
        count = len(np.unique(_known(columns, name, rows)))
        if count > 2 and name not in formula.typed_set:  # Two values say patient or not.
            raise _identifier(name, count, len(rows))
    differing = whole[np.diff(np.sort(sample[:, whole], axis=0), axis=0).all(axis=0)]
    spared = formula.typed_set.union(columns.times)
    distinct = [names[at] for at in differing if names[at] not in spared]
    for name in distinct:
        if _labels_rows(name, values := _known(columns, name, rows)):
            raise _identifier(name, len(np.unique(values)), len(rows))
    notes = [
        f"{name} counts the rows; unless it is a time or a dose, leave it out by writing "
        f". - {label(name)}."
        for name in distinct
        if _counts_rows(columns.numeric(name))
    ]
    return [names[at] for at in np.flatnonzero(flat)], notes


def _known(columns: Columns, name: str, rows: Ints) -> Floats:
    values = columns.numeric(name)[rows]
    return values[~np.isnan(values)]


def _labels_rows(name: str, values: Floats) -> bool:
    """Whether a column is a counter, even one whose rows were since sorted, deleted or copied."""
    different = np.unique(values)
    n = len(different)
    if n < max(5, 0.9 * len(values)) or (different % 1).any():
        return False
    if is_named_for_rows(name):
        return True
    low, high = different[[0, -1]]
    if n < _FEWEST_COUNTED or is_named_for_quantity(name) or _YEARS[0] <= low < high <= _YEARS[1]:
        return False
    # Measurements in so short a range would tie at least this often: the birthday problem.
    expected_ties = n * (n - 1) / 2 / (high - low + 1)
    ascends_from_one = 0 <= low <= 5 and high <= 3 * n and (np.diff(values) > 0).all()
    return bool(ascends_from_one or expected_ties > 9 + 4 * (len(values) - n))


def _counts_rows(values: Floats) -> bool:
    is_long = len(values) >= _FEWEST_COUNTED
    return is_long and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _identifier(name: str, distinct: int, total: int) -> ModelselError:
    """In data sorted by outcome, an identifier would predict it perfectly, even in validation."""
    return ModelselError(
        f"Column {name!r} looks like an identifier, with {distinct:,} different values in "
        f"{total:,} rows; leave it out by writing . - {label(name)}, or name it to use it, as "
        f"in . + {label(name)}."
    )

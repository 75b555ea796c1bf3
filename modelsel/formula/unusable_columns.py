"""Columns that would give a meaningless model: empty ones, identifiers, numbers read as text."""

import re
from collections.abc import Iterable, Set

import numpy as np

from modelsel.arrays import Floats, Ints
from modelsel.errors import ModelselError
from modelsel.formula.columns import Columns
from modelsel.formula.expressions import label
from modelsel.formula.factors import Factor, as_factor, gaps, spelt_number
from modelsel.formula.terms import Formula

_SAMPLE = 24  # rows, enough to clear nearly every column without reading the rest
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|rownames?|mrn|unnamed: 0)$|^id[\W_]|^index$)|[a-z]I[Dd]$")


def check_present(columns: Columns, names: Iterable[str]) -> None:
    if not columns.n_rows:
        raise ModelselError("The data has no rows; check how it was read or filtered.")
    for name in sorted(columns.gappy.intersection(names)):
        if gaps(columns[name]).all():
            raise ModelselError(
                f"Column {name!r} is missing in every row; leave it out of the formula "
                f"(after a dot, write - {label(name)})."
            )


def check_text(columns: Columns, name: str, *, most_levels: int) -> None:
    """Refuse text that could not be read, or is mostly numbers of over `most_levels` kinds."""
    column = columns[name]
    if name not in columns.text or not isinstance(column, Factor):
        return
    if columns.text[name]:
        raise ModelselError(columns.text[name])
    if len(column.levels) <= most_levels:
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
    if 5 <= distinct == total or distinct > max(20, total / 2):
        raise _identifier(name, int(distinct), int(total))


def screen_numbers(
    formula: Formula, columns: Columns, rows: Ints, *, skip: Set[str]
) -> tuple[list[str], list[str]]:
    """The bare numeric columns that may be constant, and notes on any that count the rows."""
    names = [name for name in formula.bare if name not in skip]
    sample = columns.take(rows[:: max(1, len(rows) // _SAMPLE)]).stack(names)
    flat = ~(np.fmin.reduce(sample) < np.fmax.reduce(sample))
    whole = np.flatnonzero((sample == np.floor(sample)).all(axis=0))
    distinct = whole[np.diff(np.sort(sample[:, whole], axis=0), axis=0).all(axis=0)]
    unasked = [names[at] for at in distinct if names[at] not in formula.typed_set]
    for name in filter(_ID_NAME.search, unasked):
        if 5 <= len(np.unique(values := columns.numeric(name)[rows])) == len(values):
            raise _identifier(name, len(values), len(values))
    notes = [
        f"{name} counts the rows; unless it is a time or a dose, leave it out by writing "
        f". - {label(name)}."
        for name in unasked
        if _counts_rows(columns.numeric(name))
    ]
    return [names[at] for at in np.flatnonzero(flat)], notes


def _counts_rows(values: Floats) -> bool:
    return len(values) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _identifier(name: str, distinct: int, total: int) -> ModelselError:
    """In data sorted by outcome, an identifier would predict it perfectly, even in validation."""
    return ModelselError(
        f"Column {name!r} looks like an identifier, with {distinct:,} different values in "
        f"{total:,} rows; leave it out by writing . - {label(name)}, or name it to use it."
    )

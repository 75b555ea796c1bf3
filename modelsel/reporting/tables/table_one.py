"""Table 1: which columns to describe, how, and their figures by group."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.data.frames import as_frame, labels_of
from modelsel.display.numbers import plural
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, choice, flag, whole_number
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.columns import no_such_column
from modelsel.formula.factors import as_factor, gaps
from modelsel.notes import Note
from modelsel.reporting.tables import group_tests
from modelsel.reporting.tables.characteristics import MOMENTS, SUMMARIES, Characteristic, TableOne

_MOST_GROUPS = 12
_MOST_LEVELS = 20
_MOST_CODES = 5
_RULE = "Medians are given where the absolute skewness exceeds 1."
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|rownames?)$|^(patient|first|last|sur)?[\W_]?name$|^unnamed: 0$)"
    r"|[a-z]I[Dd]$"
)


def table_one(
    data: Any,
    by: str | None = None,
    *,
    columns: Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    summary: str | Mapping[str, str] | None = None,
    overall: bool = False,
    seed: int = 0,
) -> TableOne:
    """Baseline characteristics by group, with standardised differences and named tests.

    R counterparts: ``gtsummary::tbl_summary`` and ``tableone::CreateTableOne``.

    Parameters
    ----------
    data : data frame
    by : str, optional
        The column that holds the groups.
    columns : list of str, optional
        The columns to describe, in order. By default, all but `by`, identifiers and dates.
    labels : dict, optional
        Names to print, by column. They take the place of labels that came with the data.
    summary : {"mean", "median"} or dict, optional
        How to summarise all measurements; or "mean", "median" or "count" by column. By default,
        the median where skewness is beyond 1, and counts for up to five whole-number codes.
    overall : bool
        Add a column for all groups together.
    seed : int
        For Fisher's test on a table too large to enumerate.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.table_one(ms.datasets.liver(), by="disease", columns=["Age", "Gender"])
    Baseline characteristics by disease
    ...
    Age  41.2 (17.0)  46.2 (15.7)  0.30  0.001
    ...
    """
    frame = as_frame(data)
    seed = whole_number("seed", seed)
    headers = list(map(str, frame.columns))
    by = None if by is None else _group_name(by)
    names = [name for name in _names(columns, headers) if name != by]
    shown = labels_of(frame) | _by_column("labels", labels, headers)
    if isinstance(summary, str):
        usual, chosen = choice("summary", summary, ("mean", "median")), {}
    else:
        usual, chosen = None, _by_column("summary", summary, headers)
    typed = Columns.from_frame(frame, names if by is None else [by, *names])
    groups, notes = _groups(typed, by)
    members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.levels))]
    overall = flag("overall", overall) and len(members) > 1
    everyone = [np.flatnonzero(groups.codes >= 0)] if overall else []

    characteristics, ruled = [], False
    with progress(len(names), "Table 1") as advance:
        for name in names:
            advance()
            column = typed[name]
            asked = choice("summary", chosen[name], SUMMARIES) if name in chosen else None
            named = columns is not None or asked is not None
            if reason := _unsuitable(frame.iloc[:, headers.index(name)], typed, asked, named):
                notes.append(Note.of(reason).after(f"{name} is left out. "))
                continue
            kind = asked or _summary_for(column, usual)
            ruled |= kind == "median" and not (asked or usual)
            column = as_factor(column) if kind == "count" else typed.numeric(name)
            parts = [column.take(rows) for rows in (*everyone, *members)]
            characteristics.append(
                _describe(name, shown.get(name, name), kind, parts, overall, seed)
            )
    if not characteristics:
        advice = " ".join(["name some in columns=.", *notes])
        raise ModelselError(Note("No column is left to describe.", advice, joint="; "))
    return TableOne(
        None if by is None else shown.get(by, by),
        ("Overall",) * overall + groups.levels,
        tuple(map(len, (*everyone, *members))),
        overall,
        tuple(characteristics),
        _RULE if ruled else "",
        tuple(notes),
    )


def _group_name(by: Any) -> str:
    if not isinstance(by, str | int):
        raise ModelselError(f"by must be the name of one column, not a {type(by).__name__}.")
    return str(by)


def _names(columns: Any, headers: list[str]) -> list[str]:
    if columns is None:
        return headers
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return list(dict.fromkeys(map(str, columns if several else [columns])))


def _by_column(argument: str, given: Any, headers: list[str]) -> dict[str, str]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ModelselError(f"{argument} must be a dict with column names as keys, not {given!r}.")
    for name in map(str, given):
        if name not in headers:
            raise ModelselError(f"In {argument}: {no_such_column(name, headers)}")
    return {str(name): str(value) for name, value in given.items()}


def _groups(typed: Columns, by: str | None) -> tuple[Factor, list[str]]:
    """The groups that have rows, and notes on the rows in none."""
    if by is None:
        return Factor(np.zeros(typed.n_rows, dtype=np.intp), ("Overall",)), []
    factor = as_factor(typed[by])
    present = np.flatnonzero(factor.counts())
    if not len(present):
        raise ModelselError(f"Column {by!r} is missing in every row; group by another column.")
    if len(present) > _MOST_GROUPS or len(present) == factor.counts().sum() > 1:
        raise ModelselError(
            f"Column {by!r} has {len(present):,} different values, too many to group "
            f"{plural(typed.n_rows, 'row')} by; cut it into at most {_MOST_GROUPS} groups first."
        )
    levels = tuple(factor.levels[code] for code in present)
    lost = int(gaps(factor).sum())
    notes = [f"Left out: {plural(lost, 'row')} with no value of {by}."] if lost else []
    return Factor(factor.codes_in(levels), levels), notes


def _unsuitable(series: pd.Series, typed: Columns, asked: str | None, named: bool) -> str:
    """Why a column has no place in the table, if it has none."""
    name = str(series.name)
    column = typed[name]
    known = np.count_nonzero(~gaps(column))
    if not known:
        return "All of its values are missing."
    if pd.api.types.infer_dtype(series).startswith(("date", "period")):
        return "It holds dates."
    if not named and _ID_NAME.search(name):
        advice = "if it is none, list it in columns=."
        return Note("Its name suggests an identifier.", advice, joint="; ")
    if asked in ("mean", "median") or not (asked or isinstance(column, Factor)):
        return ""
    if not asked and typed.text.get(name):
        return typed.text[name]
    distinct = np.count_nonzero(as_factor(column).counts())
    if distinct == known > 1 or distinct > max(known / 2, _MOST_CODES):
        return f"With {distinct:,} different values in {known:,} rows, it could identify people."
    if distinct > _MOST_LEVELS and not asked:
        advice = f"to list them all, give summary={{{name!r}: 'count'}}."
        return Note(f"It has {distinct:,} levels.", advice, joint="; ")
    return ""


def _summary_for(column: Column, usual: str | None) -> str:
    if isinstance(column, Factor):
        return "count"
    values = column[~np.isnan(column)]
    codes = pd.unique(values)
    if len(codes) <= min(_MOST_CODES, len(values) / 2) and (len(codes) <= 2 or not any(codes % 1)):
        return "count"
    deviations = values - values.mean()
    squares = deviations * deviations
    skewed = abs(np.mean(squares * deviations)) > squares.mean() ** 1.5
    return usual or ("median" if skewed else "mean")


def _describe(
    name: str, label: str, summary: str, parts: list[Any], overall: bool, seed: int
) -> Characteristic:
    """`parts` holds the column's values in each group, after those of all groups if `overall`."""
    levels: tuple[str, ...] = ()
    if summary == "count":
        counts = np.column_stack([part.counts() for part in parts])
        used = np.flatnonzero(counts.any(axis=1)) if counts.any() else np.arange(1)
        levels, figures = tuple(parts[0].levels[at] for at in used), counts[used]
        known = figures.sum(axis=0).tolist()
        smd = group_tests.difference_of_shares(figures[:, overall:])
        test, p = group_tests.compare_counts(figures[:, overall:], seed)
    else:
        samples = [part[~np.isnan(part)] for part in parts]
        figures, known = np.column_stack(list(map(_moments, samples))), list(map(len, samples))
        compared = [sample for sample in samples[overall:] if len(sample)]
        smd = group_tests.difference_of_means(compared)
        compare = group_tests.compare_means if summary == "mean" else group_tests.compare_ranks
        test, p = compare(compared)
    return Characteristic(name, label, summary, levels, figures, tuple(known), smd, test, float(p))


def _moments(sample: Floats) -> Floats:
    if not len(sample):
        return np.full(len(MOMENTS), np.nan)
    sd = sample.std(ddof=1) if len(sample) > 1 else np.nan
    return np.array([sample.mean(), sd, *np.quantile(sample, [0.25, 0.5, 0.75])])

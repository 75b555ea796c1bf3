"""Table 1: which columns to describe, how, and their figures by group."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.core.row_options import RowOptions, checked_weight_type, read_weights
from modelsel.data.file_notes import reader_notes
from modelsel.data.frames import as_frame, labels_of
from modelsel.data.identifiers import is_named_as_key
from modelsel.display.numbers import plural
from modelsel.display.progress import progress
from modelsel.errors import ModelselError, choice, flag, whole_number
from modelsel.formula import Column, Columns, Factor
from modelsel.formula.columns import no_such_column
from modelsel.formula.factors import as_factor, gaps
from modelsel.memory import repeated
from modelsel.notes import Note
from modelsel.reporting.tables.characteristics import SUMMARIES, TableOne
from modelsel.reporting.tables.comparison import Comparison

_MOST_GROUPS = 12
_MOST_LEVELS = 20
_MOST_CODES = 5
_RULE = "Medians are given where the absolute skewness exceeds 1."
_PERSONAL_NAME = re.compile(r"(?i)(patient|first|last|sur)?[\W_]?name")


def table_one(
    data: Any,
    by: str | None = None,
    *,
    columns: Iterable[str] | None = None,
    labels: Mapping[str, str] | None = None,
    summary: str | Mapping[str, str] | None = None,
    overall: bool = False,
    p_values: bool = True,
    weights: Any = None,
    weight_type: str | None = None,
    seed: int = 0,
) -> TableOne:
    """Baseline characteristics by group, with standardised differences and named tests.

    R counterparts: ``gtsummary::tbl_summary`` and ``tableone::CreateTableOne``.

    Parameters
    ----------
    data : data frame
        A row for each person.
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
    p_values : bool
        False leaves out the tests, as for the arms of a trial. Standardised differences stay.
    weights : str or array, optional
        A column's name, or a weight for each row.
    weight_type : {"sampling", "frequency"}, optional
        Survey or inverse-probability weights, or how many people each row stands for. Needed
        where the weights are whole numbers, which could be either.
    seed : int
        For Fisher's test on a table too large to enumerate.

    Returns
    -------
    TableOne
        It prints as the table. Its `table()` can be saved, and `tidy()` has the numbers.

    Examples
    --------
    >>> import modelsel as ms
    >>> ms.table_one(ms.datasets.liver(), by="disease", columns=["Age", "Gender"])
    Baseline characteristics by disease
    ...
    Age (years)  41.2 (17.0)  46.2 (15.7)  0.30  0.001
    ...
    """
    frame = as_frame(data)
    seed, p_values = whole_number("seed", seed), flag("p_values", p_values)
    headers = list(map(str, frame.columns))
    by = None if by is None else _group_name(by)
    others = (by, weights if isinstance(weights, str) and columns is None else None)
    names = [name for name in _names(columns, headers) if name not in others]
    shown = labels_of(frame) | _by_column("labels", labels, headers)
    if isinstance(summary, str):
        usual, chosen = choice("summary", summary, ("mean", "median")), {}
    else:
        usual, chosen = None, _by_column("summary", summary, headers)
    frame, sampling, notes = _weighted(frame, weights, weight_type)
    typed = Columns.from_frame(frame, names if by is None else [by, *names])
    groups, ungrouped = _groups(typed, by)
    notes = [*reader_notes(frame, set(typed.names).difference(typed.doubts)), *notes]
    members = [np.flatnonzero(groups.codes == code) for code in range(len(groups.levels))]
    overall = flag("overall", overall) and len(members) > 1
    members = [np.flatnonzero(groups.codes >= 0)] * overall + members
    comparison, notes = Comparison(members, overall, sampling, p_values, seed), notes + ungrouped

    characteristics, ruled = [], False
    with progress(len(names), "Table 1") as advance:
        for name in names:
            advance()
            asked = choice("summary", chosen[name], SUMMARIES) if name in chosen else None
            named = columns is not None or asked is not None
            if reason := _unsuitable(frame.iloc[:, headers.index(name)], typed, asked, named):
                notes.append(Note.of(reason).after(f"{name} is left out. "))
                continue
            kind = asked or _summary_for(typed[name], usual)
            if kind != "count" and name in typed.doubts:
                raise ModelselError(typed.doubts[name])
            ruled |= kind == "median" and not (asked or usual)
            column = as_factor(typed[name]) if kind == "count" else typed.numeric(name)
            characteristics.append(comparison.describe(name, shown.get(name, name), kind, column))
    if not characteristics:
        advice = " ".join(["name some in columns=.", *notes])
        raise ModelselError(Note("No column is left to describe.", advice, joint="; "))
    return TableOne(
        None if by is None else shown.get(by, by),
        ("Overall",) * overall + groups.levels,
        tuple(map(len, members)),
        overall,
        tuple(characteristics),
        _RULE if ruled else "",
        tuple(notes),
        p_values,
        sampling is not None,
    )


def _weighted(
    frame: pd.DataFrame, weights: Any, weight_type: str | None
) -> tuple[pd.DataFrame, Floats | None, list[str]]:
    """The rows to describe, each as often as it counts; any sampling weights; and notes."""
    prior = read_weights(weights, frame)
    if weight_type is not None:
        choice("weight_type", weight_type, ("sampling", "frequency"))
    meaning = checked_weight_type(RowOptions(weights, weight_type), prior)
    if weights is None:
        return frame, None, []
    kept, lost = prior > 0, int(np.isnan(prior).sum())
    if not kept.any():
        raise ModelselError("Every weight is 0 or missing, so there is nothing to describe.")
    notes = [f"Left out: {plural(lost, 'row')} with no weight."] if lost else []
    if meaning == "frequency":
        return frame.iloc[repeated(np.nan_to_num(prior), frame.shape[1])], None, notes
    if weight_type is None and not (prior[kept] % 1).any() and prior[kept].max() > 1:
        raise ModelselError(
            'Whole-number weights can mean two things. Give weight_type="frequency" if a row '
            'stands for so many people in the study, or weight_type="sampling" for survey or '
            "inverse-probability weights."
        )
    return frame[kept], prior[kept] / prior[kept].mean(), notes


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
    if not named and (is_named_as_key(name) or _PERSONAL_NAME.fullmatch(name)):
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

"""A first look at the data, and at what in it would trouble a model."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from modelsel.arrays import Floats
from modelsel.assess.gap_patterns import GapPatterns
from modelsel.data.column_statistics import Correlations, count_duplicates, numeric_summary
from modelsel.data.frames import as_frame, column_of, labels_of
from modelsel.data.identifiers import is_named_as_key, is_named_for_people
from modelsel.display import Header, Result, Row, Table
from modelsel.display.numbers import count, fixed, number, percent, plural
from modelsel.errors import ModelselError, choice, listing

_NEAR_CONSTANT = 0.95
_HIGH_CORRELATION = 0.9
_MOST_CLASSES = 10
_MOST_PRINTED = 60
_MOST_PLOTTED = 40
_FEWEST_FOR_IDENTIFIER = 10


@dataclass(frozen=True, repr=False, eq=False)
class Description(Result):
    """What `describe` found.

    Attributes
    ----------
    n_rows, n_complete
        How many rows there are, and how many have no gap.
    duplicates
        How many rows repeat an earlier row.
    near_constant
        The columns in which one value fills at least 95% of the known rows.
    identifiers
        The columns that seem to name the rows rather than measure them.
    correlated
        Groups of numeric predictors linked by correlations of 0.9 or more, of either sign.
    correlations
        The matrix that `plot` draws: of up to 40 numeric columns, the most correlated.
    balance
        The rows in each class of the outcome, or None if it has no classes.
    """

    n_rows: int
    n_complete: int
    duplicates: int
    near_constant: tuple[str, ...]
    identifiers: tuple[str, ...]
    correlated: tuple[tuple[str, ...], ...]
    correlations: pd.DataFrame
    balance: pd.Series | None
    _gaps: GapPatterns
    _summary: pd.DataFrame
    _details: dict[int, list[tuple[str, str]]]  # by position: the lines under a column's name
    notes: tuple[str, ...] = ()

    def tidy(self) -> pd.DataFrame:
        """A row for each column. `top_share` is the share of its commonest value."""
        return self._summary.copy()

    def table(self) -> Table:
        """The first 60 columns, with the findings as notes."""
        width = len(self._summary)
        titles = ("Missing", "Mean (SD) or n (%)", "Median", "Min", "Max", "Skew", "Kurt")
        footer = ["Kurt is excess kurtosis: 0 for a normal curve."]
        if width > _MOST_PRINTED:
            footer.append(f"The first {_MOST_PRINTED} columns are shown; tidy() has them all.")
        return Table(
            "Description of the data",
            (Header("Column", "left"), *map(Header, titles)),
            tuple(self._rows()),
            (
                f"{plural(self.n_rows, 'row')}, {count(self.n_complete)} of them complete; "
                f"{plural(width, 'column')}",
            ),
            tuple(footer),
            self.notes,
        )

    def plot(self, kind: str = "correlation", *, ax: Any = None) -> Any:
        """The "correlation" of numeric columns, or the pattern of "missing" values, as Axes."""
        from modelsel.display.charts.heat_map import correlation_chart

        if choice("kind", kind, ("correlation", "missing")) == "missing":
            return self._gaps.plot(list(self._summary["label"]), ax)
        names = list(self.correlations)
        if len(names) < 2:
            raise ModelselError("A heat map needs at least two numeric columns that vary.")
        cut = len(names) == _MOST_PLOTTED < (self._summary["sd"] > 0).sum()
        title = f"The {len(names)} most correlated columns" if cut else "Correlations"
        labels = dict(zip(self._summary["column"], self._summary["label"], strict=True))
        return correlation_chart(
            self.correlations.to_numpy(), [labels[n] for n in names], title=title, ax=ax
        )

    def _rows(self) -> Iterator[Row]:
        for at, column in enumerate(self._summary.head(_MOST_PRINTED).itertuples()):
            cells = [column.column, count(column.missing)]
            if column.kind == "numeric":
                cells.append(f"{number(column.mean)} ({number(column.sd)})")
                cells += map(_observed, (column.median, column.min, column.max))
                cells += (fixed(shape, 1) for shape in (column.skewness, column.kurtosis))
            elif column.kind == "text":
                cells[0] += f" (text, {plural(column.distinct, 'value')})"
            elif column.kind != "factor":
                cells[0] += f" ({column.kind})"
            yield Row(tuple(cells))
            for name, detail in self._details.get(at, ()):
                yield Row((name, "", detail), indent=1)


def describe(data: Any, outcome: str | None = None) -> Description:
    """Summarise every column, and point out what would trouble a model.

    It finds duplicate rows; empty, near-constant, identifier-like and highly correlated columns;
    and whatever `read` could not settle. Skewness and kurtosis are those of SPSS, SAS and
    `e1071::skewness(type = 2)`. R counterparts: `summary`, `skimr::skim`.

    Parameters
    ----------
    data
        The rows to describe.
    outcome
        The column to be modelled, whose class balance is then given.

    Returns
    -------
    Description
        A summary of each column, and the findings.

    Examples
    --------
    >>> import modelsel as ms
    >>> found = ms.describe(ms.datasets.fetal_health(), "fetal_health")
    >>> found.duplicates, found.near_constant
    (13, ('severe_decelerations',))
    >>> found.correlated
    (('histogram_mode', 'histogram_mean', 'histogram_median'),)
    """
    source = as_frame(data)
    frame = _comparable(source)
    balance = None
    if outcome is not None:
        balance = _balance(column_of(frame, outcome, argument="outcome"))
    numeric = np.flatnonzero([dtype.kind in "iuf" for dtype in frame.dtypes])
    values = np.ascontiguousarray(frame.iloc[:, numeric].to_numpy(float, na_value=np.nan).T)
    summary, details = _summarise(frame, numeric, values, labels_of(source))
    predictors = summary[summary["column"] != str(outcome)] if outcome is not None else summary
    correlated, correlations = _correlations(summary.iloc[numeric], values, predictors.index)
    is_missing = frame.isna().to_numpy(bool)
    found = Description(
        n_rows=len(frame),
        n_complete=int((~is_missing.any(axis=1)).sum()),
        duplicates=count_duplicates(frame, values),
        near_constant=tuple(predictors["column"][predictors["top_share"] >= _NEAR_CONSTANT]),
        identifiers=tuple(_identifiers(predictors)),
        correlated=correlated,
        correlations=correlations,
        balance=balance,
        _gaps=GapPatterns.of(is_missing),
        _summary=summary,
        _details=details,
    )
    return replace(found, notes=(*_reader_remarks(source), *_findings(found, summary)))


def _comparable(source: pd.DataFrame) -> pd.DataFrame:
    """The frame without attrs, with durations in days, and objects as numbers, logicals or text."""
    frame = pd.DataFrame(source, copy=False).infer_objects()
    for at in np.flatnonzero(frame.dtypes == np.object_):
        converted = frame.iloc[:, at].convert_dtypes()
        if converted.dtype == object:  # astype alone would try to decode bytes
            converted = converted.map(str, na_action="ignore").astype("string")
        frame.isetitem(at, converted)
    for at in np.flatnonzero([dtype.kind == "m" for dtype in frame.dtypes]):
        frame.isetitem(at, frame.iloc[:, at] / pd.Timedelta(days=1))
    return frame


def _summarise(
    frame: pd.DataFrame, numeric: np.ndarray, values: Floats, labels: dict[str, str]
) -> tuple[pd.DataFrame, dict[int, list[tuple[str, str]]]]:
    others, details = {}, {}
    for at in np.setdiff1d(np.arange(frame.shape[1]), numeric).tolist():
        column = frame.iloc[:, at]
        sizes = _level_sizes(column)
        n = int(sizes.sum())
        kind = {"b": "logical", "M": "date"}.get(column.dtype.kind)
        kind = kind or ("factor" if len(sizes) <= _MOST_CLASSES else "text")
        others[at] = (kind, n, len(sizes), sizes.max() / n if n else np.nan)
        if kind == "date" and n:
            details[at] = [(f"from {column.min()!s:.10}", ""), (f"to {column.max()!s:.10}", "")]
        elif kind != "text":
            details[at] = [(str(level), _share(size, n)) for level, size in sizes.items()]
    counts = pd.DataFrame.from_dict(others, "index", columns=["kind", "n", "distinct", "top_share"])
    moments = numeric_summary(values).set_axis(numeric).assign(kind="numeric")
    summary = pd.concat([each for each in (counts, moments) if len(each)]).sort_index()
    summary = summary.reindex(columns=counts.columns.union(moments.columns, sort=False))
    summary = summary.reset_index(drop=True)
    summary = summary.astype({"n": int, "distinct": int, "top_share": float})
    summary["kind"] = summary["kind"].where(summary["n"] > 0, "empty").astype("str")
    names = [str(name) for name in frame]
    summary.insert(0, "column", names)
    summary.insert(1, "label", [labels.get(name, name) for name in names])
    summary.insert(4, "missing", len(frame) - summary["n"])
    return summary, details


def _level_sizes(column: pd.Series) -> pd.Series:
    """The rows at each value that occurs, in the order of a model's levels if they are few."""
    sizes = column.value_counts(sort=False)
    sizes = sizes[sizes > 0]
    if len(sizes) > _MOST_CLASSES:
        return sizes
    is_text = isinstance(column.dtype, pd.StringDtype)
    return sizes.sort_index(key=(lambda levels: levels.str.casefold()) if is_text else None)


def _balance(outcome: pd.Series) -> pd.Series | None:
    sizes = _level_sizes(outcome).rename(outcome.name).rename_axis(None)
    measured = outcome.dtype.kind in "iufM" and len(sizes) > min(_MOST_CLASSES, len(outcome) / 2)
    return None if measured or sizes.empty else sizes


def _identifiers(summary: pd.DataFrame) -> pd.Series:
    """Text that hardly repeats, and whole numbers that count the rows or are named like an ID."""
    n, distinct = summary["n"], summary["distinct"]
    whole = (summary["min"] % 1 == 0) & (summary["max"] % 1 == 0) & (summary["q1"] % 0.25 == 0)
    counting = (distinct == n) & (summary["max"] - summary["min"] < 1.25 * n)
    named = summary["column"].map(
        lambda x: is_named_as_key(x, anywhere=True) or is_named_for_people(x)
    )
    is_text = summary["kind"].isin(["text", "factor"])
    suspect = (is_text & (distinct >= 0.9 * n)) | (whole & counting) | ((whole | is_text) & named)
    return summary["column"][suspect & (distinct >= _FEWEST_FOR_IDENTIFIER)]


def _correlations(
    numeric: pd.DataFrame, values: Floats, predictors: pd.Index
) -> tuple[tuple[tuple[str, ...], ...], pd.DataFrame]:
    """The groups of correlated predictors, and the matrix to plot."""
    usable = ((numeric["sd"] > 0) & np.isfinite(numeric["sd"])).to_numpy()
    varying = numeric[usable]
    mean, sd, gaps = (varying[name].to_numpy() for name in ("mean", "sd", "missing"))
    engine = Correlations(values, np.flatnonzero(usable), mean, sd, gaps)
    group, strongest = engine.groups(_HIGH_CORRELATION, among=varying.index.isin(predictors))
    linked = np.bincount(group)[group] > 1
    members = varying["column"][linked].groupby(group[linked], sort=False)
    shown = np.sort(np.argsort(-strongest, kind="stable")[:_MOST_PLOTTED])
    names = list(varying["column"].iloc[shown])
    matrix = pd.DataFrame(engine.between(shown, shown), index=names, columns=names)
    return tuple(tuple(names) for _, names in members), matrix


def _reader_remarks(frame: pd.DataFrame) -> Iterator[str]:
    """What `read` had to say, less what no longer applies."""
    yield from frame.attrs.get("notes", ())
    yield from (note for name, note in frame.attrs.get("column_notes", {}).items() if name in frame)
    dtypes: dict[Hashable, object] = dict(frame.dtypes)
    for name, problem in frame.attrs.get("problems", {}).items():
        if pd.api.types.is_string_dtype(dtypes.get(name)):
            yield problem


def _findings(found: Description, summary: pd.DataFrame) -> Iterator[str]:
    if found.duplicates:
        yield f"Duplicate rows, equal to an earlier one in every column: {count(found.duplicates)}."
    infinite = np.isinf(summary[["min", "max"]]).any(axis=1)
    for finding, names in (
        ("No values at all", summary["column"][summary["n"] == 0]),
        ("Infinite values, which no model can use", summary["column"][infinite]),
        (
            f"Near-constant, with one value in {_NEAR_CONSTANT:.0%} of rows or more",
            found.near_constant,
        ),
        ("Likely identifiers, to be left out of models", found.identifiers),
    ):
        if len(names):
            yield f"{finding}: {listing(names)}."
    if found.correlated:
        groups = [listing(group) for group in found.correlated[:5]]
        groups += [plural(len(found.correlated) - 5, "more group")] * (len(found.correlated) > 5)
        yield f"Highly correlated (|r| of {_HIGH_CORRELATION} or more): {'; '.join(groups)}."
    if (sizes := found.balance) is not None:
        total = sizes.sum()
        classes = listing(f"{level} {_share(size, total)}" for level, size in sizes.items())
        verdict = "is imbalanced" if sizes.max() >= 2 * sizes.min() else "has these classes"
        yield (
            f"The outcome {sizes.name} {verdict}: {classes}. Always answering {sizes.idxmax()} "
            f"is right in {percent(sizes.max() / total)} of rows."
        )


def _share(size: int, total: int) -> str:
    return f"{count(size)} ({percent(size / total)})"


def _observed(value: float) -> str:
    """A value from the data, without the trailing zeros that nobody measured."""
    return re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", number(value))

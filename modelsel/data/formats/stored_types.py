"""The last step for files that store their columns' types: each becomes one that we model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from modelsel.data.cells import TEXT, as_text, is_text
from modelsel.data.column_types import Context, durations, typed
from modelsel.data.file_notes import TypedColumn, annotated
from modelsel.data.formats.layout import column_names
from modelsel.data.levels import code_text, label_names, labelled, levels
from modelsel.data.options import Options
from modelsel.data.spelling import EXACT
from modelsel.errors import ModelselError, listing


@dataclass(frozen=True)
class StoredColumn:
    """`values` is None if no column could hold them. `measure` is SPSS's measurement level."""

    name: str
    values: pd.Series | None
    label: str = ""
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    measure: str = ""


def assembled(stored: Sequence[StoredColumn], options: Options) -> pd.DataFrame:
    names, notes = column_names([column.name for column in stored])
    columns, aside = [], []
    for name, column in zip(names, stored, strict=True):
        if column.values is None or (values := _plain(column.values.rename(name))) is None:
            aside.append(repr(name))
        else:
            columns.append(_typed(values, column, options))
    if not columns or columns[0].values.empty:
        raise ModelselError("it has no rows of data. Export the data again.")
    if aside:
        notes += (f"Set aside, since the cells are not single values: {listing(aside, most=30)}.",)
    frame = pd.concat([column.values for column in columns], axis=1, sort=False)
    labels = {name: column.label for name, column in zip(names, stored, strict=True)}
    return annotated(frame, columns, notes, {name: labels[name] for name in frame})


def moments(seconds: pd.Series, origin: str) -> pd.Series:
    """Dates, from the seconds since `origin`."""
    return durations(seconds + pd.Timestamp(origin).timestamp()) + pd.Timestamp(0, unit="s")


def _plain(values: pd.Series) -> pd.Series | None:
    """The column in the types that text files give, whatever its storage was."""
    kind = pd.api.types.infer_dtype(values.dropna() if values.dtype == object else values)
    if kind == "integer" and not values.hasnans and values.max() < 2**63:
        return values.astype("int64")
    if kind == "integer" and values.dropna().abs().max() >= EXACT:
        return as_text(values)
    if kind in ("integer", "floating", "decimal", "empty"):
        return values.astype("float64")
    if kind == "boolean":
        return values.astype("boolean" if values.hasnans else "bool")
    if kind == "string":
        return values.astype(object).mask(values.isna()).astype(TEXT)
    if kind == "time":
        return durations(pd.to_timedelta(as_text(values)).dt.total_seconds())
    if values.dtype.kind in "mM":
        return values if values.dt.unit == "ns" else values.dt.as_unit("us")
    return values if kind in ("categorical", "period", "interval") else None


def _typed(values: pd.Series, stored: StoredColumn, options: Options) -> TypedColumn:
    gaps, stated = options.na | {""}, options.types.get(str(values.name))
    is_numeric, labels = values.dtype.kind in "if", stored.value_labels
    if is_numeric:
        values = options.without_codes(values)
    if stated == "number" and values.dtype.kind in "bif":
        return TypedColumn(values if is_numeric else values.astype("float64"))
    if stated:
        spelt = label_names(labels) if stated == "text" else {}
        texts = {code: spelt.get(code) or code_text(code) for code in values.dropna().unique()}
        values = as_text(values.map(texts) if is_numeric else values.replace(spelt))
        return typed(values, options, Context({".": "."}, keeps_na=True))
    if is_text(values):
        if not labels:
            return levels(values, gaps, keeps_dashes=True)  # the format has gaps of its own
        values = values.mask(values.isin(gaps))
    is_coded = labels or (is_numeric and stored.measure in ("nominal", "ordinal"))
    column = labelled(values, labels, stored.measure) if is_coded else TypedColumn(values)
    if isinstance(column.values.dtype, pd.CategoricalDtype):
        unwanted = [level for level in column.values.cat.categories if level in options.na]
        return replace(column, values=column.values.cat.remove_categories(unwanted))
    return column

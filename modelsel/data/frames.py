"""Whatever users pass as `data`, as a pandas frame."""

import os
from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from modelsel.data.file_notes import as_it_is_now
from modelsel.errors import ModelselError, hint


def as_frame(data: Any) -> pd.DataFrame:
    """Any table as a frame of pandas' own types, with its reader's remarks up to date."""
    frame = data if isinstance(data, pd.DataFrame) else _converted(data)
    if 0 in frame.shape:
        lacking = "rows" if frame.shape[1] else "columns"
        raise ModelselError(f"The data has no {lacking}. Check the step that read or filtered it.")
    frame = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes.tolist()):
        if _is_foreign(dtype):
            frame.isetitem(at, as_column(frame.iloc[:, at]))
    return as_it_is_now(frame)


def as_column(values: Any) -> pd.Series | None:
    """A column of pandas, Arrow or polars in pandas' own types, or None if it is none of those.

    A dictionary or an enum is a Categorical in its own order.
    """
    library = type(values).__module__.partition(".")[0]
    if library == "polars" and type(values).__name__ == "Series":
        return pd.Series(_from_polars(values), name=values.name or None)
    if library == "pyarrow" and type(values).__name__.endswith("Array"):
        return values.to_pandas(date_as_object=False)
    if isinstance(values, pd.Series) and _is_foreign(values.dtype):
        plain = values.array.__arrow_array__().to_pandas(date_as_object=False)
        return pd.Series(plain.array, values.index, name=values.name).__finalize__(values)
    return values if isinstance(values, pd.Series) else None


def check_settled(column: pd.Series) -> None:
    """Ask what the reader would ask of a column that is about to be used as numbers."""
    if column.name in column.attrs.get("problems", ()):
        problems = as_it_is_now(column.to_frame()).attrs.get("problems", {})
        if column.name in problems:
            raise ModelselError(problems[column.name])


def in_days(column: pd.Series) -> pd.Series:
    """Durations as days, which is how formulas count them. Other columns stay as they are."""
    if column.dtype.kind == "m" or pd.api.types.infer_dtype(column) == "timedelta":
        return pd.to_timedelta(column) / pd.Timedelta(days=1)
    return column


def _is_foreign(dtype: object) -> bool:
    return isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "fiub"


def labels_of(frame: pd.DataFrame) -> dict[str, str]:
    """The variable labels that came with the frame, by column name."""
    labels = frame.attrs.get("labels")
    if not isinstance(labels, Mapping):
        return {}
    return {str(name): str(label) for name, label in labels.items() if label and name in frame}


def column_of(frame: pd.DataFrame, name: object, *, argument: str) -> pd.Series:
    """The one column that the user named in `argument`."""
    if not isinstance(name, Hashable):
        raise ModelselError(f"{argument} must be a column's name, not a {type(name).__name__}.")
    if name not in frame:
        raise ModelselError(f"{argument}={name!r} is not a column. {hint(name, frame.columns)}")
    if frame[name].ndim > 1:
        raise ModelselError(f"Several columns are called {name!r}. Give each its own name.")
    return frame[name]


def _converted(data: Any) -> pd.DataFrame:
    library, kind = type(data).__module__.partition(".")[0], type(data).__name__
    if library == "polars" and kind in ("DataFrame", "LazyFrame"):
        return pd.DataFrame({column.name: _from_polars(column) for column in data.lazy().collect()})
    if library == "pyarrow" and kind in ("Table", "RecordBatch"):
        return data.to_pandas(date_as_object=False)
    if isinstance(data, Mapping):
        try:
            columns = {name: as_column(values) for name, values in data.items()}
            return pd.DataFrame({k: data[k] if v is None else v for k, v in columns.items()})
        except (ValueError, TypeError) as error:
            raise ModelselError(
                "A dict of data must hold one list of values per column, all of one length."
            ) from error
    if isinstance(data, str | os.PathLike):
        raise ModelselError(
            f"data must be a data frame, not the text {os.fspath(data)!r}. "
            "To use a file, open it first with ms.read(path)."
        )
    raise ModelselError(
        f"data must be a data frame or a dict of columns, not {kind}. "
        "Build one with pandas.DataFrame, or open a file with ms.read(path)."
    )


def _from_polars(column: Any) -> Any:
    """The values of one column. polars' own `to_pandas` would need pyarrow."""
    values = column.to_numpy()
    if type(column.dtype).__name__ == "Enum":
        return pd.Categorical(values, list(column.dtype.categories), ordered=True)
    return values

"""Data frames saved by R, taken column by column so that an odd one cannot spoil the rest."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.column_types import durations
from modelsel.data.formats.stored_types import StoredColumn, assembled, moments
from modelsel.data.options import Options
from modelsel.errors import ModelselError, import_extra

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_ATOMIC = ("LGL", "INT", "REAL", "STR")


def read_rds(path: Path, options: Options) -> pd.DataFrame:
    """A data frame written by `saveRDS`, with what haven, Hmisc and bit64 attach to it."""
    rdata = import_extra("rdata", extra="formats", purpose="Reading RDS files")
    try:
        parsed = rdata.parser.parse_file(path)
    except (NotImplementedError, ValueError) as error:
        if "RObjectType" not in str(error):
            raise
        raise ModelselError(
            "it holds raw bytes or functions, which only R can read. Save the other columns: "
            "saveRDS(Filter(function(x) is.atomic(x) && !is.raw(x), data), path)."
        ) from error
    encoding = options.encoding or parsed.extra.encoding or "utf-8"
    reader = _Reader(rdata.conversion.SimpleConverter({}, default_encoding=encoding))
    warnings.filterwarnings("error", "Exception while decoding")  # or bytes would stand for text
    try:
        if "data.frame" not in reader.attribute(parsed.object, "class"):
            raise ModelselError("it holds no data frame. In R, save one with saveRDS(data, path).")
        columns = list(reader.members(parsed.object, ""))
        row_names = reader.attribute(parsed.object, "row.names")
    except UserWarning as warning:
        raise warning.__context__ or warning from None
    frame = assembled(columns, options)
    is_numbered = not row_names or row_names[0] is None  # R then stores only their count
    frame.index = pd.RangeIndex(1, len(frame) + 1) if is_numbered else pd.Index(row_names)
    return frame


class _Reader:
    """Takes R's objects apart. rdata's own classes fail on gaps and on repeated names."""

    def __init__(self, converter: Any) -> None:
        self._converter = converter

    def _attributes(self, node: Any) -> Mapping[str, Any]:
        found, pair = {}, node.attributes
        while pair is not None and pair.info.type.name == "LIST":
            found[self._converter.convert(pair.tag)], pair = pair.value
        return found

    def _bare(self, node: Any) -> Any:
        """The values of a vector, with None or a mask for its gaps."""
        return self._converter.convert(replace(node, attributes=None))

    def attribute(self, node: Any, name: str) -> list[Any]:
        found = self._attributes(node).get(name)
        return self._bare(found).tolist() if found and found.info.type.name in _ATOMIC else []

    def members(self, frame: Any, prefix: str) -> Iterator[StoredColumn]:
        """A frame's columns. Those of a matrix or an inner frame are named as `write.csv` would."""
        for own, node in zip(self.attribute(frame, "names"), frame.value, strict=True):
            name, shape = prefix + (own or ""), self.attribute(node, "dim")
            if "data.frame" in self.attribute(node, "class"):
                yield from self.members(node, f"{name}.")
            elif "POSIXlt" in self.attribute(node, "class"):
                yield StoredColumn(name, self._clock(node))
            elif node.info.type.name not in _ATOMIC or len(shape) > 2:
                yield StoredColumn(name, None)
            elif shape[1:] in ([], [1]):
                yield self._column(name, node)
            else:
                yield from self._matrix(name, node, shape)

    def _clock(self, node: Any) -> pd.Series:
        """What `strptime` leaves: a list of seconds, minutes, hours, days, months and years."""
        second, minute, hour, day, month, year = (_series(self._bare(x)) for x in node.value[:6])
        days = (year + 1900) * 10_000 + (month + 1) * 100 + day
        midnight = pd.to_datetime(days.astype("string"), format="%Y%m%d")
        return midnight + durations((second + 60 * minute + 3600 * hour).astype("float64"))

    def _matrix(self, name: str, node: Any, shape: list[int]) -> Iterator[StoredColumn]:
        names = self._attributes(node).get("dimnames")
        given = names.value[1] if names is not None else None
        is_named = given is not None and given.info.type.name == "STR"
        heads = self._bare(given) if is_named else range(1, shape[1] + 1)
        for head, values in zip(heads, self._bare(node).reshape(shape[::-1]), strict=True):
            yield StoredColumn(f"{name}.{head}", _series(values))

    def _column(self, name: str, node: Any) -> StoredColumn:
        classes, values = self.attribute(node, "class"), _series(self._bare(node))
        if "factor" in classes:
            levels = pd.Series(self.attribute(node, "levels"), dtype=object)
            # A level that addNA() made is a class of its own.
            levels = levels.fillna("<NA>" if "NA" in levels.array else "NA")
            named = levels.reindex(values.astype("float64") - 1).tolist()
            values = pd.Series(
                pd.Categorical(named, levels.unique().tolist(), "ordered" in classes)
            )
        elif "integer64" in classes:
            whole = np.ascontiguousarray(node.value, np.float64).view(np.int64)
            values = pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
        elif "Date" in classes or "POSIXct" in classes:
            unit = _SECONDS["days" if "Date" in classes else "secs"]
            values = moments(values.astype("float64") * unit, "1970-01-01")
            values = values if "Date" in classes else values.dt.tz_localize("UTC")
        elif "difftime" in classes:
            values = durations(
                values.astype("float64") * _SECONDS[self.attribute(node, "units")[0]]
            )
        if missing := self.attribute(node, "na_values"):
            values = values.mask(values.isin(missing))
        if limits := self.attribute(node, "na_range"):
            values = values.mask(values.between(*limits).fillna(False))
        label = " ".join(map(str, self.attribute(node, "label")))
        codes = None if "factor" in classes else self._attributes(node).get("labels")
        texts = self.attribute(codes, "names") if codes else []
        named_codes = zip(self.attribute(node, "labels"), texts, strict=False)
        return StoredColumn(name, values, label, dict(named_codes))


def _series(values: np.ndarray) -> pd.Series:
    gaps, data = np.ma.getmaskarray(values), np.ma.getdata(values)
    if data.dtype.kind == "i":
        return pd.Series(pd.arrays.IntegerArray(data.astype(np.int64), gaps))
    if data.dtype.kind == "b":
        return pd.Series(pd.arrays.BooleanArray(data, gaps))
    if data.dtype.kind == "f":  # R's NA is a signalling NaN, on which arithmetic would warn
        return pd.Series(np.where(np.isnan(data), np.nan, data))
    return pd.Series(data.astype(object))

"""SPSS, SAS, Stata and Parquet files."""

import json
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from modelsel.data.cells import is_text
from modelsel.data.column_types import durations
from modelsel.data.formats.code_pages import encoding_of
from modelsel.data.formats.stored_types import StoredColumn, assembled, moments
from modelsel.data.options import Options
from modelsel.errors import import_extra

# How a display format starts: the seconds in its unit, and its origin if it is no duration.
# pyreadstat's own conversion knows fewer, and makes a duration of 30 hours six in the morning.
TimeFormats = Mapping[str, tuple[int, str | None]]
_SPSS_TIMES: TimeFormats = {
    "[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": (1, "1582-10-14"),
    "[DM]?TIME": (1, None),
}
_SAS_TIMES: TimeFormats = {
    "DATETIME|DATEAMPM|MDYAMPM|DTDATE|NLDATM|(?:[BE]|IS)8601D[NTXZ]": (1, "1960-01-01"),
    r"DATE(?![A-Z])|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|WEEKDAT|WORDDAT|JULIAN|NLDATE"
    "|(?:[BE]|IS)8601DA": (86_400, "1960-01-01"),
    "(?:TIME|TIMEAMPM|HHMM|MMSS|TOD|HOUR)(?![A-Z_])|(?:[BE]|IS)8601T[MZ]": (1, None),
}
_STATA_CLOCK = re.compile(r"%-?t[cC](?:HH|Hh|hH|hh|MM|SS|[Aa][Mm]|[:._s])+")


def read_spss(path: Path, options: Options) -> pd.DataFrame:
    """A .sav, .zsav or .por file. Values that it declares missing are gaps."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SPSS files")
    if path.suffix.lower() == ".por":  # carries its own table of characters
        frame, meta = library.read_por(str(path), disable_datetime_conversion=True)
    else:
        frame, meta = library.read_sav(
            str(path), disable_datetime_conversion=True, encoding=options.encoding
        )
    measures = meta.variable_measure
    # Some writers call every number a scale, which then declares nothing.
    if all(measures[name] == "scale" for name in frame.select_dtypes("number")):
        measures = {}
    return assembled(_columns(frame, meta, _SPSS_TIMES, measures), options)


def read_sas(path: Path, options: Options) -> pd.DataFrame:
    """A .sas7bdat or .xpt file. SAS keeps value labels elsewhere, so codes stay numbers."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SAS files")
    reader = library.read_xport if path.suffix.lower() == ".xpt" else library.read_sas7bdat
    frame, meta = reader(str(path), disable_datetime_conversion=True, encoding=options.encoding)
    return assembled(_columns(frame, meta, _SAS_TIMES, {}), options)


def _columns(
    frame: pd.DataFrame, meta: Any, times: TimeFormats, measures: Mapping[str, str]
) -> list[StoredColumn]:
    return [
        StoredColumn(
            name,
            _timed(values, meta.original_variable_types.get(name) or "", times),
            meta.column_names_to_labels.get(name) or "",
            meta.variable_value_labels.get(name, {}),
            measures.get(name, ""),
        )
        for name, values in frame.items()
    ]


def _timed(values: pd.Series, display: str, times: TimeFormats) -> pd.Series:
    for start, (unit, origin) in times.items():
        if re.match(start, display.upper()) and not is_text(values):
            seconds = values.astype("float64") * unit
            return moments(seconds, origin) if origin else durations(seconds)
    return values


def read_stata(path: Path, options: Options) -> pd.DataFrame:
    """A .dta file."""
    # pandas' own conversion refuses two codes with one label, and has no public way round that.
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, labels, label_sets = reader.read(), reader.variable_labels(), reader.value_labels()
        set_names, displays = reader._lbllist, reader._fmtlist
        is_unicode = reader._format_version >= 118

    @cache
    def text(latin1: str) -> str:
        """Before Stata 14 a file named no encoding, and pandas takes it for Latin-1."""
        if is_unicode or latin1.isascii():
            return latin1
        raw = latin1.encode("latin-1")
        return raw.decode(options.encoding or encoding_of(raw))

    columns = []
    for (name, values), set_name, display in zip(frame.items(), set_names, displays, strict=True):
        if is_text(values):
            values = values.map(text)
        elif _STATA_CLOCK.fullmatch(display):
            values = values - pd.Timestamp("1960-01-01")
        named = {code: text(label) for code, label in label_sets.get(set_name, {}).items()}
        columns.append(StoredColumn(text(name), values, text(labels[name]), named))
    return assembled(columns, options)


def read_parquet(path: Path, options: Options) -> pd.DataFrame:
    """A Parquet file, with the index and the labels that pandas stored in it, if any."""
    parquet = import_extra("pyarrow.parquet", extra="formats", purpose="Reading Parquet files")
    table = parquet.ParquetFile(path).read()
    # As objects, whole numbers keep every digit beside a gap.
    frame = table.to_pandas(date_as_object=False, integer_object_nulls=True)
    attrs = json.loads((table.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    labels = attrs.get("labels", {})
    columns = [StoredColumn(str(name), each, labels.get(name, "")) for name, each in frame.items()]
    return assembled(columns, options)

"""Files that declare their own types: SPSS, Stata, SAS, RDS and Parquet."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from modelsel.data.code_pages import encoding_of
from modelsel.data.column_types import levels, typed
from modelsel.data.file_notes import TypedColumn, annotated
from modelsel.data.header_rows import column_names
from modelsel.data.options import Options
from modelsel.errors import ModelselError, import_extra, listing

ValueLabels = Mapping[Any, str]


def read_spss(path: Path, options: Options) -> pd.DataFrame:
    """A .sav, .zsav or .por file. Values that it declares missing are gaps."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SPSS files")
    if path.suffix.lower() == ".por":  # carries its own table of characters
        frame, meta = library.read_por(str(path), dates_as_pandas_datetime=True)
    else:
        frame, meta = library.read_sav(
            str(path), dates_as_pandas_datetime=True, encoding=options.encoding
        )
    return _finished(frame, options, meta.column_names_to_labels, meta.variable_value_labels)


def read_sas(path: Path, options: Options) -> pd.DataFrame:
    """A .sas7bdat or .xpt file. SAS keeps value labels elsewhere, so codes stay numbers."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SAS files")
    reader = library.read_xport if path.suffix.lower() == ".xpt" else library.read_sas7bdat
    frame, meta = reader(str(path), dates_as_pandas_datetime=True, encoding=options.encoding)
    return _finished(frame, options, meta.column_names_to_labels, {})


def read_stata(path: Path, options: Options) -> pd.DataFrame:
    """A .dta file."""
    # pandas' own conversion refuses two codes with one label, and has no public way round that.
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, labels, label_sets = reader.read(), reader.variable_labels(), reader.value_labels()
        set_names, is_unicode = reader._lbllist, reader._format_version >= 118

    @cache
    def text(latin1: str) -> str:
        """Before Stata 14 a file named no encoding, and pandas takes it for Latin-1."""
        if is_unicode or latin1.isascii():
            return latin1
        raw = latin1.encode("latin-1")
        return raw.decode(options.encoding or encoding_of(raw))

    value_labels = {
        text(name): {code: text(label) for code, label in label_sets.get(set_name, {}).items()}
        for name, set_name in zip(frame, set_names, strict=True)
    }
    if not is_unicode:
        for name in frame.select_dtypes(exclude=["number", "datetime"]):
            frame[name] = frame[name].map(text)
    labels = {text(name): text(label) for name, label in labels.items()}
    return _finished(frame.rename(columns=text), options, labels, value_labels)


def read_rds(path: Path, options: Options) -> pd.DataFrame:
    """A data frame written by R's `saveRDS`, with the labels that haven and Hmisc attach."""
    rdata = import_extra("rdata", extra="formats", purpose="Reading RDS files")
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s", utc=True),
    }
    parsed = rdata.parser.parse_file(path)
    encoding = options.encoding or parsed.extra.encoding or "utf-8"
    converter = rdata.conversion.SimpleConverter(classes, default_encoding=encoding)
    warnings.filterwarnings("error", "Exception while decoding")  # or bytes would stand for text
    try:
        frame = converter.convert(parsed)
    except UserWarning as warning:
        raise warning.__context__ or warning from None
    if not isinstance(frame, pd.DataFrame):
        raise ModelselError("it holds no data frame. In R, save one with saveRDS(data, path).")
    labels, value_labels = {}, {}
    for name, vector in zip(map(str, frame), parsed.object.value, strict=False):
        attributes = rdata.conversion.convert_attrs(vector, converter.convert)
        labels[name] = " ".join(attributes.get("label", ()))
        if (codes := attributes.get("labels")) is not None:
            value_labels[name] = {code: str(text) for text, code in codes.to_series().items()}
    return _finished(frame, options, labels, value_labels)


def read_parquet(path: Path, options: Options) -> pd.DataFrame:
    """A Parquet file, with the labels that pandas stored in it, if any."""
    import_extra("pyarrow", extra="formats", purpose="Reading Parquet files")
    frame = pd.read_parquet(path)
    return _finished(frame, options, frame.attrs.get("labels", {}), {})


def _finished(
    frame: pd.DataFrame,
    options: Options,
    labels: Mapping[str, str],
    value_labels: Mapping[str, ValueLabels],
) -> pd.DataFrame:
    if frame.empty:
        raise ModelselError("it has no rows of data. Export the data again.")
    names, notes = column_names([str(name) for name in frame])
    columns = [
        _column(_plain(values.rename(name)), options, value_labels.get(name, {}))
        for (_, values), name in zip(frame.items(), names, strict=True)
    ]
    frame = pd.concat([column.values for column in columns], axis=1, sort=False)
    return annotated(frame, columns, notes, labels)


def _plain(values: pd.Series) -> pd.Series:
    """The column in the types that text files give, whatever its storage was."""
    kind = pd.api.types.infer_dtype(values)
    if kind == "integer" and not values.hasnans:
        return values.astype("int64")
    if values.dtype.kind == "M" and values.dt.unit != "ns":
        return values.dt.as_unit("us")
    if kind == "date":
        return values.astype("datetime64[us]")
    if kind == "string":
        return _text(values)
    if kind == "boolean":
        return values.astype("boolean" if values.hasnans else "bool")
    plain = {"integer": "float64", "floating": "float64", "decimal": "float64"}
    return values.astype(plain.get(kind, values.dtype))


def _text(values: pd.Series) -> pd.Series:
    """pandas 2 would spell a gap as "nan"."""
    return values.astype("str").where(values.notna())


def _column(values: pd.Series, options: Options, value_labels: ValueLabels) -> TypedColumn:
    gaps, stated = options.na | {""}, options.types.get(str(values.name))
    if stated == "number" and values.dtype.kind in "if":
        return TypedColumn(options.without_codes(values))
    if stated:
        return typed(_as_text(values, options, value_labels), options, {".": "."})
    if values.dtype.kind in "if":
        values = options.without_codes(values)
    elif pd.api.types.infer_dtype(values) == "string":
        if not value_labels:
            return levels(values, gaps)
        values = values.mask(values.isin(gaps))
    column = _labelled(values, value_labels) if value_labels else TypedColumn(values)
    if isinstance(column.values.dtype, pd.CategoricalDtype):
        unwanted = [level for level in column.values.cat.categories if level in options.na]
        return replace(column, values=column.values.cat.remove_categories(unwanted))
    return column


def _as_text(values: pd.Series, options: Options, labels: ValueLabels) -> pd.Series:
    if values.dtype.kind not in "if":
        return _text(values)
    spelt = {code: labels.get(code) or _code_text(code) for code in values.dropna().unique()}
    return _text(options.without_codes(values).map(spelt))


def _code_text(code: object) -> str:
    return str(code).removesuffix(".0")


def _labelled(values: pd.Series, labels: ValueLabels) -> TypedColumn:
    """Levels in the order of their codes, unless the labels only mark a few values of a scale."""
    codes = sorted(values.dropna().unique().tolist())
    if values.dtype.kind in "if":
        marked = [f"{code:g} is {labels[code]!r}" for code in codes if code in labels]
        if 2 * len(marked) <= len(codes):
            note = (
                f"{values.name!r} was read as numbers, although {listing(marked)}. "
                "Pass any code that means missing to na=."
            )
            return TypedColumn(values, note if marked else "")
    texts = [labels.get(code) or _code_text(code) for code in codes]
    uses = Counter(texts)
    names = {
        code: text if uses[text] == 1 else f"{text} ({_code_text(code)})"
        for code, text in zip(codes, texts, strict=True)
    }
    by_code = {_code_text(code): name for code, name in names.items()}
    # Beside a 2 they are steps of a scale, whereas a 9 or a -1 only marks the unknown.
    is_indicator = by_code.keys() & {"0", "1", "2"} == {"0", "1"}
    return TypedColumn(
        values.map(names).astype(pd.CategoricalDtype(list(names.values()))),
        zero_and_one=(by_code["0"], by_code["1"]) if is_indicator else (),
    )

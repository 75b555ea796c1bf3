"""Files that declare their own types: SPSS, Stata, SAS, RDS and Parquet."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from modelsel.data.columns import levels
from modelsel.data.layout import column_names
from modelsel.data.options import Column, Contents, Options
from modelsel.errors import ModelselError, import_extra, listing

ValueLabels = Mapping[Any, str]


def read_spss(path: Path, options: Options) -> Contents:
    """A .sav, .zsav or .por file. Values that it declares missing are gaps."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SPSS files")
    reader = library.read_por if path.suffix.lower() == ".por" else library.read_sav
    frame, meta = reader(str(path), dates_as_pandas_datetime=True)
    return _contents(frame, options, meta.column_names_to_labels, meta.variable_value_labels)


def read_sas(path: Path, options: Options) -> Contents:
    """A .sas7bdat or .xpt file. SAS keeps value labels elsewhere, so codes stay numbers."""
    library = import_extra("pyreadstat", extra="formats", purpose="Reading SAS files")
    reader = library.read_xport if path.suffix.lower() == ".xpt" else library.read_sas7bdat
    frame, meta = reader(str(path), dates_as_pandas_datetime=True)
    return _contents(frame, options, meta.column_names_to_labels, {})


def read_stata(path: Path, options: Options) -> Contents:
    """A .dta file."""
    with pd.read_stata(path, iterator=True, order_categoricals=False) as reader:
        labelled, labels = reader.read(), reader.variable_labels()
    codes = pd.read_stata(path, convert_categoricals=False)
    value_labels = {}
    for name in labelled.select_dtypes("category"):
        pairs = labelled[name].groupby(codes[name]).first()
        value_labels[name] = {code: text for code, text in pairs.items() if isinstance(text, str)}
    return _contents(codes, options, labels, value_labels)


def read_rds(path: Path, options: Options) -> Contents:
    """A data frame written by R's `saveRDS`, with the labels that haven and Hmisc attach."""
    rdata = import_extra("rdata", extra="formats", purpose="Reading RDS files")
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D").as_unit("us"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s", utc=True),
    }
    parsed = rdata.parser.parse_file(path)
    converter = rdata.conversion.SimpleConverter(classes, default_encoding="utf-8")
    frame = converter.convert(parsed)
    if not isinstance(frame, pd.DataFrame):
        raise ModelselError("it holds no data frame. In R, save one with saveRDS(data, path).")
    labels, value_labels = {}, {}
    for name, vector in zip(map(str, frame), parsed.object.value, strict=False):
        attributes = rdata.conversion.convert_attrs(vector, converter.convert)
        labels[name] = " ".join(attributes.get("label", ()))
        if (codes := attributes.get("labels")) is not None:
            value_labels[name] = {code: str(text) for text, code in codes.to_series().items()}
    return _contents(frame, options, labels, value_labels)


def read_parquet(path: Path, options: Options) -> Contents:
    """A Parquet file, with the labels that pandas stored in it, if any."""
    import_extra("pyarrow", extra="formats", purpose="Reading Parquet files")
    frame = pd.read_parquet(path, to_pandas_kwargs={"date_as_object": False})
    return _contents(frame, options, frame.attrs.get("labels", {}), {})


def _contents(
    frame: pd.DataFrame,
    options: Options,
    labels: Mapping[str, str],
    value_labels: Mapping[str, ValueLabels],
) -> Contents:
    if frame.empty:
        raise ModelselError("it has no rows of data. Export the data again.")
    names, notes = column_names([str(name) for name in frame])
    columns = [
        _column(_plain(values.rename(name)), options, value_labels.get(name, {}))
        for (_, values), name in zip(frame.items(), names, strict=True)
    ]
    return Contents(columns, notes, dict(labels))


def _plain(values: pd.Series) -> pd.Series:
    """The column in the types that text files give, whatever its storage was."""
    kind = pd.api.types.infer_dtype(values)
    if kind == "integer" and not values.hasnans:
        return values.astype("int64")
    if kind == "boolean":
        return values.astype("boolean" if values.hasnans else "bool")
    plain = {"integer": "float64", "floating": "float64", "decimal": "float64", "string": "str"}
    return values.astype(plain.get(kind, values.dtype))


def _column(values: pd.Series, options: Options, value_labels: ValueLabels) -> Column:
    column = Column(values)
    if values.dtype.kind in "if":
        column = Column(options.without_codes(values))
    elif values.dtype == "str":
        gaps = options.na | {""}
        column = Column(values.mask(values.isin(gaps))) if value_labels else levels(values, gaps)
    column = _labelled(column.values, value_labels) if value_labels else column
    if isinstance(column.values.dtype, pd.CategoricalDtype):
        unwanted = [level for level in column.values.cat.categories if level in options.na]
        return Column(column.values.cat.remove_categories(unwanted))
    return column


def _labelled(values: pd.Series, labels: ValueLabels) -> Column:
    """Levels in the order of their codes, unless the labels only mark a few values of a scale."""
    codes = sorted(values.dropna().unique().tolist())
    marked = [
        f"{code:g} is {labels[code]!r}"
        for code in codes
        if values.dtype.kind in "if" and code in labels
    ]
    if values.dtype.kind in "if" and 2 * len(marked) <= len(codes):
        note = (
            f"{values.name!r} was read as numbers, although {listing(marked)}. "
            "Pass any code that means missing to na=."
        )
        return Column(values, note if marked else "")
    texts = [labels.get(code) or str(code).removesuffix(".0") for code in codes]
    uses = Counter(texts)
    names = {
        code: text if uses[text] == 1 else f"{text} ({str(code).removesuffix('.0')})"
        for code, text in zip(codes, texts, strict=True)
    }
    return Column(values.map(names).astype(pd.CategoricalDtype(list(names.values()))))

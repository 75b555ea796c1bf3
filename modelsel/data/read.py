"""Opening a data file."""

import codecs
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from modelsel.data.code_pages import (
    ASSUMED_CODE_PAGE,
    as_utf8,
    code_page_notes,
    encoding_of,
    undecodable,
)
from modelsel.data.delimited import read_delimited
from modelsel.data.file_notes import with_codes_questioned
from modelsel.data.options import Options
from modelsel.data.typed_files import read_parquet, read_rds, read_sas, read_spss, read_stata
from modelsel.data.workbooks import read_workbook
from modelsel.errors import ModelselError, choice, hint
from modelsel.files import PathLike, expanded, quoted

_READERS: dict[str, Callable[[Path, Options], pd.DataFrame]] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".sav", ".zsav", ".por"), read_spss),
    **dict.fromkeys((".sas7bdat", ".xpt"), read_sas),
    ".dta": read_stata,
    ".rds": read_rds,
    ".parquet": read_parquet,
}


def read(
    path: PathLike,
    *,
    header: bool | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    na: str | float | Iterable[str | float] | None = None,
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, SPSS, Stata, SAS, RDS or Parquet file into a typed frame.

    The options are needed only for what the file leaves ambiguous. A column that could be read
    in two ways stays text, and a model that uses it says which option settles it.
    R counterparts: `read.csv`, `read.csv2`, `readxl::read_excel`, `haven::read_sav`, `readRDS`.

    Parameters
    ----------
    path
        The file. Its extension gives the format; an unknown one means delimited text.
    header
        The row of the column names, counted from 1 as in a spreadsheet; True to find it below
        any titles; or False to name the columns `V1`, `V2` and so on.
    sheet
        A workbook's sheet, by name or counted from 1.
    encoding
        The code page of text that is neither Unicode nor western European, such as "cp1250"
        from Excel in central Europe, or "cp1251" for Cyrillic.
    sep
        The character between the cells of a text file.
    decimal
        The decimal mark, "." or ",". The other one then marks thousands.
    dayfirst
        Whether 03/04/2020 is the third of April.
    na
        More values that mean missing, in every column, such as ``[-99, "refused"]``.
    types
        What some columns hold, such as ``{"cost": "number", "icd": "text"}``. Numbers are then
        taken as real, even 999, and text stays as it is written.

    Returns
    -------
    pandas.DataFrame
        Its `attrs` hold any variable `labels`, the reader's `notes` and `column_notes`, and
        the `problems` of the columns that a model would ask about.

    Examples
    --------
    >>> import modelsel as ms
    >>> from pathlib import Path
    >>> path = Path("visits.csv")
    >>> _ = path.write_text("sex;dose\\nMale;4,2\\nmale ;n/a\\nFemale;1.250,5\\n")
    >>> ms.read(path)
          sex    dose
    0    Male     4.2
    1    Male     NaN
    2  Female  1250.5
    """
    options = Options(
        header=_checked_header(header),
        sheet=sheet,
        encoding=_checked_encoding(encoding),
        sep=_checked_sep(sep),
        decimal=_one_of("decimal", decimal, ".", ","),
        dayfirst=_one_of("dayfirst", dayfirst, True, False),
        na=_checked_na(na),
        types=_checked_types(types),
    )
    file = _existing(path)
    try:
        return with_codes_questioned(_with_types(_table(file, options), options.types))
    except UnicodeDecodeError as error:
        cause = undecodable(error, options.encoding)
        raise ModelselError(f"Cannot read {quoted(path)}: {cause}") from None
    except ModelselError as error:
        raise ModelselError(f"Cannot read {quoted(path)}: {error}") from error.__cause__
    except OSError as error:
        raise ModelselError(
            f"Cannot read {quoted(path)}: {error.strerror}. Give a file that you may read."
        ) from error


def _table(file: Path, options: Options) -> pd.DataFrame:
    reader = _READERS.get(file.suffix.lower())
    if options.sheet is not None and reader is not read_workbook:
        raise ModelselError("it is not a workbook, so it has no sheets. Leave out sheet=.")
    if reader is None:
        return _read_text(file, options)
    try:
        with warnings.catch_warnings(action="ignore"):
            return reader(file, options)
    except (ModelselError, IsADirectoryError, PermissionError, UnicodeDecodeError):
        raise
    except Exception as error:  # each library has its own ways of failing on a damaged file
        raise ModelselError(
            f"it is damaged, or is not a {file.suffix.lower()} file "
            f"({' '.join(str(error).split())[:120]!r}). Export the data again."
        ) from error


def _with_types(frame: pd.DataFrame, types: dict[str, str]) -> pd.DataFrame:
    for name, kind in types.items():
        if name not in frame:
            raise ModelselError(f"it has no column {name!r} to type. {hint(name, frame.columns)}")
        if kind == "number" and frame[name].dtype.kind == "b":
            frame[name] = frame[name].astype("float64")
    if types:
        frame.attrs["types"] = types
    return frame


def _read_text(file: Path, options: Options) -> pd.DataFrame:
    raw = file.read_bytes()
    encoding = options.encoding or encoding_of(raw)
    text = as_utf8(raw, encoding)
    frame = read_delimited(text, options, file if text is raw and file.is_file() else None)
    if encoding == ASSUMED_CODE_PAGE and not options.encoding and (notes := code_page_notes(raw)):
        frame.attrs["notes"] = (*notes, *frame.attrs.get("notes", ()))
    return frame


def _existing(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ModelselError(f"ms.read takes the path of a file, not a {type(path).__name__}.")
    file = expanded(path)
    if os.path.exists(file):  # noqa: PTH110 (Path's own fails on a name that is too long)
        return file
    beside = list(file.parent.glob("*.*")) if os.path.isdir(file.parent) else []  # noqa: PTH112
    nearest = hint(file.name, [other.name for other in beside])
    cure = nearest if nearest.startswith("Did") else "Check the name and the working folder."
    raise ModelselError(f"There is no file {quoted(path)}. {cure}")


def _checked_header(header: bool | int | None) -> bool | int | None:
    if header is None or header is False or (isinstance(header, int) and header > 0):
        return header
    raise ModelselError(
        f"header must be True, False or a row number counted from 1, not {header!r}."
    )


def _checked_encoding(encoding: str | None) -> str | None:
    if encoding is None:
        return None
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except (LookupError, TypeError, ValueError):
        raise ModelselError(
            f"encoding must be a name such as 'cp1252' or 'utf-8', not {encoding!r}."
        ) from None
    return codecs.lookup(encoding).name


def _checked_sep(sep: str | None) -> str | None:
    if sep in ("\\t", "tab"):
        return "\t"
    if sep is None or sep in tuple("\t ,;|:~^!#$%&*/\\@=_"):
        return sep
    raise ModelselError(f"sep must be one character such as ',', ';' or '\\t', not {sep!r}.")


def _one_of(argument: str, value: Any, first: object, second: object) -> Any:
    if value in (None, first, second):
        return value
    raise ModelselError(f"{argument} must be {first!r} or {second!r}, not {value!r}.")


def _checked_types(types: object) -> dict[str, str]:
    if types is None:
        return {}
    if not isinstance(types, Mapping):
        raise ModelselError("types must map columns to types, such as {'icd': 'text'}.")
    return {
        str(name): choice(f"The type of {name!r}", kind, ("number", "text"))
        for name, kind in types.items()
    }


def _checked_na(na: object) -> frozenset[str]:
    if na is None:
        return frozenset()
    if isinstance(na, dict):
        raise ModelselError("na applies to every column. Give a list, such as na=[-99, 'refused'].")
    gaps = na if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    return frozenset(str(gap).strip() for gap in gaps)

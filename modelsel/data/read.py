"""Opening a data file."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal

import pandas as pd

from modelsel.data.file_notes import with_codes_questioned
from modelsel.data.formats import code_pages
from modelsel.data.formats.archives import unpacked
from modelsel.data.formats.delimited import BINARY, read_text
from modelsel.data.formats.rds import read_rds
from modelsel.data.formats.statistical import read_parquet, read_sas, read_spss, read_stata
from modelsel.data.formats.workbooks import read_workbook
from modelsel.data.options import Options
from modelsel.errors import ModelselError, hint
from modelsel.files import PathLike, expanded, quoted
from modelsel.process import caught_warnings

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
    skip_rows: Iterable[int] | Literal[False] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, SPSS, Stata, SAS, RDS or Parquet file into a typed frame.

    The options are needed only for what the file leaves ambiguous. A column that could be read
    in two ways stays text, and a model that uses it says which option settles it.
    R counterparts: `read.csv`, `read.csv2`, `readxl::read_excel`, `haven::read_sav`, `readRDS`.

    Parameters
    ----------
    path
        The file. Its extension gives the format; an unknown one means delimited text. It may be
        compressed, as .gz, .bz2, .xz or .zip.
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
        What some columns hold, such as ``{"cost": "number", "icd": "text"}``, or a "date" or
        "duration". Numbers are then taken as real, even 999, and text stays as written, even NA.
    skip_rows
        Rows of a text file or a sheet to leave out, counted from 1, or from -1 for the last.
        False keeps those that look like units, totals or footnotes.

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
    options = Options.checked(
        header=header,
        sheet=sheet,
        encoding=encoding,
        sep=sep,
        decimal=decimal,
        dayfirst=dayfirst,
        na=na,
        types=types,
        skip_rows=skip_rows,
    )
    given = _existing(path)
    try:
        with unpacked(given) as file:
            return with_codes_questioned(_with_types(_table(file, options), options.types))
    except UnicodeDecodeError as error:
        cause = (
            f"its text is not in {encoding or 'UTF-8'}. Save it in UTF-8, or {code_pages.ADVICE}"
        )
        is_binary = b"\0" in error.object
        raise ModelselError(
            f"Cannot read {quoted(path)}: {BINARY if is_binary else cause}"
        ) from None
    except ModelselError as error:
        raise ModelselError(f"Cannot read {quoted(path)}: {error}") from error.__cause__
    except OSError as error:
        raise ModelselError(
            f"Cannot read {quoted(path)}: {error.strerror}. Give a file that you may read."
        ) from error


def _table(file: Path, options: Options) -> pd.DataFrame:
    reader = _READERS.get(file.suffix.lower(), read_text)
    if file.suffix.lower() == ".xls" and not _is_workbook(file):
        reader = read_text  # many systems export text under that name, which Excel opens
    if options.sheet is not None and reader is not read_workbook:
        raise ModelselError("it is not a workbook, so it has no sheets. Leave out sheet=.")
    if options.skip_rows and reader not in (read_text, read_workbook):
        raise ModelselError("all of its rows are data. Leave out skip_rows=, and use subset=.")
    if reader is read_text:
        return read_text(file, options)
    try:
        with caught_warnings():
            return reader(file, options)
    except (ModelselError, IsADirectoryError, PermissionError, UnicodeDecodeError):
        raise
    except Exception as error:  # each library has its own ways of failing on a damaged file
        raise ModelselError(
            f"it is damaged, or is not a {file.suffix.lower()} file "
            f"({' '.join(str(error).split())[:120]!r}). Export the data again."
        ) from error


def _is_workbook(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(4) in (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")


def _with_types(frame: pd.DataFrame, types: dict[str, str]) -> pd.DataFrame:
    for name in types:
        if name not in frame:
            raise ModelselError(f"it has no column {name!r}. {hint(name, frame.columns)}")
    if types:
        frame.attrs["types"] = types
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

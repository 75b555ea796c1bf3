"""What the user states about a file."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from modelsel.data.spelling import number
from modelsel.errors import ModelselError, choice

TYPES = ("number", "text", "date", "duration")


@dataclass(frozen=True)
class Options:
    """The arguments of `read`. None leaves a matter to the file."""

    header: bool | int | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    na: frozenset[str] = frozenset()
    types: dict[str, str] = field(default_factory=dict)
    skip_rows: frozenset[int] = frozenset()
    keeps_rows: bool = False

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        return cls(
            header=_header(given["header"]),
            sheet=given["sheet"],
            encoding=_encoding(given["encoding"]),
            sep=_sep(given["sep"]),
            decimal=_one_of("decimal", given["decimal"], ".", ","),
            dayfirst=_one_of("dayfirst", given["dayfirst"], True, False),
            na=_na(given["na"]),
            types=_types(given["types"]),
            skip_rows=_skip_rows(given["skip_rows"]),
            keeps_rows=given["skip_rows"] is False,
        )

    def without_codes(self, values: pd.Series) -> pd.Series:
        """Numbers, with those that `na` lists made missing."""
        spelt = [number(cell, self.decimal or ".") for cell in self.na]
        codes = [code for code in spelt if code is not None]
        # Stata stores 99.9 in single precision, and other formats inherit that value.
        codes += [float(np.float32(code)) for code in codes if code % 1 > 0]
        return values.mask(values.isin(codes)) if codes else values


def _header(header: object) -> bool | int | None:
    if header is None or header is False or (isinstance(header, int) and header > 0):
        return header
    raise ModelselError(
        f"header must be True, False or a row number counted from 1, not {header!r}."
    )


def _encoding(encoding: str | None) -> str | None:
    if encoding is None:
        return None
    try:
        "".encode(encoding)  # also refuses codecs that are not for text
    except (LookupError, TypeError, ValueError):
        raise ModelselError(
            f"encoding must be a name such as 'cp1252' or 'utf-8', not {encoding!r}."
        ) from None
    return codecs.lookup(encoding).name


def _sep(sep: str | None) -> str | None:
    if sep in ("\\t", "tab"):
        return "\t"
    if sep is None or sep in tuple("\t ,;|:~^!#$%&*/\\@=_"):
        return sep
    raise ModelselError(f"sep must be one character such as ',', ';' or '\\t', not {sep!r}.")


def _one_of(argument: str, value: Any, first: object, second: object) -> Any:
    if value in (None, first, second):
        return value
    raise ModelselError(f"{argument} must be {first!r} or {second!r}, not {value!r}.")


def _types(types: object) -> dict[str, str]:
    if types is None:
        return {}
    if not isinstance(types, Mapping):
        raise ModelselError("types must map columns to types, such as {'icd': 'text'}.")
    return {str(name): choice(f"The type of {name!r}", kind, TYPES) for name, kind in types.items()}


def _na(na: object) -> frozenset[str]:
    if na is None:
        return frozenset()
    if isinstance(na, dict):
        raise ModelselError("na applies to every column. Give a list, such as na=[-99, 'refused'].")
    gaps = na if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    return frozenset(str(gap).strip() for gap in gaps)


def _skip_rows(given: object) -> frozenset[int]:
    if given is None or given is False:
        return frozenset()
    # A bare 2 could be the second row or the first two.
    rows = list(given) if isinstance(given, Iterable) else [0]
    if all(isinstance(row, Integral) and row for row in rows):
        return frozenset(map(int, rows))
    raise ModelselError(
        "skip_rows must list rows counted from 1, or from -1 for the last, such as [2, -1]. "
        f"It cannot be {given!r}."
    )

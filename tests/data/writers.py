"""Files as other programs write them: R's, workbooks, and R's own CSV."""

import gzip
import struct
from typing import NamedTuple

import numpy as np
import openpyxl
import pandas as pd

_R_TYPES = {"logical": 10, "integer": 13, "double": 14, "integer64": 14, "text": 16, "list": 19}
_R_NA = -(2**31)


class R(NamedTuple):
    """A vector of R, with None for NA."""

    kind: str
    values: list
    attributes: dict | None = None


def words(*texts):
    return R("text", list(texts))


def classed(kind, values, *classes, **attributes):
    return R(kind, values, {"class": words(*classes), **attributes})


def _integers(*values):
    return struct.pack(f">{len(values)}i", *(_R_NA if x is None else x for x in values))


def _string(text):
    if text is None:
        return _integers(9, -1)
    return _integers(9 | 8 << 12, len(text.encode())) + text.encode()


def _serialised(vector):
    """R's XDR format, as "R Internals" describes it under "Serialization Formats"."""
    attributes = vector.attributes or {}
    flags = _R_TYPES[vector.kind] | ("class" in attributes) << 8 | bool(attributes) << 9
    write = {
        "double": lambda x: (
            bytes.fromhex("7ff00000000007a2") if x is None else struct.pack(">d", x)
        ),
        "integer64": lambda x: struct.pack(">q", -(2**63) if x is None else x),
        "text": _string,
        "list": _serialised,
    }.get(vector.kind, _integers)
    parts = [_integers(flags, len(vector.values)), *map(write, vector.values)]
    for name, value in attributes.items():
        parts += [_integers(2 | 1 << 10, 1), _string(name), _serialised(value)]
    return b"".join(parts) + _integers(254) * bool(attributes)


def write_rds(path, *columns):
    """A data frame of these (name, vector) pairs, the first of which is a plain column."""
    names, vectors = zip(*columns, strict=True)
    rows = {"row.names": R("integer", [None, -len(vectors[0].values)])}
    frame = classed("list", vectors, "data.frame", names=words(*names), **rows)
    path.write_bytes(gzip.compress(b"X\n" + _integers(2, 0x40500, 0x20300) + _serialised(frame)))
    return path


def cells_of(column):
    return [None if pd.isna(cell) else cell for cell in column.astype(object)]


def r_vector(column):
    day = pd.Timedelta(days=1)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = [code + 1 or None for code in column.cat.codes.tolist()]
        classes = ["ordered"] * column.cat.ordered + ["factor"]
        return classed("integer", codes, *classes, levels=words(*column.cat.categories))
    if column.dtype.kind == "M":
        return classed("double", cells_of((column - pd.Timestamp(0)) / day), "Date")
    if column.dtype.kind == "m":
        seconds = cells_of(column.dt.total_seconds())
        return classed("double", seconds, "difftime", units=words("secs"))
    kind = {"f": "double", "i": "integer", "b": "logical"}.get(column.dtype.kind, "text")
    return R(kind, cells_of(column))


def rows_of(frame):
    return [list(frame), *map(list, zip(*(cells_of(frame[name]) for name in frame), strict=True))]


def write_workbook(path, edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(path)
    return path


def as_r_writes(frame):
    """`write.csv`: text in quotation marks, and a bare NA for a gap."""

    def spelt(cell):
        if isinstance(cell, str):
            return '"' + cell.replace('"', '""') + '"'
        return "NA" if cell is None else str(cell)

    return "".join(",".join(map(spelt, row)) + "\n" for row in rows_of(frame))


def patients(n=120):
    random = np.random.default_rng(n)
    return pd.DataFrame(
        {
            "id": [f"P{at:03}" for at in range(n)],
            "age": random.integers(20, 90, n),
            "sex": random.choice(["Female", "Male"], n),
            "bmi": random.normal(27, 4, n).round(1),
            "died": random.choice(["no", "yes"], n),
        }
    )

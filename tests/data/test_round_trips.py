"""Tables of every column type, written in each format, read back with the same meaning."""

import gzip
from functools import partial

import pandas as pd
import pyreadstat
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import modelsel as ms
from tests.data.writers import as_r_writes, cells_of, r_vector, rows_of, write_rds, write_workbook

GRADES = ["mild", "grave", "fatal"]
DATES = st.dates(pd.Timestamp("1901-01-01").date(), pd.Timestamp("2099-01-01").date())
# Each kind's type, its first cell, and its others. A first cell shows what a bare column is.
KINDS = {
    "count": ("Int64", 3, st.integers(-5000, 5000)),
    "amount": ("float64", 0.25, st.integers(-(10**9), 10**9).map(lambda x: x / 1000)),
    "truth": ("boolean", True, st.booleans()),
    "word": (object, "típic", st.sampled_from(["None", "a;b", "x, y", 'say "no"', "Łódź", "+"])),
    "code": (object, "007", st.sampled_from(["7", "07", "250.1", "250.10", "12345678901234567"])),
    "grade": (pd.CategoricalDtype(GRADES, True), "grave", st.sampled_from(GRADES)),
    "day": ("datetime64[us]", pd.Timestamp("2020-01-31"), DATES.map(pd.Timestamp)),
    "wait": (
        "timedelta64[us]",
        pd.Timedelta(hours=30),
        st.integers(0, 10**6).map(lambda x: pd.Timedelta(seconds=x)),
    ),
}


@st.composite
def tables(draw):
    n = draw(st.integers(1, 8))
    columns = {
        "weight": pd.Series(
            [70.5, *draw(st.lists(st.floats(40, 90).map(round), min_size=n, max_size=n))]
        )
    }
    for name in draw(st.permutations(list(KINDS)))[: draw(st.integers(1, len(KINDS)))]:
        dtype, first, others = KINDS[name]
        cells = draw(st.lists(st.none() | others, min_size=n, max_size=n))
        columns[name] = pd.Series([first, *cells], dtype=dtype)
    return pd.DataFrame(columns)


def as_numbers(table, origin, unit):
    """For the formats in which all but text is a number, under a label or a display format."""
    changes = {
        "count": lambda x: x.astype(float),
        "truth": lambda x: x.astype(float),
        "grade": lambda x: x.cat.codes.where(x.notna()).astype(float),
        "day": lambda x: (x - pd.Timestamp(origin)).dt.days * float(unit),
        "wait": lambda x: x.dt.total_seconds(),
        "word": lambda x: x.fillna(""),
        "code": lambda x: x.fillna(""),
    }
    return pd.DataFrame({name: changes.get(name, pd.Series)(x) for name, x in table.items()})


def among(table, **settings):
    return {name: setting for name, setting in settings.items() if name in table}


def to_spss(table, path):
    pyreadstat.write_sav(
        as_numbers(table, "1582-10-14", 86_400),
        path,
        variable_format=among(table, day="DATE11", wait="TIME11"),
        variable_value_labels=among(table, grade=dict(enumerate(GRADES))),
    )


def to_stata(table, path):
    numbers = as_numbers(table, "1960-01-01", 1)
    pyreadstat.write_dta(
        numbers.assign(**{name: numbers[name] * 1000 for name in among(table, wait=1)}),
        path,
        variable_format=among(table, day="%td", wait="%tcHH:MM:SS"),
        variable_value_labels=among(table, grade=dict(enumerate(GRADES))),
    )


def to_sas(table, path):
    numbers = as_numbers(table, "1960-01-01", 1)
    numbers = numbers.assign(
        **{x: table[x].astype(object).fillna("") for x in among(table, grade=1)}
    )
    pyreadstat.write_xport(
        numbers, path, variable_format=among(table, day="DATE9.", wait="TIME11.")
    )


WRITERS = {
    "pandas.csv": partial(pd.DataFrame.to_csv, index=False),
    "european.csv": partial(
        pd.DataFrame.to_csv, index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    ),
    "unicode.txt": partial(pd.DataFrame.to_csv, index=False, sep="\t", encoding="utf-16"),
    "r.csv.gz": lambda table, path: path.write_bytes(gzip.compress(as_r_writes(table).encode())),
    "a.xlsx": lambda table, path: write_workbook(path, Data=rows_of(table)),
    "a.parquet": pd.DataFrame.to_parquet,
    "a.rds": lambda table, path: write_rds(path, *((x, r_vector(table[x])) for x in table)),
    "a.sav": to_spss,
    "a.dta": to_stata,
    "a.xpt": to_sas,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15, phases=[Phase.generate])
@given(table=tables())
def test_every_type_in_every_format(tmp_path, name, table):
    WRITERS[name](table, tmp_path / name)
    found = ms.read(tmp_path / name)
    assert list(found) == list(table)
    for column in table:
        read_back = found[column].round(9) if column == "amount" else found[column]
        assert cells_of(read_back) == cells_of(table[column])
    if "grade" in table and name.endswith(("parquet", "rds", "sav", "dta")):
        used = [level for level in GRADES if level in set(table["grade"])]
        assert list(found["grade"].cat.remove_unused_categories().cat.categories) == used

import numpy as np
import pandas as pd
import pytest

NAN = np.nan


def column(*cells):
    return "id;x\n" + "".join(f"{at};{cell}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,2", "1"], [4.2, 1]),
        (["4.2", "1"], [4.2, 1]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1\xa0234,5", "−2"], [1234.5, -2]),
        (["1'234.5", " 1e3 "], [1234.5, 1000]),
        (["12,5 %", "3%"], [12.5, 3]),
        (["1", "n/a", ".", "-", "#DIV/0!", ""], [1, NAN, NAN, NAN, NAN, NAN]),
    ],
)
def test_numbers(read, cells, expected):
    np.testing.assert_array_equal(read(column(*cells))["x"], expected)


@pytest.mark.parametrize(
    ("cells", "culprit", "option", "settled"),
    [
        (["7", "1,234"], "'1,234' in data row 2", {"decimal": "."}, [7, 1234]),
        (["7", "1,234"], "1234 or 1.234", {"decimal": ","}, [7, 1.234]),
        (["7"] * 300 + ["1.000"], "'1.000' in data row 301", {"decimal": ","}, [7] * 300 + [1000]),
        (["<1", "2", "3"], "data row 1 has '<1'", {"na": "<1"}, [NAN, 2, 3]),
        (["<5", "<5", "<5", "8"], "'<5'", {"na": ["<5"]}, [NAN, NAN, NAN, 8]),
        (["2", "None", "3"], "'None'", {"na": "None"}, [2, NAN, 3]),
        (["03/04/2020"], "'03/04/2020'", {"dayfirst": True}, [pd.Timestamp("2020-04-03")]),
        (["03/04/2020"], "'03/04/2020'", {"dayfirst": False}, [pd.Timestamp("2020-03-04")]),
    ],
)
def test_a_doubtful_column_stays_text_until_an_option_settles_it(
    read, cells, culprit, option, settled
):
    frame = read(column(*cells))
    assert list(frame["x"]) == cells
    assert frame["id"].dtype == "int64"
    for part in ("'x'", culprit, f"{next(iter(option))}="):
        assert part in frame.attrs["problems"]["x"]
    again = read(column(*cells), **option)
    pd.testing.assert_series_equal(again["x"], pd.Series(settled, name="x"), check_dtype=False)
    assert again.attrs == {}


def test_other_columns_show_which_mark_is_decimal(read):
    frame = read('a,b\n0.5,"1,896"\n2.5,12\n')
    assert list(frame["b"]) == [1896, 12]
    assert "thousands" in frame.attrs["column_notes"]["b"]
    assert list(read("a;b\n0,5;1.896\n2,5;12\n")["b"]) == [1896, 12]
    assert list(read("a,b\n1,1.896\n2,12\n")["b"]) == [1.896, 12]
    assert list(read('ticked,b\n"1,2",1.896\n"1,2,3",12\n')["b"]) == [1.896, 12]
    assert "b" in read('a,b\n1,"1,896"\n2,12\n').attrs["problems"]


def test_a_stray_word_far_down_a_long_file_is_found(read):
    frame = read("x;y\n" + "1,5;2\n" * 300_000 + "high;2\n")
    assert "data row 300,001 has 'high'" in frame.attrs["problems"]["x"]
    assert frame["x"].iloc[0] == "1,5"


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-24"),
        *("31 Jan 2024", "31JAN2024", "31-Jan-24", "January 31st, 2024", "31 de enero de 2024"),
        *("31. Januar 2024", "1/31/2024 12:00 AM", "2024-01-31T00:00:00"),
    ],
)
def test_dates(read, spelling):
    assert list(read(column(spelling, ""))["x"]) == [pd.Timestamp("2024-01-31"), pd.NaT]


@pytest.mark.parametrize("odd", ["31/02/2020", "01/13/2020", "soon"])
def test_a_date_that_does_not_fit_is_named(read, odd):
    assert repr(odd) in read(column("13/01/2020", "14/01/2020", odd)).attrs["problems"]["x"]


def test_spellings_of_a_level_merge_into_the_commonest(read):
    frame = read(column("male ", "Male", "Male", "Female", "MALE"))
    assert list(frame["x"]) == ["Male", "Male", "Male", "Female", "Male"]
    assert frame.attrs["column_notes"] == {"x": "In 'x': 'male' and 'MALE' merged with 'Male'."}
    assert read(column("típic", "ti\u0301pic"))["x"].nunique() == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["None", "Mild"],
        ["AA", "Aa", "aa"],
        ["+", "-"],
        ["5 mg", "10 mg"],
        ["1.2.10", "1.3.11"],
        ["F", "F"],
    ],
)
def test_levels_that_are_left_alone(read, cells):
    frame = read(column(*cells))
    assert (list(frame["x"]), frame.attrs) == (cells, {})


def test_logicals(read):
    assert list(read(column("TRUE", "false"))["x"]) == [True, False]
    assert list(read(column("WAHR", "", "FALSCH"))["x"]) == [True, pd.NA, False]


def test_a_missing_code_matches_however_it_is_written(read):
    assert read(column("-99,0", "2,5", "-99"), na=-99)["x"].count() == 1

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import modelsel as ms
from tests.support import REFERENCE

CODED = pd.DataFrame({"smoke": [2.0, 0, 1, 9], "age": [61.0, 47, 999, 55]})
SMOKING = {0: "Never", 1: "Former", 2: "Current"}


def test_spss_keeps_code_order_labels_and_declared_gaps(tmp_path):
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(
        CODED,
        path,
        column_labels={"smoke": "Smoking"},
        variable_value_labels={"smoke": SMOKING | {9: "Refused"}, "age": {999: "Unknown"}},
        missing_ranges={"smoke": [9]},
    )
    frame = ms.read(path)
    assert list(frame["smoke"].cat.categories) == ["Never", "Former", "Current"]
    assert list(frame["smoke"].cat.codes) == [2, 0, 1, -1]
    assert frame.attrs["labels"] == {"smoke": "Smoking"}
    assert "999 is 'Unknown'" in frame.attrs["column_notes"]["age"]
    np.testing.assert_array_equal(ms.read(path, na=999)["age"], [61, 47, np.nan, 55])


def test_stata_keeps_code_order_and_unlabelled_codes(tmp_path):
    path = tmp_path / "a.dta"
    CODED.astype("int16").to_stata(
        path, write_index=False, value_labels={"smoke": SMOKING}, variable_labels={"age": "Age"}
    )
    frame = ms.read(path)
    assert list(frame["smoke"].cat.categories) == ["Never", "Former", "Current", "9"]
    assert (frame["age"].dtype, frame.attrs) == ("int64", {"labels": {"age": "Age"}})
    assert ms.read(path, na="Former")["smoke"].count() == 3


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(CODED, tmp_path / "a.xpt", column_labels=["Smoking", "Age"])
    frame = ms.read(tmp_path / "a.xpt")
    pd.testing.assert_frame_equal(frame, CODED)
    assert frame.attrs["labels"] == {"smoke": "Smoking", "age": "Age"}


def test_rds_written_by_r():
    frame = ms.read(REFERENCE / "trial.rds")
    expected = {
        "pain": pd.Categorical(["lleu", "sever", None, "cap", "lleu"], ["cap", "sever", "lleu"]),
        "age": [61, None, 47, 55, 70],
        "town": ["Girona", "Mataró", None, "Vic", "Vic"],
        "smoker": pd.array([True, False, None, True, True]),
        "seen": pd.to_datetime(["2020-04-03", None, "1969-12-31", "2021-01-01", "2021-01-02"]),
        "dose": [1.5, 2, None, 4, 5],
        "arm": pd.Categorical(
            ["Active", "Placebo", "Placebo", "Active", None], ["Placebo", "Active"]
        ),
    }
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected, index=range(1, 6)))
    assert frame.attrs == {"labels": {"dose": "Dose (mg)", "arm": "Trial arm"}}


def test_parquet(tmp_path, heart):
    heart.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(ms.read(tmp_path / "a.parquet"), heart)


def test_workbook(tmp_path):
    book, path, day = openpyxl.Workbook(), tmp_path / "a.XLSX", datetime.datetime(2020, 4, 3)
    sheet = book.create_sheet("Visits")
    for row in (["Ward 3"], [], [None, "dose", "typed", "seen", "n"]):
        sheet.append(row)
    sheet.append([None, 1.234, "4,2", day, 1])
    sheet.append([None, 2.125, "n/a", None, 2])
    book.save(path)
    expected = {"dose": [1.234, 2.125], "typed": [4.2, None], "seen": [day, None], "n": [1, 2]}
    for options in ({}, {"sheet": "Visits"}, {"sheet": 2, "header": 3}, {"decimal": ","}):
        pd.testing.assert_frame_equal(ms.read(path, **options), pd.DataFrame(expected))
    assert "'Visits' was read" in ms.read(path).attrs["notes"][0]
    with pytest.raises(ms.ModelselError, match="Did you mean 'Visits'"):
        ms.read(path, sheet="visit")


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "sas7bdat", "xpt", "rds", "parquet"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n"])
def test_damaged_files_are_refused(read, suffix, content):
    with pytest.raises(ms.ModelselError, match=f"is not a .{suffix} file"):
        read(content, f"a.{suffix}")

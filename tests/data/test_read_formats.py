import datetime
import struct
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import modelsel as ms
from tests.support import REFERENCE

CODED = pd.DataFrame({"smoke": [2.0, 0, 1, 9], "age": [61.0, 47, 999, 55]})
SMOKING = {0: "Never", 1: "Former", 2: "Current"}
SAVED = Path(__file__).with_name("saved")
VISITS = pd.DataFrame(
    {
        "age": [61, 47, None, 55, 70],
        "dose": [1.234, None, 0.1, -1250.5, 1.2e-7],
        "town": ["Girona", "Mataró", float("nan"), "Łódź", "Vic"],
        "seen": pd.to_datetime(["2020-04-03", "1969-12-31", None, "2021-01-02", "2021-01-13"]),
        "smoker": [True, False, True, False, True],
    }
)


def same(*frames):
    """pandas 2 counts its own dates in nanoseconds."""
    units = (dict.fromkeys(x.select_dtypes("datetime"), "datetime64[us]") for x in frames)
    pd.testing.assert_frame_equal(*map(pd.DataFrame.astype, frames, units), rtol=1e-15, atol=0)


@pytest.mark.parametrize("suffix", ["csv", "xls", "xlsb", "ods"])
def test_spreadsheets_saved_by_other_programs(suffix):
    frame = ms.read(SAVED / f"visits.{suffix}")
    same(frame, VISITS)
    assert frame.attrs == {}


def edited(source, target, part, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == part else old.read(name))
    return target


def test_merged_cells_in_ods_and_xlsb(tmp_path):
    """The town of the second patient is made to span the empty cell below it."""

    def merge_ods(xml):
        before, cell, after = xml.partition("Mataró".encode())
        head, tag, rest = before.rpartition(b"<table:table-cell ")
        return head + tag + b'table:number-rows-spanned="2" ' + rest + cell + after

    def merge_xlsb(records):
        rows, end, rest = records.rpartition(b"\x92\x01\x00")
        merged = b"\xb1\x01\x04\1\0\0\0\xb0\x01\x10" + struct.pack("<4I", 2, 3, 2, 2)
        return rows + end + merged + b"\xb2\x01\x00" + rest

    for name, part, edit in (
        ("visits.ods", "content.xml", merge_ods),
        ("visits.xlsb", "xl/worksheets/sheet1.bin", merge_xlsb),
    ):
        found = ms.read(edited(SAVED / name, tmp_path / name, part, edit))
        same(found, VISITS.fillna({"town": "Mataró"}))


@pytest.mark.parametrize("suffix", ["sas7bdat", "dta"])
def test_files_written_by_haven(suffix):
    frame = ms.read(SAVED / f"visits.{suffix}")
    same(frame, VISITS.drop(columns="smoker"))
    assert frame.attrs == {"labels": {"age": "Age"}}


def test_compressed_and_portable_spss(tmp_path):
    visits = VISITS.drop(columns="smoker")
    days = visits["seen"].dt.date
    pyreadstat.write_sav(visits.assign(seen=days), tmp_path / "a.zsav", compress=True)
    same(ms.read(tmp_path / "a.zsav"), visits)
    portable = visits.replace({"Mataró": "Reus", "Łódź": "Olot"}).rename(columns=str.upper)
    pyreadstat.write_por(
        portable.assign(SEEN=days), tmp_path / "a.por", column_labels={"AGE": "Age"}
    )
    same(ms.read(tmp_path / "a.por"), portable)
    assert ms.read(tmp_path / "a.por").attrs == {"labels": {"AGE": "Age"}}


@pytest.mark.parametrize(
    ("encoding", "town"), [("cp1252", "Forlì"), ("cp1250", "Plzeň"), ("cp1251", "Москва")]
)
def test_the_western_code_page_is_assumed_and_the_others_are_offered(read, encoding, town):
    content = f"n,town\n1,Oslo\n2,{town}\n".encode(encoding)
    assumed = read(content)
    assert (assumed["town"][1] == town) == (encoding == "cp1252")
    assert "cp1252" in assumed.attrs["notes"][0] and "give encoding=" in assumed.attrs["notes"][0]
    assert list(read(content, encoding=encoding)["town"]) == ["Oslo", town]


def test_text_that_cannot_be_western_is_refused_with_the_cure(read):
    with pytest.raises(ms.ModelselError, match=r"not in UTF-8.*encoding=.*'cp1250'"):
        read("n,town\n1,Oslo\n2,Piešťany\n".encode("cp1250"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_accents_in_an_old_stata_file(tmp_path, encoding):
    path, town = tmp_path / "a.dta", "Gijón".encode(encoding)
    pd.DataFrame({"town": ["_" * len(town), "Oslo"]}).to_stata(path)
    path.write_bytes(path.read_bytes().replace(b"_" * len(town), town))
    assert list(ms.read(path)["town"]) == ["Gijón", "Oslo"]


def test_other_formats_that_name_no_encoding(tmp_path):
    towns, stata, sas = pd.DataFrame({"town": ["Plze_", "Brno"]}), "a.dta", "a.xpt"
    towns.assign(born=[1, 2]).to_stata(
        tmp_path / stata,
        variable_labels={"town": "Plze_"},
        value_labels={"born": {1: "Plze_", 2: "Brno"}},
    )
    pyreadstat.write_xport(towns, tmp_path / sas)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"Plze_", "Plzeň".encode("cp1250")))
    for path in (*tmp_path.iterdir(), SAVED / "cp1250.rds"):
        assert list(ms.read(path, encoding="Windows-1250")["town"]) == ["Plzeň", "Brno"]
    for path in (tmp_path / sas, SAVED / "cp1250.rds"):
        with pytest.raises(ms.ModelselError, match=r"encoding=.*'cp1250'"):
            ms.read(path)
    frame = ms.read(tmp_path / stata, encoding="cp1250")
    assert (frame["born"][0], frame.attrs["labels"]) == ("Plzeň", {"town": "Plzeň"})


def test_stata_codes_that_share_a_label(tmp_path):
    path = tmp_path / "a.dta"
    labels = {"smoke": {0: "Never", 1: "Former", 2: "Other", 9: "Other"}}
    pyreadstat.write_dta(CODED, path, variable_value_labels=labels)
    assert list(ms.read(path)["smoke"]) == ["Other (2)", "Never", "Former", "Other (9)"]


def test_true_numbers_do_not_settle_those_stored_as_text(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in (["weight", "dose"], [70.5, "1,234"], [61.25, 2.5]):
        book.active.append(row)
    book.save(path)
    with pytest.raises(ms.ModelselError, match=r"'1,234' is stored as text.* 1234 or 1\.234"):
        ms.read(path)
    assert list(ms.read(path, decimal=".")["dose"]) == [1234, 2.5]
    book.active.append([80, "4,2"])
    book.save(path)
    same(ms.read(path), pd.DataFrame({"weight": [70.5, 61.25, 80], "dose": [1.234, 2.5, 4.2]}))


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
    assert (frame["age"].dtype, frame.attrs["labels"]) == ("int64", {"age": "Age"})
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
        "town": ["Girona", "Mataró", float("nan"), "Vic", "Vic"],
        "smoker": pd.array([True, False, None, True, True]),
        "seen": pd.to_datetime(["2020-04-03", None, "1969-12-31", "2021-01-01", "2021-01-02"]),
        "dose": [1.5, 2, None, 4, 5],
        "arm": pd.Categorical(
            ["Active", "Placebo", "Placebo", "Active", None], ["Placebo", "Active"]
        ),
    }
    same(frame, pd.DataFrame(expected, index=range(1, 6)))
    assert frame.attrs["labels"] == {"dose": "Dose (mg)", "arm": "Trial arm"}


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

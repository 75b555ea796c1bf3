"""A conversion loses nothing, and `types=` settles any column."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from tests.data.writers import as_r_writes, cells_of, patients, rows_of, write_workbook

LONG = ["9007199254740993000", "9007199254740993001", None]


def with_codes(codes):
    return patients().assign(code=np.resize(np.array(codes, object), 120))


@pytest.mark.parametrize(
    "codes",
    [["250.1", "250.10", "250.00", "250.0"], ["001", "01", "1"], ["1", "2"], LONG],
    ids=str,
)
def test_figures_that_a_file_stores_as_text_stay_distinct_levels(read, tmp_path, codes):
    data = with_codes(codes)
    book = write_workbook(tmp_path / "a.xlsx", Data=rows_of(data))
    for found in (read(as_r_writes(data)), ms.read(book)):
        assert cells_of(found["code"]) == cells_of(data["code"])
        assert len(ms.lm("bmi ~ code", found).coef) == data["code"].nunique()


def test_a_workbook_of_text_alone_keeps_only_the_codes_that_would_merge(tmp_path):
    rows = [["n", "icd"], ["1", "250.1"], ["2", "250.10"]]
    found = ms.read(write_workbook(tmp_path / "a.xlsx", Data=rows))
    assert found.to_dict("list") == {"n": [1, 2], "icd": ["250.1", "250.10"]}


@pytest.mark.parametrize(
    "codes", [["007", "7"], LONG, ["-" + LONG[0], "-" + LONG[1], None]], ids=str
)
@pytest.mark.parametrize("sep", ",;\t|")
def test_bare_figures_keep_their_leading_zeros_and_all_their_digits(read, codes, sep):
    data = with_codes(codes)
    assert cells_of(read(data.to_csv(index=False, sep=sep))["code"]) == cells_of(data["code"])


def test_one_leading_zero_far_down_is_found_among_dates_that_have_them(read):
    found = read("day,site,n\n" + "01.02.2020,7,1\n" * 80_000 + "13.02.2020,007,2\n")
    assert (found["site"].iloc[-1], found["n"].dtype.kind) == ("007", "i")


def test_a_long_column_of_record_numbers(read):
    found = read("mrn,n\n" + "".join(f"{at:07},1\n" for at in range(20_000)) + "NA,2\n")
    assert cells_of(found["mrn"][-2:]) == ["0019999", None]
    assert "'0000000' in data row 1" in found.attrs["problems"]["mrn"]


def test_many_figures_with_leading_zeros_are_asked_about(read):
    text = with_codes([f"{month:02}" for month in range(1, 13)]).to_csv(index=False)
    with pytest.raises(ms.ModelselError, match=r"'01'.*'code': 'number'.*'code': 'text'"):
        ms.lm("bmi ~ code", read(text))
    as_number = ms.lm("bmi ~ code", read(text, types={"code": "number"})).coef
    assert len(as_number) == 2
    np.testing.assert_allclose(ms.lm("bmi ~ as.numeric(code)", read(text)).coef, as_number)
    assert len(ms.lm("bmi ~ code", read(text, types={"code": "text"})).coef) == 12


def test_bare_paddings_are_one_number_and_a_note_offers_text(read):
    text = with_codes(["250.1", "250.10", "401.9"]).to_csv(index=False)
    assert set(read(text)["code"]) == {250.1, 401.9}
    assert "types={'code': 'text'}" in " ".join(ms.lm("bmi ~ factor(code)", read(text)).notes)
    assert read(text, types={"code": "text"})["code"].nunique() == 3


def test_a_quoted_na_is_a_level_and_a_bare_one_a_gap(read):
    data = with_codes(["EU", "NA", "APAC", None])
    for types in ({}, {"code": "text"}):
        found = read(as_r_writes(data), types=types)
        assert cells_of(found["code"]) == cells_of(data["code"])
        assert ms.lm("bmi ~ code", found).notes == ()


def test_a_bare_na_among_codes_like_it_is_asked_about(read):
    text = with_codes(["EU", "NA", "APAC"]).to_csv(index=False)
    with pytest.raises(ms.ModelselError, match=r"na=\['NA'\].*'code': 'text'"):
        ms.lm("bmi ~ code", read(text))
    assert ms.lm("bmi ~ code", read(text, na="NA")).nobs == 80
    kept = ms.lm("bmi ~ code", read(text, types={"code": "text"}))
    assert (kept.nobs, kept.notes) == (120, ("In 'code', 'NA' stayed text, and is not missing.",))


@pytest.mark.parametrize("levels", [["AA", "AG"], ["YES", "NO"], ["M", "F"], ["mild", "none"]])
def test_elsewhere_na_is_a_gap(read, levels):
    fit = ms.lm("bmi ~ code", read(with_codes([*levels, "NA"]).to_csv(index=False)))
    assert (fit.nobs, fit.notes) == (80, ())


def test_na_is_a_gap_in_a_file_that_has_it_among_numbers(read):
    found = read("n,response\n1,CR\nNA,PD\n3,NA\n")
    assert cells_of(found["response"]) == ["CR", "PD", None]
    assert "'NA' was read as missing" in found.attrs["column_notes"]["response"]


def test_stated_text_loses_only_empty_cells_and_what_na_lists(read):
    text = "n,x\n1,007\n2,NA\n3,\n4,-\n5,a\n6,A\n"
    assert cells_of(read(text, types={"x": "text"})["x"]) == ["007", "NA", None, "-", "a", "A"]
    assert read(text, types={"x": "text"}, na="NA")["x"].count() == 4


@pytest.mark.parametrize(
    ("cell", "kind", "value"),
    [
        ("007", "number", 7),
        ("TRUE", "number", 1),
        ("20200403", "date", pd.Timestamp("2020-04-03")),
        ("43924", "date", pd.Timestamp("2020-04-03")),
        ("1:20", "duration", pd.Timedelta(minutes=80)),
        ("2020-04-03", "text", "2020-04-03"),
    ],
)
def test_each_type(read, cell, kind, value):
    assert list(read(f"n,x\n1,{cell}\n", types={"x": kind})["x"]) == [value]


@pytest.mark.parametrize("kind", ["number", "date", "duration"])
def test_a_cell_that_is_not_of_the_stated_type_is_named(read, kind):
    with pytest.raises(ms.ModelselError, match="data row 1 has 'soon'"):
        read("n,x\n1,soon\n", types={"x": kind})


def test_stated_text_has_no_say_in_a_workbooks_decimal_mark(tmp_path):
    book = write_workbook(tmp_path / "a.xlsx", Data=[["n", "x"], [1.5, "250.125"], [2, "E11"]])
    assert list(ms.read(book, types={"x": "text"})["x"]) == ["250.125", "E11"]


def test_a_list_of_choices_is_not_a_decimal(read):
    found = read('bmi,ticked\n22.5,"1,2"\n31.5,3\n')
    assert list(found["ticked"]) == ["1,2", "3"]
    assert "mark decimals by '.'" in found.attrs["problems"]["ticked"]


def test_durations_and_titres(read):
    found = read("wait,titre,n\n30:15:00,1:20,1\n0:00:05,1:40,2\n")
    assert list(found["wait"].dt.total_seconds()) == [108_900, 5]
    assert list(found["titre"]) == ["1:20", "1:40"]


@pytest.mark.parametrize("order", [1, -1])
def test_times_with_and_without_a_zone_do_not_mix(read, order):
    first, second = ["2020-01-01 10:00+02:00", "2020-01-01 10:00"][::order]
    assert second in read(f"n,x\n1,{first}\n2,{second}\n").attrs["problems"]["x"]


def test_a_column_is_judged_as_it_is_now(read):
    data = read(with_codes(["<5", *map(str, range(6, 30))]).to_csv(index=False))
    with pytest.raises(ms.ModelselError, match="'<5'"):
        ms.lm("bmi ~ code", data)
    data["code"] = np.where(data["code"] == "<5", "low", "high")
    assert ms.lm("bmi ~ code", data).nobs == 120
    assert "<5" not in " ".join(ms.describe(data).notes)


def test_one_long_negative_code_among_many_rows_keeps_its_digits(tmp_path):
    cells = [*map(str, range(1501)), "-9007199254740993", "", *map(str, range(3500))]
    path = tmp_path / "codes.csv"
    path.write_text("code,n\n" + "".join(f"{cell},1\n" for cell in cells))
    assert ms.read(path).iloc[1501, 0] == "-9007199254740993"

"""What people put around a table: summaries, remarks, other sheets, merged cells, archives."""

import bz2
import gzip
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.data.formats import archives
from tests.data.writers import patients, rows_of, write_workbook

DATA = patients()
ROWS, TEXT = rows_of(DATA), DATA.to_csv(index=False)
STATISTICS = {
    "sum": np.sum,
    "mean": np.mean,
    "rounded mean": lambda x: round(x.mean(), 1),
    "sd": lambda x: round(x.std(), 2),
    "median": np.median,
    "count": len,
    "max": np.max,
}


@pytest.fixture
def workbook(tmp_path):
    return lambda **sheets: write_workbook(tmp_path / "a.xlsx", **sheets)


def same(found, expected=DATA):
    pd.testing.assert_frame_equal(found, expected)


def summary(label, statistic, data=DATA):
    age, bmi = (float(STATISTICS[statistic](data[name])) for name in ("age", "bmi"))
    return [label, age, None, bmi, None]


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("label", ["Gesamt", "合計"])
def test_arithmetic_gives_a_summary_away_in_any_language(workbook, label, statistic):
    found = ms.read(workbook(Data=[*ROWS, summary(label, statistic)]))
    same(found)
    assert "Data row 121 holds totals" in found.attrs["notes"][0]


@pytest.mark.parametrize(
    "below",
    [
        [summary(None, "sum")],
        [summary("Median", "median")],
        [summary("Total", "sum"), summary("Mean", "mean")],
        [[], summary("Mitjana", "mean"), summary("DE", "sd"), [], ["Font: registre de l'hospital"]],
    ],
)
def test_blocks_of_summaries(workbook, below):
    same(ms.read(workbook(Data=[*ROWS, *below])))


@pytest.mark.parametrize("statistic", ["sum", "mean", "median"])
def test_a_summary_labelled_in_a_column_of_levels(read, statistic):
    data = DATA[["age", "sex", "bmi"]]
    _, age, _, bmi, _ = summary("", statistic)
    same(read(f"{data.to_csv(index=False)}{age},Todos,{bmi}\n"), data)


def test_subtotals_and_a_total_on_top(workbook):
    first, second = summary("Ward A", "sum", DATA[:50]), summary("Ward B", "sum", DATA[50:])
    same(ms.read(workbook(Data=[*ROWS[:51], first, *ROWS[51:], second, summary("All", "sum")])))
    same(ms.read(workbook(Data=[ROWS[0], summary("Total", "sum"), *ROWS[1:]])))


def test_no_patient_is_taken_for_a_summary(read):
    random = np.random.default_rng(0)
    for _ in range(150):
        n = random.choice([4, 6, 10, 30])
        kinds = [random.poisson(0.5, n), random.lognormal(0, 2, n).round(1), np.arange(n)]
        data = pd.DataFrame({f"x{at}": kinds[random.integers(3)] for at in range(2)})
        data.insert(0, "kind", random.choice(["Total", "Partial", "Mean", "Max"], n))
        data = data.mask(random.random(data.shape) < 0.15).assign(arm="a")
        assert len(read(data.to_csv(index=False))) == n


def test_rows_are_skipped_or_kept_on_request(read, workbook):
    book = workbook(Data=[*ROWS, summary("Sum", "sum")])
    assert len(ms.read(book, skip_rows=False)) == 121
    assert ms.read(book, skip_rows=[-1]).attrs == {}
    same(read(TEXT, skip_rows=[2, 3, -1]), DATA[2:-1].reset_index(drop=True))
    assert "skip_rows=[-1]" in read(TEXT + "Mean,50,,30,\n").attrs["notes"][0]
    for wrong in (2, [0], [500], ["2"]):
        with pytest.raises(ms.ModelselError, match="skip_rows"):
            read(TEXT, skip_rows=wrong)


@pytest.mark.parametrize("remark", ["\nSource: registry 2021\n", "* Weighed at home,,,,\n"])
def test_footnotes(read, workbook, remark):
    same(read(TEXT + remark))
    same(ms.read(workbook(Data=[*ROWS, [], [remark.strip("\n,")]])))


def test_the_data_are_found_behind_a_hidden_or_explanatory_sheet(workbook):
    def hide(book):
        book["Old"].sheet_state, book.active = "hidden", 1

    same(ms.read(workbook(edit=hide, Old=[*ROWS, *ROWS[1:]], Data=ROWS)))
    same(ms.read(workbook(About=[["Read me"], ["Ages are in years"]], Data=ROWS)))
    same(ms.read(workbook(Data=ROWS, Codes=[["code", "meaning"], [1, "yes"]])))


@pytest.mark.parametrize(
    "first", [ROWS[:30], [*ROWS, *ROWS[1:5]], [["n", "mean"], *[[at, at / 2] for at in range(6)]]]
)
def test_two_sheets_that_could_be_the_data_are_asked_about(workbook, first):
    book = workbook(Raw=first, Clean=ROWS)
    with pytest.raises(ms.ModelselError, match=r"'Raw' \(.*'Clean' \(121 rows\).*sheet="):
        ms.read(book)
    same(ms.read(book, sheet="Clean"))


def test_a_merged_cell_holds_for_all_its_rows(workbook):
    data = DATA.assign(id=np.repeat(["Drug", "Placebo"], 60))

    def merge(book):
        book["Data"].merge_cells("A2:A61")
        book["Data"].merge_cells("A62:A121")

    same(ms.read(workbook(edit=merge, Data=rows_of(data))), data)


def test_names_in_two_rows(workbook):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "D1:E1"):
            book["Data"].merge_cells(cells)

    rows = [["id", "Before", None, "After"], [None, "kg", "sex", "kg", "died"], *ROWS[1:]]
    names = {"age": "Before kg", "bmi": "After kg"}
    same(ms.read(workbook(edit=merge, Data=rows)), DATA.rename(columns=names))


def test_hidden_rows_are_read_and_named(workbook):
    found = ms.read(
        workbook(edit=lambda x: x["Data"].row_dimensions.group(3, 4, hidden=True), Data=ROWS)
    )
    same(found)
    assert "hidden rows were read with the others: 3 and 4" in found.attrs["notes"][0]


@pytest.mark.parametrize("names", [["age", "sex", "bmi"], ["sex", "died"]])
def test_qualtrics_wording_becomes_labels(read, names):
    wording = {name: f"I know my {name}" for name in names}
    above = pd.DataFrame([wording, {name: json.dumps({"ImportId": name}) for name in names}])
    found = read(pd.concat([above, DATA[names]]).to_csv(index=False))
    same(found, DATA[names])
    assert found.attrs["labels"] == wording


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(read, suffix, library):
    packed = library.compress(TEXT.encode())
    same(read(packed, f"a.csv.{suffix}"))
    with pytest.raises(ms.ModelselError, match="cannot be unpacked"):
        read(packed[:200], f"a.csv.{suffix}")


def test_a_zip_file_must_hold_one_table(tmp_path, workbook, monkeypatch):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(workbook(Data=ROWS), "export/ward.xlsx")
        archive.writestr("__MACOSX/export/._ward.xlsx", "")
    same(ms.read(path))
    monkeypatch.setattr(archives, "LARGEST", 100)
    with pytest.raises(ms.ModelselError, match="unpacks to over"):
        ms.read(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", TEXT)
    with pytest.raises(ms.ModelselError, match=r"'export/ward\.xlsx' and 'other\.csv'"):
        ms.read(path)


def test_text_under_a_workbooks_name(read):
    same(read(TEXT.replace(",", "\t"), "export.xls"))


def test_the_readers_remarks_reach_every_result(workbook, tmp_path, run):
    book = workbook(Data=[*ROWS, summary("Sum", "sum")], About=[["Read me"]])
    data, report = ms.read(book), tmp_path / "r.html"
    fit = ms.lm("bmi ~ age", data)
    np.testing.assert_allclose(fit.coef, np.polyfit(DATA["age"], DATA["bmi"], 1)[::-1])
    printed = str(json.loads(run("fit", book, "bmi ~ age", "--json", "--report", report)))
    external = ms.validate(ms.lm("bmi ~ age", patients(50)), data=data)
    notes = (" ".join(x.notes) for x in (fit, ms.describe(data), ms.table_one(data), external))
    for said in (*notes, printed, report.read_text(encoding="utf-8")):
        assert "row 121 holds totals" in said
        assert "Data" in said.partition("The sheet")[2][:20]


def test_the_command_line_skips_and_keeps_rows(workbook, run):
    book = str(workbook(Data=[*ROWS, summary("Sum", "sum")]))
    for flags, rows in (
        ([], 120),
        (["--keep-rows"], 121),
        (["--skip-row", "-1", "--skip-row=2"], 119),
    ):
        printed = run("fit", book, "bmi ~ age", *flags)
        assert f"{rows} rows used" in printed
        assert ("--keep-rows" in printed) == (not flags)

"""What R, SPSS, Stata and Parquet declare about a column outranks a guess."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

import modelsel as ms
from tests.data.writers import R, cells_of, classed, patients, r_vector, words, write_rds

Y = ("y", R("double", [1.5, 2, 4]))


def labels(kind, **codes):
    return R(kind, list(codes.values()), {"names": words(*codes)})


def dim(*shape):
    return R("integer", list(shape))


@pytest.mark.parametrize(
    ("vector", "expected"),
    [
        (classed("integer64", [10**9, None, -3], "integer64"), [1e9, None, -3]),
        (classed("integer64", [2**60 + 1, None, 1], "integer64"), [str(2**60 + 1), None, "1"]),
        (
            classed("double", [0, None, 1], "Date"),
            [pd.Timestamp(0), None, pd.Timestamp("1970-01-02")],
        ),
        (classed("integer", [1, 2, None], "factor", levels=words("a", None)), ["a", "NA", None]),
        (
            classed("text", ["M", "F", None], "haven_labelled", labels=labels("text", Male="M")),
            ["Male", "F", None],
        ),
        (
            classed("double", [5, 999, -2], "haven_labelled_spss", na_range=R("double", [-9, -1])),
            [5, 999, None],
        ),
        (
            R("double", [-1, 0, 1], {"dim": dim(3, 1), "scaled:center": R("double", [2])}),
            [-1, 0, 1],
        ),
        (
            classed("double", [1, None, 2], "difftime", units=words("weeks")),
            [pd.Timedelta(days=7), None, pd.Timedelta(days=14)],
        ),
        (
            classed(
                "list",
                [R("integer", [part, None, part]) for part in (5, 30, 10, 3, 3, 120, 5, 93, 0)],
                "POSIXlt",
            ),
            [pd.Timestamp("2020-04-03 10:30:05"), None, pd.Timestamp("2020-04-03 10:30:05")],
        ),
        (words("NA", "-", None), ["NA", "-", None]),
    ],
)
def test_columns_of_r(tmp_path, vector, expected):
    assert cells_of(ms.read(write_rds(tmp_path / "a.rds", Y, ("x", vector)))["x"]) == expected


def test_a_matrix_is_spread_out_and_a_list_is_set_aside(tmp_path):
    names = R("list", [R("logical", []), words("time", "status")])
    survival = classed(
        "double", [5, 6, 7, 1, 0, 1], "Surv", dim=dim(3, 2), dimnames=names, type=words("right")
    )
    nested = R("list", [words("a", "b"), words(), words("c")])
    found = ms.read(write_rds(tmp_path / "a.rds", Y, ("drugs", nested), ("s", survival)))
    assert found.to_dict("list") == {"y": [1.5, 2, 4], "s.time": [5, 6, 7], "s.status": [1, 0, 1]}
    assert "'drugs'" in found.attrs["notes"][0]


def test_repeated_names_keep_each_column_with_its_own_labels(tmp_path):
    def coded(**codes):
        return classed("double", [1, 2, 1], "haven_labelled", labels=labels("double", **codes))

    columns = Y, Y, ("sex", coded(M=1, F=2)), ("arm", coded(Drug=1, Placebo=2))
    found = ms.read(write_rds(tmp_path / "a.rds", *columns))
    assert list(found) == ["y", "y.1", "sex", "arm"]
    assert list(found["sex"]) + list(found["arm"]) == [*"MFM", "Drug", "Placebo", "Drug"]


def test_declared_gaps_are_the_same_from_r_and_spss(tmp_path):
    data = patients()[["bmi", "age"]].astype(float)
    slope = np.polyfit(data["age"][5:], data["bmi"][5:], 1)[0]
    data.loc[:4, "age"] = 999
    pyreadstat.write_sav(data, tmp_path / "a.sav", missing_ranges={"age": [999]})
    age = classed("double", list(data["age"]), "haven_labelled_spss", na_values=R("double", [999]))
    write_rds(tmp_path / "a.rds", ("bmi", r_vector(data["bmi"])), ("age", age))
    for path in tmp_path.iterdir():
        fit = ms.lm("bmi ~ age", ms.read(path))
        assert (fit.nobs, fit.coef["age"]) == (115, pytest.approx(slope))


def test_a_code_is_matched_in_single_precision(tmp_path):
    pd.DataFrame({"bmi": np.float32([22.5, 99.9])}).to_stata(tmp_path / "a.dta", write_index=False)
    assert cells_of(ms.read(tmp_path / "a.dta", na=[99.9])["bmi"]) == [22.5, None]


def test_measurement_levels(tmp_path):
    codes = [1.0, 2, 3, 2]
    names = {1: "Low", 2: "Middle", 3: "High"}
    measures = {"site": "nominal", "pain": "ordinal", "score": "scale"}
    pyreadstat.write_sav(
        pd.DataFrame(dict.fromkeys(measures, codes)),
        tmp_path / "a.sav",
        variable_measure=measures,
        variable_value_labels={"pain": names, "score": names},
    )
    found = ms.read(tmp_path / "a.sav")
    assert list(found["site"].cat.categories) == ["1", "2", "3"]
    assert list(found["pain"] >= "Middle") == [False, True, True, True]
    assert list(found["score"]) == codes
    assert list(ms.read(tmp_path / "a.sav", types={"site": "number"})["site"]) == codes


def test_labelled_numbers_keep_their_numbers(tmp_path):
    data = patients()[["bmi"]].assign(dose=np.resize([0, 10, 50], 120))
    names = {"dose": {0: "None", 10: "Low", 50: "High"}}
    data.to_stata(tmp_path / "a.dta", write_index=False, value_labels=names)
    fit = ms.lm("bmi ~ as.numeric(dose)", ms.read(tmp_path / "a.dta"))
    line = np.polyfit(data["dose"], data["bmi"], 1)
    np.testing.assert_allclose(fit.coef, line[::-1])
    model = ms.load(ms.save(fit, tmp_path / "m.json"))
    for new in (["High", "Low"], [50, 10]):
        np.testing.assert_allclose(model.predict({"dose": new}), np.polyval(line, [50, 10]))


def test_a_long_time_in_spss_is_a_duration(tmp_path):
    data = pd.DataFrame({"wait": [30 * 3600.0, np.nan]})
    pyreadstat.write_sav(data, tmp_path / "a.sav", variable_format={"wait": "TIME8"})
    assert cells_of(ms.read(tmp_path / "a.sav")["wait"]) == [pd.Timedelta(hours=30), None]


def test_parquet_of_every_kind(tmp_path):
    columns = {
        "mrn": [2**60 + 1, None],
        "cost": [decimal.Decimal("1.25"), None],
        "at": [datetime.time(8, 30), None],
        "drugs": [["a", "b"], []],
        "scan": [b"\0", None],
        "address": [{"town": "Vic"}, None],
    }
    pa.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    found = ms.read(tmp_path / "a.parquet")
    assert found.iloc[0].tolist() == [str(2**60 + 1), 1.25, pd.Timedelta(minutes=510)]
    assert found.iloc[1].isna().all()
    assert "'drugs', 'scan' and 'address'" in found.attrs["notes"][0]

"""A 999 is asked about, and `types=` settles a column."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from modelsel.cli import main


@pytest.fixture
def path(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.integers(20, 90, 80), "bmi": rng.normal(27, 4, 80).round(1)})
    data["y"] = data["age"] / 10 + rng.normal(size=80)
    data.loc[:2, "age"], data.loc[5:6, "bmi"] = 999, -99
    data.to_csv(tmp_path / "codes.csv", index=False)
    return tmp_path / "codes.csv"


def test_a_model_that_uses_the_column_asks(path):
    data = ms.read(path)
    for formula in ("y ~ age", "age ~ y", "y ~ log(age)"):
        with pytest.raises(ms.ModelselError, match=r"na=\[999\].*types=\{'age': 'number'\}"):
            ms.lm(formula, data)
    with pytest.raises(ms.ModelselError, match="'years' has 999"):
        ms.lm("y ~ years", data.rename(columns={"age": "years"}))
    with pytest.raises(ms.ModelselError, match="'age' has 999"):
        ms.lm("y ~ age", data[3:]).predict(data)
    assert ms.lm("y ~ 1", data).nobs == 80
    assert "'bmi' has -99" in " ".join(ms.describe(data).notes)


def test_so_does_all_else_that_takes_it_for_a_quantity(path):
    data = ms.read(path)
    for use in (
        lambda: ms.table_one(data),
        lambda: ms.roc(data["y"] > 5, data["age"]),
        lambda: ms.lm("y ~ 1", data, weights="age", weight_type="sampling"),
        lambda: ms.lm("y ~ 1", data, weights=data["age"], weight_type="sampling"),
    ):
        with pytest.raises(ms.ModelselError, match="'age' has 999"):
            use()
    assert ms.lm("y ~ 1", data, weights=data["age"].clip(0, 90), weight_type="sampling").nobs == 80


def test_each_answer_settles_it(path):
    assert ms.lm("y ~ .", ms.read(path, na=[999, -99])).nobs == 75
    assert ms.lm("y ~ age", ms.read(path, types={"age": "number"})).nobs == 80
    data = ms.read(path)
    recoded = data.assign(age=data["age"].replace(999, np.nan))
    fit = ms.lm("y ~ age", recoded)
    assert (fit.nobs, fit.notes) == (77, ())
    assert "999" not in " ".join(ms.describe(recoded).notes)
    assert "age" in data.attrs["problems"]


@pytest.mark.parametrize(
    ("values", "is_code"),
    [
        ([0, 1, 9, 9], True),
        ([18.5, 41, 99.9, 99.9], True),
        ([0, 90_000, -99, -99], True),
        ([20, 80, 998, 999, 999], True),
        ([20, 80, 999], False),
        ([20, 80, 99, 99], False),
        ([95, 96, 98, 99, 99], False),
        ([5, 950, 999, 999], False),
        ([0, 1, 3, 9, 9], False),
        ([-80, 70, -99, -99], False),
    ],
)
def test_what_counts_as_a_code(tmp_path, values, is_code):
    pd.DataFrame({"x": values, "g": "a"}).to_csv(tmp_path / "x.csv", index=False)
    assert ("problems" in ms.read(tmp_path / "x.csv").attrs) == is_code


def test_text_that_was_recoded_is_judged_afresh(tmp_path):
    (tmp_path / "x.csv").write_text("crp,y\n<5,1.5\n8,2\n12,4\n9,3.5\n")
    data = ms.read(tmp_path / "x.csv")
    data["crp"] = np.where(data["crp"].isin(["<5", "8"]), "low", "high")
    assert ms.lm("y ~ crp", data).nobs == 4


def test_text_stays_as_written_and_is_a_factor(tmp_path):
    codes = ["250.10", "250.1", "007"] * 2
    data = pd.DataFrame({"icd": codes, "y": np.arange(6) / 4})
    data.to_csv(tmp_path / "x.csv", index=False)
    read = ms.read(tmp_path / "x.csv", types={"icd": "text"})
    assert read["icd"].tolist() == codes
    assert len(ms.lm("y ~ icd", read).coef) == 3


def test_types_of_a_labelled_file(tmp_path):
    path, labels = tmp_path / "x.dta", {"g": {1: "a", 2: "b"}}
    pd.DataFrame({"g": [1, 2], "n": [5, 6]}).to_stata(path, write_index=False, value_labels=labels)
    read = ms.read(path, types={"g": "number", "n": "text"})
    assert read.to_dict("list") == {"g": [1, 2], "n": ["5", "6"]}


@pytest.mark.parametrize(
    ("types", "message"),
    [({"agee": "text"}, "Did you mean 'age'"), ({"age": "real"}, "number"), ("age", "must map")],
)
def test_wrong_types(path, types, message):
    with pytest.raises(ms.ModelselError, match=message):
        ms.read(path, types=types)


def test_the_command_line(path, capsys):
    command = ["fit", str(path), "y ~ age", "--no-validate"]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    said = " ".join(capsys.readouterr().err.split())
    assert "--na=999" in said
    assert "--type 'age=number'" in said
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--type", "age=number"])

"""New data are read by the model's own types and levels, and never by one another."""

import io

import numpy as np
import pandas as pd
import pytest

import modelsel as ms
from tests.data.writers import as_r_writes, write_workbook

FORMS = ["bare", "quoted", "workbook"]
# Without the model, a reader would take some of each for gaps, numbers, times or one another.
PLAIN = [
    ["-", "+", "++"],
    ["Partial", "Total"],
    ["NA", "EU", "APAC"],
    ["007", "7", "A"],
    ["TRUE", "FALSE", "maybe"],
    ["1:20", "1:40", "negative"],
    ["5%", "10%", "none"],
    ["1", "2", "3+", "missing"],
]
TWINS = [
    ["250.1", "250.10", "401.9", "E11"],
    ["a", "A", "b"],
    ["+1", "1", "1e0", "x"],
    ["true", "True", "x"],
    ["?", ".", "x"],
    ["2020-01-01", "1:00:00", "x"],
]


def model_of(levels, term="factor(g)"):
    """It predicts a level's position, plus a hundredth of the age. It would fill a gap unasked."""
    data = pd.DataFrame([(age, g) for age in (20, 35, 80) for g in levels], columns=["age", "g"])
    data = pd.concat([data.assign(e=-0.1), data.assign(e=0.1)], ignore_index=True)
    data["y"] = data["g"].map(levels.index) + data["age"] / 100 + data["e"]
    return ms.lm(f"y ~ age + {term}", data.assign(sex="F"), prepare=[ms.prep.impute("median")])


def write(folder, cells, form):
    new = pd.DataFrame({"g": cells, "age": 50, "sex": "F"})
    if form == "workbook":
        return write_workbook(folder / "new.xlsx", Data=[list(new), *new.to_numpy().tolist()])
    text = as_r_writes(new) if form == "quoted" else new.to_csv(index=False)
    (folder / "new.csv").write_text(text)
    return folder / "new.csv"


@pytest.mark.parametrize("levels", PLAIN + TWINS, ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_rows_are_predicted_alone_as_in_any_company(tmp_path, run, levels, form):
    saved = ms.save(model_of(levels), tmp_path / "model.json")
    random = np.random.default_rng(FORMS.index(form))
    drawn = [random.choice(levels, size).tolist() for size in (2, 3)]
    for company in (levels, *drawn, *([cell] for cell in levels)):
        path, expected = write(tmp_path, company, form), [levels.index(x) + 0.5 for x in company]
        printed = pd.read_csv(io.StringIO(run("predict", saved, path)))
        np.testing.assert_allclose(printed["estimate"], expected)
        try:
            found = ms.load(saved).predict(ms.read(path))
        except ms.ModelselError as error:  # `read` never saw the model, and has lost a spelling
            assert levels in TWINS
            assert "types={'g': 'text'}" in str(error)
            found = ms.load(saved).predict(ms.read(path, types={"g": "text"}))
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cells", [["250.10"], ["250.1"], ["250.10", "401.9"], ["250.10", "E11"]])
def test_a_lone_code_keeps_its_last_zero(tmp_path, cells, form):
    found = model_of(TWINS[0]).predict(ms.read(write(tmp_path, cells, form)))
    np.testing.assert_allclose(found, [TWINS[0].index(cell) + 0.5 for cell in cells])


@pytest.mark.parametrize(
    "term", ["interaction(g, sex)", "paste(sex, g, sep = '/')", "relevel(factor(g), 'E11')"]
)
@pytest.mark.parametrize("cell", ["250.10", "250.1", "-", "NA"])
def test_levels_are_known_inside_functions(tmp_path, term, cell):
    levels = ["250.1", "250.10", "-", "NA", "E11"]
    found = model_of(levels, term).predict(ms.read(write(tmp_path, [cell], "bare")))
    assert found[0] == pytest.approx(levels.index(cell) + 0.5)


@pytest.mark.parametrize("strata", ["g", "g, site"])
def test_strata_are_levels_too(read, strata):
    levels, random = ["250.1", "250.10", "-", "E11"], np.random.default_rng(0)
    data = pd.DataFrame({"g": levels * 50, "x": random.normal(size=200), "site": 1, "died": 1})
    data["time"] = random.exponential([1, 5, 10, 20] * 50)
    model = ms.cox(f"Surv(time, died) ~ x + strata({strata})", data)
    together = model.predict({"g": levels, "x": [0] * 4, "site": [1] * 4}, horizon=1)
    alone = [model.predict(read(f"g,x,site\n{g},0,1\n"), horizon=1)[0] for g in levels]
    assert together.nunique() == 4
    np.testing.assert_allclose(alone, together)


def test_a_code_whose_spelling_is_lost_is_never_guessed(tmp_path):
    with pytest.raises(ms.ModelselError, match=r"tells '250\.1' and '250\.10' apart"):
        model_of(TWINS[0]).predict(ms.read(write(tmp_path, ["250.1"] * 200 + ["250.10"], "bare")))
    for cells in (["250.1"], ["250.1", "E11"]):
        with pytest.raises(ms.ModelselError, match=r"'250\.1', which the model was not fitted on"):
            model_of(["250.10", "E11"]).predict(ms.read(write(tmp_path, cells, "bare")))


def test_na_is_a_level_among_many_that_never_repeat(tmp_path):
    levels = ["NA", *(f"Site {at}" for at in range(30))]
    found = model_of(levels).predict(ms.read(write(tmp_path, levels, "bare")))
    np.testing.assert_allclose(found, np.arange(31) + 0.5)


def test_na_is_a_level_in_a_column_far_to_the_right(read):
    new = (
        pd.DataFrame(1, range(2), map(str, range(250)))
        .add_prefix("x")
        .assign(age=50, g=["NA", "a"])
    )
    found = model_of(["a", "NA"]).predict(read(new.to_csv(index=False)))
    np.testing.assert_allclose(found, [1.5, 0.5])


@pytest.mark.parametrize("gap", ["", "NA", "-"])
@pytest.mark.parametrize("company", [[], ["EU"], ["EU", "US"]])
def test_a_gap_is_a_gap_to_a_model_without_such_a_level(tmp_path, gap, company):
    model = model_of(["EU", "US", "AU"])
    found = model.predict(ms.read(write(tmp_path, [gap, *company], "bare")))
    assert found[0] == model.predict({"age": [50], "g": [None]})[0]


@pytest.mark.parametrize("age", ["050", '"50"', "50.0"])
def test_a_quantity_is_a_number_however_it_is_written(read, age):
    new = read(f"age,g,n\n{age},b,1\n")
    assert model_of(["a", "b"]).predict(new)[0] == pytest.approx(1.5)


@pytest.mark.parametrize("levels", PLAIN + TWINS, ids=str)
def test_one_patient_on_the_command_line(tmp_path, run, levels):
    saved = str(ms.save(model_of(levels), tmp_path / "model.json"))
    for at, level in enumerate(levels):
        printed = run("predict", saved, "--set", "age=50", "--set", f"g={level}")
        assert f"{at}.50" in printed.partition("Expected value")[2].split()[0]


def test_an_external_validation_reads_its_rows_in_the_same_way(read):
    new = read(
        "age,g,y\n"
        + "".join(f"{age},-,{age / 100}\n{age},Total,{age / 100 + 1}\n" for age in range(30, 40))
    )
    found = ms.validate(model_of(["-", "Total", "+"]), data=new).tidy().set_index("metric")
    assert found.loc["rmse", "estimate"] == pytest.approx(0, abs=1e-9)

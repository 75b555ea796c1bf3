import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.cli import main
from modelsel.cli.prediction import write_csv

SMALL = "disease ~ Age + Gender + Direct_Bilirubin"
MAYO = "Surv(days, status) ~ age + log(bilirubin) + albumin"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, code=0):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return err if code else out

    return command


def test_the_main_command(run, tmp_path):
    out = run("select", "example:liver", "disease ~ .", "--report", "liver.html")
    assert "Odds ratio" in out and "AUC" in out and "Forward selection by AIC" in out
    assert max(map(len, out.splitlines())) <= 80
    assert "Direct_Bilirubin" in (tmp_path / "liver.html").read_text(encoding="utf-8")


def test_a_cox_model_is_saved_with_its_horizon(run, tmp_path):
    options = ("--event", "death", "--horizon", "1000", "--ties", "breslow", "--folds", "3")
    out = run("select", "example:cirrhosis", MAYO, *options, "--save", "m.json")
    assert "Hazard ratio" in out and "risks by days = 1000" in out and "Breslow" in out
    assert max(map(len, out.splitlines())) <= 80
    data = ms.datasets.cirrhosis()
    fit = ms.step(MAYO, data, event="death", ties="breslow")
    for horizon, asked in ((1000, ()), (2000, ("--horizon", "2000"))):
        risks = pd.read_csv(io.StringIO(run("predict", "m.json", "example:cirrhosis", *asked)))
        assert_allclose(risks["probability"], fit.predict(data, horizon=horizon))
    assert "--event=" in run("fit", "example:cirrhosis", MAYO, code=2)


def test_the_command_for_curves(run, tmp_path):
    formula = "Surv(days, status) ~ drug"
    command = ("kaplan-meier", "example:cirrhosis", formula, "--event", "death")
    out = run(*command, "--time", "1000", "--time", "2000", "--plot", "curves.png")
    assert "Gray's test" in out and max(map(len, out.splitlines())) <= 80
    assert (tmp_path / "curves.png").stat().st_size > 0
    printed = pd.DataFrame(json.loads(run(*command, "--time", "1000", "--json"))["table"])
    curves = ms.kaplan_meier(formula, ms.datasets.cirrhosis(), event="death")
    assert_allclose(printed["estimate"], curves.tidy(times=1000)["estimate"])


def test_per_sets_the_steps(run):
    command = ("fit", "example:liver", SMALL, "--no-validate")
    assert "Age (years), per 10" in run(*command)
    assert "Age (years), per 5" in run(*command, "--per", "Age=5")
    assert ", per" not in run(*command, "--per", "1")
    assert "age=10" in run(*command, "--per", "Age", code=2)


@pytest.mark.parametrize("method", ["backward", "both", "exhaustive", "swap"])
def test_searches_find_rs_model(run, method):
    options = ["--method", method, "--criterion", "bic", "--no-validate", "--json"]
    printed = json.loads(run("select", "example:liver", "disease ~ .", *options))
    assert printed["terms"] == ["Age", "Direct_Bilirubin", "Alamine_Aminotransferase"]
    assert printed["validation"] is None


def test_json_holds_the_numbers_of_the_library(run, liver):
    printed = json.loads(run("fit", "example:liver", SMALL, "--json", "--seed", "3"))
    fit = ms.glm(SMALL, liver)
    pd.testing.assert_frame_equal(pd.DataFrame(printed["table"]), fit.tidy())
    estimates = [row["estimate"] for row in printed["validation"]["table"]]
    assert_allclose(estimates, ms.validate(fit, seed=3).tidy()["estimate"])
    assert printed["statistics"]["aic"] == fit.aic


def test_options_about_the_rows_reach_the_fit(run, liver):
    frame = liver.assign(patient=liver.index // 3, w=1 + liver.index % 4)
    frame.to_csv("visits.csv", index=False)
    common = ["fit", "visits.csv", SMALL, "--json", "--no-validate"]
    for flags, options in {
        ("--cluster", "patient", "--robust", "HC1"): {"cluster": "patient", "robust": "HC1"},
        ("--no-cluster", "--subset", "Age > 30"): {"cluster": False, "subset": "Age > 30"},
        ("--weights=w", "--weight-type=sampling"): {"weights": "w", "weight_type": "sampling"},
    }.items():
        printed = pd.DataFrame(json.loads(run(*common, *flags))["table"])
        pd.testing.assert_frame_equal(printed, ms.glm(SMALL, frame, **options).tidy())
    assert '--weight-type="frequency"' in run(*common, "--weights", "w", code=2)
    assert "not both" in run(*common, "--cluster", "patient", "--no-cluster", code=2)


def test_json_is_strict_under_separation(run):
    printed = run("fit", "example:heart", "AHD ~ I(Oldpeak > 4.3)", "--json", "--no-validate")
    row = json.loads(printed, parse_constant=pytest.fail)["table"][1]
    assert (row["estimate"], row["p_value"]) == ("Inf", None)


def test_a_european_file_with_options(run, liver, tmp_path):
    coded = liver.assign(disease=liver["disease"].map({"yes": 1, "no": 2}))
    coded.to_csv(tmp_path / "fetge à.csv", sep=";", decimal=",", index=False, na_rep="-99")
    options = ["--event", "1", "--na", "-99", "--prepare", "impute=mean,scale", "--no-validate"]
    printed = json.loads(run("fit", "fetge à.csv", "disease ~ .", *options, "--json"))
    fit = ms.glm("disease ~ .", liver, prepare=[ms.prep.impute("mean"), ms.prep.scale()])
    assert_allclose([row["estimate"] for row in printed["table"]], fit.coef)


def test_compare_and_describe(run):
    printed = json.loads(run("compare", "example:liver", SMALL, "--models", "glm,lda", "--json"))
    assert {row["model"] for row in printed["table"]} == {"glm", "lda", "baseline"}
    described = run("describe", "example:fetal_health", "--outcome", "fetal_health")
    assert "severe_decelerations" in described and "77.8%" in described


def test_predict_a_file_and_a_patient(run, liver, tmp_path):
    run("fit", "example:liver", SMALL, "--no-validate", "--save", "model.json")
    new = liver.head(4).assign(Age=[54, None, 30, 61])
    new.to_csv(tmp_path / "new.csv", index=False)
    expected = ms.glm(SMALL, liver).predict(new, interval="confidence")
    printed = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv")))
    assert printed["row"].tolist() == [1, 2, 3, 4]
    assert_allclose(printed[["probability", "conf_low", "conf_high"]], expected)
    run("predict", "model.json", "new.csv", "--out", "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), printed)

    patient = ["--set", "Age=54", "--set", "Gender=female", "--set", "Direct_Bilirubin=0.1"]
    out = run("predict", "model.json", *patient)
    assert all(f"{value:.3f}" in out for value in expected.iloc[0]) and "yes" in out
    assert "needs Direct_Bilirubin" in run("predict", "model.json", *patient[:4], code=2)
    assert "Did you mean 'Age'" in run("predict", "model.json", "--set", "age=5", code=2)
    assert "'old'" in run("predict", "model.json", "--set", "Age=old", *patient[2:], code=2)


def test_a_long_file_is_predicted_in_blocks(run, liver, tmp_path, monkeypatch):
    monkeypatch.setattr("modelsel.cli.prediction._BLOCK_ROWS", 100)
    liver["disease"] = liver["disease"].map({"no": "no", "yes": 'yes, "ill"'})
    liver["Age"] = liver["Age"].mask(liver.index == 250)
    fit = ms.glm(SMALL, liver)
    ms.save(fit, tmp_path / "model.json")
    liver.to_csv(tmp_path / "new.csv", index=False)
    printed = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv")))
    assert printed["row"].tolist() == list(range(1, 584))
    assert printed["class"].equals(fit.predict(liver, type="class"))
    assert_allclose(printed.iloc[:, 2:], fit.predict(liver, interval="confidence"), rtol=1e-13)
    liver.loc[449, "Age"] = float("inf")
    liver.to_csv(tmp_path / "new.csv", index=False)
    assert "row 450" in run("predict", "model.json", "new.csv", code=2)


def test_an_infinite_prediction_is_not_written_as_a_gap(capsys):
    write_csv(pd.DataFrame({"estimate": [float("inf"), None, 1e-300]}), None)
    assert capsys.readouterr().out == "row,estimate\n1,inf\n2,\n3,1e-300\n"


def test_the_cure_for_a_code_page_is_an_option(run, tmp_path):
    (tmp_path / "a.csv").write_bytes("věk,n\n1,2\n3,5\n".encode("cp1250"))
    (tmp_path / "b.csv").write_bytes("šťastný,n\n1,2\n3,5\n".encode("cp1250"))
    assert "--encoding=, such as 'cp1250'" in run("describe", "b.csv", code=2)
    assert "věk" in run("describe", "a.csv", "--encoding", "cp1250")


def test_a_tilde_can_start_a_file_name(run):
    run("fit", "example:liver", SMALL, "--no-validate", "--save", "~$model.json")
    assert "row,class" in run("predict", "~$model.json", "example:liver")


def test_chow_liu_from_a_file_with_no_header(run, tmp_path):
    codes = ms.datasets.breast_cancer().dropna().set_index("diagnosis").iloc[:, :3] // 4
    codes["last"] = (codes.index == "malignant").astype(int)
    codes.astype(int).to_csv(tmp_path / "codes.csv", header=False, index=False)
    run("fit", "codes.csv", "V4 ~ .", "--no-header", "--learner", "chow_liu", "--save", "m.json")
    out = run("predict", "m.json", "--set", "V1=2", "--set", "V2=2", "--set", "V3=")
    assert ["Class", "1"] in [line.split() for line in out.splitlines()]


def test_classes_stay_text_in_a_spreadsheet(run, heart, tmp_path):
    heart["Slope"] = heart["Slope"].map({"flat": "=1+1", "upsloping": "@x", "downsloping": "a"})
    heart.to_csv(tmp_path / "heart.csv", index=False)
    run("fit", "heart.csv", "Slope ~ Oldpeak", "--no-validate", "--save", "model.json")
    printed = pd.read_csv(io.StringIO(run("predict", "model.json", "heart.csv")))
    assert set(printed["class"]) == {"'=1+1", "'@x", "a"}
    assert_allclose(printed.filter(like="probability_").sum(axis=1), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "example:livre", "y ~ x"], "Did you mean 'liver'"),
        (["fit", "absent.csv", "y ~ x"], "no file"),
        (["fit", "example:liver", "disease ~ Agee"], "Did you mean 'Age'"),
        (["fit", "example:liver", "disease ~ Age +* Gender"], "^"),
        (["fit", "example:liver", SMALL, "--learner", "forrest"], "'forest'"),
        (["fit", "example:liver", SMALL, "--prepare", "pca"], "pca=5"),
        (["fit", "example:liver", SMALL, "--report", "report.pdf"], ".html or .docx"),
        (["fit", "example:liver", SMALL, "--save", "absent/model.json"], "no folder"),
        (["select", "example:liver", SMALL, "--method", "lasso", "--criterion", "aic"], "penalty"),
        (["fit", "example:heart", "Ca ~ Age"], '--family="multinomial"'),
        (["fit", "example:heart", "RestECG ~ Age"], "--folds=4"),
        (["predict", "absent.json", "--set", "a=1"], "Cannot read"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, arguments, message):
    err = run(*arguments, code=2)
    assert err.startswith("Error: ") and message in err


def test_no_output_overwrites_an_input(run, liver, tmp_path):
    liver.to_csv(tmp_path / "liver.csv")
    before = (tmp_path / "liver.csv").read_bytes()
    run("fit", "liver.csv", SMALL, "--no-validate", "--save", "model.json")
    assert "overwrite" in run("predict", "model.json", "liver.csv", "--out", "./liver.csv", code=2)
    assert "overwrite" in run("fit", "liver.csv", SMALL, "--save", "liver.csv", code=2)
    assert (tmp_path / "liver.csv").read_bytes() == before


def test_a_pipe_gets_any_name_whatever_the_code_page(heart, tmp_path):
    heart.rename(columns={"Age": "年齢 ≥"}).to_csv(tmp_path / "heart.csv", index=False)
    command = [sys.executable, "-m", "modelsel", "describe", tmp_path / "heart.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert "年齢 ≥".encode() in done.stdout


def test_help_loads_no_numerical_library():
    code = "import sys, modelsel.cli.commands; print({'numpy', 'pandas'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "set()"


@pytest.mark.parametrize("outcome", ["disease", "Albumin"])
def test_the_first_command_loads_no_slow_library(outcome):
    words = ["select", "example:liver", f"{outcome} ~ Age + Gender"]
    command = [sys.executable, "-X", "importtime", "-m", "modelsel", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pandas" in loaded and loaded.isdisjoint({"numba", "scipy.stats", "matplotlib"})


def test_the_groups_do_not_slip_into_the_model(run):
    options = ["--groups", "Age", "--no-validate"]
    assert "y ~ . - Age" in run("fit", "example:liver", "disease ~ .", *options, code=2)
    assert "Age" not in run("fit", "example:liver", "disease ~ . - Age", *options)


def test_advice_is_respelt_but_the_users_formula_is_not(run):
    fit = ("fit", "example:cirrhosis")
    assert "--horizon=" in run(*fit, MAYO, "--event", "death", "--horizon", "9999", code=2)
    assert "--censored=" in run(*fit, "Surv(days, stage) ~ age", code=2)
    typed = "Surv(days, event=status) ~ agee"
    assert f"    {typed}\n" in run(*fit, typed, code=2)


def test_options_for_reading_are_not_ignored_for_an_example(run):
    assert "no file" in run("describe", "example:heart", "--na", "233", code=2)


@pytest.mark.parametrize("command", ["effects", "proportional-odds", "kaplan-meier"])
def test_a_command_without_folds_refuses_their_options(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([command, "example:heart", "Ca ~ Sex", "--groups", "Age"])
    assert "give --cluster" in capsys.readouterr().err

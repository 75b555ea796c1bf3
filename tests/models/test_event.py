"""The event of two classes follows their meaning, or is asked for."""

import numpy as np
import pandas as pd
import pytest

import modelsel as ms

X = np.arange(12.0) % 5
EVIDENT = (
    "Died/Survived Disease/Healthy cases/controls Ja/Nein Checked/Unchecked Oui/Non Sí/No Sim/Não "
    "abnormal/normal malignant/benign Up/Down poor/good Deaths/Survivors Present/Absent +/- "
    "smoker/non-smoker Stroke/No_stroke Exposed/Unexposed Readmitted/NotReadmitted TRUE/FALSE "
    "unhealthy/healthy 1/0 Yes,daily/No"
)
DOUBTFUL = "A/B male/female 1/2 -1/1 success/failure survivor/non-survivor x/z yes/maybe <5/5"


def frame(first, second, name="result"):
    return pd.DataFrame({name: [first, second, second] * 4, "x": X})


@pytest.mark.parametrize("pair", EVIDENT.split())
def test_an_evident_event_holds_in_either_order_and_for_arrays(pair):
    event, other = pair.split("/")
    data = frame(event, other)
    for order in ([event, other], [other, event]):
        ordered = data.astype({"result": pd.CategoricalDtype(order)})
        assert ms.glm("result ~ x", ordered).event == event
    assert ms.roc(data["result"].tolist(), (data["result"] == event) + X / 10).auc == 1


@pytest.mark.parametrize("pair", DOUBTFUL.split())
def test_any_other_pair_asks(pair):
    data = frame(*pair.split("/"))
    for call in (ms.glm, ms.lm, ms.lasso):
        with pytest.raises(ms.ModelselError, match=r"give event=.* or event="):
            call("result ~ x", data)
    with pytest.raises(ms.ModelselError, match="give event="):
        ms.roc(data["result"], X)


@pytest.mark.parametrize(
    ("name", "classes", "event"),
    [
        ("survived", ("Died", "Survived"), "Survived"),
        ("is_female", ("female", "male"), "female"),
        ("no_show", ("No", "Yes"), "Yes"),
        ("case_control", ("case", "control"), "case"),
    ],
)
def test_the_name_of_the_outcome(name, classes, event):
    assert ms.glm(f"{name} ~ x", frame(*classes, name)).event == event


def test_a_name_that_contradicts_the_pair_asks():
    with pytest.raises(ms.ModelselError, match="give event="):
        ms.glm("survived_30d ~ x", frame("died", "survived", "survived_30d"))


def test_the_formula_outranks_the_words_and_event_outranks_the_formula():
    data = frame("dead", "alive")
    for left in (
        "relevel(result, 'dead')",
        "factor(result, levels = c('dead', 'alive'))",
        "C(result, Treatment('dead'))",
    ):
        assert ms.glm(f"{left} ~ x", data).event == "alive"
        assert ms.glm(f"{left} ~ x", data, event="dead").event == "dead"
    assert ms.glm("factor(result) ~ x", data).event == "dead"
    assert ms.glm("factor(result, labels = c('b', 'a')) ~ x", frame(0, 1)).event == "a"


def test_codes_behind_labels(tmp_path):
    def read(labels):
        path = tmp_path / "labelled.dta"
        frame(*labels).to_stata(path, write_index=False, value_labels={"result": labels})
        return ms.read(path)

    assert ms.glm("result ~ x", read({0: "Ward", 1: "ICU"})).event == "ICU"
    assert ms.glm("result ~ x", read({0: "Died", 1: "Survived"})).event == "Survived"
    assert ms.glm("result ~ x", read({1: "Died", 2: "Survived"})).event == "Died"
    with pytest.raises(ms.ModelselError, match="give event="):
        ms.glm("result ~ x", read({1: "Ward", 2: "ICU"}))

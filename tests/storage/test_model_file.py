import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.notes import Note
from modelsel.selection.search.fit import SearchFit
from modelsel.storage import model_file
from tests.kinds import (
    DRAWN,
    FOREIGN,
    IN_VERSION_1,
    SAVABLE,
    SINCE_VERSION_2,
    data_of,
    fit_of,
    said,
    saved,
)
from tests.support import dataset

VERSION_1 = Path(__file__).parent / "version1"
VERSION_2 = Path(__file__).parent / "version2"
# The rows that 0.1.0 prints for each of the first version's files.
AS_RELEASED = json.loads(VERSION_1.with_name("version1_tables.json").read_text())


@pytest.mark.parametrize("kind", SAVABLE)
def test_a_loaded_model_predicts_and_prints_the_same(kind, tmp_path):
    fit, data = fit_of(kind), data_of(kind)
    loaded = ms.load(saved(fit, tmp_path / "model.json"))
    assert_allclose(said(loaded, data), said(fit, data), 1e-13)
    assert repr(loaded) == repr(fit) and loaded.summaries.keys() <= fit.summaries.keys()
    assert not any(fit.summaries[name] for name in fit.summaries.keys() - loaded.summaries.keys())
    assert [Note.of(note).fact for note in loaded.notes] == [Note.of(n).fact for n in fit.notes]
    pd.testing.assert_frame_equal(loaded.tidy(), fit.tidy())
    theirs, ours = (ms.validate(each, data=data).tidy()["estimate"] for each in (loaded, fit))
    assert_allclose(theirs, ours, atol=1e-9)
    assert (
        saved(loaded, tmp_path / "again.json").read_bytes()
        == (tmp_path / "model.json").read_bytes()
    )


@pytest.mark.parametrize("kind", DRAWN)
def test_files_of_imputed_fits_still_open_whole(kind, tmp_path):
    path, data = VERSION_2 / f"{kind}.json", data_of(kind)
    loaded, fit = ms.load(path), fit_of(kind)
    assert np.corrcoef(loaded.predict(data), fit.predict(data))[0, 1] > 0.95
    assert loaded.table().subtitle[:2] == fit.table().subtitle[:2]
    again = json.loads(ms.save(loaded, tmp_path / "model.json").read_text())
    assert (again["version"], again["fit"]) == (2, json.loads(path.read_text())["fit"])


@pytest.mark.parametrize("kind", [kind for kind in SINCE_VERSION_2 if kind not in DRAWN])
def test_version_2_files_still_open_whole(kind, tmp_path):
    path, data = VERSION_2 / f"{kind}.json", data_of(kind)
    loaded = ms.load(path)
    assert_allclose(said(loaded, data), said(fit_of(kind), data), 1e-5, 1e-7)
    # A file that does not describe its predictors has no suited steps, and no row for a curve.
    fit, per = fit_of(kind), None
    if not loaded.spreads:
        fit, per = replace(fit, summaries={"shapes": {}}), 1
    assert loaded.table().rows == fit.table(per=per).rows
    assert loaded.explain() == fit.explain(per=per)
    again = json.loads(saved(loaded, tmp_path / "model.json").read_text())
    assert (again["version"], again["fit"]) == (2, json.loads(path.read_text())["fit"])


@pytest.mark.parametrize("kind", IN_VERSION_1)
def test_version_1_files_still_open(kind):
    loaded, data = ms.load(VERSION_1 / f"{kind}.json"), data_of(kind)
    assert_allclose(loaded.predict(data), fit_of(kind).predict(data), 1e-5, 1e-7)
    was_searched = isinstance(loaded, SearchFit)
    assert [list(row.cells) for row in loaded.table().rows] == AS_RELEASED[kind]
    assert any("ignore the search" in note for note in loaded.notes) == was_searched
    if was_searched:
        with pytest.raises(ms.ModelselError, match="training rows"):
            loaded.tidy(ci="selective")


@pytest.mark.parametrize("kind", IN_VERSION_1)
def test_version_1_files_lose_nothing(kind, tmp_path):
    stored = json.loads((VERSION_1 / f"{kind}.json").read_text())
    again = json.loads(ms.save(ms.load(VERSION_1 / f"{kind}.json"), tmp_path / "m").read_text())
    stored["fit"]["summaries"]["items"].setdefault("time_columns", None)
    assert (again["version"], again["fit"]) == (1, stored["fit"])


def test_a_version_1_file_keeps_what_was_then_the_default():
    """Of `state ~ .`: the second level as the event, a row counter, and weights of no type."""
    heart = dataset("heart")
    state = heart["AHD"].map({"Yes": "died", "No": "survived"}).astype(str)
    data = heart.assign(state=state, No=heart.index + 1, w=heart.index % 3 + 1)
    fit = ms.glm("state ~ Age + No", data, event="survived", weights="w", weight_type="precision")
    loaded = ms.load(VERSION_1 / "old_defaults.json")
    pd.testing.assert_frame_equal(loaded.tidy(), fit.tidy())
    assert_allclose(loaded.predict(data), fit.predict(data))
    assert_allclose(ms.roc(loaded, data).auc, ms.roc(fit, data).auc)


def test_a_file_of_start_stop_rows_still_opens_whole(tmp_path):
    """Without a horizon it is not among the kinds, which all predict unasked."""
    path, data = VERSION_2 / "cox_start_stop.json", dataset("survival/cgd")
    fit = ms.cox("Surv(tstart, tstop, status) ~ treat + age + steroids", data)
    loaded = ms.load(path)
    assert_allclose(loaded.predict(data, horizon=200), fit.predict(data, horizon=200), 1e-5)
    assert repr(loaded) == repr(fit) and loaded.cohort.cluster == "id"
    again = json.loads(ms.save(loaded, tmp_path / "model.json").read_text())
    assert (again["version"], again["fit"]) == (2, json.loads(path.read_text())["fit"])


def test_a_stored_model_knows_which_columns_held_times():
    loaded, data = ms.load(VERSION_1 / "dates.json"), data_of("dates")
    with pytest.raises(ms.ModelselError, match=r"'seen' holds numbers, but .* fitted to dates"):
        loaded.predict(data.assign(seen=2020))
    with pytest.raises(ms.ModelselError, match=r"'waited' holds dates, but .* to durations"):
        loaded.predict(data.assign(waited=data["seen"]))


def test_predicts_the_same_in_a_new_process(tmp_path):
    path = ms.save(fit_of("step"), tmp_path / "model.json")
    code = f"from modelsel import *; print(load({str(path)!r}).predict(datasets.heart()).tolist())"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert json.loads(printed.stdout) == fit_of("step").predict(ms.datasets.heart()).tolist()


def test_the_file_holds_no_rows(heart, tmp_path):
    def size(frame):
        return ms.save(ms.step("AHD ~ Age + Sex", frame), tmp_path / "model.json").stat().st_size

    assert size(pd.concat([heart] * 50)) < size(heart) + 100


def test_what_needs_the_rows_says_so():
    loaded = ms.load(VERSION_1 / "logistic.json")
    for use in (ms.validate, ms.roc, ms.anova, lambda fit: fit.fitted, lambda fit: fit.statsmodels):
        with pytest.raises(ms.ModelselError, match="training rows"):
            use(loaded)


@pytest.mark.parametrize("kind", FOREIGN)
def test_scikit_learn_objects_are_refused(kind, tmp_path):
    with pytest.raises(ms.ModelselError, match=r"pickle contains the patients' data"):
        ms.save(fit_of(kind), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_intervals_as_classes(heart, tmp_path):
    heart["band"] = pd.cut(heart["Age"], 3)
    fit = ms.glm("band ~ MaxHR", heart)
    loaded = ms.load(ms.save(fit, tmp_path / "model.json"))
    assert ms.confusion(loaded, heart).accuracy == ms.confusion(fit).accuracy


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = ms.save(fit_of("logistic"), tmp_path / "model.json")
    before = path.read_bytes()

    def disk_full(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(ms.ModelselError, match="No space"):
        ms.save(fit_of("gamma"), path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "not a modelsel model"),
        (lambda text: "[" * 100_000, "not a modelsel model"),
        (lambda text: '{"name": "package"}', "not a modelsel model"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "upgrade modelsel"),
        (lambda text: text.replace('"Age"', '"Aged"'), "damaged or was edited"),
    ],
)
def test_bad_files(change, message, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(change((VERSION_1 / "logistic.json").read_text()))
    with pytest.raises(ms.ModelselError, match=message):
        ms.load(path)


def test_reindenting_does_no_harm(tmp_path):
    path = tmp_path / "model.json"
    document = json.loads((VERSION_1 / "logistic.json").read_text())
    path.write_text(json.dumps(document, indent=2), encoding="utf-8-sig", newline="\r\n")
    assert ms.load(path).nobs == fit_of("logistic").nobs


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


JUNK = [None, -1, 10**30, 0.5, "", "eval", [], [[]], {}, {"type": "system"}, {"type": "Family"}]


@settings(max_examples=150)
@given(kind=st.sampled_from(list(SAVABLE)), place=st.integers(0), junk=st.sampled_from(JUNK))
def test_a_forged_file_loads_as_a_fit_or_is_refused(kind, place, junk, tmp_path):
    folder = VERSION_1 if kind in IN_VERSION_1 else VERSION_2
    document = json.loads((folder / f"{kind}.json").read_text())
    spots = list(places(document["fit"]))
    node, key = spots[place * 7919 % len(spots)]
    node[key] = junk
    document["sha256"] = model_file._digest(document["fit"])
    path = tmp_path / "model.json"
    path.write_text(json.dumps(document))
    try:
        loaded = ms.load(path)
    except ms.ModelselError as error:
        assert "damaged" in str(error)
    else:
        assert repr(loaded)


@pytest.mark.parametrize("kind", ["logistic", "chow_liu", "lasso_classes", "cox", "imputed"])
def test_a_loaded_model_knows_its_own_rows_in_any_order(kind, tmp_path):
    loaded, data = ms.load(saved(fit_of(kind), tmp_path / "model.json")), data_of(kind)
    outcome = loaded.procedure.formula.response_variables[0]
    others = data.assign(**{outcome: data[outcome].to_numpy()[::-1]})
    for rows, is_own in ((data[::-1].reset_index(drop=True), True), (others, False)):
        notes = ms.validate(loaded, data=rows).notes
        assert any("this is no validation" in note for note in notes) == is_own

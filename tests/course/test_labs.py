"""The notebooks that students run. Render `slides` first."""

import re
from copy import deepcopy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.labs

SLIDES = Path(__file__).parents[2] / "slides"
NAMES = sorted(source.stem for source in SLIDES.glob("[0-9]*.qmd"))


def rendered(name):
    path = SLIDES / "_output" / "labs" / f"{name}.ipynb"
    assert path.exists(), "First run: modelsel render slides"
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run every cell in an empty folder, and give the verdict of each check."""
    monkeypatch.delenv("MPLBACKEND", raising=False)

    def verdicts(notebook):
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        assert [each.text for each in outputs if "Warning" in each.get("text", "")] == []
        return [printed(cell).splitlines()[-1] for cell in tagged(notebook, "check")]

    return verdicts


@pytest.mark.parametrize("name", NAMES)
def test_the_solutions_pass_every_check(name, run):
    verdicts = run(rendered(f"{name}-solutions"))
    assert len(verdicts) >= 6 and set(verdicts) == {"Right."}


@pytest.mark.parametrize("name", NAMES)
def test_blanks_get_not_yet_and_nonsense_gets_not_quite(name, run):
    lab = rendered(name)
    exercises, checks = deepcopy(tagged(lab, "exercise")), deepcopy(tagged(lab, "check"))
    for exercise, check in zip(exercises, checks, strict=True):
        code = exercise.source.replace("raise NotImplementedError", "return -1")
        exercise.source = code.replace("= ...", "= -1")
        exercise.id, check.id = f"{exercise.id}-again", f"{check.id}-again"
        lab.cells += [exercise, check]
    verdicts = [verdict.partition(".")[0] for verdict in run(lab)]
    assert verdicts == ["Not yet"] * len(checks) + ["Not quite"] * len(checks)


@pytest.mark.parametrize("name", NAMES)
def test_the_code_on_the_slides_runs_without_what_they_hide(name, run):
    source = (SLIDES / f"{name}.qmd").read_text(encoding="utf-8")
    cells = re.findall(r"^```\{python\}\n(.*?)^```", source, re.MULTILINE | re.DOTALL)
    shown = [code for code in cells if not re.search(r"#\| (echo|include): false", code)]
    assert "import modelsel" in shown[0]
    run(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, shown))))

"""From a lab's script to its two notebooks."""

from pathlib import Path
from runpy import run_path

import nbformat
import pytest

SLIDES = Path(__file__).parents[2] / "slides"
MAKER = run_path(str(SLIDES / "publish" / "notebooks.py"))
checking = run_path(str(SLIDES / "labs" / "checks.py"))["checking"]

EXERCISE = '''
# A hint.
total = sum(
    [1, 2]  # secret
)


def double(x):
    """Twice x."""
    # secret
    secret = 2
    return secret * x


def bare(x):
    return x  # secret
'''
BLANKED = '''\
# A hint.
total = ...


def double(x):
    """Twice x."""
    raise NotImplementedError


def bare(x):
    raise NotImplementedError'''


def test_an_exercise_keeps_its_hints_and_loses_its_answers():
    assert MAKER["blanked"](EXERCISE) == BLANKED


@pytest.mark.parametrize("code", ["print(42)", "a, b = 1, 2", "table['x'] = 1"])
def test_what_cannot_be_blanked_is_refused(code):
    with pytest.raises(ValueError, match="only define names"):
        MAKER["blanked"](code)


@pytest.mark.parametrize("deck", sorted(SLIDES.glob("[0-9]*.qmd")), ids=lambda deck: deck.stem)
def test_each_lecture_has_a_lab_that_gives_nothing_away(deck):
    source = SLIDES / "labs" / f"{deck.stem}.py"
    lab, solved = (MAKER["notebook"](source, solved=each) for each in (False, True))
    nbformat.validate(lab)
    nbformat.validate(solved)
    given = {cell.source for cell in lab.cells}
    withheld = [cell for cell in solved.cells[1:] if cell.source not in given]
    script = source.read_text(encoding="utf-8")
    assert len(withheld) == script.count("# %% exercise") + script.count("] solution") > 10


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [(2, "Right."), (3, "Not quite. Halve it."), ("2", "gave TypeError"), (..., "Not yet.")],
)
def test_a_check_gives_a_verdict_and_no_error(answer, verdict, capsys):
    with checking(answer):
        assert answer + 1 == 3, "Halve it."
    assert verdict in capsys.readouterr().out

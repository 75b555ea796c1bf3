"""A sample of the cross of features. `benchmarks/cross.py` runs all of it."""

import pytest

import modelsel as ms
from tests.cross.cells import covering, every_cell, refusal
from tests.cross.checks import QUESTIONS, Trial

FITTED = [cell for cell in every_cell() if not refusal(cell)]
REFUSED = [cell for cell in every_cell() if refusal(cell)]
SLOW = ("validate", "folds", "bootstrap", "compare", "report", "diagnostics", "effect_plot")
SLOW += ("plot", "forest", "crude", "update", "nested", "shrink", "nomogram")
QUICK = [verb for verb in QUESTIONS if verb not in SLOW]
# Any two features meet in one of these cells, which take the verbs in turn.
SAMPLE = list(enumerate(covering(FITTED)))


@pytest.mark.parametrize("cell", covering(REFUSED), ids=str)
def test_what_has_no_right_answer_is_refused(cell):
    with pytest.raises(ms.ModelselError, match=refusal(cell)):
        cell.fit()


@pytest.mark.parametrize(("turn", "cell"), SAMPLE, ids=[str(cell) for _, cell in SAMPLE])
def test_answers_meet_their_identities(turn, cell):
    trial, slow = Trial(cell), SLOW[turn // 5 % len(SLOW) :][: turn % 5 == 0]
    faults = {verb: trial.faults(verb) for verb in {"tidy", *QUICK[turn % len(QUICK) :][:1], *slow}}
    assert {verb: found for verb, found in faults.items() if found} == {}

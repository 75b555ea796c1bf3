"""What every kind of fit promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from tests.kinds import KINDS, data_of, fit_of

pytestmark = pytest.mark.parametrize("kind", KINDS)


def predicted(fit, new=None):
    return fit.predict(new, type="class" if fit.outcome.classes else "response")


def test_predictions_follow_the_rows_and_need_only_the_models_columns(kind):
    fit, data = fit_of(kind), data_of(kind)
    own = predicted(fit)
    assert len(own) == fit.nobs and own.notna().all()
    shuffled = data.loc[own.index, list(fit.model.pipeline.inputs)].sample(frac=1, random_state=0)
    pd.testing.assert_series_equal(predicted(fit, shuffled), own[shuffled.index])
    pd.testing.assert_series_equal(predicted(fit, shuffled[:1]), own[shuffled.index[:1]])


def test_probabilities_are_probabilities(kind):
    fit = fit_of(kind)
    if kind == "perceptron":
        with pytest.raises(ms.ModelselError, match='type="class"'):
            fit.predict()
    elif fit.kind.compared:
        assert_allclose(fit.predict().sum(axis=1), 1)
    elif fit.kind.gives_risks:
        assert fit.predict().between(0, 1).all()
    else:
        assert np.isfinite(fit.predict()).all()


def test_pickles(kind):
    fit = fit_of(kind)
    pd.testing.assert_series_equal(predicted(pickle.loads(pickle.dumps(fit))), predicted(fit))


def test_displays(kind):
    fit = fit_of(kind)
    assert max(map(len, repr(fit).splitlines())) <= 80
    assert fit.outcome.label in fit.table().title
    assert "<table" in fit._repr_mimebundle_()["text/html"]
    assert len(fit.tidy()) > 0
    assert all(note.endswith(".") for note in fit.notes)


def test_compare_gives_the_figures_of_validate(kind):
    fit, options = fit_of(kind), {"folds": 3, "repeats": 1}
    alone = ms.validate(fit, **options).tidy().set_index("metric")["estimate"]
    together = ms.compare({"one": fit, "other": fit}, **options).tidy()
    together = together.query("model == 'one'").set_index("metric")["estimate"]
    shared = alone.index.intersection(together.index)
    assert len(shared) >= 2 and alone.notna().all()
    assert_allclose(together[shared], alone[shared])

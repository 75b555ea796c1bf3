"""Each kind of model and search refuses what is past its limit, and obeys Ctrl-C."""

import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import modelsel as ms
from modelsel.core import fit as core_fit
from modelsel.solvers.matched import kernels, sets
from tests.cross.cells import Cell


def noise(rows, columns, **kinds):
    codes = {name: np.arange(rows) % count for name, count in kinds.items()}
    x = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.concat([pd.DataFrame(x).add_prefix("x"), pd.DataFrame(codes)], axis=1)


@pytest.mark.parametrize(
    ("formula", "kinds", "options", "reason"),
    [
        ("g ~ x0", {"g": 51}, {"family": "ordinal"}, "more than 50"),
        ("Surv(exp(x1), g) ~ x0", {"g": 13}, {}, "13 different values"),
        ("x0 ~ (x1 + x2 + x3 + x4 + x5 + x6 | g)", {"g": 9}, {}, "7 effects"),
        ("y ~ x0 + strata(g)", {"y": 2, "g": 3}, {}, "too large for the exact"),
    ],
)
def test_a_model_past_its_limit_is_refused_before_training(
    monkeypatch, formula, kinds, options, reason
):
    monkeypatch.delattr(core_fit, "train")
    with pytest.raises(ms.ModelselError, match=reason):
        ms.glm(formula, noise(20_000, 7, **kinds), **options)


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (ms.subsets, {"method": "swap"}),
        (ms.lasso, {"l1_ratio": 0}),
        (ms.lasso, {"penalty": "adaptive"}),
    ],
)
def test_a_search_that_needs_a_huge_dense_matrix_is_refused(function, options):
    with pytest.raises(ms.ModelselError, match="up to 3,000"):
        function("g ~ .", noise(60, 3001, g=3), family="ordinal", **options)


def test_too_many_incomplete_columns_and_too_many_groups_are_refused():
    rows = noise(600, 502, g=201)
    gappy = rows.mask(np.eye(*rows.shape, dtype=bool)).drop(columns="g")
    with pytest.raises(ms.ModelselError, match="up to 500 columns with gaps"):
        ms.lm("x0 ~ .", gappy, prepare=[ms.prep.impute()])
    with pytest.raises(ms.ModelselError, match="limit of 200"):
        ms.effects(ms.lm("x0 ~ x1", rows), by="factor(g)")


def test_large_matched_sets_are_walked_a_few_at_a_time(monkeypatch):
    cell, calls, walk = Cell("matched", None, None, "dropped", None), [], kernels.walk
    whole = cell.fit().tidy()
    monkeypatch.setattr(sets, "_BETWEEN_INTERRUPTS", 200)
    monkeypatch.setattr(kernels, "walk", lambda *given: calls.append(len(given[2])) or walk(*given))
    pd.testing.assert_frame_equal(cell.fit().tidy(), whole)
    assert 0 < max(calls) < 15


def fitted(outcome, search=None, gaps="dropped", **options):
    return lambda: Cell(outcome, None, None, gaps, search, "curved").fit(**options).tidy()


JOBS = {
    "effects": lambda: ms.effects(Cell("survival", None, None, "dropped", None).fit()).tidy(),
    "imputation": fitted("binary", gaps="imputed"),
    "swap": fitted("binary", "swap"),
    "mcp": fitted("binary", "lasso", penalty="mcp"),
    **{name: fitted(name, "step") for name in ("survival", "ordinal", "matched", "mixed_binary")},
}


@pytest.mark.skipif(os.name != "posix", reason="needs a timer that signals")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c_stops_the_job_and_leaves_nothing_behind(name):
    expected, threads = JOBS[name](), threading.active_count()
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for delay in (0.002, 0.01, 0.03):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, delay, 1)  # again, if a finaliser hears it
                for _ in range(3000):  # enough to outlast several of those seconds
                    JOBS[name]()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert_allclose(JOBS[name]()["estimate"], expected["estimate"], rtol=1e-12)
    assert threading.active_count() <= threads

import multiprocessing
import os
import time
from contextlib import contextmanager

import joblib
import pytest

import modelsel as ms
from modelsel.assess import parallel


@pytest.fixture
def eager(monkeypatch):
    """Any job counts as long enough for processes."""
    monkeypatch.setattr(parallel, "_workers_pay", lambda workers, *_: workers > 1)


def validated(**options):
    fit = ms.glm("AHD ~ Age + Sex + MaxHR + Chol", ms.datasets.heart())
    return ms.validate(fit, folds=4, repeats=2, **options).tidy()


def test_small_jobs_start_no_process():
    assert set(parallel.run(lambda _: os.getpid(), 50, 2, "")) == {os.getpid()}


def test_work_that_will_follow_and_waiting_workers_both_tip_the_balance(monkeypatch):
    monkeypatch.setattr(parallel, "_last_used", {})
    two_seconds = {"workers": 2, "elapsed": 1.0, "done": 10, "left": 40}
    assert not parallel._workers_pay(**two_seconds)
    assert parallel._workers_pay(**two_seconds | {"left": 140})
    parallel._last_used[2] = time.monotonic()
    assert parallel._workers_pay(**two_seconds)


def test_processes_give_the_same_numbers(eager):
    assert validated(n_jobs=2).equals(validated(n_jobs=1))
    assert os.getpid() not in parallel.run(lambda _: os.getpid(), 6, 2, "")[2:]


def test_an_interrupt_leaves_no_worker(eager, monkeypatch):
    def advance(n=0):
        if n:
            raise KeyboardInterrupt

    monkeypatch.setattr(parallel, "progress", contextmanager(lambda *_: (yield advance)))
    with pytest.raises(KeyboardInterrupt):
        parallel.run(lambda index: time.sleep(60 * (index > 2)), 8, 2, "")
    assert not [child for child in multiprocessing.active_children() if "Loky" in child.name]


def test_dask_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, protocol="tcp", **local
        ) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        found = validated()
        workers = parallel.run(lambda _: distributed.get_worker().address, 4, None, "")
    assert all(address.startswith("tcp://127.0.0.1") for address in workers)
    assert found.equals(validated())

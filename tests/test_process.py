"""The package as a guest: in threads, pipes and notebooks, and beside the user's own frame."""

import errno
import io
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import modelsel as ms
from modelsel.assess import parallel
from modelsel.cli import main
from modelsel.display.charts.canvas import canvas
from modelsel.prep.sklearn_steps import running
from modelsel.process import caught_warnings
from modelsel.solvers.blocks import blas_suited_to

FIT = ["fit", "example:heart", "AHD ~ Age", "--folds", "2"]


def python(arguments, folder, stdout):
    environment = os.environ | {"PYTHONPATH": str(Path(ms.__file__).parents[1])}
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": folder, "env": environment}
    return subprocess.run([sys.executable, *arguments], stdout=stdout, **options)


def settings():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return pools, dict(mpl.rcParams), list(warnings.filters), warnings.showwarning


@pytest.fixture
def left_as_found(heart):
    ms.learn("AHD ~ Age", heart, "knn").plot()  # Imports add libraries and filters.
    ms.glm("AHD ~ Age", heart)
    with ThreadPoolExecutor(1) as pool:  # The thread that sets a limit would keep control of it.
        limit = pool.submit(threadpool_limits, 2, "blas").result()
    before = settings()
    yield
    after = settings()
    with limit:
        assert after == before


def within(context):
    def hold(work):
        with context():
            work()

    return hold


@pytest.mark.parametrize(
    "hold",
    [
        lambda work: parallel.run(lambda _: work(), 1, 1, ""),
        within(lambda: blas_suited_to(np.ones((1000, 10)))),
        within(lambda: running(None)),
        within(canvas),
    ],
    ids=["resamples", "fit", "scikit-learn", "chart"],
)
def test_the_first_thread_in_may_be_the_first_out(left_as_found, hold):
    first_in, second_in = threading.Event(), threading.Event()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(hold, lambda: (first_in.set(), second_in.wait(0.3)))
        first_in.wait(10)
        pool.submit(hold, lambda: (second_in.set(), first.result())).result()


def test_files_read_on_two_threads_leave_the_filters_alone(left_as_found, tmp_path, monkeypatch):
    (file := tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    parse, first_in, second_in = pd.read_csv, threading.Event(), threading.Event()

    def overlapping(*arguments, **options):
        if first_in.is_set():
            second_in.set()
            first.result()
        first_in.set()
        second_in.wait(10)
        return parse(*arguments, **options)

    monkeypatch.setattr(pd, "read_csv", overlapping)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(ms.read, file)
        first_in.wait(10)
        assert ms.read(file).equals(first.result())


def test_reports_on_four_threads_are_the_report_on_one(left_as_found, heart, tmp_path):
    def figures(name):
        fit = ms.glm("AHD ~ Age + Sex", heart)
        ms.report(fit, tmp_path / name, validation=ms.validate(fit, folds=2, repeats=1))
        page = (tmp_path / name).read_text(encoding="utf-8")
        return [part.partition('"')[0] for part in page.split('src="data:')[1:]]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(figures, ["a.html", "b.html", "c.html", "d.html"])
    assert first and others == [first] * 3


def test_each_thread_hears_its_own_warnings():
    together = threading.Barrier(2)

    def heard(text):
        with caught_warnings() as caught:
            together.wait(10)
            warnings.warn(text, stacklevel=1)
            together.wait(10)
        return list(map(str, caught))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(heard, "ab")) == [["a"], ["b"]]


@pytest.mark.parametrize("both", [False, True])
def test_files_are_written_though_the_reader_has_left(tmp_path, monkeypatch, capsys, both):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EPIPE, "Broken pipe")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdout", Closed())
    monkeypatch.setattr(sys, "stderr", Closed() if both else sys.stderr)
    with pytest.raises(SystemExit, match="1"):
        main([*FIT, "--report", "r.html", "--save", "m.json"])
    assert "Odds ratio" in Path("r.html").read_text(encoding="utf-8") and ms.load("m.json")
    assert both or capsys.readouterr().err.endswith("Wrote the report to r.html\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], [*FIT, "--no-validate", "--save", "m.json"]])
def test_a_full_disk_gives_one_message(tmp_path, arguments):
    with Path("/dev/full").open("w") as full:
        ended = python(["-m", "modelsel", *arguments], tmp_path, full)
    *saved, message = ended.stderr.splitlines()
    assert ended.returncode == 2 and "No space left" in message
    assert len(saved) == (tmp_path / "m.json").exists() == ("--save" in arguments)


def test_a_notebook_shows_the_users_line_and_the_message(tmp_path):
    line = 'ms.glm("y ~ agee", {"y": [0, 1], "age": [3, 4]})'
    cell = f"import modelsel as ms\n{line}"
    shell = ["-m", "IPython", f"--ipython-dir={tmp_path}", "--no-term-title", "-c", cell]
    called, message, *rest = python(shell, tmp_path, subprocess.PIPE).stdout.strip().splitlines()
    assert called == f"Line 2: {line}" and message.endswith("Did you mean 'age'?")
    assert len(rest) <= 2


@pytest.mark.parametrize("rows", [60, 30_000])
@pytest.mark.parametrize("fitter", [ms.glm, ms.step, lambda *given: ms.learn(*given, "lda")])
def test_a_fit_is_safe_from_later_edits_to_the_frame(fitter, rows):
    def made():
        random = np.random.default_rng(0)
        frame = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x")
        frame["y"] = (frame["x0"] > random.normal(size=rows)).astype(float)
        frame["arm"] = pd.Categorical(np.resize(["a", "b"], rows))
        return frame.assign(site=np.arange(rows) % 6)

    frame, formula = made(), "y ~ . - site"
    edited, untouched = fitter(formula, frame), fitter(formula, made())
    frame.loc[:20, ["x0", "x3", "y"]] = 1.0
    frame.loc[:20, "arm"], frame.loc[:20, "site"] = "b", 0
    frame["x1"] *= 2
    for use in (
        lambda fit: fit.predict(),
        lambda fit: fit.update().predict(),
        lambda fit: ms.validate(fit, groups="site", folds=2, repeats=1).tidy(),
    )[: 3 if rows < 100 else 2]:
        assert use(edited).equals(use(untouched))

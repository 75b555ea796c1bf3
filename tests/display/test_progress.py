import io
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from modelsel.display import progress as module
from modelsel.display.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def work():
    with progress(4, "[red]Outer") as advance:
        advance(2)
        with progress(None, "Inner") as inner:
            inner()


def written(monkeypatch, job, *, stream=Terminal, patience=0):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(module, "_PATIENCE", patience)
    job()
    return sys.stderr.getvalue()


def test_only_the_outer_bar_shows_and_it_is_erased(monkeypatch):
    text = written(monkeypatch, work)
    assert "[red]Outer" in text
    assert "2/4" in text
    assert "Inner" not in text
    assert text.endswith(" \r")


def test_no_bar_for_quick_work_files_workers_or_quarto(monkeypatch):
    assert not written(monkeypatch, work, patience=1e6)
    assert not written(monkeypatch, work, stream=io.StringIO)
    with ThreadPoolExecutor(1) as pool:
        assert not written(monkeypatch, lambda: pool.submit(work).result())
    monkeypatch.setenv("QUARTO_FIG_FORMAT", "png")
    assert not written(monkeypatch, work)


def test_an_interrupted_bar_makes_way_for_the_next(monkeypatch):
    def interrupted():
        with pytest.raises(KeyboardInterrupt), progress(None, "First") as advance:
            advance()
            raise KeyboardInterrupt
        work()

    assert "Outer" in written(monkeypatch, interrupted)

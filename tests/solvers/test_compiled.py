import runpy
from typing import NamedTuple

import numba
import numpy as np
import pytest

from modelsel.solvers import compiled
from modelsel.solvers.compiled.parts import by_reference, part

SOURCE = "from modelsel.solvers.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"


def test_compiling_is_announced_only_when_the_cache_misses(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    script = tmp_path / "twice.py"
    script.write_text(SOURCE)
    for announcements in (1, 0):
        monkeypatch.setattr(compiled._NOTICE, "silent", False)
        assert runpy.run_path(str(script), run_name="__main__")["twice"](2) == 4
        assert capsys.readouterr().err.count("once per installation") == announcements


def test_a_kernel_with_nowhere_to_be_cached_still_runs(monkeypatch, capsys):
    monkeypatch.setattr(compiled._NOTICE, "silent", False)
    monkeypatch.setattr(compiled._NOTICE, "message", "")
    names = {}
    exec(SOURCE, names)  # With no file behind it, numba finds no place for a cache.
    assert names["twice"](2) + names["twice"](0.5) == 5
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR") == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_spoilt_cache_is_compiled_again_once(tmp_path, monkeypatch, suffix, share):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    script = tmp_path / "twice.py"
    script.write_text(SOURCE)

    def hits():
        twice = runpy.run_path(str(script), run_name="__main__")["twice"]
        assert twice(2) == 4
        return twice.stats.cache_hits.total()

    hits()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert [hits(), hits()] == [0, 1]


@by_reference
class Shelf(NamedTuple):
    scale: float
    values: np.ndarray


@part
def _ends(values) -> tuple[float, float]:
    return values[0], values[-1]


@part
def _stretch(shelf, skipped) -> None:
    first, last = _ends(shelf.values)
    if skipped is None:
        shelf.values[1] = shelf.scale * (last - first)


def test_parts_are_compiled_into_each_kernel_that_calls_them():
    stretch = numba.njit(lambda shelf, skipped: _stretch(shelf, skipped), _nrt=False)
    for skipped, expected in ((True, 0), (None, 12)):
        stretch(shelf := Shelf(3.0, np.array([1.0, 0, 5])), skipped)
        assert shelf.values.tolist() == [1, expected, 5]
    assert numba.njit(lambda values: _ends(values))(np.arange(3)) == (0, 2)

import sys
from types import SimpleNamespace

import pandas as pd
import pytest

import modelsel as ms

FRAME = pd.DataFrame({"n": [3, 40], "share": [0.126, None], "word": ["<b>", None]})


def test_a_frame_keeps_whole_numbers_and_leaves_gaps_blank():
    table = ms.Table.from_frame(FRAME, digits=2)
    assert [row.cells for row in table.rows] == [("3", "0.13", "<b>"), ("40", "", "")]
    assert [header.align for header in table.headers] == ["right", "right", "left"]


@pytest.mark.parametrize("name", [None, "n"])
def test_an_index_of_labels_comes_first(name):
    table = ms.Table.from_frame(FRAME.set_axis(pd.Index(["a", "b"], name=name)))
    assert (table.headers[0].text, table.rows[1].cells[:2]) == (name or "", ("b", "40"))


def test_upper_levels_of_columns_become_spanners():
    table = ms.Table.from_frame(FRAME.groupby("word")[["n"]].agg(["min", "max"]))
    headings = [(header.spanner, header.text) for header in table.headers]
    assert headings == [("", "word"), ("n", "min"), ("n", "max")]


def test_only_a_frame_is_taken():
    with pytest.raises(ms.ModelselError, match="needs a pandas frame, not Series"):
        ms.Table.from_frame(FRAME["n"])


def test_show_prints_in_a_script_and_displays_in_a_kernel(capsys, monkeypatch):
    result, shown = ms.describe(FRAME), []
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    result.show()
    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=shown.append))
    result.show()
    assert (capsys.readouterr().out, shown) == (f"{result}\n\n", [result.table()])

"""Sentences and captions in Jupyter and Quarto."""

import json
import sys
from types import SimpleNamespace

import pytest

import modelsel as ms
from modelsel.display import Prose
from modelsel.display.host import has_caption

DOCUMENT = """```{python}
#| label: tbl-first
#| tbl-cap: Odds ratios
fit.table()
```

```{python}
fit.table()
```

```{python}
#| tbl-cap: More
fit.table()
other
```
"""


def test_sentences_are_paragraphs_and_stay_text(heart, monkeypatch):
    assert isinstance(ms.glm("AHD ~ Age", heart).explain(), Prose)
    prose = Prose("<b> rises.\n1. *Falls*.")
    assert "<p>&lt;b&gt; rises.</p><p>1. *Falls*.</p>" in prose._repr_mimebundle_()["text/html"]
    monkeypatch.setenv("QUARTO_FIG_FORMAT", "png")
    assert prose._repr_mimebundle_()["text/markdown"] == "\\<b\\> rises.\n\n1\\. \\*Falls\\*."


@pytest.mark.parametrize(
    ("run_so_far", "expected"),
    [
        (["fit.table()"], True),
        (["fit.table()", "fit.table()"], False),
        (["fit.table()\nother"], True),
        (["other"], False),
    ],
)
def test_a_cells_caption_is_found_by_its_code_and_turn(run_so_far, expected):
    assert has_caption(DOCUMENT, run_so_far) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("paper.qmd", DOCUMENT),
        ("paper.py", "# %%\n# | tbl-cap: Odds ratios\nfit.table()\n\n# %%\nfit.table()\n"),
        (
            "paper.ipynb",
            json.dumps(
                {"cells": [{"source": [x, "fit.table()"]} for x in ("#| tbl-cap: A\n", "")]}
            ),
        ),
    ],
)
def test_a_caption_replaces_the_title(heart, monkeypatch, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    for key, value in {
        "FIG_FORMAT": "png",
        "DOCUMENT_PATH": tmp_path,
        "DOCUMENT_FILE": name,
    }.items():
        monkeypatch.setenv(f"QUARTO_{key}", str(value))
    table, history = ms.glm("AHD ~ Age", heart).table(), []
    shell = SimpleNamespace(history_manager=SimpleNamespace(input_hist_raw=history))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    for is_titled in (False, True):
        history.append("fit.table()")
        assert (table.title in table._repr_mimebundle_()["text/markdown"]) == is_titled

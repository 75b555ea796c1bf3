"""Where the output is going: a terminal, a notebook or a Quarto document."""

import json
import os
import re
import sys
from pathlib import Path

# A cell's options, as "#| tbl-cap: ...", after the line that opens it in a document or a script.
_CELL_START = r"^[ \t]*(?:```+ *\{python.*|# *%%.*)\n((?:[ \t]*(?:# ?\|.*)?\n)*)"
_CELL_END = r"\s*(?:^[ \t]*(?:```|# *%%)|\Z)"
_CAPTION = re.compile(r"^[ \t]*# ?\| *tbl-cap *:", re.MULTILINE)


def in_quarto() -> bool:
    """Whether this process runs the code of a document that Quarto is rendering."""
    return "QUARTO_FIG_FORMAT" in os.environ


def cell_has_caption() -> bool:
    """Whether the Quarto cell that is running has a `tbl-cap`.

    Quarto keeps a cell's options from the kernel, so they are looked up in the document.
    """
    folder, name = (os.environ.get(f"QUARTO_DOCUMENT_{each}", "") for each in ("PATH", "FILE"))
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if not (shell and (path := Path(folder, name)).is_file()):
        return False
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        text = "".join(f"# %%\n{''.join(cell['source'])}\n" for cell in json.loads(text)["cells"])
    return has_caption(text, shell.history_manager.input_hist_raw)


def has_caption(document: str, run_so_far: list[str]) -> bool:
    """For the last of the cells that have run. Cells with the same code are told apart by order."""
    code = run_so_far[-1]
    lines = r"\s+".join(map(re.escape, code.split()))
    options = re.findall(rf"{_CELL_START}[ \t]*{lines}(?={_CELL_END})", document, re.MULTILINE)
    turn = run_so_far.count(code) - 1
    return bool(options) and _CAPTION.search(options[turn % len(options)]) is not None


def show(output: object) -> None:
    """Print it in a script, and typeset it in a notebook or a Quarto document."""
    if "ipykernel" in sys.modules:
        from IPython.display import display

        display(output)
    else:
        print(output, end="\n\n")  # noqa: T201


def is_watched() -> bool:
    """Whether someone sees standard error as it is written, on a terminal or in a notebook."""
    if sys.stderr is None or in_quarto():
        return False
    return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()

"""Where the output is going: a terminal, a notebook or a Quarto document."""

import os
import sys


def in_quarto() -> bool:
    """Whether this process runs the code of a document that Quarto is rendering."""
    return "QUARTO_FIG_FORMAT" in os.environ


def is_watched() -> bool:
    """Whether someone sees standard error as it is written, on a terminal or in a notebook."""
    if sys.stderr is None or in_quarto():
        return False
    return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()

"""A lab's script as the student's notebook, or as the worked solutions.

The script is in percent format, and is itself the solutions. A word after `# %%` marks a cell:
the student gets an `exercise` with its answers blanked, a `check` folded away, and no `solution`.
"""

import ast
import re
from pathlib import Path

from nbformat import NotebookNode, v4

_CELL = re.compile(r"^# %%(.*)\n", re.MULTILINE)
_IMPORT = "from checks import checking\n"
_FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}  # for Colab, and for Jupyter
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_HOW = """\
This lab needs modelsel. If you lack it, put the course's `modelsel.zip` beside this notebook (on \
Colab, in the Files panel), and run `%pip install modelsel.zip` in a new cell.

In each exercise, put your answer in place of `...` or of the line `raise NotImplementedError`. \
Run the cell, and then the check below it."""


def notebook(source: Path, *, solved: bool) -> NotebookNode:
    _, *pieces = _CELL.split(source.read_text(encoding="utf-8"))
    cells, checks = [], 0
    for marks, text in zip(map(str.split, pieces[::2]), pieces[1::2], strict=True):
        if "solution" in marks and not solved:
            continue
        if "[markdown]" in marks:
            cells.append(v4.new_markdown_cell(re.sub(r"(?m)^# ?", "", text).strip()))
        elif "check" in marks:
            checks += 1
            cells.append(_folded(f"Check exercise {checks}", text, "check"))
        elif "exercise" in marks:
            code = text.strip() if solved else blanked(text)
            cells.append(v4.new_code_cell(code, metadata={"tags": ["exercise"]}))
        else:
            cells.append(v4.new_code_cell(text.replace(_IMPORT, "").strip()))
    title, *rest = cells
    if solved:
        title.source = title.source.replace("\n", " (solutions)\n", 1)
    checker = source.with_name("checks.py").read_text(encoding="utf-8")
    cells = [title, v4.new_markdown_cell(_HOW), _folded("Run this first", checker, "setup"), *rest]
    return v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def blanked(code: str) -> str:
    """Keep the comments, what is assigned to, and each function's signature and docstring."""
    lines = code.splitlines()
    for statement in reversed(ast.parse(code).body):
        if isinstance(statement, ast.FunctionDef):
            heading = statement.body[0].end_lineno if ast.get_docstring(statement) else None
            lines[heading or statement.lineno : statement.end_lineno] = [
                "    raise NotImplementedError"
            ]
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            lines[statement.lineno - 1 : statement.end_lineno] = [
                f"{statement.targets[0].id} = ..."
            ]
        else:
            raise ValueError(f"An exercise may only define names, unlike: {ast.unparse(statement)}")
    return "\n".join(lines).strip()


def _folded(title: str, code: str, tag: str) -> NotebookNode:
    return v4.new_code_cell(f"# @title {title}\n{code.strip()}", metadata=_FOLDED | {"tags": [tag]})

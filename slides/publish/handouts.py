"""A rendered deck as a PDF to read: every slide with its notes, and the answers at the end."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
_UNPRINTED = re.compile(r"<(script|style|iframe|button)\b.*?</\1>|</?figure>", re.DOTALL)
_DRAWING = re.compile(r'(?:data-)?src="data:image/svg\+xml;base64,([^"]*)"')


def write_handout(deck: Path) -> None:
    """It is made from the deck's own page, so that no code runs twice."""
    target = deck.parent / "handouts" / f"{deck.stem}.pdf"
    target.parent.mkdir(exist_ok=True)
    quarto = shutil.which("quarto", path=os.environ["QUARTO_BIN_PATH"]) or "quarto"
    to_typst = [quarto, "pandoc", "--from=html", "--output=handout.typ"]
    to_typst += [f"--lua-filter={HERE / 'handout.lua'}", f"--template={HERE / 'handout.typ'}"]
    to_pdf = [quarto, "typst", "compile", "--ignore-system-fonts", "handout.typ", str(target)]
    with TemporaryDirectory() as scratch:
        subprocess.run(to_typst, input=_slides(deck, Path(scratch)), cwd=scratch, check=True)
        subprocess.run(to_pdf, cwd=scratch, check=True)


def _slides(deck: Path, folder: Path) -> bytes:
    """Their markup, with the figures moved to files in `folder`."""

    def moved(drawing: re.Match[str]) -> str:
        name = f"{drawing.start()}.svg"
        (folder / name).write_bytes(base64.b64decode(drawing[1]))
        return f'src="{name}"'

    slides = deck.read_text(encoding="utf-8").partition('<div class="slides">')[2]
    slides = _UNPRINTED.sub("", _DRAWING.sub(moved, slides))
    slides = re.sub(r"(gt_indent_1[^>]*>)", r"\1&emsp;", slides)
    return re.sub(r"<(/?)aside\b", r"<\1div", slides).encode()

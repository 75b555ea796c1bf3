"""Run by Quarto after the decks: it adds their handouts, their labs, and the course's index."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
from handouts import write_handout
from index_page import index_page
from notebooks import notebook

SLIDES = Path(__file__).resolve().parents[1]


def write_labs(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for source in SLIDES.glob("labs/[0-9]*.py"):
        nbformat.write(notebook(source, solved=False), folder / f"{source.stem}.ipynb")
        nbformat.write(notebook(source, solved=True), folder / f"{source.stem}-solutions.ipynb")


def write_package(path: Path) -> None:
    """All that pip needs to install modelsel, for students who have no clone."""
    root = SLIDES.parent
    code = [each for each in root.glob("modelsel/**/*.*") if "__pycache__" not in each.parts]
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in (root / "pyproject.toml", root / "README.md", root / "LICENSE", *code):
            archive.write(file, "modelsel" / file.relative_to(root))


def main() -> None:
    output = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]).resolve()
    decks = [Path(name) for name in os.environ["QUARTO_PROJECT_OUTPUT_FILES"].splitlines()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        handouts = pool.map(write_handout, [output / deck.name for deck in decks])
        write_labs(output / "labs")
        write_package(output / "labs" / "modelsel.zip")
        page = index_page(sorted(SLIDES.glob("[0-9]*.qmd")), output)
        (output / "index.html").write_text(page, encoding="utf-8")
        list(handouts)


if __name__ == "__main__":
    main()

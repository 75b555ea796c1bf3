"""Bring the repository's other pages into the site. Quarto runs this in docs/, before rendering.

pages.lua points links to them at these copies.
"""

from pathlib import Path

ROOT = Path("..")


def copy(source: str, target: str, heading: str = "") -> None:
    text = heading + (ROOT / source).read_text(encoding="utf-8")
    manual = "../" * target.count("/")
    Path(target).parent.mkdir(exist_ok=True)
    Path(target).write_text(text.replace("](docs/", f"]({manual}"), encoding="utf-8")


copy("README.md", "index.md")
copy("CHANGELOG.md", "about/changelog.md")
copy("modelsel/datasets/CREDITS.md", "about/credits.md")
copy("LICENSE", "about/license.md", "# Licence\n\n")

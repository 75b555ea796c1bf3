"""The manual's examples run, and print what it says they print."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# The site's index.md is a copy of the README.
MANUAL = sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/index.md"})
PAGES = [ROOT / "README.md", *MANUAL]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.docs
@pages
def test_examples(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    script = tmp_path / "example.py"
    script.write_text("\n".join(["import matplotlib; matplotlib.use('Agg')", *blocks]), "utf-8")
    command = [sys.executable, "-X", "utf8", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    for shown in re.findall(r"^```\n\n```text\n(.*?)^```$", text, re.DOTALL | re.MULTILINE):
        for passage in shown.split("\n...\n"):
            assert passage in done.stdout


def anchors(page):
    """As GitHub makes them from headings."""
    prose = re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize(
    ("contents", "entry"), [("docs/_quarto.yml", "- {}\n"), ("README.md", "](docs/{})")]
)
def test_every_page_is_listed(contents, entry):
    text = (ROOT / contents).read_text(encoding="utf-8")
    missing = [page.name for page in MANUAL if entry.format(page.name) not in text]
    assert missing == [], f"Add each to {contents}."

"""The course's front page, with a card for each deck that has been rendered."""

import base64
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

import yaml

_COVER = re.compile(
    r'<section [^>]*class="[^"]*\bcover\b.*?(<img (?![^>]* hidden)[^>]*>)', re.DOTALL
)
_CARD = """\
<article>
  <h2><a href="{name}.html"><span>{number}</span> {title}</a></h2>
  <img src="{src}" alt="{alt}">
  <p>{description}</p>
  <nav aria-label="Lecture {number}">
    <a href="{name}.html">Slides</a>
    <a href="handouts/{name}.pdf">Handout</a>
    {lab}
    {solutions}
  </nav>
</article>"""


def index_page(sources: Iterable[Path], output: Path) -> str:
    decks = {source: output / f"{source.stem}.html" for source in sources}
    cards = "\n".join(_card(source, deck) for source, deck in decks.items() if deck.exists())
    page = Path(__file__).with_name("index.html").read_text(encoding="utf-8")
    return Template(page).substitute(cards=cards)


def _card(source: Path, deck: Path) -> str:
    about = yaml.safe_load(source.read_text(encoding="utf-8").partition("\n---")[0])
    if not (cover := _COVER.search(deck.read_text(encoding="utf-8"))):
        raise ValueError(f"Mark one slide of {source.name} that has a figure with {{.cover}}.")
    return _CARD.format(
        name=source.stem,
        number=source.stem.partition("-")[0],
        title=escape(about["title"]),
        description=escape(about["description"]),
        lab=_download(deck.parent / "labs" / f"{source.stem}.ipynb", "Lab"),
        solutions=_download(deck.parent / "labs" / f"{source.stem}-solutions.ipynb", "Solutions"),
        **dict(re.findall(r'\b(src|alt)="([^"]*)"', cover[1])),
    )


def _download(notebook: Path, text: str) -> str:
    """The link holds the notebook, since a browser would show a file beside the page as JSON."""
    content = base64.b64encode(notebook.read_bytes()).decode()
    address = f"data:application/x-ipynb+json;base64,{content}"
    return f'<a download="{notebook.name}" href="{address}">{text}</a>'

"""The manual's site and the analyses, opened from their files. Render both folders first."""

import inspect
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest

import modelsel as ms

pytestmark = pytest.mark.browser

DOCS = Path(__file__).resolve().parents[2] / "docs"
SITE = DOCS / "_output"
HOME = SITE / "index.html"
PICTURE = f"<img src='{(DOCS / 'stability.png').as_uri()}' alt=Text width=50>"

SURVEY = r"""async () => {
  const all = selector => [...document.querySelectorAll(selector)];
  await Promise.allSettled(all("main img").map(image => image.decode()));
  const prose = document.querySelector("main").cloneNode(true);
  prose.querySelectorAll("pre, code, script").forEach(node => node.remove());
  const faults = [
    ...all("main img").filter(x => !x.naturalWidth).map(x => `Broken picture: ${x.src}`),
    ...all("main img").filter(x => !x.alt).map(x => `No alternative text: ${x.src}`),
    ...all(".cell").filter(x => x.querySelectorAll("img").length > 1)
      .map(x => `Drawn twice: ${x.textContent.trim()}`),
    ...all(".cell-output-stderr, .cell-output-error").map(x => `Complaint: ${x.textContent}`),
    ...(prose.textContent.match(/.{0,20}(`|\*\*.+\*\*|\]\(|\|--|\{#).{0,20}/g) ?? [])
      .map(text => `Raw Markdown: ${text}`),
  ];
  if (document.documentElement.scrollWidth > innerWidth) faults.push("Wider than the screen");
  return {faults, ids: all("[id]").map(x => x.id), links: all("a[href]").map(x => x.href)};
}"""


def crawl(seen):
    """Follow every link from the open page: each page's anchors, and all that is wrong."""
    anchors, links, faults, waiting = {}, {}, [], [seen.page.url]
    for address in waiting:
        seen.page.goto(address)
        found = seen.page.evaluate(SURVEY)
        anchors[address] = {"", *found["ids"]}
        faults += [f"{address}: {fault}" for fault in found["faults"]]
        links |= {link: address for link in found["links"] if link.startswith("file:")}
        for page in {urldefrag(link).url for link in links} - set(waiting):
            if page.endswith(".html") and file_of(page).exists():
                waiting.append(page)
    for link, source in links.items():
        page, anchor = urldefrag(link)
        is_inside = file_of(page).is_relative_to(file_of(waiting[0]).parent)
        exists = is_inside and file_of(page).is_file()
        if not exists or unquote(anchor) not in anchors.get(page, {""}):
            faults.append(f"{source}: Dead link: {link}")
    faults += [f"Request: {address}" for address in seen.requests]
    return anchors, faults + [f"Console: {error}" for error in seen.errors]


def file_of(address):
    return Path(unquote(address.removeprefix("file://")))


@pytest.fixture
def home(visit):
    assert HOME.exists(), "First run: modelsel render docs"
    return lambda **size: visit(HOME, **size)


def test_every_page_is_reached_and_has_no_fault_on_a_phone(home):
    anchors, faults = crawl(home(width=390))
    assert not faults, "\n".join(faults)
    reached = {file_of(address).relative_to(SITE).with_suffix("") for address in anchors}
    assert {Path(page.stem) for page in DOCS.glob("*.*md")} <= reached
    explained = {name for page in anchors if "/reference/" in page for name in anchors[page]}
    assert {name for name in ms.__all__ if not inspect.ismodule(getattr(ms, name))} <= explained
    assert {"prep.impute", "datasets.liver", "Fit.predict", "Roc.best"} <= explained
    assert "Fit.require_study" not in explained


@pytest.mark.parametrize(
    ("start", "words", "found"),
    [
        ("index.html", "Qualtrics", "data-files.html"),
        ("reference/models.html", "Brant", "ordinal.html"),
        ("limits.html", "restricted_means", "reference/models.html"),
    ],
)
def test_search_leads_to_the_page(start, words, found, visit):
    seen = visit(SITE / start)
    seen.page.locator("#quarto-search input").fill(words)
    seen.page.locator(f".aa-Panel a[href*='{found}']").first.click()
    seen.page.wait_for_url(f"{(SITE / found).as_uri()}*")
    assert words in seen.page.inner_text("main")
    assert seen.requests + seen.errors == []


def test_a_phone_has_the_contents_and_the_search(home):
    page = home(width=390).page
    page.locator(".quarto-btn-toggle").click()
    page.locator("#quarto-sidebar").get_by_text("Start", exact=True).click()
    page.locator("#quarto-sidebar").get_by_text("Installing").click()
    page.wait_for_url("**/installing.html")
    page.locator(".quarto-search-button").click()
    page.locator(".aa-DetachedContainer input").fill("Qualtrics")
    page.locator(".aa-Panel a[href*='data-files.html']").first.click()
    page.wait_for_url("**/data-files.html*")


@pytest.mark.parametrize(
    "source", sorted(DOCS.parent.glob("analyses/[!_]*.py")), ids=lambda x: x.stem
)
def test_an_analysis_has_a_described_figure_and_fits_a_phone(source, visit):
    page = visit(source.parent / "_output" / f"{source.stem}.html", width=390).page
    assert page.evaluate(SURVEY)["faults"] == []
    assert page.locator("main img").count()


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("<a href='absent.html'>Page</a>", "Dead link"),
        ("<a href='#absent'>Anchor</a>", "Dead link"),
        ("<img src='data:image/png,' alt=Text>", "Broken picture"),
        (f"<div class=cell>{PICTURE * 2}</div>", "Drawn twice"),
        (PICTURE.replace("alt=Text", ""), "No alternative text"),
        ("<p>[Text](page.md)</p>", "Raw Markdown"),
        ("<p style='width: 3000px'>Text</p>", "Wider"),
    ],
)
def test_each_fault_is_caught(content, fault, visit, tmp_path):
    (tmp_path / "a.html").write_text("<main><a href='b.html#here'>Sound</a></main>")
    (tmp_path / "b.html").write_text(f"<main id=here>{content}</main>")
    _, [found] = crawl(visit(tmp_path / "a.html"))
    assert fault in found

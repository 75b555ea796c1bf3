"""The rendered decks and analyses, as a reader sees them. Render both folders first."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
DECKS = sorted(ROOT.glob("slides/[!_]*.qmd"))
ANALYSES = sorted(ROOT.glob("analyses/[!_]*.py"))

# A regular expression for each kind of text that no reader should meet.
STRAY_TEXT = {
    "traceback": r"Traceback \(most recent call last\)",
    "warning": r"\w+Warning:",
    "scalar": r"np\.(float|int|bool|str)\w*\(",
    "inline code": r"\{python\}",
    "cell option": r"\{fig-alt=",
}
RAW_TEX = r"\\[(\[]|\\[a-zA-Z]{2,}|\$\$|\$[^\s$][^$\n]*[_^][^$\n]*\$"

SURVEY = r"""async () => {
  const faults = [], SLACK = 2;
  const flag = (kind, node, place) =>
    faults.push([kind, `${place}: <${node.localName}> ${node.textContent.trim().slice(0, 50)}`]);

  function measure(root, frame, place) {
    for (const node of root.querySelectorAll("*")) {
      const box = node.getBoundingClientRect(), style = getComputedStyle(node);
      if (box.width <= 1 || box.height <= 1 || node.closest("aside.notes, svg *")) continue;
      if (box.left < frame.left - SLACK || box.right > frame.right + SLACK ||
          box.bottom > frame.bottom + SLACK) flag("overflow", node, place);
      if (style.overflowX != "visible" && node.scrollWidth > node.clientWidth + SLACK ||
          style.overflowY != "visible" && node.scrollHeight > node.clientHeight + SLACK)
        flag("clipped", node, place);
      if (node.localName == "img" && !node.naturalWidth) flag("image", node, place);
    }
  }

  const slides = window.Reveal ? Reveal.getSlides() : [];
  for (const [at, slide] of slides.entries()) {
    Reveal.slide(at); // which is when its pictures load
    await Promise.allSettled([...slide.querySelectorAll("img")].map(image => image.decode()));
    await document.fonts.ready;
    const frame = document.querySelector(".reveal .slides").getBoundingClientRect().toJSON();
    measure(slide, frame, `slide ${at + 1}`);
    const footnote = slide.querySelector(".in-r")?.getBoundingClientRect();
    for (const node of footnote ? slide.querySelectorAll("p, img, pre, table") : [])
      if (!node.closest(".in-r") && node.getBoundingClientRect().bottom > footnote.top + SLACK)
        flag("overlap", node, `slide ${at + 1}`);
  }
  const content = document.querySelector(".reveal .slides, main");
  if (!slides.length)
    measure(content, {left: 0, right: document.documentElement.clientWidth, bottom: 1 / 0}, "page");

  const marks = {traceback: ".cell-output-error", warning: ".cell-output-stderr", math: "merror"};
  for (const [kind, selector] of Object.entries(marks))
    content.querySelectorAll(selector).forEach(node => flag(kind, node, "output"));
  const copy = content.cloneNode(true), without = selector => {
    copy.querySelectorAll(selector).forEach(node => node.remove());
    return copy.textContent;
  };
  const text = without("style, script, div.sourceCode");
  return {faults, slides: slides.length, text, prose: without("math, pre, code")};
}"""


def faults_of(seen, *, is_deck):
    """Every fault of an open page, as pairs of its kind and its place."""
    if is_deck:
        seen.page.wait_for_function("Reveal.isReady()")
    found = seen.page.evaluate(SURVEY)
    faults = [tuple(fault) for fault in found["faults"]]
    for kind, pattern in STRAY_TEXT.items():
        faults += [(kind, match[0]) for match in re.finditer(pattern, found["text"])]
    faults += [("math", match[0]) for match in re.finditer(RAW_TEX, found["prose"])]
    if is_deck and not 15 <= found["slides"] <= 30:
        faults.append(("length", f"{found['slides']} slides"))
    seen.page.wait_for_load_state("networkidle")
    faults += [("request", address) for address in seen.requests]
    return faults + [("console", error) for error in seen.errors]


def test_nothing_is_left_out():
    assert (len(DECKS), len(ANALYSES)) == (6, 7)


@pytest.mark.parametrize("source", [*DECKS, *ANALYSES], ids=lambda source: source.stem)
def test_rendered_page_has_no_fault(source, visit, tmp_path):
    rendered = source.parent / "_output" / f"{source.stem}.html"
    assert rendered.exists(), f"First run: modelsel render {source.parent.name}"
    alone = tmp_path / rendered.name  # away from any file that it failed to embed
    alone.write_bytes(rendered.read_bytes())
    faults = faults_of(visit(alone), is_deck=source in DECKS)
    assert not faults, "\n".join(f"{kind}: {place}" for kind, place in faults)


# As much of reveal.js as the survey uses.
SMALL_DECK = """<!DOCTYPE html><style>section:not(.present) {display: none}</style>
<div class="reveal"><div class="slides" style="width: 600px; height: 400px">%s</div></div>
<script>
const all = [...document.querySelectorAll("section")];
window.Reveal = {
  isReady: () => true,
  getSlides: () => all,
  slide: at => all.forEach((each, i) => each.classList.toggle("present", i == at)),
};
</script>"""


@pytest.fixture
def kinds_of_fault(visit, tmp_path):
    def survey(last_slide, slides=15, *, is_deck=True):
        sections = "<section>Fine</section>" * (slides - 1) + f"<section>{last_slide}</section>"
        page = tmp_path / "page.html"
        page.write_text(SMALL_DECK % sections if is_deck else f"<main>{last_slide}</main>")
        return {kind for kind, _ in faults_of(visit(page), is_deck=is_deck)}

    return survey


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("overflow", "<table><tr><td style='height: 500px'>Tall</table>"),
        ("overflow", "<p style='width: 700px'>Wide</p>"),
        ("clipped", f"<pre style='overflow: auto'>{'long ' * 40}</pre>"),
        ("clipped", "<p style='overflow: hidden; height: 20px'>One<br>Two<br>Three</p>"),
        ("overlap", "<p>Text</p><div class='in-r' style='margin-top: -30px'>Footnote</div>"),
        ("image", "<img src='data:image/png,' width=50 height=50 alt=Broken>"),
        ("console", "<script>console.error('Broken')</script>"),
        ("console", "<script>undefinedName</script>"),
        ("traceback", "<pre>Traceback (most recent call last):</pre>"),
        ("traceback", "<div class='cell-output-error'>KeyError</div>"),
        ("warning", "<pre>RuntimeWarning: overflow</pre>"),
        ("warning", "<div class='cell-output-stderr'>Careful</div>"),
        ("math", r"<span class='math inline'>\(x\)</span>"),
        ("math", "<p>$x^2$</p>"),
        ("math", "<math><merror><mtext>x</mtext></merror></math>"),
        ("scalar", "<p>The AUC is np.float64(0.75).</p>"),
        ("inline code", "<code>{python} auc</code>"),
        ("cell option", "<p>{fig-alt='A curve'}</p>"),
    ],
)
def test_each_fault_is_caught(kind, content, kinds_of_fault):
    assert kinds_of_fault(content) == {kind}


def test_a_request_is_caught(kinds_of_fault):
    assert "request" in kinds_of_fault("<script src='https://cdn.invalid/math.js'></script>")


@pytest.mark.parametrize(("slides", "kinds"), [(14, {"length"}), (30, set()), (31, {"length"})])
def test_a_deck_has_15_to_30_slides(slides, kinds, kinds_of_fault):
    assert kinds_of_fault("<math><mi>x</mi></math> costs $5 or $6", slides) == kinds


@pytest.mark.parametrize(("size", "kinds"), [("height", set()), ("width", {"overflow"})])
def test_a_page_may_be_long_but_not_wide(size, kinds, kinds_of_fault):
    assert kinds_of_fault(f"<p style='{size}: 3000px'>Text</p>", is_deck=False) == kinds

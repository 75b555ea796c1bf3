"""The course as a class uses it: sliders, answers, links and handouts. Render `slides` first."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.browser

SLIDES = Path(__file__).parents[2] / "slides"
OUTPUT = SLIDES / "_output"
NAMES = sorted(source.stem for source in SLIDES.glob("[0-9]*.qmd"))
GO_TO = "node => Reveal.slide(Reveal.getSlides().indexOf(node.closest('section')), 0, -1)"
SHOWING = """async slider => {
  const [frame, ...more] = [...slider.querySelectorAll("img")].filter(each => each.offsetWidth);
  if (more.length) throw Error("Several frames show at once.");
  await frame.decode();
  const behind = getComputedStyle(frame).backgroundImage.slice(0, 30);
  return [frame.src, frame.alt, slider.querySelector("output").value, behind];
}"""


@pytest.fixture(params=NAMES)
def deck(request, visit):
    seen = visit(OUTPUT / f"{request.param}.html")
    seen.page.wait_for_function("Reveal.isReady()")
    seen.page.add_style_tag(content="* {transition: none !important}")
    yield seen.page
    assert seen.errors == seen.requests == []


def showing(slider):
    """The one frame that can be seen, which must have loaded, and the words under it."""
    source, alt, words, behind = slider.evaluate(SHOWING)
    assert words and alt.endswith(words) and behind.startswith('url("data:image/svg')
    return source, words


def test_every_step_of_every_slider_shows_its_own_frame(deck):
    sliders = deck.locator(".slider").all()
    assert sliders
    for slider in sliders:
        slider.evaluate(GO_TO)
        place, control = deck.evaluate("Reveal.getIndices().h"), slider.locator("input[type=range]")
        control.press("Home")
        frames = [showing(slider)]
        for _ in range(int(control.get_attribute("max"))):
            control.press("ArrowRight")
            frames.append(showing(slider))
        assert len({image for image, _ in frames}) == slider.locator("img").count() > 5
        assert deck.evaluate("Reveal.getIndices().h") == place


def test_a_dragged_slider_gives_the_keys_back(deck):
    for slider in deck.locator(".slider").all():
        slider.evaluate(GO_TO)
        place, box = deck.evaluate("Reveal.getIndices().h"), slider.locator("input").bounding_box()
        deck.mouse.move(box["x"] + 2, box["y"] + box["height"] / 2)
        deck.mouse.down()
        deck.mouse.move(box["x"] + box["width"] + 50, box["y"] - 50)
        deck.mouse.up()
        assert showing(slider)[1] == slider.locator("img").last.get_attribute("title")
        deck.wait_for_function("document.activeElement.type != 'range'", timeout=5000)
        deck.keyboard.press("ArrowRight")
        assert deck.evaluate("Reveal.getIndices().h") == place + 1


def test_every_answer_waits_for_its_question(deck):
    assert deck.locator("section.exercise").count() >= 2
    for slide in deck.locator("section:has(.ask)").all():
        slide.evaluate(GO_TO)
        questions, answers = slide.locator(".ask").all(), slide.locator(".answer").all()
        assert len(questions) == len(answers) and all(each.is_visible() for each in questions)
        assert not any(answer.is_visible() for answer in answers)
        for _ in slide.locator(".fragment").all():
            deck.keyboard.press("Space")
        assert all(answer.is_visible() for answer in answers)


def test_every_figure_has_alternative_text(deck):
    texts = deck.locator(".slides img").evaluate_all("images => images.map(image => image.alt)")
    assert len(texts) > 15 and min(len(text.split()) for text in texts) >= 8


def test_the_calculator_works_inside_its_slide(visit):
    seen = visit(OUTPUT / f"{NAMES[-1]}.html")
    seen.page.wait_for_function("Reveal.isReady()")
    slide = seen.page.locator("section:has(iframe)")
    slide.evaluate(GO_TO)
    form = slide.frame_locator("iframe")
    patient = {"age": 50, "bilirubin": 3, "albumin": 3.5, "edema": 0, "prothrombin": 10.6}
    for name, value in patient.items():
        form.locator(f"[name={name}]").fill(str(value))
    shown = re.search(r"([\d.]+)%", form.locator("output").inner_text())[1]
    in_the_notes = re.search(r"risk of\s+(\d+)%", slide.locator(".notes").text_content())[1]
    assert round(float(shown)) == int(in_the_notes)
    assert seen.errors == seen.requests == []


def test_every_link_of_the_index_leads_to_its_file(visit):
    seen, reached = visit(OUTPUT / "index.html"), set()
    page = seen.page
    for link in page.locator("a").all():
        if link.get_attribute("download") is not None:
            with page.expect_download() as saved:
                link.click()
            target = OUTPUT / "labs" / saved.value.suggested_filename
            assert Path(saved.value.path()).read_bytes() == target.read_bytes()
        elif (target := OUTPUT / link.get_attribute("href")).suffix == ".pdf":
            assert target.read_bytes().startswith(b"%PDF-")  # Headless Chromium has no viewer.
        elif target not in reached:
            heading = link.evaluate("link => link.closest('article').firstElementChild.innerText")
            link.click()
            page.wait_for_function("window.Reveal?.isReady()")
            assert heading.endswith(page.title())
            page.goto((OUTPUT / "index.html").resolve().as_uri())
        reached.add(target)
    kinds = "{}.html", "handouts/{}.pdf", "labs/{}.ipynb", "labs/{}-solutions.ipynb"
    files = {kind.format(name) for kind in kinds for name in NAMES} | {"labs/modelsel.zip"}
    assert reached == {OUTPUT / file for file in files}
    assert seen.errors == seen.requests == []


@pytest.mark.parametrize("width", [360, 1280])
def test_the_index_fits_its_screen_and_shows_each_lecture(visit, width):
    page = visit(OUTPUT / "index.html", width=width).page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    loaded = "images => images.filter(image => image.naturalWidth && image.alt).length"
    assert page.locator("article img").evaluate_all(loaded) == len(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_handout_has_every_slide_and_describes_its_figures(name):
    source = (SLIDES / f"{name}.qmd").read_text(encoding="utf-8")
    handout = (OUTPUT / "handouts" / f"{name}.pdf").read_bytes()
    bookmarks = re.search(rb"/Type\s*/Outlines.*?/Count (\d+)", handout, re.DOTALL)
    assert (
        int(bookmarks[1]) == len(re.findall(r"^## ", source, re.MULTILINE)) + 2
    )  # credit, answers
    assert len(re.findall(rb"/S\s*/Figure", handout)) > source.count("#| fig-alt:")

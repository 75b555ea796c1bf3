import pytest

import modelsel as ms

pytestmark = pytest.mark.browser

TITLE = '<img src="https://example.invalid/x" onerror="alert(1)"> 50% & $x_1$'


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    fit = ms.step("disease ~ .", ms.datasets.liver())
    path = tmp_path_factory.mktemp("report") / "liver.html"
    return ms.report(fit, path, title=TITLE, labels={"Age": "<b>Age</b>"})


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")


def test_the_page_needs_nothing_else(visit, report):
    seen = visit(report)
    assert (seen.requests, seen.errors) == ([], [])
    assert seen.page.inner_text("h1") == TITLE
    assert seen.page.locator("script, b").count() == 0
    assert each(seen.page, "img", "e.naturalWidth > 0 && e.alt.length > 40") == [True] * 7
    assert all(each(seen.page, "nav a", "document.querySelector(e.hash) !== null"))


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_is_clipped(visit, report, width):
    page = visit(report, width=width).page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert set(each(page, ".ms-grid, pre", "e.scrollWidth - e.clientWidth")) == {0}

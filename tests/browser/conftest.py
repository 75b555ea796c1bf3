"""A page in Chromium that may read files and nothing else."""

import re
import shutil
from dataclasses import dataclass, field

import pytest


@dataclass
class Visit:
    """An open page, with every request that it was refused and every error that it raised."""

    page: object
    requests: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def on_request(self, route):
        self.requests.append(route.request.url)
        route.abort()

    def on_console(self, message):
        if message.type == "error":
            self.errors.append(message.text)


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.fail("The browser tests need chromium on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Open a file in a fresh window: `visit(path, width=390)` gives a Visit."""
    contexts = []

    def open_file(path, *, width=1280, height=800, **options):
        context = chromium.new_context(viewport={"width": width, "height": height}, **options)
        contexts.append(context)
        seen = Visit(context.new_page())
        context.route(re.compile("^(?!file:)"), seen.on_request)
        seen.page.on("console", seen.on_console)
        seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
        seen.page.goto(path.resolve().as_uri())
        return seen

    yield open_file
    for context in contexts:
        context.close()

"""A page in Chromium, which must load nothing from outside and raise no error."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.listening import listening, program

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = program(*names, advice="Put one on PATH to test the page.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser, tmp_path):
    """Open the page of a new service with these settings."""
    faults = []
    with ExitStack() as stack:

        def open_page(width=1280, height=900, **settings):
            url = stack.enter_context(listening(tmp_path / "service", **settings))
            page = browser.new_page(viewport={"width": width, "height": height})
            stack.callback(page.close)
            page.set_default_timeout(120_000)
            ours = (url, f"blob:{url}", "data:")
            page.on("request", lambda r: r.url.startswith(ours) or faults.append(r.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
            page.goto(url)
            return page

        yield open_page
    assert faults == []


@pytest.fixture
def look():
    """Check that a view fits its window. ERRORBAR_TEST_SCREENSHOTS names a folder to keep it in."""

    def check(page, name):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("ERRORBAR_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, animations="disabled")

    return check

"""A page in Chromium, which must load nothing from outside and raise no error."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.listening import listening, program

expect.set_options(timeout=60_000)

AXE = Path(__file__).parents[3] / ".tools/axe/node_modules/axe-core/axe.min.js"
SERIOUS_FINDINGS = """async (options) => {
    const { violations } = await axe.run({ resultTypes: ["violations"], ...options });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
}"""


# Playwright keeps an event loop running in this thread, so it must stop before other tests run.
@pytest.fixture(scope="module")
def browser():
    # The headless shell opens a tab in a third of the time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = program(*names, advice="Put one on PATH to test the page.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The address of a service that a module's tests share, with its tables and models."""
    with listening(tmp_path_factory.mktemp("site")) as url:
        yield url


@pytest.fixture
def browse(browser):
    """Open an address in a new tab."""
    faults = []
    with ExitStack() as stack:

        def open_page(url, width=1280, height=900, theme="light"):
            site = url.partition("#")[0].rstrip("/")
            size = {"width": width, "height": height}
            page = browser.new_page(viewport=size, color_scheme=theme, base_url=site)
            stack.callback(page.close)
            page.set_default_timeout(60_000)
            ours = (site, f"blob:{site}", "data:")
            page.on("request", lambda r: r.url.startswith(ours) or faults.append(r.url))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
            page.goto(url)
            return page

        yield open_page
    assert faults == []


@pytest.fixture
def visit(browse, tmp_path):
    """Open the page of a new service with these settings."""
    with ExitStack() as stack:

        def open_page(width=1280, height=900, **settings):
            url = stack.enter_context(listening(tmp_path / "service", **settings))
            return stack.enter_context(browse(url, width, height))

        yield open_page


@pytest.fixture
def look():
    """Check that a view fits its window. ERRORBAR_TEST_SCREENSHOTS names a folder to keep it in."""

    def check(page, name):
        if folder := os.environ.get("ERRORBAR_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}.png"), full_page=True, animations="disabled")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check


@pytest.fixture
def audit():
    """Check that axe-core has no serious finding on the view, in either theme."""
    if not AXE.exists():
        pytest.skip("No axe-core. Run `npm install --prefix .tools/axe axe-core`.")

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text())
        was_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
        own, other = ("dark", "light") if was_dark else ("light", "dark")
        # A theme changes only colours.
        colours = {"runOnly": ["color-contrast", "link-in-text-block"]}
        for theme, options in ((other, colours), (own, {})):
            page.emulate_media(color_scheme=theme)
            assert page.evaluate(SERIOUS_FINDINGS, options) == [], theme

    return check

"""Finding things on a model's page."""

import re

import httpx
from playwright.sync_api import expect


def asked(site, path, **body):
    """The API's own answer."""
    return httpx.post(f"{site}/v1/{path}", json=body, timeout=60).raise_for_status().json()


def settled(page):
    """Wait until every answer on the page is that of its present inputs."""
    expect(page.get_by_role("heading", level=1)).to_contain_text("Predicting")
    expect(page.locator("[aria-busy=true], .stale, .plot:empty")).to_have_count(0)
    return page


def opened(within, name):
    """Open a fold, and return it."""
    summary = within.locator("summary", has_text=name).first
    summary.click()
    return summary.locator("..")


def parts(page):
    """The headings of the questions on offer."""
    return page.locator(".common h2, .folds h2").all_inner_texts()


def plots(page):
    return page.get_by_role("group", name="Kind of plot").get_by_role("button").all_inner_texts()


def numbers(locator):
    """The figures in an element, written with a decimal point."""
    text = re.sub("[\u202f,]", "", locator.inner_text()).replace("−", "-")
    return [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", text)]


def plot_is_shown(within, name):
    image = within.locator(".plot[aria-busy=false]").get_by_alt_text(name)
    expect(image).to_be_visible()
    assert image.evaluate("img => img.decode().then(() => img.naturalWidth)")
    return image

"""The README lists every page of the manual, and every page's links lead somewhere."""

import re

import pytest

from tests.manual import PAGES, name


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page).lower(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def links(page):
    """The file and the heading of each link and picture within the project."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for path, heading in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', text):
        yield (page.parent / path).resolve() if path else page, heading


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files_and_headings(page):
    broken = [
        f"{target.name}#{heading}"
        for target, heading in links(page)
        if not target.exists() or (heading and heading not in anchors(target))
    ]

    assert not broken


def test_the_readme_lists_every_page():
    readme, *pages = PAGES

    assert {page.resolve() for page in pages} <= {target for target, _ in links(readme)}

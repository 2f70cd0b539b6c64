"""The README's requests give the answer that it shows, and the docs' links lead somewhere."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.listening import listening, program

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_first_requests_give_the_answer_shown(tmp_path):
    for name in ("curl", "jq"):
        program(name, advice="Install it to run the README's requests.")
    blocks = re.search(r"URL=\S+\n(.*?)```\s+```json\n(.*?)```", PAGES[0].read_text(), re.DOTALL)

    with listening(tmp_path) as url:
        done = subprocess.run(f"URL={url}\n{blocks[1]}", shell=True, capture_output=True)

    (found,), (shown,) = (json.loads(text)["predictions"] for text in (done.stdout, blocks[2]))
    for name in ("quantiles", "probability_above"):
        assert found.pop(name) == shown.pop(name)
    # Another processor rounds differently, and its search ends in slightly different modes.
    assert found == pytest.approx(shown, abs=0.15)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), flags=re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    text = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)

    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not heading or heading in anchors(target)

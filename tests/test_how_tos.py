"""The blocks of each how-to, run in order against the service, print what it says they do."""

from pathlib import Path

import httpx
import pytest

from tests.test_tutorial import BLOCK, NUMBER, words

DOCS = Path(__file__).parents[1] / "docs"
# Each page, and the relative tolerance on its figures. Those of a blend vary more by processor.
PAGES = dict.fromkeys(["targets", "judging", "groups", "inversions", "optima", "report"], 0.005)
PAGES |= {"time": 0.03, "curves": 0.1, "effects": 0.1, "retraining": 0.03}


@pytest.mark.parametrize("page", PAGES)
def test_the_page_prints_what_it_says(page, client, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(httpx, "Client", lambda **_: client)
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"{page}.md").read_text()
    session, blocks = {}, BLOCK.findall(text)

    for code, stated in blocks:
        exec(code, session)

        printed = capsys.readouterr().out
        assert words(printed) == words(stated)
        for found, known in zip(NUMBER.finditer(printed), NUMBER.finditer(stated), strict=True):
            last_digit = 10.0 ** -len(known[1])  # Rounding can turn any small change into this.
            within = {"abs": 1.5 * max(last_digit, 0.01), "rel": PAGES[page]}
            assert float(found[0]) == pytest.approx(float(known[0]), **within), printed

    assert sum(bool(stated) for _, stated in blocks) == text.count("```text") > 0

"""The blocks of docs/targets.md, run in order against the service, print what it says they do."""

from pathlib import Path

import httpx
import pytest

from tests.test_tutorial import BLOCK, NUMBER, words

TEXT = (Path(__file__).parents[1] / "docs/targets.md").read_text()


def test_the_page_prints_what_it_says(client, monkeypatch, capsys):
    monkeypatch.setattr(httpx, "Client", lambda **_: client)
    session, blocks = {}, BLOCK.findall(TEXT)

    for code, stated in blocks:
        exec(code, session)

        printed = capsys.readouterr().out
        assert words(printed) == words(stated)
        found, known = ([float(n[0]) for n in NUMBER.finditer(text)] for text in (printed, stated))
        assert found == pytest.approx(known, abs=0.015, rel=0.005), printed

    assert sum(bool(stated) for _, stated in blocks) == TEXT.count("```text")

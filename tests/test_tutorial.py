"""The tutorial's blocks, run in order against the service, print what it says they print."""

import re
from pathlib import Path

import httpx
import pytest

TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
NUMBER = re.compile(r"-?\d+\.(\d+)")


def words(text):
    return NUMBER.sub("#", text).split()


def test_the_tutorial_prints_what_it_says(client, monkeypatch, capsys):
    monkeypatch.setattr(httpx, "Client", lambda **_: client)
    session, checked = {}, 0

    for code, stated in BLOCK.findall(TEXT):
        exec(code, session)

        printed = capsys.readouterr().out
        assert words(printed) == words(stated)
        for found, known in zip(NUMBER.finditer(printed), NUMBER.finditer(stated), strict=True):
            last_digit = 10.0 ** -len(known[1])
            assert float(found[0]) == pytest.approx(float(known[0]), abs=1.5 * last_digit), printed
        checked += bool(stated)

    assert checked == TEXT.count("```text")
    # The text's claim about the simulated sets: each gap is beyond chance.
    scores = {name: session["np"].array(each) for name, each in session["scores"].items()}
    for rival in ("best fit", "line"):
        gains = ((scores["average"] - scores[rival]) * [-1, 1, 1]).T
        assert (gains.mean(axis=1) > 2 * gains.std(axis=1) / gains.shape[1] ** 0.5).all()

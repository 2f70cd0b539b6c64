"""The tutorial's blocks, run in order against the service, print what it says they print."""

import httpx

from tests.manual import BLOCK, ROOT, check

TEXT = (ROOT / "docs/tutorial.md").read_text()


def test_the_tutorial_prints_what_it_says(client, monkeypatch, capsys):
    monkeypatch.setattr(httpx, "Client", lambda **_: client)
    session, checked = {}, 0

    for _, code, stated in BLOCK.findall(TEXT):
        exec(code, session)

        check(capsys.readouterr().out, stated)
        checked += bool(stated)

    assert checked == TEXT.count("```text")
    # The text's claim about the simulated sets: each gap is beyond chance.
    scores = {name: session["np"].array(each) for name, each in session["scores"].items()}
    for rival in ("best fit", "line"):
        gains = ((scores["average"] - scores[rival]) * [-1, 1, 1]).T
        assert (gains.mean(axis=1) > 2 * gains.std(axis=1) / gains.shape[1] ** 0.5).all()

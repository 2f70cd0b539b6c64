"""The examples of each page, run in order against the service, print what it says they do."""

import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from errorbar import ErrorbarWarning
from tests.listening import listening, program
from tests.manual import BLOCK, PAGES, ROOT, check, name

RUN = [page for page in PAGES if "```text" in page.read_text() and page.stem != "tutorial"]
# The relative tolerance on a page's figures. Those of a blend or a sampler vary by processor.
TOLERANCES = dict.fromkeys(["README", "predict", "forecast", "retrain", "python"], 0.03)
TOLERANCES |= dict.fromkeys(["start", "judge", "effects", "equation", "compare"], 0.1)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """One service, so that the example table is fitted once for all pages."""
    with listening(tmp_path_factory.mktemp("service")) as url:
        yield url


def run_python(code, session, capsys):
    """What it prints, with the service's warnings in their places."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", ErrorbarWarning)
        warnings.showwarning = lambda text, kind, *_: print(f"{kind.__name__}: {text}")
        exec(code, session)
    return capsys.readouterr().out


def run_shell(code, url, earlier):
    """As a reader would, who copies the id of a model from the `earlier` output."""
    for tool in ("curl", "jq"):
        program(tool, advice="Install it to run the manual's requests.")
    code = code.replace("http://127.0.0.1:8000", url)
    if model := re.search(r"\bm_\w+", earlier):
        code = code.replace("MODEL_ID", model[0])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", code], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", RUN, ids=name)
def test_the_page_prints_what_it_says(page, url, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("ERRORBAR_URL", url)
    monkeypatch.chdir(tmp_path)
    text, session, earlier = page.read_text(), {}, ""
    # A command whose output is not shown, such as `scripts/start`, is not an example to run.
    blocks = [block for block in BLOCK.findall(text) if block[0] == "python" or block[2]]

    for language, code, stated in blocks:
        if language == "python":
            printed = run_python(code, session, capsys)
        else:
            printed = run_shell(code, url, earlier)
        earlier += printed

        check(printed, stated, rel=TOLERANCES.get(page.stem, 0.005), least=0.01)

    assert sum(bool(stated) for *_, stated in blocks) == text.count("```text")


def test_the_start_and_every_how_to_are_run():
    assert {ROOT / "docs/start.md", *ROOT.glob("docs/how-to/*.md")} <= set(RUN)


@pytest.mark.parametrize(
    "printed",
    [
        "id m_1\nmore\nmean 4.5 in 90%",
        "id m_1\nmore\nmean -4.2 in 90%",
        "id m_1\nmore\nmean 4.2 in 80%",
        "id m_1\nmore\nmedian 4.2 in 90%",
        "A warning\nid m_1\nmore\nmean 4.2 in 90%",
        "id m_1\nmore\nmean 4.2 in 90%\nA warning",
    ],
)
def test_another_figure_word_or_line_is_caught(printed):
    stated = "id m_…\n…\nmean 4.2 in 90%\n"
    check("id m_1\nmore\nand more\nmean  4.234 in 91%\n", stated)

    with pytest.raises(AssertionError):
        check(printed, stated)

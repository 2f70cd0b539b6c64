"""The manual's pages, and a check that their examples print what they are said to."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A block's language, its code, and what the page says that it prints.
BLOCK = re.compile(r"```(python|sh)\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)
_FIGURE = re.compile(r"([-+]?\d+\.\d+|\d+(?=%))")


def name(page):
    return str(page.relative_to(ROOT))


def check(printed, stated, rel=0.0, least=0.0):
    """The words must be the same, and the figures close. `…` stands for the rest of a line's
    words or, on a line of its own, for any lines."""
    parts = _FIGURE.split(stated.strip())
    words, figures = parts[::2], parts[1::2]
    found = re.fullmatch(r"([-+]?\d+(?:\.\d+)?)".join(map(_pattern, words)), printed.strip())

    assert found, f"It prints:\n{printed}"
    for value, known in zip(found.groups(), figures, strict=True):
        # Rounding can turn any small change into one of the last digit.
        last_digit = 10.0 ** -len(known.partition(".")[2])
        close = pytest.approx(float(known), abs=1.5 * max(last_digit, least), rel=rel)
        assert float(value) == close, f"It prints:\n{printed}"


def _pattern(words):
    special = {"\n…": r"(?s:\n.*?)", "…": ".*?"}
    return "".join(
        special.get(token) or (r"\s+" if token.isspace() else re.escape(token))
        for token in re.findall(r"\n…|\s+|.", words)
    )

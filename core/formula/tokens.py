"""A formula's text as numbers, names, quoted text and symbols, each with its place."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from core.formula.program import FormulaError

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_TOKEN = re.compile(
    rf"""
      (?P<space> \s+ )
    | (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
    | (?P<raised> [{_RAISED}]+ )
    | (?P<name> [^\W\d] (?:[^\W{_RAISED}]|\.)* )
    | (?P<quoted> `(?:[^`]|``)*` )
    | (?P<text> "(?:[^"]|"")*" | '(?:[^']|'')*' )
    | (?P<symbol> \*\*|<=|>=|==|!=|[-+*/^<>()\[\],−×·≤≥≠] )
    """,
    re.VERBOSE,
)
# What a formula copied from a book or from Python has in place of ours.
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!="}
_WORDS = ("and", "or", "not")
_ADVICE = {
    "=": "write == to compare.",
    "&": "write 'and'.",
    "|": "write 'or', or abs(…).",
    "!": "write 'not', or != to compare.",
    "%": "write mod(a, b) for a remainder.",
} | dict.fromkeys("`\"'", "this quote is never closed.")


class Token(NamedTuple):
    """`kind` is number, name, quoted, text, end, or the symbol itself."""

    kind: str
    text: str
    place: int


def tokenise(text: str) -> Iterator[Token]:
    place = 0
    while place < len(text):
        match = _TOKEN.match(text, place)
        if match is None:
            unknown = "this character has no meaning. Put a name that holds it in backticks."
            raise FormulaError(_ADVICE.get(text[place], unknown), text, place)
        kind, found = match.lastgroup or "", match.group()
        if kind == "raised":
            yield Token("^", found, place)
            yield Token("number", found.translate(str.maketrans(_RAISED, "0123456789")), place)
        elif kind in ("quoted", "text"):
            yield Token(kind, found[1:-1].replace(2 * found[0], found[0]), place)
        elif kind == "symbol" or found in _WORDS:
            yield Token(_SPELLINGS.get(found, found), found, place)
        elif kind != "space":
            yield Token(kind, found, place)
        place = match.end()
    yield Token("end", "", place)

"""Warnings as a header, for an answer that is a file."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from app.modelling.report import warnings
from core.values import Note

# Proxies refuse long headers.
_MOST_CHARACTERS = 3000
_ELSEWHERE = "Ask for JSON to read this one."

Json = dict[str, Any]


def warnings_header(notes: Iterable[Note]) -> dict[str, str]:
    """Every code has an item with a `message`. Items are as whole as room allows."""
    every = warnings(notes)
    if len(whole := _dumps(every)) <= _MOST_CHARACTERS:
        return {"Errorbar-Warnings": whole}
    firsts = {note["code"]: note for note in reversed(every)}
    kept = {note["code"]: {"code": note["code"], "message": _ELSEWHERE} for note in every}
    # How many rows are out of range, and where, matters most to whoever opens the file.
    for code in sorted(kept, key=lambda code: code != "extrapolating"):
        fitting = (
            v
            for v in _versions(firsts[code])
            if len(_dumps((kept | {code: v}).values())) <= _MOST_CHARACTERS
        )
        kept[code] = next(fitting, kept[code])
    return {"Errorbar-Warnings": _dumps(kept.values())}


def _versions(note: Json) -> Iterator[Json]:
    """Ever shorter ones."""
    yield note
    short = {"code": note["code"], "message": note["message"]}
    facts = note["facts"]
    few = {name: fact[:3] if isinstance(fact, list) else fact for name, fact in facts.items()}
    yield short | {"facts": facts}
    yield short | {"facts": few}
    yield short | {"message": _ELSEWHERE, "facts": few}
    numbers = {name: fact for name, fact in facts.items() if isinstance(fact, int)}
    yield short | {"message": _ELSEWHERE, "facts": numbers}


def _dumps(items: Iterable[Json]) -> str:
    return json.dumps(list(items)).replace("\x7f", "\\u007f")

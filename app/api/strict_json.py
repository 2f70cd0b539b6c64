"""JSON from a client: no NaN or Infinity, and limited in size and depth."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from app.api.problems import MOST_FAULTS, pointer
from app.errors import Fault, InvalidError
from app.settings import Settings, variable
from app.tables.options import too_large

# Room for the fields that stand beside a table of the largest size.
_SPARE_VALUES = 100_000
_CONTAINERS = {dict, list}


def parse(body: bytes, settings: Settings) -> Any:
    try:
        text = body.decode(json.detect_encoding(body)).encode()
    except UnicodeError:
        raise InvalidError("The body is not JSON in UTF-8. Save it as UTF-8.") from None
    # Parsed, a value takes tens of times the bytes of its text, so cap their number first. Each
    # ends at a comma or a bracket. The table reader applies the exact limits afterwards.
    if sum(map(text.count, b",]}")) > settings.max_cells + settings.max_rows + _SPARE_VALUES:
        raise too_large(
            f"{settings.max_cells:,} cells or {settings.max_rows:,} rows",
            f"{variable('max_cells')} or {variable('max_rows')}",
        )
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "depth" not in error.msg:
            raise _explain(text, error) from None
    else:
        if _depth(value) <= settings.max_json_depth:
            return value
    raise InvalidError(
        f"The JSON is nested more than {settings.max_json_depth} deep "
        f"({variable('max_json_depth')}). Send rows as flat objects."
    )


def _depth(value: Any) -> int:
    """How deeply lists and objects are nested: 0 for a number, 1 for a list of numbers."""
    depth = 0
    level: list[Any] = [[value]]
    while level := [
        child.values() if type(child) is dict else child
        for children in level
        for child in children
        if type(child) in _CONTAINERS
    ]:
        depth += 1
    return depth


def _explain(text: bytes, error: orjson.JSONDecodeError) -> InvalidError:
    """Name the numbers that are not finite, if they are the cause; a laxer parser finds them."""
    with suppress(ValueError, RecursionError):
        places = [
            pointer(path).encode(errors="replace").decode()
            for path in islice(_non_finite(json.loads(text), []), MOST_FAULTS)
        ]
        if places:
            advice = "is not a finite number. Send null for a missing value."
            faults = [Fault(f"The value at {place} {advice}", place) for place in places]
            return InvalidError(faults[0].detail, faults)
    return InvalidError(
        f"The body is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
    )


def _non_finite(node: Any, path: list[str | int]) -> Iterator[list[str | int]]:
    if isinstance(node, float) and not math.isfinite(node):
        yield path
    elif isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _non_finite(child, [*path, key])

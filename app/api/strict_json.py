"""JSON from a client: no NaN or Infinity, and measured before it is parsed."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import orjson

from app.api.problems import MOST_FAULTS, pointer
from app.errors import Fault, InvalidError
from app.settings import Settings, variable
from app.tables.options import too_large

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}",'))
# Room for the fields that stand beside a table of the largest size.
_SPARE_VALUES = 100_000
_BLOCK = 1 << 20


def parse(body: bytes, settings: Settings) -> Any:
    try:
        text = body.decode(json.detect_encoding(body)).encode()
    except UnicodeError:
        raise InvalidError("The body is not JSON in UTF-8. Save it as UTF-8.") from None
    if len(text) > _SPARE_VALUES or text.count(b"[") + text.count(b"{") > settings.max_json_depth:
        _check_size(text, settings)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _explain(text, error) from None


def _check_size(text: bytes, settings: Settings) -> None:
    """Parsed, a value takes tens of times the bytes of its text, so count them first."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    depth, values, containers, quoted = 0, 0, 0, False
    for start in range(0, len(marks), _BLOCK):
        block = np.frombuffer(marks[start : start + _BLOCK], np.uint8)
        in_string = np.logical_xor.accumulate(block == ord('"')) ^ quoted
        bare = block[~in_string]
        opens = (bare == ord("[")) | (bare == ord("{"))
        closes = (bare == ord("]")) | (bare == ord("}"))
        depths = depth + np.cumsum(opens.astype(np.int8) - closes)
        if depths.max(initial=0) > settings.max_json_depth:
            raise InvalidError(
                f"The JSON is nested more than {settings.max_json_depth} deep "
                f"({variable('max_json_depth')}). Send rows as flat objects."
            )
        values += int(np.count_nonzero(bare == ord(",")))
        containers += int(np.count_nonzero(opens))
        if containers > settings.max_rows + _SPARE_VALUES:
            raise too_large(f"{settings.max_rows:,} rows", variable("max_rows"))
        if values > settings.max_cells + _SPARE_VALUES:
            raise too_large(f"{settings.max_cells:,} cells", variable("max_cells"))
        depth, quoted = int(depths[-1]) if len(depths) else depth, bool(in_string[-1])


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

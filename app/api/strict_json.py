"""JSON from a client: no NaN or Infinity, and limited in size and depth."""

import json
import math
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from app.api.problems import MOST_FAULTS, pointer
from app.errors import Fault, InvalidError, TooLargeError, past_limit, raise_limit
from app.modelling.costs import Cost, need
from app.services.gate import BODY
from app.services.packed_rows import Packed, PackedRows
from app.settings import Settings, variable
from app.tables.options import TableLimits
from core.stages import pulse
from core.values import Note

# Room for the fields that stand beside a table of the largest size.
_SPARE_VALUES = 100_000
_CONTAINERS = {dict, list}
# The parser holds up every other thread, so rows are parsed about this many bytes at a time.
BLOCK_BYTES = 1 << 16
# The rows of a larger body are packed. Parsed as they are, they take this many times their text.
PACKED_BYTES, GROWTH = 1 << 22, 10
ADVICE = "Send the table as CSV or Parquet, which take less than JSON."
_ROWS = re.compile(rb'\A\s*\[|"rows"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(rb"\}\s*,(?=\s*\{)")
# Of the places that look like the end of a row, so many may in turn prove to be inside a cell.
_TRIES = 50
# How far the fields before `rows` may reach.
_HEAD_BYTES = 1 << 18


def check_count(values: int, settings: Settings) -> None:
    """`values` counts commas and closing brackets. The table reader applies the exact limits."""
    if values > settings.max_cells + settings.max_rows + _SPARE_VALUES:
        statement = (
            f"The table is past the limit of {settings.max_cells:,} cells or "
            f"{settings.max_rows:,} rows. Send a smaller one."
        )
        remedies = tuple(raise_limit(variable(name)) for name in ("max_cells", "max_rows"))
        raise TooLargeError(Note("table_too_large", statement, {}, remedies))


def parse(body: bytes, settings: Settings) -> Any:
    text, encoding = body, json.detect_encoding(body)
    try:
        if encoding != "utf-8":
            text = body.decode(encoding).encode()
        try:
            value, depth = _in_blocks(text, settings) or _whole(text)
        except orjson.JSONDecodeError as error:
            text.decode()
            if "depth" not in error.msg:
                raise _explain(text, error) from None
        else:
            if depth <= settings.max_json_depth:
                return value
    except UnicodeError:
        raise InvalidError("The body is not JSON in UTF-8. Save it as UTF-8.") from None
    limit = settings.max_json_depth
    statement = f"The JSON is nested more than {limit} deep. Send rows as flat objects."
    raise InvalidError(past_limit(statement, "ERRORBAR_MAX_JSON_DEPTH", limit))


def _whole(text: bytes) -> tuple[Any, int]:
    if len(text) > BLOCK_BYTES:
        need(Cost(BODY, len(text) * 1e-8, GROWTH * len(text), kept=True, advice=ADVICE))
    value = orjson.loads(text)
    return value, _depth(value)


def _in_blocks(text: bytes, settings: Settings) -> tuple[Any, int] | None:
    """The value and depth of a long list of rows, or of an object with one, if the text is that.

    Text that starts between two rows and parses as a list also ends between two rows.
    """
    if len(text) <= BLOCK_BYTES or not (opening := _ROWS.search(text, 0, _HEAD_BYTES)):
        return None
    limits = TableLimits(settings.max_rows, settings.max_columns, settings.max_cells)
    rows = PackedRows(limits) if len(text) > PACKED_BYTES else list[Any]()
    depth, start = 0, opening.end()
    for block, own_depth, end in _blocks(text, start):
        if own_depth > settings.max_json_depth or not _are_objects(block):
            return None
        rows.extend(block)
        depth, start = max(depth, own_depth), end
    # The mark stands for those rows, and shows that they were where they seemed to be.
    mark = secrets.token_hex(8)
    try:
        value, rest = _whole(b'%b"%b",%b' % (text[: opening.end()], mark.encode(), text[start:]))
    except orjson.JSONDecodeError:
        return None
    last = value.get("rows") if isinstance(value, dict) else value
    if not isinstance(last, list) or last[:1] != [mark] or not _are_objects(last[1:]):
        return None
    if (depth := max(rest, depth + (last is not value))) <= settings.max_json_depth:
        rows.extend(last[1:])
        last[:] = rows if isinstance(rows, list) else [Packed(rows)]
    return value, depth


def _blocks(text: bytes, start: int) -> Iterator[tuple[list[Any], int, int]]:
    """Runs of whole rows from `start` on, each with its depth and with where the next starts."""
    while True:
        for end in islice(_BETWEEN_ROWS.finditer(text, start + BLOCK_BYTES), _TRIES):
            pulse()
            with suppress(orjson.JSONDecodeError):
                rows, depth = _whole(b"[%b}]" % text[start : end.start()])
                break
        else:
            return
        start = end.end()
        yield rows, depth, start


def _are_objects(rows: list[Any]) -> bool:
    return set(map(type, rows)) <= {dict}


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
            for path in islice(_non_finite(json.loads(text, object_hook=_pulsing), []), MOST_FAULTS)
        ]
        if places:
            advice = "is not a finite number. Send null for a missing value."
            faults = [Fault(f"The value at {place} {advice}", place) for place in places]
            return InvalidError(faults[0].detail, faults)
    return InvalidError(
        f"The body is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}."
    )


def _pulsing(value: dict[str, Any]) -> dict[str, Any]:
    pulse()
    return value


def _non_finite(node: Any, path: list[str | int]) -> Iterator[list[str | int]]:
    if isinstance(node, float) and not math.isfinite(node):
        yield path
    elif isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _non_finite(child, [*path, key])

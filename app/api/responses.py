"""Responses that hold many numbers, and the choice of their format."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from fastapi import Request, Response
from werkzeug.http import parse_accept_header

from app.api.admission import Stream
from app.modelling.costs import Cost, need
from core.blocks import row_blocks

JSON, CSV = "application/json", "text/csv"
# The numbers written at a time: few enough that other requests hardly notice.
CHUNK_VALUES = 5_000


def json_response(document: Mapping[str, Any]) -> Response:
    """Strict JSON that skips pydantic, which would visit each number in Python.

    A number that is not finite becomes null. Large arrays are written piece by piece, and so is a
    list that is given as an iterator over its pieces.
    """
    if any(map(_is_large, document.values())):
        arrays = (value for value in document.values() if isinstance(value, np.ndarray))
        need(Cost("answer", size=sum(array.nbytes for array in arrays), kept=True))
        return Stream(_object_chunks(document), JSON)
    return Response(dumps(document), media_type=JSON)


def dumps(value: Any) -> bytes:
    # orjson writes contiguous arrays itself, and hands the rest to `default`.
    return orjson.dumps(value, default=np.ndarray.tolist, option=orjson.OPT_SERIALIZE_NUMPY)


def _is_large(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size > CHUNK_VALUES
    return isinstance(value, Iterator)


def _object_chunks(document: Mapping[str, Any]) -> Iterator[bytes]:
    for index, (name, value) in enumerate(document.items()):
        yield (b"," if index else b"{") + dumps(name) + b":"
        yield from _list_chunks(value) if _is_large(value) else [dumps(value)]
    yield b"}"


def _list_chunks(value: Any) -> Iterator[bytes]:
    yield b"["
    if isinstance(value, np.ndarray) and _is_large(value[0]):
        for index, inner in enumerate(value):
            yield b"," * bool(index)
            yield from _list_chunks(inner)
    else:
        pieces = value
        if isinstance(value, np.ndarray):
            pieces = (value[rows] for rows in row_blocks(len(value), value[0].size, CHUNK_VALUES))
        for index, piece in enumerate(pieces):
            yield b"," * bool(index) + dumps(piece)[1:-1]
    yield b"]"


def preferred(request: Request, offers: Sequence[str]) -> str:
    """The offer that `Accept` ranks highest; the first where it names none of them."""
    return _preferred(request.headers.get("accept", ""), tuple(offers))


@lru_cache(maxsize=32)
def _preferred(accept: str, offers: tuple[str, ...]) -> str:
    ranked = parse_accept_header(accept.lower())
    named = (media_range.partition(";")[0] for media_range, quality in ranked if quality > 0)
    return next((media_type for media_type in named if media_type in offers), offers[0])

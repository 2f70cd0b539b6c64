"""Request bodies: read within the size limit, and told apart as JSON or a table file."""

import re
from pathlib import PureWindowsPath
from typing import Any

from fastapi import Request
from pydantic import ValidatorFunctionWrapHandler, WrapValidator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.types import Message

from app.api import strict_json
from app.api.problems import UnsupportedError
from app.errors import InvalidError, TooLargeError
from app.services.tables import Upload
from app.settings import Settings

# Bodies up to this size are parsed on the event loop: a thread would cost more than the work.
SMALL_BODY = 1 << 16
CURL_DEFAULT = "application/x-www-form-urlencoded"
_UNTYPED = ("", CURL_DEFAULT, "application/octet-stream", "text/plain")
# An object, or a list of objects or lists, after any byte order mark. UTF-16 puts a NUL beside
# each letter. Below a comment or a code fence it is faulty JSON, and still no table of one column.
_JSON_START = re.compile(
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?((//|/\*|```)[^\n]{0,200}\n){0,9}"
    rb'[\s\0]*((\[[\s\0]*)?\{[\s\0]*["}]|\[\s*\[)'
)
_NOT_JSON = (
    "This route takes a JSON object, as `Content-Type: application/json`. A table file goes to "
    "POST /v1/datasets, and is named here by its `dataset_id`."
)
_FILE = {"schema": {"type": "string", "format": "binary"}}
_FILE_TYPES = (
    "application/octet-stream",
    "text/csv",
    "text/tab-separated-values",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.apache.parquet",
)


def _let_uploads_pass(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, Upload) else validate(value)


# A route takes a file as well as JSON when it marks its body OR_FILE and has FILE_BODY as its
# `openapi_extra`. It is then given an Upload or its schema.
OR_FILE = WrapValidator(_let_uploads_pass)
FILE_BODY: dict[str, Any] = {"requestBody": {"content": dict.fromkeys(_FILE_TYPES, _FILE)}}


async def read(
    request: Request, settings: Settings, *, files: bool
) -> tuple[Any, list[tuple[str, str]]]:
    """The body as a JSON value or an Upload, and the options that came beside it in a form."""
    content = await _receive(request, settings.max_body_bytes)
    media_type = _media_type(request.headers.get("content-type"))
    name = None
    options: list[tuple[str, str]] = []
    if files and media_type == "multipart/form-data":
        content, name, options = await _unwrap_form(request, content)
        # Browsers guess a file's type from its name, and on Windows call CSV an Excel workbook.
        media_type = ""
    if not content or content.isspace():
        wanted = "a table file (curl --data-binary @FILE) or JSON" if files else "JSON"
        raise InvalidError(f"The body is empty. Send {wanted}.")
    if not _is_json(content, media_type):
        if not files:
            raise UnsupportedError(_NOT_JSON)
        if media_type == CURL_DEFAULT and b"\n" not in content and b"\r" not in content:
            raise InvalidError(
                "The body is a single line. Send a table with `curl --data-binary @FILE`: "
                "`-d` drops the line ends."
            )
        return Upload(content, None if media_type in _UNTYPED else media_type, name), options
    if len(content) <= SMALL_BODY:
        value = strict_json.parse(content, settings)
    else:
        value = await run_in_threadpool(strict_json.parse, content, settings)
    return {"rows": value} if files and isinstance(value, list) else value, options


async def _receive(request: Request, limit: int) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise UnsupportedError("Send the body without compression, and no Content-Encoding.")
    declared = request.headers.get("content-length", "")
    size = int(declared) if declared.isdecimal() else 0
    if size <= limit:
        chunks, size = [], 0
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size > limit:
                break
        else:
            return b"".join(chunks)
    raise TooLargeError(
        f"The body is larger than {limit:,} bytes (ERRORBAR_MAX_BODY_BYTES). "
        "Send fewer rows or columns, or Parquet."
    )


def _media_type(header: str | None) -> str:
    return (header or "").partition(";")[0].strip().lower()


def _is_json(content: bytes, media_type: str) -> bool:
    if media_type in _UNTYPED:
        return _JSON_START.match(content) is not None
    return media_type.endswith(("/json", "+json"))


async def _unwrap_form(
    request: Request, content: bytes
) -> tuple[bytes, str | None, list[tuple[str, str]]]:
    """A form's one file, its name, and the fields that were filled in."""

    async def replay() -> Message:
        return {"type": "http.request", "body": content}

    try:
        async with Request(request.scope, replay).form(max_files=1, max_fields=100) as form:
            fields = form.multi_items()
            options = [(key, text) for key, text in fields if isinstance(text, str) and text]
            for _, file in fields:
                if isinstance(file, UploadFile):
                    return await file.read(), PureWindowsPath(file.filename or "").stem, options
    except (HTTPException, ValueError):
        pass
    raise InvalidError(
        "A form must hold exactly one file, as in `curl -F file=@FILE`. "
        "Or send the file itself as the body."
    )

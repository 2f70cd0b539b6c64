"""Request bodies: read within the size limit, and told apart as JSON or a table file.

A large body waits in a temporary file until the gate has room to read it.
"""

import asyncio
import errno
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import PureWindowsPath
from typing import IO, Any

from fastapi import Request
from pydantic import ValidatorFunctionWrapHandler, WrapValidator
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from app.api import body_costs, strict_json
from app.api.problems import StalledError, UnsupportedError
from app.errors import InvalidError, StorageFullError, TooLargeError, past_limit
from app.services.gate import current_ticket
from app.services.tables import Upload
from app.settings import Settings
from core.values import Action, Note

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
_NOT_JSON = Note(
    "not_json",
    "This takes a JSON object, and no file.",
    remedies=(
        Action("send_as_json", "send `Content-Type: application/json`", "if it is one"),
        Action(
            "upload_again",
            "send it to POST /v1/datasets and name its `dataset_id` here",
            "if it is a table",
        ),
    ),
)
_SEND_FILE = Action("upload_again", "use `curl --data-binary @FILE`", "to send a table file")
_FILE = {"schema": {"type": "string", "format": "binary"}}
_FILE_TYPES = (
    "application/octet-stream",
    "text/csv",
    "text/tab-separated-values",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/vnd.ms-excel",
    "application/vnd.oasis.opendocument.spreadsheet",
    "application/vnd.apache.parquet",
)


def _let_uploads_pass(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, Upload) else validate(value)


# A route takes a file as well as JSON when it marks its body OR_FILE and has FILE_BODY as its
# `openapi_extra`. It is then given an Upload or its schema.
OR_FILE = WrapValidator(_let_uploads_pass)
FILE_BODY: dict[str, Any] = {"requestBody": {"content": dict.fromkeys(_FILE_TYPES, _FILE)}}


async def read(
    request: Request, settings: Settings, received: Callable[[], None], *, files: bool
) -> tuple[Any, list[tuple[str, str]]]:
    """The body as a JSON value or an Upload, and the options that came beside it in a form."""
    media_type, name = _media_type(request.headers.get("content-type")), None
    options: list[tuple[str, str]] = []
    async with AsyncExitStack() as stack:
        with temporary_files():
            file = stack.enter_context(await _receive(request, settings))
            received()
            if files and media_type == "multipart/form-data":
                file, name, options = await _unwrap_form(request, file, stack)
                # Browsers guess a file's type from its name, and on Windows call CSV a workbook.
                media_type = ""
        size = file.seek(0, io.SEEK_END)
        file.seek(0)

        def decode() -> Any:
            is_json = _is_json(file.read(SMALL_BODY), media_type)
            if size > SMALL_BODY and (is_json or files):
                body_costs.declare(file, size, settings, is_json=is_json)
            file.seek(0)
            content = file.read(-1 if is_json or files else SMALL_BODY)
            _check(content, media_type, is_json=is_json, files=files)
            if not is_json:
                return Upload(content, None if media_type in _UNTYPED else media_type, name)
            value = strict_json.parse(content, settings)
            return {"rows": value} if files and isinstance(value, list) else value

        value = decode() if size <= SMALL_BODY else await current_ticket.get().run(decode)
    return value, options


@contextmanager
def temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOENT):
            raise
        raise StorageFullError(
            "The service's folder for temporary files is full or cannot be written. Free some "
            "space, or name another in TMPDIR."
        ) from error


def _check(content: bytes, media_type: str, *, is_json: bool, files: bool) -> None:
    if not content or content.isspace():
        statement = f"The body is empty. Send {'a table file or ' * files}JSON."
        raise InvalidError(Note("empty_body", statement, {}, (_SEND_FILE,) * files))
    if is_json:
        return
    if not files:
        raise UnsupportedError(_NOT_JSON)
    if media_type == CURL_DEFAULT and b"\n" not in content and b"\r" not in content:
        statement = "The body is a single line, as if its line ends were dropped on the way."
        raise InvalidError(Note("single_line", statement, {}, (_SEND_FILE,)))


async def _receive(request: Request, settings: Settings) -> IO[bytes]:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise UnsupportedError("Send the body without compression, and no Content-Encoding.")
    declared = request.headers.get("content-length", "")
    expected, size, more = int(declared) if declared.isdecimal() else 0, 0, True
    file = tempfile.SpooledTemporaryFile(SMALL_BODY)  # noqa: SIM115 (the caller closes it)
    try:
        while max(size, expected) <= settings.max_body_bytes:
            if not more:
                return file
            async with asyncio.timeout(settings.client_timeout_seconds):
                message = await request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, more = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            if size > SMALL_BODY:
                ticket = current_ticket.get()
                ticket.spool(len(chunk), coming=max(expected - size, 0))
                async with ticket.gate.receiving:
                    await asyncio.sleep(0)
            file.write(chunk)
        limit = settings.max_body_bytes
        statement = (
            f"The body is larger than {limit:,} bytes. Send fewer rows or columns, or Parquet."
        )
        raise TooLargeError(past_limit(statement, "ERRORBAR_MAX_BODY_BYTES", limit))
    except BaseException as error:
        file.close()
        if isinstance(error, TimeoutError):
            raise StalledError(
                f"Nothing more of the body came for {settings.client_timeout_seconds:g} seconds "
                "(ERRORBAR_CLIENT_TIMEOUT_SECONDS). Check its Content-Length, and send it again."
            ) from None
        raise


def _media_type(header: str | None) -> str:
    return (header or "").partition(";")[0].strip().lower()


def _is_json(content: bytes, media_type: str) -> bool:
    if media_type in _UNTYPED:
        return _JSON_START.match(content) is not None
    return media_type.endswith(("/json", "+json"))


async def _unwrap_form(
    request: Request, body: IO[bytes], stack: AsyncExitStack
) -> tuple[IO[bytes], str | None, list[tuple[str, str]]]:
    """A form's one file, its name, and the fields that were filled in."""

    async def replay() -> Message:
        await asyncio.sleep(0)
        chunk = body.read(SMALL_BODY)
        return {"type": "http.request", "body": chunk, "more_body": bool(chunk)}

    body.seek(0)
    try:
        parsing = Request(request.scope, replay).form(max_files=1, max_fields=100)
        fields = (await stack.enter_async_context(parsing)).multi_items()
        options = [(key, text) for key, text in fields if isinstance(text, str) and text]
        for _, upload in fields:
            if isinstance(upload, UploadFile):
                body.close()
                return upload.file, PureWindowsPath(upload.filename or "").stem, options
    except (HTTPException, ValueError):
        pass
    remedies = Action("send_form", "use `curl -F file=@FILE`", "to send a form"), _SEND_FILE
    raise InvalidError(Note("bad_form", "A form must hold exactly one file.", {}, remedies))

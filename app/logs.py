"""One log line an event, on standard error: JSON for machines, plain text on a terminal.

Logs travel further than the service does, so no line holds a traceback, a path or a secret.
An exception appears as its type and the module and line that raised it, never as its message,
which may quote a user's data.
"""

import json
import logging
import re
import sys
import threading
from contextvars import ContextVar
from datetime import UTC, datetime
from traceback import walk_tb
from typing import Any
from urllib.parse import unquote

from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_PATH = re.compile(r"(?<![\w:/.\]])(?:[A-Za-z]:\\|~?/)[^\s'\"/\\]+[/\\][^\s'\",)]*")
_PASSWORD = re.compile(r"://[^/:@\s]*:(\S+)@|[?&]password=([^&\s]+)")


def configure(settings: Settings) -> None:
    """Send every library's logs, warnings and uncaught exceptions through one formatter."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("errorbar").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)

    def uncaught(error: BaseException | None) -> None:
        logging.getLogger("errorbar").error("uncaught exception", exc_info=error)

    sys.excepthook = lambda _type, error, _trace: uncaught(error)
    sys.unraisablehook = lambda raised: uncaught(raised.exc_value)
    threading.excepthook = lambda raised: uncaught(raised.exc_value)


class Formatter(logging.Formatter):
    """Write a record with its `extra` fields, and without what must not be logged."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._secrets = sorted(_secrets(settings), key=len, reverse=True)
        self._as_json = settings.log_format == "json" or (
            settings.log_format == "auto" and not sys.stderr.isatty()
        )

    def format(self, record: logging.LogRecord) -> str:
        # Libraries put whole tracebacks into messages, after the first line.
        message = record.getMessage().partition("Traceback")[0].strip().partition("\n")[0]
        fields: dict[str, Any] = {"request_id": request_id.get()}
        fields |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info and record.exc_info[1] is not None:
            fields |= describe(record.exc_info[1])
        fields = {key: self._plain(value) for key, value in fields.items() if value is not None}
        event = _PATH.sub("[path]", self._plain(message))[:500]
        moment = datetime.fromtimestamp(record.created, UTC)
        level = record.levelname.lower()
        if self._as_json:
            time = moment.isoformat(timespec="milliseconds")
            head = {"time": time, "level": level, "logger": record.name, "event": event}
            return json.dumps(head | fields)
        pairs = "".join(f" {key}={_quoted(value)}" for key, value in fields.items())
        return f"{moment.astimezone():%H:%M:%S} {level:<7} {event}{pairs}"

    def _plain(self, value: object) -> Any:
        if isinstance(value, bool | int | float):
            return value
        text = str(value)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def describe(error: BaseException) -> dict[str, str | None]:
    """Name an exception's type, and the last line of Errorbar's own that it passed through."""
    places = [
        f"{frame.f_globals.get('__name__')}:{line}" for frame, line in walk_tb(error.__traceback__)
    ]
    ours = [place for place in places if place.startswith(("app.", "core."))]
    return {"error": type(error).__name__, "at": (ours or places)[-1] if places else None}


def _quoted(value: object) -> str:
    """Quote what could pass for another field or line, or holds control characters."""
    return str(value) if re.fullmatch(r"[\w./:{}-]+", str(value)) else json.dumps(value)


def _secrets(settings: Settings) -> list[str]:
    secrets = [key.get_secret_value() for key in settings.api_keys]
    if settings.database_url is not None:
        for match in _PASSWORD.finditer(settings.database_url.get_secret_value()):
            password = match[1] or match[2]
            secrets += [password, unquote(password)]
    return [secret for secret in secrets if secret]

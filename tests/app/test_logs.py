import json
import logging
import sys

import pytest

from app import logs
from app.settings import Settings
from app.storage import ids

SETTINGS = Settings(api_keys="key-one, key-two", database_url="postgresql://u:p%40ss@db/errorbar")


def line(message, *, log_format="json", error=None, **extra):
    record = logging.makeLogRecord({"msg": message, "levelname": "INFO", "exc_info": error} | extra)
    return logs.Formatter(SETTINGS.model_copy(update={"log_format": log_format})).format(record)


def test_a_line_is_json_with_its_fields_and_the_request_id():
    token = logs.request_id.set("r1")
    entry = json.loads(line("request", route="/v1/models/{id}", status=200))
    logs.request_id.reset(token)

    wanted = {"event": "request", "request_id": "r1", "route": "/v1/models/{id}", "status": 200}
    assert entry.items() >= wanted.items()


def test_an_exception_is_its_type_and_place_without_its_message():
    try:
        ids.model_id(None, {"a cell": float("nan")})
    except ValueError:
        text = line("failed", error=sys.exc_info())

    assert json.loads(text)["error"] == "ValueError"
    assert json.loads(text)["at"].startswith("app.storage.ids:")
    assert ".py" not in text
    assert "Out of range" not in text


@pytest.mark.parametrize("log_format", ["json", "text"])
def test_no_key_password_path_or_traceback_gets_through(log_format):
    message = "key-two p@ss p%40ss '/home/me/x.db' C:\\Users\\me Traceback (most recent):\n File"

    text = line(message, log_format=log_format, header="Bearer key-one\nforged line")

    for forbidden in ["key-one", "key-two", "p@ss", "p%40ss", "home", "Users", "Traceback", "\n"]:
        assert forbidden not in text

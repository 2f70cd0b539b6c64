"""What the commands that use a service share. A failure ends in one line and an exit status."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from errorbar import Client, ServiceError, UnreachableError
from errorbar._connection import default_url
from errorbar._connection import route as route
from errorbar._summary import plain as plain

if TYPE_CHECKING:
    import httpx

Json = dict[str, Any]

REFUSED, MISUSED, UNREACHABLE, INTERRUPTED = 1, 2, 3, 130
_SERVICE, _READING = "The service", "Reading the file, where it is not worked out rightly"

Url = Annotated[
    str | None,
    typer.Option(
        envvar="ERRORBAR_URL",
        help="The service's address.",
        show_default="http://127.0.0.1:8000",
        rich_help_panel=_SERVICE,
    ),
]
Key = Annotated[
    str | None,
    typer.Option(envvar="ERRORBAR_API_KEY", help="If it needs one.", rich_help_panel=_SERVICE),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print the service's reply.", rich_help_panel=_SERVICE)
]
TableFile = Annotated[
    Path, typer.Argument(help="A text, workbook, Parquet or JSON table; - for standard input.")
]
Delimiter = Annotated[str | None, typer.Option(help="Between cells.", rich_help_panel=_READING)]
Decimal = Annotated[str | None, typer.Option(help="The mark: . or ,", rich_help_panel=_READING)]
Skip = Annotated[int | None, typer.Option(help="Lines above the header.", rich_help_panel=_READING)]
Header = Annotated[bool | None, typer.Option(help="Is there one?", rich_help_panel=_READING)]
Sheet = Annotated[str | None, typer.Option(help="Of a workbook.", rich_help_panel=_READING)]
Missing = Annotated[
    list[str] | None, typer.Option(help="Stands for no value; repeat.", rich_help_panel=_READING)
]
DateFormat = Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1250.", rich_help_panel=_READING)]
Comment = Annotated[
    str | None, typer.Option(help="Starts a comment line; '' for none.", rich_help_panel=_READING)
]
SkipBelow = Annotated[
    int | None, typer.Option(help="Lines under the header.", rich_help_panel=_READING)
]
_FILE_OPTIONS = ["delimiter", "decimal", "skip", "header", "sheet", "missing", "date_format"]
_FILE_OPTIONS += ["encoding", "comment", "skip_below"]


def stop(message: str, status: int = REFUSED) -> NoReturn:
    typer.echo(f"errorbar: {plain(message)}", err=True)
    raise typer.Exit(status)


def warn(warnings: list[Json]) -> None:
    for warning in warnings:
        typer.echo(f"warning: {plain(warning['message'])}", err=True)


def echo_json(reply: Json) -> None:
    typer.echo(json.dumps(reply, indent=2))


def read(file: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    except OSError as error:
        stop(f"Cannot read {file}: {error.strerror}.", MISUSED)


def stored(service: Client, table: Path, context: typer.Context, **options: Any) -> Json:
    """The dataset of a file, or of an id. The warnings are those of reading the file now."""
    if re.fullmatch("ds_[0-9a-f]{24}", str(table)) and not table.exists():
        if any(context.params[name] not in (None, (), []) for name in _FILE_OPTIONS):
            stop("This table is stored already. Leave out the options for reading.", MISUSED)
        return service.dataset(str(table)).json | {"warnings": []}
    return service.request("POST", "/v1/datasets", **upload(table, context, **options))


def upload(table: Path, context: typer.Context, **options: Any) -> Json:
    """The parts of a request that send a file, with the command's options for reading it."""
    content = read(table)
    options |= {name: context.params[name] for name in _FILE_OPTIONS}
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    return {"content": content, "params": given}


class Remote(Client):
    """The Python client, with exits in place of errors. Only `private` starts a service.

    With `as_json`, a refusal is printed as the service gave it, too.
    """

    _address_option = "--url"

    def __init__(self, url: str | None, key: str | None, as_json: bool) -> None:
        url, self.as_json = url or default_url(), as_json
        try:
            super().__init__(url, key)
        except ValueError:
            stop(f"{url} is no address. Give --url as in http://127.0.0.1:8000.", MISUSED)

    @contextmanager
    def stream(self, *route: Any, **request: Any) -> Iterator["httpx.Response"]:
        try:
            with super().stream(*route, **request) as response:
                yield response
        except UnreachableError as error:
            stop(str(error), UNREACHABLE)
        except ServiceError as error:
            if self.as_json:
                echo_json(error.problem)
            if error.status == 401:
                stop("The service needs a valid key. Set ERRORBAR_API_KEY, or give --key.")
            stop(error.detail)

"""What the commands that use a service share. A failure ends in one line and an exit status."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from app.cli.remedies import in_flags
from errorbar import Client, ServiceError, UnreachableError
from errorbar._connection import default_url
from errorbar._connection import route as route
from errorbar._remedies import worded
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
# Each option for reading a file, with its type and its help.
_FILE_OPTIONS: dict[str, tuple[Any, str]] = {
    "delimiter": (str, "Between cells."),
    "decimal": (str, "The mark: . or ,"),
    "skip": (int, "Lines above the header."),
    "header": (bool, "Is there one?"),
    "sheet": (str, "Of a workbook."),
    "missing": (list[str], "Stands for no value; repeat."),
    "date_format": (str, "Such as %d/%m/%Y."),
    "encoding": (str, "Such as cp1250."),
    "comment": (str, "Starts a comment line; '' for none."),
    "skip_below": (int, "Lines under the header."),
}


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a file. `upload` finds their values in its context."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(**{name: value for name, value in arguments.items() if name not in _FILE_OPTIONS})

    added = [
        Parameter(
            name,
            Parameter.POSITIONAL_OR_KEYWORD,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=text, rich_help_panel=_READING)],
        )
        for name, (kind, text) in _FILE_OPTIONS.items()
    ]
    own = signature(command).parameters
    parameters, place = list(own.values()), list(own).index("url")
    parameters[place:place] = added
    # Typer reads both the signature and the annotations.
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return run


def stop(message: str, status: int = REFUSED) -> NoReturn:
    typer.echo(f"errorbar: {plain(message)}", err=True)
    raise typer.Exit(status)


def warn(warnings: list[Json]) -> None:
    for warning in warnings:
        typer.echo(f"warning: {plain(worded(warning, in_flags))}", err=True)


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
            stop(worded(error.problem, in_flags))

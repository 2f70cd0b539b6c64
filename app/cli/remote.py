"""The commands' HTTP client. Every failure ends in a one-line message and an exit status."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn
from urllib.parse import quote

import typer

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
    Path, typer.Argument(help="A CSV, TSV, xlsx, Parquet or JSON file; - for standard input.")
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
_FILE_OPTIONS = ("delimiter", "decimal", "skip", "header", "sheet", "missing", "date_format")


def plain(text: object) -> str:
    """Replace control characters, which a terminal would obey, in text from outside."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def stop(message: str, status: int = REFUSED) -> NoReturn:
    typer.echo(f"errorbar: {plain(message)}", err=True)
    raise typer.Exit(status)


def warn(warnings: list[Json]) -> None:
    for warning in warnings:
        typer.echo(f"warning: {plain(warning['message'])}", err=True)


def echo_json(reply: Json) -> None:
    typer.echo(json.dumps(reply, indent=2))


def route(collection: str, identifier: str, rest: str = "") -> str:
    return f"/v1/{collection}/{quote(identifier, safe='')}{rest}"


def upload(table: Path, context: typer.Context, **options: Any) -> Json:
    """The parts of a request that send a file, with the command's options for reading it."""
    try:
        content = sys.stdin.buffer.read() if str(table) == "-" else table.read_bytes()
    except OSError as error:
        stop(f"Cannot read {table}: {error.strerror}.", MISUSED)
    options |= {name: context.params[name] for name in _FILE_OPTIONS}
    given = {name: value for name, value in options.items() if value not in (None, (), [])}
    return {"content": content, "params": given}


class Remote:
    """With `as_json`, a refusal is printed as the service gave it, too."""

    def __init__(self, url: str | None, key: str | None, as_json: bool) -> None:
        import httpx

        url = url or f"127.0.0.1:{os.environ.get('ERRORBAR_PORT') or 8000}"
        self.url, self.as_json = (url if "://" in url else f"http://{url}").rstrip("/"), as_json
        try:
            local = httpx.URL(self.url).host in ("127.0.0.1", "localhost", "::1")
        except httpx.InvalidURL:
            stop(f"{url} is no address. Give --url as in http://127.0.0.1:8000.", MISUSED)
        self.http = httpx.Client(
            base_url=self.url,
            headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
            timeout=httpx.Timeout(None, connect=10),
            trust_env=not local,  # a proxy cannot reach this machine's loopback
        )

    def call(self, method: str, path: str, **request: Any) -> Json:
        with self.stream(method, path, "application/json", **request) as response:
            return dict(json.loads(response.read()))

    @contextmanager
    def stream(
        self, method: str, path: str, accept: str, **request: Any
    ) -> Iterator["httpx.Response"]:
        import httpx

        try:
            with self.http.stream(method, path, headers={"Accept": accept}, **request) as response:
                self._check(response, accept)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            stop(
                f"No service answers at {self.url} ({error}). Start one with `errorbar serve`, "
                "or give its address with --url.",
                UNREACHABLE,
            )
        except httpx.TransportError:
            message = f"The connection to {self.url} broke. Run this again: a fit is not lost."
            stop(message, UNREACHABLE)

    def _check(self, response: "httpx.Response", accept: str) -> None:
        media_type = response.headers.get("content-type", "").partition(";")[0]
        if response.is_success and media_type == accept:
            return
        if media_type != "application/problem+json":
            stop(
                f"What answers at {self.url} is not Errorbar (status {response.status_code}). "
                "Start it with `errorbar serve`, or give its address with --url.",
                UNREACHABLE,
            )
        problem = json.loads(response.read())
        if self.as_json:
            echo_json(problem)
        if response.status_code == 401:
            stop("The service needs a valid key. Set ERRORBAR_API_KEY, or give --key.")
        stop(problem["detail"])

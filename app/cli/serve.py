"""`errorbar serve`: the API and, unless a scheduler is named, its own workers."""

import ipaddress
import json
import socket
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.remote import stop
from app.cli.startup import DataDir, Workers, configure, open_database
from app.jobs.signals import exit_when_signalled

if TYPE_CHECKING:
    from app.settings import Settings

_EXAMPLE = {
    "rows": [{"x": x, "y": y} for x, y in enumerate([0.1, 2.2, 3.9, 6.1, 7.8, 10.1])],
    "target": "y",
}


def serve(
    host: Annotated[
        str | None, typer.Option(help="Address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Port; 0 picks a free one.", show_default="8000"),
    ] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    allow_unauthenticated: Annotated[
        bool,
        typer.Option("--allow-unauthenticated", help="Listen beyond loopback without a key."),
    ] = False,
) -> None:
    """Run the service. Every setting is also an ERRORBAR_* variable."""
    exit_when_signalled()
    settings = configure(
        host=host,
        port=port,
        data_dir=data_dir,
        workers=workers,
        allow_unauthenticated=allow_unauthenticated or None,
    )
    with _bind(settings) as listener:
        with open_database(settings) as database:
            database.migrate()

        from app.cli.server import run

        if not run(settings, listener, greeting(settings, *listener.getsockname()[:2])):
            stop("The service could not start. The log above says where it failed.")


def may_listen(settings: "Settings", address: str) -> bool:
    """Say whether listening on a numeric address is safe, or has been allowed all the same."""
    guarded = bool(settings.api_keys) or settings.allow_unauthenticated
    return guarded or ipaddress.ip_address(address).is_loopback


def greeting(settings: "Settings", address: str, port: int) -> str:
    """Say where the service is, with a request that works as it stands."""
    host = "localhost" if ipaddress.ip_address(address).is_unspecified else address
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.api_keys else ""
    return (
        f"Errorbar is ready at {url}\n"
        f"Open that page, read {url}/docs, or fit a first model:\n\n"
        f"  curl {url}/v1/models -H 'Content-Type: application/json'{key} \\\n"
        f"    -d '{json.dumps(_EXAMPLE, separators=(',', ':'))}'\n"
    )


def _bind(settings: "Settings") -> socket.socket:
    """Take the port before anything slow happens, so that a refusal comes at once."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if not may_listen(settings, str(address[0])):
            stop(
                f"Listening on {settings.host} would let anyone who reaches this machine use the"
                " service. Set ERRORBAR_API_KEYS, or pass --allow-unauthenticated if something"
                " else guards it."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        stop(
            f"Cannot listen on {settings.host}, port {settings.port}: {cause}. Choose another"
            " with --host or --port."
        )

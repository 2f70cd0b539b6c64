"""`errorbar export` and `errorbar import`: a model as one file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.cli import remote, summaries
from app.cli.remote import Remote, plain, route, stop
from app.cli.use import ModelId, save


def export(
    model_id: ModelId,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A file to write; - for standard output.",
            show_default="MODEL_ID.errorbar",
        ),
    ] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Add the whole training table.")] = False,
    url: remote.Url = None,
    key: remote.Key = None,
) -> None:
    """Write a model to one file, for `import` elsewhere, or for `predict` with no service."""
    if str(output) == "-" and sys.stdout.isatty():
        stop("The file is binary. Redirect it, or give --output FILE.", remote.MISUSED)
    service, path = Remote(url, key, as_json=False), route("models", model_id, "/export")
    with service.stream("GET", path, "application/octet-stream", params={"rows": rows}) as response:
        if str(output) == "-":
            sys.stdout.buffer.writelines(response.iter_bytes())
            return
        output = output or Path(f"{model_id}.errorbar")
        save(response.iter_bytes(), output)
    typer.echo(f"Wrote {plain(output)}.")


def import_file(
    file: Annotated[Path, typer.Argument(help="As `export` wrote it; - for standard input.")],
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Store an exported model in the service, under the id that it had."""
    model = Remote(url, key, as_json).import_model(remote.read(file))
    (remote.echo_json if as_json else summaries.show_model)(model.json)

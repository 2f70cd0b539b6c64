"""`errorbar report`: a model as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import remote
from app.cli.remote import Remote, route
from app.cli.use import ModelId, save


def report(
    model_id: ModelId,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file to write.", show_default="standard output"),
    ] = None,
    level: Annotated[float, typer.Option(help="Of the intervals of parameters and effects.")] = 0.9,
    url: remote.Url = None,
    key: remote.Key = None,
) -> None:
    """Write a model's report: one HTML file to print or pass on."""
    path, service = route("models", model_id, "/report"), Remote(url, key, as_json=False)
    with service.stream("GET", path, "text/html", params={"level": level}) as response:
        if output and str(output) != "-":
            save(response.iter_bytes(), output)
        else:
            typer.echo(response.read(), nl=False)

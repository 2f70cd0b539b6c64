"""`errorbar predict` and `errorbar evaluate`: put a table to a model."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli import remote
from app.cli.remote import Remote, route, stop
from app.cli.summaries import show_scores
from errorbar._tables import ANY_TABLE

ModelId = Annotated[str, typer.Argument(help="As `fit` or `models` shows it, or a name.")]
ModelOrFile = Annotated[
    str, typer.Argument(help="An id, a name, or an exported file, which needs no service.")
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A file to write.", show_default="standard output"),
]
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\r\n")


@remote.reads_a_file
def predict(
    context: typer.Context,
    model_id: ModelOrFile,
    table: remote.TableFile,
    output: Output = None,
    level: Annotated[
        float | None, typer.Option(help="The chance between lower and upper.", show_default="0.9")
    ] = None,
    quantile: Annotated[list[float] | None, typer.Option(help="One to add; repeat.")] = None,
    threshold: Annotated[
        list[float] | None, typer.Option(help="Add the chance of a value above this; repeat.")
    ] = None,
    layout: Annotated[
        Literal["original"] | None,
        typer.Option(
            help="Keep the file's own form and cells: xlsx for xlsx.", show_default="plain CSV"
        ),
    ] = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Write a table's rows with predictions and error bars added: as CSV, or in its own form."""
    if layout and as_json:
        stop("Give --layout or --json, and not both.", remote.MISUSED)
    asked = {"level": level, "quantiles": quantile, "thresholds": threshold, "layout": layout}
    sent = remote.upload(table, context, **asked)
    if output and output.exists() and table.exists() and output.samefile(table):
        stop(f"{output} is the table itself. Give another file as --output.", remote.MISUSED)
    if output and _is_file(model_id) and output.exists() and output.samefile(model_id):
        stop(f"{output} is the model itself. Give another file as --output.", remote.MISUSED)
    accept = "application/json" if as_json else ANY_TABLE if layout else "text/csv"
    with _serving(model_id, url, key, as_json) as (service, served):
        path = route("models", served, "/predictions")
        with service.stream("POST", path, accept, **sent) as response:
            remote.warn(json.loads(response.headers.get("Errorbar-Warnings", "[]")))
            is_text = response.headers["Content-Type"].startswith(("text/", "application/json"))
            if not is_text and str(output or "-") == "-" and sys.stdout.isatty():
                stop("The answer is not text. Name a file for it with --output.", remote.MISUSED)
            write(response.iter_bytes(), output, as_json)


@contextmanager
def _serving(
    model: str, url: str | None, key: str | None, as_json: bool
) -> Iterator[tuple[Remote, str]]:
    """A service that has the model, and its id or name there. A file gets a private service."""
    if not _is_file(model):
        yield Remote(url, key, as_json), model
        return
    content = remote.read(Path(model))
    with Remote.private(url=None, key=None, as_json=as_json) as service:
        yield service, service.import_model(content).id


def _is_file(model: str) -> bool:
    return os.path.isfile(model) or os.sep in model or model.endswith(".errorbar")


def write(chunks: Iterable[bytes], output: Path | None, as_json: bool) -> None:
    """To a file, or else to standard output."""
    if output and str(output) != "-":
        save(chunks, output)
        return
    unsafe = _CONTROLS if sys.stdout.isatty() else b""
    sys.stdout.buffer.writelines(chunk.translate(None, unsafe) for chunk in chunks)
    sys.stdout.buffer.write(b"\n" * as_json)
    sys.stdout.buffer.flush()


def save(chunks: Iterable[bytes], output: Path) -> None:
    """Write `output` only once the whole response has come, so a broken one leaves it intact."""
    try:
        with tempfile.TemporaryFile() as whole:
            whole.writelines(chunks)
            whole.seek(0)
            with output.open("wb") as file:
                file.writelines(whole)
    except OSError as error:
        stop(f"Cannot write {output}: {error.strerror}.")


@remote.reads_a_file
def evaluate(
    context: typer.Context,
    model_id: ModelOrFile,
    table: remote.TableFile,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Score a model on rows that carry the target."""
    sent = remote.upload(table, context)
    with _serving(model_id, url, key, as_json) as (service, served):
        scores = service.request("POST", route("models", served, "/evaluations"), **sent)
    (remote.echo_json if as_json else show_scores)(scores)

"""`errorbar predict` and `errorbar evaluate`: put a table to a model."""

import json
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from app.cli import remote
from app.cli.remote import Remote, route, stop
from app.cli.summaries import show_scores

ModelId = Annotated[str, typer.Argument(help="As `fit` or `models` shows it.")]
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\r\n")


def predict(
    context: typer.Context,
    model_id: ModelId,
    table: remote.TableFile,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file to write.", show_default="standard output"),
    ] = None,
    level: Annotated[
        float | None, typer.Option(help="The chance between lower and upper.", show_default="0.9")
    ] = None,
    quantile: Annotated[list[float] | None, typer.Option(help="One to add; repeat.")] = None,
    threshold: Annotated[
        list[float] | None, typer.Option(help="Add the chance of a value above this; repeat.")
    ] = None,
    delimiter: remote.Delimiter = None,
    decimal: remote.Decimal = None,
    skip: remote.Skip = None,
    header: remote.Header = None,
    sheet: remote.Sheet = None,
    missing: remote.Missing = None,
    date_format: remote.DateFormat = None,
    encoding: remote.Encoding = None,
    comment: remote.Comment = None,
    skip_below: remote.SkipBelow = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Write a table's rows as CSV, with predictions and error bars added."""
    sent = remote.upload(table, context, level=level, quantiles=quantile, thresholds=threshold)
    if output and output.exists() and table.exists() and output.samefile(table):
        stop(f"{output} is the table itself. Give another file as --output.", remote.MISUSED)
    path = route("models", model_id, "/predictions")
    accept = "application/json" if as_json else "text/csv"
    with Remote(url, key, as_json).stream("POST", path, accept, **sent) as response:
        remote.warn(json.loads(response.headers.get("Errorbar-Warnings", "[]")))
        if output and str(output) != "-":
            save(response.iter_bytes(), output)
            return
        unsafe = _CONTROLS if sys.stdout.isatty() else b""
        sys.stdout.buffer.writelines(c.translate(None, unsafe) for c in response.iter_bytes())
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


def evaluate(
    context: typer.Context,
    model_id: ModelId,
    table: remote.TableFile,
    delimiter: remote.Delimiter = None,
    decimal: remote.Decimal = None,
    skip: remote.Skip = None,
    header: remote.Header = None,
    sheet: remote.Sheet = None,
    missing: remote.Missing = None,
    date_format: remote.DateFormat = None,
    encoding: remote.Encoding = None,
    comment: remote.Comment = None,
    skip_below: remote.SkipBelow = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Score a model on rows that carry the target."""
    sent, path = remote.upload(table, context), route("models", model_id, "/evaluations")
    scores = Remote(url, key, as_json).request("POST", path, **sent)
    (remote.echo_json if as_json else show_scores)(scores)

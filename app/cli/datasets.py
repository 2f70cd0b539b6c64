"""`errorbar rows` and `errorbar append`: read a stored table back, and add rows to it."""

from typing import Annotated

import typer

from app.cli import remote, summaries
from app.cli.remote import Remote, route
from app.cli.use import Output, write

DatasetId = Annotated[str, typer.Argument(help="As `tables` shows it.")]


def rows(
    dataset_id: DatasetId,
    output: Output = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Write a stored table's rows as CSV."""
    path, accept = (
        route("datasets", dataset_id, "/rows"),
        "application/json" if as_json else "text/csv",
    )
    with Remote(url, key, as_json).stream("GET", path, accept) as response:
        write(response.iter_bytes(), output, as_json)


@remote.reads_a_file
def append(
    context: typer.Context,
    dataset_id: DatasetId,
    table: remote.TableFile,
    name: Annotated[
        str | None, typer.Option(help="Of the new table.", show_default="that of the old one")
    ] = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Store a new table: a stored one's rows, and then a file's. `fit` takes its id."""
    sent, path = remote.upload(table, context, name=name), route("datasets", dataset_id, "/rows")
    dataset = Remote(url, key, as_json).request("POST", path, **sent)
    (remote.echo_json if as_json else summaries.show_dataset)(dataset)

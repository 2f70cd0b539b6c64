"""`errorbar explain`: why a row's prediction is what it is."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import asking, remote, rows
from app.cli.remote import Json, Remote, route, stop
from app.cli.use import ModelId


@remote.reads_a_file
def explanations(
    context: typer.Context,
    model_id: ModelId,
    table: Annotated[Path | None, typer.Argument(help="The rows to explain.")] = None,
    setting: rows.Settings = None,
    label: rows.Label = None,
    plot: asking.Plot = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Share out each row's prediction among its features."""
    if not (table or setting):
        stop("Give a table, or one row with --set NAME=VALUE.", remote.MISUSED)
    service = Remote(url, key, as_json)
    request = asking.given(label=label) | rows.source(service, context, table, setting)
    reply = asking.ask(service, route("models", model_id, "/explanations"), request, plot)
    (remote.echo_json if as_json else _show)(reply)


def _show(reply: Json) -> None:
    remote.warn(reply["warnings"])
    for number, each in enumerate(reply["explanations"], 1):
        ranked = sorted(each["contributions"].items(), key=lambda item: -abs(item[1] or 0))
        lines = [
            ["Baseline", "", rows.figure(each["baseline"])],
            *([k, rows.figure(each["row"].get(k)), rows.figure(v, "+")] for k, v in ranked),
            ["Prediction", "", rows.figure(each["prediction"])],
        ]
        typer.echo("\n" * (number > 1), nl=False)
        rows.show_table([f"Row {number}", "Value", rows.quantity(reply)], lines)

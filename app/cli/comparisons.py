"""`errorbar compare`: rank models."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import remote
from app.cli.remote import Remote
from app.cli.rows import figure, show_table, source

_COLUMNS = {
    "elpd_loo": "LOG SCORE",
    "elpd_difference": "DIFFERENCE",
    "difference_se": "ITS SE",
    "rmse": "RMSE",
    "coverage": "COVERAGE",
    "accuracy": "ACCURACY",
    "probability": "PROBABILITY",
}


@remote.reads_a_file
def compare(
    context: typer.Context,
    model_ids: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Ids or names.")],
    table: Annotated[
        Path | None,
        typer.Option(
            "--on",
            metavar="TABLE",
            help="New rows to score them on: a file, which is stored, or a table's id.",
            show_default="their training rows, each left out in turn",
        ),
    ] = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Rank models of one target, the best first."""
    service, request = Remote(url, key, as_json), remote.Json(model_ids=model_ids)
    request |= source(service, context, table, None)
    reply = service.request("POST", "/v1/comparisons", json=request)
    if as_json:
        remote.echo_json(reply)
        return
    remote.warn(reply["warnings"])
    ranked = reply["models"]
    shown = [name for name in _COLUMNS if any(each.get(name) is not None for each in ranked)]
    show_table(
        ["MODEL", *(_COLUMNS[name] for name in shown)],
        [[m.get("name") or m["model_id"], *(figure(m[name]) for name in shown)] for m in ranked],
    )
    typer.echo("\nA difference within about twice its standard error may be chance.")

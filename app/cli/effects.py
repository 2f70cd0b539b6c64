"""`errorbar effects`: what each feature does to the target."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli import asking, remote, rows
from app.cli.remote import Json, Remote, route
from app.cli.use import ModelId


@remote.reads_a_file
def effects(
    context: typer.Context,
    model_id: ModelId,
    table: Annotated[
        Path | None, typer.Argument(help="Rows to average over.", show_default="the training rows")
    ] = None,
    feature: Annotated[
        str | None, typer.Option("--feature", "-f", help="To change.", show_default="each in turn")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="Its value before.")] = None,
    to: Annotated[str | None, typer.Option(help="Its value after.")] = None,
    setting: rows.Settings = None,
    label: rows.Label = None,
    level: asking.Level = None,
    plot: asking.Plot = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Say how the target changes with a feature, while the rest is held as it is."""
    service = Remote(url, key, as_json)
    ends = {"from": asking.cell(start or ""), "to": asking.cell(to or "")}
    request = asking.given(feature=feature, label=label, level=level, **ends)
    request |= rows.source(service, context, table, setting)
    reply = asking.ask(service, route("models", model_id, "/effects"), request, plot)
    (remote.echo_json if as_json else _show)(reply)


def _show(reply: Json) -> None:
    remote.warn(reply["warnings"])
    typer.echo(f"Change in {rows.quantity(reply)}, with {100 * reply['level']:g}% intervals")
    lines = [
        [effect["feature"]]
        + [rows.figure(effect[name]) for name in ("from", "to", "mean", "lower", "upper")]
        + [_chance(effect["probability_positive"])]
        for effect in reply["effects"]
    ]
    rows.show_table(["Feature", "From", "To", "Effect", "Lower", "Upper", "P(> 0)"], lines)
    typer.echo(reply["note"])


def _chance(chance: float | None) -> str:
    if chance is None:
        return "-"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"

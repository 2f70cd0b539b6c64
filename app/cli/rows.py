"""What `effects` and `explain` share: rows from a file or from flags, and a table to print."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from app.cli import asking, remote
from app.cli.remote import Json, Remote, plain, stop

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="One row, in place of a table; repeat."),
]
Label = Annotated[str | None, typer.Option(help="For classes, the one to ask about.")]


def source(
    service: Remote, context: typer.Context, table: Path | None, settings: list[str] | None
) -> Json:
    """The fields of a request that give its rows, if any. A file is stored as a dataset."""
    if table and settings:
        stop("Give a table or --set, and not both.", remote.MISUSED)
    if table:
        dataset = remote.stored(service, table, context)
        remote.warn(dataset["warnings"])
        return {"dataset_id": dataset["id"]}
    pairs = [asking.pair(text, "--set", "kiln=B") for text in settings or ()]
    return {"rows": [{name: asking.cell(value) for name, value in pairs}]} if pairs else {}


def figure(value: object, sign: str = "") -> str:
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    return f"{value:{sign},.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:{sign}.4g}"


def show_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column holds names, and the others figures."""
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        name, *cells = map(plain, row)
        padded = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        typer.secho("  ".join([name.ljust(widths[0]), *padded]), bold=row is heads)


def quantity(reply: Json) -> str:
    label = reply["label"]
    return plain(reply["target"] if label is None else f"P({reply['target']} = {label})")

"""`errorbar name` and `errorbar names`: names that stand for models."""

from typing import Annotated

import typer

from app.cli import remote, summaries
from app.cli.manage import Limit
from app.cli.remote import Remote, plain, route, stop


def name(
    name: Annotated[str, typer.Argument(help="Such as strength.")],
    model_id: Annotated[
        str | None, typer.Argument(help="The model to point it at. Without one, show its history.")
    ] = None,
    back: Annotated[bool, typer.Option("--back", help="Point it at the model before.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it. Its model stays.")] = False,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Point a name at a model. It then stands for the model's id in every command."""
    if (model_id is not None) + back + delete > 1:
        stop("Give a model, --back or --delete, and only one of them.", remote.MISUSED)
    service = Remote(url, key, as_json)
    if delete:
        service.delete_name(name)
        typer.echo("{}" if as_json else f"Deleted the name {plain(name)}.")
        return
    try:
        found = service.roll_back(name) if back else None
    except ValueError as error:
        stop(str(error))
    found = found or (service.name(name) if model_id is None else service.set_name(name, model_id))
    (remote.echo_json if as_json else summaries.show_name)(found)


def names(
    name: Annotated[str | None, typer.Argument(help="One to show the history of.")] = None,
    limit: Limit = 20,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """List the names of models, or show one's history."""
    service = Remote(url, key, as_json)
    if name:
        reply = service.request("GET", route("names", name))
    else:
        reply = service.request("GET", "/v1/names", params={"limit": limit})
    show = summaries.show_name if name else summaries.show_names
    (remote.echo_json if as_json else show)(reply)

"""`errorbar tables`, `models`, `jobs`, `cancel` and `delete`: what the service holds."""

from typing import Annotated, Literal

import typer

from app.cli import remote, summaries
from app.cli.remote import Remote, route
from errorbar import Dataset

Limit = Annotated[int, typer.Option(min=1, max=1000, help="The most to list, newest first.")]
Search = Annotated[str | None, typer.Option(help="Only those with these words in a name.")]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def tables(
    dataset_id: Annotated[str | None, typer.Argument(help="One to describe.")] = None,
    search: Search = None,
    limit: Limit = 20,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """List the stored tables, or describe one."""
    service = Remote(url, key, as_json)
    if dataset_id:
        reply = service.request("GET", route("datasets", dataset_id))
    else:
        reply = service.request("GET", "/v1/datasets", params={"limit": limit, "q": search})
    show = summaries.show_dataset if dataset_id else summaries.show_datasets
    (remote.echo_json if as_json else show)(reply)


def models(
    model_id: Annotated[str | None, typer.Argument(help="One to summarise.")] = None,
    search: Annotated[
        str | None, typer.Option(help="Only those with these words in a name, table or target.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="Only those of the table of this id.")] = None,
    limit: Limit = 20,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """List the models, or summarise one."""
    service = Remote(url, key, as_json)
    if model_id:
        reply = service.request("GET", route("models", model_id))
    else:
        query = {"limit": limit, "q": search, "dataset_id": table}
        reply = service.request("GET", "/v1/models", params=query)
    show = summaries.show_model if model_id else summaries.show_models
    (remote.echo_json if as_json else show)(reply)


def jobs(
    status: Annotated[
        Status | None, typer.Option(metavar="NAME", help="Only these, such as running.")
    ] = None,
    limit: Limit = 20,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """List the jobs, with their progress."""
    options = {"limit": limit} | ({"status": status} if status else {})
    reply = Remote(url, key, as_json).request("GET", "/v1/jobs", params=options)
    (remote.echo_json if as_json else summaries.show_jobs)(reply)


def cancel(
    job_id: Annotated[str, typer.Argument(help="The id of a job, or of its model.")],
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Stop a fit, for everyone who shares it."""
    service = Remote(url, key, as_json)
    if not job_id.startswith("j_"):
        job_id = service.request("GET", route("models", job_id))["job_id"]
    job = service.request("POST", route("jobs", job_id, "/cancel"))
    if as_json:
        remote.echo_json(job)
    elif job["status"] == "cancelled":
        typer.echo(f"Job {job['id']} is cancelled.")
    else:
        typer.echo(f"Job {job['id']} has {job['status']} already, and is left as it is.")


def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="Of models and tables.")],
    with_models: Annotated[
        bool, typer.Option("--with-models", help="Delete a table's models with it.")
    ] = False,
    url: remote.Url = None,
    key: remote.Key = None,
) -> None:
    """Delete models and tables, for good. A table goes only once no model uses it."""
    service = Remote(url, key, as_json=False)
    found = [
        service.dataset(each) if each.startswith("ds_") else service.model(each)
        for each in dict.fromkeys(ids)
    ]
    # A mistyped id has stopped the command by now. Models go first, to free their tables.
    for record in sorted(dict.fromkeys(found), key=lambda each: isinstance(each, Dataset)):
        if isinstance(record, Dataset):
            record.delete(with_models)
        else:
            record.delete()
        typer.echo(f"Deleted {record.id}.")

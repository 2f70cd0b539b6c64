"""The service's replies in plain words, for a terminal. Ids stay whole, to be copied."""

import shutil
from collections.abc import Sequence
from datetime import datetime

import typer

from app.cli.remedies import in_flags
from app.cli.remote import Json, warn
from errorbar import _remedies, _summary

_VERDICT_COLOURS = {"ok": "green", "doubtful": "yellow", "unreliable": "red"}


def show_model(model: Json) -> None:
    first, *lines = _summary.lines(model, in_flags)
    _line(*first)
    warn(model["warnings"])
    for label, text in lines:
        _line(label, text, _VERDICT_COLOURS[text] if label == "Verdict" else None)
    if rows := _summary.parameter_rows(model):
        typer.echo()
        _table(_summary.PARAMETER_HEADS, rows, {"next": None})
    if model["summary"]:
        typer.echo(f"\nNext: errorbar predict {model['id']} TABLE")


def show_plan(plan: Json) -> None:
    warn(plan["warnings"])
    _line(
        "Predicts", f"{plan['target']} ({_summary.outcome(plan)}), from {plan['rows_used']:,} rows"
    )
    if plan["parameters"]:
        _line("Parameters", ", ".join(plan["parameters"]))
    typer.echo()
    rows = [(c["name"], c["role"].replace("_", " "), c["reason"] or "") for c in plan["columns"]]
    _table(("COLUMN", "ROLE", "WHY"), rows, {"next": None})


def show_dataset(dataset: Json) -> None:
    _line("Table", dataset["id"])
    warn(dataset["warnings"])
    _line("Name", dataset["name"] or "")
    _line("Rows", f"{dataset['row_count']:,}")
    typer.echo()
    rows = [
        (each["name"], each["kind"], f"{each['missing']:,}", f"{each.get('censored', 0):,}")
        for each in dataset["columns"]
    ]
    _table(("COLUMN", "KIND", "MISSING", "BOUNDS"), rows, {"next": None})


def show_scores(scores: Json) -> None:
    warn(scores["warnings"])
    _line("Rows", f"{scores['row_count']:,}")
    for label, name, form in (
        ("RMSE", "rmse", "{:.4g}"),
        ("CRPS", "crps", "{:.4g}"),
        ("Accuracy", "accuracy", "{:.1%}"),
        ("Brier score", "brier", "{:.4g}"),
        ("Calibration", "calibration_error", "off by {:.1%}"),
        ("Log density", "log_likelihood", "{:.4g} a row (higher is better)"),
    ):
        if scores.get(name) is not None:
            _line(label, form.format(scores[name]))
    for index, (level, share) in enumerate((scores["coverage"] or {}).items()):
        _line("" if index else "Coverage", f"{float(level):.0%} intervals hold {share:.1%}")


def show_models(page: Json) -> None:
    rows = [
        (
            model["id"],
            (model["summary"] or model["spec"]).get("target", "")[:30],
            f"{model['summary']['rows_used']:,}" if model["summary"] else "",
            _summary.method(model),
            model["status"],
            model["diagnostics"]["verdict"] if model["diagnostics"] else "",
            _when(model["created_at"]),
            " ".join(model.get("names", ())),
        )
        for model in page["items"]
    ]
    heads = "MODEL", "TARGET", "ROWS", "METHOD", "STATUS", "VERDICT", "CREATED", "NAMES"
    _table(heads, rows, page)


def show_name(name: Json) -> None:
    _line("Name", name["name"])
    _line("Model", name["model_id"])
    typer.echo()
    rows = [(each["model_id"], _when(each["since"])) for each in name["history"]]
    _table(("MODEL", "SINCE"), rows, {"next": None})


def show_names(page: Json) -> None:
    rows = [(n["name"], n["model_id"], _when(n["history"][0]["since"])) for n in page["items"]]
    _table(("NAME", "MODEL", "SINCE"), rows, page, "errorbar name NAME MODEL_ID")


def show_datasets(page: Json) -> None:
    rows = [
        (
            dataset["id"],
            (dataset["name"] or "")[:30],
            f"{dataset['row_count']:,}",
            f"{len(dataset['columns']):,}",
            _when(dataset["created_at"]),
        )
        for dataset in page["items"]
    ]
    _table(("TABLE", "NAME", "ROWS", "COLUMNS", "CREATED"), rows, page)


def show_jobs(page: Json) -> None:
    rows = [
        (
            job["id"],
            job["model_id"],
            job["status"],
            f"{job['progress']['fraction']:.0%}",
            _when(job["created_at"]),
            (job["error"] and _remedies.failure(job, in_flags))
            or (job["status"] == "running" and job["progress"]["phase"])
            or "",
        )
        for job in page["items"]
    ]
    _table(("JOB", "MODEL", "STATUS", "DONE", "CREATED", "NOTE"), rows, page)


def _line(label: str, text: str, colour: str | None = None) -> None:
    for head, line in _summary.wrap((label, text), min(100, shutil.get_terminal_size().columns)):
        styled = typer.style(head.ljust(_summary.LABEL_WIDTH), bold=True)
        typer.echo(styled + typer.style(line, colour))


def _table(
    heads: Sequence[str],
    rows: Sequence[Sequence[str]],
    page: Json,
    maker: str = "errorbar fit TABLE --target COLUMN",
) -> None:
    if not rows:
        typer.echo(f"There are none. Make one: {maker}", err=True)
        return
    for number, line in enumerate(_summary.aligned([heads, *rows])):
        typer.secho(line, bold=number == 0)
    if page["next"]:
        typer.echo("There are older ones. Raise --limit to see them.", err=True)


def _when(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")

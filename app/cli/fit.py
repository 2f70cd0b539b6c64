"""`errorbar fit`: send a table, follow the job, and say what came of it."""

import json
import math
import re
from typing import Annotated, Any, Literal, get_args

import typer

from app.cli import remote
from app.cli.remedies import in_flags
from app.cli.remote import Json, Remote, route, stop
from app.cli.summaries import show_model, show_plan
from errorbar._progress import ACTIVE, follow
from errorbar._summary import failure

Family = Literal["auto", "linear", "polynomial", "network", "gaussian_process", "curve"]
Noise = Literal["auto", "gaussian", "student_t", "heteroscedastic", "heteroscedastic_student_t"]
Outcome = Literal["auto", "real", "positive", "nonnegative", "count", "bounded", "ordinal"]
Transform = Literal["auto", "none", "log"]
Method = Literal["laplace", "hmc", "metropolis", "map", "grid", "importance", "exact"]
Effort = Literal["standard", "quick"]
_TARGET, _ROWS = "What the target can be", "How the rows belong together"
_CURVE = "Your own equation"


def _choice(names: Any, panel: str | None = None) -> Any:
    """An option that takes one of a Literal's names, listed in its help so that they can wrap."""
    *first, last = get_args(names)
    return typer.Option(
        metavar="NAME", help=f"{', '.join(first)} or {last}.", rich_help_panel=panel
    )


def _flag(text: str, panel: str = _TARGET, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


@remote.reads_a_file
def fit(
    context: typer.Context,
    table: remote.TableFile,
    target: Annotated[
        str | None, typer.Option("--target", "-t", help="The column to predict.")
    ] = None,
    feature: Annotated[
        list[str] | None, typer.Option(help="A column to use; repeat.", show_default="all usable")
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(help="A column not to use; repeat.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(help="A number column that holds categories; repeat.")
    ] = None,
    task: Annotated[
        Literal["regression", "classification"] | None,
        typer.Option(metavar="NAME", help="regression or classification.", show_default="found"),
    ] = None,
    family: Annotated[Family | None, _choice(Family)] = None,
    degree: Annotated[int | None, typer.Option(help="Fit a polynomial of this degree.")] = None,
    interactions: Annotated[
        bool | None, typer.Option(help="Give the polynomial the products of pairs.")
    ] = None,
    formula: Annotated[str | None, _flag('Such as "Vmax*conc/(Km + conc)".', _CURVE)] = None,
    parameter: Annotated[
        list[str] | None,
        _flag(
            "Such as Km:lower=0,by=state; repeat. Also upper, mean, sd and start.",
            _CURVE,
            "NAME:FIELDS",
        ),
    ] = None,
    hidden: Annotated[
        list[int] | None, typer.Option(help="Fit a network with a layer of this size; repeat.")
    ] = None,
    noise: Annotated[Noise | None, _choice(Noise)] = None,
    noise_sd: Annotated[float | None, typer.Option(help="Of Gaussian noise, if known.")] = None,
    outcome: Annotated[Outcome | None, _choice(Outcome, _TARGET)] = None,
    lower: Annotated[float | None, _flag("The least value of a bounded target.")] = None,
    upper: Annotated[float | None, _flag("The greatest value of a bounded target.")] = None,
    level: Annotated[list[str] | None, _flag("Of an ordinal target, lowest first; repeat.")] = None,
    transform: Annotated[Transform | None, _choice(Transform, _TARGET)] = None,
    censored: Annotated[
        str | None, _flag("Marks rows whose target is only a bound.", metavar="COLUMN=VALUE")
    ] = None,
    side: Annotated[
        Literal["right", "left"] | None, _flag("right: the true value is above the bound.")
    ] = None,
    known_error: Annotated[
        str | None, _flag("Holds each row's standard deviation.", metavar="COLUMN")
    ] = None,
    extra: Annotated[bool | None, _flag("Learn more scatter beside the known errors.")] = None,
    group: Annotated[str | None, _flag("Names a subject, batch or site.", _ROWS, "COLUMN")] = None,
    time: Annotated[str | None, _flag("Orders the rows, to forecast.", _ROWS, "COLUMN")] = None,
    method: Annotated[
        Method | None,
        typer.Option(metavar="NAME", help="laplace; hmc is slower and more exact. Or any other."),
    ] = None,
    effort: Annotated[
        Effort | None, typer.Option(metavar="NAME", help="standard, or quick for a first look.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Of the random starts and draws.")] = None,
    spec: Annotated[
        str, typer.Option(metavar="JSON", help="Any other fields of POST /v1/models.")
    ] = "{}",
    plan: Annotated[
        bool, typer.Option("--plan", help="Only show what the fit would do. Needs no --target.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Follow the job to its end.")] = True,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Fit a model to a table, or to the id of a stored one, and summarise it."""
    if target is None and not plan:
        stop("Give --target, the column to predict. --plan shows the columns.", remote.MISUSED)
    if not all(math.isfinite(number or 0) for number in (lower, upper, noise_sd)):
        stop("--lower, --upper and --noise-sd take finite numbers.", remote.MISUSED)
    degree = 1 if interactions and degree is None else degree
    kind = family or ("polynomial" if degree is not None else "network" if hidden else None)
    kind = kind or ("curve" if formula is not None or parameter else None)
    outcome = outcome or ("ordinal" if level else None if lower is upper is None else "bounded")
    implied = "known" if known_error else None if noise_sd is None else "gaussian"
    flags = {
        "target": target,
        "features": feature,
        "leave_out": leave_out,
        "categorical": categorical,
        "task": task,
        "family": {"kind": kind, "degree": degree, "hidden": hidden, "interactions": interactions}
        | {"formula": formula, "parameters": _parameters(parameter or [])},
        "noise": {"kind": noise or implied, "sd": noise_sd, "column": known_error, "extra": extra},
        "outcome": {"kind": outcome, "transform": transform, "levels": level}
        | {"lower": lower, "upper": upper},
        "censored": _status(censored) | {"side": side},
        "group": group,
        "time": time,
        "inference": {"method": method},
        "effort": effort,
        "seed": seed,
    }
    request = _merged(_parsed(spec), flags)
    if transform:
        request["outcome"].setdefault("kind", "auto")
    name = None if str(table) == "-" else remote.plain(table.stem)[:200]
    service = Remote(url, key, as_json)
    request["dataset_id"] = remote.stored(service, table, context, name=name)["id"]
    if plan:
        (remote.echo_json if as_json else show_plan)(
            service.request("POST", "/v1/plans", json=request)
        )
        return
    model = service.request("POST", "/v1/models", params={"wait": 0}, json=request)
    if wait and model["status"] in ACTIVE:
        _follow(service, model["job_id"])
        model = service.request("GET", route("models", model["id"]))
    if as_json:
        remote.echo_json(model)
    if model["status"] in ("failed", "cancelled"):
        stop(failure(model, in_flags))
    if not as_json:
        show_model(model)


def _status(censored: str | None) -> Json:
    """The fields of COLUMN=VALUE. A value that is a JSON number or boolean is sent as one."""
    if censored is None:
        return {}
    column, _, value = censored.partition("=")
    if not column or not value:
        stop("--censored takes COLUMN=VALUE, such as failed=0.", remote.MISUSED)
    typed = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?|true|false", value)
    return {"column": column, "value": json.loads(value) if typed else value}


def _parameters(given: list[str]) -> Json:
    """The fields of each NAME:FIELD=VALUE,FIELD=VALUE."""
    found: Json = {}
    for text in given:
        name, _, fields = text.partition(":")
        for field, _, value in (each.partition("=") for each in fields.split(",")):
            try:
                typed = value if field.strip() == "by" else float(value)
                json.dumps(typed, allow_nan=False)
            except ValueError:
                stop("--parameter takes NAME:FIELD=VALUE, such as Km:lower=0.", remote.MISUSED)
            found.setdefault(name.strip(), {})[field.strip()] = typed
    return found


def _parsed(spec: str) -> Json:
    try:
        fields = json.loads(spec)
        json.dumps(fields, allow_nan=False)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        stop('--spec takes a JSON object, such as {"prior": {"kind": "flat"}}.', remote.MISUSED)
    return fields


def _merged(fields: Any, flags: Json) -> Json:
    """`fields`, with the flags that were given in place of its own."""
    merged = dict(fields) if isinstance(fields, dict) else {}
    for name, value in flags.items():
        if isinstance(value, dict):
            value = _merged(merged.get(name), value)
        if value not in (None, [], {}):
            merged[name] = value
    return merged


def _follow(service: Remote, job_id: str) -> None:
    try:
        follow(service, job_id, bar=True)
    except KeyboardInterrupt:
        stop(
            f"The fit goes on. Run this again to follow it, or stop it: errorbar cancel {job_id}",
            remote.INTERRUPTED,
        )

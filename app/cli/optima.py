"""`errorbar optimize`: the best settings within bounds."""

import re
from typing import Annotated

import typer

from app.cli import asking, remote
from app.cli.remote import Json, Remote, plain, stop


def _repeated(name: str, metavar: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, metavar=metavar, help=f"{text}; repeat.")
    return option


def optima(
    model_id: Annotated[
        str | None, typer.Argument(help="The objective. Without one, meet the constraints.")
    ] = None,
    goal: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="maximize or minimize.", show_default="maximize"),
    ] = None,
    value: Annotated[float | None, typer.Option(help="A value to hit instead.")] = None,
    label: Annotated[list[str] | None, _repeated("--label", "CLASS", "A class to seek")] = None,
    require: Annotated[
        list[str] | None,
        _repeated("--require", "RULE", "'MODEL>62', 'MODEL<68' or MODEL=CLASS"),
    ] = None,
    bound: Annotated[
        list[str] | None,
        _repeated("--bound", "NAME=RANGE", "time=80..90, time=..90 or time=80..90..0.5 (a step)"),
    ] = None,
    setting: Annotated[
        list[str] | None,
        _repeated("--set", "NAME=VALUE", "Hold a feature, or give it levels to choose among"),
    ] = None,
    confidence: Annotated[
        float | None, typer.Option(help="That the constraints hold.", show_default="0.8")
    ] = None,
    count: Annotated[int | None, typer.Option(help="Of settings.", show_default="1")] = None,
    level: asking.Level = None,
    plot: asking.Plot = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Find the best settings of the features, under constraints from any models."""
    if model_id is None and (not require or goal or value is not None or label):
        stop("Name a model to optimize, or give only --require.", remote.MISUSED)
    goal = goal or ("maximize" if value is None else "target")
    objective = asking.given(model_id=model_id, goal=goal, value=value, label=label or None)
    request = asking.given(
        objective=objective if model_id else None,
        constraints=[_constraint(text) for text in require or ()],
        bounds=_bounds(bound or [], setting or []),
        confidence=confidence,
        count=count,
        level=level,
    )
    reply = asking.ask(Remote(url, key, as_json), "/v1/optima", request, plot)
    if as_json:
        remote.echo_json(reply)
        return
    remote.warn(reply["warnings"])
    typer.echo("\n\n".join(_shown(each, require or [], level) for each in reply["optima"]))


def _constraint(text: str) -> Json:
    found = re.fullmatch(r"\s*([^<>=\s]+)\s*([<>=])\s*([^=].*)", text)
    if found and found[2] == "=":
        return {"model_id": found[1], "label": found[3]}
    if not found or not isinstance(limit := asking.cell(found[3]), float):
        stop("--require takes 'MODEL>62', 'MODEL<68' or MODEL=CLASS, in quotes.", remote.MISUSED)
    return {"model_id": found[1], "above" if found[2] == ">" else "below": limit}


def _bounds(ranges: list[str], settings: list[str]) -> Json:
    bounds: Json = {}
    for text in ranges:
        name, span = asking.pair(text, "--bound", "time=80..90")
        if not 2 <= len(ends := span.split("..")) <= 3:
            stop("--bound takes NAME=LOWER..UPPER, such as time=80..90.", remote.MISUSED)
        fields = zip(("lower", "upper", "step"), map(asking.cell, ends), strict=False)
        bounds[name] = asking.given(**dict(fields))
    for name, value in (asking.pair(text, "--set", "kiln=B") for text in settings):
        own = bounds.setdefault(name, {})
        if value:
            own.setdefault("levels", []).append(asking.cell(value))
        else:
            own["value"] = None
    return bounds


def _shown(optimum: Json, rules: list[str], level: float | None) -> str:
    def predicted(prediction: Json) -> str:
        if "probabilities" not in prediction:
            return asking.interval(prediction, "mean", level)
        return ", ".join(f"{k} {p or 0:.0%}" for k, p in prediction["probabilities"].items())

    def spelled(cell: object) -> object:
        return f"{cell:.5g}" if isinstance(cell, float) else "unknown" if cell is None else cell

    lines = [f"{name} = {spelled(cell)}" for name, cell in optimum["row"].items()]
    if optimum["prediction"]:
        lines.append(f"Predicted: {predicted(optimum['prediction'])}")
    for rule, each in zip(rules, optimum["constraints"], strict=True):
        lines.append(
            f"{rule}: chance {each['probability'] or 0:.0%}; {predicted(each['prediction'])}"
        )
    if len(rules) > 1:
        lines.append(f"All constraints: chance {optimum['probability'] or 0:.0%}")
    return "\n".join(map(plain, lines))

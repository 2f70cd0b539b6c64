"""`errorbar invert`: the unknown feature behind some readings."""

from typing import Annotated

import typer

from app.cli import asking, remote
from app.cli.remote import Remote, plain, route
from app.cli.use import ModelId


def inversions(
    model_id: ModelId,
    feature: Annotated[str, typer.Option("--feature", "-f", help="The unknown.")],
    reading: Annotated[
        list[str], typer.Option("--reading", "-r", help="Of the target, for one unknown; repeat.")
    ],
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Each other feature; repeat."),
    ] = None,
    lower: Annotated[float | None, typer.Option(help="The least value to search.")] = None,
    upper: Annotated[float | None, typer.Option(help="The greatest value to search.")] = None,
    prior: Annotated[str | None, typer.Option(metavar="NAME", help="auto or flat.")] = None,
    level: asking.Level = None,
    plot: asking.Plot = None,
    url: remote.Url = None,
    key: remote.Key = None,
    as_json: remote.AsJson = False,
) -> None:
    """Find the value of a feature that gave some readings, as in a calibration."""
    pairs = (asking.pair(text, "--set", "kiln=B") for text in setting or ())
    request = asking.given(
        feature=feature,
        readings=[asking.cell(text) for text in reading],
        row={name: asking.cell(value) for name, value in pairs},
        lower=lower,
        upper=upper,
        prior=prior,
        level=level,
    )
    path = route("models", model_id, "/inversions")
    reply = asking.ask(Remote(url, key, as_json), path, request, plot)
    if as_json:
        remote.echo_json(reply)
        return
    remote.warn(reply["warnings"])
    name, solutions = plain(reply["feature"]), reply["solutions"]
    for solution in solutions:
        chance = f", with a chance of {solution['probability']:.0%}" * (len(solutions) > 1)
        typer.echo(f"{name} = {asking.interval(solution, 'median', level)}{chance}")
    if not solutions:
        typer.echo(f"No value of {name} gives this.")

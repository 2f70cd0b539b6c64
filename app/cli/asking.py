"""What `invert` and `optimize` share: values typed as NAME=VALUE, and a picture to save."""

import math
from pathlib import Path
from typing import Annotated

import typer

from app.cli import remote
from app.cli.remote import Json, Remote, stop
from errorbar._display import IMAGE_TYPES

Plot = Annotated[Path | None, typer.Option(help="Also draw it, to an .svg or .png file.")]
Level = Annotated[
    float | None, typer.Option(help="The chance between lower and upper.", show_default="0.9")
]


def pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        stop(f"{flag} takes NAME=VALUE, such as {example}.", remote.MISUSED)
    return name, value


def cell(text: str) -> float | str | None:
    """A number as one, so that a table's decimal comma does not apply. Nothing means unknown."""
    try:
        number = float(text)
    except ValueError:
        return text or None
    # `007` may be a label, and a long whole number would lose digits.
    plain = not text.isdigit() or (number < 2**53 and text == f"{number:.0f}")
    return number if math.isfinite(number) and plain else text


def given(**fields: object) -> Json:
    """Without the flags that were left out."""
    if any(isinstance(value, float) and not math.isfinite(value) for value in fields.values()):
        stop("Give finite numbers.", remote.MISUSED)
    return {name: value for name, value in fields.items() if value is not None}


def ask(service: Remote, path: str, request: Json, plot: Path | None) -> Json:
    """The reply, after saving its picture if one is wanted."""
    if plot and plot.suffix.lower() not in IMAGE_TYPES:
        stop("--plot takes a file that ends in .svg or .png.", remote.MISUSED)
    reply = service.request("POST", path, json=request)
    if plot:
        with service.stream(
            "POST", path, IMAGE_TYPES[plot.suffix.lower()], json=request
        ) as response:
            image = response.read()
        try:
            plot.write_bytes(image)
        except OSError as error:
            stop(f"Cannot write {plot}: {error.strerror}.")
    return reply


def interval(figures: Json, centre: str, level: float | None) -> str:
    """Such as `0.565 (90%: 0.542 to 0.588)`, to the digits that its width calls for."""
    values = [figures[name] for name in (centre, "lower", "upper")]
    if None in values:
        return "too large to hold"
    size, width = max(map(abs, values)), values[2] - values[1]
    digits = min(2 + math.ceil(math.log10(size / width)), 12) if width > 0 else 6
    middle, lower, upper = (f"{float(f'{value:.{max(digits, 3)}g}'):.12g}" for value in values)
    return f"{middle} ({100 * (level or 0.9):g}%: {lower} to {upper})"

"""From a report's contents to its HTML. Every value is escaped, and the page can load nothing."""

from base64 import b64encode
from dataclasses import dataclass
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.reports import account, numbers
from app.reports.columns import Columns
from app.reports.parameters import Parameters, spreads
from app.schemas.datasets import Dataset
from app.schemas.models import Model
from app.tables.text import counted, listing

# It stands in the page as well as in the response, so that it holds for the saved file.
POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'"
)


class Plot(NamedTuple):
    """As an image, an SVG runs no script and shares no ids with the page."""

    description: str
    svg: bytes

    @property
    def source(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


class Recipe(NamedTuple):
    """The `commands` that give a model. They give the `same` id if today's engine fitted it.

    `lost` lists the members of an average that have been deleted.
    """

    commands: list[str]
    same: bool
    lost: list[str]


@dataclass(frozen=True)
class Contents:
    """`posterior` is that of finite hypotheses. `left_out` says what is missing, and why."""

    model: Model
    version: str
    level: float
    dataset: Dataset | None
    columns: Columns
    members: dict[str, Model]
    parameters: Parameters | None
    posterior: dict[str, Any] | None
    effects: list[dict[str, Any]]
    effects_plot: Plot | None
    plots: list[Plot]
    recipe: Recipe
    left_out: list[str]


def _visible(value: object) -> object:
    """Control characters, such as those that reverse the text after them, become spaces."""
    if type(value) is not str:
        return value
    return "".join(c if c.isprintable() or c == "\n" else " " for c in value)


_TEMPLATES = Environment(
    loader=PackageLoader("app.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
)
_TEMPLATES.filters |= {
    "figure": numbers.figure,
    "cell": numbers.cell,
    "percent": numbers.percent,
    "chance": numbers.chance,
    "counted": counted,
    "listing": listing,
}


def render(contents: Contents) -> str:
    model, summary = contents.model, contents.model.summary
    assert summary
    software = f"Errorbar {contents.version}" if contents.recipe.same else "Errorbar"
    return _TEMPLATES.get_template("report.html").render(
        vars(contents),
        summary=summary,
        policy=POLICY,
        account=account.account(model, software),
        family=account.family,
        scale=account.scale,
        blended=bool(account.blend(summary)),
        censored=account.is_censored(model),
        schemes=account.SCHEMES,
        spreads=spreads(model.spec, summary),
        interval=f"{100 * contents.level:g}% interval",
    )

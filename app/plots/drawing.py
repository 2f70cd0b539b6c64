"""From a kind of plot and its subject to the bytes of a picture."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.figure import Figure

from app.errors import refuse
from app.modelling.fits.problems import explained
from app.plots import calibration, classes, curve, posterior, relevance, residuals, trace
from app.plots.forms import with_decimal_mark
from app.plots.pictures import picture
from app.plots.subject import Subject
from app.schemas.plots import PlotKind
from core.values import Remedy


class Kind(NamedTuple):
    """How a kind is drawn, and the options that mean something to it."""

    draw: Callable[[Subject], Figure]
    options: tuple[str, ...]


def _fit(subject: Subject) -> Figure:
    return classes.draw(subject) if subject.model.classes else curve.draw(subject)


KINDS: dict[PlotKind, Kind] = {
    "fit": Kind(_fit, ("feature", "dataset_id")),
    "calibration": Kind(calibration.draw, ("dataset_id",)),
    "residuals": Kind(residuals.draw, ("feature", "dataset_id")),
    "relevance": Kind(relevance.draw, ()),
    "trace": Kind(trace.draw, ("weight",)),
    "posterior": Kind(posterior.draw, ("weight", "member")),
}


def render(kind: PlotKind, subject: Subject, image_format: str) -> bytes:
    """The same arguments give the same bytes."""
    for name in ("feature", "weight", "member", "dataset_id"):
        if getattr(subject.options, name) not in (None, []) and name not in KINDS[kind].options:
            remedy = Remedy("question", name, None, "to draw it")
            refuse(f"/{name}", f"The {kind} plot does not take that option.", remedy)

    def draw() -> Figure:
        return with_decimal_mark(KINDS[kind].draw(subject), subject.target_form)

    with explained(subject.model.parts[0].encoder):
        return picture(draw, image_format, subject.options.theme)

"""Why a plot cannot be drawn, and what to ask for in its place."""

from app.errors import ConflictError
from app.schemas.plots import PlotKind
from core.values import Action, Note, Remedy

AS_JSON = Action("ask_for_json", "ask for JSON", "to get the figures")


def other_plot(kind: PlotKind) -> Action:
    return Action("other_plot", f"ask for `{kind}`", "to see another plot", kind)


def nothing_to_draw(statement: str, *remedies: Remedy | Action) -> ConflictError:
    return ConflictError(Note("nothing_to_draw", statement, {}, remedies))

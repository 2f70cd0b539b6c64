"""What to know of a model before trusting a search of it."""

from app.modelling.stored import StoredModel
from app.services import models
from app.services.context import Context
from app.tables.text import quote
from core.values import Note


def caveats(context: Context, model_id: str, model: StoredModel) -> list[Note]:
    described, notes = models.describe(context.store.get_model(model_id)), []
    subject = f"The model of {quote(model.target)}"
    if described.diagnostics and described.diagnostics.verdict == "unreliable":
        message = f"{subject} is unreliable, and so is this answer. Read its `diagnostics`."
        notes.append(Note("unreliable_model", message))
    if any(warning.code == "no_skill" for warning in described.warnings):
        message = f"{subject} predicts no better than one without features: this may be chance."
        notes.append(Note("no_skill", message))
    if all(member.certain for _, member, _ in model.members):
        message = f"{subject} keeps one point, so its own uncertainty is left out. Use `laplace`."
        notes.append(Note("point_estimate", message))
    return notes

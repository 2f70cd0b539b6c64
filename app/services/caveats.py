"""What to know of a model before trusting its answer to a question."""

from app.modelling.stored import StoredModel
from app.services import models
from app.services.context import Context
from app.tables.text import quote
from core.validation.verdict import use_method
from core.values import Note

# Warnings of a fit that make every interval from it too narrow.
_DEPENDENT_ROWS = ("possible_groups", "possible_time_order")


def caveats(context: Context, model_id: str, model: StoredModel) -> list[Note]:
    described = models.describe(context.store.get_model(model_id))
    subject = f"The model of {quote(model.target)}"
    verdict = described.diagnostics.verdict if described.diagnostics else "ok"
    notes = [
        Note.from_json(w.model_dump()) for w in described.warnings if w.code in _DEPENDENT_ROWS
    ]
    facts = {"model_id": model_id, "verdict": verdict}
    if verdict == "unreliable":
        statement = f"{subject} is unreliable, and so is this answer. Read the reasons for that."
        notes.append(Note("unreliable_model", statement, facts))
    if any(warning.code == "no_skill" for warning in described.warnings):
        statement = f"{subject} predicts no better than one without features: this may be chance."
        notes.append(Note("no_skill", statement, facts))
    elif verdict == "doubtful":
        statement = f"{subject} is doubtful. Read the reasons for that."
        notes.append(Note("doubtful_model", statement, facts))
    if any(member.certain for _, member, _ in model.members):
        statement = f"{subject} keeps one point, so its own uncertainty is left out."
        remedy = use_method("laplace", "to include it")
        notes.append(Note("point_estimate", statement, facts, (remedy,)))
    return notes

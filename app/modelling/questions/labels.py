"""The class that a question is about."""

from typing import NoReturn

from app.errors import refuse
from app.modelling.stored import StoredModel
from app.schemas.specs import Label
from app.tables.text import label, match_names, quote, quoted
from core.values import ASK, Remedy


def wanted_class(model: StoredModel, given: Label | None) -> int:
    """Its index. Of two classes, by default the last; for a number, 0."""
    if not model.classes:
        if given is not None:
            refuse_label(model, "/label")
        return 0
    if given is None and len(model.classes) == 2:
        return 1
    (index,) = (None,) if given is None else match_names([label(given)], model.classes)
    if index is None:
        refuse_label(model, "/label")
    return index


def refuse_label(model: StoredModel, pointer: str, field: str = "label") -> NoReturn:
    """For a class that is not the model's, or that is needed and was not named."""
    if not model.classes:
        statement = f"{quote(model.target)} is a number, and has no classes."
        remedy = Remedy("question", field, None, "to ask about the number")
    else:
        statement = f"The question must be about one of the classes {quoted(model.classes)}."
        remedy = Remedy("question", field, ASK, "to choose")
    refuse(pointer, statement, remedy, code="unknown_class", classes=model.classes)

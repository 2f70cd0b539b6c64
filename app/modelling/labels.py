"""The class that a question is about."""

from app.errors import refuse
from app.modelling.stored import StoredModel
from app.schemas.specs import Label
from app.tables.text import label, match_names, quote, quoted


def wanted_class(model: StoredModel, given: Label | None) -> int:
    """Its index. Of two classes, by default the last; for a number, 0."""
    if not model.classes:
        if given is not None:
            refuse("/label", f"{quote(model.target)} is a number, not classes. Leave out `label`.")
        return 0
    if given is None and len(model.classes) == 2:
        return 1
    (index,) = (None,) if given is None else match_names([label(given)], model.classes)
    if index is None:
        refuse("/label", f"Give `label`, the class to ask about: {quoted(model.classes)}.")
    return index

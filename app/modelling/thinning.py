"""A lighter copy of a model, for uses that need many rows more than they need every draw."""

from dataclasses import replace

from app.modelling.stored import Part, StoredModel
from core.members import Points


def thinned(model: StoredModel, most: int) -> StoredModel:
    """The same model with at most about `most` points in each member."""

    def thin(part: Part) -> Part:
        members = (m.thinned(most) if isinstance(m, Points) else m for m in part.posterior.members)
        return part._replace(posterior=replace(part.posterior, members=tuple(members)))

    return replace(model, parts=tuple(map(thin, model.parts)))

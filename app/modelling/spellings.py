"""A model that also reads the missing-value codes, time zones and forms of its table's uploads."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from app.encoding.features import Feature
from app.encoding.target import Target
from app.modelling.stored import Part, StoredModel
from app.schemas.forms import Form

Styled = TypeVar("Styled", Feature, Target)


def with_spellings(
    model: StoredModel,
    missing: Mapping[str, Sequence[str]],
    zones: Mapping[str, int | str],
    forms: Mapping[str, Form] | None = None,
) -> StoredModel:
    """`missing`, `zones` and `forms` are by the name of a column."""

    def styled(column: Styled) -> Styled:
        style = column.style.extended(missing.get(column.name, ()), zones.get(column.name))
        form = forms.get(column.name) if forms else None
        return replace(column, style=style.in_form(form) if form else style)

    def reading(part: Part) -> Part:
        encoder = part.encoder
        space = replace(encoder.space, features=tuple(map(styled, encoder.features)))
        group = encoder.group and styled(encoder.group)
        return part._replace(
            encoder=replace(encoder, outcome=styled(encoder.outcome), space=space, group=group)
        )

    return replace(model, parts=tuple(map(reading, model.parts)))

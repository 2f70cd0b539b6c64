"""A formula of a stored model's weights, averaged over its posterior."""

import re
from typing import Any

import numpy as np

from app.errors import ConflictError, InvalidError
from app.modelling.report import warnings
from app.modelling.stored import StoredModel
from app.modelling.unknowns.weights import (
    NO_COMMON_WEIGHTS,
    blend_notes,
    leading_members,
    scale_notes,
)
from app.tables.text import listing, match_names
from core.analysis.expectations import NEGLIGIBLE, Expectation, expectation
from core.data import Units
from core.formula import Formula, Variable, parse
from core.posterior import Member
from core.values import ModelError, Note

# Tails are heavy where the deviation is this many times the interval's width.
HEAVY = 2.0
_LEVELLED = re.compile(r"`[^`]*`|(?<![\w.])[\w.]+\[[^\[\]=]*=[^\[\]]*\]")
Weighted = tuple[Member, Units, float]


def expect(
    model: StoredModel,
    verdict: str,
    text: str,
    member: int | None,
    rng: np.random.Generator,
    level: float = 0.9,
    auto_scale: bool = False,
) -> dict[str, Any]:
    part, first, _ = model.member(member or 0)
    members = _pooled(model) if member is None else [(first, part.units, 1.0)]
    notes = blend_notes(model, leading_members(model)) if member is None else []
    names = first.names(part.units)
    try:
        formula = parse(_with_levels_quoted(text, names), set(names))
        indices = [_index(formula, variable, names) for variable in formula.variables]
        found = expectation(members, formula, indices, rng, level)
    except ModelError as error:
        raise InvalidError.at("/formula", error.note) from error
    notes += [note for each, *_ in members for note in each.caveats()]
    notes += scale_notes([part], auto_scale)
    notes += _cautions(found, text, names)
    if np.isnan(found.mcse):
        statement = "The draws are stuck or too few, so the Monte Carlo error is unknown."
        notes.append(Note("error_unknown", statement))
    if verdict != "ok":
        statement = f"The model's verdict is {verdict}, so these figures may be well off."
        notes.append(Note("doubtful_model", statement, {"verdict": verdict}))
    figures = {name: value for name, value in found._asdict().items() if name != "undefined"}
    return figures | {"warnings": warnings(notes)}


def _with_levels_quoted(text: str, names: list[str]) -> str:
    """`Km[state=treated]` may be written without its backticks."""
    known = set(names)
    return _LEVELLED.sub(lambda m: f"`{m[0]}`" if m[0] in known and "`" not in m[0] else m[0], text)


def _cautions(found: Expectation, text: str, names: list[str]) -> list[Note]:
    notes, bare = [], re.sub(r"`[^`]*`|\s", "", text)
    if found.undefined > NEGLIGIBLE:
        statement = (
            f"The formula is undefined or infinite on {100 * found.undefined:.2g}% of the "
            "posterior, which was left out."
        )
        notes.append(Note("partly_undefined", statement, {"share": found.undefined}))
    if found.sd > HEAVY * (found.upper - found.lower) > 0 and found.mcse > 0:
        statement = "A few far values set the mean and sd. Read the median and interval instead."
        notes.append(Note("heavy_tails", statement))
    if products := [name for name in names if "*" in name and name in bare]:
        statement = (
            f"{products[0]} was read as a product of two weights. For the weight of that name, put "
            "it in backticks."
        )
        notes.append(Note("product_of_weights", statement, {"name": products[0]}))
    return notes


def _pooled(model: StoredModel) -> list[Weighted]:
    """The members that `draws` come from: in each part, those shaped like its leading one."""
    members: list[Weighted] = []
    names = model.members[0][1].names(model.parts[0].units)
    for part in model.parts:
        posterior, units = part.posterior, part.units
        if posterior.members[0].names(units) != names or model.mixes_scales:
            raise ConflictError(NO_COMMON_WEIGHTS)
        alike = posterior.like_leader(units)
        shares = part.weight * posterior.weights / posterior.weights[alike].sum()
        members += [(posterior.members[k], units, shares[k]) for k in alike]
    return members


def _index(formula: Formula, variable: Variable, names: list[str]) -> int:
    """`w[k]` counts along the names; anything else is one of them."""
    name, indices, level = variable
    if level is not None:
        raise formula.fault(variable, "a weight is a number, and cannot be compared with text.")
    if name == "w" and len(indices) == 1:
        index = indices[0] if indices[0] < len(names) else None
    else:
        subscript = f"[{','.join(map(str, indices))}]" if indices else ""
        (index,) = match_names([name + subscript], names)
    if index is None:
        known = f"w[0] to w[{len(names) - 1}], or by name {listing(repr(n[:60]) for n in names)}"
        raise formula.fault(
            variable, f"there is no such weight. The model has {known if names else 'none'}."
        )
    return index

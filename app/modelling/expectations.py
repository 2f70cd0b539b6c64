"""A formula of a stored model's weights, averaged over its posterior."""

from typing import Any

import numpy as np

from app.errors import ConflictError
from app.modelling.report import warnings
from app.modelling.rules import refuse
from app.modelling.stored import StoredModel
from app.tables.text import listing, match_names
from core.analysis.expectations import expectation
from core.analysis.weights import Units, weight_names
from core.families.hypotheses import Hypotheses
from core.formula import Formula, Variable, parse
from core.members import Gaussian, Points
from core.posterior import Member
from core.values import ModelError, Note

Weighted = tuple[Member, Units, float]


def expect(
    model: StoredModel, verdict: str, text: str, member: int | None, rng: np.random.Generator
) -> dict[str, Any]:
    members, notes = _pooled(model) if member is None else ([_one(model, member)], [])
    names = _names(*members[0][:2])
    try:
        formula = parse(text, set(names))
        indices = [_index(formula, variable, names) for variable in formula.variables]
        found = expectation(members, formula, indices, rng)
    except ModelError as error:
        refuse("/formula", str(error))
    notes += _caveats([member for member, *_ in members])
    if np.isnan(found.mcse):
        message = "The draws are stuck or too few, so the Monte Carlo error is unknown."
        notes.append(Note("error_unknown", message))
    if verdict != "ok":
        message = f"The model's verdict is {verdict}, so `mean` may be off by more than `mcse`."
        notes.append(Note("doubtful_model", message))
    return found._asdict() | {"warnings": warnings(notes)}


def _names(member: Member, units: Units) -> list[str]:
    if isinstance(member, Gaussian | Points):
        return weight_names(member.model, units)
    assert isinstance(member, Hypotheses)
    return member.names


def _one(model: StoredModel, index: int) -> Weighted:
    members = [(member, part) for part in model.parts for member in part.posterior.members]
    if index >= len(members):
        refuse("/member", f"`member` must be from 0 to {len(members) - 1} for this model.")
    return members[index][0], members[index][1].units, 1.0


def _pooled(model: StoredModel) -> tuple[list[Weighted], list[Note]]:
    """The members that `draws` come from: in each part, those shaped like its leading one."""
    members: list[Weighted] = []
    names, left_out = _names(model.parts[0].posterior.members[0], model.parts[0].units), 0.0
    for part in model.parts:
        posterior, units = part.posterior, part.units
        alike = np.array([_names(member, units) == names for member in posterior.members])
        if not alike[0]:
            raise ConflictError(
                "This model averages models of different shapes, so it has no one set of weights. "
                "Ask each of them instead."
            )
        shares = part.weight * posterior.weights / posterior.weights[alike].sum()
        members += [(posterior.members[k], units, shares[k]) for k in np.flatnonzero(alike)]
        left_out += part.weight * posterior.weights[~alike].sum()
    message = (
        "The model blends networks of different shapes. This is the mean over the leading shape, "
        f"which has {1 - left_out:.0%} of the weight. Name a family and a noise to get one shape."
    )
    return members, [Note("leading_shape_only", message)] if left_out else []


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
        known = f"w[0] to w[{len(names) - 1}], or by name {listing(f'`{n[:60]}`' for n in names)}"
        raise formula.fault(
            variable, f"there is no such weight. The model has {known if names else 'none'}."
        )
    return index


def _caveats(members: list[Member]) -> list[Note]:
    notes = []
    if any(isinstance(member, Gaussian) and member.covariance is None for member in members):
        message = "MAP keeps one point: this is the formula's value there, without the doubt."
        notes.append(Note("point_estimate", message))
    if any(isinstance(m, Gaussian | Points) and m.model.network.hidden for m in members):
        message = (
            "A network's units can swap and flip, so its single weights differ between modes and "
            "chains. Only a formula that such changes leave alone, such as a sum of squares, has a "
            "mean that says something."
        )
        notes.append(Note("weights_not_identified", message))
    return notes

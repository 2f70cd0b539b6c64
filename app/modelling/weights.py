"""A stored model's weights, named and in the user's units."""

from typing import Any

import numpy as np

from app.errors import ConflictError
from app.modelling.rules import refuse
from app.modelling.stored import Part, StoredModel
from app.settings import variable
from core.analysis import weights
from core.analysis.weights import Draws
from core.families.hypotheses import Hypotheses
from core.members import Gaussian, Points
from core.values import Array, ModelError


def posterior(
    model: StoredModel, index: int, *, covariance: bool, max_values: int
) -> dict[str, Any]:
    """One member's weights. An average's members are those of its parts, in order."""
    members = [
        (part, member, part.weight * float(share))
        for part in model.parts
        for member, share in zip(part.posterior.members, part.posterior.weights, strict=True)
    ]
    if index >= len(members):
        refuse("/member", f"`member` must be from 0 to {len(members) - 1} for this model.")
    part, member, _ = members[index]
    shared = {"member_weights": [share for *_, share in members], "warnings": []}
    if isinstance(member, Hypotheses):
        return shared | {
            "names": member.names,
            "likelihood": np.exp(member.log_likelihood),
            "log_likelihood": member.log_likelihood,
            "probability": member.probability,
        }
    assert isinstance(member, Gaussian | Points)
    if covariance:
        size = member.model.network.size
        _check_values(size * size, max_values, "/covariance", "Leave out `covariance`")
    with np.errstate(all="ignore"):
        return weights.summarise(member, part.units, covariance=covariance)._asdict() | shared


def draws(model: StoredModel, count: int, rng: np.random.Generator, max_values: int) -> Draws:
    """The stored draws, or `count` new ones. Those of an average are pooled, with weights."""
    each = [_draw(part, count, rng, max_values // len(model.parts)) for part in model.parts]
    if len(each) == 1:
        return each[0]
    if any(drawn.names != each[0].names for drawn in each):
        raise ConflictError(
            "This model averages models of different shapes, so it has no one set of weights. "
            "Ask each of them instead."
        )
    log_weights = [
        np.log(part.weight) + _log_shares(drawn)
        for part, drawn in zip(model.parts, each, strict=True)
    ]
    noise = [drawn.noise_precision for drawn in each if drawn.noise_precision is not None]
    groups = [g for g in each[0].prior_precision if all(g in d.prior_precision for d in each)]
    return Draws(
        each[0].names,
        _pooled([drawn.positions for drawn in each]),
        _pooled(log_weights),
        _pooled(noise) if noise else None,
        {group: _pooled([drawn.prior_precision[group] for drawn in each]) for group in groups},
        all(drawn.independent for drawn in each),
        tuple(note for drawn in each for note in drawn.notes),
    )


def _draw(part: Part, count: int, rng: np.random.Generator, max_values: int) -> Draws:
    first = part.posterior.members[0]
    if isinstance(first, Gaussian):
        _check_values(count * len(first.mode), max_values, "/count", "Ask for a smaller `count`")
    try:
        with np.errstate(all="ignore"):
            return weights.draws(part.posterior, part.units, count, rng)
    except ModelError as error:
        raise ConflictError(str(error)) from error


def _log_shares(drawn: Draws) -> Array:
    chains, count, _ = drawn.positions.shape
    equal = np.full((chains, count), -np.log(chains * count))
    return equal if drawn.log_weights is None else drawn.log_weights


def _pooled(arrays: list[Array]) -> Array:
    """(chains, draws, ...) arrays, end to end as one chain."""
    return np.concatenate([a.reshape(1, a.shape[0] * a.shape[1], *a.shape[2:]) for a in arrays], 1)


def _check_values(values: int, limit: int, pointer: str, advice: str) -> None:
    if values > limit:
        refuse(
            pointer,
            f"The answer would hold {values:,} numbers, past the limit of {limit:,} "
            f"({variable('max_stored_draws')}). {advice}.",
        )

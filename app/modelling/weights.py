"""A stored model's weights, named and in the user's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from app.encoding.target import Target
from app.errors import ConflictError
from app.modelling.report import warnings
from app.modelling.rules import refuse
from app.modelling.stored import Part, StoredModel
from app.settings import variable
from app.tables.text import quote
from core.analysis.draws import Draws
from core.analysis.draws import draws as draw_weights
from core.values import Array, ModelError, Note

NO_COMMON_WEIGHTS = (
    "This model averages models of different shapes or scales, so it has no one set of weights. "
    "Ask each of them instead."
)
_SHIFTED = " plus the `shift` in the summary's `outcome`"


def posterior(
    model: StoredModel, index: int, *, covariance: bool, max_values: int, level: float = 0.9
) -> dict[str, Any]:
    """One member's weights. An average's members are those of its parts, in order."""
    part, member, _ = model.member(index)
    names, shares = member.names(part.units), [share for *_, share in model.members]
    if covariance:
        _check_values(len(names) ** 2, max_values, "/covariance", "Leave out `covariance`")
    with np.errstate(all="ignore"):
        figures = member.summary(part.units, covariance, level)
    figures |= {"transform": part.encoder.outcome.transform, "member_weights": shares}
    return {"names": names, **figures, "warnings": warnings(scale_notes([part]))}


def scale_notes(parts: Sequence[Part]) -> list[Note]:
    """A warning where weights are not in the target's own units."""
    notes = []
    for part in parts:
        target = part.encoder.outcome
        scale = (
            f"on the `{target.transform}` scale of {quote(target.name)}"
            f"{_SHIFTED * _is_shifted(target)}"
        )
        message = (
            f"The noise is {scale}. The formula gives it in its own units, as a median."
            if part.is_curve
            else f"The weights and the noise are {scale}, and not in its own units. For those, set "
            '"transform": "none" in `outcome`.'
        )
        notes += [Note("transformed_scale", message)] * (target.transform != "none")
    return notes


def _is_shifted(target: Target) -> bool:
    return target.transform in ("log", "sqrt") and target.outcome.kind != "positive"


def draws(model: StoredModel, count: int, rng: np.random.Generator, max_values: int) -> Draws:
    """The stored draws, or `count` new ones. Those of an average are pooled, with weights."""
    each = [_draw(part, count, rng, max_values // len(model.parts)) for part in model.parts]
    if len(each) == 1:
        return each[0]
    if any(drawn.names != each[0].names for drawn in each) or model.mixes_scales:
        raise ConflictError(NO_COMMON_WEIGHTS)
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
        tuple(note for drawn in each for note in drawn.notes),
    )


def _draw(part: Part, count: int, rng: np.random.Generator, max_values: int) -> Draws:
    first = part.posterior.members[0]
    if not first.keeps_draws:
        _check_values(
            count * len(first.names(part.units)), max_values, "/count", "Ask for a smaller `count`"
        )
    try:
        with np.errstate(all="ignore"):
            drawn = draw_weights(part.posterior, part.units, count, rng)
    except ModelError as error:
        raise ConflictError(str(error)) from error
    return drawn._replace(notes=(*drawn.notes, *scale_notes([part])))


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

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
from app.tables.text import listing, quote
from core.analysis.draws import Draws
from core.analysis.draws import draws as draw_weights
from core.posterior.parametric import Parametric
from core.values import Array, ModelError, Note

NO_COMMON_WEIGHTS = (
    "This model averages models of different shapes or scales, so it has no one set of weights. "
    "Ask each of them instead."
)
_SHIFTED = " plus the `shift` in the summary's `outcome`"


def posterior(
    model: StoredModel,
    index: int,
    *,
    covariance: bool,
    max_values: int,
    level: float = 0.9,
    verdict: str = "ok",
) -> dict[str, Any]:
    """One member's weights. An average's members are those of its parts, in order."""
    part, member, _ = model.member(index)
    names, shares = member.names(part.units), [share for *_, share in model.members]
    notes = blend_notes(model, [index], "one_member") + member.caveats() + scale_notes([part])
    if covariance:
        size = member.covariance_size if isinstance(member, Parametric) else len(names)
        _check_values(size**2, max_values, "/covariance", "Leave out `covariance`")
        message = (
            f"`covariance` is that of the first {size:,} `names`, which the groups share. It "
            f"leaves out the groups' {len(names) - size:,} effects, which `expectations` takes."
        )
        notes += [Note("shared_covariance", message)] * (size < len(names))
    if verdict != "ok":
        message = f"The model's verdict is {verdict}. Read the reasons in its `diagnostics`."
        notes.append(Note("doubtful_model", message))
    with np.errstate(all="ignore"):
        figures = member.summary(part.units, covariance, level)
    figures |= {"transform": part.encoder.outcome.transform, "member_weights": shares}
    return {"names": names, **figures, "warnings": warnings(notes)}


def blend_notes(
    model: StoredModel, used: Sequence[int], code: str = "leading_shape_only"
) -> list[Note]:
    """A warning where figures come from only the `used` members."""
    own, others = dict[str, float](), dict[str, float]()
    for k, (part, member, share) in enumerate(model.members):
        words = member.description + " that has no weights" * (not member.names(part.units))
        tally = own if k in used else others
        tally[words] = tally.get(words, 0.0) + share
    rest = (
        f"{'other fits of ' * (words in own)}{words} ({share:.0%})"
        for words, share in others.items()
    )
    message = (
        f"The model is a blend. These weights are those of {listing(own)}, with "
        f"{sum(own.values()):.0%} of it. They leave out {listing(rest)}. Name a `family` and a "
        "`noise` for one set of weights, or ask for `effects`, which speak of the whole."
    )
    return [Note(code, message)] * bool(others)


def leading_members(model: StoredModel) -> list[int]:
    """Those whose weights can be pooled: in each part, the ones shaped like its first."""
    found, start = [], 0
    for part in model.parts:
        found += [start + k for k in part.posterior.like_leader(part.units)]
        start += len(part.posterior.members)
    return found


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
    notes = (*blend_notes(model, leading_members(model)), *scale_notes(model.parts))
    if len(each) == 1:
        return each[0]._replace(notes=notes)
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
        notes,
    )


def _draw(part: Part, count: int, rng: np.random.Generator, max_values: int) -> Draws:
    first = part.posterior.members[0]
    if not first.keeps_draws:
        _check_values(
            count * len(first.names(part.units)), max_values, "/count", "Ask for a smaller `count`"
        )
    try:
        with np.errstate(all="ignore"):
            return draw_weights(part.posterior, part.units, count, rng)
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

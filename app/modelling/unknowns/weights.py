"""A stored model's weights, named and in the user's units."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from app.encoding.target import Target
from app.errors import ConflictError
from app.modelling.asking import check_limit
from app.modelling.costs import NUMBER_BYTES, Cost, need
from app.modelling.report import warnings
from app.modelling.stored import Part, StoredModel
from app.tables.text import listing, quote
from core.analysis.draws import PIECE_VALUES, WHOLE_VALUES, Draws, joined, pieces
from core.posterior import Points
from core.posterior.parametric import Parametric
from core.values import ASK, Action, ModelError, Note, Remedy

NO_COMMON_WEIGHTS = Note(
    "no_common_weights",
    "This model averages models of different shapes or scales, so it has no one set of weights. "
    "Ask each of them instead.",
)
_SHIFTED = " plus the shift that the summary gives"


def posterior(
    model: StoredModel,
    index: int,
    *,
    covariance: bool,
    max_values: int,
    level: float = 0.9,
    verdict: str = "ok",
    auto_scale: bool = False,
) -> dict[str, Any]:
    """One member's weights. An average's members are those of its parts, in order."""
    part, member, _ = model.member(index)
    names, shares = member.names(part.units), [share for *_, share in model.members]
    notes = blend_notes(model, [index], "one_member") + member.caveats()
    notes += scale_notes([part], auto_scale)
    if covariance:
        size = member.covariance_size if isinstance(member, Parametric) else len(names)
        _check_values(size**2, max_values, "/covariance", "Ask without the covariance.")
        need(Cost("answer", 1e-8 * size**2, 2 * NUMBER_BYTES * size**2))
        statement = (
            f"The covariance is that of the first {size:,} weights, which the groups share. It "
            f"leaves out the groups' {len(names) - size:,} effects, which expectations do take."
        )
        notes += [Note("shared_covariance", statement, {"count": size})] * (size < len(names))
    if verdict != "ok":
        statement = f"The model's verdict is {verdict}. Read the reasons for it."
        notes.append(Note("doubtful_model", statement, {"verdict": verdict}))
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
    statement = (
        f"The model is a blend. These weights are those of {listing(own)}, with "
        f"{sum(own.values()):.0%} of it. They leave out {listing(rest)}."
    )
    remedies = (
        Remedy("model", "family", ASK, "to fit one shape"),
        Remedy("model", "noise", ASK, "to fit one kind of noise"),
        Action("ask_effects", "ask for `effects`", "to read the whole blend"),
    )
    return [Note(code, statement, {"share": sum(own.values())}, remedies)] * bool(others)


def leading_members(model: StoredModel) -> list[int]:
    """Those whose weights can be pooled: in each part, the ones shaped like its first."""
    found, start = [], 0
    for part in model.parts:
        found += [start + k for k in part.posterior.like_leader(part.units)]
        start += len(part.posterior.members)
    return found


def scale_notes(parts: Sequence[Part], auto_scale: bool) -> list[Note]:
    """A warning where weights are not in the target's own units.

    Only with `auto_scale`, where the fit chose the transform, is it a remedy to do without it.
    """
    notes = []
    for part in parts:
        target = part.encoder.outcome
        scale = (
            f"on the {target.transform} scale of {quote(target.name)}"
            f"{_SHIFTED * _is_shifted(target)}"
        )
        statement = f"The weights and the noise are {scale}, and not in its own units."
        plain = Remedy("model", "outcome.transform", "none", "to fit them in its units")
        effects = Action("ask_effects", "ask for `effects`", "to read the model in its units")
        remedies: tuple[Remedy | Action, ...] = (effects, plain) if auto_scale else (effects,)
        if part.is_curve:
            statement = f"The noise is {scale}. The formula gives it in its own units, as a median."
            remedies = ()
        if target.transform != "none":
            facts = {"column": target.name, "transform": target.transform}
            notes.append(Note("transformed_scale", statement, facts, remedies))
    return notes


def _is_shifted(target: Target) -> bool:
    return target.transform in ("log", "sqrt") and target.outcome.kind != "positive"


def draws(
    model: StoredModel,
    count: int,
    rng: np.random.Generator,
    max_values: int,
    auto_scale: bool = False,
) -> Draws:
    """All of `draw_pieces` at once."""
    values = sum(_draw_count(part, count) * _width(part) for part in model.parts)
    each = draw_pieces(model, count, rng, max_values, auto_scale)
    advice = "Ask for JSON, which is sent piece by piece, or for fewer draws."
    need(Cost("answer", 3e-8 * values, 2 * NUMBER_BYTES * values, advice=advice))
    return joined(each)


def draw_pieces(
    model: StoredModel,
    count: int,
    rng: np.random.Generator,
    max_values: int,
    auto_scale: bool = False,
) -> Iterator[tuple[int, Draws]]:
    """The stored draws, or `count` new ones. Those of an average are one chain, with weights.

    Whatever can be refused is refused by this call, before the first piece is asked for.
    """
    parts, values, small = model.parts, 0, 0
    for part in parts:
        size = _draw_count(part, count) * _width(part)
        if not part.posterior.members[0].keeps_draws:
            _check_values(size, max_values // len(parts), "/count", "Ask for fewer draws.")
        values += size
        # Each draw's precisions wait for the end. New draws have those of their member.
        group = NUMBER_BYTES if part.posterior.members[0].keeps_draws else len(model.members) > 1
        small += _draw_count(part, count) * (NUMBER_BYTES + group * len(part.posterior.groups[0]))
    piece = NUMBER_BYTES * (values if values <= WHOLE_VALUES else 4 * PIECE_VALUES)
    need(Cost("first draws", 2e-8 * values, 3 * piece))
    need(Cost("draws", size=piece + small, kept=True))
    each = [_pieces(part, count, rng) for part in parts]
    firsts = [next(own) for own in each]
    heads = [drawn for _, drawn in firsts]
    if any(drawn.names != heads[0].names for drawn in heads) or model.mixes_scales:
        raise ConflictError(NO_COMMON_WEIGHTS)
    groups = [g for g in heads[0].prior_precision if all(g in d.prior_precision for d in heads)]
    notes = (*blend_notes(model, leading_members(model)), *scale_notes(parts, auto_scale))

    def pooled(part: Part, drawn: Draws) -> Draws:
        equal = np.full(drawn.positions.shape[:2], -np.log(_draw_count(part, count)))
        logs = np.log(part.weight) + (equal if drawn.log_weights is None else drawn.log_weights)
        prior = {group: drawn.prior_precision[group] for group in groups}
        return drawn._replace(log_weights=logs, prior_precision=prior, notes=notes)

    return (
        (number, drawn._replace(notes=notes)) if len(parts) == 1 else (0, pooled(part, drawn))
        for part, first, rest in zip(parts, firsts, each, strict=True)
        for number, drawn in chain([first], rest)
    )


def _pieces(part: Part, count: int, rng: np.random.Generator) -> Iterator[tuple[int, Draws]]:
    each = pieces(part.posterior, part.units, count, rng)
    while True:
        try:
            with np.errstate(all="ignore"):
                piece = next(each, None)
        except ModelError as error:
            raise ConflictError(error.note) from error
        if piece is None:
            return
        yield piece


def _draw_count(part: Part, count: int) -> int:
    first = part.posterior.members[0]
    return first.log_posterior.size if isinstance(first, Points) else count


def _width(part: Part) -> int:
    return len(part.posterior.members[0].names(part.units))


def _check_values(values: int, limit: int, pointer: str, advice: str) -> None:
    start = f"The answer would hold {values:,} numbers"
    check_limit(values, limit, "max_stored_draws", pointer, start, advice)

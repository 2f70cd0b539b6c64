"""Draws of a posterior's weights as the user sees them: named, and in the units of the table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.blocks import row_blocks
from core.data import Units
from core.posterior import Points, Posterior
from core.values import Array, Note

# Up to so many numbers are drawn at once. More are drawn in smaller pieces, which others wait on.
WHOLE_VALUES, PIECE_VALUES = 1 << 21, 1 << 16


class Draws(NamedTuple):
    """(chains, draws, ...) arrays. `log_weights` is None where all draws count alike, and
    `noise_precision` for classes."""

    names: list[str]
    positions: Array
    log_weights: Array | None
    noise_precision: Array | None
    prior_precision: dict[str, Array]
    notes: tuple[Note, ...] = ()


def pieces(
    posterior: Posterior, units: Units, count: int, rng: np.random.Generator
) -> Iterator[tuple[int, Draws]]:
    """The stored points, or `count` draws from the members that have the leading one's weights.

    They come in consecutive pieces of one chain each, with the number of that chain.
    """
    first, alike = posterior.members[0], posterior.like_leader(units)
    names, groups = first.names(units), posterior.groups[0]
    if not first.keeps_draws:
        most = WHOLE_VALUES if count * len(names) <= WHOLE_VALUES else PIECE_VALUES
        for rows in row_blocks(count, len(names), most):
            yield 0, _new(posterior, alike, units, names, rows.stop - rows.start, rng)
        return
    points = first.points(rng, count)
    (chains, length, _), logs = points.positions.shape, points.log_weights
    total = 0.0 if logs is None else np.logaddexp.reduce(logs.ravel())
    for chain in range(chains):
        for rows in row_blocks(length, len(names), PIECE_VALUES):
            some = points.take((np.array(chain), np.arange(rows.start, rows.stop)))
            shares = None if logs is None else logs[None, chain, rows] - total
            yield chain, _in_user_units(some, units, names, groups)._replace(log_weights=shares)


def joined(each: Iterator[tuple[int, Draws]]) -> Draws:
    """All the pieces as one."""
    chains, drawn = zip(*each, strict=True)
    first: Draws = drawn[0]

    def whole(arrays: list[Array]) -> Array:
        return np.concatenate(arrays, axis=1).reshape(chains[-1] + 1, -1, *arrays[0].shape[2:])

    logs = [piece.log_weights for piece in drawn if piece.log_weights is not None]
    noise = [piece.noise_precision for piece in drawn if piece.noise_precision is not None]
    return first._replace(
        positions=whole([piece.positions for piece in drawn]),
        log_weights=whole(logs) if logs else None,
        noise_precision=whole(noise) if noise else None,
        prior_precision={
            g: whole([p.prior_precision[g] for p in drawn]) for g in first.prior_precision
        },
    )


def _new(
    posterior: Posterior,
    alike: list[int],
    units: Units,
    names: list[str],
    count: int,
    rng: np.random.Generator,
) -> Draws:
    groups = posterior.groups[0]
    counts = rng.multinomial(count, posterior.weights[alike] / posterior.weights[alike].sum())
    # Each member has its own way to the user's units: the effects of groups are mixed differently.
    each = [
        _in_user_units(posterior.members[k].points(rng, n), units, names, groups)
        for k, n in zip(alike, counts, strict=True)
        if n
    ]
    order = rng.permutation(count)

    def mixed(arrays: list[Array]) -> Array:
        return np.asarray(np.concatenate(arrays, axis=1)[:, order])

    noise = [drawn.noise_precision for drawn in each if drawn.noise_precision is not None]
    return Draws(
        names,
        mixed([drawn.positions for drawn in each]),
        None,
        mixed(noise) if noise else None,
        {group: mixed([drawn.prior_precision[group] for drawn in each]) for group in groups},
    )


def _in_user_units(
    points: Points, units: Units, names: list[str], groups: tuple[str, ...]
) -> Draws:
    model = points.model
    return Draws(
        names,
        model.to_user_units(units, points.positions),
        None,
        model.likelihood.figures(points.parameters, model.warp.scale).get("noise_precision"),
        {name: points.prior_precision[..., g] for g, name in enumerate(groups)},
    )

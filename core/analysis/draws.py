"""Draws of a posterior's weights as the user sees them: named, and in the units of the table."""

from typing import NamedTuple

import numpy as np

from core.data import Units
from core.posterior import Points, Posterior
from core.values import Array, Note


class Draws(NamedTuple):
    """(chains, draws, ...) arrays. `log_weights` is None where all draws count alike, and
    `noise_precision` for classes."""

    names: list[str]
    positions: Array
    log_weights: Array | None
    noise_precision: Array | None
    prior_precision: dict[str, Array]
    notes: tuple[Note, ...] = ()


def draws(posterior: Posterior, units: Units, count: int, rng: np.random.Generator) -> Draws:
    """The stored points, or `count` draws from the members that have the leading one's weights."""
    first, alike = posterior.members[0], posterior.like_leader(units)
    names, groups = first.names(units), posterior.groups[0]
    if first.keeps_draws:
        return _in_user_units(first.points(rng, count), units, names, groups)
    counts = rng.multinomial(count, posterior.weights[alike] / posterior.weights[alike].sum())
    # Each member has its own way to the user's units: the effects of groups are mixed differently.
    each = [
        _in_user_units(posterior.members[k].points(rng, n), units, names, groups)
        for k, n in zip(alike, counts, strict=True)
        if n
    ]
    order = rng.permutation(count)

    def joined(arrays: list[Array]) -> Array:
        return np.asarray(np.concatenate(arrays, axis=1)[:, order])

    noise = [drawn.noise_precision for drawn in each if drawn.noise_precision is not None]
    return Draws(
        names,
        joined([drawn.positions for drawn in each]),
        None,
        joined(noise) if noise else None,
        {group: joined([drawn.prior_precision[group] for drawn in each]) for group in groups},
    )


def _in_user_units(
    points: Points, units: Units, names: list[str], groups: tuple[str, ...]
) -> Draws:
    model, log_weights = points.model, points.log_weights
    return Draws(
        names,
        model.to_user_units(units, points.positions),
        None if log_weights is None else log_weights - np.logaddexp.reduce(log_weights.ravel()),
        model.likelihood.figures(points.parameters, model.warp.scale).get("noise_precision"),
        {name: points.prior_precision[..., g] for g, name in enumerate(groups)},
    )

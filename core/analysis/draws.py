"""Draws of a posterior's weights as the user sees them: named, and in the units of the table."""

from dataclasses import replace
from typing import Any, NamedTuple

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
    points = (
        first.points(rng, count) if first.keeps_draws else _pooled(posterior, alike, count, rng)
    )
    model, log_weights = points.model, points.log_weights
    message = (
        "The model blends networks of different shapes. These draws are from the leading shape, "
        f"which has {posterior.weights[alike].sum():.0%} of the weight. Name a family and a noise "
        "to get one shape."
    )
    return Draws(
        first.names(units),
        model.to_user_units(units, points.positions),
        None if log_weights is None else log_weights - np.logaddexp.reduce(log_weights.ravel()),
        model.likelihood.figures(points.parameters, model.warp.scale).get("noise_precision"),
        {name: points.prior_precision[..., g] for g, name in enumerate(posterior.groups[0])},
        (Note("leading_shape_only", message),) * (len(alike) < len(posterior.members)),
    )


def _pooled(
    posterior: Posterior, members: list[int], count: int, rng: np.random.Generator
) -> Points:
    counts = rng.multinomial(count, posterior.weights[members] / posterior.weights[members].sum())
    parts = [posterior.members[k].points(rng, n) for k, n in zip(members, counts, strict=True)]
    names = "positions", "log_posterior", "parameters", "prior_precision"
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts], 1) for name in names
    }
    return replace(parts[0], **joined).take(rng.permutation(count))

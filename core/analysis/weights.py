"""A posterior's weights as the user sees them: named, and in the units of the table."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from core.blocks import row_blocks
from core.likelihoods import Classification
from core.members import Gaussian, Points
from core.model import Model
from core.posterior import Posterior
from core.values import Array, ModelError, Note


@dataclass(frozen=True)
class Units:
    """Input i of the model is (raw − centres[i]) / scales[i], and the target likewise."""

    input_names: tuple[str, ...]
    centres: Array
    scales: Array
    target_centre: float = 0.0
    target_scale: float = 1.0
    classes: tuple[str, ...] = ()


class WeightSummary(NamedTuple):
    names: list[str]
    mode: Array
    mean: Array
    sd: Array
    covariance: Array | None


class Draws(NamedTuple):
    """(chains, draws, ...) arrays. `log_weights` is None where all draws count alike, and
    `noise_precision` for classes. `independent` draws have no autocorrelation."""

    names: list[str]
    positions: Array
    log_weights: Array | None
    noise_precision: Array | None
    prior_precision: dict[str, Array]
    independent: bool
    notes: tuple[Note, ...] = ()


def weight_names(model: Model, units: Units) -> list[str]:
    network = model.network
    if network.hidden:
        sources = [[i for i, _ in network.terms], *map(range, network.hidden)]
        return [
            f"b{layer}[{j}]" if i is None else f"w{layer}[{i},{j}]"
            for layer, (_, count) in enumerate(network.shapes, 1)
            for i in (None, *sources[layer - 1])
            for j in range(count)
        ]
    terms = ["intercept"] * network.intercept + [
        units.input_names[i] + (f"^{power}" if power > 1 else "") for i, power in network.terms
    ]
    suffixes = ["", "[log_variance]"][: network.outputs]
    if isinstance(model.likelihood, Classification) and network.outputs > 1:
        suffixes = [f"[{name}]" for name in units.classes]
    return [term + suffix for term in terms for suffix in suffixes]


def _raw_terms(model: Model, units: Units) -> Array:
    """The matrix that rewrites coefficients of standardised powers as those of raw powers."""
    network = model.network
    matrix = np.eye(network.shapes[0][0])
    for column, (i, power) in enumerate(network.terms, int(network.intercept)):
        shift, scale = -units.centres[i] / units.scales[i], units.scales[i]
        for lower in range(1, power + 1):
            term = comb(power, lower) * shift ** (power - lower) / scale**lower
            matrix[column - power + lower, column] = term
        if network.intercept:
            matrix[0, column] = shift**power
    return matrix


def to_user_units(model: Model, units: Units, weights: Array, *, shift: bool = True) -> Array:
    """(..., weights) of the same function of the raw inputs; without `shift`, their differences."""
    result = np.array(weights, dtype=float, order="C")
    layers = model.network.layers(result)
    layers[0][:] = _raw_terms(model, units) @ layers[0]
    if not isinstance(model.likelihood, Classification):
        layers[-1][..., 0] *= units.target_scale
        if shift and model.network.intercept:
            layers[-1][..., 0, 0] += units.target_centre
    return result


def summarise(member: Gaussian | Points, units: Units, *, covariance: bool) -> WeightSummary:
    model, size = member.model, member.model.network.size
    mode = to_user_units(model, units, member.mode)
    if isinstance(member, Points):
        mean, count = member.shares @ member.flat, len(member.flat)
    else:
        mean, count = member.mode, size if member.covariance else 0

    def factor(block: slice) -> Array:
        """Rows of a matrix F with covariance FᵀF."""
        if isinstance(member, Points):
            return np.asarray((member.flat[block] - mean) * np.sqrt(member.shares[block, None]))
        assert member.covariance
        return member.covariance.colour(np.eye(block.stop - block.start, size, block.start))

    variance, matrix = np.zeros(size), np.zeros((size, size)) if covariance else None
    for block in row_blocks(count, size):
        rows = to_user_units(model, units, factor(block), shift=False)
        variance += np.square(rows).sum(axis=0)
        if matrix is not None:
            matrix += rows.T @ rows
    names = weight_names(model, units)
    return WeightSummary(names, mode, to_user_units(model, units, mean), np.sqrt(variance), matrix)


def draws(posterior: Posterior, units: Units, count: int, rng: np.random.Generator) -> Draws:
    """The stored points, or `count` draws from the Gaussians that have the leading one's shape."""
    first = posterior.members[0]
    notes: tuple[Note, ...] = ()
    if isinstance(first, Points):
        points = first
    elif isinstance(first, Gaussian):
        points, notes = _draw_gaussians(posterior, first, count, rng)
    else:
        raise ModelError("This model has no weights. Read its posterior instead.")
    numbers = not isinstance(points.model.likelihood, Classification)
    return Draws(
        weight_names(points.model, units),
        to_user_units(points.model, units, points.positions),
        None if points.log_weights is None else _normalised(points.log_weights),
        points.noise_precision / units.target_scale**2 if numbers else None,
        {name: points.prior_precision[..., g] for g, name in enumerate(posterior.groups[0])},
        isinstance(first, Gaussian) or points.log_weights is not None,
        notes,
    )


def _normalised(log_weights: Array) -> Array:
    return np.asarray(log_weights - np.logaddexp.reduce(log_weights.ravel()))


def _draw_gaussians(
    posterior: Posterior, first: Gaussian, count: int, rng: np.random.Generator
) -> tuple[Points, tuple[Note, ...]]:
    alike = [
        (member, weight)
        for member, weight, groups in zip(
            posterior.members, posterior.weights, posterior.groups, strict=True
        )
        if isinstance(member, Gaussian)
        and (member.model.network, groups) == (first.model.network, posterior.groups[0])
    ]
    shares = np.array([weight for _, weight in alike])
    parts = [
        Points.sharing(m.model, m.sample(rng, n), np.zeros(n), m.prior_precision).to_arrays()
        for (m, _), n in zip(alike, rng.multinomial(count, shares / shares.sum()), strict=True)
    ]
    order = rng.permutation(count)
    joined = {
        name: np.concatenate([part[name] for part in parts], axis=1)[:, order]
        for name in parts[0].keys() - {"model"}
    }
    note = Note(
        "leading_shape_only",
        f"The model blends networks of different shapes. These draws are from the leading shape, "
        f"which has {shares.sum():.0%} of the weight. Name a family and a noise to get one shape.",
    )
    return Points(first.model, **joined), (note,) * (len(alike) < len(posterior.members))

"""What a posterior says of several rows together: how doubt about one is doubt about another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.blocks import row_blocks
from core.families.hypotheses import Hypotheses
from core.likelihoods import Classification
from core.members import Gaussian, Points
from core.posterior import Member
from core.values import Array

DRAWS = 1024


class View(NamedTuple):
    """One member with its share of the posterior, and the rows as it reads them.

    Its numbers are reported as centre + scale·y, and its classes in `order`.
    """

    share: float
    member: Member
    x: Array
    centre: float = 0.0
    scale: float = 1.0
    order: tuple[int, ...] = ()


def draws(views: Sequence[View], rng: np.random.Generator, count: int = DRAWS) -> Array:
    """Equally likely functions, without noise: (count, rows), or (count, classes, rows) chances."""
    counts = np.bincount(_spaced(np.array([view.share for view in views]), count))
    each = ((view, _draw(view, rng, n)) for view, n in zip(views, counts, strict=False) if n)
    return np.concatenate(
        [f[:, view.order] if view.order else view.centre + view.scale * f[:, 0] for view, f in each]
    )


def covariance(views: Sequence[View], rng: np.random.Generator) -> Array:
    """The (rows, rows) covariance of a regression's function. Exact for a small Gaussian."""
    rows = len(views[0].x)
    total, means = np.zeros((rows, rows)), []
    for view in views:
        mean, factor = _factored(view, rng)
        total += view.share * np.square(view.scale) * (factor.T @ factor)
        means.append(view.centre + view.scale * mean)
    shares = np.array([view.share for view in views])
    between = np.sqrt(shares)[:, None] * (means - shares @ means)
    return np.asarray(total + between.T @ between)


def _spaced(shares: Array, count: int) -> Array:
    """`count` indices, each as often as its share calls for."""
    return np.searchsorted(np.cumsum(shares / shares.sum()), (np.arange(count) + 0.5) / count)


def _factored(view: View, rng: np.random.Generator) -> tuple[Array, Array]:
    """The function's mean, and a matrix F with covariance FᵀF."""
    member = view.member
    if isinstance(member, Gaussian) and member.linearised and len(member.mode) <= DRAWS:
        mean, moves = _linearised(member, view.x, np.eye(len(member.mode)))
        return mean[0], moves[:, 0]
    values = _draw(view, rng, DRAWS)[:, 0]
    mean = values.mean(axis=0)
    return mean, (values - mean) / np.sqrt(DRAWS)


def _draw(view: View, rng: np.random.Generator, count: int) -> Array:
    """(count, outputs or classes, rows)."""
    member, x = view.member, view.x
    if isinstance(member, Hypotheses):
        drawn, repeats = np.unique(_spaced(member.shares, count), return_counts=True)
        chances = np.exp([member.log_probabilities(index, x) for index in drawn])
        return np.repeat(chances, repeats, axis=0)
    assert isinstance(member, Gaussian | Points)
    if isinstance(member, Points):
        outputs = _outputs(member, member.flat[_spaced(member.shares, count)], x)
    elif not member.linearised:
        outputs = _outputs(member, member.sample(rng, count), x)
    else:
        white = rng.standard_normal((-(-count // 2), len(member.mode)))
        mean, moves = _linearised(member, x, white)
        outputs = mean + np.concatenate([moves, -moves])[:count]
    likelihood = member.model.likelihood
    if isinstance(likelihood, Classification):
        return np.asarray(np.exp(likelihood.log_probabilities(outputs)))
    return outputs


def _outputs(member: Gaussian | Points, positions: Array, x: Array) -> Array:
    points = Points.sharing(member.model, positions, np.zeros(len(positions)), np.zeros(0))
    blocks = row_blocks(len(x), points.row_values)
    return np.concatenate([points.outputs(x[rows]) for rows in blocks], axis=-1, dtype=float)


def _linearised(member: Gaussian, x: Array, white: Array) -> tuple[Array, Array]:
    """The (outputs, rows) outputs at the mode, and how each row of `white` moves them."""
    network = member.model.network
    steps = member.covariance.colour(white) if member.covariance else 0 * white

    def blocks() -> Iterator[tuple[Array, Array]]:
        for rows in row_blocks(len(x), network.size * network.outputs):
            inputs, mean = network.forward(member.mode, network.design(x[rows]))
            deltas = network.backward(member.mode, inputs, network.unit_seeds(mean.shape[1]))
            yield mean, np.tensordot(steps, network.jacobian(inputs, deltas), axes=1)

    means, moves = zip(*blocks(), strict=True)
    return np.concatenate(means, axis=-1), np.concatenate(moves, axis=-1)

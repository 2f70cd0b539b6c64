"""What a posterior says of several rows together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.distributions.distribution import resample
from core.posterior import Member
from core.posterior.member import JOINT_DRAWS
from core.stages import pulse
from core.values import Array


class View(NamedTuple):
    """A member with its share of the posterior, the rows as it reads them, and its classes'
    order."""

    share: float
    member: Member
    x: Array
    order: tuple[int, ...] = ()


def draws(views: Sequence[View], rng: np.random.Generator, count: int = JOINT_DRAWS) -> Array:
    """Equally likely functions, without noise: (count, rows), or (count, classes, rows) chances."""
    counts = np.bincount(resample(np.array([view.share for view in views]), count))
    drawn = zip(views, counts.tolist(), strict=False)
    return np.concatenate(
        [v.member.draw_means(v.x, rng, n)[:, v.order or 0] for v, n in drawn if n]
    )


def covariance(views: Sequence[View], rng: np.random.Generator) -> Array:
    """The (rows, rows) covariance of a number's expected value."""
    rows = len(views[0].x)
    total, means = np.zeros((rows, rows)), []
    for view in views:
        pulse()
        mean, factor = view.member.mean_factor(view.x, rng)
        total += view.share * (factor.T @ factor)
        means.append(mean)
    shares = np.array([view.share for view in views])
    between = np.sqrt(shares)[:, None] * (means - shares @ means)
    return np.asarray(total + between.T @ between)

"""What to measure next: a batch chosen greedily, each pick conditioned on those before it."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import entr

from core.stages import pulse
from core.values import Array

# The labellings of the picks that are followed. While there are no more than this, all are.
MOST_LABELLINGS = 128


class Criterion(Protocol):
    def scores(self) -> Array:
        """What each candidate would add to the picks so far."""

    def condition(self, pick: int) -> None:
        """Count this candidate as one that will be measured."""


class NumberInformation:
    """½ ln(1 + var f(x) / noise variance) nats, from the function's covariance (MacKay 1992).

    What a measurement does to a Gaussian's covariance does not depend on its value.
    """

    def __init__(self, covariance: Array, noise_variance: Array) -> None:
        self.covariance, self.noise_variance = covariance.copy(), noise_variance

    def scores(self) -> Array:
        variance = np.maximum(self.covariance.diagonal(), 0)
        return np.asarray(0.5 * np.log1p(variance / self.noise_variance))

    def condition(self, pick: int) -> None:
        shared = self.covariance[pick].copy()
        self.covariance -= np.outer(
            shared, shared / (abs(shared[pick]) + self.noise_variance[pick])
        )


class VarianceFall(NumberInformation):
    """What measuring a candidate takes off the function's variance, summed over all (Cohn 1996).

    Information alone seeks the most extreme candidates, which say little of the others. Each
    candidate `stands_for` some.
    """

    def __init__(self, covariance: Array, noise_variance: Array, stands_for: Array) -> None:
        super().__init__(covariance, noise_variance)
        self.stands_for = stands_for

    def scores(self) -> Array:
        measured = np.abs(self.covariance.diagonal()) + self.noise_variance
        return np.asarray(self.stands_for @ np.square(self.covariance) / measured)


class ClassInformation:
    """The mutual information of label and hypothesis, given the picks' labels (Kirsch et al. 2019).

    `chances` is (draws, classes, candidates). `belief[m]` weighs the draws after labelling m of the
    picks, which comes about with probability `odds[m]`.
    """

    def __init__(self, chances: Array, rng: np.random.Generator) -> None:
        self.chances, self.entropy, self.rng = chances, entr(chances).sum(axis=1), rng
        self.belief, self.odds = np.full((1, len(chances)), 1 / len(chances)), np.ones(1)

    def scores(self) -> Array:
        whole = entr(np.tensordot(self.belief, self.chances, axes=1)).sum(axis=1)
        return np.asarray(np.maximum(self.odds @ (whole - self.belief @ self.entropy), 0))

    def condition(self, pick: int) -> None:
        joint = (self.odds[:, None] * self.belief)[:, None] * self.chances[:, :, pick].T
        joint = joint.reshape(-1, len(self.chances))
        odds = joint.sum(axis=1)
        if len(odds) > MOST_LABELLINGS:
            odds = self.rng.multinomial(MOST_LABELLINGS, odds / odds.sum())
        kept = joint[odds > 0]
        self.belief, self.odds = kept / kept.sum(axis=1, keepdims=True), odds[odds > 0] / odds.sum()


class Improvement:
    """E max(f(x) − best, 0) over (draws, candidates) values of the function.

    In each draw, `best` is the highest value at a row already measured or picked. So a lucky
    measurement does not raise the bar (Letham et al. 2019), and a pick leaves its like no gain.
    """

    def __init__(self, values: Array, best: Array) -> None:
        self.values, self.best = values, best

    def scores(self) -> Array:
        return np.asarray(np.maximum(self.values - self.best[:, None], 0).mean(axis=0))

    def condition(self, pick: int) -> None:
        self.best = np.maximum(self.best, self.values[:, pick])


class Success:
    """The improvement of an outcome that is 0 or 1: P(this one succeeds, and no earlier pick)."""

    def __init__(self, chances: Array) -> None:
        self.chances, self.failed = chances, np.full(len(chances), 1 / len(chances))

    def scores(self) -> Array:
        return np.asarray(self.failed @ self.chances)

    def condition(self, pick: int) -> None:
        self.failed = self.failed * (1 - self.chances[:, pick])


class Pick(NamedTuple):
    candidate: int
    score: float


def choose(
    criterion: Criterion, x: Array, acquisition: Array, count: int, stands_for: Array | None = None
) -> list[Pick]:
    """`count` of the (candidates, inputs) rows of `x`, best first. `acquisition` settles ties.

    Conditioning alone would repeat a noisy experiment next door, which teaches most only if the
    model is right. So a pick's nearest candidates also wait until no others are left. They are
    counted as in the whole list, of which each row of a shortlist `stands_for` some.
    """
    rows, spread = len(x), x.std(axis=0)
    places = x / np.where(spread > 0, spread, 1)
    counts = np.ones(rows) if stands_for is None else stands_for
    neighbours = counts.sum() / max(3 * count, 15)
    free, apart = np.ones((2, rows), dtype=bool)
    picks: list[Pick] = []
    while len(picks) < min(count, rows):
        pulse()
        if picks:
            criterion.condition(picks[-1].candidate)
        if not apart.any():
            apart = free.copy()
        scores = criterion.scores()
        pick = int(np.lexsort((-acquisition, -scores, ~apart))[0])
        picks.append(Pick(pick, float(scores[pick])))
        distance = np.square(places - places[pick]).sum(axis=1)
        nearest = np.argsort(distance)
        last = nearest[np.searchsorted(np.cumsum(counts[nearest]), neighbours, side="right")]
        apart &= distance > (1 + 1e-9) * distance[last]
        free[pick] = apart[pick] = False
    return picks


def by_information(picks: list[Pick], covariance: Array, noise_variance: Array) -> list[Pick]:
    """The same candidates, the most informative first, each with the nats that it adds."""
    rows = np.array([pick.candidate for pick in picks])
    criterion = NumberInformation(covariance[np.ix_(rows, rows)], noise_variance[rows])
    left, ordered = list(range(len(rows))), []
    while left:
        scores = criterion.scores()
        best = left.pop(int(scores[left].argmax()))
        ordered.append(Pick(int(rows[best]), float(scores[best])))
        criterion.condition(best)
    return ordered


def shortlist(acquisition: Array, most: int) -> tuple[Array, Array]:
    """At most `most` rows, and how many each stands for.

    Half are the highest. Since those may be alike, the others are of every rank.
    """
    order = np.argsort(-acquisition, kind="stable")
    order = order[np.isfinite(acquisition[order])]
    ranks = np.arange(len(order))
    if len(order) > most:
        rest = np.linspace(most // 2, len(order), most - most // 2, endpoint=False)
        ranks = np.concatenate([ranks[: most // 2], rest.astype(int)])
    return order[ranks], np.diff(ranks, append=len(order))

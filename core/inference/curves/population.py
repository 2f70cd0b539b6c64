"""A population of walkers: how it finds a curve's posterior, and the moves that keep it there.

It begins about the modes that the search found, and is tempered from there to the posterior
(sequential Monte Carlo: Del Moral, Doucet & Jasra 2006). A mixture that is fitted to it on the way
proposes jumps, which cross in one move a long ridge or the gap between two modes.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from core.distributions.distribution import resample
from core.inference.curves.charts import Straightened, Unbounded
from core.inference.curves.density import Density
from core.inference.curves.proposal import Proposal
from core.inference.energy import Energy
from core.kernels.state import DIVERGENCE
from core.linalg.covariance import Dense
from core.values import ASK, Array, ModelError, Note, Remedy

Generator = np.random.Generator

# More walkers fit the mixture better, and waste less of NumPy's time, but each has to be warmed up.
WALKERS = 400
# Tempering keeps this share of the walkers effective at each stage. More takes more stages.
KEPT_SHARE, MOST_STAGES = 0.5, 60
# Jumps for each random-walk step. Jumps go farther, but only steps go where the mixture does not.
JUMPS = 3
# The mixture is fitted to the walkers after so many past jumps.
MEMORY = 5
# Warm-up goes on, up to so many times as long, while a spread grows by this factor in two rounds.
MOST_EXTENSION, SPREADING = 6, 1.2
# The share of jumps that come from one wide component, for whatever the others miss.
DEFENSIVE_SHARE = 0.1


@dataclass(eq=False)
class Population:
    """Walkers at `free` in the `chart`, whose density is start^(1 − heat)·posterior^heat."""

    chart: Straightened
    proposal: Proposal
    free: Array
    log_posterior: Array
    start: Proposal | None = None
    heat: float = 1.0

    def _tempered(self, free: Array, log_posterior: Array) -> Array:
        if self.heat == 1 or self.start is None:
            return log_posterior
        return self.heat * log_posterior + (1 - self.heat) * self.start.log_density(free)

    def _accept(
        self, trial: Array, correction: Array | float, rng: Generator
    ) -> tuple[Array, Array]:
        """Metropolis-Hastings. Which walkers moved, and the log of each one's ratio."""
        with np.errstate(all="ignore"):
            there = self.chart.log_density(trial)
            gain = self._tempered(trial, there) - self._tempered(self.free, self.log_posterior)
            moved = -rng.standard_exponential(len(trial)) < gain + correction
            self.free[moved], self.log_posterior[moved] = trial[moved], there[moved]
            return moved, gain + correction

    def jumps(self, rng: Generator) -> tuple[list[Array], float]:
        """Where the walkers were after each of several, and the share that was accepted.

        A jump does not depend on where its walker is, so all are weighed in one pass.
        """
        count, clouds, rate = len(self.free), [], 0.0
        every = np.vstack([self.free, self.proposal.draw(JUMPS * count, rng)])
        with np.errstate(all="ignore"):
            logs = np.append(self.log_posterior, self.chart.log_density(every[count:]))
            ratios, at = (
                self._tempered(every, logs) - self.proposal.log_density(every),
                np.arange(count),
            )
            for trial in np.arange(count, len(every)).reshape(JUMPS, count):
                moved = -rng.standard_exponential(count) < ratios[trial] - ratios[at]
                at, rate = np.where(moved, trial, at), rate + moved.mean() / JUMPS
                clouds.append(every[at])
        self.free, self.log_posterior = every[at], logs[at]
        return clouds, rate

    def walk(self, rng: Generator) -> Array:
        """A random-walk step of a random size, in the shape of a random component."""
        count, size = self.free.shape
        white = rng.standard_normal((count, size)) * np.exp(rng.uniform(-2, 0.3, (count, 1)))
        roots = self.proposal.roots[self.proposal.choose(count, rng)]
        moves = np.einsum("pij,pj->pi", roots, white) * 2.4 / math.sqrt(size)
        return self._accept(self.free + moves, 0.0, rng)[0]

    @property
    def points(self) -> Array:
        return self.chart.placed(self.free)[0]

    def metric(self, rng: Generator) -> Array:
        """A root of the posterior's typical covariance near a point, in the chart of `path`."""
        local = Proposal.fitted(Unbounded.of(self.chart.density).freed(self.points)[0], rng)
        wide = np.sqrt(local.shares)[:, None, None] * local.roots.mT
        return np.asarray(np.linalg.qr(np.vstack(list(wide)), "r")).T

    def path(self, root: Array, steps: int, rng: Generator) -> tuple[Array, Array]:
        """A Hamiltonian path for each walker, with steps of about `root` times its momentum. Which
        were accepted, and which diverged."""
        plain, (points, straight) = Unbounded.of(self.chart.density), self.chart.placed(self.free)
        (trial, volume), momentum = plain.freed(points), rng.standard_normal(points.shape)
        sizes, before = rng.uniform(0.3, 1.2, (len(points), 1)), np.square(momentum).sum(axis=1)
        with np.errstate(all="ignore"):
            for k in range(steps + 1):
                trial = trial + sizes * momentum @ root.T if k else trial
                momentum += sizes * plain.gradient(trial) @ root * (1 if 0 < k < steps else 0.5)
            gain = (before - np.square(momentum).sum(axis=1)) / 2
            points, later = plain.placed(trial)
            free, straight_later = self.chart.freed(points)
            moved, whole = self._accept(
                free, gain + later - volume + straight - straight_later, rng
            )
        # A path that ends among the mirror images is refused, but has not diverged.
        return moved, ~(gain > -DIVERGENCE) | (np.isfinite(whole) & (whole < -DIVERGENCE))

    def _refit(self, clouds: list[Array], rng: Generator) -> None:
        cloud = np.vstack(clouds[-MEMORY:])
        wide = Proposal.around([cloud], np.ones(1))
        wide = replace(wide, roots=1.5 * wide.roots)
        self.proposal = Proposal.fitted(cloud, rng).joined(wide, DEFENSIVE_SHARE)

    def sweep(self, rng: Generator) -> tuple[list[Array], float]:
        """A random-walk step, and then the `jumps`."""
        self.walk(rng)
        return self.jumps(rng)

    def temper(self, rng: Generator) -> None:
        assert self.start
        for stage in range(MOST_STAGES):
            gaps = self.log_posterior - self.start.log_density(self.free)
            rise = (1 - self.heat) * 0.5 ** np.arange(0, 40, 0.5)
            shares = softmax(rise[:, None] * gaps, axis=1)
            enough = 1 / np.square(shares).sum(axis=1) >= min(KEPT_SHARE * len(gaps), WALKERS)
            k = 0 if stage == MOST_STAGES - 1 else int(np.append(enough[:-1], True).argmax())
            kept = resample(shares[k], WALKERS)
            self.free, self.log_posterior = self.free[kept], self.log_posterior[kept]
            self.heat = self.heat + rise[k] if k else 1.0
            self._refit([self.free], rng)
            if not k:
                return
            self.sweep(rng)

    def settle(self, rounds: int, rng: Generator) -> float:
        """Fit the mixture better and better, and for longer while the walkers are still spreading.

        The result is the share of jumps that it gets through.
        """
        clouds, rate = self.sweep(rng)
        spreads = [np.zeros(self.free.shape[1])] * 2
        for done in range(1, MOST_EXTENSION * rounds + 1):
            self._refit(clouds, rng)
            more, rate = self.sweep(rng)
            clouds += more
            spreads.append(np.ptp(np.quantile(np.vstack(more), [0.1, 0.9], axis=0), axis=0))
            if done >= rounds and (spreads[-1] < SPREADING * spreads[-3]).all():
                break
        return rate


def _about(density: Density, weights: Array, count: int, rng: Generator) -> Array:
    """Points from a Gaussian at these weights, no wider than their limits."""
    problem, model, (lower, upper) = density.problem, density.model, density.curve.limits
    prior = model.prior(problem)
    energy = Energy(model, problem.x, problem.observed, prior.start[prior.index])
    curvature = energy.gauss_newton(weights)
    if not np.isfinite(curvature).all():
        return np.empty((0, density.limits.shape[1]))
    # Where the rows say nothing of a weight, its own size has to set the scale.
    size = 10 * np.abs(weights + density.curve.origin) + 10 * (curvature.diagonal() + 1e-4) ** -0.5
    held = energy.precision + 12 / (upper - lower) ** 2 + size**-2.0
    moves = Dense.inverting(curvature, held)[0].colour(rng.standard_normal((count, len(weights))))
    points = weights + moves
    points = np.where(points < lower, 2 * lower - points, points)
    points = np.where(points > upper, 2 * upper - points, points)
    points = np.where((points <= lower) | (points >= upper), np.nan, points)
    log_beta = rng.normal(math.log(model.likelihood.parameters[0]), 2 / problem.rows**0.5, count)
    points = np.column_stack([points, *[log_beta, rng.random(count)][: density.extras]])
    return np.asarray(points[~np.isnan(points).any(axis=1)])


def from_prior(density: Density, count: int, rng: Generator) -> Array:
    """(count, size) weights from a proper prior."""
    from scipy.stats import truncnorm

    prior, (lower, upper) = density.model.prior(density.problem), density.curve.limits
    root, weights = np.sqrt(prior.start[prior.index]), np.empty((count, len(lower)))
    for k, own in enumerate(root):
        weights[:, k] = (
            truncnorm.rvs(lower[k] * own, upper[k] * own, size=count, random_state=rng) / own
            if own
            else rng.uniform(lower[k], upper[k], count)
        )
    return weights


def begin(density: Density, mode: Array, rng: Generator) -> Population:
    """Walkers on the posterior, from about the `mode` and its rivals, and from any proper prior."""
    curve, count = density.curve, 4 * WALKERS
    rivals = [
        np.r_[np.array(theta) - curve.equation.mean, mode[len(theta) :]]
        for theta in curve.modes.rivals
    ]
    with np.errstate(all="ignore"):
        clouds = [_about(density, weights, count, rng) for weights in (mode, *rivals)]
    if math.isfinite(curve.equation.log_prior_volume):
        points = clouds[0].copy()
        points[:, : curve.size] = from_prior(density, len(points), rng)
        clouds.append(points)
    chart = Straightened.of(density, mode)
    clouds = [chart.freed(cloud)[0] for cloud in clouds]
    for cloud in clouds:
        cloud[:, chart.linear] = rng.standard_normal((len(cloud), len(chart.linear)))
    # Where bounds press on linear weights, those lie far from their least-squares values.
    clouds.append(chart.freed(_about(density, mode, count, rng))[0])
    clouds = [cloud[np.isfinite(cloud).all(axis=1)] for cloud in clouds]
    clouds = [cloud for cloud in clouds if len(cloud) > cloud.shape[1]]
    start = Proposal.around(clouds, np.array([len(clouds), *[1.0] * (len(clouds) - 1)]))
    free = start.draw(count, rng)
    log_posterior = chart.log_density(free)
    if (defined := np.isfinite(log_posterior)).sum() <= 2 * free.shape[1]:
        statement = (
            "The formula is undefined nearly everywhere about its best fit, so it cannot be "
            "sampled."
        )
        remedy = Remedy(
            "model", "family.parameters", ASK, "to give bounds within which it is defined"
        )
        raise ModelError(Note("undefined_formula", statement, {}, (remedy,)))
    population = Population(chart, start, free[defined], log_posterior[defined], start, 0.0)
    population.temper(rng)
    return population

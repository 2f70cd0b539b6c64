"""A kernel's most probable settings, given the rows and log-normal priors."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from core.functions.kernel_evidence import Evidence, Kernel, with_precision
from core.likelihoods import Likelihood
from core.problem import Problem
from core.values import Array


class LogNormal(NamedTuple):
    """Settings' logs share a deviation of sd `common` from the median's, and each has its `own`."""

    median: float
    common: float
    own: float = 0.0

    def covariance(self, count: int) -> Array:
        return np.asarray(self.common**2 + self.own**2 * np.eye(count))


# The features share the medians of RATES and SLOPES, so more of them do not make a rougher or
# larger function (Hvarfner, Hellsten & Nardi 2024). Two typical rows then have a correlation of
# about a half. A wider `own` finds the few features that matter sooner, and follows noise sooner.
RATES = LogNormal(0.5, 1.5, 1.5)
# In units of `output_variance`. The linear and the curved part are expected to explain as much.
SLOPES = LogNormal(0.3, 2.0, 1.0)
VARIANCE = LogNormal(0.3, 2.0)
PRECISION = LogNormal(4.0, 2.5)
CONSTANT = 10.0
# Logits that tell classes apart have an sd of about 3.
LOGIT_VARIANCE = 9.0
# No setting's log goes farther than this from its median's, which keeps the matrices factorisable.
LOG_RANGE = 13.0

# Time grows as the cube of a block's rows, so a larger table is tuned on a few random blocks, taken
# as independent. Larger blocks would see finer detail, and more of them weaker effects.
BLOCK_ROWS, LEAST_BLOCKS, MOST_BLOCKS, ROWS_A_BLOCK = 500, 2, 8, 5000
QUICK_BLOCK_ROWS = 200
# Each output costs a factorisation. Of more classes than this, the commonest speak for all.
MOST_OUTPUTS = 8
# Steps end when one promises fewer nats than this, which is far within the settings' uncertainty.
TOLERANCE, QUICK_TOLERANCE = 0.05, 0.3
MOST_STEPS, LONGEST_STEP = 25, 2.0
TYPICAL_STEPS = 10
# The points whose gradients correct the Hessian. Older ones speak of a curvature that is past.
REMEMBERED = 4


def output_variance(problem: Problem) -> float:
    return LOGIT_VARIANCE if problem.data.classes else problem.target_variance


def _block_count(rows: int, outputs: int) -> int:
    afforded = min(max(rows // ROWS_A_BLOCK, LEAST_BLOCKS), MOST_BLOCKS) * 2 // (outputs + 1)
    return min(-(-rows // BLOCK_ROWS), max(1, afforded))


def seconds(rows: int, inputs: int, outputs: int) -> float:
    """The nominal cost of `tune` from a cold start."""
    outputs = min(outputs, MOST_OUTPUTS)
    blocks = _block_count(rows, outputs)
    size = min(rows / max(blocks, 1), BLOCK_ROWS)
    each = 4e-4 + size**2 * (1.5e-8 + 3e-10 * inputs + 4e-11 * size)
    return TYPICAL_STEPS * blocks * outputs * each


def _without_copies(problem: Problem, rows: Array) -> Array:
    """Leave out repeats of a row if they nearly all repeat its target too.

    They are then copies and not new measurements, and would prove that there is no noise.
    """
    table = np.column_stack([problem.x[rows], problem.observed.y[rows]])
    # Equal counts, or equal bounds, are no sign of copying.
    table[:, -1] = np.where(problem.observed.exact[rows], table[:, -1], rows)
    distinct = list({row.tobytes(): k for k, row in enumerate(table)}.values())
    repeats = len(rows) - len({row.tobytes() for row in table[:, :-1]})
    return rows[distinct] if len(rows) - len(distinct) > 0.9 * repeats else rows


def _blocks(
    problem: Problem, likelihood: Likelihood, rng: np.random.Generator
) -> tuple[list[Problem], Likelihood]:
    """The rows to tune on, and their likelihood."""
    rows, data = rng.permutation(problem.rows), problem.data
    if likelihood.outputs > MOST_OUTPUTS:
        # Given that a row is in one of some classes, its likelihood is the softmax of theirs.
        ranks = np.argsort(np.argsort(-np.bincount(data.target.y), kind="stable"))[data.target.y]
        data = replace(data, target=replace(data.target, y=ranks), classes=MOST_OUTPUTS)
        rows, problem = rows[ranks[rows] < MOST_OUTPUTS], replace(problem, data=data)
        likelihood = likelihood.build(problem)
    size = QUICK_BLOCK_ROWS if problem.quick else BLOCK_ROWS
    rows = rows[: size * _block_count(len(rows), likelihood.outputs)]
    if likelihood.learned and not data.classes:
        rows = _without_copies(problem, rows)
    each = np.array_split(rows, -(-len(rows) // size))
    return [replace(problem, data=data.take(block)) for block in each], likelihood


@dataclass(frozen=True, eq=False)
class _Prior:
    """The logs in `Evidence.derivatives` are centre + root·z, for a standard normal z."""

    centre: Array
    root: Array

    @classmethod
    def of(cls, problem: Problem, owners: Array, likelihood: Likelihood, noisy: bool) -> "_Prior":
        features, scale = int(owners.max(initial=0)) + 1, output_variance(problem)
        rates, slopes = (
            np.linalg.cholesky(each.covariance(features))[owners] for each in (RATES, SLOPES)
        )
        given = problem.prior.precision
        medians = np.r_[
            np.full(len(owners), RATES.median / features),
            np.full(len(owners), 1 / given if given else scale * SLOPES.median / features),
            1 / given if given else scale * VARIANCE.median,
            PRECISION.median / problem.target_variance if noisy else likelihood.parameters[0],
        ]
        free = not given
        root = block_diag(rates, free * slopes, free * VARIANCE.common, noisy * PRECISION.common)
        return cls(np.log(medians), root)


def _updated(block: Problem, found: Evidence) -> Likelihood:
    """The likelihood after one step of its own learning."""
    leverages = found.leverages()
    variance = leverages[0] / np.square(found.curvature.scales[0])
    return found.likelihood.update(block, found.outputs, variance, float(leverages.sum()))[0]


class Tuned(NamedTuple):
    """`precision` is the likelihood's `parameters[0]`; `information` is a row's mean W."""

    kernel: Kernel
    precision: float
    information: float


def tune(
    problem: Problem,
    likelihood: Likelihood,
    inputs: Array,
    centres: Array,
    scales: Array,
    start: tuple[Kernel, float] | None,
    steps: int,
    rng: np.random.Generator,
) -> Tuned:
    """The kernel of (x[:, inputs] − centres)/scales, by Newton's method with backtracking.

    The inputs of one feature share their settings. `start` is an earlier kernel and precision.
    Of at most so many `steps`, a single one is taken unchecked.
    """
    blocks, likelihood = _blocks(problem, likelihood.with_noise(""), rng)
    xs, count = [(block.x[:, inputs] - centres) / scales for block in blocks], len(inputs)
    owners = np.unique(np.array(problem.data.input_features, int)[inputs], return_inverse=True)[1]
    given = problem.prior.precision
    constant = 1 / given if given else CONSTANT * output_variance(problem)

    def settings(logs: Array) -> tuple[Kernel, float]:
        values = np.exp(logs)
        kernel = Kernel(values[:count], values[count:-2], float(values[-2]), constant)
        return kernel, float(values[-1])

    def information() -> float:
        return float(np.mean([np.square(each.curvature.scales).mean() for each in found]))

    def evidence(logs: Array, near: list[Evidence]) -> list[Evidence]:
        kernel, precision = settings(logs)
        own = with_precision(likelihood, precision) if noisy else likelihood
        return [
            Evidence.of(x, block.observed, kernel, own, near[k] if near else None)
            for k, (x, block) in enumerate(zip(xs, blocks, strict=True))
        ]

    noisy = likelihood.learned and likelihood.quadratic
    found: list[Evidence] = []
    if start:
        noisy = likelihood.learned and not problem.data.classes
    elif likelihood.learned and not noisy:
        # Its own updates place any other parameters, and show whether it learns a precision.
        logs, before = _Prior.of(problem, owners, likelihood, noisy).centre, likelihood
        for _ in range(3):
            found = evidence(logs, found)
            likelihood = _updated(blocks[0], found[0])
        noisy = likelihood.parameters[0] != before.parameters[0]
    prior = _Prior.of(problem, owners, likelihood, noisy)
    z = np.zeros(prior.root.shape[1])
    if start:
        logs = np.log(np.r_[start[0].rates, start[0].slopes, start[0].variance, start[1]])
        z = np.linalg.lstsq(prior.root, (logs - prior.centre).clip(-LOG_RANGE, LOG_RANGE))[0]

    def cost(z: Array, found: list[Evidence]) -> float:
        return float(sum(each.cost for each in found) + z @ z / 2)

    found = evidence(prior.centre + prior.root @ z, found)
    visited: list[tuple[Array, Array]] = []
    tolerance = QUICK_TOLERANCE if problem.quick else TOLERANCE
    for _ in range(steps):
        gradients, hessians = zip(*(each.derivatives() for each in found), strict=True)
        gradient = prior.root.T @ sum(gradients) + z
        hessian = prior.root.T @ sum(hessians) @ prior.root + np.eye(len(z))
        visited.append((z, gradient))
        step = _bounded_step(prior, z, gradient, _corrected(hessian, visited[-REMEMBERED:]))
        if -gradient @ step < 2 * tolerance:
            break
        if steps == 1:
            return Tuned(*settings(prior.centre + prior.root @ (z + step)), information())
        for trial in (z + step / 3**k for k in range(3)):
            try:
                tried = evidence(prior.centre + prior.root @ trial, found)
            except np.linalg.LinAlgError:
                continue
            if cost(trial, tried) < cost(z, found):
                z, found = trial, tried
                break
        else:
            break
    return Tuned(found[0].kernel, float(found[0].likelihood.parameters[0]), information())


def _corrected(hessian: Array, visited: list[tuple[Array, Array]]) -> Array:
    """BFGS updates from (point, gradient) pairs, where they show more curvature than it has.

    The average information is often too small, and steps then zigzag. Making it smaller where the
    cost is flat would save steps, but long early steps fall into the optimum with no curved part.
    """
    for (start, before), (end, after) in pairwise(visited):
        step, change = end - start, after - before
        expected = hessian @ step
        assumed, measured = step @ expected, step @ change
        if measured > assumed:
            hessian = hessian + np.outer(change, change) / measured
            hessian -= np.outer(expected, expected) / assumed
    return hessian


def _bounded_step(prior: _Prior, z: Array, gradient: Array, hessian: Array) -> Array:
    """Newton's step, with each log that would move too far held back by a stiffer spring."""
    logs, springs = prior.root @ z, np.zeros(len(prior.root))
    for _ in range(20):
        step = -np.linalg.solve(hessian + (prior.root.T * springs) @ prior.root, gradient)
        moves = prior.root @ step
        room = np.clip(LOG_RANGE - logs * np.sign(moves), 1e-3, LONGEST_STEP)
        if not (far := np.abs(moves) > room).any():
            break
        springs[far] = (1 + springs[far]) * math.sqrt(2) * np.abs(moves[far]) / room[far]
    return np.asarray(step)

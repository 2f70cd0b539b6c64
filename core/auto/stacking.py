"""Weights for a blend, and corrections to its error bars, from held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import ndtri, softmax

from core.auto.constants import CRPS_SHARE, LEAST_SHARE, LEAST_SHARED, PRIOR_ROWS, STRETCH_SD
from core.distributions import Mixture, union
from core.problem import Problem
from core.validation.held_out import Block, HeldOut
from core.values import Array

_NODES = np.sinh(np.linspace(-3, 3, 25)) / 2


def averaged(problem: Problem, held_out: HeldOut, ranks: Array) -> HeldOut:
    """A number's held-out predictions, without the error that an average of restarts would lose.

    A fold has one fit, and a network is served as several. `ranks` are those of another fit, by
    leave-one-out. The correlation of the two fits' errors is the share of variance that stays.
    """
    pair = ndtri([held_out.ranks(problem)[0], ranks[held_out.rows]]).clip(-3, 3)
    with np.errstate(all="ignore"):
        shared = pair[0] @ pair[1] / np.linalg.norm(pair, axis=1).prod()
    factor = math.sqrt(max(shared, LEAST_SHARED)) if np.isfinite(shared) else 1.0

    def nearer(block: Block) -> Block:
        own, y = cast(Mixture, block.latent), problem.observed.y[block.rows, None]
        moved = replace(own, location=y + factor * (own.location - y), scale=factor * own.scale)
        return block._replace(latent=moved)

    return HeldOut([nearer(block) for block in held_out.blocks])


def stack(
    problem: Problem, each: Sequence[HeldOut], judged: Sequence[HeldOut], prior: Array
) -> tuple[Array, HeldOut]:
    """The candidates' weights, from the `judged` predictions, and the blend of `each`.

    In that, each fold is blended with the weights that the other folds give, so that choosing the
    weights does not flatter it.
    """
    folds, scored = (list(zip(*(c.blocks for c in k), strict=True)) for k in (each, judged))
    terms = [(_likelihoods(problem, blocks), _crps_products(problem, blocks)) for blocks in scored]
    blended = []
    for k, blocks in enumerate(folds):
        own = _weights(terms[:k] + terms[k + 1 :] or terms, prior)
        latent = union(
            [block.latent for block, w in zip(blocks, own, strict=True) if w], own[own > 0]
        )
        blended.append(blocks[0]._replace(latent=latent))
    return _weights(terms, prior), HeldOut(blended)


def _likelihoods(problem: Problem, blocks: Sequence[Block]) -> Array:
    """(candidates, rows), each row up to a factor."""
    observed = problem.observed.take(blocks[0].rows)
    logs = np.nan_to_num(
        [block.latent.log_likelihood(observed) for block in blocks], nan=-1e6
    ).clip(-1e6)
    return np.asarray(np.exp(logs - logs.max(axis=0)) + 1e-12)


def _crps_products(problem: Problem, blocks: Sequence[Block]) -> Array | None:
    """The matrix Q for which a blend's total CRPS is wᵀQw. Classes and bounds have none."""
    if problem.data.classes or not problem.data.target.exact.all():
        return None
    latents, warp = [cast(Mixture, block.latent) for block in blocks], problem.warp
    centres, widths = np.transpose([latent.spread() for latent in latents], (1, 0, 2))
    centre, observed = np.median(centres, axis=0), problem.observed.take(blocks[0].rows)
    width = np.hypot(widths, centres - centre).mean(axis=0)
    lower, upper = observed.range
    y = observed.y + 1e-9 * (np.isinf(upper) * 1.0 - np.isinf(lower))
    edges = np.sort(np.column_stack([y, centre[:, None] + width[:, None] * _NODES]), axis=1)
    lengths = np.diff(warp.outcome.seen(warp.forward(edges)), axis=1) / warp.scale
    points, steps = (edges[:, 1:] + edges[:, :-1]) / 2, edges[:, :-1] >= y[:, None]
    gaps = np.array(
        [((latent.cdf(points) - steps) * np.sqrt(lengths)).ravel() for latent in latents]
    )
    return np.asarray(gaps @ gaps.T)


def _weights(terms: Sequence[tuple[Array, Array | None]], prior: Array) -> Array:
    """rows·ln(CRPS) is in nats too, since both scores grow as the log of the errors' size."""
    likelihoods = np.hstack([each for each, _ in terms])
    products = sum((each for _, each in terms if each is not None), np.zeros((len(prior),) * 2))
    share = CRPS_SHARE if products.diagonal().min() > 0 and np.isfinite(products).all() else 0.0

    def cost(logs: Array) -> tuple[float, Array]:
        w = softmax(logs)
        mixed = w @ likelihoods
        value = -(1 - share) * np.log(mixed).sum() - PRIOR_ROWS * prior @ np.log(w)
        gradient = -(1 - share) * likelihoods @ (1 / mixed) - PRIOR_ROWS * prior / w
        if share:
            value += share * len(mixed) * math.log(crps := w @ products @ w)
            gradient += share * len(mixed) * 2 * products @ w / crps
        return value, w * (gradient - w @ gradient)

    start, bounds = np.log(prior + 0.2 / len(prior)), [(-12, 3)] * len(prior)
    weights = softmax(minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x)
    weights[weights < min(LEAST_SHARE, weights.max())] = 0
    return np.asarray(weights / weights.sum())


def _widened(held_out: HeldOut, factor: float, added: Sequence[Array | float]) -> HeldOut:
    """With each component's variance multiplied by `factor`, and `added` to in each block's
    rows."""

    def change(block: Block, more: Array | float) -> Block:
        own, more = cast(Mixture, block.latent), np.reshape(more, (-1, 1))
        variances = {
            "noise_variance": factor * own.noise_variance,
            "weight_variance": factor * own.weight_variance + more,
        }
        return block._replace(
            latent=replace(own, scale=np.sqrt(factor * own.scale**2 + more), **variances)
        )

    return HeldOut([change(*pair) for pair in zip(held_out.blocks, added, strict=True)])


def stretch(problem: Problem, held_out: HeldOut) -> tuple[float, HeldOut]:
    """The factor on a number's error bars that predicts the held-out rows best.

    A member's residuals hold its own misfit, which a blend averages away and then counts again as
    the members' spread. So it is often below 1.
    """

    def by(log: float) -> HeldOut:
        return _widened(held_out, math.exp(2 * log), [0.0] * len(held_out.blocks))

    def cost(log: float) -> float:
        return 0.5 * (log / STRETCH_SD) ** 2 - float(
            by(log).log_likelihood(problem).clip(-1e3).sum()
        )

    best = minimize_scalar(cost, bounds=(-0.7, 0.7), options={"xatol": 0.01}).x
    return math.exp(best), by(best)


def drift(problem: Problem, held_out: HeldOut) -> tuple[float, HeldOut]:
    """The variance that forecasts must gain in each unit of time, as a random walk's does."""
    times = problem.x[:, problem.data.time]
    ahead = [times[block.rows] - times[block.train].max() for block in held_out.blocks]
    typical = np.median(held_out.each(lambda block: cast(Mixture, block.latent).spread()[1])) ** 2
    rates = np.append(0, 2.0 ** np.arange(-3, 14, 0.5)) * typical / np.concatenate(ahead).mean()
    each = [_widened(held_out, 1.0, [rate * own for own in ahead]) for rate in rates]
    best = int(np.argmax([trial.log_likelihood(problem).sum() for trial in each]))
    return float(rates[best]), each[best]

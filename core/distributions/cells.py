"""The moments of a warped component, as sums over cells between its quantiles."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtrit

from core.bulk import in_bulk
from core.distributions.outcomes import Outcome
from core.distributions.warps import Warp
from core.values import Array

# The cells' edges are a component's quantiles at these standard normal points.
EDGES = np.linspace(-5.5, 7.5, 41)
EXACT_COUNTS = 3


def _below(z: Array) -> Array:
    """The share of the cells' probability below standard normal points."""
    first, last = ndtr(EDGES[[0, -1]])
    return np.asarray((ndtr(z) - first) / (last - first))


_MASSES, _COARSE_MASSES = (np.diff(_below(EDGES[::step])) for step in (1, 2))


@lru_cache(maxsize=1024)
def standard_edges(dof: float) -> Array:
    """Below 3 degrees of freedom there would be no variance."""
    return np.asarray(-np.sign(EDGES) * stdtrit(max(dof, 3.0), ndtr(-np.abs(EDGES))))


def moments(
    warp: Warp, location: Array, scale: Array, standard: Array
) -> tuple[Array, Array, Array]:
    """The target's mean and variance, and its squared correlation with the latent number, for the
    (edges, count) `standard` edges of cells. By Richardson's extrapolation from two widths of cell.

    A step from one small count to the next is too abrupt for that. So the cells hold a count at
    `EXACT_COUNTS` or more, and each step below is taken off with its own probability.
    """
    latent, outcome = location + scale * standard, warp.outcome
    edges, origin = warp.forward(latent), outcome.seen(warp.forward(location))
    held = replace(outcome, lower=EXACT_COUNTS) if outcome.whole else outcome
    counts = np.arange(EXACT_COUNTS * outcome.whole)
    steps = warp.latent(counts + 0.5) if outcome.whole else np.zeros(0)
    sums = _sums
    if in_bulk():
        from core.distributions.compiled.cells import sums
    found = sums(held, steps, edges, origin, latent, standard, _MASSES, _COARSE_MASSES)
    shift, square, cells, middles, covariance = found[:5]
    if outcome.whole:
        at_most = _below(EDGES[0] + (EDGES[1] - EDGES[0]) * found[5:])
        shift = shift - at_most.sum(axis=0)
        square = square - (at_most * (2 * (counts[:, None] - origin) + 1)).sum(axis=0)
    variance = np.maximum(square - shift**2, 0)
    straight = covariance**2 / np.maximum(middles * np.maximum(cells, variance), 1e-300)
    return (origin + shift).clip(outcome.lower, outcome.upper), variance, np.fmin(straight, 1)


def _sums(
    held: Outcome,
    steps: Array,
    edges: Array,
    origin: Array,
    latent: Array,
    standard: Array,
    masses: Array,
    coarse_masses: Array,
) -> Array:
    """A line for each of: the mean of the target less `origin`, and of its square; the variances of
    the cells' means and of their middles, and their covariance; the cells below each step."""
    (cells, squares), coarse = held.averages(edges, origin), held.averages(edges[::2], origin)
    shift, square = (
        (4 * masses @ each - coarse_masses @ other) / 3
        for each, other in zip((cells, squares), coarse, strict=True)
    )
    places = np.empty((0, len(origin)))
    if len(steps):
        widths = np.maximum(np.diff(latent, axis=0), 1e-300)
        under = np.minimum(np.maximum(steps[:, None, None] - latent[:-1], 0), widths) / widths
        places, cells = under.sum(axis=1), cells - under.sum(axis=0)
    middles, cells = standard[1:] + standard[:-1], cells - masses @ cells
    middles -= masses @ middles
    spreads = masses @ cells**2, masses @ middles**2, masses @ (middles * cells)
    return np.array([shift, square, *spreads, *places])

"""The compiled twin of `core.distributions.cells._sums`, with components along the lanes."""

from typing import Any

import numpy as np

from core.distributions.outcomes import Outcome
from core.simd.compiler import inlined, kernel
from core.simd.elementary import floor, maximum, minimum
from core.simd.vectors import REGISTER_BYTES, at, fill, load, padded, pointer, store, where_less
from core.values import Array

LANES = REGISTER_BYTES // 8
_TINY = 1e-300


@inlined
def _averages(start: Any, end: Any, origin: Any, lower: float, upper: float, whole: bool) -> Any:
    """`Outcome.averages` for one cell."""
    least = lower + 0.5 * whole
    a, b = minimum(maximum(start, least), upper), minimum(maximum(end, least), upper)
    if whole:
        first, last = floor(a + 0.5), floor(b + 0.5)
        per, between = 1.0 / maximum(b - a, _TINY), maximum(last - first - 1.0, 0.0)
        at_last, inside = where_less(first, last, (b - last + 0.5) * per, 0.0), between * per
        at_first, first, last = 1.0 - at_last - inside, first - origin, last - origin
        middle = (first + last) * 0.5
        mean = at_first * first + at_last * last + inside * middle
        square = at_first * first * first + at_last * last * last
        square += inside * (middle * middle + (between * between - 1.0) * (1 / 12))
    else:
        a, b = a - origin, b - origin
        mean, square = (a + b) * 0.5, ((a + b) * (a + b) - a * b) * (1 / 3)
    width = maximum(end - start, _TINY)
    per = 1.0 / width
    under = minimum(maximum(least - start, 0.0), width) * per
    over = minimum(maximum(end - upper, 0.0), width) * per
    mean, square = (1.0 - under - over) * mean, (1.0 - under - over) * square
    if lower > -np.inf:
        part = under * (lower - origin)
        mean, square = mean + part, square + part * (lower - origin)
    if upper < np.inf:
        part = over * (upper - origin)
        mean, square = mean + part, square + part * (upper - origin)
    return mean, square


@kernel
def _sums(
    outcome: tuple[float, float, bool],
    steps: Array,
    edges: Array,
    origins: Array,
    latent: Array,
    standard: Array,
    masses: Array,
    coarse_masses: Array,
    result: Array,
) -> None:
    (lower, upper, whole), count = outcome, edges.shape[1]
    for item in range(0, count, LANES):
        y, z, t = at(pointer(edges), item), at(pointer(latent), item), at(pointer(standard), item)
        origin, out = load(pointer(origins), item), at(pointer(result), item)
        shift = square = cells = cell_squares = middles = middle_squares = both = fill(out, 0.0)
        for k in range(len(masses)):
            here, there = k * count, (k + 1) * count
            cell, own = _averages(load(y, here), load(y, there), origin, lower, upper, whole)
            shift, square = shift + cell * (4 * masses[k]), square + own * (4 * masses[k])
            if whole:
                width = maximum(load(z, there) - load(z, here), _TINY)
                per = 1.0 / width
                for s in range(len(steps)):
                    under = minimum(maximum(steps[s] - load(z, here), 0.0), width) * per
                    store(out, (5 + s) * count, load(out, (5 + s) * count) + under)
                    cell = cell - under
            middle = load(t, here) + load(t, there)
            weighted, by_middle = cell * masses[k], middle * masses[k]
            cells, cell_squares = cells + weighted, cell_squares + weighted * cell
            middles, middle_squares = middles + by_middle, middle_squares + by_middle * middle
            both += weighted * middle
        for k in range(len(coarse_masses)):
            start, end = load(y, 2 * k * count), load(y, (2 * k + 2) * count)
            cell, own = _averages(start, end, origin, lower, upper, whole)
            shift, square = shift - cell * coarse_masses[k], square - own * coarse_masses[k]
        store(out, 0, shift / 3.0)
        store(out, count, square / 3.0)
        store(out, 2 * count, cell_squares - cells * cells)
        store(out, 3 * count, middle_squares - middles * middles)
        store(out, 4 * count, both - cells * middles)


def sums(
    held: Outcome,
    steps: Array,
    edges: Array,
    origin: Array,
    latent: Array,
    standard: Array,
    masses: Array,
    coarse_masses: Array,
) -> Array:
    lines = [padded([each], LANES) for each in (edges, origin[None], latent, standard)]
    result = np.zeros((5 + len(steps), lines[0].shape[1]))
    outcome = float(held.lower), float(held.upper), held.whole
    _sums(outcome, steps, lines[0], lines[1], lines[2], lines[3], masses, coarse_masses, result)
    return result[:, : len(origin)]

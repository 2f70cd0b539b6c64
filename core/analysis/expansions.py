"""An energy E(x) of one variable: its Taylor series about the lowest point, and ∫exp(−E).

Laplace's approximation to the integral is exp(−E(mode))·√(2π/E″(mode)). Every loop here has a
fixed most number of turns, and a formula a limited cost, so the work is bounded.
"""

import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from core.formula import Formula
from core.stages import pulse
from core.values import ASK, Array, ModelError, Note, Remedy

SCAN_POINTS = 20_001
MOST_MINIMA = 32
MOST_PANELS = 1000
BITS = 100
COARSE_BITS = 30
# Each narrows a minimum's place eightfold; together, from the widest range to rounding.
ZOOMS = 130

# mpmath keeps its caches of constants in globals.
_mpmath_lock = threading.Lock()

Energy = Callable[[Array], Array]


class Minimum(NamedTuple):
    position: float
    energy: float


class Expansion(NamedTuple):
    """`coefficients[k]` is E⁽ᵏ⁾(mode)/k!. A derivative or integral that does not exist is NaN."""

    mode: float
    coefficients: list[float]
    second_derivative: float
    log_laplace_integral: float
    log_integral: float
    minima: list[Minimum]
    notes: list[Note]


def expand(formula: Formula, lower: float, upper: float, order: int) -> Expansion:
    """`formula` has one variable. Where it is undefined, the density counts as zero."""

    def energy(x: Array) -> Array:
        pulse()
        values = formula.evaluate(x.reshape(-1, 1)).reshape(x.shape)
        if (values == -np.inf).any():
            place = x.flat[np.nanargmin(values)]
            raise _no_minimum(f"The energy falls to −∞ at {place:.6g}, so it has no minimum.")
        return np.where(np.isnan(values), np.inf, values)

    scan = np.linspace(lower, upper, SCAN_POINTS)
    minima = _minima(energy, scan)
    start, least = minima[0]
    log_mass, error = _log_mass(energy, lower, upper, minima)
    if log_mass == -math.inf:
        raise _no_minimum(
            f"Near {start:.6g} the energy falls without bound, or too steeply to follow, so it has "
            "no minimum to expand about."
        )
    width = max(math.exp(log_mass), 1e3 * math.ulp(start))
    mode, coefficients, rounded = _taylor(formula, start, width, lower, upper, max(order, 2))
    curvature, log_laplace = 2 * coefficients[2], math.nan
    if rounded and curvature > 0:
        log_laplace = 0.5 * (math.log(2 * math.pi) - math.log(curvature)) - coefficients[0]

    notes = []
    if math.isnan(log_laplace):
        place = "on an end of the range" if mode in (lower, upper) else "flat or has a corner"
        message = (
            f"The lowest point, {mode:.6g}, is {place}, so no Gaussian fits it and there is no "
            "Laplace integral. The coefficients are those of one side."
        )
        notes.append(Note("no_laplace_approximation", message))
    if len(minima) > 1:
        message = (
            f"There is another minimum, at {minima[1].position:.6g}, with an energy "
            f"{minima[1].energy - least:.4g} higher. The Laplace integral counts only the lowest."
        )
        notes.append(Note("several_minima", message))
    if (energy(scan[[0, -1]]) < least + math.log(1e4)).any():
        message = (
            "The density has not died away at the ends of the range, where the integral stops."
        )
        notes.append(Note("mass_on_edge", message, {}, _range("to widen it")))
    if (undefined := np.isnan(formula.evaluate(scan[1:-1, None]))).any():
        message = (
            f"The energy is undefined on {100 * undefined.mean():.3g}% of the range, first at "
            f"{scan[1 + undefined.argmax()]:.6g}. The density there counts as zero."
        )
        notes.append(Note("energy_undefined", message))
    if not error < 1e-6:
        message = (
            f"The energy varies too fast to follow: the integral may be off by {error:.1g} of it."
        )
        notes.append(Note("integral_inexact", message))
    minima[0] = Minimum(mode, coefficients[0])
    return Expansion(
        mode, coefficients[: order + 1], curvature, log_laplace, log_mass - least, minima, notes
    )


def _minima(energy: Energy, scan: Array) -> list[Minimum]:
    """The lowest dips of a scan, each narrowed down to rounding; the lowest first."""
    values = energy(scan)
    if np.isinf(values).all():
        raise _no_minimum("The energy is undefined or infinite over the whole range.")
    padded = np.pad(values, 1, constant_values=np.inf)
    (dips,) = ((values < padded[:-2]) & (values <= padded[2:])).nonzero()
    best = scan[dips[np.argsort(values[dips], kind="stable")[:MOST_MINIMA]]]
    # The centre comes first, so that it stays where nothing is lower.
    offsets = (scan[1] - scan[0]) * np.array(sorted(np.linspace(-1, 1, 17), key=abs))
    for _ in range(ZOOMS):
        tried = (best[:, None] + offsets).clip(scan[0], scan[-1])
        best, offsets = tried[np.arange(len(best)), energy(tried).argmin(axis=1)], offsets / 8
    found = map(Minimum, best.tolist(), energy(best).tolist())
    lowest, *others = sorted(found, key=lambda minimum: minimum.energy)
    return [lowest, *(other for other in others if scan[0] < other.position < scan[-1])]


def _log_mass(
    energy: Energy, lower: float, upper: float, minima: list[Minimum]
) -> tuple[float, float]:
    """ln ∫exp(E(mode) − E) and its relative error, by Gauss-Legendre on panels that are halved.

    The first panels shrink towards each minimum, so that no peak is too narrow to be seen.
    """
    nodes, weights = np.polynomial.legendre.leggauss(8)

    def rule(left: Array, right: Array) -> Array:
        half = (right - left) / 2
        rise = energy((left + half)[:, None] + half[:, None] * nodes) - minima[0].energy
        return np.asarray(half * (np.exp(np.minimum(-rise, 600)) @ weights))

    distances = (upper - lower) * 4.0 ** -np.arange(4, 1.5 * ZOOMS)
    near = np.add.outer([minimum.position for minimum in minima], [0, *distances, *-distances])
    cuts = np.unique(np.append(near.clip(lower, upper), np.linspace(lower, upper, MOST_PANELS)))
    left, right, total, error = cuts[:-1], cuts[1:], 0.0, 0.0
    for turns_left in reversed(range(30)):
        middle = (left + right) / 2
        halves = rule(left, middle) + rule(middle, right)
        gaps = np.abs(halves - rule(left, right))
        rough = gaps > 1e-13 * (total + halves.sum())
        rough[np.argsort(-gaps)[MOST_PANELS // 2 if turns_left else 0 :]] = False
        total, error = total + halves[~rough].sum(), error + gaps[~rough].sum()
        if not rough.any():
            break
        left, right = np.append(left[rough], middle[rough]), np.append(middle[rough], right[rough])
    return (math.log(total), error / total) if total > 0 else (-math.inf, math.inf)


def _limit(coarse: Any, fine: Any) -> Any:
    """Where a difference quotient is heading, given its values at a small step and a tiny one."""
    if abs(fine - coarse) <= 1e-4 * abs(fine):
        return fine
    return 0.0 if abs(fine) < max(1e-3 * abs(coarse), 1e-25) else math.nan


def _taylor(
    formula: Formula, start: float, width: float, lower: float, upper: float, order: int
) -> tuple[float, list[float], bool]:
    """The mode refined by Newton's method, the coefficients, and whether a parabola fits there.

    Derivatives are one-sided differences in many digits, along t = (x − start)/width.
    """
    import mpmath

    mp = mpmath.mp.clone()

    def energy(t: Any) -> Any:
        pulse()
        with _mpmath_lock:
            return formula.evaluate_precisely(mp, [start + width * mp.mpf(t)])

    def inside(t: Any) -> bool:
        return bool(lower <= start + width * t <= upper and mp.isfinite(energy(t)))

    def series(t: Any, terms: int) -> list[Any]:
        return list(mp.taylor(energy, t, terms, direction=side, addprec=30, chop=False))

    with mp.workprec(BITS):
        mode, near = mp.zero, mp.mpf(1e-8)
        side = 1 if inside(near) else -1
        for _ in range(30):
            value, slope, bend = series(mode, 2)
            step = -slope / (2 * bend) if bend > 0 else mp.zero
            slack = abs(value) * mp.ldexp(1, 10 - BITS)
            if not (1e-28 < abs(step) < 0.1 and inside(mode + step)):
                break
            if energy(mode + step) > value + slack:
                break
            mode += step
        with mp.workprec(COARSE_BITS):
            coarse = series(mode, order)
        value, *fine = series(mode, order)
        terms = [value, *map(_limit, coarse[1:], fine)]
        with mp.workprec(3 * BITS):
            sides = [mode + move for move in (near, -near) if inside(mode + move)]
            rises = [(energy(t) - energy(mode)) / near**2 for t in sides]
        rounded = bool(rises) and all(abs(rise - terms[2]) < 0.01 * terms[2] for rise in rises)
        coefficients = [float(term / mp.mpf(width) ** k) for k, term in enumerate(terms)]
        position = start + width * mode
        return 0.0 if abs(position) < 1e-24 * width else float(position), coefficients, rounded


def _range(purpose: str) -> tuple[Remedy, ...]:
    return tuple(Remedy("question", end, ASK, purpose) for end in ("lower", "upper"))


def _no_minimum(statement: str) -> ModelError:
    return ModelError(Note("no_minimum", statement, {}, _range("to look elsewhere")))

"""Which of an equation's modes to report, and which of the others are the same one relabelled."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from core.functions.curves.squares import Fits, Squares
from core.values import Array

# A mirror m maps θ to sign(m)·θ[|m| − 1], and leaves the formula and its prior as they are.
Mirror = tuple[int, ...]
# Symmetries are looked for among so many parameters, and listed up to about so many. More of either
# serves sums of many like terms, and costs every fit of one.
MOST_SWAPPED, MOST_MIRRORS = 8, 400
# Two fits are the same if their curves differ by less than this, summed over the rows, in variances
# of the noise.
SAME_FIT = 1e-3
# Modes within this many nats of the best are kept as its rivals, and at most so many.
RIVAL_NATS, MOST_RIVALS = 8.0, 4


class Modes(NamedTuple):
    """What a search found, as values of θ.

    For `walls`, see `labelled_alike`.
    `rivals` fit nearly as well as `best`. `twins` fit exactly as well, and are not mere mirror
    images. `from_start` is where a given start led, if that was worse, by `start_loss` nats.
    """

    best: tuple[float, ...] = ()
    mirrors: tuple[Mirror, ...] = ()
    walls: tuple[tuple[float, ...], ...] = ()
    rivals: tuple[tuple[float, ...], ...] = ()
    twins: tuple[tuple[float, ...], ...] = ()
    from_start: tuple[float, ...] = ()
    start_loss: float = 0.0


def images(mirrors: tuple[Mirror, ...], theta: Array) -> Array:
    """(..., mirrors, size)."""
    each = np.array(mirrors)
    return np.asarray(theta[..., np.abs(each) - 1] * np.sign(each))


def labelled_alike(modes: Modes, theta: Array) -> Array:
    """Whether (..., size) θ has the labels of the best mode. Just one of its images has."""
    walls = np.reshape(modes.walls, (-1, theta.shape[-1]))
    return np.asarray((theta @ walls.T >= 0).all(axis=-1))


def _walls(squares: Squares, best: Array, mirrors: tuple[Mirror, ...]) -> Array:
    """For each mirror a vector c, such that c·θ ≥ 0 says that θ is ordered and signed as `best` is.

    An orbit is a set of parameters that trade places. Those of rates and places decide before those
    of amounts, and among them the one whose members the rows tell apart the most clearly.
    """
    equation, each = squares.equation, np.array(mirrors)
    orbits, moved = np.abs(each).min(axis=0), each[1:] != each[0]
    slopes = np.linalg.norm(equation.linearise(best, squares.x[:2000])[1], axis=1)
    gaps = np.where(moved, np.abs(images(mirrors, best)[1:] - best) * slopes, np.inf)
    clearness = [gaps[:, orbits == orbit].min(initial=np.inf) for orbit in orbits]
    order, walls = np.lexsort((orbits, -np.array(clearness), equation.linear)), []
    for mirror, own in zip(mirrors[1:], moved, strict=True):
        along = best * (orbits == orbits[order[own[order].argmax()]])
        walls.append(along - images((mirror,), np.eye(len(best)))[:, 0] @ along)
    return np.array(walls)


def _mirrors(squares: Squares, equal: Array, rng: np.random.Generator) -> tuple[Mirror, ...]:
    """All that the modes of `equal` cost show, with the identity first."""
    equation, best = squares.equation, equal[0]
    # They are tried at a point where no parameter is so near 0 that it hides another.
    values, jacobian = equation.linearise(best, squares.x)
    reach = np.linalg.norm(values) / np.linalg.norm(jacobian, axis=1)
    nudge = rng.uniform(0.005, 0.02, len(best)) * np.where(best < 0, -1, 1)
    identity = np.arange(1, len(best) + 1)
    probe = best + nudge * np.where(np.isfinite(reach), np.minimum(reach, np.abs(best) + 1), 1)
    order = np.abs(np.abs(equal)[:, :, None] - np.abs(best)).argmin(axis=2)
    guesses = (order + 1) * np.where(equal * best[order] < 0, -1, 1)
    values, found = equation.values(probe, squares.x), {tuple(identity.tolist())}

    def holds(mirror: Mirror) -> bool:
        ends, source = images((mirror,), equation.bounds)[:, 0], np.abs(mirror) - 1
        return (
            len(set(source)) == len(best)
            and np.array_equal(np.sort(ends, axis=0), equation.bounds)
            and np.array_equal(images((mirror,), equation.mean)[0], equation.mean)
            and np.array_equal(equation.precision[source], equation.precision)
            and np.allclose(
                equation.values(images((mirror,), probe)[0], squares.x),
                values,
                rtol=1e-9,
                atol=1e-12 * np.abs(values).max(),
            )
        )

    generators = tuple(filter(holds, dict.fromkeys(map(tuple, guesses.tolist()))))
    new = found if generators else set()
    while new and len(found) < MOST_MIRRORS:
        products = images(generators, np.array(sorted(new))).reshape(-1, len(best))
        new = set(map(tuple, products.tolist())) - found
        found = found | new
    return tuple(sorted(found, key=lambda mirror: (mirror != tuple(identity), mirror)))


def _variants(squares: Squares, best: Array) -> Fits:
    """Fits from the best with a parameter's sign changed, or with one or two pairs swapped."""
    equation = squares.equation
    owners = np.unique(equation.owners[~equation.linear])[:MOST_SWAPPED]
    places = [np.flatnonzero(equation.owners == owner) for owner in owners]
    pairs = [(a, b) for a, b in combinations(places, 2) if len(a) == len(b)]
    starts = [np.where(equation.owners == owner, -best, best) for owner in owners]
    for swaps in [*combinations(pairs, 1), *combinations(pairs, 2)]:
        starts.append(best.copy())
        for a, b in swaps:
            starts[-1][a], starts[-1][b] = starts[-1][b], starts[-1][a]
    theta = np.reshape(starts, (-1, len(best)))
    return squares.projected(theta[(theta == theta.clip(*equation.bounds)).all(axis=1)])


def _turned(squares: Squares, theta: Array) -> Array:
    """Fits with each phase brought back by whole turns; and with one moved by half a turn too."""
    equation, x = squares.equation, squares.x[:50]
    theta, halves = theta.copy(), []
    for k in np.flatnonzero(~equation.linear & bool(equation.waves)):
        step = (np.abs(theta[:, k]) + 1)[:, None]
        moved = theta + step * (np.arange(equation.size) == k)
        rates = np.abs(equation.angles(moved, x) - equation.angles(theta, x)) / step
        rate = rates.max(axis=(0, 2))
        # A phase moves the angle of every row that it bears on by the same amount.
        level = np.isclose(rates, rate[:, None], rtol=1e-6, atol=0) | (rates == 0)
        turn = np.where(level.all(axis=(0, 2)) & (rate > 0), 2 * np.pi / rate, np.nan)
        theta[:, k] -= np.nan_to_num(turn * np.rint(theta[:, k] / turn))
        halves.append((k, np.nan_to_num(turn / 2)))
    each = [theta]
    for k, half in halves:
        each.append(theta[half > 0])
        each[-1][:, k] -= np.copysign(half[half > 0], each[-1][:, k])
    theta = np.vstack(each)
    return squares.projected(theta[(theta == theta.clip(*equation.bounds)).all(axis=1)]).theta


def _roughness(squares: Squares, theta: Array, rng: np.random.Generator) -> Array:
    """How far each curve strays, between neighbouring rows, from the line that joins them."""
    columns = [k for k in squares.equation.inputs if k >= 0]
    x = np.unique(squares.x[:2000], axis=0)
    if len(x) < 2 or not columns:
        return np.zeros(len(theta))
    share, between = rng.random((len(x) - 1, 1)), x[:-1].copy()
    between[:, columns] += share * np.diff(x[:, columns], axis=0)
    ends, middle = squares.equation.values(theta, x), squares.equation.values(theta, between)
    strays = np.abs(middle - ends[:, :-1] - share.T * np.diff(ends, axis=1))
    return np.asarray(np.nan_to_num(strays.sum(axis=1), nan=np.inf))


def _plainest(squares: Squares, equal: Array, rng: np.random.Generator) -> Array:
    """The nearest to a given start; then the smoothest, with the fewest negative parameters, the
    smallest, and its rates and places in rising order."""
    equation, roughness = squares.equation, _roughness(squares, equal, rng)
    if (given := ~np.isnan(equation.start)).any():
        start, own = equation.start[given], equal[:, given]
        distance = np.abs(own - start) / (np.abs(own) + np.abs(start) + 1e-300)
        nearest = distance.sum(axis=1) <= distance.sum(axis=1).min() + 1e-3
        equal, roughness = equal[nearest], roughness[nearest]
    equal = equal[roughness <= 1.01 * roughness.min()]
    # A negative rate or width is stranger than a negative amount.
    negatives = (equal < 0) @ np.where(equation.linear, 1.0, 1.5)
    equal = equal[negatives == negatives.min()]
    sizes = np.abs(equal).sum(axis=1)
    equal = equal[sizes <= 1.001 * sizes.min()]
    for column in np.argsort(equation.linear, kind="stable"):
        least = equal[:, column].min()
        equal = equal[equal[:, column] <= least + 1e-3 * abs(least)]
    return np.asarray(equal[0])


def _apart(theta: Array, others: Array) -> bool:
    return not np.isclose(theta, others, rtol=0.01, atol=0).all(axis=-1).any()


def sort_modes(squares: Squares, found: Fits, started: Fits, rng: np.random.Generator) -> Modes:
    """`found` has the best first. `started` is where the given start led, if anywhere."""
    equation = squares.equation
    with np.errstate(all="ignore"):
        lowest = squares.residuals(equation.values(found.theta[0], squares.x))[0]
        limit = SAME_FIT / squares.precision(lowest) + 1e6 * squares.rounding

        def is_equal(theta: Array) -> Array:
            gaps = squares.residuals(equation.values(theta, squares.x))[0] - lowest
            prior = equation.prior_cost(theta) - equation.prior_cost(found.theta[0])
            return np.asarray((np.square(gaps).sum(axis=1) < limit) & (prior < 0.1))

        every = np.vstack([found.theta, started.theta, _variants(squares, found.theta[0]).theta])
        equal = np.vstack([found.theta[:1], every[is_equal(every)]])
        for _ in range(2 * bool(equation.waves)):
            turned = _turned(squares, equal[-MOST_MIRRORS:])
            equal = np.vstack([equal, turned[is_equal(turned)]])
        mirrors = _mirrors(squares, equal, rng)
        best = _plainest(squares, images(mirrors, equal).reshape(-1, equation.size), rng)
        walls = tuple(map(tuple, _walls(squares, best, mirrors).tolist()))
        modes = Modes(tuple(best.tolist()), mirrors, walls)

        def relabelled(theta: Array) -> Array:
            each = images(mirrors, theta)
            return np.asarray(each[labelled_alike(modes, each).argmax()])

        def distinct(candidates: Array) -> tuple[tuple[float, ...], ...]:
            kept = [best]
            for theta in map(relabelled, candidates):
                kept += [theta] * _apart(theta, np.array(kept))
            return tuple(tuple(theta.tolist()) for theta in kept[1 : 1 + MOST_RIVALS])

        # A periodic formula has endless copies of each mode: a phase one turn on, or an alias.
        periodic = bool(equation.waves)
        near = found.theta[(found.cost < found.cost[0] + RIVAL_NATS) & ~is_equal(found.theta)]
        modes = modes._replace(rivals=distinct(near), twins=() if periodic else distinct(equal))
        if len(started.cost) and not is_equal(started.theta)[0]:
            loss = float(started.cost[0] - found.cost[0])
            return modes._replace(from_start=tuple(started.theta[0].tolist()), start_loss=loss)
    return modes

"""The search for an equation's best parameters, with no starting values.

Draw many starts on the scales of the columns, and descend from the best in heats, each longer and
with fewer left. Then redraw one or two parameters of the leaders while the rest stay, which finds
a peak or a period that was missed, until that stops helping.
"""

from dataclasses import replace

import numpy as np

from core.functions.curves.equation import Equation
from core.functions.curves.squares import Fits, Squares
from core.values import ASK, Array, Note, Remedy, RowsError

Generator = np.random.Generator

# Starts that are drawn in a round, and for each heat how many go on and for how many steps. More of
# any finds narrower basins, at a cost in proportion.
DRAWS = 1500
HEATS = (160, 6), (40, 16), (12, 60)
# Rounds of redrawing: at most so many, and until so many in a row gain nothing.
MOST_ROUNDS, IDLE_ROUNDS = 12, 2
LEADERS = 4
# The search looks at about so many rows, or 10 a parameter. More resolve narrower peaks.
SEARCH_ROWS = 400
# Past this many entries in a Jacobian, fewer starts are tried, to bound the time.
FULL_EFFORT_VALUES = 4000
# Costs, in nats, that differ by less are the same.
SAME_COST = 1e-4
KEPT = 24


def draw_starts(squares: Squares, count: int, rng: Generator) -> Array:
    """(count, size) values of θ. The levels of a parameter share theirs.

    A parameter may be a pure number, a size or a place along a column, or a rate by one. Its prior
    and its start, where it has them, say more.
    """
    equation = squares.equation
    shape = count, len(equation.parameters)
    columns = [squares.x[:, k] for k in equation.inputs if k >= 0] or [squares.target]
    table = np.array([*columns, *columns, *columns, squares.target])
    column, row = rng.integers(len(table), size=shape), rng.integers(table.shape[1], size=shape)
    cell, span = table[column, row], np.ptp(table, axis=1)[column]
    size = np.where(rng.random(shape) < 0.5, np.abs(cell), span)
    size = np.where(size > 0, size, 1.0)
    power = rng.choice([0, 1, -1, 2, -2, -3], shape, p=[0.27, 0.27, 0.32, 0.04, 0.07, 0.03])
    decades = rng.standard_normal(shape) * rng.choice([0.6, 1.2, 4], shape, p=[0.5, 0.42, 0.08])
    with np.errstate(all="ignore"):
        theta = np.where(rng.random(shape) < 0.25, -1, 1) * size**power * 10**decades
        place = cell + span * rng.standard_normal(shape) * rng.choice([0.02, 0.3], shape)
        logged = np.log(np.abs(place)) / rng.choice([1, np.log(10)], shape)
        theta = np.choose(rng.choice(3, shape, p=[0.72, 0.23, 0.05]), [theta, place, logged])
        return _within_prior(equation.pooled(), np.nan_to_num(theta), rng)[:, equation.owners]


def _within_prior(equation: Equation, theta: Array, rng: Generator) -> Array:
    (lower, upper), normal = equation.bounds, rng.standard_normal(theta.shape)
    informed = rng.random(theta.shape) < 0.5
    theta = np.where(
        informed & (equation.precision > 0),
        equation.mean + normal * equation.precision**-0.5,
        theta,
    )
    near = ~np.isnan(equation.start) & (rng.random(theta.shape) < 0.3)
    theta = np.where(near, equation.start * np.exp(normal), theta)
    inside = np.where(np.isfinite(lower), lower + np.abs(theta), upper - np.abs(theta))
    evenly = lower + (upper - lower) * rng.random(theta.shape)
    inside = np.where(np.isfinite(evenly), evenly, inside)
    return np.where((theta < lower) | (theta > upper), inside, theta)


def _distinct(fits: Fits, count: int) -> Fits:
    """The best, with no more than two of one cost: a wide basin must not crowd out the others."""
    fits = fits.best(len(fits.cost))
    repeated = np.zeros(len(fits.cost), bool)
    repeated[2:] = fits.cost[2:] - fits.cost[:-2] < SAME_COST
    return fits.take(np.flatnonzero(~repeated)[:count])


def _race(squares: Squares, starts: Array, effort: float, rng: Generator) -> Fits:
    """Half of the first heat are the best starts, and half are taken by chance, because a start's
    own cost says little of where it leads."""
    fits = _distinct(squares.projected(starts), len(starts))
    count = max(int(HEATS[0][0] * effort) // 2, 2)
    others = count + rng.permutation(max(len(fits.cost) - count, 0))[:count]
    fits = fits.take(slice(count)).joined(fits.take(others))
    for count, steps in HEATS:
        fits = squares.descended(_distinct(fits, max(int(count * effort), 4)).theta, steps, 1e-6)
    return fits


def _redrawn(squares: Squares, leaders: Array, count: int, rng: Generator) -> Array:
    fresh = draw_starts(squares, count, rng)
    nonlinear = np.flatnonzero(~squares.equation.linear)
    theta, each = leaders[rng.integers(len(leaders), size=count)], np.arange(count)
    for _ in range(2):
        chosen = rng.choice(nonlinear, count)
        theta[each, chosen] = fresh[each, chosen]
        each = each[rng.random(count) < 0.6]
        count = len(each)
    return np.vstack([theta, draw_starts(squares, len(theta) // 4, rng)])


def _sample(squares: Squares, rng: Generator) -> Squares:
    most = max(SEARCH_ROWS, 10 * squares.equation.size)
    return squares.take(np.sort(rng.permutation(len(squares.y))[:most]))


def _explore(squares: Squares, known: Array, effort: float, rng: Generator) -> Fits:
    """Modes, the best first. The descent also starts from the `known` values of θ."""
    effort *= min(1.0, FULL_EFFORT_VALUES / (len(squares.y) * squares.equation.size))
    count = max(int(DRAWS * effort), 50)
    fits = _race(squares, draw_starts(squares, count, rng), effort, rng)
    fits, idle = fits.joined(squares.descended(known, HEATS[-1][1], 1e-6)), 0
    for _ in range(0 if squares.equation.linear.all() else MOST_ROUNDS):
        leaders, lowest = _distinct(fits, LEADERS).theta, fits.cost.min(initial=np.inf)
        starts = (
            _redrawn(squares, leaders, count, rng)
            if len(leaders)
            else draw_starts(squares, 4 * count, rng)
        )
        fits = fits.joined(_race(squares, starts, effort, rng))
        idle = 0 if fits.cost.min(initial=np.inf) < lowest - 0.05 else idle + 1
        if idle == IDLE_ROUNDS:
            break
    return fits.best(len(fits.cost))


def _level_by_level(squares: Squares, effort: float, rng: Generator) -> Array:
    """A start made of each level's own fit. What the levels share takes their median."""
    equation = squares.equation
    marks = np.array([k for p in equation.parameters for _, k in p.levels or [("", -1)]])
    levels, none = np.unique(marks[marks >= 0]), np.empty((0, len(equation.parameters)))
    if not len(levels):
        return none
    pooled = replace(squares, equation=equation.pooled())
    together, each = _explore(_sample(pooled, rng), none, effort / 2, rng).theta[:1], {}
    for level in levels.tolist():
        own = _sample(pooled.take(np.flatnonzero(squares.x[:, level])), rng)
        if len(together) and len(own.y) > len(equation.parameters):
            near = own.descended(together, HEATS[-1][1], 1e-6)
            far = _explore(own, none, effort / len(levels), rng).best(1)
            # The nearer fit keeps the labels that the other levels have.
            each[level] = near.joined(far._replace(cost=far.cost + 0.05)).best(1).theta[0]
    starts = together[:, equation.owners]
    if not each:
        return starts
    composed = np.median(list(each.values()), axis=0)[equation.owners]
    for level, theta in each.items():
        composed[marks == level] = theta[equation.owners[marks == level]]
    return np.vstack([starts, composed])


def from_start(squares: Squares, rng: Generator) -> Fits:
    """Where the given start leads, if there is one. What it leaves out is searched for first."""
    start, sample = squares.equation.start, _sample(squares, rng)
    given = ~np.isnan(start)
    theta = np.where(given, start, draw_starts(sample, 1 if given.all() else DRAWS // 4, rng))
    theta = theta[: len(theta) * given.any()]
    if not given.all():
        theta = sample.projected(theta).best(HEATS[1][0]).theta
        theta = np.where(given, start, theta)
        held = np.tile(given, (len(theta), 1))
        theta = sample.descended(theta, HEATS[1][1], 1e-6, held).best(1).theta
    return squares.descended(theta, 500, 1e-10).best(1)


def search(squares: Squares, known: Array, effort: float, rng: Generator) -> Fits:
    """Modes under all rows, the best first. Raises RowsError if the formula is never defined."""
    sample = _sample(squares, rng)
    known = np.vstack([known, _level_by_level(squares, effort, rng)])
    fits = _explore(sample, known, effort, rng)
    # Several of the best cost are kept, since they show the formula's symmetries.
    kept = max(int(KEPT * min(1, 25 * FULL_EFFORT_VALUES / (len(squares.y) * known.shape[1]))), 2)
    theta = np.vstack([fits.theta[:kept], _distinct(fits, kept // 2).theta])
    if len(sample.y) < len(squares.y):
        # A fit to some of the rows may be undefined on the others.
        theta = np.vstack([squares.projected(theta).best(2 * kept).theta, known])
        theta = (
            theta if len(theta) else squares.projected(draw_starts(squares, 200, rng)).best(4)[0]
        )
    found = squares.descended(theta, 200, 1e-10).best(len(theta))
    if not len(found.cost):
        raise undefined(squares, rng, certain=False) or RowsError(_OVERFLOW, [])
    return found


_START = (Remedy("model", "family.parameters", ASK, "to give each parameter a start"),)
_OVERFLOW = Note(
    "overflow",
    "The formula's errors overflow for every value of its parameters that was tried.",
    remedies=_START,
)


def undefined(squares: Squares, rng: Generator, *, certain: bool) -> RowsError | None:
    """The rows that no start gives a value; unless `certain`, else those that the best leaves."""
    starts, rows = draw_starts(squares, DRAWS, rng), np.arange(len(squares.y))
    if not np.isnan(squares.equation.start).any():
        starts[0] = squares.equation.start
    fewest = rows
    with np.errstate(all="ignore"):
        for theta in starts:
            asked = rows if certain else np.arange(len(squares.y))
            values = squares.equation.values(theta, squares.x[asked])
            failed = asked[~np.isfinite(squares.link(values)[0])]
            rows, fewest = np.intersect1d(rows, failed), min(fewest, failed, key=len)
            if certain and not len(rows):
                return None
    rows = rows if len(rows) else fewest
    statement = (
        "The formula is undefined or infinite in {rows}, for every value of its parameters that "
        "was tried. Look for a log, a root or a division there, or a value that the target cannot "
        "take. Leave those rows out, or give them a value with if(test, a, b)."
    )
    note = Note("undefined_formula", statement, {}, _START)
    return RowsError(note, rows.tolist()) if len(rows) else None

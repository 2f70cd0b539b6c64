"""How rows are held out: at random, a group at a time, or forward in time."""

import numpy as np

from core.blocks import row_blocks
from core.data import Data
from core.values import Array

# More folds bring each fit closer to the one that is served, and cost one more fit each.
FOLDS = 5
# From this many rows, a tenth is enough to judge by.
MANY_ROWS = 10_000
# Forecasts start after these shares of the times, and reach this share further.
ORIGINS, REACH = (0.85, 0.75, 0.65, 0.55), 0.25
LEAST_ROWS = 3


def scheme(data: Data) -> str:
    """Time comes first: where there are groups too, their later rows are what is asked about."""
    return "time" if data.time is not None else "groups" if data.groups else "rows"


def folds(data: Data, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Each fold's rows to learn from and to predict. None, if the rows are too few."""
    if len(data.x) <= LEAST_ROWS:
        return []
    if data.time is not None:
        times = data.x[:, data.time]
        distinct = np.unique(times)
        places = dict.fromkeys(max(int(share * len(distinct)), 1) for share in ORIGINS)
        reach = max(int(REACH * len(distinct)), 1)
        tests = [np.isin(times, distinct[place : place + reach]) for place in places]
        each = [
            (times <= distinct[place - 1], test) for place, test in zip(places, tests, strict=True)
        ]
    else:
        count = FOLDS if len(data.x) < MANY_ROWS else 2 * FOLDS
        numbers = _dealt(data, together(data), count, rng)
        each = [(numbers != k, numbers == k) for k in range(count)]
    usable = [(train.nonzero()[0], test.nonzero()[0]) for train, test in each]
    return [(train, test) for train, test in usable if len(train) >= LEAST_ROWS and len(test)]


def _dealt(data: Data, units: Array, count: int, rng: np.random.Generator) -> Array:
    """Each run of `count` units, in order of their mean target, is spread over all the folds."""
    means = np.bincount(units, data.target.y) / np.bincount(units)
    order = np.lexsort((rng.random(len(means)), means))
    runs = rng.permuted(np.tile(np.arange(count), (-(-len(means) // count), 1)), axis=1)
    numbers = np.empty(len(means), int)
    numbers[order] = runs.ravel()[: len(means)]
    return np.asarray(numbers[units])


def together(data: Data) -> Array:
    """For each row, a number that it shares with those that must fall in its fold."""
    if data.groups:
        groups = data.x[:, -1]
        keys = np.where(groups >= 0, groups, -1.0 - np.arange(len(groups)))
    else:
        keys = _fingerprints(data) if copies(data) else np.arange(len(data.x))
    return np.unique(keys, return_inverse=True)[1]


def alone(data: Data) -> Array:
    """The rows that no other must share a fold with."""
    units = together(data)
    return np.flatnonzero(np.bincount(units)[units] == 1)


def _fingerprints(data: Data) -> Array:
    mixing = np.random.default_rng(0).random(data.x.shape[1:])
    each = [(data.x[rows] * mixing).sum(axis=1) for rows in row_blocks(len(data.x), len(mixing))]
    return np.concatenate([np.zeros(0), *each])


def copies(data: Data) -> int:
    """How many rows are copies of another, and not new measurements at the same settings.

    New measurements differ now and then, even of a count or a class. Copies never do.
    """
    inputs, (y, rows) = _fingerprints(data), (data.target.y, len(data.x))
    settings = len(np.unique(inputs))
    same = rows - len(np.unique(inputs + 1j * y))
    chance = float(np.sum((np.unique(y, return_counts=True)[1] / max(rows, 1)) ** 2))
    convincing = same >= 0.95 * (rows - settings) and chance**same < 1e-4
    return same if convincing and same >= max(2, 0.02 * rows) and settings >= 0.1 * rows else 0

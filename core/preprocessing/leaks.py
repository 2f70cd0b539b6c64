"""Whether the target can be worked out exactly from some features."""

import numpy as np

from core.preprocessing.scaling import centre_and_scale
from core.values import Array

LEAST_ROWS = 20
_MOST_TERMS = 6
# The share of the target's variance that rounding to three or four digits leaves unexplained.
_ROUNDING = 1e-5


def determines(values: Array, category: bool, y: Array, classes: bool) -> bool:
    """Whether y is a function of one feature's numbers or, for a `category`, level codes."""
    known = values >= 0 if category else ~np.isnan(values)
    if known.sum() < max(LEAST_ROWS, len(y) / 2):
        return False
    order = np.argsort(values[known], kind="stable")
    moves, steps = np.diff(values[known][order]) != 0, np.diff(y[known][order])
    if steps[~moves].any() or not steps.any():
        return False
    if category:
        return bool(5 * (moves.sum() + 1) <= known.sum())
    if classes:
        # Each class fills one stretch of the feature, and no stretch is short enough for chance.
        sizes = np.unique(y[known], return_counts=True)[1]
        return bool(np.count_nonzero(steps) == len(sizes) - 1 and np.sort(sizes)[-2] >= 5)
    # The target's logarithm, or the target in other units.
    return bool((steps[moves] > 0).all() or (steps[moves] < 0).all())


def exact_sum(columns: list[Array], y: Array) -> list[int]:
    """A few columns of which the target is a linear function, by forward selection."""
    x = np.column_stack([*columns, y])
    for column in x.T:
        centre, scale = centre_and_scale(column)
        column[:] = (column - centre) / scale
    complete = ~np.isnan(x).any(axis=1)
    x = x[complete] if complete.mean() > 0.5 else np.nan_to_num(x)
    x -= x.mean(axis=0)
    rest, chosen = x.copy(), []
    for _ in range(min(_MOST_TERMS, len(columns), len(x) // 5)):
        sizes = (rest[:, :-1] ** 2).sum(axis=0)
        gains = (rest[:, -1] @ rest[:, :-1]) ** 2 / np.maximum(sizes, 1e-9 * len(x))
        best = int(np.argmax(gains))
        if gains[best] == 0:
            break
        chosen.append(best)
        rest -= np.outer(rest[:, best], rest[:, best] @ rest / sizes[best])
        if (rest[:, -1] ** 2).mean() < _ROUNDING:
            weights = np.linalg.lstsq(x[:, chosen], x[:, -1])[0]
            return sorted(np.array(chosen)[np.abs(weights) > 1e-3].tolist())
    return []

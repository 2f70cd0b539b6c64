"""Features that give the target away, and so will be unknown when a prediction is needed."""

from collections.abc import Sequence

import numpy as np

from app.encoding.features import Feature, centre_and_scale
from app.tables.text import quoted
from core.values import Array, Note

_LEAST_ROWS = 20
_MOST_TERMS = 6
# The share of the target's variance that rounding to three or four digits leaves unexplained.
_ROUNDING = 1e-5


def leak_notes(
    features: Sequence[Feature], columns: Sequence[Array], y: Array, classes: bool
) -> list[Note]:
    """`columns` holds each feature's values or level codes on the rows of `y`."""
    if len(y) < _LEAST_ROWS or len(features) < 2 or y.min() == y.max():
        return []
    pairs = list(zip(features, columns, strict=True))
    names = [f.name for f, values in pairs if _determines(f, values, y, classes)]
    if not classes:
        numbers = [(f.name, v) for f, v in pairs if f.kind == "number" and np.isnan(v).mean() < 0.1]
        terms = _exact_sum([values for _, values in numbers], y) if numbers else []
        names += [numbers[index][0] for index in terms if numbers[index][0] not in names]
    if not names:
        return []
    message = (
        f"The target can be worked out exactly from {quoted(names)}. Unless that is known before "
        "the target is, leave it out of `features`: the error bars will be too good to be true."
    )
    return [Note("target_leak", message)]


def _determines(feature: Feature, values: Array, y: Array, classes: bool) -> bool:
    known = values >= 0 if feature.kind == "category" else ~np.isnan(values)
    if known.sum() < max(_LEAST_ROWS, len(y) / 2):
        return False
    order = np.argsort(values[known], kind="stable")
    moves, steps = np.diff(values[known][order]) != 0, np.diff(y[known][order])
    if steps[~moves].any() or not steps.any():
        return False
    if feature.kind == "category":
        return bool(5 * (moves.sum() + 1) <= known.sum())
    if classes:
        # Each class fills one stretch of the feature, and no stretch is short enough for chance.
        sizes = np.unique(y[known], return_counts=True)[1]
        return bool(np.count_nonzero(steps) == len(sizes) - 1 and np.sort(sizes)[-2] >= 5)
    # The target's logarithm, or the target in other units.
    return bool((steps[moves] > 0).all() or (steps[moves] < 0).all())


def _exact_sum(columns: list[Array], y: Array) -> list[int]:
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

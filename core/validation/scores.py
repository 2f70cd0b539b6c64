"""Scores of predictions against what was observed, gathered block by block."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from core.data import Observations
from core.distributions import Distribution
from core.values import Array, Arrays

COVERAGE_LEVELS = (0.5, 0.9, 0.95)
CALIBRATION_BINS = 10


def coverage(ranks: Array, level: float) -> float:
    """The share of rows inside their central interval, given each row's P(Y ≤ y)."""
    return float(np.mean(np.abs(ranks - 0.5) <= level / 2))


def _of_numbers(rows: Arrays) -> dict[str, Any]:
    """A row with a range of ranks, such as a count, is covered by the share of it that is
    inside."""
    below, above, measured = rows["below"], rows["above"], ~np.isnan(rows["crps"])

    def covered(level: float) -> float:
        inside = np.minimum(above, (1 + level) / 2) - np.maximum(below, (1 - level) / 2)
        width = above - below
        return float(
            np.where(
                width > 1e-12, (inside / np.maximum(width, 1e-12)).clip(0, 1), inside >= 0
            ).mean()
        )

    return {
        "rmse": float(np.sqrt(np.mean(rows["error"][measured] ** 2))) if measured.any() else None,
        "crps": float(rows["crps"][measured].mean()) if measured.any() else None,
        "coverage": {str(level): covered(level) for level in COVERAGE_LEVELS},
    }


def _of_classes(rows: Arrays) -> dict[str, Any]:
    """`brier` sums over the classes. `calibration_error` is the expected one, of the top label."""
    right, confidence = rows["right"], rows["confidence"]
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gap = float(np.abs(np.bincount(bins, weights=right - confidence)).sum() / len(right))
    return {
        "accuracy": float(right.mean()),
        "brier": float(rows["brier"].mean()),
        "calibration_error": gap,
    }


_BY_TASK: dict[str, Callable[[Arrays], dict[str, Any]]] = {
    "regression": _of_numbers,
    "classification": _of_classes,
}


def score(task: str, blocks: Iterable[tuple[Distribution, Observations]]) -> dict[str, Any]:
    """Means over at least one block of predictions and targets."""
    each = [predicted.row_scores(y) for predicted, y in blocks]
    rows = {name: np.concatenate([block[name] for block in each]) for name in each[0]}
    return summarise(task, rows)


def summarise(task: str, rows: Arrays) -> dict[str, Any]:
    return {"log_likelihood": float(rows["log_likelihood"].mean()), **_BY_TASK[task](rows)}

"""Scores of predictions against what was observed, gathered block by block."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from core.distributions import Distribution
from core.values import Array, Arrays

COVERAGE_LEVELS = (0.5, 0.9, 0.95)
CALIBRATION_BINS = 10


def coverage(ranks: Array, level: float) -> float:
    """The share of rows inside their central interval, given each row's P(Y ≤ y)."""
    return float(np.mean(np.abs(ranks - 0.5) <= level / 2))


def _of_numbers(rows: Arrays) -> dict[str, Any]:
    return {
        "rmse": float(np.sqrt(np.mean(rows["error"] ** 2))),
        "crps": float(rows["crps"].mean()),
        "coverage": {str(level): coverage(rows["rank"], level) for level in COVERAGE_LEVELS},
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


def score(task: str, blocks: Iterable[tuple[Distribution, Array]]) -> dict[str, Any]:
    """Means over at least one block of predictions and targets."""
    each = [predicted.row_scores(y) for predicted, y in blocks]
    rows = {name: np.concatenate([block[name] for block in each]) for name in each[0]}
    return {"log_likelihood": float(rows["log_likelihood"].mean()), **_BY_TASK[task](rows)}

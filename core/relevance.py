"""How much each feature matters: its share of the prediction's mean squared sensitivity."""

from collections.abc import Sequence

import numpy as np

from core.members import Points
from core.model import Model
from core.preprocessing.outliers import winsorised_columns
from core.problem import Problem
from core.values import Array

ROWS = 500
POINTS = 40


def relevance(problem: Problem, terms: Sequence[tuple[Model, Array, float]]) -> dict[str, float]:
    """For the weighted mean of (model, weights, share) functions, on standardised inputs.

    For classes the functions are the logits.
    """
    if not problem.rows or not problem.numeric:
        return {}
    x = problem.x[np.unique(np.linspace(0, problem.rows - 1, ROWS).astype(int))]
    outputs = problem.classes if problem.classes > 2 else 1
    slopes = np.zeros((outputs, x.shape[1], len(x)))
    for model, weights, share in terms:
        slopes += share * model.network.sensitivity(weights, x)[:outputs]
    if outputs > 1:
        slopes -= slopes.mean(axis=0)
    by_input = np.square(slopes).mean(axis=(0, 2)) * winsorised_columns(x).var(axis=0)
    totals = np.bincount(problem.input_features, by_input, len(problem.feature_names))
    shares = totals / totals.sum() if totals.sum() > 0 else totals
    return dict(zip(problem.feature_names, shares.tolist(), strict=True))


def of_points(problem: Problem, points: Points) -> dict[str, float]:
    if not points.model.network.hidden:
        return relevance(problem, [(points.model, points.shares @ points.flat, 1.0)])
    picked = np.searchsorted(np.cumsum(points.shares), (np.arange(POINTS) + 0.5) / POINTS)
    return relevance(problem, [(points.model, points.flat[k], 1 / POINTS) for k in picked])

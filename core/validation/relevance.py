"""How much each feature matters: its share of the prediction's mean squared sensitivity."""

from collections.abc import Sequence

import numpy as np

from core.data import Data
from core.posterior.parametric import Parametric
from core.preprocessing.outliers import winsorised_columns
from core.values import Array

ROWS = 500


def relevance(data: Data, members: Sequence[Parametric], shares: Array) -> dict[str, float]:
    """For the members' mean function, on standardised inputs. For classes, that of the logits."""
    if not (data.x.size and data.numeric):
        return {}
    x = data.x[np.unique(np.linspace(0, len(data.x) - 1, ROWS).astype(int))]
    likelihood = members[0].model.likelihood
    slopes = np.zeros((likelihood.mean_outputs, x.shape[1], len(x)))
    for member, share in zip(members, shares, strict=True):
        for weights in (each := member.representatives()):
            slopes += (
                share / len(each) * member.model.function.sensitivity(weights, x)[: len(slopes)]
            )
    if likelihood.shift_invariant:
        slopes -= slopes.mean(axis=0)
    by_input = np.square(slopes).mean(axis=(0, 2)) * winsorised_columns(x).var(axis=0)
    totals = np.bincount(
        data.input_features, by_input[: len(data.numeric)], len(data.feature_names)
    )
    totals = totals / totals.sum() if totals.sum() > 0 else totals
    return dict(zip(data.feature_names, totals.tolist(), strict=True))

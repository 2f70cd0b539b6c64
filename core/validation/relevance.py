"""How much each feature matters: its share of what shuffling one at a time does to predictions."""

import numpy as np

from core.data import Data
from core.posterior import Posterior
from core.values import Array

# Rows × features that are predicted, within these bounds on the rows.
BUDGET, ROWS = 2000, (40, 200)


def relevance(data: Data, posterior: Posterior) -> dict[str, float]:
    """The mean squared change in the prediction, or in the classes' probabilities.

    For a model that is right, that is the rise in its squared error.
    """
    if not (len(data.x) and data.feature_names):
        return {}
    rng, count = np.random.default_rng(0), int(np.clip(BUDGET // len(data.feature_names), *ROWS))
    x, others = (data.x[np.resize(rng.permutation(len(data.x)), count)] for _ in range(2))

    each = [member.typical(x) for member in posterior.members]
    # Shuffling makes rows that never occur. What a member extrapolates to there is held in range.
    ranges = [(own.min(axis=1, keepdims=True), own.max(axis=1, keepdims=True)) for own in each]

    def predicted(rows: Array) -> Array:
        held = [
            m.typical(rows).clip(*ends) for m, ends in zip(posterior.members, ranges, strict=True)
        ]
        return np.tensordot(posterior.weights, held, 1)

    before, changes = np.tensordot(posterior.weights, each, 1), []
    for feature in range(len(data.feature_names)):
        shuffled, inputs = x.copy(), np.flatnonzero(np.equal(data.input_features, feature))
        shuffled[:, inputs] = others[:, inputs]
        changes.append(np.square((predicted(shuffled) - before) / (np.ptp(before) or 1)).sum())
    shares = np.array(changes) / (sum(changes) or 1)
    return dict(zip(data.feature_names, shares.tolist(), strict=True))

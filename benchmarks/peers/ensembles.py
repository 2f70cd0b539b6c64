"""bde's microcanonical Langevin ensemble: four networks of 16 + 16 units, 30,000 steps each.

Compiling counts towards the time, since each new table pays for it.
"""

import numpy as np
from bde import BdeRegressor

from benchmarks.holdout import Predictor

MEMBERS, HIDDEN, WARMUP, STEPS, THINNING = 4, [16, 16], 20_000, 10_000, 40


def fit(x: np.ndarray, y: np.ndarray) -> Predictor:
    training = {"epochs": 2000, "patience": 50}
    sampling = {"warmup_steps": WARMUP, "n_samples": STEPS, "n_thinning": THINNING}
    ensemble = BdeRegressor(MEMBERS, HIDDEN, **training, **sampling).fit(x, y)

    def predict(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = np.asarray(ensemble.predict(rows, raw=True)).reshape(-1, len(rows), 2)
        return outputs[..., 0], np.logaddexp(0, outputs[..., 1]) + 1e-6

    return predict

"""NGBoost as in its authors' UCI experiments (Duan et al. 2020): a normal distribution, trees of
depth 3 and a learning rate of 0.01. A fifth of the training rows chooses the number of trees, up to
2,000, and all the rows are then fitted with so many."""

import numpy as np
from ngboost import NGBRegressor
from sklearn.model_selection import train_test_split

from benchmarks.holdout import Predictor

MOST_TREES, PATIENCE = 2000, 50


def fit(x: np.ndarray, y: np.ndarray) -> Predictor:
    options = {"learning_rate": 0.01, "verbose": False, "random_state": 0}
    x_fit, x_held, y_fit, y_held = train_test_split(x, y, test_size=0.2, random_state=0)
    trial = NGBRegressor(n_estimators=MOST_TREES, **options)
    trial.fit(x_fit, y_fit, x_held, y_held, early_stopping_rounds=PATIENCE)
    model = NGBRegressor(n_estimators=trial.best_val_loss_itr + 1, **options).fit(x, y)

    def predict(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        normal = model.pred_dist(rows)
        return normal.loc, normal.scale

    return predict

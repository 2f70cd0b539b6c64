"""scikit-learn's Gaussian process: a squared-exponential kernel with a length scale an input, plus
white noise, all learned by the marginal likelihood with the default optimiser."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from benchmarks.holdout import Predictor


def fit(x: np.ndarray, y: np.ndarray) -> Predictor:
    # Standardised rows lie about √inputs apart. From much shorter scales the search can stall.
    scales = np.full(x.shape[1], np.sqrt(x.shape[1]))
    kernel = 1.0 * RBF(scales) + WhiteKernel(0.1, (1e-8, 1e1))
    # It warns of each input whose length scale reaches the bound, which is how it drops one.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return partial(GaussianProcessRegressor(kernel).fit(x, y).predict, return_std=True)

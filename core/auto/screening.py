"""Which inputs a network can do without, where the rows are few for their number.

A network's search loses a weak signal among many irrelevant inputs. A Gaussian process with a
length scale an input has few parameters and finds it (Williams & Rasmussen 1996), so it picks the
inputs.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from core.preprocessing.outliers import winsorised, winsorised_columns
from core.problem import Problem
from core.stages import pulse
from core.values import Array

LEAST_FEATURES, MOST_FEATURES, LEAST_ROWS, MOST_ROWS_AN_INPUT = 7, 500, 40, 12
MOST_ROWS = 300
STEPS = 40
# An input's rate θ = 1/length² costs ln(1 + θ/FREE_RATE), which drives irrelevant ones to zero.
FREE_RATE, IRRELEVANT_RATE = 0.01, 1e-5
# Unless it leaves out this share of the features, screening is not worth a second search.
LEAST_IRRELEVANT_SHARE = 0.25


def irrelevant_inputs(problem: Problem) -> tuple[int, ...]:
    """The inputs of the features that do not earn their place; none where screening is no help."""
    if "screened" not in problem.memo:
        problem.memo["screened"] = _screened(problem)
    return tuple(problem.memo["screened"])


def _screened(problem: Problem) -> tuple[int, ...]:
    features, inputs = len(problem.data.feature_names), len(problem.data.numeric)
    learned = problem.prior.precision is None and problem.prior.groups == "input"
    few = LEAST_ROWS <= problem.rows <= MOST_ROWS_AN_INPUT * inputs
    if problem.data.classes or not (
        learned and few and LEAST_FEATURES <= features <= MOST_FEATURES
    ):
        return ()
    rows = problem.generator().permutation(problem.rows)[:MOST_ROWS]
    x, y = (
        (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)
        for values in (
            winsorised_columns(problem.x[rows, :inputs]),
            winsorised(problem.observed.y[rows]),
        )
    )
    owners = np.array(problem.data.input_features)
    start = np.log([*np.full(inputs, 1 / inputs), 1.0, 0.1])
    bounds = [(-14, 3)] * inputs + [(-4, 5), (-8, 1)]
    logs = minimize(
        _penalised, start, (x, y), "L-BFGS-B", jac=True, bounds=bounds, options={"maxfun": STEPS}
    ).x
    # The weakest go first, so that of two features that say the same, one stays.
    cost, rates = _cost(logs, x, y)[0], np.bincount(owners, np.exp(logs[:-2]), features)
    irrelevant = np.flatnonzero(rates < IRRELEVANT_RATE).tolist()
    for feature in np.argsort(rates)[len(irrelevant) :]:
        trial = np.where(np.append(owners == feature, [False, False]), -np.inf, logs)
        if (without := _cost(trial, x, y)[0]) - cost < math.log(features):
            logs, cost = trial, without
            irrelevant.append(feature)
    if not LEAST_IRRELEVANT_SHARE * features <= len(irrelevant) < features:
        return ()
    return tuple(np.flatnonzero(np.isin(owners, irrelevant)).tolist())


def _cost(logs: Array, x: Array, y: Array) -> tuple[float, Array, Array, Array]:
    """−ln p(y), less a constant, for the logs of the rates, the signal's variance and the noise's.

    Also the signal's kernel matrix, the whole one's Cholesky factor, and its inverse times y.
    """
    pulse()
    scaled = x * np.exp(logs[:-2] / 2)
    halves = 0.5 * np.square(scaled).sum(axis=1)
    kernel = np.exp(scaled @ scaled.T - halves - halves[:, None] + logs[-2])
    factor, _ = cho_factor(kernel + np.exp(logs[-1]) * np.eye(len(y)), lower=True)
    solved = cho_solve((factor, True), y)
    return float(0.5 * y @ solved + np.log(factor.diagonal()).sum()), kernel, factor, solved


def _penalised(logs: Array, x: Array, y: Array) -> tuple[float, Array]:
    """The cost with the rates' prior, and its gradient: ½ tr((K⁻¹ − aaᵀ) ∂K) for a = K⁻¹y."""
    cost, kernel, factor, solved = _cost(logs, x, y)
    inverse = np.tril(lapack.dpotri(factor, lower=True)[0])
    by_kernel = 0.5 * (inverse + np.tril(inverse, -1).T - np.outer(solved, solved))
    weighted, rates = by_kernel * kernel, np.exp(logs[:-2])
    by_rate = rates * ((x * (weighted @ x)).sum(axis=0) - weighted.sum(axis=0) @ np.square(x))
    gradient = [*by_rate + rates / (rates + FREE_RATE), weighted.sum()]
    cost += float(np.log1p(rates / FREE_RATE).sum())
    return cost, np.array([*gradient, by_kernel.trace() * np.exp(logs[-1])])

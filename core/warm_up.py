"""Compile every kernel, or load it from the cache, by running it on a few made-up rows."""

import numpy as np

from core.bulk import BULK_ROWS, predicting
from core.data import Data, Observations
from core.distributions import ClassMixture, Mixture
from core.distributions.outcomes import Outcome
from core.distributions.warps import Warp
from core.inference.laplace import search
from core.inference.mcmc import sampling
from core.linalg.covariance import Dense, triangle
from core.linalg.jacobian import Jacobian
from core.model import Model
from core.posterior import Points
from core.posterior.forest import COMPILED_ROWS, Trees
from core.problem import Family, Method, Problem


def warm_up() -> None:
    """Predictions come first, since they are the quickest to compile and the first to be needed."""
    _predict()
    _sample()


def _predict() -> None:
    x = np.linspace(-1, 1, COMPILED_ROWS)[:, None]
    root, leaf = np.zeros(1, np.int64), np.full(1, -1, np.int32)
    Trees(root, leaf, x[0], np.zeros((1, 2), np.int32), x.astype(np.float32)).average(x)
    with predicting(BULK_ROWS):
        two = np.hstack([x, x]) + 2
        latent = Mixture(np.full(2, 0.5), np.full(2, np.inf), two, two, two, two)
        Warp(outcome=Outcome("count", 0.0)).apply(latent).figures([0.05, 0.95], [0.0])
        triangle(np.eye(1)).times(x.T)
        Dense(np.eye(1)).of_outputs(Jacobian([x.T], [x.T[None]]))
        for outputs in 1, 3:
            nodes = np.eye(outputs)
            ClassMixture.of_logits(nodes[:, :1], nodes[None], nodes, np.ones(outputs))


def _sample() -> None:
    """No kernel depends on a network's shape, but each has a version for each precision."""
    x = np.linspace(-1, 1, 4)[:, None]
    data = Data(x, Observations(x[:, 0]), 0, ("x",), (0,), (True,))
    for family in Family("network", hidden=(2,)), Family("linear"):
        for name in "hmc", "metropolis":
            problem = Problem(data, "numbers", family, method=Method(name, warmup=0, draws=1))
            begun = search.start(problem, Model.build(problem), 0, problem.generator())
            Points.sharing(begun.model, begun.weights[None].astype(np.float32), x[0]).outputs(x)
            list(sampling.advance(problem, sampling.start(problem, begun, family, 0)))

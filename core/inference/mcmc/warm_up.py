"""Compile every kernel, or load it from the cache, by running it on a few made-up rows."""

import numpy as np

from core.data import Data, Observations
from core.distributions import compiled
from core.inference.laplace import search
from core.inference.mcmc import sampling
from core.model import Model
from core.posterior import Points
from core.posterior.forest import Trees
from core.problem import Family, Method, Problem


def warm_up() -> None:
    """No kernel depends on a network's shape, but each has a version for each precision."""
    x = np.linspace(-1, 1, 4)[:, None]
    compiled.quantiles(np.ones(1), np.full(1, np.inf), x, 1 + 0 * x, np.array([0.5]))
    compiled.cdf(np.ones(1), np.full(1, np.inf), x, 1 + 0 * x, x)
    root = np.zeros(1, np.int32)
    Trees(root, root - 1, x[0], np.zeros((1, 2), np.int32), x).leaves(x, compiled=True)
    data = Data(x, Observations(x[:, 0]), 0, ("x",), (0,), (True,))
    for family in Family("network", hidden=(2,)), Family("linear"):
        for name in "hmc", "metropolis":
            problem = Problem(data, "numbers", family, method=Method(name, warmup=0, draws=1))
            begun = search.start(problem, Model.build(problem), 0, problem.generator())
            Points.sharing(begun.model, begun.weights[None].astype(np.float32), x[0]).outputs(x)
            list(sampling.advance(problem, sampling.start(problem, begun, family, 0)))

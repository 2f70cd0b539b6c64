"""Run every kernel once, on a few made-up rows, so that each is compiled or loaded."""

import numpy as np

from core.kernels import mixtures
from core.kernels.network import outputs
from core.methods import sampling, search
from core.model import build_model
from core.problem import Method, Noise, Problem


def exercise() -> None:
    x = np.linspace(-1, 1, 4)[:, None]
    mixtures.quantiles(np.ones(1), np.full(1, np.inf), x, 1 + 0 * x, np.array([0.5]))
    mixtures.cdf(np.ones(1), np.full(1, np.inf), x, 1 + 0 * x, x)
    for hidden in (2,), ():
        for name in "hmc", "metropolis":
            method = Method(name, chains=1, warmup=0, draws=1)
            problem = Problem(x, x[:, 0], 0, ("x",), (0,), (True,), noise=Noise(), method=method)
            model = build_model(problem, hidden)
            begun = search.start(problem, model, 0, problem.generator())
            outputs(model.network, begun.weights[None], x)
            for _ in sampling.advance(problem, sampling.start(problem, begun, 0)):
                pass

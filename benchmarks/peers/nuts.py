"""NumPyro's NUTS at its defaults, in float32: one chain of 300 warm-up paths and 300 draws.

The network has two tanh layers, as in NumPyro's example, but is made as able as Errorbar's: 16
units a layer, a learned prior scale for each layer, and a second output for the noise. Compiling
counts towards the time, since each new table pays for it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, Predictive, init_to_median

from benchmarks.holdout import Predictor
from core.functions import Network

HIDDEN, WARMUP, DRAWS = (16, 16), 300, 300


def _model(x: Any, y: Any = None) -> None:
    # One site holds all the weights: NUTS spends time on each site at every leapfrog step.
    network = Network((1,) * x.shape[1], HIDDEN, outputs=2)
    weights = numpyro.sample("weights", distributions.Normal().expand((network.size,)))
    scales = numpyro.sample("scales", distributions.HalfNormal(1.0).expand((len(HIDDEN) + 1,)))
    active = x
    for scale, layer in zip(scales, network.layers(weights), strict=True):
        sums = active @ (layer[1:] * scale / np.sqrt(len(layer) - 1)) + layer[0]
        active = jnp.tanh(sums)
    level = numpyro.sample("log_noise", distributions.Normal(-2.0, 2.0))
    mean = numpyro.deterministic("mean", sums[:, 0])
    deviation = numpyro.deterministic("deviation", jnp.exp(level + sums[:, 1] / 2))
    numpyro.sample("y", distributions.Normal(mean, deviation), obs=y)


def fit(x: np.ndarray, y: np.ndarray) -> Predictor:
    kernel = NUTS(_model, init_strategy=init_to_median)
    chain = MCMC(kernel, num_warmup=WARMUP, num_samples=DRAWS, progress_bar=False)
    chain.run(jax.random.key(0), jnp.asarray(x), jnp.asarray(y))
    outputs = "mean", "deviation"
    draws = {name: values for name, values in chain.get_samples().items() if name not in outputs}

    def predict(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = Predictive(_model, draws, return_sites=outputs)(jax.random.key(1), rows)
        return np.asarray(found["mean"]), np.asarray(found["deviation"])

    return predict

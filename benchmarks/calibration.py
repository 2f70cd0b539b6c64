"""Simulation-based calibration of HMC and Metropolis on a small network (Talts et al. 2018).

    python -m benchmarks.calibration [--simulations 300]

Each simulation draws the weights of a network with 2 inputs and 3 tanh units from the prior, and 15
rows from that network. One self-tuning chain, run in process with the true α and β, is thinned to
99 draws. If it samples the posterior, the true network's rank among them is uniform, whatever they
are ranked by: here the prediction at a new input among the rows, that at one far from them, and the
log-likelihood. The figures are p-values of a χ² test on ten bins of ranks. The last line is a
control that should fail: a chain that is told the noise is 0.7 of its true size.
"""

import argparse
from functools import partial

import numpy as np
from scipy.stats import chisquare

from benchmarks.cores import use_one_core
from benchmarks.ledger import Ledger, print_table
from core.data import Data, Observations
from core.fitting import fit
from core.functions import Network
from core.problem import Family, Method, Noise, Prior, Problem

NETWORK = Network(powers=(1, 1), hidden=(3,))
ROWS, NOISE = 15, 0.3
NEW_INPUTS = np.array([[0.3, -0.5], [3.0, 3.0]])
DRAWS, BINS = 99, 10
HMC = Method("hmc", chains=1, warmup=200, draws=5 * DRAWS)
# Each line's method, and the noise that it is told.
SAMPLERS = {
    "HMC": (HMC, NOISE),
    "Metropolis": (Method("metropolis", chains=1, warmup=10_000, draws=DRAWS, thin=1000), NOISE),
    "HMC, told the wrong noise": (HMC, 0.7 * NOISE),
}


def _outputs(weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    return NETWORK.values(weights, x)[0]


def ranks(method: Method, told_noise: float, seed: int) -> list[int]:
    """How many of the draws fall below the true network, in each quantity."""
    rng = np.random.default_rng(seed)
    truth, x = rng.normal(size=NETWORK.size), rng.normal(size=(ROWS, 2))
    y = rng.normal(_outputs(truth, x), NOISE)
    family, noise = Family("network", hidden=NETWORK.hidden), Noise("gaussian", told_noise**-2)
    choices = family, Prior(precision=1.0), noise, method
    data = Data(x, Observations(y), 0, ("a", "b"), (0, 1), (True, True))
    (points,) = fit(Problem(data, "numbers", *choices, seed=seed)).posterior.members

    def quantities(weights: np.ndarray) -> np.ndarray:
        return np.append(_outputs(weights, NEW_INPUTS), -np.sum((y - _outputs(weights, x)) ** 2))

    drawn = [quantities(weights) for weights in points.flat[:: len(points.flat) // DRAWS]]
    return np.sum(drawn < quantities(truth), axis=0).tolist()


def uniformity(found: np.ndarray) -> float:
    return chisquare(np.bincount(found * BINS // (DRAWS + 1), minlength=BINS)).pvalue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--simulations", type=int, default=300)
    seeds = range(parser.parse_args().simulations)
    use_one_core()
    ledger, rows = Ledger("calibration"), []
    for name, sampler in SAMPLERS.items():
        found = np.array([ledger.get(f"{name} {k}", partial(ranks, *sampler, k)) for k in seeds])
        rows.append([name, len(seeds), *(f"{uniformity(column):.2g}" for column in found.T)])
    print_table(["Sampler", "Simulations", "Near input", "Far input", "Log-likelihood"], rows)


if __name__ == "__main__":
    main()

"""A chain's state and rules, which the compiled samplers and the NumPy one share."""

import math
from typing import NamedTuple

import numpy as np

from core.values import Array

SPHERICAL, DIAGONAL, DENSE, KRONECKER = range(4)
# Acceptance rates that warm-up aims at. A step size that is then fixed has to serve the whole
# posterior, with room for the parts that curve the most.
METROPOLIS_ACCEPTANCE, HMC_ACCEPTANCE, KRONECKER_ACCEPTANCE = 0.25, 0.88, 0.7
# The metric gives each direction unit curvature at most, and leapfrog is unstable from a step of 2.
LARGEST_LOG_STEP = math.log(1.3)
DIVERGENCE = 1000.0
STEPS_BETWEEN_HYPERPARAMETERS = 10

# A chain's scalars. From `path_left` on they describe the Hamiltonian path under way, so that a
# chain can pause in the middle of one.
STATUS = np.dtype(
    [
        ("iteration", "i8"),
        ("evaluations", "i8"),
        ("divergences", "i8"),
        ("log_step", "f8"),
        ("accepted", "f8"),
        ("turn_time", "f8"),
        ("path_left", "i8"),
        ("path_taken", "i8"),
        ("path_step", "f8"),
        ("path_energy", "f8"),
        ("path_cost", "f8"),
    ]
)


class Chain(NamedTuple):
    """All that changes as a chain runs. `status` is one STATUS record, `precision` one α a group.

    `parameters` are the likelihood's, and the first of them is β.
    A diagonal metric's mass is α + β·`curvature`. A dense one's covariance is rootᵀ·root.
    A Kronecker one's mass is `curvature`, in coordinates that `bases[0]` rotates into weights;
    `bases[1]` is its transpose.
    `path` has the trial position, its gradient, the momentum, and the momenta's running sum.
    """

    status: Array
    position: Array
    precision: Array
    parameters: Array
    curvature: Array
    root: Array
    bases: Array
    path: Array


class Rules(NamedTuple):
    """All that stays fixed. `group` is that of each weight.

    `rate` is that of each α's Gamma prior, or 0 to hold it. `learned` is the likelihood's.
    """

    group: Array
    rate: Array
    learned: bool
    metric: int
    warmup: int
    thin: int
    tune_step: bool
    tune_path: bool
    leapfrog_steps: int


class Kept(NamedTuple):
    """Room for the draws of one call."""

    positions: Array
    precisions: Array
    parameters: Array
    log_likelihoods: Array

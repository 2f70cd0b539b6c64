"""Metropolis and HMC in NumPy, for any function and likelihood that the kernels do not know.

They keep the kernels' state and rules, but pause only between iterations.
"""

import math
from dataclasses import replace

import numpy as np

from core.inference.energy import Energy
from core.kernels import state
from core.kernels.state import Chain, Kept, Rules
from core.model import Model
from core.problem import Problem
from core.stages import pulse
from core.values import Array

Generator = np.random.Generator


def run(
    problem: Problem,
    model: Model,
    rules: Rules,
    chain: Chain,
    kept: Kept,
    rng: Generator,
    stop: int,
    budget: int,
) -> int:
    """Go on until iteration `stop`, or for about `budget` evaluations; return the draws kept."""
    status, count, hmc = chain.status[0], 0, problem.method.name == "hmc"
    last = status["evaluations"] + budget
    while status["iteration"] < stop and status["evaluations"] < last:
        done = int(status["iteration"])
        model = model.with_parameters(chain.parameters)
        if done >= rules.warmup // 20 and (hmc or done % state.STEPS_BETWEEN_HYPERPARAMETERS == 0):
            model = _draw_hyperparameters(problem, model, rules, chain, rng)
        energy = Energy(model, problem.x, problem.observed, chain.precision[rules.group])
        with np.errstate(all="ignore"):
            acceptance, trial = (_path if hmc else _step)(energy, rules, chain, rng)
        if accepted := rng.random() < acceptance:
            chain.position[:] = trial
        status["iteration"] += 1
        if done >= rules.warmup:
            status["accepted"] += accepted
        elif rules.tune_step:
            target = state.FIXED_METRIC_ACCEPTANCE if hmc else state.METROPOLIS_ACCEPTANCE
            tuned = status["log_step"] + 1.5 * (done + 2) ** -0.55 * (acceptance - target)
            status["log_step"] = min(tuned, state.LARGEST_LOG_STEP if hmc else 20)
        if done >= rules.warmup and (done + 1 - rules.warmup) % rules.thin == 0:
            data = replace(energy, precision=0 * energy.precision).value(chain.position)
            for into, values in zip(
                kept, (chain.position, chain.precision, chain.parameters, -data), strict=True
            ):
                into[count] = values
            count += 1
    return count


def _draw_hyperparameters(
    problem: Problem, model: Model, rules: Rules, chain: Chain, rng: Generator
) -> Model:
    shapes = 0.5 + 0.5 * np.bincount(rules.group)
    rates = rules.rate + 0.5 * np.bincount(rules.group, chain.position**2)
    chain.precision[rules.rate > 0] = rng.gamma(shapes[rules.rate > 0], 1 / rates[rules.rate > 0])
    if not rules.learned:
        return model
    likelihood = model.likelihood.draw(
        problem, model.function.values(chain.position, problem.x), rng
    )
    chain.parameters[:] = likelihood.parameters
    return replace(model, likelihood=likelihood)


def _root(energy: Energy, rules: Rules, chain: Chain) -> Array:
    """The metric's covariance is rootᵀ·root. A diagonal root is given as a vector."""
    if rules.metric == state.DENSE:
        return chain.root
    mass = energy.precision + chain.parameters[0] * chain.curvature
    return np.asarray(mass**-0.5) if rules.metric == state.DIAGONAL else np.ones(len(mass))


def _times(vector: Array, root: Array) -> Array:
    return np.asarray(vector @ root if root.ndim == 2 else vector * root)


def _chance(gain: float) -> float:
    return math.exp(min(gain, 0)) if not math.isnan(gain) else 0.0


def _step(energy: Energy, rules: Rules, chain: Chain, rng: Generator) -> tuple[float, Array]:
    """A random-walk proposal, and the chance of accepting it."""
    status, white = chain.status[0], rng.standard_normal(len(chain.position))
    trial = chain.position + math.exp(status["log_step"]) * _times(
        white, _root(energy, rules, chain)
    )
    status["evaluations"] += 1
    return _chance(energy.value(chain.position) - energy.value(trial)), trial


def _path(energy: Energy, rules: Rules, chain: Chain, rng: Generator) -> tuple[float, Array]:
    """The end of a leapfrog path of about a quarter of a Gaussian's period, and its chance."""
    status, root, trial = chain.status[0], _root(energy, rules, chain), chain.position
    step = math.exp(status["log_step"]) * rng.uniform(0.5 if rules.tune_step else 0.9, 1.1)
    wanted = rng.uniform(0.3, 0.8) * math.pi / step if rules.tune_path else math.inf
    momentum, (value, gradient) = rng.standard_normal(len(trial)), energy.gradient(trial)
    before, steps = value + momentum @ momentum / 2, math.ceil(min(wanted, rules.leapfrog_steps))
    for _ in range(steps):
        pulse()
        momentum = momentum - step / 2 * _times(gradient, root.T)
        trial = trial + step * _times(momentum, root)
        value, gradient = energy.gradient(trial)
        momentum = momentum - step / 2 * _times(gradient, root.T)
    status["evaluations"] += steps + 1
    error = value + momentum @ momentum / 2 - before
    status["divergences"] += status["iteration"] >= rules.warmup and not error < state.DIVERGENCE
    return _chance(-float(error)), trial

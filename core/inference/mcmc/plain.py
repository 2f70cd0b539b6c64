"""Metropolis and HMC in NumPy, for any function and likelihood that the kernels do not know.

They keep the kernels' state and rules, but pause only between iterations.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.inference.energy import Energy
from core.inference.mcmc import effects, metric
from core.kernels import state
from core.kernels.state import Chain, Kept, Rules
from core.linalg.arrow import ArrowCurvature
from core.model import Model
from core.problem import Problem
from core.stages import pulse
from core.values import Array

Generator = np.random.Generator


class Root(NamedTuple):
    """Multiplication by a root of the metric's covariance, and by its transpose."""

    colour: Callable[[Array], Array]
    whiten: Callable[[Array], Array]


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
    root = None
    while status["iteration"] < stop and status["evaluations"] < last:
        done = int(status["iteration"])
        model = model.with_parameters(chain.parameters)
        if done >= rules.warmup // 20 and (hmc or done % state.STEPS_BETWEEN_HYPERPARAMETERS == 0):
            model, root = _draw_hyperparameters(problem, model, rules, chain, rng), None
        energy = Energy(model, problem.x, problem.observed, chain.precision[rules.group])
        with np.errstate(all="ignore"):
            root = root or _root(energy, rules, chain)
            acceptance, trial = (_path if hmc else _step)(energy, root, rules, chain, rng)
        acceptance *= bool(model.function.allows(trial))
        if accepted := rng.random() < acceptance:
            chain.position[:] = trial
        status["iteration"] += 1
        if done >= rules.warmup:
            status["accepted"] += accepted
        elif rules.tune_step:
            target = state.HMC_ACCEPTANCE if hmc else state.METROPOLIS_ACCEPTANCE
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
    if model.function.effects:
        effects.draw_spread(problem, model, chain, rng)
    if not rules.learned:
        return model
    likelihood = model.likelihood.draw(
        problem, model.function.values(chain.position, problem.x), rng
    )
    chain.parameters[:] = likelihood.parameters
    return replace(model, likelihood=likelihood)


def _root(energy: Energy, rules: Rules, chain: Chain) -> Root:
    if rules.metric == state.DENSE:
        return Root(lambda white: white @ chain.root, lambda gradient: gradient @ chain.root.T)
    function = energy.model.function
    if rules.metric == metric.ARROW and function.effects:
        flat = chain.parameters[0] * chain.curvature
        curvature = ArrowCurvature.from_flat(flat, *function.effects, function.shared.size)
        covariance, _ = curvature.inverse(energy.precision)
        return Root(covariance.colour, covariance.whiten)
    mass = energy.precision + chain.parameters[0] * chain.curvature
    sd = mass**-0.5 if rules.metric == state.DIAGONAL else np.ones(len(mass))
    return Root(lambda white: white * sd, lambda gradient: gradient * sd)


def _chance(gain: float) -> float:
    return math.exp(min(gain, 0)) if not math.isnan(gain) else 0.0


def _step(
    energy: Energy, root: Root, rules: Rules, chain: Chain, rng: Generator
) -> tuple[float, Array]:
    """A random-walk proposal, and the chance of accepting it."""
    status, white = chain.status[0], rng.standard_normal(len(chain.position))
    trial = chain.position + math.exp(status["log_step"]) * root.colour(white)
    status["evaluations"] += 1
    return _chance(energy.value(chain.position) - energy.value(trial)), trial


def _path(
    energy: Energy, root: Root, rules: Rules, chain: Chain, rng: Generator
) -> tuple[float, Array]:
    """The end of a leapfrog path of about a quarter of a Gaussian's period, and its chance."""
    status, trial = chain.status[0], chain.position
    step = math.exp(status["log_step"]) * rng.uniform(0.5 if rules.tune_step else 0.9, 1.1)
    wanted = rng.uniform(0.3, 0.8) * math.pi / step if rules.tune_path else math.inf
    momentum, (value, gradient) = rng.standard_normal(len(trial)), energy.gradient(trial)
    before, steps = value + momentum @ momentum / 2, math.ceil(min(wanted, rules.leapfrog_steps))
    for _ in range(steps):
        pulse()
        momentum = momentum - step / 2 * root.whiten(gradient)
        trial = trial + step * root.colour(momentum)
        value, gradient = energy.gradient(trial)
        momentum = momentum - step / 2 * root.whiten(gradient)
    status["evaluations"] += steps + 1
    error = value + momentum @ momentum / 2 - before
    status["divergences"] += status["iteration"] >= rules.warmup and not error < state.DIVERGENCE
    return _chance(-float(error)), trial

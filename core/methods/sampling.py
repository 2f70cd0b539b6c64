"""One Metropolis or HMC chain: how it starts from a mode, and how it is advanced in pieces."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from core.kernels import chain as compiled
from core.kernels import hmc, metropolis
from core.kernels.chain import Chain, Kept, Rules
from core.kernels.network import pack
from core.likelihoods import DOF_GRID, Regression
from core.methods import growth, metric
from core.methods.schedule import Schedule, gradient_seconds, schedule
from core.methods.search import Search, learns_noise, least_variance
from core.model import Model
from core.priors import WeightPrior, build_prior
from core.problem import Problem
from core.stages import Step, pulse
from core.values import Arrays

PIECE_SECONDS = 0.1
CHAIN_STREAM = 1
# The least noise variance of a row, as a share of the typical one.
LEAST_NOISE_SHARE = 1e-3


def _rules(problem: Problem, model: Model, prior: WeightPrior, plan: Schedule) -> Rules:
    return Rules(
        group=prior.index,
        rate=np.where(prior.free, prior.variance / 2, 0.0),
        noise_rate=1e-9 * problem.target_variance if learns_noise(problem) else 0.0,
        metric=metric.kind(problem, model),
        warmup=plan.warmup,
        thin=plan.thin,
        tune_step=problem.method.step_size is None,
        tune_path=problem.method.leapfrog_steps is None,
        leapfrog_steps=plan.leapfrog_steps,
    )


def _bounded(problem: Problem, model: Model) -> Model:
    """Put a floor and a ceiling on a network's input-dependent noise.

    Without the floor it collapses on tied targets. A target that comes in steps finer than its
    noise was rounded, and has the rounding's at least. Between and beyond the rows, a few draws'
    log variance strays so high that they alone would set the mean variance. The ceiling is the
    square of the target's range.
    """
    noise = model.likelihood
    if not (isinstance(noise, Regression) and noise.varying and model.network.hidden):
        return model
    gaps = np.diff(np.unique(problem.y))
    rounding = float(np.median(gaps)) ** 2 / 12 if len(gaps) else 0.0
    floor = max(LEAST_NOISE_SHARE / noise.precision, rounding * (rounding * noise.precision < 1))
    ceiling = max(float(np.ptp(problem.y)) ** 2, 1 / noise.precision)
    return replace(model, likelihood=replace(noise, floor=floor, ceiling=ceiling))


def _state(model: Model, chain: Chain, rng: np.random.Generator) -> Arrays:
    changing = {name: values.copy() for name, values in chain._asdict().items()}
    return changing | {"model": model.pack(), "rng": np.array(json.dumps(rng.bit_generator.state))}


def start(problem: Problem, mode: Search, number: int) -> Arrays:
    """The state of chain `number`, at a mode or, where that is safe, scattered about it."""
    rng = problem.generator(CHAIN_STREAM, number)
    mode = growth.widen(problem, mode, growth.sampled_hidden(problem, mode), rng)
    model, size = _bounded(problem, mode.model), len(mode.weights)
    noise = model.likelihood if isinstance(model.likelihood, Regression) else Regression()
    prior = build_prior(problem, model.network)
    status = np.zeros(1, compiled.STATUS)
    status["noise_precision"] = noise.precision
    if learns_noise(problem):
        status["noise_precision"] = min(
            noise.precision, 1e-2 / least_variance(problem, model), 1e12
        )
    status["dof_place"] = np.abs(DOF_GRID - noise.dof).argmin() if noise.dof < math.inf else -1
    status["turn_time"] = math.pi
    # The evidence can prune a weight outright, which the hyperprior would not.
    precision = np.where(prior.free, np.minimum(mode.precision, 100 / prior.variance), prior.start)
    empty = np.zeros(size), np.zeros((0, 0)), np.zeros((2, 0)), np.zeros((4, size))
    chain = Chain(status, mode.weights.copy(), precision, *empty)
    chain = metric.refit(problem, model, prior.index, chain)

    step = 2.4 / math.sqrt(size)
    if problem.method.name == "hmc":
        step = size**-0.25 if len(chain.root) else 0.5 / math.sqrt(size)
    elif metric.kind(problem, model) == compiled.SPHERICAL:
        energy = mode.energy(problem, prior)
        step = 2.4 / math.sqrt(
            (energy.gauss_newton_diagonal(mode.weights) + energy.precision).sum()
        )
    status["log_step"] = math.log(problem.method.step_size or step)
    if not problem.rows:
        chain.position[:] = rng.standard_normal(size) / np.sqrt(precision[prior.index])
    elif len(chain.root) and not model.network.hidden:
        chain.position[:] += rng.standard_normal(size) @ chain.root
    return _state(model, chain, rng)


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    """Run the chain to its end. Where the pieces end changes nothing in it."""
    model = Model.unpack(state["model"])
    network, rng = model.network, np.random.default_rng()
    rng.bit_generator.state = json.loads(state["rng"].item())
    chain = Chain(*(np.array(state[name], order="C") for name in Chain._fields))
    prior, plan = build_prior(problem, network), schedule(problem, network)
    rules = _rules(problem, model, prior, plan)
    dtype = np.float32 if network.hidden else np.float64
    space = pack(
        network,
        problem.x,
        problem.y,
        problem.classes,
        dtype,
        getattr(model.likelihood, "floor", 0.0),
    )
    run = hmc.run if problem.method.name == "hmc" else metropolis.run
    seconds = gradient_seconds(problem.rows, network) + 2e-10 * chain.root.size
    budget = max(1, int(PIECE_SECONDS / seconds))
    room = min(plan.draws, budget // plan.thin + 1)

    while (done := int(chain.status[0]["iteration"])) < plan.iterations:
        pulse()
        stop = metric.next_update(rules.metric, plan, done)
        kept = Kept(*(np.empty((room, n)) for n in (network.size, len(prior.names), 3)))
        count = run(space, rules, chain, kept, rng, stop, budget)
        done = int(chain.status[0]["iteration"])
        if done == stop < plan.iterations:
            chain = metric.refit(problem, model, prior.index, chain)
        draws = {
            "positions": kept.positions[:count].astype(dtype),
            "precisions": kept.precisions[:count].copy(),
            "figures": kept.figures[:count].copy(),
        }
        yield Step(_state(model, chain, rng), done / plan.iterations, draws if count else {})

"""One Metropolis or HMC chain: how it starts from a mode, and how it is advanced in pieces."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from core.functions.priors import WeightPrior
from core.inference.laplace.search import Search
from core.inference.mcmc import metric, plain
from core.inference.mcmc.schedule import Schedule, gradient_seconds, schedule
from core.kernels.state import SPHERICAL, STATUS, Chain, Kept, Rules
from core.model import Model
from core.problem import Family, Problem
from core.stages import Step, pulse
from core.values import Arrays, nested

PIECE_SECONDS = 0.1
CHAIN_STREAM = 1


def _rules(problem: Problem, model: Model, prior: WeightPrior, plan: Schedule) -> Rules:
    return Rules(
        group=prior.index,
        rate=np.where(prior.free & (prior.roles != "effects"), prior.variance / 2, 0.0),
        learned=model.likelihood.learned,
        metric=metric.kind(problem, model),
        warmup=plan.warmup,
        thin=plan.thin,
        tune_step=problem.method.step_size is None,
        tune_path=problem.method.leapfrog_steps is None,
        leapfrog_steps=plan.leapfrog_steps,
    )


def _state(model: Model, chain: Chain, rng: np.random.Generator) -> Arrays:
    changing = {name: values.copy() for name, values in chain._asdict().items()}
    return changing | {"model": model.pack(), "rng": np.array(json.dumps(rng.bit_generator.state))}


def _widened(problem: Problem, mode: Search, family: Family, rng: np.random.Generator) -> Search:
    """The same function in a larger family. New units start from the prior and feed no old one."""
    old = mode.model.function
    if family == old.family:
        return mode
    model = replace(mode.model, function=old.with_family(problem.data, family))
    weights = rng.standard_normal(model.function.size) / np.sqrt(
        mode.precision[model.prior(problem).index]
    )
    model.function.copy_weights(old, mode.weights, weights)
    return replace(mode, model=model, weights=weights)


def start(problem: Problem, mode: Search, family: Family, number: int) -> Arrays:
    """The state of chain `number`, at a mode or, where that is safe, scattered about it."""
    rng = problem.generator(CHAIN_STREAM, number)
    mode = _widened(problem, mode, family, rng)
    function, size = mode.model.function, len(mode.weights)
    likelihood = mode.model.likelihood.for_sampling(problem, flexible=not function.identified)
    model, prior = replace(mode.model, likelihood=likelihood), mode.model.prior(problem)
    status = np.zeros(1, STATUS)
    status["turn_time"] = math.pi
    # The evidence can prune a weight outright, which the hyperprior would not.
    precision = np.where(prior.free, np.minimum(mode.precision, 100 / prior.variance), prior.start)
    empty = np.zeros(size), np.zeros((0, 0)), np.zeros((2, 0)), np.zeros((4, size))
    chain = Chain(status, mode.weights.copy(), precision, likelihood.parameters, *empty)
    chain = metric.refit(problem, model, prior.index, chain)

    step = 2.4 / math.sqrt(size)
    if problem.method.name == "hmc":
        whitened = len(chain.root) or metric.kind(problem, model) == metric.ARROW
        step = size**-0.25 if whitened else 0.5 / math.sqrt(size)
    elif metric.kind(problem, model) == SPHERICAL:
        energy = mode.energy(problem, prior)
        step = 2.4 / math.sqrt(
            (energy.gauss_newton_diagonal(mode.weights) + energy.precision).sum()
        )
    status["log_step"] = math.log(problem.method.step_size or step)
    if not problem.rows:
        chain.position[:] = rng.standard_normal(size) / np.sqrt(precision[prior.index])
    elif len(chain.root) and function.linear:
        chain.position[:] += rng.standard_normal(size) @ chain.root
    return _state(model, chain, rng) | {"kind": np.array(problem.method.name)}


def _sampler(problem: Problem, model: Model) -> tuple[Callable[..., int], type]:
    """A function that runs a chain for a while, and the type that its draws are kept in."""
    if not model.compiled:
        return partial(plain.run, problem, model), np.float64
    from core.kernels import hmc, metropolis, network

    run, dtype = hmc.run if problem.method.name == "hmc" else metropolis.run, model.function.dtype
    return partial(run, network.pack(problem, model, dtype)), dtype


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    """Run the chain to its end. Where the pieces end changes nothing in it."""
    model, rng = Model.unpack(state["model"]), np.random.default_rng()
    rng.bit_generator.state = json.loads(state["rng"].item())
    chain = Chain(*(np.array(state[name], order="C") for name in Chain._fields))
    prior, plan = model.prior(problem), schedule(problem, model)
    rules, (run, dtype) = _rules(problem, model, prior, plan), _sampler(problem, model)
    seconds = gradient_seconds(problem.rows, model) + 2e-10 * chain.root.size
    budget = max(1, int(PIECE_SECONDS / seconds))
    room = min(plan.draws, budget // plan.thin + 1)

    while (done := int(chain.status[0]["iteration"])) < plan.iterations:
        pulse()
        stop = metric.next_update(rules.metric, plan, done)
        widths = map(len, (chain.position, chain.precision, chain.parameters))
        kept = Kept._make([*(np.empty((room, width)) for width in widths), np.empty(room)])
        count = run(rules, chain, kept, rng, stop, budget)
        done = int(chain.status[0]["iteration"])
        if done == stop < plan.iterations:
            chain = metric.refit(problem, model, prior.index, chain)
        kept = kept._replace(positions=kept.positions[:count].astype(dtype))
        draws = nested("kept", {name: v[:count].copy() for name, v in kept._asdict().items()})
        yield Step(_state(model, chain, rng), done / plan.iterations, draws if count else {})

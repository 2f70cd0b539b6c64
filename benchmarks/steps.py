"""CPU time of a Metropolis step and a leapfrog step, against BlackJAX at its best.

    python -m benchmarks.steps

Both sample the same posterior of a tanh network on made-up rows, with α and β fixed, in float32, on
one thread of the same core; their gradients are first checked against each other. Metropolis
proposals are spherical, and paths have 50 leapfrog steps. BlackJAX runs as one jitted `lax.scan`
that keeps no draws, with rows along either axis, and its faster layout counts. Errorbar runs as a
worker runs it, so packing the table and keeping draws count. Runs of about 0.1 s alternate between
the two. A time is the best of 7, and a ratio is the mean over the 7 rounds with its standard error.

"Adaptive" is Errorbar's default proposal, which also multiplies by a covariance's root. "First run"
is the extra time of the first run at a new shape, once Errorbar's kernels are loaded: for BlackJAX,
compiling. "Of peak" is the multiply-adds in a gradient's matrix products, over the time of a whole
leapfrog step, as a share of the rate of a large `sgemm`; tanh and the likelihood count for nothing.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import blackjax
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.cores import use_one_core
from benchmarks.ledger import Ledger, mean_and_error, print_table
from core.data import Data, Observations
from core.inference.laplace import search
from core.inference.mcmc import sampling
from core.inference.mcmc.schedule import gradient_seconds
from core.model import Model
from core.problem import Family, Method, Noise, Prior, Problem
from core.warm_up import warm_up

ROUNDS, RUN_SECONDS = 7, 0.1
PATH, THIN = 50, 50
STEP_SIZE = 1e-4


class Case(NamedTuple):
    rows: int
    inputs: int
    hidden: tuple[int, ...]
    classes: int = 0
    noise: str = "gaussian"

    def __str__(self) -> str:
        kind = f", {self.classes} classes" if self.classes else ""
        kind += ", noise output" if self.noise == "heteroscedastic" else ""
        return f"{self.rows}, {self.inputs}, {'+'.join(map(str, self.hidden))}{kind}"


CASES = (
    Case(100, 1, (8,)),
    Case(927, 8, (50,)),
    Case(8611, 4, (50,)),
    Case(927, 8, (16, 16)),
    Case(927, 8, (50,), classes=2),
    Case(927, 8, (50,), classes=5),
    Case(927, 8, (16, 16), noise="heteroscedastic"),
)

# Takes a number of steps, which is a multiple of PATH and THIN, and returns the acceptance rate.
Runner = Callable[[int], float]


def made_up(case: Case) -> tuple[Problem, search.Search]:
    """A problem with α = β = 1, and random weights to start from."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(case.rows, case.inputs))
    y = rng.integers(case.classes, size=case.rows) if case.classes else rng.normal(size=case.rows)
    inputs = range(case.inputs)
    problem = Problem(
        Data(
            x,
            Observations(y),
            case.classes,
            tuple(map(str, inputs)),
            tuple(inputs),
            (True,) * case.inputs,
        ),
        "classes" if case.classes else "numbers",
        Family("network", hidden=case.hidden),
        Prior(precision=1.0),
        Noise(case.noise, 1.0),
    )
    return problem, search.start(problem, Model.build(problem), 0, rng)


def ours(problem: Problem, begun: search.Search, name: str, proposal: str | None) -> Runner:
    method = Method(name, chains=1, warmup=0, thin=THIN, proposal=proposal, step_size=STEP_SIZE)
    method = replace(method, leapfrog_steps=PATH) if name == "hmc" else method
    state = sampling.start(replace(problem, method=method), begun, problem.family, 0)

    def run(steps: int) -> float:
        draws = steps // (PATH if name == "hmc" else THIN)
        *_, last = sampling.advance(replace(problem, method=replace(method, draws=draws)), state)
        status = last.state["status"][0]
        assert status["evaluations"] >= steps, "a path was cut short"
        return status["accepted"] / status["iteration"]

    return run


def log_density(problem: Problem, begun: search.Search, rows_last: bool) -> Callable[[Any], Any]:
    """Errorbar's −S(w) in JAX, up to a constant."""
    energy = begun.energy(problem, begun.model.prior(problem))
    network, axis = begun.model.function, 0 if rows_last else 1
    x = jnp.asarray(problem.x.T if rows_last else problem.x, jnp.float32)
    y, precision = (
        jnp.asarray(problem.observed.y, jnp.float32),
        jnp.asarray(energy.precision, jnp.float32),
    )
    observed = jax.nn.one_hot(problem.observed.y.astype(int), problem.data.classes, axis=axis)

    def density(weights: Any) -> Any:
        *hidden, last = network.layers(weights)
        active = x
        for layer in hidden:
            active = jnp.tanh(affine(layer, active))
        if problem.data.classes > 2:
            fit = jnp.sum(observed * jax.nn.log_softmax(affine(last, active), axis))
        else:
            out = [last[0, k] + product(last[1:, k], active) for k in range(network.outputs)]
            if problem.data.classes:
                fit = -jnp.sum(jax.nn.softplus(out[0] * (1 - 2 * y)))
            elif len(out) == 2:
                fit = -0.5 * jnp.sum((y - out[0]) ** 2 * jnp.exp(-out[1]) + out[1])
            else:
                fit = -0.5 * jnp.sum((y - out[0]) ** 2)
        return fit - 0.5 * jnp.sum(precision * weights**2)

    def product(matrix: Any, active: Any) -> Any:
        return matrix.T @ active if rows_last else active @ matrix

    def affine(layer: Any, active: Any) -> Any:
        return product(layer[1:], active) + jnp.expand_dims(layer[0], 1 - axis)

    expected = -energy.gradient(begun.weights)[1]
    found = jax.jit(jax.grad(density))(jnp.asarray(begun.weights, jnp.float32))
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    return density


def theirs(density: Callable[[Any], Any], weights: np.ndarray, name: str) -> Runner:
    if name == "hmc":
        sampler = blackjax.hmc(density, STEP_SIZE, jnp.ones(len(weights)), PATH)
    else:
        walk = blackjax.mcmc.random_walk.normal(jnp.float32(STEP_SIZE))
        sampler = blackjax.additive_step_random_walk(density, walk)

    def move(state: Any, key: Any) -> tuple[Any, Any]:
        state, info = sampler.step(key, state)
        return state, info.is_accepted

    def chain(position: Any, count: int) -> Any:
        keys = jax.random.split(jax.random.key(0), count)
        return jax.lax.scan(move, sampler.init(position), keys)[1].mean()

    compiled, position = jax.jit(chain, static_argnums=1), jnp.asarray(weights, jnp.float32)
    return lambda steps: float(compiled(position, steps // (PATH if name == "hmc" else 1)))


def seconds(run: Runner, steps: int) -> float:
    began = time.process_time()
    acceptance = run(steps)
    spent = time.process_time() - began
    assert acceptance > 0.5, f"the chain accepted only {acceptance:.0%} of its moves"
    return spent


def peak_rate() -> float:
    """Multiply-adds a second in a large float32 matrix product, by the faster of NumPy and JAX.

    OpenBLAS reaches only half the rate on a processor whose AVX-512 it does not recognise.
    """
    matrix = np.random.default_rng(0).random((1536, 1536), np.float32)
    placed = jnp.asarray(matrix)
    products = (lambda: matrix @ matrix, lambda: (placed @ placed).block_until_ready())
    timers = (timeit.Timer(product, timer=time.process_time) for product in products)
    return len(matrix) ** 3 / min(min(timer.repeat(ROUNDS, number=1)) for timer in timers)


def measure(case: Case, name: str) -> dict[str, Any]:
    problem, begun = made_up(case)
    network = begun.model.function
    runners = {"errorbar": ours(problem, begun, name, None if name == "hmc" else "spherical")}
    if name == "metropolis":
        runners["adaptive"] = ours(problem, begun, name, "adaptive")
    for layout in "rows first", "rows last":
        density = log_density(problem, begun, layout == "rows last")
        runners[layout] = theirs(density, begun.weights, name)
    steps = PATH * max(2, round(RUN_SECONDS / 2 / gradient_seconds(case.rows, begun.model) / PATH))
    first = {key: seconds(run, steps) for key, run in runners.items()}
    rounds = [{key: seconds(run, steps) for key, run in runners.items()} for _ in range(ROUNDS)]
    best = {key: min(times[key] for times in rounds) for key in runners}
    layout = min("rows first", "rows last", key=best.get)
    result = {
        "microseconds": {key: 1e6 * spent / steps for key, spent in best.items()},
        "layout": layout,
        "ratios": [times[layout] / times["errorbar"] for times in rounds],
        "first_run": [first[key] - best[key] for key in ("errorbar", layout)],
    }
    if name == "hmc":
        # Forward and the weights' gradient in every layer; backward in all but the first.
        products = 2 * network.size + sum((size - 1) * units for size, units in network.shapes[1:])
        result |= {"rate": products * case.rows * steps / best["errorbar"], "peak": peak_rate()}
    return result


def _cells(result: dict[str, Any]) -> list[str]:
    times = result["microseconds"]
    pair = [f"{times[key]:.3g}" for key in ("errorbar", result["layout"])]
    return [*pair, mean_and_error(result["ratios"])]


def main() -> None:
    argparse.ArgumentParser(description=__doc__.splitlines()[0]).parse_args()
    use_one_core()
    warm_up()
    ledger = Ledger("steps")
    walks, leaps = (
        {case: ledger.get(f"{name} {case}", partial(measure, case, name)) for case in CASES}
        for name in ("metropolis", "hmc")
    )
    shape, peak = "Rows, inputs, units", max(result["peak"] for result in leaps.values())
    print_table(
        [shape, "Metropolis, µs", "BlackJAX, µs", "Times faster", "Adaptive, µs"],
        ([c, *_cells(r), f"{r['microseconds']['adaptive']:.3g}"] for c, r in walks.items()),
    )
    rows = []
    for case, result in leaps.items():
        first = [f"{max(spent, 0):.2f}" for spent in result["first_run"]]
        rows.append([case, *_cells(result), f"{result['rate'] / peak:.0%}", *first])
    header = [shape, "Leapfrog, µs", "BlackJAX, µs", "Times faster", "Of peak"]
    print_table([*header, "First run, s", "BlackJAX's, s"], rows)
    print(f"The peak is {peak / 1e9:.1f} billion multiply-adds a second.")


if __name__ == "__main__":
    main()

"""One restart as a unit of work: a search under Gaussian noise, then on under other noises."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.families.network import Network
from core.methods import laplace, search
from core.methods.laplace import Mode
from core.methods.search import Search
from core.model import build_model
from core.posterior import nested, under
from core.problem import Problem
from core.stages import Step
from core.values import Arrays

RESTART_STREAM = 0
ROUNDS = 24
NOISE_ROUNDS = 7
# With α and β fixed there is a true mode to reach, and a cheap search can afford to reach it.
PATIENT_SECONDS = 1.0


class Restart(NamedTuple):
    """`noises` are the kinds to report a mode for; for classes, just "gaussian".

    `idle` are the inputs to leave out.
    """

    hidden: tuple[int, ...]
    number: int
    noises: tuple[str, ...]
    idle: tuple[int, ...] = ()


def _step_seconds(rows: int, network: Network) -> float:
    """The nominal cost of one step of the search."""
    size, outputs = network.size, network.outputs
    passes = rows * (1.4e-9 * outputs * size + 2e-8 * sum(network.hidden) + 6e-8 * outputs)
    if search.affords_dense(rows, network):
        return 1.8e-4 + passes + size**2 * (rows * outputs / 6.5e10 + size / 3.5e10)
    return 3 * passes + rows * sum(units * fan_in**2 for fan_in, units in network.shapes) / 1e11


def nominal_seconds(problem: Problem, restart: Restart) -> float:
    """What a restart costs on a nominal core. Budgets are spent in these, never by the clock."""
    model = build_model(problem, restart.hidden, restart.idle).with_noise("gaussian")
    steps = search.STEPS_A_ROUND if restart.hidden else 1 + bool(problem.classes)
    rounds = 1 if search.is_least_squares(model) else ROUNDS
    seconds = rounds * steps * _step_seconds(problem.rows, model.network)
    for noise in set(restart.noises) - {"gaussian"}:
        network = model.with_noise(noise).network
        seconds += NOISE_ROUNDS * (steps + 2) * _step_seconds(problem.rows, network)
    return seconds


def units(problem: Problem, restart: Restart) -> list[Arrays]:
    """A Gaussian fit bends to reach far targets, and heavy tails do not unbend it. So where there
    are any, Student-t noise has a search of its own, which starts with them moved in."""
    others = tuple(noise for noise in restart.noises if noise != "student_t")
    parts = [restart.noises]
    if problem.winsorised and others and others != restart.noises:
        parts = [others, ("student_t",)]
    return [_unit(_opening(problem, part), restart._replace(noises=part)) for part in parts]


def _opening(problem: Problem, noises: Sequence[str]) -> Problem:
    """What the search under Gaussian noise fits."""
    return problem.winsorised if problem.winsorised and tuple(noises) == ("student_t",) else problem


def _unit(problem: Problem, restart: Restart) -> Arrays:
    model = build_model(problem, restart.hidden, restart.idle).with_noise("gaussian")
    rounds = ROUNDS if restart.hidden else 2 * ROUNDS
    if problem.prior.precision is not None and not search.learns_noise(problem):
        patience = PATIENT_SECONDS / nominal_seconds(problem, restart)
        rounds = int(rounds * min(max(patience, 1), 10))
    rng = problem.generator(RESTART_STREAM, restart.number, *restart.hidden)
    begun = search.start(problem, model, rounds, rng)
    return nested("plain", begun.to_arrays()) | {"noises": np.array(restart.noises)}


def advance(problem: Problem, state: Arrays) -> Iterator[Step]:
    noises, modes = state["noises"].tolist(), unpack(state)
    plain = Search.from_arrays(under("plain", state))
    current = Search.from_arrays(under("current", state)) if "current.model" in state else None
    legs = 2 + len(noises)

    def step(done: float) -> Step:
        arrays = nested("plain", plain.to_arrays()) | pack(modes) | {"noises": state["noises"]}
        arrays |= nested("current", current.to_arrays()) if current else {}
        return Step(arrays, done / legs, {})

    for plain in search.run(_opening(problem, noises), plain):  # noqa: B020
        yield step(2 * plain.round / plain.rounds)
    for noise in noises[len(modes) :]:
        if current is None:
            rounds = NOISE_ROUNDS if len(noises) > 1 else 2 * NOISE_ROUNDS
            current = (
                plain if noise == "gaussian" else search.with_noise(problem, plain, noise, rounds)
            )
        for current in search.run(problem, current):  # noqa: B020
            yield step(2 + len(modes) + 0.9 * current.round / current.rounds)
        modes.append(laplace.assess(problem, current))
        current = None
        yield step(2 + len(modes))


def pack(modes: Sequence[Mode]) -> Arrays:
    parts = (nested(f"mode{k}", mode.to_arrays()) for k, mode in enumerate(modes))
    return {name: values for part in parts for name, values in part.items()}


def unpack(arrays: Arrays) -> list[Mode]:
    count = sum(name.startswith("mode") and name.endswith(".figures") for name in arrays)
    return [Mode.from_arrays(under(f"mode{k}", arrays)) for k in range(count)]

"""A result depends neither on where a fit pauses nor on whether it is saved there."""

from dataclasses import replace

import numpy as np
import pytest

from core import batches, fitting, stages
from core.inference.laplace import curvature, restarts
from core.inference.mcmc import sampling
from core.posterior.posterior import Posterior
from core.problem import Family, Method, Noise
from tests.core import outside
from tests.core.cases import problem, saved, sine

X, Y = sine(30)
NETWORK = problem(X, Y, family=Family("network", hidden=(3,)), method=Method(restarts=1))
CLASSES = problem(X, np.digitize(Y, [-0.4, 0.4]), 3, family=NETWORK.family, method=NETWORK.method)
HMC = Method("hmc", restarts=1, chains=1, warmup=12, draws=12, thin=2)
METROPOLIS = Method("metropolis", restarts=1, chains=1, warmup=200, draws=40, thin=7)
CHAINS = {
    "hmc": replace(NETWORK, noise=Noise("student_t"), method=HMC),
    "hmc, classes": replace(CLASSES, method=HMC),
    "hmc, linear": replace(NETWORK, family=Family("linear"), method=HMC),
    "hmc, kronecker": replace(NETWORK, family=Family(), noise=Noise("heteroscedastic"), method=HMC),
    "hmc, NumPy": replace(NETWORK, family=Family(outside.Decay.kind), method=HMC),
    "metropolis": replace(NETWORK, noise=Noise("heteroscedastic"), method=METROPOLIS),
    "metropolis, gaussian": replace(NETWORK, noise=Noise("gaussian"), method=METROPOLIS),
}


def bits(arrays):
    return {name: (np.shape(v), np.asarray(v).tobytes()) for name, v in arrays.items()}


def result(steps):
    kept = [step.kept for step in steps if step.kept]
    joined = {name: np.concatenate([part[name] for part in kept]) for name in kept and kept[0]}
    return steps[-1].state | joined


def last_unit(asked):
    """A unit of the fit's last stage."""
    planned = fitting.plan(asked, None, [])
    while isinstance(planned, stages.Stage):
        units = planned.units
        results = [result(list(fitting.advance(asked, unit))) for unit in units]
        planned = fitting.plan(asked, planned.carried, results)
    return units[-1]


def assert_resumes_from_every_state(asked, unit):
    steps = list(fitting.advance(asked, unit))
    fractions = [step.fraction for step in steps]
    assert len(steps) > 3
    assert fractions == sorted(fractions)
    assert fractions[-2] < fractions[-1] == 1

    # If each saved state leads to the very next one, it leads to the same end.
    for state, following in zip([unit, *(step.state for step in steps)], steps, strict=False):
        resumed = next(fitting.advance(asked, saved(state)))
        assert bits(resumed.state) == bits(following.state)
        assert bits(resumed.kept) == bits(following.kept)
    return steps


@pytest.mark.parametrize("dense_weights", [1000, 1], ids=["dense", "by unit"])
@pytest.mark.parametrize("asked", [NETWORK, CLASSES], ids=["every noise", "classes"])
def test_a_search_resumes_bit_for_bit(asked, dense_weights, monkeypatch):
    monkeypatch.setattr(restarts, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(curvature, "DENSE_WEIGHTS", dense_weights)

    assert_resumes_from_every_state(asked, fitting.plan(asked, None, []).units[-1])


@pytest.mark.parametrize("asked", CHAINS.values(), ids=list(CHAINS))
def test_a_chain_resumes_bit_for_bit_wherever_it_pauses(asked, monkeypatch):
    unit = last_unit(asked)
    unbroken = list(fitting.advance(asked, unit))
    evaluations = unbroken[-1].state["status"]["evaluations"].item()
    seconds = sampling.PIECE_SECONDS * 40 / evaluations
    monkeypatch.setattr(sampling, "gradient_seconds", lambda *_: seconds)

    steps = assert_resumes_from_every_state(asked, unit)

    assert len(steps) > len(unbroken)
    assert bits(result(steps)) == bits(result(unbroken))


@pytest.mark.parametrize("asked", [NETWORK, CHAINS["hmc"]], ids=["laplace", "hmc"])
def test_the_seed_decides_the_posterior_and_saving_keeps_it(asked):
    first, again, other = (fitting.fit(replace(asked, seed=seed)).posterior for seed in (1, 1, 2))
    loaded = Posterior.from_arrays(saved(first.to_arrays()))

    assert bits(first.to_arrays()) == bits(again.to_arrays()) != bits(other.to_arrays())
    assert np.array_equal(loaded.predict(asked.x).moments(), first.predict(asked.x).moments())


def test_a_listener_can_abandon_a_chain():
    asked = CHAINS["hmc"]
    unit = last_unit(asked)

    def abandon():
        raise InterruptedError

    with stages.listening(abandon), pytest.raises(InterruptedError):
        next(fitting.advance(asked, unit))
    assert list(fitting.advance(asked, unit))[-1].fraction == 1


def test_a_batch_resumes_bit_for_bit_and_gives_its_units_results():
    asked = replace(NETWORK, method=Method(restarts=3), noise=Noise("gaussian"))
    units = fitting.plan(asked, None, []).units

    (batch,) = batches.batched(units, 1)
    together = batches.unbatched([result(assert_resumes_from_every_state(asked, batch))])

    assert len(units) == 3
    assert list(map(bits, together)) == [
        bits(result(list(fitting.advance(asked, u)))) for u in units
    ]

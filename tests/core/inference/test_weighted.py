"""Weighing points in pieces and in bounded memory."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from core import fitting
from core.analysis.expectations import expectation
from core.data import Units
from core.formula import parse
from core.functions import Network
from core.inference.weighted import importance
from core.inference.weighted import points as weighted
from core.problem import Family, Method, Noise, Prior
from tests.core.cases import problem as problem_of

X = np.linspace(-1, 2, 6)
FIXED = {"family": Family("linear"), "prior": Prior(precision=1.0), "noise": Noise("gaussian", 1.0)}
LINE = problem_of(X, np.sin(X), **FIXED)
GRID = Method("grid", lower=-3.0, upper=3.0, points=101)
DRAWS = Method("importance", proposal="prior", draws=10_000)
both_methods = pytest.mark.parametrize("method", [GRID, DRAWS], ids=["grid", "importance"])


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(weighted, "MOST_POINTS", 500)


def slope(fitted):
    members = [(fitted.posterior.members[0], Units(("x",), np.zeros(1), np.ones(1)), 1.0)]
    return expectation(members, parse("w[1]"), [1], np.random.default_rng(0))


@both_methods
@pytest.mark.usefixtures("little_room")
def test_pauses_change_nothing_and_states_stay_small(method):
    problem = replace(LINE, method=method)
    stage, results, steps = fitting.plan(problem, None, []), [], 0
    for state in stage.units:
        fraction = 0
        while fraction < 1:
            state, fraction, _ = next(fitting.advance(problem, state))
            steps += 1
            assert len(state["positions"]) <= 500
        results.append(state)

    paused = fitting.plan(problem, stage.carried, results).posterior.to_arrays()

    assert steps > 3 * len(stage.units) > 3
    for name, values in fitting.fit(problem).posterior.to_arrays().items():
        assert_array_equal(paused[name], values)


def test_a_thinned_grid_keeps_its_evidence_and_mode_and_owns_up_to_its_error(monkeypatch):
    problem = replace(
        LINE, data=LINE.data.take(slice(0)), method=replace(GRID, lower=-1.0, points=61)
    )
    whole = fitting.fit(problem)
    monkeypatch.setattr(weighted, "MOST_POINTS", 500)

    thinned = [fitting.fit(replace(problem, seed=seed)) for seed in range(60)]

    means, _, errors, *_ = np.transpose([slope(fitted) for fitted in thinned])
    scatter = np.sqrt(np.mean((means - slope(whole).mean) ** 2))
    assert scatter == pytest.approx(errors.mean(), rel=0.25)
    assert thinned[0].log_evidence == pytest.approx(whole.log_evidence, abs=1e-12)
    assert_array_equal(thinned[0].posterior.members[0].best, whole.posterior.members[0].best)
    assert "points_thinned" in {note.code for note in thinned[0].notes}
    assert "points_thinned" not in {note.code for note in whole.notes}


def test_pareto_k_from_the_heaviest_weights_is_that_of_all():
    from arviz_stats.base import array_stats

    log_weights = 0.6 * np.random.default_rng(0).exponential(size=50_000)

    found = importance.pareto_k(np.sort(log_weights)[-weighted.HEAVIEST :], len(log_weights))

    assert found == pytest.approx(array_stats.psislw(-log_weights, axis=-1)[1])
    assert found == pytest.approx(0.6, abs=0.15)


@pytest.mark.parametrize(("activation", "count"), [("tanh", 48), ("relu", 6), ("sigmoid", 6)])
def test_mirror_images_are_distinct_weights_of_one_function(activation, count):
    network = Network((1, 1), (3,), outputs=3, activation=activation)
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=network.size), rng.normal(size=(5, 2))

    orders, signs = network.symmetries()

    images = signs * weights[orders]
    assert len(np.unique(images, axis=0)) == count
    assert_allclose(network.values(images, x), [network.values(weights, x)] * count)

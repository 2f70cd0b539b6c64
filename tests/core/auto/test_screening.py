import numpy as np
import pytest
from scipy import stats

from core.auto import screening
from core.data import Units
from core.fitting import fit
from core.problem import Method
from tests.core.cases import codes, differences, problem

ROWS, NOISE = 100, 0.2


@pytest.fixture
def sparse(rng):
    """Of 15 inputs, three matter, and two of those have no linear effect."""
    x = rng.uniform(-1.7, 1.7, (ROWS + 500, 15))
    noise = NOISE * rng.normal(size=len(x))
    return x, np.sin(2 * x[:, 4]) + x[:, 7] * x[:, 12] + noise, noise


def test_screenings_gradient_matches_finite_differences(rng):
    x, y, logs = rng.normal(size=(12, 3)), rng.normal(size=12), rng.normal(-1, 1, 5)

    expected = differences(lambda point: screening._penalised(point, x, y)[0], logs)

    assert screening._penalised(logs, x, y)[1] == pytest.approx(expected, rel=1e-6)


def test_screening_keeps_the_inputs_that_matter(sparse):
    x, y, _ = sparse

    idle = screening.irrelevant_inputs(problem(x[:ROWS], y[:ROWS]))

    assert set(range(15)) - set(idle) == {4, 7, 12}


def test_nothing_is_screened_where_every_input_matters(rng):
    x = rng.normal(size=(ROWS, 8))

    assert screening.irrelevant_inputs(problem(x, rng.normal(x.sum(axis=1), NOISE))) == ()


@pytest.mark.parametrize("method", [Method(), Method("hmc", chains=2, warmup=100, draws=100)])
def test_irrelevant_inputs_cost_the_default_little(sparse, method):
    x, y, noise = sparse

    fitted = fit(problem(x[:ROWS], y[:ROWS], method=method))

    score = fitted.posterior.predict(x[ROWS:]).log_density(y[ROWS:]).mean()
    assert score > stats.norm(0, NOISE).logpdf(noise[ROWS:]).mean() - 0.5
    assert "features_screened" in codes(fitted)
    assert "on 3 of the 15 features" in fitted.chosen.reason


def test_a_screened_networks_weights_name_the_tables_inputs(sparse, rng):
    x, y, _ = sparse
    member = fit(problem(x[:ROWS], y[:ROWS])).posterior.members[0]
    network = member.model.function
    units = Units(tuple(map(str, range(15))), rng.normal(size=15), rng.uniform(1, 2, 15))

    raw = member.model.to_user_units(units, member.mode)

    named = dict(zip(member.names(units), raw, strict=True))
    row = units.centres + units.scales * x[0]
    by_name = named["b1[0]"] + sum(named.get(f"w1[{i},0]", 0) * row[i] for i in range(15))
    assert by_name == pytest.approx(
        network.design(x[:1])[:, 0] @ network.layers(member.mode)[0][:, 0]
    )

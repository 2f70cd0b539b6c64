import arviz
import numpy as np
import pytest

from tests.assortment import LINEAR, assorted
from tests.client import problem, rows_of


def fetch(client, model):
    path = f"/v1/models/{model['id']}/draws?count=2000"
    return client.get(path, headers={"Accept": "application/x-netcdf"})


@pytest.fixture
def opened(client, tmp_path):
    def open_draws(model):
        response = fetch(client, model)
        assert response.headers["content-type"] == "application/x-netcdf"
        (tmp_path / "draws.nc").write_bytes(response.content)
        return arviz.from_netcdf(tmp_path / "draws.nc")

    return open_draws


def test_the_file_holds_the_draws_of_the_json(client, opened):
    model = assorted(client, "hmc")
    drawn, posterior = client.read(model, "draws"), opened(model).posterior

    assert posterior["weights"].dims == ("chain", "draw", "weight")
    assert posterior["weight"].values.tolist() == drawn["names"]
    assert posterior["weights"].values.tolist() == drawn["draws"]
    assert posterior["noise_precision"].values.tolist() == drawn["noise_precision"]
    alpha = posterior["prior_precision"].sel(group="x")
    assert alpha.values.tolist() == drawn["prior_precision"]["x"]


@pytest.mark.parametrize("name", ["line", "metropolis", "grid", "importance"])
def test_arviz_summarises_the_exact_posterior_whatever_the_method(client, opened, name):
    exact = client.read(assorted(client, "line"), "posterior")

    summary = arviz.summary(opened(assorted(client, name)), round_to="none")

    assert summary.index.tolist() == ["weights[intercept]", "weights[x]"]
    assert summary["mean"].tolist() == pytest.approx(exact["mean"], abs=0.025)
    assert summary["sd"].tolist() == pytest.approx(exact["sd"], rel=0.1)
    assert (summary["ess_bulk"] > 300).all()


def test_any_name_survives(client, opened):
    a, b, y = np.random.default_rng(0).normal(size=(3, 12))
    model = client.fit(rows_of(**{"µg/m³": a, "chain": b, "y": y}), **LINEAR)

    assert opened(model).posterior["weight"].values.tolist() == ["intercept", "µg/m³", "chain"]


def test_hypotheses_have_no_draws(client):
    problem(fetch(client, assorted(client, "hypotheses")), 409)

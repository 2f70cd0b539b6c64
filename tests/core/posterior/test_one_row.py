import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.functions import GaussianProcess, Linear, Network
from core.likelihoods import Classification, Regression
from core.linalg.covariance import Dense
from core.model import Model
from core.posterior import Gaussian
from core.posterior.one_row import Predictor
from core.posterior.posterior import Posterior

SHAPES = [(3,), (), (2, 4), (5,), (3, 2)]
NOISES = [
    Regression(4.0),
    Regression(2.0, 5.0, True),
    Regression(9.0, 3.5),
    Regression(varying=True),
]


def blend(rng, likelihoods, activation):
    members = []
    for hidden in SHAPES:
        for likelihood in likelihoods:
            network = (Network if hidden else Linear)(
                (1, 1, 1), hidden, likelihood.outputs, activation
            )
            root = np.asfortranarray(np.tril(rng.normal(0, 0.1, (network.size, network.size))))
            model, mode = Model(network, likelihood), rng.normal(size=network.size)
            members.append(Gaussian(model, mode, Dense(root), np.ones(1), rng.choice([9, np.inf])))
    ones = (1.0, 1.0)
    process = GaussianProcess((0, 2), (), ones, ones, ones, ones, likelihoods[0].outputs)
    process = process._with_points(rng.normal(size=(4, 2)))
    own = rng.normal(size=process.size), Dense(np.eye(process.size) / 10), np.ones(3)
    members.append(Gaussian(Model(process, likelihoods[0]), *own))
    return Posterior(tuple(members), rng.dirichlet(np.ones(len(members))), ((),) * len(members))


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "relu"])
@pytest.mark.parametrize("noises", [NOISES, NOISES[::2]], ids=["varying", "constant"])
def test_one_row_of_numbers_agrees_with_the_members_one_by_one(noises, activation, monkeypatch):
    rng = np.random.default_rng(0)
    posterior, x = blend(rng, noises, activation), rng.normal(size=(1, 3))
    expected = posterior.predict(x)
    monkeypatch.delattr(Posterior, "predict")

    found = Predictor(posterior).predict(x)

    assert_allclose(found.moments(), expected.moments(), rtol=1e-10)
    assert_allclose(found.log_density(x[:, 0]), expected.log_density(x[:, 0]), rtol=1e-10)


@pytest.mark.parametrize("classes", [2, 4])
def test_one_row_of_classes_agrees_with_the_members_one_by_one(classes, monkeypatch):
    rng = np.random.default_rng(0)
    posterior, x = blend(rng, [Classification(classes)], "tanh"), rng.normal(size=(1, 3))
    expected = posterior.predict(x)
    monkeypatch.delattr(Posterior, "predict")

    found = Predictor(posterior).predict(x)

    assert_allclose(found.probabilities, expected.probabilities, rtol=1e-6)
    assert_allclose(found.disagreement(), expected.disagreement(), rtol=1e-6)

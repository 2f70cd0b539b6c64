import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from core.functions import Linear, Network
from tests.core.cases import LIKELIHOODS, differences, every_family, random_energy


@pytest.mark.parametrize(
    ("name", "activation"),
    [("tanh", np.tanh), ("sigmoid", expit), ("relu", lambda z: z * (z > 0))],
)
def test_weights_lie_layer_by_layer_with_the_biases_first(name, activation):
    rng = np.random.default_rng(0)
    network, w, x = Network((1, 1), (3,), 1, name), rng.normal(size=13), rng.normal(size=(5, 2))

    outputs = network.values(w, x)

    assert_allclose(outputs[0], w[9] + activation(w[:3] + x @ w[3:9].reshape(2, 3)) @ w[10:])


def test_a_polynomial_takes_each_inputs_own_powers():
    x = np.array([[2.0, 5.0]])

    assert Linear((3, 1)).design(x)[:, 0].tolist() == [1, 2, 4, 8, 5]
    assert Linear((1, 2), intercept=False).design(x)[:, 0].tolist() == [2, 5, 25]



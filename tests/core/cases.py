"""Small problems, every kind of model, and numerical derivatives."""

import io

import numpy as np
import pytest

from core.data import Data, Observations
from core.functions import Linear, Network
from core.inference.energy import Energy
from core.likelihoods import Classification, Regression
from core.model import Model
from core.problem import Problem

LIKELIHOODS = {
    "gaussian": Regression(2.5),
    "student_t": Regression(2.5, 4.0),
    "varying": Regression(2.5, varying=True),
    "varying student_t": Regression(2.5, 4.0, True),
    "floored": Regression(2.5, varying=True, floor=0.2),
    "floored student_t": Regression(2.5, 4.0, True, 0.2),
    "two classes": Classification(2),
    "three classes": Classification(3),
}
FAMILIES = {
    "linear": {"powers": (1, 1)},
    "no intercept": {"powers": (1, 1), "intercept": False},
    "polynomial": {"powers": (3, 1)},
    "one layer": {"powers": (1, 1), "hidden": (3,)},
    "an input left out": {"powers": (0, 1), "hidden": (3,)},
    "three layers": {"powers": (1, 1), "hidden": (2, 3, 2)},
} | {
    f"two {name} layers": {"powers": (1, 1), "hidden": (3, 2), "activation": name}
    for name in ("tanh", "sigmoid", "relu")
}
every_likelihood = pytest.mark.parametrize(
    "likelihood", LIKELIHOODS.values(), ids=list(LIKELIHOODS)
)
every_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))


def classes_of(likelihood):
    return getattr(likelihood, "classes", 0)


def targets(rng, likelihood, rows):
    classes = classes_of(likelihood)
    return rng.integers(classes, size=rows) if classes else rng.normal(size=rows)


def random_energy(family, likelihood, rows=11):
    """An energy on random rows, and weights at which to look at it."""
    rng = np.random.default_rng(0)
    network = (Network if family.get("hidden") else Linear)(outputs=likelihood.outputs, **family)
    x, y = rng.uniform(-1.5, 1.5, (rows, len(network.powers))), targets(rng, likelihood, rows)
    energy = Energy(
        Model(network, likelihood), x, Observations(y), rng.uniform(0.5, 2, network.size)
    )
    weights = [rng.normal(0, n**-0.5, n * units) for n, units in network.shapes]
    return energy, np.concatenate(weights)


def outputs_at(energy, weights):
    return energy.model.function.values(weights, energy.x)


def differences(function, point, step=1e-5):
    """Central differences, with the axis of `point` first."""
    moves = step * np.eye(len(point))
    return np.array([function(point + m) - function(point - m) for m in moves]) / (2 * step)


def problem(x, y, classes=0, likelihood=None, **choices):
    """Each column of x is a numeric feature: x0, x1 and so on."""
    x = x[:, None] if x.ndim == 1 else x
    inputs = tuple(range(x.shape[1]))
    names = tuple(f"x{i}" for i in inputs)
    data = Data(x, Observations(y), classes, names, inputs, (True,) * len(inputs))
    return Problem(data, likelihood or ("classes" if classes else "numbers"), **choices)


def sine(rows, noise=0.1):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, rows)
    return x, np.sin(2 * x) + noise * rng.normal(size=rows)


def codes(fitted):
    return {note.code for note in fitted.notes}


def saved(arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    file.seek(0)
    return dict(np.load(file))

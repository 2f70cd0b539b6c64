"""A curve as a function, alone and with groups: its derivatives, and what is stored of it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.data import Units
from core.functions.curves.equation import Equation, Parameter
from core.model import Model
from core.problem import Family, Noise
from tests.core.cases import differences, problem

X = np.tile(np.linspace(0.2, 3, 8), 6)
LEVEL = np.repeat(np.arange(6), 8)
UNITS = Units(("x",), np.zeros(1), np.ones(1), ())


def tuned(text, inputs, names, groups=0, **choices):
    y = 3 * np.exp(-X) + 1 + 0.05 * np.random.default_rng(0).normal(size=len(X))
    equation = Equation(text, inputs, tuple(map(Parameter, names)))
    asked = problem(X, y, family=Family("curve", equation=equation.pack()), **choices)
    if groups:
        data = replace(asked.data, x=np.column_stack([X, LEVEL]), groups=groups)
        asked = replace(asked, data=data)
    model = Model.build(asked)
    return asked, replace(model, function=model.function.tuned(asked, model.likelihood))


@pytest.mark.parametrize("groups", [0, 6])
def test_derivatives_names_and_storage(groups, rng):
    noise = Noise("heteroscedastic")
    asked, model = tuned("a*exp(-k*x) + c", (-1, -1, 0, -1), "akc", groups, noise=noise)
    function, x = model.function, asked.x
    weights = rng.normal(0, 0.5, function.size)

    outputs, pullback = function.linearise(weights, x)

    jacobian = pullback(function.each_output(len(x))).dense()
    assert_allclose(jacobian, differences(lambda w: function.values(w, x), weights), atol=1e-7)
    assert_allclose(function.values(np.array([weights, weights]), x), [outputs, outputs])
    assert len(model.prior(asked).index) == len(set(model.weight_names(UNITS))) == function.size
    assert Model.unpack(model.pack()) == model


def test_a_groups_effects_are_shifts_of_the_parameters(rng):
    asked, model = tuned(
        "top*exp(-k*x) + low*(1 - exp(-k*x))", (-1, -1, 0, -1), ["top", "k", "low"], 6
    )
    function = model.function
    weights = function.start(asked, None, rng) + 1e-5 * rng.normal(size=function.size)

    named = dict(zip(model.weight_names(UNITS), model.to_user_units(UNITS, weights), strict=True))

    # The formula can shift as a whole, so it needs no intercept beside its parameters.
    assert {name.partition("[")[0] for name in named} == {"top", "k", "low"}
    top, k, low = (
        named[name] + np.array([named[f"{name}[group={level}]"] for level in LEVEL])
        for name in ("top", "k", "low")
    )
    exact = top * np.exp(-k * X) + low * (1 - np.exp(-k * X))
    assert_allclose(function.values(weights, asked.x)[0], exact, atol=1e-7, rtol=0)

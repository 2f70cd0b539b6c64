"""What linear models and networks share: dense layers over powers of the inputs.

Weights are one flat vector: layer after layer, each a (fan-in, units) matrix in row order whose
first row is the biases.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from math import comb
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit

from core.data import Data, Units
from core.functions.function import Bound, Function, Pullback
from core.functions.priors import PINNED_PRECISION, Group, WeightPrior
from core.likelihoods import Likelihood
from core.linalg.jacobian import Jacobian
from core.problem import Family, Problem
from core.values import Array

# An intercept is all but free: the target was centred on these same rows, so its weight is near
# zero by construction, and that is no evidence that it is known.
INTERCEPT_VARIANCE = 100.0


class Activation(NamedTuple):
    """A function of z, and its first two derivatives as functions of its own value."""

    value: Callable[..., Array]
    derivative: Callable[[Array], Array]
    second_derivative: Callable[[Array], Array]


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda a: 1 - a * a, lambda a: -2 * a * (1 - a * a)),
    "sigmoid": Activation(expit, lambda a: a * (1 - a), lambda a: a * (1 - a) * (1 - 2 * a)),
    "relu": Activation(partial(np.maximum, 0.0), np.sign, np.zeros_like),
}


@dataclass(frozen=True)
class Layered(Function):
    """`powers[i]` is the highest power taken of input i, or 0 to leave it out.

    With interactions, `features` has each input's feature, and the design ends with the products of
    the `pairs` of inputs from different ones.
    """

    compiled: ClassVar[bool] = True

    powers: tuple[int, ...]
    hidden: tuple[int, ...] = ()
    outputs: int = 1
    activation: str = "tanh"
    intercept: bool = True
    features: tuple[int, ...] = ()

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        powers = tuple(
            0 if i in family.left_out else family.degree if numeric else 1
            for i, numeric in enumerate(data.numeric)
        )
        features = data.input_features * family.interactions
        return cls(powers, family.hidden, outputs, family.activation, family.intercept, features)

    @cached_property
    def family(self) -> Family:
        left_out = tuple(i for i, top in enumerate(self.powers) if not top)
        degree = max([1, *self.powers])
        shape = self.kind, degree, self.hidden, self.activation, self.intercept, left_out
        return Family(*shape, interactions=bool(self.features))

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        first = self.intercept + sum(self.powers) + len(self.pairs)
        fan_in = [first, *(units + 1 for units in self.hidden)]
        return list(zip(fan_in, [*self.hidden, self.outputs], strict=True))

    @cached_property
    def terms(self) -> list[tuple[int, int]]:
        """The (input, power) of each row of the design after the constant."""
        return [(i, power + 1) for i, top in enumerate(self.powers) for power in range(top)]

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        used = [i for i in range(len(self.features)) if self.powers[i]]
        return [(i, j) for i, j in combinations(used, 2) if self.features[i] != self.features[j]]

    @cached_property
    def factors(self) -> list[tuple[int, ...]]:
        """The inputs that each row of the design after the constant is made from."""
        return [*((i,) for i, _ in self.terms), *self.pairs]

    def design(self, x: Array) -> Array:
        """The first layer's (fan-in, rows) input, for x of (rows, inputs)."""
        design = np.ones((self.shapes[0][0], len(x)))
        if set(self.powers) == {1}:
            design[int(self.intercept) :][: x.shape[1]] = x.T
        else:
            for row, (i, power) in enumerate(self.terms, int(self.intercept)):
                design[row] = x[:, i] if power == 1 else design[row - 1] * x[:, i]
        for row, (i, j) in enumerate(self.pairs, len(design) - len(self.pairs)):
            design[row] = x[:, i] * x[:, j]
        return design

    def _forward(self, matrices: list[Array], design: Array) -> tuple[list[Array], Array]:
        """Each layer's input, constant included, and the outputs."""
        inputs, activation = [design], ACTIVATIONS[self.activation].value
        for matrix in matrices[:-1]:
            *lead, _, units = matrix.shape
            active = np.empty((*lead, units + 1, design.shape[1]), design.dtype)
            active[..., 0, :] = 1
            activation(matrix.mT @ inputs[-1], out=active[..., 1:, :])
            inputs.append(active)
        return inputs, matrices[-1].mT @ inputs[-1]

    def values(self, weights: Array, x: Array) -> Array:
        return self._forward(self.layers(weights), self.design(x))[1]

    def linearise(self, weights: Array, x: Array) -> tuple[Array, Pullback]:
        return self.bound(x)(weights)

    def bound(self, x: Array, dtype: type = np.float64) -> Bound:
        design: Array = self.design(x).astype(dtype, copy=False)
        derivative = ACTIVATIONS[self.activation].derivative

        def linearise(weights: Array) -> tuple[Array, Pullback]:
            matrices = self.layers(weights.astype(dtype, copy=False))
            inputs, outputs = self._forward(matrices, design)

            def backpropagate(seeds: Array) -> Jacobian:
                deltas: list[Array] = [seeds.astype(dtype, copy=False)]
                for matrix, active in zip(matrices[:0:-1], inputs[:0:-1], strict=True):
                    # NumPy multiplies matrices slowly where their inner size is 1.
                    product = np.multiply if matrix.shape[-1] == 1 else np.matmul
                    deltas.append(product(matrix[..., 1:, :], deltas[-1]))
                    deltas[-1] *= derivative(active[..., 1:, :])
                return Jacobian(inputs, deltas[::-1])

            return outputs.astype(float, copy=False), backpropagate

        return linearise

    def hessian_product(
        self, weights: Array, x: Array, gradient: Array, hessian: Array
    ) -> Callable[[Array], Array]:
        """Exact, by differentiating backpropagation (Pearlmutter 1994)."""
        _, first, second = ACTIVATIONS[self.activation]
        inputs = self._forward(matrices := self.layers(weights), self.design(x))[0]

        def times(direction: Array) -> Array:
            moves = self.layers(direction)
            sums = [moves[0].T @ inputs[0]]
            for matrix, move, active in zip(matrices[1:], moves[1:], inputs[1:], strict=True):
                sums.append(move.T @ active + matrix[1:].T @ (first(active[1:]) * sums[-1]))
            product = np.empty(self.size)
            delta, moved = gradient, np.einsum("klr,lr->kr", hessian, sums[-1])
            for layer, out in reversed(list(enumerate(self.layers(product)))):
                out[:] = inputs[layer] @ moved.T
                if layer:
                    active, matrix = inputs[layer][1:], matrices[layer][1:]
                    rate, back = first(active), matrix @ delta
                    out[1:] += (rate * sums[layer - 1]) @ delta.T
                    moved = rate * (matrix @ moved + moves[layer][1:] @ delta)
                    moved += second(active) * sums[layer - 1] * back
                    delta = rate * back
            return product

        return times

    def unscaled(self, weights: Array, units: Units, centre: float, scale: float) -> Array:
        # The binomial theorem rewrites powers of standardised inputs as powers of raw ones.
        matrix = np.eye(self.shapes[0][0])
        for column, (i, power) in enumerate(self.terms, int(self.intercept)):
            shift = -units.centres[i] / units.scales[i]
            for lower in range(1, power + 1):
                term = comb(power, lower) * shift ** (power - lower) / units.scales[i] ** lower
                matrix[column - power + lower, column] = term
            if self.intercept:
                matrix[0, column] = shift**power
        firsts = self.intercept + np.cumsum([0, *self.powers])
        for column, (i, j) in enumerate(self.pairs, len(matrix) - len(self.pairs)):
            (a, b), product = units.centres[[i, j]], units.scales[i] * units.scales[j]
            matrix[[column, firsts[i], firsts[j]], column] = np.array([1, -b, -a]) / product
            matrix[0, column] += self.intercept * a * b / product
        result = np.array(weights, dtype=float, order="C")
        layers = self.layers(result)
        layers[0][:] = matrix @ layers[0]
        layers[-1][..., 0] *= scale
        layers[-1][..., 0, 0] += centre * self.intercept
        return result

    def prior(self, problem: Problem, likelihood: Likelihood) -> WeightPrior:
        found: dict[Group, int] = {}
        index = []
        for layer, (fan_in, units) in enumerate(self.shapes):
            for row in range(fan_in):
                # Only units 0 and 1 can have a group of their own.
                own = (
                    self._group(problem, likelihood, layer, row, u) for u in range(min(units, 2))
                )
                numbers = [found.setdefault(group, len(found)) for group in own]
                index += numbers + numbers[-1:] * (units - len(numbers))
        return WeightPrior.of(list(found), index, likelihood.pooling)

    def _group(
        self, problem: Problem, likelihood: Likelihood, layer: int, row: int, unit: int
    ) -> Group:
        """The group of the weight from `row` of a layer's input (row 0 is any bias) to `unit`."""
        prior, last = problem.prior, layer == len(self.hidden)
        bias = self.intercept and row == 0
        fan_in = max(1, self.shapes[layer][0] - self.intercept)
        scale = problem.target_variance if last else 1.0
        # A linear model's evidence has no runaway optimum, so it is maximised without a hyperprior.
        role = "exact" if self.linear else "layer"
        of_noise = last and unit >= likelihood.mean_outputs
        if of_noise and bias:
            # β sets the level of the noise. A free bias would only trade against it, and mix
            # slowly.
            return Group("noise bias", 1.0, "noise", fixed=problem.rows + 1.0)
        if prior.precision is not None:
            return Group("all", 1.0, fixed=prior.precision)
        if of_noise:
            return Group("noise", 0.5 / fan_in, "noise")
        if prior.flat:
            pinned = likelihood.shift_invariant and unit == 0
            return Group("first class" if pinned else "all", 1.0, fixed=PINNED_PRECISION * pinned)
        if prior.groups == "single":
            return Group("all", scale / fan_in if self.linear else 0.1, role)
        if bias:
            intercept = Group("intercept", INTERCEPT_VARIANCE * scale, "intercept")
            return intercept if last else Group(f"b{layer + 1}", 0.5)
        if layer == 0 and prior.groups == "input":
            features = (problem.data.input_features[i] for i in self.factors[row - self.intercept])
            name = "*".join(problem.data.feature_names[feature] for feature in features)
            return Group(name, 0.5 * scale / fan_in, "input")
        return Group(f"w{layer + 1}", 0.5 * scale / fan_in, role)

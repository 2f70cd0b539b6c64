"""Dense networks and their derivatives. Linear and polynomial models have no hidden layer.

Weights are one flat vector: layer after layer, each a (fan-in, units) matrix in row order whose
first row is the biases. Rows of data run along the last axis of every array here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from core.values import Array


class Activation(NamedTuple):
    """A function of z, and its first two derivatives as functions of its own value."""

    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    bend: Callable[[Array], Array]


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda a: 1 - a * a, lambda a: -2 * a * (1 - a * a)),
    "sigmoid": Activation(expit, lambda a: a * (1 - a), lambda a: a * (1 - a) * (1 - 2 * a)),
    "relu": Activation(lambda z: np.maximum(z, 0), np.sign, np.zeros_like),
}


@dataclass(frozen=True)
class Network:
    """`powers[i]` is the highest power taken of input i, or 0 to leave it out. Only a network
    without hidden layers may lack an `intercept`."""

    powers: tuple[int, ...]
    hidden: tuple[int, ...] = ()
    outputs: int = 1
    activation: str = "tanh"
    intercept: bool = True

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        fan_in = [sum(self.powers) + self.intercept, *(units + 1 for units in self.hidden)]
        return list(zip(fan_in, [*self.hidden, self.outputs], strict=True))

    @cached_property
    def spans(self) -> list[slice]:
        """Where each layer lies in the flat weights."""
        ends = np.cumsum([0, *(rows * units for rows, units in self.shapes)]).tolist()
        return [slice(ends[i], ends[i + 1]) for i in range(len(self.shapes))]

    @property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    @cached_property
    def terms(self) -> list[tuple[int, int]]:
        """The (input, power) of each row of the design after the constant."""
        return [(i, power + 1) for i, top in enumerate(self.powers) for power in range(top)]

    @cached_property
    def idle(self) -> tuple[int, ...]:
        """The inputs that are left out."""
        return tuple(i for i, top in enumerate(self.powers) if not top)

    def layers(self, weights: Array) -> list[Array]:
        """Views of (..., size) weights as (..., fan-in, units) matrices."""
        return [
            weights[..., span].reshape(*weights.shape[:-1], *shape)
            for span, shape in zip(self.spans, self.shapes, strict=True)
        ]

    def design(self, x: Array) -> Array:
        """The first layer's (fan-in, rows) input, for x of (rows, inputs)."""
        design = np.ones((self.shapes[0][0], len(x)))
        if set(self.powers) == {1}:
            design[int(self.intercept) :] = x.T
        else:
            for row, (i, power) in enumerate(self.terms, int(self.intercept)):
                design[row] = x[:, i] if power == 1 else design[row - 1] * x[:, i]
        return design

    def forward(self, weights: Array, design: Array) -> tuple[list[Array], Array]:
        """Each layer's input, constant included, and the (..., outputs, rows) outputs.

        Leading axes of `weights` evaluate many networks at once.
        """
        *inner, last = self.layers(weights)
        inputs = [design]
        for matrix in inner:
            active = np.empty((*weights.shape[:-1], matrix.shape[-1] + 1, design.shape[-1]))
            active[..., 0, :] = 1
            active[..., 1:, :] = ACTIVATIONS[self.activation].value(matrix.mT @ inputs[-1])
            inputs.append(active)
        return inputs, last.mT @ inputs[-1]

    def backward(self, weights: Array, inputs: list[Array], seed: Array) -> list[Array]:
        """Carry a (..., outputs, rows) derivative back to each layer's (..., units, rows) sums."""
        slope = ACTIVATIONS[self.activation].slope
        deltas = [seed]
        for matrix, active in zip(self.layers(weights)[:0:-1], inputs[:0:-1], strict=True):
            deltas.append((matrix[1:] @ deltas[-1]) * slope(active[1:]))
        return deltas[::-1]

    def gradient(self, inputs: list[Array], deltas: list[Array]) -> Array:
        """The derivative by the weights, summed over rows."""
        return np.concatenate([(a @ d.T).ravel() for a, d in zip(inputs, deltas, strict=True)])

    def jacobian(self, inputs: list[Array], deltas: list[Array]) -> Array:
        """The (size, seeds, rows) derivatives by the weights, for (seeds, units, rows) deltas."""
        seeds, _, rows = deltas[0].shape
        jacobian = np.empty((self.size, seeds, rows), deltas[0].dtype)
        for span, shape, active, delta in zip(self.spans, self.shapes, inputs, deltas, strict=True):
            out = jacobian[span].reshape(*shape, seeds, rows)
            np.multiply(active[:, None, None], delta.swapaxes(0, 1), out=out)
        return jacobian

    def hessian_product(
        self, weights: Array, inputs: list[Array], slope: Array, bend: Array, direction: Array
    ) -> Array:
        """The Hessian of a loss times `direction`, by differentiating backpropagation.

        `slope` (outputs, rows) and `bend` (outputs, outputs, rows) are the loss's derivatives by
        the outputs. Pearlmutter 1994.
        """
        activation = ACTIVATIONS[self.activation]
        matrices, moves = self.layers(weights), self.layers(direction)
        sums = [moves[0].T @ inputs[0]]
        for matrix, move, active in zip(matrices[1:], moves[1:], inputs[1:], strict=True):
            sums.append(move.T @ active + matrix[1:].T @ (activation.slope(active[1:]) * sums[-1]))

        product = np.empty(self.size)
        delta, moved = slope, np.einsum("klr,lr->kr", bend, sums[-1])
        for layer, out in reversed(list(enumerate(self.layers(product)))):
            out[:] = inputs[layer] @ moved.T
            if layer:
                active, matrix = inputs[layer][1:], matrices[layer][1:]
                rate, back = activation.slope(active), matrix @ delta
                out[1:] += (rate * sums[layer - 1]) @ delta.T
                moved = rate * (matrix @ moved + moves[layer][1:] @ delta)
                moved += activation.bend(active) * sums[layer - 1] * back
                delta = rate * back
        return product

    def sensitivity(self, weights: Array, x: Array) -> Array:
        """The (outputs, inputs, rows) derivatives of the outputs by the inputs."""
        inputs, _ = self.forward(weights, self.design(x))
        first = self.backward(weights, inputs, self.unit_seeds(len(x)))[0]
        by_term = self.layers(weights)[0][int(self.intercept) :] @ first
        result = np.zeros((self.outputs, len(self.powers), len(x)))
        for row, (i, power) in enumerate(self.terms):
            result[:, i] += by_term[:, row] * power * x[:, i] ** (power - 1)
        return result

    def unit_seeds(self, rows: int) -> Array:
        """Seeds for `backward` that pick out each output in turn."""
        return np.repeat(np.eye(self.outputs)[:, :, None], rows, axis=2)

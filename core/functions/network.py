"""Dense networks with at least one hidden layer."""

import math
from itertools import permutations, product

import numpy as np

from core.data import Units
from core.functions.function import Function
from core.functions.layered import Layered
from core.preprocessing.outliers import winsorised_columns
from core.problem import Problem
from core.values import Array

# The most hidden units whose every order and sign is listed: 48 mirror images of a mode.
MIRRORED_UNITS = 3


@Function.register
class Network(Layered):
    kind = "network"
    identified = False
    dtype = np.float32

    def start(self, problem: Problem, offset: float | None, rng: np.random.Generator) -> Array:
        """Random weights that leave the units unsaturated."""
        weights = np.zeros(self.size)
        layers = self.layers(weights)
        for layer in layers:
            layer[:] = rng.standard_normal(layer.shape) / math.sqrt(len(layer))
        layers[-1] *= 0.3 * math.sqrt(problem.target_variance)
        if "spread" not in problem.memo:
            sample = winsorised_columns(problem.x[:: max(1, problem.rows // 2000)])
            problem.memo["spread"] = np.array([sample.mean(axis=0), sample.std(axis=0)])
        mean, sd = np.delete(problem.memo["spread"], self.family.left_out, axis=1)
        layers[0][1:] /= np.maximum(sd, 1)[:, None]
        layers[0][0] -= mean @ layers[0][1:]
        if offset is not None:
            layers[-1][0, 0] = offset
        return weights

    def mirrored(self, weights: Array) -> Array:
        result = weights.copy()
        result[..., self.spans[-1]] *= -1
        return result

    def symmetries(self) -> tuple[Array, Array] | None:
        if len(self.hidden) > 1 or (units := self.hidden[0]) > MIRRORED_UNITS:
            return None
        flips = (1, -1) if self.activation == "tanh" else (1,)
        orders, signs = [], []
        for shuffle, flip in product(permutations(range(units)), product(flips, repeat=units)):
            orders.append(np.arange(self.size))
            into, out = self.layers(orders[-1])
            into[:], out[1:] = into[:, shuffle], out[1:][list(shuffle)]
            signs.append(np.ones(self.size))
            into, out = self.layers(signs[-1])
            into[:], out[1:] = flip, np.array(flip)[:, None]
        return np.array(orders), np.array(signs)

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        sources = [[i for i, _ in self.terms], *map(range, self.hidden)]
        return [
            f"b{layer}[{j}]" if i is None else f"w{layer}[{i},{j}]"
            for layer, (_, count) in enumerate(self.shapes, 1)
            for i in (None, *sources[layer - 1])
            for j in range(count)
        ]

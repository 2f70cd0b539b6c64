"""Gaussian priors over groups of weights, and how each group's precision α is learned."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.families.network import Network
from core.problem import Problem
from core.values import Array

# Softmax ignores a shift of all outputs, so a flat prior holds the first class's weights at zero.
PINNED_PRECISION = 1e14
# An intercept is all but free: the target was centred on these same rows, so its weight is near
# zero by construction, and that is no evidence that it is known.
INTERCEPT_VARIANCE = 100.0
# Each input's α is drawn towards the α of all inputs together, as if by this many weights.
# A label says less about relevance than a number does, so classes pool harder.
POOLING, CLASS_POOLING = 0.3, 2.0
# A network's other groups count one extra weight of this squared size, which bounds their α.
TYPICAL_SQUARE = 0.1


class Group(NamedTuple):
    """A learned α has the hyperprior Gamma(½, rate `variance`/2); `fixed` overrides it."""

    name: str
    variance: float
    role: str = "layer"
    fixed: float | None = None


@dataclass(frozen=True, eq=False)
class WeightPrior:
    """Weight i is N(0, 1/α[index[i]]); α = 0 is flat. The other arrays have one entry a group."""

    names: tuple[str, ...]
    index: Array
    start: Array
    free: Array
    variance: Array
    roles: Array
    pooling: float

    @property
    def proper(self) -> bool:
        return bool((self.start > 0).all())

    def total(self, values: Array) -> Array:
        """Sum one value a weight over each group."""
        return np.bincount(self.index, weights=values, minlength=len(self.names))

    def determined(self, precision: Array, posterior_variance: Array) -> Array:
        """γ: how many of each group's weights the data, and not the prior, determine."""
        return self.total(np.clip(1 - precision[self.index] * posterior_variance, 0, 1))

    def update(self, precision: Array, weights: Array, determined: Array) -> Array:
        """MacKay's α ← γ/‖w‖² (1992), with the hyperprior as extra weights of typical size."""
        squares = self.total(weights * weights)
        count = np.where(self.roles == "exact", 1e-12, 1.0)
        typical = np.where(self.roles == "intercept", self.variance, TYPICAL_SQUARE)
        inputs = self.roles == "input"
        count[inputs] = self.pooling
        typical[inputs] = (squares[inputs].sum() + 0.01) / (determined[inputs].sum() + 0.1)
        typical[self.roles == "exact"] = 1e-6
        learned = (determined + count) / (squares + count * typical)
        return np.where(self.free, learned, precision)


def _group(problem: Problem, network: Network, layer: int, row: int, unit: int) -> Group:
    """The group of the weight from `row` of a layer's input (row 0 is any bias) to `unit`."""
    prior, last = problem.prior, layer == len(network.hidden)
    bias = network.intercept and row == 0
    fan_in = max(1, network.shapes[layer][0] - network.intercept)
    scale = problem.target_variance if last else 1.0
    # A linear model's evidence has no runaway optimum to be kept from, so it is maximised as it is.
    role = "layer" if network.hidden else "exact"
    of_noise = last and unit == 1 and not problem.classes
    if of_noise and bias:
        # β sets the level of the noise. A free bias would only trade against it, and mix slowly.
        return Group("noise bias", 1.0, "noise", fixed=problem.rows + 1.0)
    if prior.precision is not None:
        return Group("all", 1.0, fixed=prior.precision)
    if of_noise:
        return Group("noise", 0.5 / fan_in, "noise")
    if prior.flat:
        pinned = problem.classes > 2 and unit == 0
        return Group("first class" if pinned else "all", 1.0, fixed=PINNED_PRECISION * pinned)
    if prior.groups == "single":
        return Group("all", scale / fan_in if not network.hidden else 0.1, role)
    if bias:
        intercept = Group("intercept", INTERCEPT_VARIANCE * scale, "intercept")
        return intercept if last else Group(f"b{layer + 1}", 0.5)
    if layer == 0 and prior.groups == "input":
        feature = problem.input_features[network.terms[row - network.intercept][0]]
        return Group(problem.feature_names[feature], 0.5 * scale / fan_in, "input")
    return Group(f"w{layer + 1}", 0.5 * scale / fan_in, role)


def build_prior(problem: Problem, network: Network) -> WeightPrior:
    found: dict[Group, int] = {}
    index = []
    for layer, (fan_in, units) in enumerate(network.shapes):
        for row in range(fan_in):
            # Only units 0 and 1 can have a group of their own.
            kinds = [_group(problem, network, layer, row, unit) for unit in range(min(units, 2))]
            numbers = [found.setdefault(group, len(found)) for group in kinds]
            index += numbers + numbers[-1:] * (units - len(numbers))
    own = {group.name for group in found if group.role != "input"}
    start = [1 / max(g.variance, 1.0) if g.fixed is None else g.fixed for g in found]
    return WeightPrior(
        names=tuple(
            f"feature {g.name}" if g.role == "input" and g.name in own else g.name for g in found
        ),
        index=np.array(index, dtype=np.int64),
        start=np.array(start),
        free=np.array([group.fixed is None for group in found]),
        variance=np.array([group.variance for group in found]),
        roles=np.array([group.role for group in found]),
        pooling=CLASS_POOLING if problem.classes else POOLING,
    )

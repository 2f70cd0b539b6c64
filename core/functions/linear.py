"""Linear and polynomial functions: one layer."""

import numpy as np

from core.data import Units
from core.functions.function import Function
from core.functions.layered import Layered
from core.values import Array


@Function.register
class Linear(Layered):
    kind = "linear"
    linear = True
    slopes_by_group = True

    def involved_inputs(self, direction: Array) -> list[int]:
        sizes = np.abs(direction[int(self.intercept) :])
        large = sizes > 0.01 * sizes.max(initial=0)
        return sorted({i for k in np.flatnonzero(large) for i in self.factors[k]})

    def weight_names(self, units: Units, suffixes: list[str]) -> list[str]:
        terms = ["intercept"] * self.intercept + [
            units.input_names[i] + (f"^{power}" if power > 1 else "") for i, power in self.terms
        ]
        terms += [f"{units.input_names[i]}*{units.input_names[j]}" for i, j in self.pairs]
        return [term + suffix for term in terms for suffix in suffixes]


@Function.register
class Polynomial(Linear):
    kind = "polynomial"

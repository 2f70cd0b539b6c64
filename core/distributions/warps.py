"""Monotone maps from the latent scale, on which a model is fitted, to the target's own."""

import math
from dataclasses import dataclass, replace

import numpy as np

from core.data import Observations
from core.distributions.distribution import Distribution
from core.parts import Part
from core.values import Array


@dataclass(frozen=True)
class Warp(Part):
    """y = centre + scale·z."""

    kind = "none"

    centre: float = 0.0
    scale: float = 1.0

    @property
    def affine(self) -> bool:
        return True

    def observe(self, target: Observations) -> Observations:
        """The same observations on the latent scale."""
        return replace(target, y=(target.y - self.centre) / self.scale)

    def log_jacobian(self, target: Observations) -> Array:
        """ln dz/dy for each row."""
        return np.full(len(target), -math.log(self.scale))

    def forward(self, z: Array) -> Array:
        return self.centre + self.scale * z

    def apply(self, latent: Distribution) -> Distribution:
        return latent.rescaled(self.centre, self.scale)


Warp.register(Warp)

"""Monotone maps from the latent scale z, on which a model is fitted, to the target's own.

u = centre + scale·z is the target as its transform gives it, such as its log.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, logit

from core.data import Observations
from core.distributions.distribution import Distribution
from core.distributions.outcomes import Outcome
from core.parts import Part
from core.preprocessing.scaling import centre_and_scale
from core.values import Array


@dataclass(frozen=True)
class Warp(Part):
    """No transform: y* = u. Others bend on the scale of `size`.

    Past y* = `cap` every transform goes on as a straight line. That keeps the mean finite under
    heavy tails, and the error bars of a sane size far from the data.
    """

    kind = "none"
    # Whether y* grows so fast with u, short of a `cap`, that a Student-t has no mean.
    explosive: ClassVar[bool] = False

    centre: float = 0.0
    scale: float = 1.0
    outcome: Outcome = Outcome()  # noqa: RUF009 (it is immutable)
    size: float = 1.0
    cap: float = math.inf

    def _transform(self, y: Array) -> Array:
        return y

    def _inverse(self, u: Array) -> Array:
        return u

    def _derivative(self, y: Array) -> Array:
        """du/dy*."""
        return np.ones_like(y)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return super().from_json(fields | {"outcome": Outcome(**fields.get("outcome", {}))})

    @property
    def affine(self) -> bool:
        """Whether the target is centre + scale·z, whatever z is."""
        return self.kind == Warp.kind and self.outcome.kind == "real" and not self.outcome.step

    @property
    def needs_light_tails(self) -> bool:
        return self.explosive and self.cap == math.inf

    def latent(self, y: Array) -> Array:
        """z for values of y*; −∞ or ∞ beyond those that the transform reaches."""
        with np.errstate(all="ignore"):
            u = self._transform(np.minimum(y, self.cap))
            if self.cap < math.inf:
                u = u + np.maximum(y - self.cap, 0) * self._derivative(np.array(self.cap))
        return np.asarray((u - self.centre) / self.scale)

    def forward(self, z: Array) -> Array:
        """y* for values of z."""
        u = self.centre + self.scale * z
        if self.cap == math.inf:
            return self._inverse(u)
        cap = np.array(self.cap)
        top = self._transform(cap)
        return np.asarray(
            self._inverse(np.minimum(u, top)) + np.maximum(u - top, 0) / self._derivative(cap)
        )

    def slope(self, y: Array) -> Array:
        """dz/dy*."""
        with np.errstate(all="ignore"):
            return self._derivative(np.minimum(y, self.cap)) / self.scale

    def observe(self, target: Observations) -> Observations:
        """The same observations on the latent scale. An interval's `y` is its middle or its end."""
        below, above = self.outcome.intervals(target)
        lower, upper = self.latent(below), self.latent(above)
        low, high = np.where(lower > -np.inf, lower, upper), np.where(upper < np.inf, upper, lower)
        with np.errstate(invalid="ignore"):
            y = np.where(low == high, low, (low + high) / 2)
        known = None if target.known_sd is None else target.known_sd * self.slope(target.y)
        y = np.where(np.isinf(low), 0.0, y)
        return (
            Observations(y, known_sd=known)
            if (below == above).all()
            else Observations(y, lower, upper, known)
        )

    def log_jacobian(self, target: Observations) -> Array:
        """What each row's log-likelihood gains from the latent scale to the target's."""
        below, above = self.outcome.intervals(target)
        with np.errstate(all="ignore"):
            per_width = np.where(self.outcome.rounded(target), -np.log(above - below), 0.0)
            return np.where(below == above, np.log(self.slope(below)), per_width)

    def standardised(self, target: Observations, centred: bool) -> Self:
        """With the centre and scale of these rows."""
        centre, scale = centre_and_scale(replace(self, centre=0.0, scale=1.0).observe(target).y)
        return replace(self, centre=centre * centred, scale=scale)

    def apply(self, latent: Distribution) -> Distribution:
        from core.distributions.warped import Warped

        return latent.rescaled(self.centre, self.scale) if self.affine else Warped.of(latent, self)


Warp.register(Warp)


@Warp.register
class Log(Warp):
    """u = ln(y* + size)."""

    kind = "log"
    explosive = True

    def _transform(self, y: Array) -> Array:
        return np.asarray(np.log(np.maximum(y + self.size, 0)))

    def _inverse(self, u: Array) -> Array:
        return np.asarray(np.exp(np.minimum(u, 300)) - self.size)

    def _derivative(self, y: Array) -> Array:
        return 1 / (y + self.size)


@Warp.register
class SquareRoot(Warp):
    """u = √(y* + size), and its mirror image below that."""

    kind = "sqrt"

    def _transform(self, y: Array) -> Array:
        return np.asarray(np.sign(y + self.size) * np.sqrt(np.abs(y + self.size)))

    def _inverse(self, u: Array) -> Array:
        return np.asarray(u * np.abs(u) - self.size)

    def _derivative(self, y: Array) -> Array:
        return np.asarray(0.5 / np.sqrt(np.abs(y + self.size)))


@Warp.register
class Softplus(Warp):
    """y* = size·ln(1 + eᵘ): a log well below `size`, and a straight line well above it."""

    kind = "softplus"

    def _transform(self, y: Array) -> Array:
        ratio = np.maximum(y, 0) / self.size
        return np.asarray(ratio + np.log(-np.expm1(-ratio)))

    def _inverse(self, u: Array) -> Array:
        return np.asarray(self.size * (np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u)))))

    def _derivative(self, y: Array) -> Array:
        return np.asarray(-1 / (self.size * np.expm1(-y / self.size)))


@Warp.register
class Logit(Warp):
    """The log odds of y* in the outcome's range, which is first widened by `size` at each end."""

    kind = "logit"

    @property
    def _range(self) -> tuple[float, float]:
        return (
            self.outcome.lower - self.size,
            self.outcome.upper - self.outcome.lower + 2 * self.size,
        )

    def _transform(self, y: Array) -> Array:
        start, width = self._range
        return np.asarray(logit(((y - start) / width).clip(0, 1)))

    def _inverse(self, u: Array) -> Array:
        start, width = self._range
        return np.asarray(start + width * expit(u))

    def _derivative(self, y: Array) -> Array:
        start, width = self._range
        return 1 / (y - start) + 1 / (start + width - y)

"""Predictive distributions of the target, for a block of rows."""

from core.distributions.classes import ClassMixture
from core.distributions.distribution import Distribution, union
from core.distributions.mixture import Mixture

__all__ = ["ClassMixture", "Distribution", "Mixture", "union"]

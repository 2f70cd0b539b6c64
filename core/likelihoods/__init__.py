"""Likelihoods: how the target depends on a function's outputs."""

from core.likelihoods.classes import Classification
from core.likelihoods.likelihood import Likelihood
from core.likelihoods.numbers import Regression

__all__ = ["Classification", "Likelihood", "Regression"]

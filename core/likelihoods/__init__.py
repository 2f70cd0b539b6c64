"""Likelihoods: how the target depends on a function's outputs."""

from core.likelihoods.classes import Classification
from core.likelihoods.intervals import Intervals
from core.likelihoods.likelihood import Likelihood
from core.likelihoods.numbers import Regression
from core.likelihoods.ordinal import Ordinal

__all__ = ["Classification", "Intervals", "Likelihood", "Ordinal", "Regression"]

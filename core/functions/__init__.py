"""Functions from inputs and weights to a likelihood's outputs."""

from core.functions.function import Function
from core.functions.grouped import Grouped
from core.functions.linear import Linear, Polynomial
from core.functions.network import Network

__all__ = ["Function", "Grouped", "Linear", "Network", "Polynomial"]

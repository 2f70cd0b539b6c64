"""Functions from inputs and weights to a likelihood's outputs."""

from core.functions.curves.curve import Curve
from core.functions.curves.grouped import GroupedCurve
from core.functions.function import Function
from core.functions.gaussian_process import GaussianProcess
from core.functions.grouped import Grouped
from core.functions.linear import Linear, Polynomial
from core.functions.network import Network
from core.functions.time_series import TimeSeries

__all__ = [
    "Curve",
    "Function",
    "GaussianProcess",
    "Grouped",
    "GroupedCurve",
    "Linear",
    "Network",
    "Polynomial",
    "TimeSeries",
]

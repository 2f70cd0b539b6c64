"""What each operator and function computes: on arrays, and on mpmath's numbers.

A truth is 1 or 0. What is undefined is NaN and stays so, unless the result does not depend on it.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from core.values import Array


class Operation(NamedTuple):
    """`precise` takes an mpmath context first. An `arity` of None is two or more arguments."""

    array: Callable[..., Any]
    precise: Callable[..., Any]
    arity: int | None = 1
    cost: int = 1


def _arithmetic(function: Callable[..., Any], count: int = 2) -> Operation:
    return Operation(function, lambda _, *values: function(*values), count)


def _smooth(array: Callable[..., Any], name: str, cost: int = 4, count: int = 1) -> Operation:
    return Operation(array, lambda mp, *values: getattr(mp, name)(*values), count, cost)


def _test(holds: Callable[..., Any], count: int = 2) -> Operation:
    def array(*values: Array) -> Array:
        return np.where(np.isnan(reduce(np.maximum, values)), np.nan, holds(*values))

    def precise(mp: Any, *values: Any) -> Any:
        return mp.nan if any(map(mp.isnan, values)) else mp.mpf(holds(*values))

    return Operation(array, precise, count)


def _choose(condition: Array, chosen: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, chosen, otherwise))


def _choose_precisely(mp: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    return mp.nan if mp.isnan(condition) else chosen if condition else otherwise


def _logical(function: Callable[..., Any]) -> Operation:
    """Truth needs no more digits than a float has."""
    return Operation(function, lambda mp, a, b: mp.mpf(float(function(float(a), float(b)))), 2)


def _both(a: Array, b: Array) -> Array:
    return np.where((a == 0) | (b == 0), 0.0, np.abs(np.sign(a) * np.sign(b)))


def _either(a: Array, b: Array) -> Array:
    return np.where((abs(a) > 0) | (abs(b) > 0), 1.0, abs(a) + abs(b))


def _extreme(array: Callable[..., Any], precise: Callable[..., Any]) -> Operation:
    return Operation(lambda *values: reduce(array, values), lambda _, *v: precise(v), None)


def _power(mp: Any, base: Any, exponent: Any) -> Any:
    # mpmath would work out every digit of a result that no float can hold.
    rough = np.float64(base) ** np.float64(exponent)
    return mp.mpf(float(rough)) if abs(exponent) > 1e6 or np.isnan(rough) else base**exponent


def _log_gamma(value: Array) -> Array:
    return np.where(value >= 0, special.gammaln(value), np.nan)


COMPARISONS = {
    "<": _test(operator.lt),
    "<=": _test(operator.le),
    ">": _test(operator.gt),
    ">=": _test(operator.ge),
    "==": _test(operator.eq),
    "!=": _test(operator.ne),
}
OPERATORS = COMPARISONS | {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(operator.truediv),
    "^": Operation(np.power, _power, 2, 4),
    "negate": _arithmetic(operator.neg, 1),
    "not": _test(lambda value: value == 0, 1),
    "and": _logical(_both),
    "or": _logical(_either),
}
FUNCTIONS = {
    "abs": _arithmetic(abs, 1),
    "sign": _smooth(np.sign, "sign", 1),
    "floor": _smooth(np.floor, "floor", 1),
    "ceil": _smooth(np.ceil, "ceil", 1),
    "round": _smooth(np.rint, "nint", 1),
    "mod": _smooth(np.mod, "fmod", count=2),
    "min": _extreme(np.minimum, min),
    "max": _extreme(np.maximum, max),
    "if": Operation(_choose, _choose_precisely, 3),
    "sqrt": _smooth(np.sqrt, "sqrt"),
    "exp": _smooth(np.exp, "exp"),
    "expm1": _smooth(np.expm1, "expm1"),
    "log": _smooth(np.log, "log"),
    "ln": _smooth(np.log, "log"),
    "log1p": _smooth(np.log1p, "log1p"),
    "log2": Operation(np.log2, lambda mp, value: mp.log(value, 2), cost=4),
    "log10": _smooth(np.log10, "log10"),
    "sin": _smooth(np.sin, "sin"),
    "cos": _smooth(np.cos, "cos"),
    "tan": _smooth(np.tan, "tan"),
    "asin": _smooth(np.arcsin, "asin"),
    "acos": _smooth(np.arccos, "acos"),
    "atan": _smooth(np.arctan, "atan"),
    "sinh": _smooth(np.sinh, "sinh"),
    "cosh": _smooth(np.cosh, "cosh"),
    "tanh": _smooth(np.tanh, "tanh"),
    "sigmoid": _smooth(special.expit, "sigmoid"),
    "erf": _smooth(special.erf, "erf", 40),
    "lgamma": _smooth(_log_gamma, "loggamma", 40),
}
OPERATIONS = OPERATORS | FUNCTIONS

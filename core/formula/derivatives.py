"""A formula's exact derivatives, by reverse accumulation, and the variables it is linear in."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from scipy import special

from core.formula.operations import OPERATIONS
from core.formula.program import Call, Formula, Variable
from core.values import Array

# The derivative of an operation by its argument k, from k, its result r and its arguments.
Rule = Callable[..., Any]


def _first_equal(k: int, r: Array, *arguments: Array) -> Array:
    """Of tied arguments, the first takes the derivative."""
    chosen = arguments[k] == r
    for earlier in arguments[:k]:
        chosen = chosen & (earlier != r)
    return np.asarray(chosen)


# Any other operation is flat between its jumps.
RULES: dict[str, Rule] = {
    "+": lambda k, r, a, b: 1.0,
    "-": lambda k, r, a, b: -1.0 if k else 1.0,
    "*": lambda k, r, a, b: a if k else b,
    "/": lambda k, r, a, b: -r / b if k else 1 / b,
    "^": lambda k, r, a, b: r * np.log(a) if k else b * a ** (b - 1),
    "negate": lambda k, r, a: -1.0,
    "abs": lambda k, r, a: np.sign(a),
    "mod": lambda k, r, a, b: -np.floor(a / b) if k else 1.0,
    "min": _first_equal,
    "max": _first_equal,
    "if": lambda k, r, test, a, b: (0.0, test != 0, test == 0)[k],
    "sqrt": lambda k, r, a: 0.5 / r,
    "exp": lambda k, r, a: r,
    "expm1": lambda k, r, a: np.exp(a),
    "log": lambda k, r, a: 1 / a,
    "ln": lambda k, r, a: 1 / a,
    "log1p": lambda k, r, a: 1 / (1 + a),
    "log2": lambda k, r, a: 1 / (a * math.log(2)),
    "log10": lambda k, r, a: 1 / (a * math.log(10)),
    "sin": lambda k, r, a: np.cos(a),
    "cos": lambda k, r, a: -np.sin(a),
    "tan": lambda k, r, a: 1 + r * r,
    "asin": lambda k, r, a: 1 / np.sqrt(1 - a * a),
    "acos": lambda k, r, a: -1 / np.sqrt(1 - a * a),
    "atan": lambda k, r, a: 1 / (1 + a * a),
    "sinh": lambda k, r, a: np.cosh(a),
    "cosh": lambda k, r, a: np.sinh(a),
    "tanh": lambda k, r, a: 1 - r * r,
    "sigmoid": lambda k, r, a: r * special.expit(-a),
    "erf": lambda k, r, a: 2 / math.sqrt(math.pi) * np.exp(-a * a),
    "lgamma": lambda k, r, a: special.digamma(a),
}


def differentiate(
    formula: Formula, values: Sequence[Array], by: Sequence[int]
) -> tuple[Array, list[Array]]:
    """The value, and its derivatives by the variables at `by`. All arrays broadcast together.

    A path through the formula whose derivative is 0·∞ or undefined counts as 0. That is the limit
    for x^h at x = 0, and right for the branch of an `if` that is not taken.
    """
    numbers = {variable: k for k, variable in enumerate(formula.places)}
    results: list[Any] = []
    sources: list[list[int]] = []
    varies: list[bool] = []
    stack: list[int] = []
    found: dict[int, Any] = dict.fromkeys(by, np.float64(0))
    with np.errstate(all="ignore"):
        for place, step in enumerate(formula.steps):
            own: list[int] = []
            if isinstance(step, Call):
                own, stack = stack[-step.arguments :], stack[: -step.arguments]
                results.append(OPERATIONS[step.name].array(*[results[k] for k in own]))
                varies.append(step.name in RULES and any(varies[k] for k in own))
            else:
                named = isinstance(step, Variable)
                results.append(values[numbers[step]] if named else np.float64(step))  # type: ignore[index, arg-type]
                varies.append(named and numbers[step] in found)  # type: ignore[index]
            sources.append(own)
            stack.append(place)

        pending: list[tuple[int, Any]] = [(stack[0], np.float64(1))] * varies[-1]
        while pending:
            place, slope = pending.pop()
            step = formula.steps[place]
            if isinstance(step, Variable):
                if not np.isfinite(slope.sum()):
                    slope = np.where(np.isfinite(slope), slope, 0.0)
                found[numbers[step]] = found[numbers[step]] + slope
            elif isinstance(step, Call):
                arguments = [results[k] for k in sources[place]]
                pending += [
                    (source, slope * RULES[step.name](k, results[place], *arguments))
                    for k, source in enumerate(sources[place])
                    if varies[source]
                ]
    return results[-1], [found[k] for k in by]


def is_linear(formula: Formula, variables: Collection[Variable]) -> bool:
    """Whether it is a constant plus a multiple of each of these, whatever the others are."""
    degrees: list[int] = []  # 0 for a constant, 1 for linear, and more for anything else
    for step in formula.steps:
        if not isinstance(step, Call):
            degrees.append(int(step in variables))
            continue
        own = degrees[-step.arguments :]
        degree = {
            "+": max(own),
            "-": max(own),
            "negate": own[0],
            "*": sum(own),
            "/": own[0] + 2 * own[-1],
            "if": max(own) + 2 * own[0],
        }.get(step.name, 2 * max(own))
        degrees[-step.arguments :] = [min(degree, 2)]
    return degrees[0] <= 1

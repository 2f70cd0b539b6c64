"""The Taylor and Laplace approximation of an energy that a request spells out."""

from typing import Any

import numpy as np

from app.errors import InvalidError, refuse
from app.modelling.report import warnings
from app.schemas.expansions import ExpansionRequest
from core.analysis import expansions
from core.formula import Formula, parse
from core.values import ModelError, Note


def expand(request: ExpansionRequest) -> dict[str, Any]:
    lower, upper = request.lower, request.upper
    if upper - lower <= 1e-9 * max(abs(lower), abs(upper), 1e-100):
        statement = "The upper end must be above the lower, by more than a billionth of their size."
        refuse("/upper", statement)
    try:
        found = expansions.expand(_energy(request.energy), lower, upper, request.order)
    except ModelError as error:
        raise InvalidError.at("/energy", error.note) from error
    notes = list(found.notes)
    if abs(found.log_integral) > 700:
        statement = "The integrals are too large or small for a number to hold. Read their logs."
        notes.append(Note("overflow", statement))
    with np.errstate(all="ignore"):
        laplace, integral = np.exp([found.log_laplace_integral, found.log_integral]).tolist()
    return {
        "mode": found.mode,
        "coefficients": found.coefficients,
        "second_derivative": found.second_derivative,
        "laplace_integral": laplace,
        "integral": integral,
        "log_laplace_integral": found.log_laplace_integral,
        "log_integral": found.log_integral,
        "minima": [minimum._asdict() for minimum in found.minima],
        "warnings": warnings(notes),
    }


def _energy(text: str) -> Formula:
    formula = parse(text)
    if not formula.variables:
        raise ModelError("The energy is a constant. Give a formula of one variable, such as x^2.")
    first, *others = formula.variables
    if first.level is not None:
        raise formula.fault(first, "the variable is a number, and cannot be compared with text.")
    if others:
        detail = f"an energy has one variable, and {first.name[:60]!r} came first."
        raise formula.fault(others[0], detail)
    return formula

"""A parsed formula: steps in postfix order, which a stack evaluates without recursion."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from core.formula.operations import OPERATIONS
from core.values import Array, ModelError, Note

_SHOWN = 24


class FormulaError(ModelError):
    """A fault at index `place` of a formula's text."""

    def __init__(self, detail: str, text: str, place: int) -> None:
        rest = " ".join(text[place:].split())
        shown = f"where it reads '{rest[:_SHOWN]}{'…' * (len(rest) > _SHOWN)}'"
        statement = f"At character {place + 1}, {shown if rest else 'its end'}: {detail}"
        super().__init__(Note("bad_formula", statement, {"character": place + 1}))
        self.place = place


class Variable(NamedTuple):
    """A name, with the `indices` of `w[1]`; or with a `level`, the truth of `kiln == "A"`."""

    name: str
    indices: tuple[int, ...] = ()
    level: str | None = None


class Call(NamedTuple):
    """An operation on the last `arguments` values."""

    name: str
    arguments: int


Instruction = float | Variable | Call


@dataclass(frozen=True)
class Formula:
    """`places` has each variable, in order of appearance, with where it first stands in `text`."""

    text: str
    steps: tuple[Instruction, ...]
    places: dict[Variable, int]
    cost: int

    @property
    def variables(self) -> list[Variable]:
        return list(self.places)

    def fault(self, variable: Variable, detail: str) -> FormulaError:
        return FormulaError(detail, self.text, self.places[variable])

    def inside(self, function: str) -> Self | None:
        """The argument, if the whole formula is one call of `function`."""
        whole = self.steps[-1] == Call(function, 1)
        return replace(self, steps=self.steps[:-1]) if whole else None

    def arguments(self, functions: Container[str]) -> list[Self]:
        """What each call of these one-argument functions is applied to."""
        found, starts = [], list[int]()
        for place, step in enumerate(self.steps):
            if not isinstance(step, Call):
                starts.append(place)
                continue
            del starts[len(starts) - step.arguments + 1 :]
            if step.name in functions:
                found.append(replace(self, steps=self.steps[starts[-1] : place]))
        return found

    def evaluate(self, columns: Array) -> Array:
        """One value a row, from (rows, variables) values. What is undefined is NaN."""
        values = list(np.asarray(columns, dtype=float).T)
        return np.broadcast_to(self.broadcast(values), len(columns))

    def broadcast(self, values: Sequence[Array]) -> Array:
        """The value for an array of each variable. The arrays broadcast together."""
        return np.asarray(
            self._run(values, np.float64, lambda name, own: OPERATIONS[name].array(*own))
        )

    def evaluate_precisely(self, mp: Any, values: Sequence[Any]) -> Any:
        """The value at one point, at the precision of the mpmath context `mp`.

        Results are held to the range of floats, which bounds the time that each step takes.
        """

        def apply(name: str, arguments: list[Any]) -> Any:
            operation = OPERATIONS[name]
            rough = operation.array(*map(np.float64, arguments))
            if name != "if" and not np.isfinite([rough, *map(float, arguments)]).all():
                return mp.mpf(float(rough))
            try:
                result = operation.precise(mp, *arguments)
            except (ArithmeticError, ValueError):
                return mp.nan
            if not isinstance(result, mp.mpf):
                return mp.nan
            return mp.zero if mp.mag(result) < -20_000 else result

        return self._run(values, mp.mpf, apply)

    def _run(
        self, values: Any, number: Callable[[float], Any], apply: Callable[[str, list[Any]], Any]
    ) -> Any:
        known, stack = dict(zip(self.places, values, strict=True)), list[Any]()
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, Call):
                    stack[-step.arguments :] = [apply(step.name, stack[-step.arguments :])]
                else:
                    stack.append(known[step] if isinstance(step, Variable) else number(step))
        return stack[0]

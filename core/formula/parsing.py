"""From a formula's text to its steps, by precedence climbing.

Python's own parser cannot serve: it binds `^` too loosely, and has no way to write a column that
is called `class` or `dose (mg)`.
"""

import math
from collections.abc import Container
from difflib import get_close_matches
from typing import NoReturn

from core.formula.operations import COMPARISONS, FUNCTIONS, OPERATIONS
from core.formula.program import Call, Formula, FormulaError, Instruction, Variable
from core.formula.tokens import Token, tokenise

MOST_CHARACTERS = 4000
MOST_DEPTH = 40
MOST_COST = 1000
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}

_NOT, _COMPARISON, _SIGN = 3, 4, 7
_BINDING = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARISON)


def parse(text: str, names: Container[str] = ()) -> Formula:
    """Raises FormulaError. A constant such as `e` gives way to the same name in `names`."""
    if len(text) > MOST_CHARACTERS:
        detail = f"a formula may have at most {MOST_CHARACTERS:,} characters. Shorten it."
        raise FormulaError(detail, text[: 2 * MOST_CHARACTERS], MOST_CHARACTERS)
    parser = _Parser(text, names)
    parser.expression(0, 0)
    parser.expect("end")
    return Formula(text, tuple(parser.steps), parser.places, parser.cost)


class _Parser:
    def __init__(self, text: str, names: Container[str]) -> None:
        self.steps: list[Instruction] = []
        self.places: dict[Variable, int] = {}
        self.cost = 0
        self._text, self._names = text, names
        self._tokens, self._at = list(tokenise(text)), 0

    def expression(self, binding: int, depth: int) -> None:
        """Read operands for as long as the operators between them bind tighter than `binding`."""
        if depth > MOST_DEPTH:
            self._fail(f"a formula may nest at most {MOST_DEPTH} deep. Flatten it.")
        self._operand(binding, depth)
        while (own := _BINDING.get(self._peek().kind, 0)) > binding:
            if own == _COMPARISON:
                self._comparisons(depth)
                continue
            symbol = self._take().kind
            self.expression(_SIGN if symbol == "^" else own, depth + 1)
            self._emit(Call(symbol, 2))

    def expect(self, kind: str) -> None:
        found = self._peek()
        if found.kind == kind:
            self._take()
        elif found.kind in ("number", "name", "quoted", "("):
            self._fail(
                "an operator is missing. Write 2*x for a product, and put a name that has spaces "
                "in backticks."
            )
        elif kind != "end":
            self._fail(f"'{kind}' is missing.")
        else:
            self._fail("this closes nothing." if found.kind in ")]" else "this is out of place.")

    def _comparisons(self, depth: int) -> None:
        """a < b < c is a < b and b < c."""
        shared: list[Instruction] = []
        while self._peek().kind in COMPARISONS:
            symbol = self._take().kind
            self._emit(*shared)
            start = len(self.steps)
            self.expression(_COMPARISON, depth + 1)
            right = self.steps[start:]
            self._emit(Call(symbol, 2), *[Call("and", 2)] * bool(shared))
            shared = right

    def _operand(self, binding: int, depth: int) -> None:
        token = self._peek()
        if binding < _COMPARISON and self._level_test():
            return
        if token.kind == "text":
            self._fail(
                'text can only be compared with a column, as in (kiln == "A"). A name goes in '
                "backticks."
            )
        if token.kind not in ("number", "name", "quoted", "(", "+", "-", "not"):
            self._fail("a number, a name or '(' should stand here.")
        if token.kind == "not" and binding > _NOT:
            self._fail("put 'not' and what it denies in parentheses.")
        self._take()
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                self._fail("this number is too large.", token)
            self._emit(float(token.text))
        elif token.kind == "(":
            self.expression(0, depth + 1)
            self.expect(")")
        elif token.kind == "not":
            self.expression(_NOT, depth + 1)
            self._emit(Call("not", 1))
        elif token.kind in "+-":
            self.expression(_SIGN, depth + 1)
            self._emit(*[Call("negate", 1)] * (token.kind == "-"))
        elif token.kind == "name" and self._peek().kind == "(":
            self._call(token, depth)
        else:
            self._name(token)

    def _level_test(self) -> bool:
        """Read `kiln == "A"` or `"A" != kiln`, if that is what comes next."""
        name, symbol, level = (self._peek(ahead) for ahead in range(3))
        if name.kind == "text":
            name, level = level, name
        shaped = name.kind in ("name", "quoted") and level.kind == "text"
        if not shaped or symbol.kind not in ("==", "!="):
            return False
        self._at += 3
        if _BINDING.get(self._peek().kind, 0) >= _COMPARISON:
            self._fail("put the comparison with text in parentheses.")
        self._variable(Variable(name.text, level=level.text), name)
        self._emit(*[Call("not", 1)] * (symbol.kind == "!="))
        return True

    def _name(self, token: Token) -> None:
        indices: list[int] = []
        while self._peek().kind == ("," if indices else "["):
            self._take()
            if self._peek().kind != "number" or not self._peek().text.isdigit():
                self._fail("an index is a whole number from 0.")
            indices.append(int(self._take().text[:18]))
        if indices:
            self.expect("]")
        bare = token.kind == "name" and not indices
        if bare and token.text in CONSTANTS and token.text not in self._names:
            self._emit(CONSTANTS[token.text])
        else:
            self._variable(Variable(token.text, tuple(indices)), token)

    def _call(self, token: Token, depth: int) -> None:
        name, count = token.text.lower(), 0
        if name not in FUNCTIONS:
            close = get_close_matches(name[:50], FUNCTIONS, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(FUNCTIONS)}."
            self._fail(f"there is no such function. {advice}", token)
        while self._peek().kind == ("," if count else "("):
            self._take()
            self.expression(0, depth + 1)
            count += 1
        self.expect(")")
        wanted = FUNCTIONS[name].arity
        if count != (wanted or max(count, 2)):
            plural = "s" * (wanted != 1)
            self._fail(f"{name} takes {wanted or '2 or more'} argument{plural}.", token)
        self._emit(Call(name, count))

    def _variable(self, variable: Variable, token: Token) -> None:
        self.places.setdefault(variable, token.place)
        self._emit(variable)

    def _emit(self, *steps: Instruction) -> None:
        self.steps += steps
        self.cost += sum(OPERATIONS[s.name].cost if isinstance(s, Call) else 1 for s in steps)
        if self.cost > MOST_COST:
            self._fail(f"a formula may cost at most {MOST_COST:,} operations. Use fewer terms.")

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._at + ahead, len(self._tokens) - 1)]

    def _take(self) -> Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _fail(self, detail: str, token: Token | None = None) -> NoReturn:
        raise FormulaError(detail, self._text, (token or self._peek()).place)

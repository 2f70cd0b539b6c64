"""The small language in which users write hypotheses, expectations and energies.

docs/formulas.md is its reference. A formula is parsed into a list of steps and is never run as
Python.
"""

from core.formula.parsing import CONSTANTS, parse
from core.formula.program import Formula, FormulaError, Variable

__all__ = ["CONSTANTS", "Formula", "FormulaError", "Variable", "parse"]

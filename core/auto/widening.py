"""Under `auto`, HMC samples a wider network than the Laplace fits chose, with more general noise.

A mode overfits when it has too many weights, but an average over the posterior does not.
"""

import math
from dataclasses import replace

from core.functions import Function
from core.inference.mcmc.schedule import by_rows
from core.problem import Family, Problem

WEIGHTS_A_ROW = 0.65
# Past these widths a gradient costs more than the extra units bring, by the number of rows.
WIDEST = {1000: 20.0, 10_000: 32.0, 40_000: 40.0}
# Varying and heavy-tailed: the other kinds of noise are special cases of it.
GENERAL_NOISE = "heteroscedastic_student_t"


def may_widen(problem: Problem, family: Family) -> bool:
    left_to_hmc = problem.family.kind == "auto" and problem.method.name == "hmc"
    return left_to_hmc and len(family.hidden) == 2


def sampled_family(problem: Problem, function: Function) -> Family:
    family = function.family
    if not may_widen(problem, family):
        return family
    # The width u that gives so many weights: u² + u·others.
    others = function.shapes[0][0] + function.outputs + 1
    width = (math.sqrt(others**2 + 4 * WEIGHTS_A_ROW * problem.rows) - others) / 2
    width = min(width, by_rows(WIDEST, problem.rows))
    # The kernels take units four at a time.
    return replace(family, hidden=(max(4 * round(width / 4 - 0.1), *family.hidden),) * 2)

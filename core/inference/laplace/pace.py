"""How hard a search tries. A named family's goes to the mode; under `auto` only predictions matter,
so it stops once they no longer gain."""

from typing import NamedTuple

from core.functions import Function
from core.problem import Problem

# A network of so few units is the best only where rows are noisy, and there the last of its descent
# gains nothing.
SMALL_UNITS = 8
# The least that a rough round must gain, in nats: for a linear function, and for a network.
LINEAR_NATS, NETWORK_NATS = 0.3, 0.5
# From so many rows the least gain grows with them, and a network takes fewer steps: they cost more,
# and the rows leave it less to hunt for.
MANY_ROWS, NATS_A_ROW = 2000, 0.002


class Pace(NamedTuple):
    """The most `rounds` under the first noise and under each further one, and `steps` in a round.

    A rough search ends with a round that gains less than `enough` nats; a thorough one has 0.
    """

    rounds: int
    noise_rounds: int
    steps: int
    enough: float = 0.0


THOROUGH = Pace(24, 7, 5)


def pace(problem: Problem, function: Function) -> Pace:
    named_noise = problem.noise.kind != "auto"
    least = NATS_A_ROW * problem.rows * (many := problem.rows >= MANY_ROWS)
    enough = max(LINEAR_NATS if function.linear else NETWORK_NATS, least)
    if problem.family.kind != "auto":
        found = THOROUGH._replace(rounds=THOROUGH.rounds * (1 + function.linear))
    elif function.linear:
        # A process's noise output needs many rounds to reach a quiet stretch beside a loud one.
        found = Pace(2 * THOROUGH.rounds, 4 if problem.quick else 10, 2, enough)
    elif function.hidden_units <= SMALL_UNITS:
        found = Pace(9, 4, 3, enough)
    elif problem.quick:
        found = Pace(12, 4, 3, enough)
    else:
        found = Pace(18, 6, 3, enough) if many else THOROUGH._replace(enough=enough)
    return found._replace(noise_rounds=2 * THOROUGH.noise_rounds) if named_noise else found

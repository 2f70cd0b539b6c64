"""A small made-up table to try the service on: the strength of tiles fired in three kilns."""

import math
import random
from functools import cache
from typing import Any

KILN_EFFECTS = {"A": 0.0, "B": 3.0, "C": -2.0}


def example_rows(count: int = 120) -> list[dict[str, Any]]:
    """Strength peaks near 1,130 degrees and levels off with the hours; the noise has sd 1.5."""
    # Python promises that a seed's uniform stream never changes, so neither does the dataset's id.
    uniform = random.Random(1).random
    rows = []
    for _ in range(count):
        temperature, hours = round(950 + 300 * uniform()), round(2 + 10 * uniform(), 1)
        kiln = "ABC"[int(3 * uniform())]
        firing = math.exp(-(((temperature - 1130) / 110) ** 2)) * (1 - math.exp(-hours / 3))
        noise = 1.5 * (sum(uniform() for _ in range(12)) - 6)
        strength = round(18 + 30 * firing + KILN_EFFECTS[kiln] + noise, 1)
        rows.append(
            {"temperature": temperature, "hours": hours, "kiln": kiln, "strength": strength}
        )
    return rows


@cache
def example_csv() -> str:
    rows = example_rows()
    lines = [list(rows[0]), *(row.values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)

"""How often 90% inversion intervals hold the unknown, through the HTTP API.

    python -m benchmarks.inversions [CASE ...] [--share 0.5]

Each simulated table is fitted, and then asked for a few unknowns that are drawn as its own values
were, from one reading and from five. An answer without figures counts as a miss. The standard error
is over tables, since the unknowns of one share its curve. Prints one line of JSON a case.
"""

import argparse
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.server import Service, serving
from core.values import Array

UNKNOWNS, READINGS = 4, (1, 5)
Generator = np.random.Generator
LINEAR = {"family": {"kind": "linear"}}


class Case(NamedTuple):
    """`measure` gives a reading at each x. The values of x run evenly over [0, 1], `spaced`."""

    measure: Callable[[Array, Generator], Array]
    rows: int
    tables: int
    request: dict[str, Any]
    spaced: Callable[[Array], Array] = lambda u: 1 + 9 * u


def line(x: Array, rng: Generator) -> Array:
    return 2 + 3 * x + rng.normal(size=len(x))


def outliers(x: Array, rng: Generator) -> Array:
    return 2 + 3 * x + rng.standard_t(3, len(x))


def parabola(x: Array, rng: Generator) -> Array:
    return (x - 5) ** 2 + 0.5 * rng.normal(size=len(x))


def saturating(x: Array, rng: Generator) -> Array:
    return 0.2 + 2 * x / (3 + x) + 0.03 * rng.normal(size=len(x))


def proportional(x: Array, rng: Generator) -> Array:
    return x**1.5 * np.exp(0.1 * rng.normal(size=len(x)))


def counts(x: Array, rng: Generator) -> Array:
    return rng.poisson(np.exp(0.4 * x))


CASES = {
    "line": Case(line, 6, 150, LINEAR),
    "outliers": Case(outliers, 60, 40, LINEAR | {"noise": {"kind": "student_t"}}),
    "parabola": Case(parabola, 15, 50, {"family": {"kind": "polynomial", "degree": 2}}),
    "dilutions": Case(
        saturating,
        16,
        40,
        {"family": {"kind": "curve", "formula": "a + b*x/(k + x)"}},
        lambda u: 10 ** (4 * u - 2),
    ),
    "auto-line": Case(line, 10, 25, {}),
    "auto-saturating": Case(saturating, 25, 25, {}),
    "auto-proportional": Case(proportional, 25, 25, {}),
    "auto-counts": Case(counts, 40, 25, {}),
}


def covered(service: Service, case: Case, rng: Generator) -> Array:
    """For one table: the share of unknowns covered, for each number of readings."""
    x = case.spaced(np.linspace(0, 1, case.rows))
    model = service.fit(service.upload({"x": x, "y": case.measure(x, rng)}), "y", **case.request)
    hits = np.zeros(len(READINGS))
    for unknown in case.spaced(rng.random(UNKNOWNS)):
        for k, count in enumerate(READINGS):
            readings = case.measure(np.full(count, unknown), rng).tolist()
            request = {"feature": "x", "readings": readings}
            found = service.post(f"/v1/models/{model['id']}/inversions", json=request)
            hits[k] += found["lower"] is not None and found["lower"] <= unknown <= found["upper"]
    return hits / UNKNOWNS


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--share", type=float, default=1.0, help="of each case's tables")
    arguments = parser.parse_args()
    with serving(workers=1) as service:
        for name in arguments.cases or CASES:
            tables = max(round(arguments.share * CASES[name].tables), 2)
            seeds = map(np.random.default_rng, range(tables))
            shares = np.array([covered(service, CASES[name], rng) for rng in seeds])
            errors = shares.std(axis=0, ddof=1) / np.sqrt(tables)
            figures = {
                f"{count} readings": f"{mean:.1%} ± {error:.1%}"
                for count, mean, error in zip(READINGS, shares.mean(axis=0), errors, strict=True)
            }
            print(
                json.dumps({"case": name, "tables": tables} | figures, ensure_ascii=False),
                flush=True,
            )


if __name__ == "__main__":
    main()

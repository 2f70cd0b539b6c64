"""How many measurements suggestions save against random choice, through the HTTP API.

    python -m benchmarks.suggestions [--table CSV --target COLUMN] [--seeds 20]

Search: from 10 random rows, none among the best 1% of the candidates, measure batches of 4 until
one is. A batch counts whole. Random choice goes on from the same rows, one at a time.
Learning: from the same 10 rows, measure two batches of 10, and compare the error on all the
candidates with that after 30 and 60 random rows. Every fit is the default one.
"""

import argparse
import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.server import Service, serving
from core.values import Array

START, BATCH, BEST_SHARE = 10, 4, 0.01
LEARNING_BATCHES = (10, 10)


class Pool(NamedTuple):
    """Candidates, and the outcome that measuring each would give."""

    x: Array
    y: Array
    goal: str

    def rows(self, indices: Any) -> list[dict[str, float]]:
        return [{f"x{i}": value for i, value in enumerate(row)} for row in self.x[indices].tolist()]

    def best(self) -> Array:
        merit = self.y if self.goal == "maximize" else -self.y
        return np.asarray(merit >= np.sort(merit)[-round(BEST_SHARE * len(merit))])


def branin(rng: np.random.Generator) -> Pool:
    """1,000 random points of the Branin function, which has three minima of 0.398."""
    x = rng.uniform([-5, 0], [10, 15], (1000, 2))
    a, b = x.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return Pool(x, valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10, "minimize")


def read_pool(path: Path, target: str) -> Pool:
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    values, column = np.array(rows, dtype=float), names.index(target)
    return Pool(np.delete(values, column, axis=1), values[:, column], "maximize")


def fit(service: Service, pool: Pool, measured: list[int]) -> dict[str, Any]:
    columns = {f"x{i}": column for i, column in enumerate(pool.x[measured].T)}
    return service.fit(service.upload(columns | {"y": pool.y[measured]}), "y")


def suggest(service: Service, pool: Pool, measured: list[int], goal: str, count: int) -> list[int]:
    others = np.setdiff1d(np.arange(len(pool.y)), measured)
    request = {"rows": pool.rows(others), "goal": goal, "count": count}
    path = f"/v1/models/{fit(service, pool, measured)['id']}/suggestions"
    return [int(others[pick["index"]]) for pick in service.post(path, json=request)["suggestions"]]


def random_order(pool: Pool, rng: np.random.Generator) -> list[int]:
    """All candidates, of which the first `START` are not among the best."""
    start = rng.choice(np.flatnonzero(~pool.best()), START, replace=False)
    return [*start.tolist(), *rng.permutation(np.setdiff1d(np.arange(len(pool.y)), start)).tolist()]


def search(service: Service, pool: Pool, order: list[int]) -> dict[str, float]:
    """Measurements, the first ten included, until one of the best candidates is found."""
    best, measured = pool.best(), order[:START]
    while not best[measured].any():
        measured += suggest(service, pool, measured, pool.goal, BATCH)
    return {
        "suggested": len(measured),
        "random": int(best[order].argmax()) + 1,
        "random, expected": START + (len(best) - START + 1) / (int(best.sum()) + 1),
    }


def learning(service: Service, pool: Pool, order: list[int]) -> dict[str, float]:
    """The root mean squared error on all candidates."""
    measured = order[:START]
    for count in LEARNING_BATCHES:
        measured += suggest(service, pool, measured, "learn", count)
    size, rows = len(measured), pool.rows(slice(None))
    designs = {f"suggested {size}": measured} | {f"random {n}": order[:n] for n in (size, 2 * size)}
    errors = {}
    for name, design in designs.items():
        means = [row["mean"] for row in service.predict(fit(service, pool, design), rows=rows)]
        errors[name] = float(np.sqrt(np.mean((pool.y - means) ** 2)))
    return errors


def summarise(runs: list[dict[str, float]]) -> dict[str, Any]:
    """Over the seeds. `beaten` counts those in which suggestions did better."""
    columns = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    ours = next(iter(columns.values()))
    return {
        name: {
            "mean": round(float(values.mean()), 2),
            "se": round(float(values.std(ddof=1) / np.sqrt(len(values))), 2),
            "median": round(float(np.median(values)), 2),
            "worst": round(float(values.max()), 2),
            "beaten": int((ours < values).sum()),
        }
        for name, values in columns.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--table", type=Path, help="a CSV file of numbers, to search as well")
    parser.add_argument("--target", default="target", help="its column to maximize")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", choices=("search", "learning"))
    arguments = parser.parse_args()
    pools: dict[str, Callable[[np.random.Generator], Pool]] = {"branin": branin}
    if arguments.table:
        table = read_pool(arguments.table, arguments.target)
        pools[arguments.table.stem] = lambda rng: table
    with serving(workers=1) as service:
        for name, make in pools.items():
            for measure in (search, learning):
                if arguments.only not in (None, measure.__name__):
                    continue
                runs = []
                for rng in map(np.random.default_rng, range(arguments.seeds)):
                    pool = make(rng)
                    runs.append(measure(service, pool, random_order(pool, rng)))
                print(json.dumps({f"{name} {measure.__name__}": summarise(runs)}), flush=True)


if __name__ == "__main__":
    main()

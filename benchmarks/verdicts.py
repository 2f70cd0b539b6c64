"""Whether `validation` and the verdict tell the truth, over simulated tables.

    python -m benchmarks.verdicts [--tables N] [--cases NAME ...] [--ledger NAME]

Each case makes N tables of 30 to 200 rows, and 2,000 new rows from the same truth. A sound case's
verdict should be `ok`, and a faulty one's should not. "Reported ÷ true" is the geometric mean of
the model's own held-out loss over its loss on the new rows: CRPS, or log loss for classes. Below 1,
`validation` flatters. With `group`, the new rows are of new groups.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.server import Json, Service, serving
from core.values import Array

SIZES, NEW_ROWS = (30, 60, 120, 200), 2000
Columns = dict[str, Array]
Rng = np.random.Generator


def _features(rng: Rng, rows: int, count: int = 3) -> Columns:
    return {f"x{k}": rng.normal(size=rows) for k in range(count)}


def line(rng: Rng, rows: int) -> Columns:
    x = _features(rng, rows)
    return x | {"y": x["x0"] - 0.6 * x["x1"] + 0.6 * rng.normal(size=rows)}


def hump(rng: Rng, rows: int) -> Columns:
    x = _features(rng, rows)
    return x | {"y": 3 * np.exp(-(x["x0"] ** 2)) + x["x1"] + 0.4 * rng.normal(size=rows)}


def counts(rng: Rng, rows: int) -> Columns:
    x = _features(rng, rows)
    return x | {"y": rng.poisson(np.exp(1.2 + 0.7 * x["x0"] - 0.3 * x["x1"]))}


def classes(rng: Rng, rows: int) -> Columns:
    x = _features(rng, rows)
    return x | {"y": np.where(4 * x["x0"] - 2 * x["x1"] > rng.logistic(size=rows), "yes", "no")}


def noise(rng: Rng, rows: int) -> Columns:
    return _features(rng, rows, 12) | {"y": rng.normal(size=rows)}


def random_classes(rng: Rng, rows: int) -> Columns:
    return _features(rng, rows, 5) | {"y": rng.choice(list("abcde"), rows)}


def fan(rng: Rng, rows: int) -> Columns:
    x = _features(rng, rows)
    return x | {"y": 2 * x["x1"] + np.exp(0.9 * x["x0"]) * rng.normal(size=rows)}


def subjects(rng: Rng, rows: int) -> Columns:
    """Six rows each, with an intercept and a slope of their own."""
    own, x = np.arange(rows) // 6, _features(rng, rows, 2)
    intercepts, slopes = rng.normal(size=(2, own[-1] + 1))[:, own]
    y = 0.8 * intercepts + (2 + 0.4 * slopes) * x["x0"] + 0.4 * rng.normal(size=rows)
    return x | {"subject": np.char.add(f"s{rows}-", own.astype(str)), "y": y}


class Case(NamedTuple):
    make: Callable[[Rng, int], Columns]
    request: Json
    sound: bool


_LINEAR = {"family": {"kind": "linear"}}
CASES = {
    "line": Case(line, {}, True),
    "hump": Case(hump, {}, True),
    "counts": Case(counts, {}, True),
    "classes": Case(classes, {}, True),
    "groups": Case(subjects, {"group": "subject"}, True),
    "line, linear": Case(line, _LINEAR, True),
    "classes, linear": Case(classes, _LINEAR, True),
    "groups, linear": Case(subjects, _LINEAR | {"group": "subject"}, True),
    "no signal": Case(noise, {}, False),
    "random classes": Case(random_classes, {}, False),
    "hump, linear": Case(hump, _LINEAR, False),
    "fan, even noise": Case(fan, _LINEAR | {"noise": {"kind": "gaussian"}}, False),
}


def measure(service: Service, name: str, seed: int) -> Json:
    case, rng = CASES[name], np.random.default_rng([seed, *name.encode()])
    table = service.upload(case.make(rng, SIZES[seed % len(SIZES)]))
    model = service.fit(table, "y", **case.request)
    true = service.evaluate(model, service.upload(case.make(rng, NEW_ROWS)))
    service.delete(model)
    own = model["summary"]["validation"]
    loss = "log_likelihood" if own["crps"] is None else "crps"
    return {
        "reasons": model["diagnostics"]["reasons"],
        "ratio": own[loss] / true[loss],
        "coverage": true["coverage"] and true["coverage"]["0.9"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=24)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--ledger", default="verdicts")
    options = parser.parse_args()
    ledger, rows = Ledger(options.ledger), []
    with serving(workers=1) as service:
        for name in options.cases:
            seeds = range(options.tables)
            each = [ledger.get(f"{name} {k}", partial(measure, service, name, k)) for k in seeds]
            logs, covered = np.log([r["ratio"] for r in each]), [r["coverage"] for r in each]
            rows.append(
                [
                    name,
                    "sound" if CASES[name].sound else "faulty",
                    f"{sum(bool(r['reasons']) for r in each)} of {len(each)}",
                    f"{np.exp(logs.mean()):.2f} ± {logs.std(ddof=1) / len(logs) ** 0.5:.2f}",
                    "" if None in covered else mean_and_error(100 * np.array(covered), 1),
                ]
            )
    print_table(["Case", "Is", "Not ok", "Reported ÷ true", "New rows inside 90%"], rows)


if __name__ == "__main__":
    main()

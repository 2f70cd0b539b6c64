"""The default request and HMC on the UCI regression tables, through the HTTP API.

    python -m benchmarks.uci DATA [--tables NAME ...] [--methods default hmc] [--lanes N]
                                  [--splits N] [--release COMMAND]

Each split's training rows are uploaded and fitted with no options but the method, and its test
rows are scored by /evaluations. CPU time is the model's `cpu_seconds`. A lane is a service with
one worker, which fits one split at a time. `--splits` takes only each table's first splits.
`--release` measures another installation's `errorbar` command, and keeps its results apart.
"""

import argparse
import math
import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.server import ERRORBAR, Json, Service, serving
from benchmarks.splits import SPLITS, TARGET, Rows, split

REQUESTS: dict[str, Json] = {"default": {}, "hmc": {"inference": {"method": "hmc"}}}


def score(service: Service, train: Rows, test: Rows, request: Json) -> Json:
    """Fit the training rows with `request`, and evaluate the test rows."""
    model = service.fit(service.upload(train.columns()), TARGET, **request)
    scores = service.evaluate(model, service.upload(test.columns()))
    service.delete(model)
    summary, diagnostics = model["summary"], model["diagnostics"]
    chosen = summary["chosen"] or {}
    return (
        {name: scores[name] for name in ("log_likelihood", "rmse", "crps")}
        | {"coverage": scores["coverage"]["0.9"], "cpu_seconds": summary["cpu_seconds"]}
        | {name: diagnostics[name] for name in ("verdict", "r_hat", "ess")}
        | {name: chosen.get(name) for name in ("hidden", "noise")}
    )


def _measure(service: Service, data: Path, method: str, name: str, number: int) -> Json:
    return score(service, *split(data, name, number), REQUESTS[method])


def _lane(
    command: Sequence[str], data: Path, ledger: Ledger, waiting: Iterator[tuple[str, str, int]]
) -> None:
    with serving(workers=1, command=command) as service:
        for fit in waiting:
            ledger.get(_key(*fit), partial(_measure, service, data, *fit))


def _key(method: str, name: str, number: int) -> str:
    return f"{method} {name} {number}"


def _row(name: str, results: list[Json]) -> list[object]:
    each = {field: [result[field] for result in results] for field in results[0]}
    digits = 2 - math.floor(math.log10(np.mean(each["rmse"])))
    return [
        name,
        len(results),
        mean_and_error(each["log_likelihood"], 3),
        mean_and_error(each["rmse"], digits),
        f"{np.mean(each['crps']):.{digits}f}",
        f"{np.mean(each['coverage']):.1%}",
        f"{np.mean(each['cpu_seconds']):.1f}, {max(each['cpu_seconds']):.1f}",
        each["verdict"].count("ok"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=SPLITS, default=list(SPLITS))
    parser.add_argument("--methods", nargs="+", choices=REQUESTS, default=list(REQUESTS))
    parser.add_argument("--lanes", type=int, default=1)
    parser.add_argument("--splits", type=int, default=max(SPLITS.values()))
    parser.add_argument("--release", type=shlex.split, metavar="COMMAND")
    options = parser.parse_args()
    ledger = Ledger("uci-release" if options.release else "uci")
    splits = {name: range(min(SPLITS[name], options.splits)) for name in options.tables}
    fits = [(m, t, k) for m in options.methods for t in options.tables for k in splits[t]]
    lane = partial(_lane, options.release or ERRORBAR, options.data, ledger)
    if missing := [fit for fit in fits if _key(*fit) not in ledger.results]:
        with ThreadPoolExecutor(options.lanes) as pool:
            list(pool.map(lane, [iter(missing)] * options.lanes))
    for method in options.methods:
        header = [method, "Splits", "Log-likelihood", "RMSE", "CRPS", "Inside 90%"]
        rows = (
            _row(name, [ledger.results[_key(method, name, k)] for k in splits[name]])
            for name in options.tables
        )
        print_table([*header, "CPU s: mean, most", "Verdict ok"], rows)


if __name__ == "__main__":
    main()

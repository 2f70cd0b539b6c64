"""Errorbar beside laplace-torch, NumPyro, NGBoost and a Gaussian process, on the first UCI splits.

    python -m benchmarks.peers DATA [--tables NAME ...] [--splits 2]

Everything runs on one thread of one core; each peer's file gives its settings. NumPyro runs on the
first split only. A time runs from the training rows to the test rows' predictions. Errorbar's
includes the uploads, HTTP and every process of a service that is already running; a peer's leaves
out its imports. Standard errors are over the test rows, and differences are paired on them.

Time to reach: the requests of LADDER, the same for every table, are made in turn until one's test
log-likelihood is at least the peer's on the same rows. That request's own elapsed time is set
against the peer's. Since the test rows say where to stop, the default stands beside it as the
request that needs no such knowledge.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cores import use_one_core
from benchmarks.holdout import by_errorbar, by_peer, pooled
from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.peers import boosting, gaussian_process, laplace_torch, nuts
from benchmarks.server import Json, Service, serving
from benchmarks.service.tools import await_sampling, table
from benchmarks.splits import split
from benchmarks.uci import REQUESTS

TABLES = "yacht", "energy", "concrete", "wine"
PEERS = {
    "laplace-torch": laplace_torch.fit,
    "NumPyro": nuts.fit,
    "NGBoost": boosting.fit,
    "Gaussian process": gaussian_process.fit,
}
RACES = {"laplace-torch": ("yacht", "energy", "concrete"), "NumPyro": ("yacht", "concrete")}
TIMED_ROWS = 30


def _network(hidden: list[int], noise: str, **inference: object) -> Json:
    family = {"kind": "network", "hidden": hidden}
    return {"family": family, "noise": {"kind": noise}, "inference": inference}


LADDER = {
    "8 units": _network([8], "gaussian", restarts=1),
    "8+8 units": _network([8, 8], "gaussian", restarts=1),
    "8+8 units, noise output": _network([8, 8], "heteroscedastic", restarts=1),
    "8+8 units, 2 restarts": _network([8, 8], "auto", restarts=2),
    "8+8 units, 4 restarts": _network([8, 8], "auto", restarts=4),
    "default": REQUESTS["default"],
    "one chain": {"inference": {"method": "hmc", "chains": 1}},
    "hmc": REQUESTS["hmc"],
}

# Takes a table, a method and how many of the first splits; returns a result for each split.
Results = Callable[[str, str, int], list[Json]]


def _measure(service: Service, data: Path, name: str, method: str, number: int) -> Json:
    train, test = split(data, name, number)
    if method in LADDER:
        return by_errorbar(service, train, test, LADDER[method])
    return by_peer(PEERS[method], train, test, TIMED_ROWS * (method == "laplace-torch"))


def _count(method: str, splits: int) -> int:
    return 1 if method == "NumPyro" else splits


def _scores(results: Results, name: str, splits: int) -> Iterator[list[object]]:
    for method in *REQUESTS, *PEERS:
        count = _count(method, splits)
        found = results(name, method, count)
        gains = (pooled(results(name, own, count)) - pooled(found) for own in REQUESTS)
        yield [
            name,
            method if method in PEERS else f"Errorbar, {method}",
            count,
            mean_and_error(pooled(found)),
            f"{np.sqrt(pooled(found, 'squared_error').mean()):.3g}",
            f"{pooled(found, 'cpu_seconds').mean():.1f}",
            *(mean_and_error(gain) if method in PEERS else "" for gain in gains),
        ]


def _race(results: Results, name: str, peer: str, count: int) -> list[object]:
    theirs = results(name, peer, count)
    goal, allowed = pooled(theirs).mean(), pooled(theirs, "seconds").mean()

    def cells(rung: str) -> list[str]:
        found = results(name, rung, count)
        spent = pooled(found, "seconds").mean()
        ratio = f"{allowed / spent:.1f}" if pooled(found).mean() >= goal else "not reached"
        return [f"{mean_and_error([pooled(found).mean()])} in {spent:.2f} s", ratio]

    first = next((rung for rung in LADDER if pooled(results(name, rung, count)).mean() >= goal), "")
    reached = [first, *cells(first)] if first else ["none", "", ""]
    target = f"{mean_and_error([goal])} in {allowed:.1f} s"
    return [name, peer, target, *reached, *cells("default")]


def _report(results: Results, tables: list[str], splits: int) -> None:
    header = ["Table", "Method", "Splits", "Log-likelihood", "RMSE", "CPU s"]
    rows = [row for name in tables for row in _scores(results, name, splits)]
    print_table([*header, "Default's gain", "HMC's gain"], rows)
    races = [
        _race(results, name, peer, _count(peer, splits))
        for peer, names in RACES.items()
        for name in names
        if name in tables
    ]
    header = ["Table", "Peer", "Its log-likelihood", "First request to reach it", "Errorbar's"]
    print_table([*header, "Times faster", "The default's", "Times faster"], races)
    for rung, request in LADDER.items():
        if any(rung in race for race in races):
            print(f"- {rung}: `{json.dumps(request)}`")
    timed = [result for name in tables for result in results(name, "laplace-torch", splits)]
    one_row = 1e3 * np.median(pooled(timed, "row_seconds"))
    print(f"\nlaplace-torch predicts one row in process in {one_row:.1f} ms (the median).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--splits", type=int, default=2)
    options = parser.parse_args()
    use_one_core()
    ledger = Ledger("peers")
    with serving(workers=1) as service:
        await_sampling(service, service.upload(table(50)))

        def results(name: str, method: str, count: int) -> list[Json]:
            measure = partial(_measure, service, options.data, name, method)
            return [ledger.get(f"{name} {method} {k}", partial(measure, k)) for k in range(count)]

        _report(results, options.tables, options.splits)


if __name__ == "__main__":
    main()

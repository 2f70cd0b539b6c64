"""Errorbar beside laplace-torch, NumPyro, bde, NGBoost and a Gaussian process, on UCI splits.

    python -m benchmarks.peers DATA [--tables NAME ...] [--splits 1]

Everything runs on one thread of one core; each peer's file gives its settings. A time runs from the
training rows to the test rows' predictions. Errorbar's includes the uploads, HTTP and every process
of a service that is already running; a peer's leaves out its imports. Standard errors are over the
test rows, and differences are paired on them.

Time to reach: where a request's test log-likelihood is at least the peer's on the same rows, its
elapsed time is set against the peer's. bde runs only on concrete.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import uci
from benchmarks.cores import use_one_core
from benchmarks.holdout import by_errorbar, by_peer, pooled
from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.peers import boosting, ensembles, gaussian_process, laplace_torch, nuts
from benchmarks.server import Json, Service, serving
from benchmarks.service.tools import await_sampling, table
from benchmarks.splits import split

TABLES = "yacht", "energy", "concrete", "wine"
PEERS = {
    "laplace-torch": laplace_torch.fit,
    "NumPyro": nuts.fit,
    "bde": ensembles.fit,
    "NGBoost": boosting.fit,
    "Gaussian process": gaussian_process.fit,
}
REQUESTS = {"quick": {"effort": "quick"}} | uci.REQUESTS
RACERS = "laplace-torch", "NumPyro", "bde"
TIMED_ROWS = 30


# Takes a table and a method; returns a result for each split.
Results = Callable[[str, str], list[Json]]


def _measure(service: Service, data: Path, name: str, method: str, number: int) -> Json:
    train, test = split(data, name, number)
    if method in REQUESTS:
        return by_errorbar(service, train, test, REQUESTS[method])
    return by_peer(PEERS[method], train, test, TIMED_ROWS * (method == "laplace-torch"))


def _peers(name: str) -> list[str]:
    return [peer for peer in PEERS if peer != "bde" or name == "concrete"]


def _scores(results: Results, name: str) -> Iterator[list[object]]:
    for method in *REQUESTS, *_peers(name):
        found = results(name, method)
        gains = (pooled(results(name, own)) - pooled(found) for own in uci.REQUESTS)
        yield [
            name,
            method if method in PEERS else f"Errorbar, {method}",
            mean_and_error(pooled(found)),
            f"{np.sqrt(pooled(found, 'squared_error').mean()):.3g}",
            f"{pooled(found, 'cpu_seconds').mean():.1f}",
            *(mean_and_error(gain) if method in PEERS else "" for gain in gains),
        ]


def _race(theirs: list[Json], ours: list[Json]) -> str:
    ratio = pooled(theirs, "seconds").mean() / pooled(ours, "seconds").mean()
    return f"{ratio:.1f}" if pooled(ours).mean() >= pooled(theirs).mean() else "not reached"


def _report(results: Results, tables: list[str]) -> None:
    header = ["Table", "Method", "Log-likelihood", "RMSE", "CPU s", "Default's gain", "HMC's gain"]
    print_table(header, [row for name in tables for row in _scores(results, name)])
    races = (
        [name, peer, *(_race(results(name, peer), results(name, own)) for own in REQUESTS)]
        for name in tables
        for peer in _peers(name)
        if peer in RACERS
    )
    print_table(["Table", "Peer", *(f"Times sooner: {own}" for own in REQUESTS)], races)
    timed = [result for name in tables for result in results(name, "laplace-torch")]
    one_row = 1e3 * np.median(pooled(timed, "row_seconds"))
    print(f"laplace-torch predicts one row in process in {one_row:.1f} ms (the median).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--splits", type=int, default=1)
    options = parser.parse_args()
    use_one_core()
    ledger = Ledger("peers")
    with serving(workers=1) as service:
        await_sampling(service, service.upload(table(50)))
        # No library's imports are timed, and a worker imports scikit-learn for its first forest.
        service.fit(service.upload(table(60, classes=2)), "y")

        def results(name: str, method: str) -> list[Json]:
            measure = partial(_measure, service, options.data, name, method)
            return [
                ledger.get(f"{name} {method} {k}", partial(measure, k))
                for k in range(options.splits)
            ]

        _report(results, options.tables)


if __name__ == "__main__":
    main()

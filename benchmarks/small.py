"""The default on small tables, against a Gaussian process and against Errorbar's own `linear`.

    python -m benchmarks.small DATA [--tables NAME ...] [--samples 3]

Each sample draws its training rows at random, and up to 500 of the other rows to test on. The
tables are scikit-learn's diabetes, the UCI ones, and a linear truth with five inputs, two of them
idle, and noise that makes up a third of its variance; and Friedman's function of five among 20
inputs. The Gaussian process has a length scale an input. Figures are mean test log-likelihoods,
with standard errors over the samples. A gain is the default's less the other's on the same rows, so
above zero is better. Each size ends with the median gains over all its samples, since one
overconfident fit can swamp a mean.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_diabetes, make_friedman1

from benchmarks.cores import use_one_core
from benchmarks.holdout import by_errorbar, by_peer
from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.peers import gaussian_process
from benchmarks.server import Service, serving
from benchmarks.splits import Rows, table

TEST_ROWS = 500
UCI = "concrete", "energy", "wine", "kin8nm", "power", "protein"
# The tables that are sampled at each number of training rows.
SIZES = {
    15: ("linear", "diabetes", "concrete", "power"),
    50: ("linear", "diabetes", "yacht", *UCI),
    150: ("linear", "friedman", "diabetes", "yacht", *UCI),
    350: ("friedman", "diabetes"),
    500: ("concrete", "wine", "kin8nm", "power", "protein"),
}


def load(data: Path, name: str) -> Rows:
    if name == "diabetes":
        diabetes = load_diabetes(scaled=False)
        return Rows(diabetes.feature_names, diabetes.data, diabetes.target)
    if name == "linear":
        rng, slopes = np.random.default_rng(0), np.array([1.0, -0.8, 0.6, 0.0, 0.0])
        x = rng.normal(size=(5000, len(slopes)))
        return Rows([f"x{i}" for i in range(len(slopes))], x, rng.normal(x @ slopes))
    if name == "friedman":
        return Rows(
            [f"x{i}" for i in range(20)], *make_friedman1(5000, 20, noise=1, random_state=0)
        )
    return table(data, name)


def measure(service: Service, rows: Rows, size: int, number: int) -> list[float]:
    """The scores of the default, the Gaussian process and `linear` on one sample."""
    order = np.random.default_rng([size, number]).permutation(len(rows.y))
    train, test = rows.take(order[:size]), rows.take(order[size : size + TEST_ROWS])
    results = (
        by_errorbar(service, train, test, {}),
        by_peer(gaussian_process.fit, train, test),
        by_errorbar(service, train, test, {"family": {"kind": "linear"}}),
    )
    return [np.mean(result["log_density"]) for result in results]


def _rows(size: int, scores: dict[str, np.ndarray]) -> Iterator[list[object]]:
    gains = {name: found[:, :1] - found[:, 1:] for name, found in scores.items()}
    for name, found in scores.items():
        yield [size, name, *map(mean_and_error, (found[:, 0], *gains[name].T))]
    if len(scores) > 1:
        medians = np.median(np.vstack(list(gains.values())), axis=0)
        yield [size, "median", "", *(mean_and_error([median]) for median in medians)]


def main() -> None:
    names = sorted({name for names in SIZES.values() for name in names})
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=names, default=names)
    parser.add_argument("--samples", type=int, default=3)
    options = parser.parse_args()
    use_one_core()
    ledger, lines = Ledger("small"), []
    tables = {name: load(options.data, name) for name in options.tables}
    with serving(workers=1) as service:

        def scores(name: str, size: int) -> np.ndarray:
            sample = partial(measure, service, tables[name], size)
            numbers = range(options.samples)
            return np.array([ledger.get(f"{name} {size} {k}", partial(sample, k)) for k in numbers])

        for size, sampled in SIZES.items():
            lines += _rows(size, {name: scores(name, size) for name in sampled if name in tables})
    print_table(["Rows", "Table", "Default", "Gain on Gaussian process", "Gain on linear"], lines)


if __name__ == "__main__":
    main()

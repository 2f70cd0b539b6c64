"""Whether effects' intervals cover, over simulated tables, through the HTTP API.

    python -m benchmarks.effects [--tables 200] [--first 1000] [--families linear auto]

A table has 30 to 500 rows and 3 to 10 features with correlations of 0.3 to 0.9, one of them 0 or 1.
A feature's effect is null, weak (1 to 3 standard errors of least squares) or strong. In every
other table the strong ones are curved, and two features interact. Each default effect is compared
with the true one over the table's rows, and for the first row alone. Under `linear` the
coefficients of `posterior` are judged too.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmarks.ledger import Ledger, print_table
from benchmarks.server import Json, Service, serving
from core.values import Array

SHAPES: tuple[Callable[[Array], Array], ...] = (
    lambda x: 1.4 * np.sin(1.5 * x),
    lambda x: 1.3 * np.tanh(2 * x),
    lambda x: 0.6 * x + 0.55 * x**2,
    lambda x: np.exp(0.7 * x),
    lambda x: 1.7 * np.maximum(x, 0),
)
SIZES = ("null", "weak", "strong")


class Truth(NamedTuple):
    x: Array
    y: Array
    mean: Callable[[Array], Array]
    slopes: Array
    sizes: list[str]
    curved: bool


def simulate(seed: int) -> Truth:
    rng, curved = np.random.default_rng(seed), bool(seed % 2)
    rows, count = round(np.exp(rng.uniform(np.log(30), np.log(500)))), int(rng.integers(3, 11))
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    correlation = rng.uniform(0.3, 0.9) ** (apart if rng.random() < 0.5 else apart > 0)
    x = rng.standard_normal((rows, count)) @ np.linalg.cholesky(correlation).T
    x[:, -1] = x[:, -1] > 0
    noise, kinds = rng.uniform(0.3, 1.5), np.append(2, rng.integers(0, 3, count - 1))
    weak = rng.uniform(1, 3, count) * noise * _unit_errors(x)
    slopes = rng.choice([-1, 1], count) * np.choose(kinds, [0, weak, rng.uniform(0.5, 1.5, count)])
    bent = np.flatnonzero(kinds[:-1] == 2)[: count * curved]
    shapes = [SHAPES[k] for k in rng.integers(0, len(SHAPES), len(bent))]
    partner = rng.choice(np.flatnonzero(kinds[1:]) + 1) if kinds[1:].any() else 0

    def mean(x: Array) -> Array:
        terms = x.copy()
        for index, shape in zip(bent, shapes, strict=True):
            terms[:, index] = shape(x[:, index])
        return np.asarray(terms @ slopes + 0.3 * curved * x[:, 0] * x[:, partner])

    y = mean(x) + noise * rng.standard_normal(rows)
    return Truth(x, y, mean, slopes, [SIZES[kind] for kind in kinds], curved)


def _unit_errors(x: Array) -> Array:
    """Least squares' standard errors of the slopes, for noise of unit variance."""
    centred = x - x.mean(axis=0)
    return np.asarray(np.sqrt(np.linalg.inv(centred.T @ centred).diagonal()))


def least_squares(truth: Truth) -> tuple[Array, Array]:
    """The slopes, and the half-widths of their 90% intervals."""
    design = np.column_stack([truth.x, np.ones(len(truth.x))])
    weights, (squares,), *_ = np.linalg.lstsq(design, truth.y)
    dof = len(design) - len(weights)
    return weights[:-1], stdtrit(dof, 0.95) * np.sqrt(squares / dof) * _unit_errors(truth.x)


def true_effect(truth: Truth, rows: Array, index: int, effect: Json) -> float:
    before, after = rows.copy(), rows.copy()
    before[:, index], after[:, index] = effect["from"], effect["to"]
    return float(np.mean(truth.mean(after) - truth.mean(before)))


def measure(service: Service, family: str, seed: int) -> list[Json]:
    """One record for each feature of a table."""
    truth = simulate(seed)
    names = [f"x{index}" for index in range(truth.x.shape[1])]
    dataset = service.upload(dict(zip(names, truth.x.T, strict=True)) | {"y": truth.y})
    model = service.fit(dataset, "y", family={"kind": family}, features=names)
    route, first = f"/v1/models/{model['id']}", dict(zip(names, truth.x[0].tolist(), strict=True))
    averaged, single = (
        service.post(f"{route}/effects", json=body)["effects"] for body in ({}, {"rows": [first]})
    )
    posterior = service.get(f"{route}/posterior") if family == "linear" else None
    (slopes, halves), records = least_squares(truth), []
    for index, (effect, own) in enumerate(zip(averaged, single, strict=True)):
        true, step = true_effect(truth, truth.x, index, effect), effect["to"] - effect["from"]
        record = {
            "size": truth.sizes[index],
            "curved": truth.curved,
            "rows": len(truth.x),
            "covers": effect["lower"] <= true <= effect["upper"],
            "one_row": own["lower"] <= true_effect(truth, truth.x[:1], index, own) <= own["upper"],
            "width": (effect["upper"] - effect["lower"]) / (2 * step * halves[index]),
            "share": effect["mean"] / true if true else None,
            "least_squares": bool(abs(step * slopes[index] - true) <= step * halves[index]),
        }
        if posterior and not truth.curved:
            at = posterior["names"].index(names[index])
            inside = posterior["lower"][at] <= truth.slopes[index] <= posterior["upper"][at]
            record["coefficient"] = bool(inside)
        records.append(record)
    return records


def _share(records: Sequence[Json], name: str) -> str:
    values = [record[name] for record in records if name in record]
    return f"{np.mean(values):.1%}" if values else ""


def report(family: str, records: Sequence[Json]) -> None:
    subsets = {
        "All": records,
        "Linear truths": [r for r in records if not r["curved"]],
        "Curved truths": [r for r in records if r["curved"]],
        **{f"{size.title()} effects": [r for r in records if r["size"] == size] for size in SIZES},
        "Under 100 rows": [r for r in records if r["rows"] < 100],
        "100 rows or more": [r for r in records if r["rows"] >= 100],
    }
    header = [f"`{family}`", "Effects", "Covered", "By least squares", "For one row"]
    print_table(
        [*header, "Coefficients", "Mean width ÷ least squares'"],
        [
            [name, len(some)]
            + [_share(some, k) for k in ("covers", "least_squares", "one_row", "coefficient")]
            + [f"{np.mean([r['width'] for r in some]):.2f}"]
            for name, some in subsets.items()
            if some
        ],
    )
    weak = [r["share"] for r in subsets["Weak effects"] if not r["curved"]]
    print(f"On linear truths, a weak effect's estimate averages {np.mean(weak):.2f} of it.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000, help="the first table's seed")
    parser.add_argument("--families", nargs="+", default=["linear", "auto"])
    parser.add_argument("--workers", type=int, default=2)
    arguments, ledger = parser.parse_args(), Ledger("effects")
    with serving(arguments.workers) as service:
        for family in arguments.families:
            seeds = range(arguments.first, arguments.first + arguments.tables)
            each = [
                ledger.get(f"{family} {s}", partial(measure, service, family, s)) for s in seeds
            ]
            report(family, [record for records in each for record in records])


if __name__ == "__main__":
    main()

"""How often 90% intervals hold new rows and the true slope, for each kind of target.

    python -m benchmarks.outcomes [--truths 60] [--rows 60]

Each truth is a random line in two features, with Gaussian noise on the scale of its transform. A
`linear` model with a flat prior is fitted in process. Counts, zeros, ends, bounds and grades are
covered by their randomised rank. The new rows come from the same truth, so every warning of
`drift` is a false alarm. The last line is a control whose slope should fail: it takes censored
rows as measured. Figures are percentages.
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from app.modelling.fits.fit import Fit
from app.modelling.predictions.evaluations import evaluate
from app.modelling.predictions.predict import Query
from app.modelling.stored import Part, StoredModel
from app.tables.table import Column, Table
from benchmarks.ledger import Ledger, mean_and_error, print_table
from core import fitting
from core.validation.scores import coverage

Columns = dict[str, np.ndarray]
NEW_ROWS = 200
METHODS: dict[str, dict[str, Any]] = {
    "laplace": {"method": "laplace"},
    "hmc": {"method": "hmc", "chains": 1, "warmup": 150, "draws": 300},
}


class Kind(NamedTuple):
    """A request's fields, and the columns that are recorded of a latent number."""

    fields: dict[str, Any]
    record: Callable[[np.ndarray, np.random.Generator], Columns]


def _outcome(kind: str, transform: str = "none", **more: Any) -> dict[str, Any]:
    return {"outcome": {"kind": kind, "transform": transform, **more}}


def _lives(z: np.ndarray, rng: np.random.Generator) -> Columns:
    end = rng.uniform(0, 1.5, len(z))
    return {"y": np.exp(np.minimum(z, end)), "failed": 1.0 * (z < end)}


def _measured(z: np.ndarray, rng: np.random.Generator) -> Columns:
    se = rng.uniform(0.2, 1, len(z))
    return {"y": rng.normal(z, se), "se": se}


KINDS = {
    "positive": Kind(_outcome("positive", "log"), lambda z, _: {"y": np.exp(z)}),
    "nonnegative": Kind(_outcome("nonnegative"), lambda z, _: {"y": z.clip(0)}),
    "count": Kind(_outcome("count", "log"), lambda z, _: {"y": np.floor(np.exp(z + 0.5))}),
    "bounded": Kind(_outcome("bounded", lower=-1, upper=1), lambda z, _: {"y": z.clip(-1, 1)}),
    "ordinal": Kind(
        _outcome("ordinal", levels=[0, 1, 2, 3]),
        lambda z, _: {"y": 1.0 * np.digitize(z, [-0.8, 0, 0.7])},
    ),
    "censored": Kind(
        _outcome("positive", "log") | {"censored": {"column": "failed", "value": 0}}, _lives
    ),
    "known errors": Kind({"noise": {"kind": "known", "column": "se"}}, _measured),
}
CONTROL = Kind(_outcome("positive", "log") | {"features": ["a", "b"]}, _lives)


def simulate(kind: Kind, line: np.ndarray, rows: int, rng: np.random.Generator) -> Columns:
    """`line` is the intercept, the slopes in `a` and `b`, and the noise's deviation."""
    a, b = rng.normal(size=(2, rows))
    return {"a": a, "b": b} | kind.record(
        rng.normal(line[0] + line[1] * a + line[2] * b, line[3]), rng
    )


def _table(columns: Columns) -> Table:
    return Table(tuple(Column(n, "number", v) for n, v in columns.items()), len(columns["y"]))


def covered(kind: Kind, method: str, rows: int, seed: int) -> list[float]:
    """For one truth: the share of new rows inside their interval, whether the slope is, and
    whether an evaluation warns of drift."""
    rng = np.random.default_rng(seed)
    line = np.array([*rng.normal(0, [0.25, 0.5, 0.5]), rng.uniform(0.5, 1)])
    spec = {"target": "y", "family": {"kind": "linear"}, "prior": {"kind": "flat"}}
    fit = Fit(
        spec | kind.fields | {"inference": METHODS[method]}, _table(simulate(kind, line, rows, rng))
    )
    fitted = fitting.fit(fit.problem)
    model = StoredModel((Part(1.0, fit.encoder, fitted.posterior),), "", *fitted.loo)
    query = Query(model, _table(simulate(kind, line, NEW_ROWS, rng)))
    (member,), (new,) = fitted.posterior.members, query.encoded
    predicted, y = member.predict(new.x), new.target.y
    if fit.encoder.classes:
        ends = np.c_[np.zeros(NEW_ROWS), predicted.figures([])["probabilities"].cumsum(axis=1)]
        ranks = ends[np.arange(NEW_ROWS), [y, y + 1]]
    elif new.target.known_sd is None:
        ranks = predicted.ranks(new.target)
    else:
        ranks = predicted.with_noise(new.target.known_sd).ranks(new.target)
    drawn = member.points(rng, 2000)
    slopes = drawn.flat[:, 1] * drawn.model.warp.scale / fit.encoder.inputs[0].scale
    # An ordered probit's weights are in units of its noise.
    truth = line[1] / (line[3] if fit.encoder.classes else 1)
    inside = coverage(ranks[0] + rng.random(NEW_ROWS) * (ranks[1] - ranks[0]), 0.9)
    warned = {warning["code"] for warning in evaluate(query, lambda: None)["warnings"]}
    return [inside, coverage(np.mean(slopes < truth, keepdims=True), 0.9), "drift" in warned]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--truths", type=int, default=60)
    parser.add_argument("--rows", type=int, default=60)
    options = parser.parse_args()
    ledger, table = Ledger("outcomes"), []
    for name, kind in (KINDS | {"censored, taken as measured": CONTROL}).items():
        cells = []
        for method in METHODS:
            found = np.array(
                [
                    ledger.get(
                        f"{name} {method} {options.rows} {seed}",
                        partial(covered, kind, method, options.rows, seed),
                    )
                    for seed in range(options.truths)
                ]
            )
            cells += [mean_and_error(100 * column, 1) for column in found.T]
        table.append([name, *cells])
    print_table(
        ["Target", *(f"{m}: {of}" for m in METHODS for of in ("rows", "slope", "drift"))], table
    )


if __name__ == "__main__":
    main()

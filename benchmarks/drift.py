"""How often `drift` is warned of, falsely and rightly, and what the check of a batch costs.

    python -m benchmarks.drift [--tables 100]

Each simulated table is fitted by `linear`, in this process. Its model is then given rows like its
own, which should pass, and rows with one change. Every table gives one verdict to a cell, so the
standard error of a rate near 5% is 2.2% at 100 tables. Prints one line of JSON a case.
"""

import argparse
import json
import time
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

from app.modelling.fits.fit import Fit
from app.modelling.predictions import moved_features
from app.modelling.predictions.answers import answer
from app.modelling.predictions.evaluations import evaluate
from app.modelling.predictions.predict import Query
from app.modelling.stored import StoredModel
from app.schemas.models import ModelSpec
from app.tables.table import Column, Table
from core.stages import Stage
from core.values import Array

Generator = np.random.Generator
LABELLED, BATCH, LARGE_BATCH, GROUP_ROWS = 200, 2000, 100_000, 10
# Changes to the target, in standard deviations of its noise; and to one feature each.
OF_TARGET = {"none": {}, "bias 0.5": {"bias": 0.5}, "noise x1.5": {"noise": 1.5}}
OF_FEATURES = {
    "none": ("", {}),
    "mean 0.5": ("normal", {"shift": 0.5}),
    "mean 1": ("normal", {"shift": 1.0}),
    "spread x2": ("normal", {"spread": 2.0}),
    "share 50% to 80%": ("kiln", {"share": 0.8}),
}


class Case(NamedTuple):
    rows: int
    dependence: str | None = None


CASES = [Case(20), Case(100), Case(1000), Case(200, "group"), Case(200, "time")]


def simulate(
    count: int,
    dependence: str | None,
    rng: Generator,
    *,
    start: int = 0,
    bias: float = 0,
    noise: float = 1,
    shift: float = 0,
    spread: float = 1,
    share: float = 0.5,
) -> Table:
    """Normal, skewed, long-tailed, mostly zero and categorical features."""
    normal, order = rng.normal(size=count), start + np.arange(count, dtype=float)
    others, effect = [], 0.0
    if dependence == "group":
        codes = np.arange(count) // GROUP_ROWS
        own, effect = rng.normal(size=(2, codes[-1] + 1))[:, codes]
        normal = 0.9 * own + np.sqrt(0.19) * normal
        levels = tuple(f"g{start + code}" for code in range(codes[-1] + 1))
        others = [Column("group", "category", codes.astype(float), levels)]
    elif dependence == "time":
        normal = lfilter([np.sqrt(0.19)], [1, -0.9], normal, zi=[0.9 * rng.normal()])[0]
        others = [Column("time", "number", order)]
    numbers: dict[str, Array] = {
        "normal": shift + spread * normal,
        "skewed": rng.lognormal(size=count),
        "tailed": rng.standard_t(3, count),
        "flag": (rng.random(count) < 0.15).astype(float),
    }
    kiln = np.where(rng.random(count) < share, 0.0, rng.integers(1, 3, count))
    y = numbers["normal"] + (kiln == 1) + effect / 2 + bias + noise * rng.normal(size=count)
    columns = [Column(name, "number", values) for name, values in (numbers | {"y": y}).items()]
    return Table((*columns, Column("kiln", "category", kiln, ("A", "B", "C")), *others), count)


def fitted(table: Table, dependence: str | None) -> tuple[StoredModel, dict[str, Any]]:
    request = {"target": "y", "family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}
    request |= {dependence: dependence} if dependence else {}
    fit = Fit(ModelSpec.model_validate(request).model_dump(mode="json"), table)
    step = fit.plan(None, [])
    while isinstance(step, Stage):
        step = fit.plan(step.carried, [[*fit.advance(unit)][-1].state for unit in step.units])
    return StoredModel.from_arrays(step.arrays), step.report["summary"]


def rates(case: Case, tables: int) -> dict[str, Any]:
    rng, time_column = (
        np.random.default_rng(case.rows),
        "time" if case.dependence == "time" else None,
    )
    evaluations, batches = dict.fromkeys(OF_TARGET, 0), dict.fromkeys(OF_FEATURES, 0)
    for _ in range(tables):
        model, summary = fitted(simulate(*case, rng), case.dependence)
        for name, change in OF_TARGET.items():
            new = simulate(LABELLED, case.dependence, rng, start=case.rows, **change)
            warned = evaluate(Query(model, new), lambda: None)["warnings"]
            evaluations[name] += any(each["code"] == "drift" for each in warned)
        for name, (feature, change) in OF_FEATURES.items():
            new = simulate(BATCH, case.dependence, rng, start=case.rows, **change)
            notes = moved_features.notes(Query(model, new), summary, time_column)
            batches[name] += any(not feature or f"'{feature}'" in each.message for each in notes)
    return case._asdict() | {
        "evaluations": {name: count / tables for name, count in evaluations.items()},
        "batches": {name: count / tables for name, count in batches.items()},
    }


def cost() -> dict[str, Any]:
    """Against the cheapest model's predictions, without reading or writing any row."""
    rng = np.random.default_rng(0)
    model, summary = fitted(simulate(1000, None, rng), None)
    table, seconds = simulate(LARGE_BATCH, None, rng), []
    for _ in range(5):
        started = time.process_time()
        answer(query := Query(model, table))
        answered = time.process_time()
        moved_features.notes(query, summary, None)
        seconds.append((answered - started, time.process_time() - answered))
    predicting, checking = np.min(seconds, axis=0)
    return {"rows": LARGE_BATCH, "check_ms": 1e3 * checking, "share": checking / predicting}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    tables = parser.parse_args().tables
    for case in CASES:
        print(json.dumps(rates(case, tables)), flush=True)
    print(json.dumps(cost()))


if __name__ == "__main__":
    main()

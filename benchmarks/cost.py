"""What the default and `effort: quick` cost beside another release's default.

    python -m benchmarks.cost DATA COMMAND [--sets everyday larger uci]

COMMAND is that release's `errorbar`. Both services run at once, each with one worker, and take
turns. Each table is fitted without every fourth row, and scored on those as in `everyday`. A fit's
time is its `cpu_seconds`, after one fit that is not counted. CatBoost, if it is installed, is timed
on the larger tables, at its defaults and on one thread.

On every fifth table, the default models also predict 100,000 rows, sent as a CSV file and answered
as JSON. That time is the API's CPU time.
"""

import argparse
import shlex
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil

from benchmarks.everyday import FOLDS, Case, cases, measure
from benchmarks.ledger import Ledger, print_table
from benchmarks.rows import Sheet
from benchmarks.server import Json, Service, serving
from benchmarks.splits import SPLITS, TARGET

PREDICTED_ROWS, PREDICTED_EVERY = 100_000, 5


def _predicting_seconds(service: Service, case: Case) -> float:
    sheet, api = Sheet.read(case.path), psutil.Process(service.pid)
    held_out = np.arange(len(sheet)) % FOLDS == 0
    model = service.fit(service.upload(sheet.take(~held_out).csv()), case.target)
    rows = sheet.take(np.resize(held_out.nonzero()[0], PREDICTED_ROWS)).csv(without=case.target)
    before = sum(api.cpu_times()[:2])
    service.http.post(f"/v1/models/{model['id']}/predictions", content=rows).raise_for_status()
    return float(sum(api.cpu_times()[:2]) - before)


def _catboost_seconds(case: Case) -> float:
    import catboost
    import pandas

    frame = pandas.read_csv(case.path).drop(index=range(0, len(Sheet.read(case.path)), FOLDS))
    y = frame.pop(case.target)
    texts = frame.select_dtypes(exclude="number").columns.tolist()
    frame[texts] = frame[texts].fillna("").astype(str)
    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    model = catboost.CatBoostClassifier(**options)
    if pandas.api.types.is_numeric_dtype(y):
        model = catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **options)
    began = time.process_time()
    model.fit(frame, y, cat_features=texts)
    return time.process_time() - began


def _measure(ours: Service, theirs: Service, case: Case, predicts: bool) -> Json:
    result = {
        "default": measure(ours, case, 0, keep=predicts),
        "release": measure(theirs, case, 0, keep=predicts),
        "quick": measure(ours, case, 0, effort="quick"),
    }
    if predicts:
        result["predicting"] = [_predicting_seconds(each, case) for each in (ours, theirs)]
    if case.group == "larger" and find_spec("catboost"):
        result["catboost"] = _catboost_seconds(case)
    return result


def _geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))


def _summary(name: str, results: list[Json]) -> Iterator[object]:
    seconds, losses = (
        {
            fit: np.array([each[fit][field] for each in results])
            for fit in ("default", "quick", "release")
        }
        for field in ("cpu_seconds", "loss")
    )
    yield from (name, len(results), f"{seconds['release'].sum():.0f}")
    for fit in "default", "quick":
        total, each = (
            seconds["release"].sum() / seconds[fit].sum(),
            seconds["release"] / seconds[fit],
        )
        yield f"{total:.1f}, {_geometric_mean(each):.1f}"
    yield f"{_geometric_mean(losses['quick'] / losses['default']):.3f}"
    ours, theirs = np.reshape([r["predicting"] for r in results if "predicting" in r], (-1, 2)).T
    yield (
        f"{theirs.sum() / ours.sum():.1f} ({len(ours)} tables, {ours.mean():.1f} s)"
        if len(ours)
        else ""
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("release", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--sets", nargs="+", default=["everyday", "larger", "uci"])
    options, ledger = parser.parse_args(), Ledger("cost")
    uci = [Case(name, options.data / "uci" / f"{name}.csv", TARGET, "") for name in SPLITS]
    every = list(enumerate(cases(options.data) + uci))
    chosen = [(case, k % PREDICTED_EVERY == 2) for k, case in every if case.group in options.sets]
    with serving(workers=1) as ours, serving(workers=1, command=options.release) as theirs:
        for service in ours, theirs:
            measure(service, next(case for _, case in every if case.kind == "class"), 1)
        results = {
            case: ledger.get(case.name, partial(_measure, ours, theirs, case, predicts))
            for case, predicts in chosen
        }
    fits = "default", "quick", "release"
    print_table(
        ["Table", "CPU s: default", "`quick`", "The release", "CatBoost"],
        (
            [
                case.name,
                *(f"{r[f]['cpu_seconds']:.2f}" for f in fits),
                round(r.get("catboost", 0), 1) or "",
            ]
            for case, r in results.items()
        ),
    )
    sets = {name: [r for case, r in results.items() if case.group == name] for name in options.sets}
    header = [
        "Tables",
        "Count",
        "The release's CPU s",
        "Default: times faster in all, and typically",
    ]
    header += ["`quick`: the same", "`quick`'s loss ÷ default's", "Predictions: times faster"]
    print_table(
        header, (list(_summary(*each)) for each in (sets | {"all": list(results.values())}).items())
    )


if __name__ == "__main__":
    main()

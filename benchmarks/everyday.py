"""The default request against the best peer on everyday tables, and CatBoost on larger ones.

    python -m benchmarks.everyday DATA [--tables NAME ...] [--lanes N] [--release COMMAND] [--quick]

Row i is tested in fold i mod 4. The loss is CRPS for a number and log loss for classes, and
everyday/index.json gives the best peer's. `--tables` takes names such as Wool_cycles and
larger/weather_humid, kinds such as count, and the sets `everyday` and `larger`.

A larger table is tested on fold 0 alone. CatBoost's loss there is known only as the first release's
ratio to it, in everyday/README.md. So `--release` names that release's `errorbar` command, which is
measured once and kept in results/everyday-release.jsonl.
"""

import argparse
import json
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.ledger import Ledger, print_table
from benchmarks.rows import Sheet, covered, crps, field, predict
from benchmarks.server import ERRORBAR, Json, Service, serving
from core.values import Array

FOLDS = 4
LEAST_PROBABILITY = 1e-4


class Case(NamedTuple):
    """`best` is the best peer's loss. A larger table has `release_ratio` in its place."""

    name: str
    path: Path
    target: str
    kind: str
    best: float | None = None
    release_ratio: float | None = None

    @property
    def group(self) -> str:
        return self.path.parent.name

    @property
    def folds(self) -> range:
        return range(1 if self.group == "larger" else FOLDS)

    def key(self, fold: int) -> str:
        return f"{self.name} {fold}"


def cases(data: Path) -> list[Case]:
    folder = data / "everyday"
    found = [
        Case(name, folder / f"{name}.csv", entry["target"], entry["kind"], entry["best"])
        for name, entry in json.loads((folder / "index.json").read_text()).items()
    ]
    ratios = dict(re.findall(r"(\w+) (\d+\.\d+) \(", (folder / "README.md").read_text()))
    for path in sorted((data / "larger").glob("*.csv")):
        source, _, target = path.stem.rpartition("_")
        found.append(Case(f"larger/{path.stem}", path, target, "", None, float(ratios[source])))
    return found


def impossible(kind: str, ends: Array, targets: Array) -> int:
    """How many intervals, of `ends` (2, rows), reach what a target of this kind cannot take."""
    wrong = ~np.isfinite(ends)
    if kind in ("positive", "zeros", "count", "share"):
        wrong |= ends < 0
    if kind == "count":
        wrong |= ends != np.round(ends)
    if kind == "share":
        wrong |= ends > (1 if targets.max() <= 1 else 100)
    return int(wrong.any(axis=0).sum())


def measure(service: Service, case: Case, fold: int, keep: bool = False, **request: object) -> Json:
    """Fit the other folds and score this one. Figures are sums over its rows."""
    sheet = Sheet.read(case.path)
    held_out = np.arange(len(sheet)) % FOLDS == fold
    test = sheet.take(held_out)
    model = service.fit(service.upload(sheet.take(~held_out).csv()), case.target, **request)
    answers = predict(service, model, test)
    if not keep:
        service.delete(model)
    summary = model["summary"]
    validation = summary.get("validation") or {}
    result = {"rows": len(test), "cpu_seconds": summary["cpu_seconds"]}
    result |= {"verdict": model["diagnostics"]["verdict"], "outcome": summary.get("outcome")}
    if summary["classes"]:
        chances = [
            _chance(answer["probabilities"], label)
            for answer, label in zip(answers, test.texts(case.target), strict=True)
        ]
        own = validation.get("log_likelihood")
        loss = -np.log(np.maximum(chances, LEAST_PROBABILITY)).sum()
        return result | {"loss": loss, "own_loss": None if own is None else -own}
    y, ends = test.numbers(case.target), np.array([field(answers, e) for e in ("lower", "upper")])
    return result | {
        "loss": crps(field(answers, "quantiles"), y).sum(),
        "own_loss": validation.get("crps"),
        "covered": int(covered(answers, y).sum()),
        "impossible": impossible(case.kind, ends, sheet.numbers(case.target)),
        "mean": field(answers, "mean").sum(),
        "y": y.sum(),
        "y_squared": y @ y,
    }


def _chance(probabilities: Json, label: str) -> float:
    """The service spells TRUE as true. A class that training lacked has no chance."""
    return float(probabilities.get(label, probabilities.get(label.lower())) or 0)


def _lane(
    command: Sequence[str], ledger: Ledger, request: Json, waiting: Iterator[tuple[Case, int]]
) -> None:
    with serving(workers=1, command=command) as service:
        for case, fold in waiting:
            try:
                ledger.get(case.key(fold), partial(measure, service, case, fold, **request))
            except RuntimeError as error:
                print(f"{case.name}, fold {fold}: {error}", file=sys.stderr)


def _measure_all(
    command: Sequence[str], ledger: Ledger, chosen: list[Case], lanes: int, **request: object
) -> None:
    if fits := [(c, k) for c in chosen for k in c.folds if c.key(k) not in ledger.results]:
        with ThreadPoolExecutor(lanes) as pool:
            list(pool.map(partial(_lane, command, ledger, request), [iter(fits)] * lanes))


class Score(NamedTuple):
    """A table's folds, pooled. `gap` is the average `mean` less the held-out average, in standard
    errors of the latter. `own_ratio` is the loss in `summary.validation` over the true one.
    """

    loss: float
    own_ratio: float | None
    coverage: float | None
    impossible: int | None
    gap: float | None
    verdicts: Counter[str]
    cpu_seconds: float


def pooled(case: Case, ledger: Ledger) -> Score | None:
    """None unless every fold was measured."""
    if any(case.key(fold) not in ledger.results for fold in case.folds):
        return None
    folds = [ledger.results[case.key(fold)] for fold in case.folds]
    rows = sum(fold["rows"] for fold in folds)

    def average(name: str) -> float:
        return float(sum(fold[name] for fold in folds) / rows)

    own = None
    if all(fold["own_loss"] is not None for fold in folds):
        own = sum(fold["own_loss"] * fold["rows"] for fold in folds) / rows / average("loss")
    verdicts = Counter(fold["verdict"] for fold in folds)
    cpu = float(np.mean([fold["cpu_seconds"] for fold in folds]))
    score = Score(average("loss"), own, None, None, None, verdicts, cpu)
    if any("mean" not in fold for fold in folds):
        return score
    error = np.sqrt((average("y_squared") - average("y") ** 2) / (rows - 1))
    return score._replace(
        coverage=average("covered"),
        impossible=sum(fold["impossible"] for fold in folds),
        gap=(average("mean") - average("y")) / error,
    )


def _shown(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _geometric_mean(values: Sequence[float]) -> float | None:
    return float(np.exp(np.mean(np.log(values)))) if values else None


def _print_tables(scores: dict[Case, Score], peer: str) -> None:
    header = ["Table", "Kind", "Loss", f"Over {peer}", "Inside 90%", "Impossible intervals"]
    header += ["Mean's gap, in se", "Own loss over true", "Verdicts", "CPU s a fit"]
    rows = (
        [
            case.name,
            case.kind,
            f"{score.loss:.5g}",
            _shown(case.best and score.loss / case.best, ".3f"),
            _shown(score.coverage, ".0%"),
            _shown(score.impossible if case.kind else None, "d"),
            _shown(score.gap, "+.1f"),
            _shown(score.own_ratio, ".2f"),
            ", ".join(f"{count} {verdict}" for verdict, count in score.verdicts.most_common()),
            f"{score.cpu_seconds:.1f}",
        ]
        for case, score in scores.items()
    )
    print_table(header, rows)


def _totals(name: str, scores: dict[Case, Score]) -> list[object]:
    ratios = {case.name: score.loss / case.best for case, score in scores.items() if case.best}
    worst, each = max(ratios, key=ratios.__getitem__), scores.values()
    coverages = [score.coverage for score in each if score.coverage is not None]
    return [
        name,
        _shown(_geometric_mean(list(ratios.values())), ".3f"),
        f"{sum(ratio < 1 for ratio in ratios.values())} of {len(ratios)}",
        f"{ratios[worst]:.3f} ({worst})",
        f"{np.mean(coverages):.1%}" if coverages else "",
        sum(bool(score.impossible) for score in each),
        sum(not abs(score.gap or 0) <= 3 for score in each),
        _shown(_geometric_mean([score.own_ratio for score in each if score.own_ratio]), ".2f"),
        f"{np.mean([score.cpu_seconds for score in each]):.1f}",
    ]


def _print_totals(scores: dict[Case, Score]) -> None:
    header = ["Tables", "Geometric mean", "Ahead", "Worst", "Inside 90%"]
    header += ["With impossible intervals", "Gap over 3 se", "Own loss over true", "CPU s a fit"]
    kinds = dict.fromkeys(case.kind for case in scores if case.kind)
    rows = [_totals(k, {c: s for c, s in scores.items() if c.kind == k}) for k in kinds]
    print_table(header, [*rows, _totals("all", scores)])


def _with_catboost(case: Case, release: Ledger) -> Case:
    score = pooled(case, release) if case.release_ratio else None
    return (
        case._replace(best=score.loss / case.release_ratio)
        if score and case.release_ratio
        else case
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=["everyday", "larger"], metavar="NAME")
    parser.add_argument("--lanes", type=int, default=1)
    parser.add_argument("--release", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--ledger", default="everyday", help="another name keeps a run apart")
    parser.add_argument("--quick", action="store_true", help="with `effort: quick`")
    options = parser.parse_args()
    every, wanted = cases(options.data), set(options.tables)
    if unknown := wanted - {name for c in every for name in (c.name, c.kind, c.group)}:
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    chosen = [case for case in every if wanted & {case.name, case.kind, case.group}]
    ledger, release = Ledger(options.ledger + "-quick" * options.quick), Ledger("everyday-release")
    if options.release:
        larger = [case for case in chosen if case.release_ratio]
        _measure_all(options.release, release, larger, options.lanes)
    _measure_all(
        ERRORBAR, ledger, chosen, options.lanes, effort="quick" if options.quick else "standard"
    )
    chosen = [_with_catboost(case, release) for case in chosen]
    scores = {case: score for case in chosen if (score := pooled(case, ledger))}
    for group, peer in (("everyday", "best peer"), ("larger", "CatBoost")):
        if part := {case: score for case, score in scores.items() if case.group == group}:
            _print_tables(part, peer)
            if all(case.best for case in part):
                _print_totals(part)
            else:
                print("Give --release COMMAND once, to compare these with CatBoost.\n")
    if failed := [case.name for case in chosen if case not in scores]:
        print(f"Left out of every figure, since a fit failed: {', '.join(failed)}.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

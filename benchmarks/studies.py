"""Real tables with a question and a known answer, and untidy targets, through the HTTP API.

    python -m benchmarks.studies DATA [--tables NAME ...] [--lanes N] [--release COMMAND]

Prints what the service answers. The known answers are in DATA, in studies/README.md and
untidy/index.json. A study that is refused is reported, is not kept, and makes the exit status 1.
`--release` asks the first release's `errorbar` command instead, without `group` and `time`.
"""

import argparse
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.rows import LEVELS, Sheet, covered, crps, field, predict
from benchmarks.server import ERRORBAR, Json, Service, serving
from core.values import Array

Answers = dict[str, str]

LEAST_SQUARES: Json = {"family": {"kind": "linear"}, "prior": {"kind": "flat"}}
GAUSSIAN: Json = {"noise": {"kind": "gaussian"}}


@dataclass(frozen=True)
class Study:
    """A table, and the service to ask about it. Fields in `unknown` are left out of requests."""

    service: Service
    sheet: Sheet
    unknown: tuple[str, ...]

    def fit(self, target: str, rows: Array | slice = slice(None), **fields: Any) -> Json:
        request = {name: value for name, value in fields.items() if name not in self.unknown}
        return self.service.fit(self.service.upload(self.sheet.take(rows).csv()), target, **request)

    def predict(self, model: Json, rows: Array | slice = slice(None)) -> list[Json]:
        return predict(self.service, model, self.sheet.take(rows))

    def at(self, model: Json, **row: float) -> Json:
        return self.service.predict(model, rows=[row])[0]

    def weight(self, model: Json, name: str) -> str:
        posterior = self.service.get(f"/v1/models/{model['id']}/posterior")
        index = posterior["names"].index(name)
        return f"{_figure(posterior['mean'][index])} ± {_figure(posterior['sd'][index])}"


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.5g}"


def _figures(values: Json | None) -> str:
    return ", ".join(f"{name} {_figure(value)}" for name, value in (values or {}).items()) or "none"


def _interval(answer: Json) -> str:
    return _figures({name: answer[name] for name in ("mean", "sd", "lower", "upper")})


def _noise_sd(model: Json) -> str:
    precision = model["summary"]["noise_precision"]
    return _figure(precision**-0.5 if precision else None)


def _verdict(model: Json) -> Answers:
    codes = sorted({warning["code"] for warning in model["warnings"]})
    return {"Verdict and warnings": ", ".join([model["diagnostics"]["verdict"], *codes])}


def _own_coverage(model: Json) -> float:
    validation = model["summary"].get("validation") or {}
    return float(validation.get("coverage", model["diagnostics"]["loo_coverage"]) or np.nan)


def medical_costs(study: Study) -> Answers:
    model = study.fit("med")
    answers = study.predict(model)
    return {
        "Average predicted mean": _figure(field(answers, "mean").mean()),
        "Average of the rows": mean_and_error(study.sheet.numbers("med").tolist(), 0),
        "Lower ends below 0": f"{np.mean(field(answers, 'lower') < 0):.0%}",
    } | _verdict(model)


def motors(study: Study) -> Answers:
    outcome = {"kind": "positive", "transform": "log"}
    model = study.fit("hours", features=["inverse_temp"], outcome=outcome, **LEAST_SQUARES)
    coolest = study.at(model, inverse_temp=study.sheet.numbers("inverse_temp").max())
    return {
        "Slope": study.weight(model, "inverse_temp"),
        "σ": _noise_sd(model),
        "Median life at the lowest temperature": _figure(coolest["median"]),
    } | _verdict(model)


def bcg(study: Study) -> Answers:
    known = {"kind": "known", "column": "se"}
    fixed, extra = (
        study.fit("y", noise=known | {"extra": more}, **LEAST_SQUARES) for more in (False, True)
    )
    scatter = study.at(extra, Latitude=study.sheet.numbers("Latitude").mean())["noise_sd"]
    return {
        "Slope, no extra scatter": study.weight(fixed, "Latitude"),
        "Slope, with extra scatter": study.weight(extra, "Latitude"),
        "Variance of the extra scatter": _figure(scatter**2),
    } | _verdict(extra)


def mixed_model(study: Study, target: str, group: str, weight: str) -> Answers:
    """A linear model of `target` on every other column, whose weights vary by `group`."""
    model = study.fit(target, group=group, **LEAST_SQUARES, **GAUSSIAN)
    return {
        f"Weight of {weight}": study.weight(model, weight),
        "sd between groups": _figures(model["summary"].get("group_sd")),
        "sd within groups": _noise_sd(model),
    } | _verdict(model)


def theophylline(study: Study) -> Answers:
    """Each subject is predicted from the others."""
    subjects, y = study.sheet.texts("Subject"), study.sheet.numbers("conc")
    inside, losses, reported = np.zeros(len(y)), np.zeros(len(y)), []
    for subject in np.unique(subjects):
        new = subjects == subject
        model = study.fit("conc", ~new, group="Subject")
        answers = study.predict(model, new)
        inside[new] = covered(answers, y[new])
        losses[new] = crps(field(answers, "quantiles"), y[new])
        reported.append(_own_coverage(model))
    return {
        "New subjects inside 90%": f"{inside.mean():.1%}",
        "Coverage that the models report": f"{np.mean(reported):.1%}",
        "CRPS": _figure(losses.mean()),
    }


def chicks(study: Study) -> Answers:
    answers = {}
    for name, fields in (("no group", {}), ("by Chick", {"group": "Chick"})):
        model = study.fit("weight", **fields)
        shares = sorted(model["summary"]["relevance"].items(), key=lambda item: -(item[1] or 0))
        found = {"Relevance": ", ".join(f"{column} {share or 0:.1%}" for column, share in shares)}
        answers |= {f"{key}, {name}": text for key, text in (found | _verdict(model)).items()}
    return answers


def seasonal_naive(past: Array, horizon: int, period: int) -> Array:
    """Quantiles (horizon, `LEVELS`) of a forecast that repeats the last season.

    Its errors are Gaussian, with the mean square of its past errors for each season ahead.
    """
    steps = np.arange(horizon)
    variance = np.mean((past[period:] - past[:-period]) ** 2) * (steps // period + 1)
    return np.asarray(past[-period:][steps % period, None] + np.outer(variance**0.5, ndtri(LEVELS)))


def forecast(study: Study, horizon: int, period: int) -> Answers:
    time, target = study.sheet.names
    past, future = np.split(study.sheet.numbers(target), [-horizon])
    model = study.fit(target, slice(-horizon), time=time)
    answers = study.predict(model, slice(-horizon, None))
    naive = crps(seasonal_naive(past, horizon, period), future).mean()
    return {
        "Inside 90%": f"{covered(answers, future).mean():.0%}",
        _OVER_NAIVE: f"{crps(field(answers, 'quantiles'), future).mean() / naive:.3f}",
    } | _verdict(model)


def untidy_target(study: Study, target: str, rows: Sequence[dict[str, float]] = ()) -> Answers:
    """The default's answers at `rows`, and over the table's own rows."""
    model = study.fit(target)
    answers = {f"At {_figures(row)}": _interval(study.at(model, **row)) for row in rows}
    own, y = study.predict(model), study.sheet.numbers(target)
    return answers | {
        "Average predicted mean": _figure(field(own, "mean").mean()),
        "Average of the rows": mean_and_error(y.tolist()),
        "Least lower end": _figure(field(own, "lower").min()),
        **_verdict(model),
    }


def every_row_twice(study: Study) -> Answers:
    """Against the fit of the distinct rows, at points drawn evenly from the features' ranges."""
    _, distinct = np.unique(study.sheet.cells.astype(str), axis=0, return_index=True)
    twice, once = study.fit("y"), study.fit("y", np.sort(distinct))
    names = once["summary"]["features"]
    x = np.column_stack([study.sheet.numbers(name) for name in names])
    points = np.random.default_rng(0).uniform(x.min(axis=0), x.max(axis=0), (500, len(names)))
    rows = [dict(zip(names, point, strict=True)) for point in points.tolist()]
    doubled, single = (study.service.predict(model, rows=rows) for model in (twice, once))
    gaps = field(doubled, "mean") - field(single, "mean")
    widths = [np.mean(field(each, "upper") - field(each, "lower")) for each in (doubled, single)]
    return {
        "RMS gap from the distinct rows' means": _figure(np.sqrt(np.mean(gaps**2))),
        "Width of bars over the distinct rows'": f"{widths[0] / widths[1]:.2f}",
    } | _verdict(twice)


_OVER_NAIVE = "CRPS over the seasonal naive forecast's"
# Each is named as its file is, in studies/ or untidy/.
STUDIES: dict[str, Callable[[Study], Answers]] = {
    "medical_costs": medical_costs,
    "motors": motors,
    "bcg": bcg,
    "dyestuff": partial(mixed_model, target="Yield", group="Batch", weight="intercept"),
    "sleep": partial(mixed_model, target="Reaction", group="Subject", weight="Days"),
    "theophylline": theophylline,
    "chicks": chicks,
    "airline": partial(forecast, horizon=24, period=12),
    "accidents": partial(forecast, horizon=12, period=12),
    "nile": partial(forecast, horizon=10, period=1),
    "zero-inflated-target": partial(untidy_target, target="y", rows=[{"a": 0, "b": 0}]),
    "skewed-positive-target": partial(untidy_target, target="y", rows=[{"a": 1.5, "b": 0}]),
    "count-target": partial(untidy_target, target="y"),
    "integer-labels-as-numbers": partial(
        untidy_target, target="species", rows=[{"a": 1.5, "b": 0}]
    ),
    "noise-explodes-outside-range": partial(untidy_target, target="y", rows=[{"x": 15}, {"x": 25}]),
    "every-row-twice": every_row_twice,
}


def _lane(
    options: argparse.Namespace, ledger: Ledger, failures: Answers, waiting: Iterator[str]
) -> None:
    unknown = ("group", "time") if options.release else ()
    with serving(workers=1, command=options.release or ERRORBAR) as service:
        for name in waiting:
            path = options.data / "studies" / f"{name}.csv"
            sheet = Sheet.read(path if path.exists() else options.data / "untidy" / path.name)
            try:
                ledger.get(name, partial(STUDIES[name], Study(service, sheet, unknown)))
            except (RuntimeError, LookupError, TypeError, ValueError) as error:
                # A refusal, or a reply that lacks what the study reads.
                failures[name] = f"{type(error).__name__}: {error}"[:300]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--lanes", type=int, default=1)
    parser.add_argument("--release", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--ledger", default="studies", help="another name keeps a run apart")
    options = parser.parse_args()
    ledger = Ledger(options.ledger + "-release" * bool(options.release))
    failures: Answers = {}
    if missing := [name for name in options.tables if name not in ledger.results]:
        lane = partial(_lane, options, ledger, failures)
        with ThreadPoolExecutor(options.lanes) as pool:
            list(pool.map(lane, [iter(missing)] * options.lanes))
    results = {n: ledger.results.get(n) or {"Failed": failures[n]} for n in options.tables}
    rows = [(name, *answer) for name, answers in results.items() for answer in answers.items()]
    if ratios := [float(text) for _, question, text in rows if question == _OVER_NAIVE]:
        mean = f"{np.exp(np.mean(np.log(ratios))):.3f}"
        rows.append((f"{len(ratios)} series", f"{_OVER_NAIVE}, geometric mean", mean))
    print_table(["Study", "Question", "Answer"], rows)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
